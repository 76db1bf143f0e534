/* What the learners that are regressions share. */
#ifndef DL_LEARN_LEARNERS_REGRESSIONS_H
#define DL_LEARN_LEARNERS_REGRESSIONS_H

#include "core/learn/glm/fit.h"
#include "core/learn/learners/learner.h"

/* An unfitted ridge regression on every input and, where there are not too many, on each one's
 * product with the arm. Check arena->failed. */
struct dl_glm dl_ridge_of(struct dl_arena *arena, const struct dl_sample *sample);

/* A learner's `open`, for one that is just the model stored under `name`. */
enum dl_status dl_regression_open(const void **state, struct dl_arena *arena,
                                  const struct dl_tensors *tensors, const char *name, size_t width,
                                  struct dl_error *error);

#endif
