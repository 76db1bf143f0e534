/* Adam with clipped gradients, and a running average of the weights that it visits.
 * The caller owns every array; one thread at a time. */
#ifndef DL_MATH_ADAM_H
#define DL_MATH_ADAM_H

#include "core/base/common.h"

/* Each array is [count]. All but `weights` start at zero. */
struct dl_adam {
    float *weights;
    float *averaged; /* mostly over the last fifth of the steps; far less noisy than `weights` */
    float *first_moment;
    float *second_moment;
    size_t count;
    float learning_rate;
};

/* Lays the four arrays out in values[4 * count], the weights first. */
static inline struct dl_adam dl_adam_in(float *values, size_t count, float learning_rate) {
    return (struct dl_adam){values, values + count, values + 2 * count, values + 3 * count,
                            count,  learning_rate};
}

/* Takes step number `step`, counted from 1. False, with nothing changed, if the gradient is not
 * finite. */
bool dl_adam_step(const struct dl_adam *adam, const float *gradient, uint64_t step);

#endif
