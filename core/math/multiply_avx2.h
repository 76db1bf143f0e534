/* Products of the small, wide matrices that nets make, for processors with AVX2. For blas.c alone.
 *
 * There OpenBLAS zeroes the result and repacks both factors on every call, which at our sizes is a
 * third of its time. Its AVX-512 kernels have a path without that cost, so those we leave alone. */
#ifndef DL_MATH_MULTIPLY_AVX2_H
#define DL_MATH_MULTIPLY_AVX2_H

#include "core/math/blas.h"

/* As dl_multiply. Returns false, having done nothing, for a processor or a shape that it does not
 * suit. */
bool dl_multiply_avx2(float *product, struct dl_matrix left, struct dl_matrix right, size_t rows,
                      size_t inner, size_t columns);

#endif
