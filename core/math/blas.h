/* The one door to OpenBLAS. After dl_blas_start, any number of threads may multiply at once. */
#ifndef DL_MATH_BLAS_H
#define DL_MATH_BLAS_H

#include "core/base/error.h"

/* Call once, before other threads exist. Keeps each product on its caller's thread, which is what
 * makes results independent of the number of cores. Fails on a build that is unsafe with threads.
 */
enum dl_status dl_blas_start(struct dl_error *error);

/* The kernel that OpenBLAS chose. Results agree to the bit only between equal kernels. */
const char *dl_blas_kernel(void);

/* A borrowed row-major matrix, which a product may read as its transpose. */
struct dl_matrix {
    const float *values;
    size_t stride; /* floats from one stored row to the next */
    bool transposed;
};

/* product[rows][columns] = left[rows][inner] * right[inner][columns], after any transposing. */
void dl_multiply(float *product, struct dl_matrix left, struct dl_matrix right, size_t rows,
                 size_t inner, size_t columns);

#endif
