/* What a source file needs to have its loops vectorised for the processor that runs it.
 *
 * Mark the function DL_VECTORISED and the loop `#pragma omp simd`. We avoid -ffast-math, which
 * would let the compiler delete our checks for NaN. */
#ifndef DL_MATH_SIMD_H
#define DL_MATH_SIMD_H

#include <math.h>

#if defined(__x86_64__) && !defined(__clang__)

/* ThreadSanitizer crashes in the resolver that picks among clones. */
#ifndef __SANITIZE_THREAD__
#define DL_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

/* glibc has these in libmvec, but its header admits that only under -ffast-math. */
#pragma omp declare simd notinbranch
extern float expf(float) __attribute__((const));
#pragma omp declare simd notinbranch
extern float logf(float) __attribute__((const));
#pragma omp declare simd notinbranch
extern float sinf(float) __attribute__((const));

#endif

#ifndef DL_VECTORISED
#define DL_VECTORISED
#endif

/* Clones have different targets, and the compiler inlines across those only when told to. */
#define DL_INLINE static inline __attribute__((always_inline))

/* NaN passes through. */
DL_INLINE float dl_clampf(float x, float low, float high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* exp that neither overflows nor takes libmvec's slow path for underflow. */
DL_INLINE float dl_bounded_expf(float x) {
    return expf(dl_clampf(x, -30.0F, 30.0F));
}

#endif
