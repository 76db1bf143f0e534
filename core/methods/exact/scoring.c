#include "core/methods/exact/scoring.h"

#include "core/learn/folds.h"
#include "core/learn/glm/select.h"
#include "core/math/statistics.h"
#include "core/methods/exact/predictor.h"

#include <math.h>

enum { MOST_TRAINING_ROWS = 50000, BLOCK_ROWS = 2048 };

struct scoring {
    const struct exact_case *fitted;
    const struct exact_outcome *outcome;
    struct dl_folds folds;
    float *forecasts;   /* [rows] */
    float *outcomes[2]; /* [rows] */
};

static enum dl_status forecast_rows(const struct scoring *scoring, struct dl_arena *arena,
                                    const struct exact_predictor *predictor, const uint32_t *rows,
                                    size_t count, struct dl_error *error) {
    size_t width = predictor->width;
    float *features = dl_arena_array(arena, dl_min(count, BLOCK_ROWS) * width, sizeof *features);
    if (!features) {
        return dl_fail_memory(error);
    }
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t n = dl_min(BLOCK_ROWS, count - first);
        float outcomes[BLOCK_ROWS][2];
        dl_study_gather(features, scoring->fitted->study, rows + first, n);
        if (dl_check_stop(scoring->outcome->sample.stop, error) ||
            exact_predict(outcomes[0], predictor, features, n, error)) {
            return error->status;
        }
        for (size_t i = 0; i < n; i++) {
            scoring->forecasts[rows[first + i]] = outcomes[i][1] - outcomes[i][0];
        }
    }
    return DL_OK;
}

/* Step 2 again, with its choice of terms, but without the fold. Step 1 never saw an outcome. */
static enum dl_status forecast_fold(const struct scoring *scoring, size_t fold,
                                    struct dl_arena *arena, struct dl_error *error) {
    const struct exact_outcome *outcome = scoring->outcome;
    const struct dl_schema *schema = &scoring->fitted->study->schema;
    uint32_t *inside = dl_arena_array(arena, scoring->folds.rows, sizeof *inside);
    struct exact_predictor *predictor = dl_arena_array(arena, 1, sizeof *predictor);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    size_t count = dl_folds_pick(inside, &scoring->folds, fold, true);
    size_t rest = dl_folds_pick(inside + count, &scoring->folds, fold, false);
    struct dl_sample training =
        dl_sample_gather(arena, &outcome->sample, inside + count, dl_min(rest, MOST_TRAINING_ROWS));
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    predictor->width = schema->feature_count;
    predictor->grid = *scoring->fitted->grid;
    predictor->outcome = exact_base_model(arena, &training, outcome->adjustments, schema);
    predictor->outcome.bend = outcome->sparse.bend;
    bool failed = dl_glm_grow(NULL, arena, &predictor->outcome, &training, error) ||
                  forecast_rows(scoring, arena, predictor, inside, count, error);
    return failed ? error->status : DL_OK;
}

/* The folds come first, and then the two arms of the full model. */
static enum dl_status run_task(size_t index, void *payload, struct dl_error *error) {
    const struct scoring *scoring = payload;
    if (index >= scoring->folds.count) {
        size_t arm = index - scoring->folds.count;
        dl_glm_predict(scoring->outcomes[arm], &scoring->outcome->full,
                       &scoring->outcome->sample.frame, (enum dl_arm)arm);
        return DL_OK;
    }
    struct dl_arena arena = {0};
    enum dl_status status = forecast_fold(scoring, index, &arena, error);
    dl_arena_release(&arena);
    return status;
}

/* A row relies on the correction as much as its latents are unknown. F is known in some rows and
 * not at all in others, so it decides where it is adjusted for. */
static void set_reliance(struct dl_scores *scores, const struct dl_frame *frame) {
    if (frame->hidden_count == 0) {
        return;
    }
    const float *variance = frame->hidden[frame->hidden_count - 1].variance;
    struct dl_score *end = scores->rows + scores->count;
    double mean = 1e-12;
    for (const struct dl_score *row = scores->rows; row < end; row++) {
        mean += row->weight * variance[row->row] / scores->terms.total_weight;
    }
    for (struct dl_score *row = scores->rows; row < end; row++) {
        row->reliance =
            (uint16_t)fmin(fmax(DL_USUAL_RELIANCE * variance[row->row] / mean, 0), UINT16_MAX);
    }
}

static enum dl_status score(struct dl_fit *fit, struct scoring *scoring, struct dl_arena *arena,
                            struct dl_anchor anchor, struct dl_run *run, struct dl_error *error) {
    const struct dl_study *study = scoring->fitted->study;
    size_t rows = study->rows;
    scoring->folds = dl_folds_create(arena, dl_usual_folds(rows), study->arm, study->cluster, rows);
    scoring->forecasts = dl_arena_array(arena, rows, sizeof(float));
    scoring->outcomes[0] = dl_arena_array(arena, rows, sizeof(float));
    scoring->outcomes[1] = dl_arena_array(arena, rows, sizeof(float));
    float *propensity = dl_arena_array(arena, rows, sizeof *propensity);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    if (dl_parallel_for(run->host->cores, scoring->folds.count + 2, run_task, scoring, error)) {
        return error->status;
    }
    /* The regression's target may lack a rough part of the outcome, the same in both arms. */
    const float *target = scoring->outcome->sample.target;
    struct dl_study smooth = *study;
    smooth.outcome = (float *)target;
    for (size_t row = 0; row < rows; row++) {
        float chance = (float)study->arm[row] - scoring->fitted->inference->surprise[row];
        propensity[row] = fminf(fmaxf(chance, 0), 1);
    }
    struct dl_nuisances nuisances = {
        rows, {scoring->outcomes[0], scoring->outcomes[1]}, propensity};
    struct dl_scores *scores = &fit->scores;
    if (dl_scores_create(scores, &nuisances, &smooth, run->host->cores, error) != DL_OK) {
        return error->status;
    }
    scores->terms.is_latent = true;
    dl_scores_anchor(scores, &anchor);
    set_reliance(scores, &scoring->outcome->sample.frame);
    for (struct dl_score *row = scores->rows; row < scores->rows + rows; row++) {
        row->outcomes[0] += study->outcome[row->row] - target[row->row];
        row->outcomes[1] += study->outcome[row->row] - target[row->row];
    }
    dl_scores_set_forecasts(scores, scoring->forecasts, scoring->folds.fold, fit->ate.value);
    return DL_OK;
}

enum dl_status exact_score_rows(struct dl_fit *fit, const struct exact_case *fitted,
                                const struct exact_outcome *outcome,
                                const struct exact_effect *effect, struct dl_run *run,
                                struct dl_error *error) {
    struct dl_arena arena = {0};
    struct scoring scoring = {.fitted = fitted, .outcome = outcome};
    enum dl_status status = score(fit, &scoring, &arena, effect->anchor, run, error);
    struct dl_estimate with_doubt = fit->ate;
    fit->ate = effect->ate;
    dl_fit_allow(fit, with_doubt.low, with_doubt.high);
    dl_arena_release(&arena);
    return status;
}
