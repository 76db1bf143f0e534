#include "core/methods/adjustment/adjustment.h"

#include "core/methods/adjustment/predictor.h"
#include "core/methods/doubly_robust.h"

enum { BLOCK_ROWS = 2048 };
/* Of the progress bar. */
static const double FIRST_SHARE[2] = {0.6, 0.88};
/* In standard errors of the gap between two averages. */
static const double CLEAR_GAP = 2;

static enum dl_status run_stages(struct adjustment *adjustment, size_t folds,
                                 struct dl_error *error) {
    struct dl_fit *fit = adjustment->fit;
    const struct dl_study *study = adjustment->study;
    struct dl_run *run = adjustment->run;
    struct first_stage *first = &adjustment->first;
    adjustment->forecasts = dl_arena_array(&adjustment->arena, study->rows, sizeof(float));
    bool is_thorough = !fit->method->first_stage;
    double end = run->part_to;
    dl_run_begin_part(run, run->fraction + FIRST_SHARE[is_thorough] * (end - run->fraction));
    if (first_stage_fit(first, &adjustment->arena, folds, is_thorough, study, run, error) ||
        DL_PUT_STRUCTS(&fit->tensors, DL_LEARNERS_TENSOR, first->results,
                       (size_t)DL_TARGET_COUNT * DL_LEARNER_COUNT, error) ||
        dl_scores_create(&fit->scores, &first->nuisances, study, run->host->cores, error) ||
        adjustment_export(&fit->tensors, first, study, run, error)) {
        return error->status;
    }
    fit->ate = dl_adjusted_effect(&fit->warnings, &fit->scores, study);
    adjustment->covariates = first->inputs.samples[DL_TREATMENT];
    adjustment->covariates.target = NULL;
    adjustment->covariates.is_binary = false;
    dl_run_begin_part(run, end);
    if (fit->method->final_stage(adjustment, error) != DL_OK) {
        return error->status;
    }
    dl_scores_set_forecasts(&fit->scores, adjustment->forecasts, first->folds.fold, fit->ate.value);
    return DL_OK;
}

enum dl_status adjustment_fit(struct dl_fit *fit, const struct dl_study *study, struct dl_run *run,
                              struct dl_error *error) {
    double *folds = &fit->options[0];
    if (isnan(*folds)) {
        *folds = (double)dl_usual_folds(study->rows);
    }
    if (study->schema.feature_count > DL_MOST_INPUTS) {
        dl_warn(&fit->warnings, "inputs_screened",
                "With one for each category, the covariates make %zu inputs. Only the %d most "
                "related to the treatment or the outcome were adjusted for.",
                study->schema.feature_count, DL_MOST_INPUTS);
    }
    const struct dl_span *fields = study->schema.fields_of;
    /* Where the default falls back on adjustment, it has said this already. */
    bool was_told = dl_warnings_have(&fit->warnings, "roles_do_not_fit") ||
                    dl_warnings_have(&fit->warnings, "roles_not_used");
    if (fields[DL_ROLE_PROXY].count + fields[DL_ROLE_M_BIAS].count > 0 && !was_told) {
        dl_warn(&fit->warnings, "roles_not_used",
                "The method %s takes proxies and M-bias columns for plain confounders. Its "
                "interval does not allow for the bias that this leaves. The default method, auto, "
                "corrects for it.",
                fit->method->name);
    }
    struct adjustment adjustment = {.fit = fit, .study = study, .run = run};
    enum dl_status status = run_stages(&adjustment, (size_t)*folds, error);
    dl_arena_release(&adjustment.arena);
    return status;
}

double adjustment_memory(const struct dl_extent *extent, const double *options) {
    (void)options;
    double width = fmin(extent->features, DL_MOST_INPUTS);
    /* The inputs, and each learner's held-out predictions or else the final stage's columns. */
    return extent->rows * (4 * width + 100) +
           dl_crossfit_memory(extent->rows, width, extent->threads);
}

struct averaging {
    const struct dl_study *study;
    const atomic_bool *stop;
    const void *predictor;
    double (*sums)[2]; /* [blocks]: of the weighted effects, and of the weights */
};

static enum dl_status sum_block(struct dl_span rows, void *payload, struct dl_error *error) {
    const struct averaging *averaging = payload;
    const struct dl_study *study = averaging->study;
    double *sums = averaging->sums[rows.first / BLOCK_ROWS];
    float outcomes[BLOCK_ROWS][2];
    if (dl_check_stop(averaging->stop, error) ||
        adjustment_predict(outcomes[0], averaging->predictor,
                           study->features + rows.first * study->schema.feature_count, rows.count,
                           error)) {
        return error->status;
    }
    for (size_t i = 0; i < rows.count; i++) {
        double weight = dl_study_weight(study, rows.first + i);
        sums[0] += weight * (outcomes[i][1] - outcomes[i][0]);
        sums[1] += weight;
    }
    return DL_OK;
}

enum dl_status adjustment_mean_effect(double *mean, struct adjustment *adjustment, size_t rows,
                                      struct dl_error *error) {
    const struct dl_host *host = adjustment->run->host;
    const struct dl_fit *fit = adjustment->fit;
    size_t blocks = dl_groups(rows, BLOCK_ROWS);
    struct averaging averaging = {adjustment->study, host->stop, NULL,
                                  dl_arena_array(&adjustment->arena, blocks, sizeof(double[2]))};
    if (!averaging.sums) {
        return dl_fail_memory(error);
    }
    if (fit->method->open(&averaging.predictor, &adjustment->arena, &adjustment->study->schema,
                          &fit->tensors, error) ||
        dl_parallel_blocks(host->cores, rows, BLOCK_ROWS, sum_block, &averaging, error)) {
        return error->status;
    }
    double sums[2] = {0, 0};
    for (size_t block = 0; block < blocks; block++) {
        sums[0] += averaging.sums[block][0];
        sums[1] += averaging.sums[block][1];
    }
    *mean = sums[0] / sums[1];
    return DL_OK;
}

enum dl_status adjustment_claim(struct adjustment *adjustment, double value, double *influence,
                                struct dl_error *error) {
    struct dl_fit *fit = adjustment->fit;
    const struct dl_study *study = adjustment->study;
    struct dl_estimate robust = fit->ate;
    struct dl_anchor anchor = {
        .influences = {dl_arena_array(&adjustment->arena, study->rows, sizeof(float)),
                       dl_arena_array(&adjustment->arena, study->rows, sizeof(float))}};
    if (adjustment->arena.failed) {
        return dl_fail_memory(error);
    }
    dl_anchor_at_effect(&anchor, &fit->scores, value, influence);
    dl_scores_anchor(&fit->scores, &anchor);
    fit->ate = influence ? dl_estimate_of_influence(value, influence, study)
                         : dl_estimate_shifted(robust, value - robust.value);

    const double *shared = fit->scores.terms.shared;
    double gap_error =
        influence ? sqrt(fmax(shared[0] - 2 * shared[1] + shared[2], 0)) : robust.noise;
    double gap = fabs(value - robust.value);
    if (!influence || gap > CLEAR_GAP * gap_error ||
        dl_warnings_have(&fit->warnings, "poor_overlap")) {
        dl_fit_allow(fit, robust.low, robust.high);
    }
    if (gap > CLEAR_GAP * gap_error && gap > robust.noise) {
        double scale = study->schema.outcome.scale;
        dl_warn(&fit->warnings, "final_stage_misfit",
                "This method's model of the effects averages %.4g, but the doubly robust estimate, "
                "which needs no such model, is %.4g. The interval holds both.",
                scale * value, scale * robust.value);
    }
    return DL_OK;
}
