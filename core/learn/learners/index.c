/* The learner "index": in each arm, a ridge regression through a link whose bend is learned.
 * It suits outcomes whose causes multiply, as for costs and counts. */
#include "core/base/safetensors.h"
#include "core/learn/learners/regressions.h"

#include <math.h>

static const char *const names[2] = {"index.untreated", "index.treated"};

static const double FIRST_BEND_STEP = 0.2;
static const double LARGEST_BEND = 3;
/* In chi-squared units: what a bend must gain over a straight link. */
static const double LEAST_GAIN = 6;
enum { SEARCH_STEPS = 12 };
/* A bent link runs away outside the data, so predictions stay within the fitted means' range,
 * widened on each side by this share of it. */
static const float REACH = 0.5F;

struct arms {
    struct dl_glm glms[2];
    const float *bounds; /* [2 arms][low and high] */
};

struct trial {
    struct dl_glm glm;
    double deviance;
};

/* Refits `best` with another bend, and keeps that if it is better. */
static enum dl_status try_bend(bool *improved, struct trial *best, struct dl_arena *arena,
                               const struct dl_sample *sample, double bend,
                               struct dl_error *error) {
    struct dl_glm glm = dl_glm_copy(arena, &best->glm, 0);
    struct dl_glm_summary summary;
    glm.bend = bend;
    enum dl_status status = dl_glm_fit(&summary, arena, &glm, sample, error);
    *improved = status == DL_OK && summary.deviance < best->deviance;
    if (*improved) {
        *best = (struct trial){glm, summary.deviance};
    }
    return status == DL_INVALID ? DL_OK : status; /* a bend that cannot be fitted just loses */
}

static enum dl_status fit_arm(struct dl_glm *glm, struct dl_arena *arena,
                              const struct dl_sample *sample, struct dl_error *error) {
    struct trial straight = {dl_ridge_of(arena, sample), 0};
    struct dl_glm_summary summary;
    if (dl_glm_fit(&summary, arena, &straight.glm, sample, error) != DL_OK) {
        return error->status;
    }
    straight.deviance = summary.deviance;
    struct trial best = straight;
    double step = FIRST_BEND_STEP;
    /* Go on while it helps, and otherwise turn back with a shorter step. */
    for (size_t i = 0; i < SEARCH_STEPS && (i < 2 || best.glm.bend != 0); i++) {
        double bend = fmin(fmax(best.glm.bend + step, -LARGEST_BEND), LARGEST_BEND);
        bool improved = false;
        if (try_bend(&improved, &best, arena, sample, fabs(bend) < 1e-3 ? 0 : bend, error) !=
            DL_OK) {
            return error->status;
        }
        step *= improved ? 1.3 : -0.5;
    }
    double gain = (straight.deviance - best.deviance) * (double)sample->frame.rows;
    *glm = gain > LEAST_GAIN * best.deviance ? best.glm : straight.glm;
    return DL_OK;
}

static enum dl_status find_bounds(float bounds[2], struct dl_arena *arena, const struct dl_glm *glm,
                                  const struct dl_frame *frame, struct dl_error *error) {
    float *means = dl_arena_array(arena, frame->rows + 1, sizeof *means);
    if (!means) {
        return dl_fail_memory(error);
    }
    dl_glm_predict(means, glm, frame, DL_AS_OBSERVED);
    float low = means[0];
    float high = means[0];
    for (size_t row = 1; row < frame->rows; row++) {
        low = fminf(low, means[row]);
        high = fmaxf(high, means[row]);
    }
    bounds[0] = low - REACH * (high - low);
    bounds[1] = high + REACH * (high - low);
    return DL_OK;
}

static enum dl_status fit(struct dl_tensors *tensors, struct dl_arena *arena,
                          const struct dl_sample *sample, struct dl_random random,
                          struct dl_error *error) {
    (void)random;
    uint32_t *rows = dl_arena_array(arena, sample->frame.rows, sizeof *rows);
    float bounds[2][2];
    for (size_t arm = 0; arm < 2; arm++) {
        size_t count = 0;
        for (uint32_t row = 0; rows && row < sample->frame.rows; row++) {
            rows[count] = row;
            count += !sample->frame.arm || sample->frame.arm[row] == (float)arm;
        }
        struct dl_sample part = dl_sample_gather(arena, sample, rows, count);
        part.frame.arm = NULL;
        if (arena->failed) {
            return dl_fail_memory(error);
        }
        struct dl_glm glm = {0};
        if (fit_arm(&glm, arena, &part, error) ||
            find_bounds(bounds[arm], arena, &glm, &part.frame, error) ||
            dl_glm_export(tensors, names[arm], &glm, error)) {
            return error->status;
        }
    }
    return dl_tensors_put(tensors, "index.bounds", DL_F32, bounds, 2, 2, error);
}

static enum dl_status open_arms(const void **state, struct dl_arena *arena,
                                const struct dl_tensors *tensors, struct dl_task_shape shape,
                                struct dl_error *error) {
    struct arms *arms = dl_arena_array(arena, 1, sizeof *arms);
    if (!arms) {
        return dl_fail_memory(error);
    }
    *state = arms;
    arms->bounds = dl_tensors_get(tensors, "index.bounds", DL_F32, 2, 2);
    enum dl_status status =
        arms->bounds ? DL_OK : dl_fail_damaged(error, "its index has no bounds");
    for (size_t arm = 0; arm < 2 && status == DL_OK; arm++) {
        status = dl_glm_import(&arms->glms[arm], arena, tensors, names[arm], shape.width, error);
    }
    return status;
}

static enum dl_status predict(float *means, struct dl_arena *arena, const void *state,
                              const struct dl_frame *frame, enum dl_arm arm,
                              struct dl_error *error) {
    (void)arena, (void)error;
    const struct arms *arms = state;
    const float *bounds = arms->bounds + (arm == DL_TREATED ? 2 : 0);
    dl_glm_predict(means, &arms->glms[arm == DL_TREATED], frame, arm);
    for (size_t row = 0; row < frame->rows; row++) {
        means[row] = fminf(fmaxf(means[row], bounds[0]), bounds[1]);
    }
    return DL_OK;
}

const struct dl_learner dl_learner_index = {"index", 50000, true, fit, open_arms, predict};
