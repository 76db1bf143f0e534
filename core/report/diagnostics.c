/* How well the arms overlap and balance, and how well the model fits. */
#include "core/learn/learners/learner.h"
#include "core/report/kept.h"
#include "core/report/report.h"

#include <math.h>

enum { OVERLAP_BINS = 20 };
static const char HEALTH_TENSOR[] = "report.health";
static const char BALANCE_TENSOR[] = "report.balance";

/* These two are nothing but doubles, to be tensors. Each pair is by arm. */
struct health {
    double rows[OVERLAP_BINS][2];
    double weights[OVERLAP_BINS][2];
    double effective_rows[2];
    double clusters;
    double least_propensity;
    double most_propensity;
    double clipped;
    double squared_errors[DL_TARGET_COUNT];
    double variances[DL_TARGET_COUNT];
};

struct balance {
    double before[2];
    double after[2];
    double variances[2];
};

static void assess_health(struct health *health, const struct dl_scores *scores) {
    const struct dl_score_terms *terms = &scores->terms;
    double sums[2] = {0, 0};
    double squares[2] = {0, 0};
    double mean = 0;
    health->least_propensity = 1;
    for (const struct dl_score *score = scores->rows; score < scores->rows + scores->count;
         score++) {
        size_t arm = score->arm;
        size_t bin = dl_min((size_t)(score->propensity * OVERLAP_BINS), OVERLAP_BINS - 1);
        double share = score->weight / terms->total_weight;
        double outcome = score->outcomes[arm] + score->residual;
        double stands_for = dl_stands_for(score, terms, DL_ATE);
        health->rows[bin][arm]++;
        health->weights[bin][arm] += share;
        sums[arm] += stands_for;
        squares[arm] += stands_for * stands_for;
        health->clusters += score == scores->rows || score->cluster != score[-1].cluster;
        health->least_propensity = fmin(health->least_propensity, score->propensity);
        health->most_propensity = fmax(health->most_propensity, score->propensity);
        health->clipped += dl_is_under(score, terms, arm, DL_LEAST_CHANCE);
        health->squared_errors[DL_TREATMENT] += share * pow(dl_chance_of(score, !arm), 2);
        health->variances[DL_OUTCOME] += share * outcome * outcome;
        mean += share * outcome;
    }
    health->effective_rows[0] = sums[0] * sums[0] / squares[0];
    health->effective_rows[1] = sums[1] * sums[1] / squares[1];
    health->squared_errors[DL_OUTCOME] = terms->residual_variance;
    health->variances[DL_OUTCOME] -= mean * mean;
    health->variances[DL_TREATMENT] = terms->treated_share * (1 - terms->treated_share);
}

static void assess_balance(struct balance *balances, const struct dl_scores *scores,
                           const struct dl_study *study) {
    size_t width = study->schema.feature_count;
    double before[2] = {0, 0};
    double after[2] = {0, 0};
    for (const struct dl_score *score = scores->rows; score < scores->rows + scores->count;
         score++) {
        size_t arm = score->arm;
        double stands_for = dl_stands_for(score, &scores->terms, DL_ATE);
        before[arm] += score->weight;
        after[arm] += stands_for;
        for (size_t j = 0; j < width; j++) {
            double value = study->features[score->row * width + j];
            balances[j].before[arm] += score->weight * value;
            balances[j].after[arm] += stands_for * value;
            balances[j].variances[arm] += score->weight * value * value;
        }
    }
    for (size_t at = 0; at < 2 * width; at++) {
        struct balance *balance = &balances[at / 2];
        size_t arm = at % 2;
        balance->before[arm] /= before[arm];
        balance->after[arm] /= after[arm];
        balance->variances[arm] =
            balance->variances[arm] / before[arm] - pow(balance->before[arm], 2);
    }
}

enum dl_status dl_keep_diagnostics(struct dl_tensors *tensors, struct dl_arena *arena,
                                   const struct dl_fit *fit, const struct dl_study *study,
                                   const struct dl_host *host, struct dl_error *error) {
    (void)host;
    size_t width = study->schema.feature_count;
    struct health health = {0};
    struct balance *balances = dl_arena_array(arena, width, sizeof *balances);
    if (!balances) {
        return dl_fail_memory(error);
    }
    assess_health(&health, &fit->scores);
    assess_balance(balances, &fit->scores, study);
    bool failed = DL_PUT_STRUCTS(tensors, HEALTH_TENSOR, &health, 1, error) ||
                  DL_PUT_STRUCTS(tensors, BALANCE_TENSOR, balances, width, error);
    return failed ? error->status : DL_OK;
}

static const struct health *health_of(const struct dl_model *model) {
    return DL_GET_STRUCTS(&model->tensors, HEALTH_TENSOR, struct health, 1);
}

static const struct balance *balances_of(const struct dl_model *model) {
    return DL_GET_STRUCTS(&model->tensors, BALANCE_TENSOR, struct balance,
                          model->schema.feature_count);
}

/* In standard deviations, pooled over the arms as they were before weighting. */
static double difference_of(const struct balance *balance, const double means[2]) {
    return (means[1] - means[0]) / sqrt((balance->variances[0] + balance->variances[1]) / 2);
}

static double explained_by(const struct health *health, enum dl_target target, double squares) {
    return 1 - squares / health->variances[target];
}

static enum dl_status fill_summary(struct dl_sheet *sheet, struct dl_arena *arena,
                                   const struct dl_inquiry *inquiry, struct dl_error *error) {
    (void)arena;
    const struct dl_model *model = inquiry->model;
    const struct health *health = health_of(model);
    const struct balance *balances = balances_of(model);
    const struct dl_means *means =
        DL_GET_STRUCTS(&model->tensors, DL_MEANS_TENSOR, struct dl_means, DL_ESTIMAND_COUNT);
    if (!health || !balances || !means) {
        return dl_fail_unkept(error);
    }
    double worst[2] = {NAN, NAN};
    for (const struct balance *one = balances; one < balances + model->schema.feature_count;
         one++) {
        worst[0] = fmax(worst[0], fabs(difference_of(one, one->before)));
        worst[1] = fmax(worst[1], fabs(difference_of(one, one->after)));
    }
    const double cells[] = {
        means->rows[0],
        means->rows[1],
        model->settings.roles.cluster ? health->clusters : NAN,
        health->effective_rows[0],
        health->effective_rows[1],
        health->least_propensity,
        health->most_propensity,
        means->unsupported,
        health->clipped,
        worst[0],
        worst[1],
        explained_by(health, DL_OUTCOME, health->squared_errors[DL_OUTCOME]),
        explained_by(health, DL_TREATMENT, health->squared_errors[DL_TREATMENT])};
    for (size_t i = 0; i < DL_COUNT(cells); i++) {
        dl_sheet_number(sheet, cells[i]);
    }
    return DL_OK;
}

static enum dl_status fill_overlap(struct dl_sheet *sheet, struct dl_arena *arena,
                                   const struct dl_inquiry *inquiry, struct dl_error *error) {
    (void)arena;
    const struct health *health = health_of(inquiry->model);
    if (!health) {
        return dl_fail_unkept(error);
    }
    double treated = dl_report_terms(inquiry->model, error)->treated_share;
    for (size_t bin = 0; bin < OVERLAP_BINS; bin++) {
        dl_sheet_number(sheet, (double)bin / OVERLAP_BINS);
        dl_sheet_number(sheet, (double)(bin + 1) / OVERLAP_BINS);
        dl_sheet_number(sheet, health->rows[bin][0]);
        dl_sheet_number(sheet, health->rows[bin][1]);
        dl_sheet_number(sheet, health->weights[bin][0] / (1 - treated));
        dl_sheet_number(sheet, health->weights[bin][1] / treated);
    }
    return DL_OK;
}

/* Feature `k` of a field. */
static void write_balance(struct dl_sheet *sheet, const struct dl_field *field, size_t k,
                          const struct balance *balance) {
    bool is_share = k == field->width || field->kind == DL_FIELD_CATEGORY;
    dl_sheet_text(sheet, field->name);
    if (k == field->width) {
        dl_sheet_text(sheet, "(missing)");
    } else {
        dl_sheet_text(sheet, is_share ? field->levels.labels[k] : NULL);
    }
    dl_sheet_text(sheet, dl_role_names[field->role]);
    const double *stages[] = {balance->before, balance->after};
    for (size_t i = 0; i < DL_COUNT(stages); i++) {
        for (size_t arm = 0; arm < 2; arm++) {
            double mean = stages[i][arm];
            dl_sheet_number(sheet, is_share ? mean : field->center + field->scale * mean);
        }
        dl_sheet_number(sheet, difference_of(balance, stages[i]));
    }
}

static enum dl_status fill_balance(struct dl_sheet *sheet, struct dl_arena *arena,
                                   const struct dl_inquiry *inquiry, struct dl_error *error) {
    (void)arena;
    const struct dl_schema *schema = &inquiry->model->schema;
    const struct balance *balances = balances_of(inquiry->model);
    if (!balances) {
        return dl_fail_unkept(error);
    }
    for (const struct dl_field *field = schema->fields;
         field < schema->fields + schema->field_count; field++) {
        for (size_t k = 0; k < field->width + field->has_missing; k++) {
            write_balance(sheet, field, k, &balances[field->offset + k]);
        }
    }
    return DL_OK;
}

static void write_learner(struct dl_sheet *sheet, const struct dl_model *model,
                          enum dl_target target, const char *name, struct dl_learner_result result,
                          const char *rows) {
    double scale = target == DL_OUTCOME ? model->schema.outcome.scale : 1;
    dl_sheet_text(sheet, target == DL_OUTCOME ? "outcome" : "treatment");
    dl_sheet_text(sheet, name);
    dl_sheet_number(sheet, result.weight);
    dl_sheet_number(sheet, scale * sqrt(result.squared_error));
    dl_sheet_number(sheet, explained_by(health_of(model), target, result.squared_error));
    dl_sheet_text(sheet, rows);
}

static enum dl_status fill_learners(struct dl_sheet *sheet, struct dl_arena *arena,
                                    const struct dl_inquiry *inquiry, struct dl_error *error) {
    (void)arena;
    const struct dl_model *model = inquiry->model;
    const struct health *health = health_of(model);
    const struct dl_learner_result *results =
        DL_GET_STRUCTS(&model->tensors, DL_LEARNERS_TENSOR, struct dl_learner_result,
                       (size_t)DL_TARGET_COUNT * DL_LEARNER_COUNT);
    if (!health || (!results && dl_tensors_rows(&model->tensors, DL_LEARNERS_TENSOR) > 0)) {
        return dl_fail_unkept(error);
    }
    for (enum dl_target target = 0; target < DL_TARGET_COUNT; target++) {
        write_learner(sheet, model, target, results ? "stack" : "latent_model",
                      (struct dl_learner_result){true, health->squared_errors[target], 1},
                      results ? "held_out" : "training");
        for (size_t i = 0; results && i < DL_LEARNER_COUNT; i++) {
            struct dl_learner_result result = results[(size_t)target * DL_LEARNER_COUNT + i];
            if (result.was_tried != 0) {
                write_learner(sheet, model, target, dl_learners[i]->name, result, "held_out");
            }
        }
    }
    return DL_OK;
}

static enum dl_status fill_loadings(struct dl_sheet *sheet, struct dl_arena *arena,
                                    const struct dl_inquiry *inquiry, struct dl_error *error) {
    (void)arena;
    static const char *const latents[][2] = {
        [DL_ROLE_PROXY] = {"Z", "Z2"}, [DL_ROLE_M_BIAS] = {"L", "F"}};
    const struct dl_schema *schema = &inquiry->model->schema;
    size_t count = schema->fields_of[DL_ROLE_PROXY].count + schema->fields_of[DL_ROLE_M_BIAS].count;
    const struct dl_loadings *all =
        DL_GET_STRUCTS(&inquiry->model->tensors, DL_LOADINGS_TENSOR, struct dl_loadings, count);
    if (!all && dl_tensors_rows(&inquiry->model->tensors, DL_LOADINGS_TENSOR) > 0) {
        return dl_fail_unkept(error);
    }
    if (!all) {
        return DL_FAIL(error, DL_CONFLICT, "not_supported_by_method",
                       "This model is from %s, which has no hidden causes to load on.",
                       inquiry->model->result.method->name);
    }
    for (size_t at = 0; at < 2 * count; at++) {
        const struct dl_field *field = &schema->fields[at / 2];
        const struct dl_loadings *loadings = &all[at / 2];
        bool is_known = loadings->is_identified != 0;
        if (loadings->has_latent[at % 2] != 0) {
            dl_sheet_text(sheet, field->name);
            dl_sheet_text(sheet, dl_role_names[field->role]);
            dl_sheet_text(sheet, latents[field->role][at % 2]);
            dl_sheet_number(sheet, is_known ? loadings->correlations[at % 2] : NAN);
            dl_sheet_number(sheet, is_known ? loadings->explained : NAN);
            dl_sheet_number(sheet, is_known ? loadings->certainties[at % 2] : NAN);
            dl_sheet_text(sheet, is_known ? NULL : "not_identified");
        }
    }
    return DL_OK;
}

const struct dl_report dl_report_diagnostics = {
    (const char *const[]){"rows_untreated", "rows_treated", "clusters", "effective_rows_untreated",
                          "effective_rows_treated", "propensity_min", "propensity_max",
                          "share_without_counterpart", "rows_clipped", "worst_difference_before",
                          "worst_difference_after", "outcome_r_squared", "treatment_r_squared",
                          NULL},
    false, fill_summary};
const struct dl_report dl_report_overlap = {
    (const char *const[]){"propensity_from", "propensity_to", "rows_untreated", "rows_treated",
                          "share_of_untreated", "share_of_treated", NULL},
    false, fill_overlap};
const struct dl_report dl_report_balance = {
    (const char *const[]){"column", "value", "role", "untreated_before", "treated_before",
                          "difference_before", "untreated_after", "treated_after",
                          "difference_after", NULL},
    false, fill_balance};
const struct dl_report dl_report_learners = {
    (const char *const[]){"target", "learner", "weight", "rmse", "r_squared", "judged_on", NULL},
    false, fill_learners};
const struct dl_report dl_report_loadings = {
    (const char *const[]){"column", "role", "latent", "loading", "column_r_squared",
                          "latent_r_squared", "note", NULL},
    false, fill_loadings};
