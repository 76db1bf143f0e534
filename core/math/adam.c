#include "core/math/adam.h"

#include "core/math/simd.h"

static const float FIRST_DECAY = 0.9F;
static const float SECOND_DECAY = 0.999F;
static const float EPSILON = 1e-8F;
static const float MAX_GRADIENT_NORM = 10.0F;
/* Step t enters the average with a weight in proportion to t to this power. */
static const float AVERAGING_POWER = 8.0F;
/* Keeps the moments of an idle weight from decaying into denormals, which are very slow. */
static const float TINY = 1e-30F;

DL_VECTORISED bool dl_adam_step(const struct dl_adam *adam, const float *gradient, uint64_t step) {
    size_t count = adam->count;
    float square_norm = 0;
#pragma omp simd reduction(+ : square_norm)
    for (size_t i = 0; i < count; i++) {
        square_norm += gradient[i] * gradient[i];
    }
    if (!isfinite(square_norm)) {
        return false;
    }
    float clip = MAX_GRADIENT_NORM / fmaxf(sqrtf(square_norm), MAX_GRADIENT_NORM);
    float rate = adam->learning_rate * (float)(sqrt(1 - pow(SECOND_DECAY, (double)step)) /
                                               (1 - pow(FIRST_DECAY, (double)step)));
    float blend = (AVERAGING_POWER + 1) / ((float)step + AVERAGING_POWER);

    float *weights = adam->weights;
    float *averaged = adam->averaged;
    float *first = adam->first_moment;
    float *second = adam->second_moment;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float slope = clip * gradient[i];
        first[i] = FIRST_DECAY * first[i] + (1 - FIRST_DECAY) * slope + TINY;
        second[i] = SECOND_DECAY * second[i] + (1 - SECOND_DECAY) * slope * slope + TINY;
        weights[i] -= rate * first[i] / (sqrtf(second[i]) + EPSILON);
        averaged[i] += blend * (weights[i] - averaged[i]);
    }
    return true;
}
