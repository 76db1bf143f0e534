/* The method "causal-forest" (Athey, Tibshirani and Wager 2019): an honest forest on the first
 * stage's residuals. Its average is doubly robust, from each row's out-of-bag effect. */
#include "core/learn/forest/forest.h"
#include "core/methods/adjustment/adjustment.h"
#include "core/methods/averages.h"

enum option { FOLDS, TREES, MIN_LEAF };
enum { USUAL_TREES = 2000, FEWEST_CHOSEN_TREES = 400, BLOCK_ROWS = 2048 };
/* Past this many rows times trees, fewer trees keep the checkpoint small. */
static const double USUAL_WORK = 4e7;
static const double MOST_BYTES = 48e6;
static const uint64_t BRANCH_FOREST = 6ULL << 32;
static const double GROWING_SHARE = 0.8; /* of the progress bar */

static const struct dl_option options[] = {
    [FOLDS] = ADJUSTMENT_FOLDS,
    [TREES] = {"trees", true, NAN, 50, DL_MOST_HONEST_TREES,
               "rounded up to an even number; 2000 if not given, or fewer past 20,000 rows"},
    [MIN_LEAF] = {"min_leaf", true, 5, 1, 10000,
                  "the fewest treated and untreated rows on each side of a split"},
};
static const char *const assumptions[] = {ADJUSTMENT_ASSUMPTIONS, NULL};

static struct dl_forest_plan plan_of(size_t rows, const double *chosen) {
    double usual = fmin(fmax(USUAL_WORK / (double)rows, FEWEST_CHOSEN_TREES), USUAL_TREES);
    size_t trees = (size_t)(isnan(chosen[TREES]) ? usual : chosen[TREES]);
    return (struct dl_forest_plan){.trees = trees + trees % 2,
                                   .min_leaf = (size_t)chosen[MIN_LEAF]};
}

static enum dl_status check(const struct dl_study *study, const double *chosen,
                            struct dl_error *error) {
    struct dl_forest_plan plan = plan_of(study->rows, chosen);
    if (dl_honest_forest_bytes(&plan, study->rows) > MOST_BYTES) {
        dl_error_set(error, DL_INVALID, "model_too_large",
                     "%zu trees with leaves this small could take more than %.0f MB. Lower trees, "
                     "or raise min_leaf.",
                     plan.trees, MOST_BYTES / 1e6);
        return dl_error_at_key(error, "options");
    }
    return DL_OK;
}

static double memory(const struct dl_extent *extent, const double *chosen) {
    struct dl_forest_plan plan = plan_of((size_t)extent->rows, chosen);
    /* It is held as grown, packed, as a tensor, as a checkpoint and as a model. */
    return adjustment_memory(extent, chosen) +
           extent->rows * fmin(extent->features, DL_MOST_INPUTS) +
           5 * fmin(dl_honest_forest_bytes(&plan, (size_t)extent->rows), MOST_BYTES);
}

static void report_trees(size_t grown, size_t trees, void *run) {
    dl_run_report_stage(run, "forest", grown, GROWING_SHARE * (double)grown / (double)trees);
}

struct judging {
    const struct adjustment *adjustment;
    const struct dl_forest_plan *plan;
    const void *forest;
};

static enum dl_status judge_block(struct dl_span rows, void *payload, struct dl_error *error) {
    const struct judging *judging = payload;
    const struct adjustment *adjustment = judging->adjustment;
    const struct dl_frame *frame = &adjustment->covariates.frame;
    struct dl_arena arena = {0};
    bool failed =
        dl_check_stop(adjustment->covariates.stop, error) ||
        dl_honest_forest_predict(adjustment->forecasts + rows.first, NULL, &arena, judging->forest,
                                 frame, rows.first, rows.count, judging->plan, error);
    dl_arena_release(&arena);
    return failed ? error->status : DL_OK;
}

/* The two outcomes that have the first stage's mean, and the forest's difference. */
static enum dl_status rescore(struct adjustment *adjustment, struct residuals residuals,
                              struct dl_error *error) {
    const struct dl_study *study = adjustment->study;
    struct dl_fit *fit = adjustment->fit;
    float *untreated = residuals.outcome;
    float *treated = residuals.treatment;
    struct dl_nuisances nuisances = {
        study->rows, {untreated, treated}, adjustment->first.nuisances.propensity};
    for (size_t row = 0; row < study->rows; row++) {
        float effect = adjustment->forecasts[row];
        untreated[row] = study->outcome[row] - untreated[row] - nuisances.propensity[row] * effect;
        treated[row] = untreated[row] + effect;
    }
    dl_scores_release(&fit->scores);
    if (dl_scores_create(&fit->scores, &nuisances, study, adjustment->run->host->cores, error) !=
        DL_OK) {
        return error->status;
    }
    struct dl_means means =
        dl_means_of(&fit->scores, (struct dl_members){NULL, study->rows}, DL_ATE);
    fit->ate = dl_means_effect(&means);
    return DL_OK;
}

static enum dl_status fit_final(struct adjustment *adjustment, struct dl_error *error) {
    const struct dl_study *study = adjustment->study;
    struct dl_run *run = adjustment->run;
    struct dl_tensors *tensors = &adjustment->fit->tensors;
    struct residuals residuals =
        first_stage_residuals(&adjustment->arena, &adjustment->first, study);
    if (adjustment->arena.failed) {
        return dl_fail_memory(error);
    }
    struct dl_forest_plan plan = plan_of(study->rows, adjustment->fit->options);
    adjustment->fit->options[TREES] = (double)plan.trees;
    plan.cluster = study->cluster;
    plan.random = dl_random_fork(run->random, BRANCH_FOREST);
    plan.report = report_trees;
    plan.payload = run;
    struct dl_sample sample = adjustment->covariates;
    sample.target = residuals.outcome;
    struct judging judging = {adjustment, &plan, NULL};
    bool failed = dl_honest_forest_grow(tensors, &plan, &sample, residuals.treatment,
                                        run->host->cores, error) ||
                  dl_honest_forest_open(&judging.forest, &adjustment->arena, tensors,
                                        sample.frame.width, error) ||
                  dl_parallel_blocks(run->host->cores, study->rows, BLOCK_ROWS, judge_block,
                                     &judging, error) ||
                  rescore(adjustment, residuals, error);
    return failed ? error->status : DL_OK;
}

static enum dl_status predict(float *effects, float *errors, struct dl_arena *arena,
                              const void *state, const struct dl_frame *frame,
                              struct dl_error *error) {
    return dl_honest_forest_predict(effects, errors, arena, state, frame, 0, frame->rows, NULL,
                                    error);
}

static enum dl_status open_model(const void **predictor, struct dl_arena *arena,
                                 const struct dl_schema *schema, const struct dl_tensors *tensors,
                                 struct dl_error *error) {
    const void *forest = NULL;
    bool failed = dl_honest_forest_open(&forest, arena, tensors, adjustment_width(schema), error) ||
                  adjustment_open(predictor, predict, forest, arena, schema, tensors, error);
    return failed ? error->status : DL_OK;
}

const struct dl_method dl_method_causal_forest = {
    .name = "causal-forest",
    .summary = "An honest random forest that splits where the effect differs, with its own "
               "variance estimate.",
    .assumptions = assumptions,
    .options = options,
    .option_count = DL_COUNT(options),
    .takes_design = true,
    .first_stage = ADJUSTMENT_FIRST_STAGE,
    .check = check,
    .memory = memory,
    .predict_errors = adjustment_predict_errors,
    .fit = adjustment_fit,
    .final_stage = fit_final,
    .open = open_model,
    .predict = adjustment_predict,
};
