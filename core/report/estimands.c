#include "core/report/estimands.h"

#include "core/base/json.h"
#include "core/report/kept.h"

#include <math.h>
#include <stdio.h>

struct averaging {
    const struct dl_scores *scores;
    struct dl_means means[DL_ESTIMAND_COUNT];
};

static enum dl_status average(size_t estimand, void *payload, struct dl_error *error) {
    (void)error;
    struct averaging *averaging = payload;
    struct dl_members all = {NULL, averaging->scores->count};
    averaging->means[estimand] = dl_means_of(averaging->scores, all, (enum dl_estimand)estimand);
    return DL_OK;
}

enum dl_status dl_keep_estimands(struct dl_tensors *tensors, struct dl_arena *arena,
                                 const struct dl_fit *fit, const struct dl_study *study,
                                 const struct dl_host *host, struct dl_error *error) {
    (void)arena, (void)study;
    struct averaging averaging = {.scores = &fit->scores};
    bool failed =
        dl_parallel_for(host->cores, DL_ESTIMAND_COUNT, average, &averaging, error) ||
        DL_PUT_STRUCTS(tensors, DL_MEANS_TENSOR, averaging.means, DL_ESTIMAND_COUNT, error);
    return failed ? error->status : DL_OK;
}

/* Of f(treated mean) - f(untreated mean), from f's values and its slopes in encoded units. */
static struct dl_estimate by_delta_method(const struct dl_means *means, const double values[2],
                                          const double slopes[2]) {
    struct dl_estimate linear = dl_means_combined(means, -slopes[0], slopes[1]);
    return dl_estimate_shifted(linear, values[1] - values[0] - linear.value);
}

static void add_ratios(struct dl_contrast *contrast, const struct dl_means *means,
                       const struct dl_field *outcome) {
    const struct dl_estimate *mean = contrast->means;
    /* A ratio to what may be 0 has no bounded interval. */
    if (!(mean[0].low > 0 && mean[1].low > 0)) {
        return;
    }
    double logs[2];
    double slopes[2];
    for (size_t arm = 0; arm < 2; arm++) {
        logs[arm] = log(mean[arm].value);
        slopes[arm] = outcome->scale / mean[arm].value;
    }
    contrast->log_ratio = by_delta_method(means, logs, slopes);
    if (outcome->kind == DL_FIELD_BINARY && mean[0].high < 1 && mean[1].high < 1) {
        for (size_t arm = 0; arm < 2; arm++) {
            logs[arm] -= log(1 - mean[arm].value);
            slopes[arm] /= 1 - mean[arm].value;
        }
        contrast->log_odds_ratio = by_delta_method(means, logs, slopes);
    }
}

enum dl_status dl_contrast_of(struct dl_contrast *contrast, const struct dl_model *model,
                              enum dl_estimand estimand, struct dl_error *error) {
    struct dl_estimate none = dl_estimate_of(NAN, NAN, 0);
    *contrast = (struct dl_contrast){model->result.ate, {none, none}, none, none, NAN};
    const struct dl_means *means =
        DL_GET_STRUCTS(&model->tensors, DL_MEANS_TENSOR, struct dl_means, DL_ESTIMAND_COUNT);
    if (!means) {
        if (estimand == DL_ATE) {
            return DL_OK;
        }
        return dl_report_terms(model, error) ? dl_fail_unkept(error) : error->status;
    }
    means += estimand;
    const struct dl_field *outcome = &model->schema.outcome;
    if (estimand != DL_ATE) {
        contrast->effect = dl_estimate_scaled(dl_means_effect(means), outcome->scale);
    }
    for (size_t arm = 0; arm < 2; arm++) {
        contrast->means[arm] = dl_estimate_shifted(
            dl_estimate_scaled(dl_means_combined(means, arm == 0, arm == 1), outcome->scale),
            outcome->center);
    }
    contrast->unsupported = means->unsupported;
    add_ratios(contrast, means, outcome);
    return DL_OK;
}

static double as_is(double value) {
    return value;
}

static double as_chance(double value) {
    return isnan(value) ? value : fmin(fmax(value, 0), 1);
}

static void set_figure(json_t **json, const char *name, struct dl_estimate estimate, double level,
                       double (*show)(double)) {
    estimate = dl_estimate_at_level(estimate, level);
    const double values[] = {estimate.value, estimate.low, estimate.high};
    static const char *const endings[] = {"", "_ci_low", "_ci_high"};
    for (size_t i = 0; i < DL_COUNT(values); i++) {
        char key[48];
        snprintf(key, sizeof key, "%s%s", name, endings[i]);
        dl_json_set(json, key, dl_json_number(show(values[i])));
    }
}

/* The cross-checks and the warning of poor overlap are about everyone, so they do not carry over.
 */
static json_t *result_for_part(const struct dl_result *whole, const struct dl_contrast *contrast,
                               double level) {
    struct dl_result part = {.method = whole->method,
                             .ate = contrast->effect,
                             .rows_used = whole->rows_used,
                             .rows_treated = whole->rows_treated};
    for (const struct dl_warning *warning = whole->warnings.first; warning;
         warning = warning->next) {
        if (strcmp(warning->code, "poor_overlap") != 0) {
            dl_warn(&part.warnings, warning->code, "%s", warning->message);
        }
    }
    if (contrast->unsupported > DL_POOR_SHARE) {
        dl_warn(&part.warnings, "poor_overlap",
                "%.0f%% of these rows have almost no counterpart in the other arm, so their effect "
                "is guessed, not measured. estimand=overlap leaves such rows out.",
                100 * contrast->unsupported);
    }
    json_t *json = dl_result_to_json(&part, level);
    dl_warnings_release(&part.warnings);
    return json;
}

enum dl_status dl_estimand_to_json(json_t **json, const struct dl_model *model,
                                   enum dl_estimand estimand, double level,
                                   struct dl_error *error) {
    struct dl_contrast contrast;
    if (dl_contrast_of(&contrast, model, estimand, error) != DL_OK) {
        return error->status;
    }
    bool is_binary = model->schema.outcome.kind == DL_FIELD_BINARY;
    *json = estimand == DL_ATE ? dl_result_to_json(&model->result, level)
                               : result_for_part(&model->result, &contrast, level);
    dl_json_set(json, "estimand", json_string(dl_estimand_names[estimand]));
    set_figure(json, "mean_untreated", contrast.means[0], level, is_binary ? as_chance : as_is);
    set_figure(json, "mean_treated", contrast.means[1], level, is_binary ? as_chance : as_is);
    set_figure(json, "lift", contrast.log_ratio, level, expm1);
    set_figure(json, "risk_ratio", is_binary ? contrast.log_ratio : dl_estimate_of(NAN, NAN, 0),
               level, exp);
    set_figure(json, "odds_ratio", contrast.log_odds_ratio, level, exp);
    return *json ? DL_OK : dl_fail_memory(error);
}
