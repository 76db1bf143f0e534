#include "core/methods/cross_checks.h"

#include "core/learn/glm/fit.h"
#include "core/math/linear.h"
#include "core/math/statistics.h"
#include "core/methods/crossfit.h"
#include "core/methods/doubly_robust.h"

#include <math.h>

enum { MOST_ROWS = 20000, MOST_INPUTS = 100, FOLDS = 2 };

static enum dl_status raw_difference(struct dl_estimate *estimate, struct dl_arena *arena,
                                     const struct dl_study *study, struct dl_error *error) {
    double *influence = dl_arena_array(arena, study->rows, sizeof *influence);
    if (!influence) {
        return dl_fail_memory(error);
    }
    double sums[2] = {0, 0};
    double totals[2] = {0, 0};
    for (size_t row = 0; row < study->rows; row++) {
        sums[study->arm[row]] += dl_study_weight(study, row) * study->outcome[row];
        totals[study->arm[row]] += dl_study_weight(study, row);
    }
    double means[2] = {sums[0] / totals[0], sums[1] / totals[1]};
    for (size_t row = 0; row < study->rows; row++) {
        size_t arm = study->arm[row];
        influence[row] = (arm ? 1 : -1) * dl_study_weight(study, row) *
                         (study->outcome[row] - means[arm]) / totals[arm];
    }
    *estimate = dl_estimate_of_influence(means[1] - means[0], influence, study);
    return DL_OK;
}

static enum dl_status adjust(struct dl_estimate *estimate, struct dl_warnings *warnings,
                             struct dl_arena *arena, const char *name,
                             const struct dl_inputs *inputs, const struct dl_study *study,
                             struct dl_run *run, struct dl_error *error) {
    size_t rows = inputs->samples[DL_OUTCOME].frame.rows;
    struct dl_crossfit crossfit = {
        .name = name,
        .samples = {inputs->samples[DL_OUTCOME], inputs->samples[DL_TREATMENT]},
        .folds = dl_folds_create(arena, FOLDS, study->arm, study->cluster, rows),
        .folds_to_run = FOLDS,
        .racing = {[DL_OUTCOME][DL_SPLINES] = true, [DL_TREATMENT][DL_SPLINES] = true}};
    if (dl_crossfit_run(&crossfit, arena, run, error) != DL_OK) {
        return error->status;
    }
    float *const *outcomes = crossfit.held_out[DL_OUTCOME].means[DL_SPLINES];
    struct dl_nuisances nuisances = {
        rows, {outcomes[0], outcomes[1]}, crossfit.held_out[DL_TREATMENT].means[DL_SPLINES][0]};
    struct dl_scores scores;
    enum dl_status status = dl_scores_create(&scores, &nuisances, study, run->host->cores, error);
    if (status == DL_OK) {
        *estimate = dl_adjusted_effect(warnings, &scores, study);
    }
    dl_scores_release(&scores);
    return status;
}

static bool is_proxy(const struct dl_study *study, int32_t feature) {
    return (size_t)feature < study->schema.features_of[DL_ROLE_PROXY].count;
}

/* The column of the proxy that is most correlated with the outcome, or the frame's width. */
static size_t strongest_proxy(const struct dl_inputs *inputs, const struct dl_study *study) {
    const struct dl_sample *sample = &inputs->samples[DL_OUTCOME];
    size_t strongest = sample->frame.width;
    double most = 0;
    for (size_t j = 0; j < sample->frame.width; j++) {
        double link =
            fabs(dl_correlation(sample->frame.columns[j], sample->target, sample->frame.rows));
        for (size_t i = 0; i < study->schema.fields_of[DL_ROLE_PROXY].count; i++) {
            const struct dl_field *field = &study->schema.fields[i];
            if (field->offset == (size_t)inputs->features[j] && field->width == 1 && link > most) {
                most = link;
                strongest = j;
            }
        }
    }
    return strongest;
}

/* Two-stage least squares: one proxy stands in for the hidden confounder, and the others are its
 * instruments. It needs no model of the latents, but does nothing about M-bias. */
static enum dl_status proximal(struct dl_estimate *estimate, struct dl_arena *arena,
                               struct dl_inputs *inputs, const struct dl_study *study,
                               struct dl_error *error) {
    struct dl_sample sample = inputs->samples[DL_OUTCOME];
    size_t rows = sample.frame.rows;
    size_t stand_in = strongest_proxy(inputs, study);
    estimate->value = NAN;
    if (stand_in == sample.frame.width) {
        return DL_OK;
    }
    const float *measured = sample.frame.columns[stand_in];
    sample.is_binary = false;
    struct dl_glm first = dl_glm_start(arena, &sample, sample.frame.width);
    struct dl_glm second = dl_glm_start(arena, &sample, sample.frame.width);
    for (size_t j = 0; j < sample.frame.width; j++) {
        if (j != stand_in) {
            dl_glm_add(&first, dl_term_of((int32_t)j, false));
        }
        if (j == stand_in || !is_proxy(study, inputs->features[j])) {
            dl_glm_add(&second, dl_term_of((int32_t)j, false));
        }
    }
    float *fitted = dl_arena_array(arena, 3 * rows, sizeof *fitted);
    double *direction = dl_arena_array(arena, second.count + 2, sizeof *direction);
    double *influence = dl_arena_array(arena, rows, sizeof *influence);
    sample.target = measured;
    if (dl_glm_fit(NULL, arena, &first, &sample, error) != DL_OK) {
        return error->status;
    }
    dl_glm_predict(fitted, &first, &sample.frame, DL_AS_OBSERVED);
    sample.target = study->outcome;
    sample.frame.columns[stand_in] = fitted;
    struct dl_glm_summary summary;
    if (dl_glm_fit(&summary, arena, &second, &sample, error) != DL_OK) {
        return error->status;
    }
    /* Term 1 is the arm. Its error is each row's leverage on it times the structural residual. */
    direction[1] = 1;
    dl_cholesky_solve(direction, summary.factor, second.count);
    struct dl_glm leverage = dl_glm_copy(arena, &second, 0);
    for (size_t t = 0; t < leverage.count; t++) {
        leverage.terms[t].coefficient = direction[t];
    }
    dl_glm_predict(fitted + rows, &leverage, &sample.frame, DL_AS_OBSERVED);
    sample.frame.columns[stand_in] = measured;
    dl_glm_predict(fitted + 2 * rows, &second, &sample.frame, DL_AS_OBSERVED);
    for (size_t row = 0; row < rows; row++) {
        influence[row] = dl_sample_weight(&sample, row) * fitted[rows + row] *
                         (study->outcome[row] - fitted[2 * rows + row]);
    }
    struct dl_study part = *study;
    part.rows = rows;
    *estimate = dl_estimate_of_influence(second.terms[1].coefficient, influence, &part);
    return arena->failed ? dl_fail_memory(error) : DL_OK;
}

/* Enough rows to hold some of a rare arm. */
static size_t rows_to_check(const struct dl_study *study) {
    size_t counts[2] = {0, 0};
    size_t rows = 0;
    while (rows < study->rows &&
           (rows < MOST_ROWS || dl_min(counts[0], counts[1]) < MOST_ROWS / 100)) {
        counts[study->arm[rows++]]++;
    }
    return rows;
}

static enum dl_status check(struct dl_cross_checks *checks, struct dl_warnings *overlap,
                            struct dl_arena *arena, const struct dl_study *study,
                            struct dl_run *run, struct dl_error *error) {
    const struct dl_schema *schema = &study->schema;
    const struct dl_span left_out[2] = {{0, 0}, schema->features_of[DL_ROLE_M_BIAS]};
    static const char *const names[2] = {DL_EVERY_COVARIATE, "adjustment_without_m_bias"};
    struct dl_estimate estimate;
    if (raw_difference(&estimate, arena, study, error) != DL_OK) {
        return error->status;
    }
    dl_cross_checks_add(checks, "raw_difference", estimate);
    struct dl_inputs inputs[2];
    for (size_t i = 0; i < (left_out[1].count ? 2U : 1U); i++) {
        if (dl_inputs_create(&inputs[i], arena, study, rows_to_check(study), left_out[i],
                             MOST_INPUTS, run->host, error) ||
            adjust(&estimate, &overlap[i], arena, names[i], &inputs[i], study, run, error)) {
            return error->status;
        }
        dl_cross_checks_add(checks, names[i], estimate);
    }
    if (schema->fields_of[DL_ROLE_PROXY].count >= 2) {
        if (proximal(&estimate, arena, &inputs[0], study, error) != DL_OK) {
            return error->status;
        }
        dl_cross_checks_add(checks, "proximal_least_squares", estimate);
    }
    return DL_OK;
}

enum dl_status dl_cross_check(struct dl_fit *fit, const struct dl_study *study, struct dl_run *run,
                              struct dl_error *error) {
    struct dl_arena arena = {0};
    struct dl_warnings overlap[2] = {0};
    struct dl_cross_checks own = fit->cross_checks;
    fit->cross_checks.count = 0;
    enum dl_status status = check(&fit->cross_checks, overlap, &arena, study, run, error);
    for (size_t i = 0; i < own.count; i++) {
        dl_cross_checks_add(&fit->cross_checks, own.items[i].method, own.items[i].ate);
    }
    if (!dl_warnings_have(&fit->warnings, "poor_overlap")) {
        dl_warnings_copy(&fit->warnings, &overlap[0]);
    }
    dl_warnings_release(&overlap[0]);
    dl_warnings_release(&overlap[1]);
    dl_arena_release(&arena);
    /* A check that cannot be solved is left out. It is no reason to withhold the answer. */
    return status == DL_INVALID ? DL_OK : status;
}
