/* The learners "linear", a ridge regression, and "splines", which adds the terms it needs. */
#include "core/learn/learners/regressions.h"

#include "core/learn/glm/select.h"

enum { MOST_INPUTS_BY_ARM = 200 };

struct dl_glm dl_ridge_of(struct dl_arena *arena, const struct dl_sample *sample) {
    size_t width = sample->frame.width;
    size_t copies = sample->frame.arm && width <= MOST_INPUTS_BY_ARM ? 2 : 1;
    struct dl_glm glm = dl_glm_start(arena, sample, copies * width);
    for (size_t i = 0; i < copies * width; i++) {
        struct dl_term term = dl_term_of((int32_t)(i < width ? i : i - width), i >= width);
        term.shrinkage = term.by_arm ? DL_TUNED_BY_ARM : DL_TUNED_MAIN;
        dl_glm_add(&glm, term);
    }
    return glm;
}

enum dl_status dl_regression_open(const void **state, struct dl_arena *arena,
                                  const struct dl_tensors *tensors, const char *name, size_t width,
                                  struct dl_error *error) {
    struct dl_glm *glm = dl_arena_array(arena, 1, sizeof *glm);
    *state = glm;
    return glm ? dl_glm_import(glm, arena, tensors, name, width, error) : dl_fail_memory(error);
}

static enum dl_status predict(float *means, struct dl_arena *arena, const void *state,
                              const struct dl_frame *frame, enum dl_arm arm,
                              struct dl_error *error) {
    (void)arena, (void)error;
    dl_glm_predict(means, state, frame, arm);
    return DL_OK;
}

static enum dl_status fit_linear(struct dl_tensors *tensors, struct dl_arena *arena,
                                 const struct dl_sample *sample, struct dl_random random,
                                 struct dl_error *error) {
    (void)random;
    struct dl_glm glm = dl_ridge_of(arena, sample);
    if (dl_glm_fit(NULL, arena, &glm, sample, error) != DL_OK) {
        return error->status;
    }
    return dl_glm_export(tensors, "linear", &glm, error);
}

static enum dl_status open_linear(const void **state, struct dl_arena *arena,
                                  const struct dl_tensors *tensors, struct dl_task_shape shape,
                                  struct dl_error *error) {
    return dl_regression_open(state, arena, tensors, "linear", shape.width, error);
}

static enum dl_status fit_splines(struct dl_tensors *tensors, struct dl_arena *arena,
                                  const struct dl_sample *sample, struct dl_random random,
                                  struct dl_error *error) {
    (void)random;
    struct dl_glm glm = dl_glm_start(arena, sample, sample->frame.width + DL_MOST_SELECTED);
    for (size_t i = 0; i < sample->frame.width; i++) {
        struct dl_term term = dl_term_of((int32_t)i, false);
        term.shrinkage = DL_TUNED_MAIN;
        dl_glm_add(&glm, term);
    }
    if (dl_glm_grow(NULL, arena, &glm, sample, error) != DL_OK) {
        return error->status;
    }
    return dl_glm_export(tensors, "splines", &glm, error);
}

static enum dl_status open_splines(const void **state, struct dl_arena *arena,
                                   const struct dl_tensors *tensors, struct dl_task_shape shape,
                                   struct dl_error *error) {
    return dl_regression_open(state, arena, tensors, "splines", shape.width, error);
}

const struct dl_learner dl_learner_linear = {"linear",   500000,      false,
                                             fit_linear, open_linear, predict};
const struct dl_learner dl_learner_splines = {"splines",   500000,       false,
                                              fit_splines, open_splines, predict};
