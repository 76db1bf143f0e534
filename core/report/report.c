#include "core/report/report.h"

#include "core/base/safetensors.h"
#include "core/report/columns.h"
#include "core/report/kept.h"

#include <math.h>

static const double FEWEST_IN_ARM = 5;

const struct dl_score_terms *dl_report_terms(const struct dl_model *model, struct dl_error *error) {
    const struct dl_score_terms *terms =
        DL_GET_STRUCTS(&model->tensors, DL_TERMS_TENSOR, struct dl_score_terms, 1);
    if (!terms) {
        dl_error_set(error, DL_CONFLICT, "not_supported_by_method",
                     "The method %s gives no score for each row, so this figure would have no "
                     "honest interval. Train with the default method, auto.",
                     model->result.method->name);
    }
    return terms;
}

size_t dl_report_memory(const struct dl_report *report, const struct dl_inquiry *inquiry) {
    const struct dl_schema *schema = &inquiry->model->schema;
    const char *list = inquiry->request.columns;
    size_t columns = dl_min(schema->field_count, DL_USUAL_COLUMNS);
    size_t terms = schema->feature_count;
    if (list && *list) {
        for (columns = 1; *list; list++) {
            columns += *list == ',';
        }
        terms = DL_MOST_PROJECTED_TERMS;
    }
    bool has_columns = report == &dl_report_projection || report == &dl_report_policy ||
                       report == &dl_report_policy_value;
    /* A column is a double and a bin, a term is a float, and a ranking takes up to 48 bytes. */
    size_t beside = has_columns ? 16 + 9 * dl_min(columns, DL_MOST_NAMED_COLUMNS) : 48;
    beside += report == &dl_report_projection ? 4 * dl_min(terms, DL_MOST_PROJECTED_TERMS) : 0;
    return inquiry->profile->rows * (sizeof(struct dl_score) + beside);
}

enum dl_status dl_report_run(struct dl_sheet *sheet, const struct dl_report *report,
                             const struct dl_inquiry *inquiry, struct dl_error *error) {
    struct dl_arena arena = {0};
    *sheet = dl_sheet_create();
    dl_warnings_copy(&sheet->warnings, &inquiry->model->result.warnings);
    bool failed = !dl_report_terms(inquiry->model, error) ||
                  report->fill(sheet, &arena, inquiry, error) || dl_sheet_check(sheet, error);
    dl_arena_release(&arena);
    return failed ? error->status : DL_OK;
}

enum dl_status dl_reports_check(const struct dl_model *model, struct dl_error *error) {
    static const struct dl_report *const reports[] = {&dl_report_importance, &dl_report_diagnostics,
                                                      &dl_report_learners, &dl_report_loadings,
                                                      &dl_report_benchmarks};
    if (dl_tensors_rows(&model->tensors, DL_TERMS_TENSOR) == 0) {
        return DL_OK;
    }
    struct dl_inquiry inquiry = {.request.level = DL_LEVEL, .model = model};
    enum dl_status status = dl_report_terms(model, error) ? DL_OK : dl_fail_unkept(error);
    for (size_t i = 0; i < DL_COUNT(reports) && status == DL_OK; i++) {
        struct dl_sheet sheet;
        status = dl_report_run(&sheet, reports[i], &inquiry, error);
        status = status == DL_CONFLICT ? DL_OK : status; /* one that its method never has */
        dl_sheet_release(&sheet);
    }
    return status;
}

void dl_sheet_estimate(struct dl_sheet *sheet, const struct dl_inquiry *inquiry,
                       struct dl_estimate estimate) {
    estimate = dl_estimate_at_level(estimate, inquiry->request.level);
    dl_sheet_number(sheet, estimate.value);
    dl_sheet_number(sheet, estimate.std_error);
    dl_sheet_number(sheet, estimate.low);
    dl_sheet_number(sheet, estimate.high);
}

void dl_sheet_effect(struct dl_sheet *sheet, const struct dl_inquiry *inquiry,
                     struct dl_estimate effect) {
    dl_sheet_estimate(sheet, inquiry,
                      dl_estimate_scaled(effect, inquiry->model->schema.outcome.scale));
}

const char *dl_lack_of_rows(const double rows[2], const double clusters[2]) {
    if (fmin(rows[0], rows[1]) < FEWEST_IN_ARM) {
        return fmin(rows[0], rows[1]) == 0 ? "one_arm_only" : "too_few_rows";
    }
    return fmin(clusters[0], clusters[1]) < FEWEST_IN_ARM ? "too_few_clusters" : NULL;
}

enum dl_status dl_fail_unkept(struct dl_error *error) {
    return dl_fail_damaged(error, "it lacks what this table is made from");
}
