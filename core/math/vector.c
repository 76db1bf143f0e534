#include "core/math/vector.h"

#include "core/math/simd.h"

DL_VECTORISED void dl_fill(float *values, float value, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        values[i] = value;
    }
}

DL_VECTORISED void dl_add(float *sum, const float *addend, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        sum[i] += addend[i];
    }
}

DL_VECTORISED void dl_elu_forward(float *values, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float x = values[i];
        float curve = expf(dl_clampf(x, -30.0F, 0.0F)) - 1.0F;
        values[i] = x > curve ? x : curve;
    }
}

DL_VECTORISED void dl_elu_backward(float *gradient, const float *outputs, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        gradient[i] *= 1.0F + (outputs[i] < 0.0F ? outputs[i] : 0.0F);
    }
}

DL_VECTORISED void dl_logistic(float *values, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        values[i] = 1.0F / (1.0F + dl_bounded_expf(-values[i]));
    }
}
