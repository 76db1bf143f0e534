/* The vector code that posterior.c and counts.c share. */
#ifndef DL_METHODS_EXACT_LANES_H
#define DL_METHODS_EXACT_LANES_H

#include "core/math/simd.h"
#include "core/methods/exact/grid.h"

typedef float exact_lanes __attribute__((vector_size(EXACT_VECTOR * sizeof(float)), may_alias));

DL_INLINE void exact_add_multiple(float *sums, const float *values, float factor, size_t n) {
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        sums[i] += factor * values[i];
    }
}

#endif
