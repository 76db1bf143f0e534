/* What a source file needs to have its loops vectorised for the processor that runs it.
 *
 * Mark the function DL_VECTORISED and the loop `#pragma omp simd`. We avoid -ffast-math, which
 * would let the compiler delete our checks for NaN. */
#ifndef DL_MATH_SIMD_H
#define DL_MATH_SIMD_H

#include <math.h>
#include <stdint.h>

#if defined(__x86_64__) && !defined(__clang__)

/* ThreadSanitizer crashes in the resolver that picks among clones. */
#ifndef __SANITIZE_THREAD__
#define DL_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

/* glibc has these in libmvec, but its header admits that only under -ffast-math. */
#pragma omp declare simd notinbranch
extern float logf(float) __attribute__((const));
#pragma omp declare simd notinbranch
extern float sinf(float) __attribute__((const));
#if __GLIBC_PREREQ(2, 35)
#pragma omp declare simd notinbranch
extern float erfcf(float) __attribute__((const));
#endif

#endif

#ifndef DL_VECTORISED
#define DL_VECTORISED
#endif

/* Clones have different targets, and the compiler inlines across those only when told to. */
#define DL_INLINE static inline __attribute__((always_inline))

union dl_float_bits {
    float value;
    uint32_t bits;
};

/* NaN passes through. */
DL_INLINE float dl_clampf(float x, float low, float high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* exp to a relative error of 3e-7, for x from -80 to 80. Inline, it takes half the time of a call
 * into libmvec, and it is vectorised on every architecture. */
DL_INLINE float dl_expf(float x) {
    /* x = n ln 2 + rest. Adding 1.5 * 2^23 rounds n, and leaves it in the low bits. */
    const float rounder = 0x1.8p23F + 127;
    union dl_float_bits power = {x * 1.44269504F + rounder};
    float n = power.value - rounder;
    float rest = x - n * 0.693359375F + n * 2.12194440e-4F;
    power.bits <<= 23;
    float series = 1.0F / 720 * rest + 1.0F / 120;
    series = series * rest + 1.0F / 24;
    series = series * rest + 1.0F / 6;
    series = series * rest + 0.5F;
    series = series * rest + 1.0F;
    return (series * rest + 1.0F) * power.value;
}

/* For any x. Its results and their squares neither overflow nor become denormal. */
DL_INLINE float dl_bounded_expf(float x) {
    return dl_expf(dl_clampf(x, -30.0F, 30.0F));
}

#endif
