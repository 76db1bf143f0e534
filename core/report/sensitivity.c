/* How strong a further hidden confounder must be to erase an effect.
 *
 * One that explains a share y of the outcome's residual variance, and a share d of the variance of
 * the weights that the true propensities would give, moves the effect by at most
 * S * sqrt(y * d / (1 - d)), where S^2 is the mean square of the residuals times that of the
 * weights (Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis, "Long Story Short"). */
#include "core/learn/glm/select.h"
#include "core/math/statistics.h"
#include "core/report/estimands.h"
#include "core/report/kept.h"
#include "core/report/parts.h"

#include <math.h>

enum { MOST_ROWS = 20000, MOST_INPUTS = 100, MOST_CURVED = 30, KNOTS = 3, ROWS_PER_TERM = 10 };
static const char SCALES_TENSOR[] = "report.scales";
static const char BENCHMARKS_TENSOR[] = "report.benchmarks";
/* A difference of d standard deviations is about a risk ratio of exp(0.91 d) (VanderWeele and
 * Ding). */
static const double LOG_RATIO_PER_DEVIATION = 0.91;

/* These two are nothing but doubles, to be tensors. */
struct scales {
    double bias; /* S */
    double deviation;
};

/* What a covariate explains of each target, over what is left unexplained with it. */
struct benchmark {
    double was_examined;
    double gains[DL_TARGET_COUNT];
};

static struct scales scales_of(const struct dl_scores *scores, const struct dl_study *study) {
    const struct dl_score_terms *terms = &scores->terms;
    double totals[2] = {0, 0};
    double squares[2] = {0, 0};
    double mean = 0;
    double square = 0;
    for (const struct dl_score *score = scores->rows; score < scores->rows + scores->count;
         score++) {
        double stands_for = dl_stands_for(score, terms, DL_ATE);
        double outcome = study->outcome[score->row];
        totals[score->arm] += stands_for;
        squares[score->arm] += stands_for * stands_for / score->weight;
        mean += score->weight * outcome / terms->total_weight;
        square += score->weight * outcome * outcome / terms->total_weight;
    }
    double weights = terms->total_weight *
                     (squares[0] / (totals[0] * totals[0]) + squares[1] / (totals[1] * totals[1]));
    return (struct scales){sqrt(terms->residual_variance * weights),
                           sqrt(fmax(square - mean * mean, 0))};
}

static enum dl_status measure_gains(struct benchmark *benchmarks, struct dl_arena *arena,
                                    const struct dl_inputs *inputs, enum dl_target target,
                                    const struct dl_schema *schema, struct dl_error *error) {
    struct dl_sample sample = inputs->samples[target];
    size_t width = sample.frame.width;
    bool has_curves =
        width <= MOST_CURVED && (KNOTS + 1) * width * ROWS_PER_TERM <= sample.frame.rows;
    sample.is_binary = false;
    struct dl_glm glm = dl_glm_start(arena, &sample, (KNOTS + 1) * width);
    for (size_t j = 0; j < width; j++) {
        dl_glm_add(&glm, dl_term_of((int32_t)j, false));
        dl_glm_add_curve(&glm, &sample.frame, (int32_t)j, has_curves ? KNOTS : 0);
    }
    struct dl_unique_part *parts = dl_arena_array(arena, schema->field_count, sizeof *parts);
    struct dl_glm_summary summary;
    if (dl_glm_fit(&summary, arena, &glm, &sample, error) ||
        dl_unique_parts(parts, arena, &glm, &summary, NULL, inputs->features, schema, error)) {
        return error->status;
    }
    for (size_t f = 0; f < schema->field_count; f++) {
        benchmarks[f].was_examined = parts[f].terms > 0;
        benchmarks[f].gains[target] = fmax(parts[f].explained / (summary.deviance + 1e-9) -
                                               parts[f].by_chance / (double)sample.frame.rows,
                                           0);
    }
    return DL_OK;
}

enum dl_status dl_keep_sensitivity(struct dl_tensors *tensors, struct dl_arena *arena,
                                   const struct dl_fit *fit, const struct dl_study *study,
                                   const struct dl_host *host, struct dl_error *error) {
    const struct dl_schema *schema = &study->schema;
    size_t rows = dl_min(study->rows, MOST_ROWS);
    struct scales scales = scales_of(&fit->scores, study);
    struct benchmark *benchmarks = dl_arena_array(arena, schema->field_count, sizeof *benchmarks);
    struct dl_inputs inputs;
    bool failed =
        dl_inputs_create(&inputs, arena, study, rows, (struct dl_span){0, 0},
                         dl_min(MOST_INPUTS, rows / ROWS_PER_TERM), host, error) ||
        measure_gains(benchmarks, arena, &inputs, DL_OUTCOME, schema, error) ||
        measure_gains(benchmarks, arena, &inputs, DL_TREATMENT, schema, error) ||
        DL_PUT_STRUCTS(tensors, SCALES_TENSOR, &scales, 1, error) ||
        DL_PUT_STRUCTS(tensors, BENCHMARKS_TENSOR, benchmarks, schema->field_count, error);
    return failed ? error->status : DL_OK;
}

/* How far the interval is from holding 0. */
static double clearance_of(struct dl_estimate estimate, double level) {
    estimate = dl_estimate_at_level(estimate, level);
    return isnan(estimate.low) ? NAN : fmax(fmax(estimate.low, -estimate.high), 0);
}

/* The share, the same for the outcome and the treatment, at which the bound is `bias` times S. */
static double robustness_value(double bias) {
    return bias * (sqrt(bias * bias + 4) - bias) / 2;
}

static double e_value(double log_ratio) {
    double ratio = exp(log_ratio);
    return ratio + sqrt(ratio * (ratio - 1));
}

static enum dl_status fill_sensitivity(struct dl_sheet *sheet, struct dl_arena *arena,
                                       const struct dl_inquiry *inquiry, struct dl_error *error) {
    (void)arena;
    const struct dl_model *model = inquiry->model;
    const struct scales *scales = DL_GET_STRUCTS(&model->tensors, SCALES_TENSOR, struct scales, 1);
    struct dl_contrast contrast;
    if (!scales || dl_contrast_of(&contrast, model, DL_ATE, error) != DL_OK) {
        return dl_fail_unkept(error);
    }
    double level = inquiry->request.level;
    struct dl_estimate effect =
        dl_estimate_scaled(contrast.effect, 1 / model->schema.outcome.scale);
    struct dl_estimate log_ratio =
        model->schema.outcome.kind == DL_FIELD_BINARY
            ? contrast.log_ratio
            : dl_estimate_scaled(effect, LOG_RATIO_PER_DEVIATION / scales->deviation);
    dl_sheet_estimate(sheet, inquiry, contrast.effect);
    dl_sheet_number(sheet, robustness_value(fabs(effect.value) / scales->bias));
    dl_sheet_number(sheet, robustness_value(clearance_of(effect, level) / scales->bias));
    dl_sheet_number(sheet, e_value(fabs(log_ratio.value)));
    dl_sheet_number(sheet, e_value(clearance_of(log_ratio, level)));
    dl_sheet_text(sheet, isnan(log_ratio.value) ? "risk_near_zero" : NULL);
    return DL_OK;
}

static double bias_of(const struct benchmark *benchmark) {
    double treatment = benchmark->gains[DL_TREATMENT];
    return treatment < 1 ? sqrt(fmin(benchmark->gains[DL_OUTCOME], 1) * treatment / (1 - treatment))
                         : INFINITY;
}

static void write_benchmark(struct dl_sheet *sheet, const struct dl_inquiry *inquiry,
                            const struct benchmark *benchmark, double scale) {
    struct dl_estimate effect =
        dl_estimate_at_level(inquiry->model->result.ate, inquiry->request.level);
    double bias = scale * bias_of(benchmark);
    if (benchmark->was_examined == 0) {
        dl_sheet_nulls(sheet, 5);
        dl_sheet_text(sheet, "screened_out");
        return;
    }
    dl_sheet_number(sheet, fmin(benchmark->gains[DL_OUTCOME], 1));
    dl_sheet_number(sheet, fmin(benchmark->gains[DL_TREATMENT], 1));
    dl_sheet_number(sheet, bias);
    dl_sheet_number(sheet, effect.low - bias);
    dl_sheet_number(sheet, effect.high + bias);
    dl_sheet_text(sheet, isfinite(bias) ? NULL : "unbounded");
}

static enum dl_status fill_benchmarks(struct dl_sheet *sheet, struct dl_arena *arena,
                                      const struct dl_inquiry *inquiry, struct dl_error *error) {
    const struct dl_tensors *tensors = &inquiry->model->tensors;
    const struct dl_schema *schema = &inquiry->model->schema;
    const struct scales *scales = DL_GET_STRUCTS(tensors, SCALES_TENSOR, struct scales, 1);
    const struct benchmark *benchmarks =
        DL_GET_STRUCTS(tensors, BENCHMARKS_TENSOR, struct benchmark, schema->field_count);
    struct dl_keyed *order = dl_arena_array(arena, schema->field_count, sizeof *order);
    if (!scales || !benchmarks || !order) {
        return order ? dl_fail_unkept(error) : dl_fail_memory(error);
    }
    for (size_t f = 0; f < schema->field_count; f++) {
        bool is_ranked = benchmarks[f].was_examined != 0 && !isnan(bias_of(&benchmarks[f]));
        order[f] = (struct dl_keyed){is_ranked ? -bias_of(&benchmarks[f]) : 1, f};
    }
    dl_sort_keyed(order, schema->field_count);
    for (const struct dl_keyed *item = order; item < order + schema->field_count; item++) {
        dl_sheet_text(sheet, schema->fields[item->place].name);
        write_benchmark(sheet, inquiry, &benchmarks[item->place],
                        scales->bias * schema->outcome.scale);
    }
    return DL_OK;
}

const struct dl_report dl_report_sensitivity = {
    (const char *const[]){DL_ESTIMATE_COLUMNS, "robustness_value", "robustness_value_ci", "e_value",
                          "e_value_ci", "note", NULL},
    false, fill_sensitivity};
const struct dl_report dl_report_benchmarks = {
    (const char *const[]){"column", "outcome_share", "treatment_share", "bias", "ci_low", "ci_high",
                          "note", NULL},
    false, fill_benchmarks};
