/* The tables that a fitted model gives beyond its effects. Any thread may call.
 *
 * Some read only the checkpoint, where kept.h left what they need. The others work from the
 * training rows' scores, and from columns of the dataset. A figure that the data cannot support is
 * null, and its row's `note` is a code for the reason. */
#ifndef DL_REPORT_REPORT_H
#define DL_REPORT_REPORT_H

#include "core/methods/averages.h"
#include "core/model/model.h"
#include "core/report/sheet.h"

enum { DL_MOST_BINS = 100, DL_MOST_POLICY_DEPTH = 3 };

/* What is asked. All text is borrowed and untrusted, and NULL or 0 leaves a choice to the report.
 */
struct dl_request {
    double level;
    enum dl_estimand estimand;
    const char *by;
    const char *columns; /* names, with commas between */
    size_t bins;
    size_t depth;
    double cost;
    bool lower_is_better;
};

/* All borrowed. Only a report that needs_rows has the scores, the profile and the source. */
struct dl_inquiry {
    struct dl_request request;
    const struct dl_model *model;
    const struct dl_scores *scores;
    const struct dl_profile *profile;
    struct dl_source source;
};

struct dl_report {
    const char *const *columns; /* ends in NULL */
    bool needs_rows;
    /* `arena` is scratch that the caller releases. */
    enum dl_status (*fill)(struct dl_sheet *sheet, struct dl_arena *arena,
                           const struct dl_inquiry *inquiry, struct dl_error *error);
};

extern const struct dl_report dl_report_subgroups, dl_report_projection, dl_report_importance;
extern const struct dl_report dl_report_calibration, dl_report_quantiles, dl_report_rate,
    dl_report_qini;
extern const struct dl_report dl_report_policy, dl_report_policy_value;
extern const struct dl_report dl_report_diagnostics, dl_report_overlap, dl_report_balance,
    dl_report_learners, dl_report_loadings;
extern const struct dl_report dl_report_sensitivity, dl_report_benchmarks;

/* What a model with reports keeps of its scores. NULL, with the reason in `error`, for any other.
 */
const struct dl_score_terms *dl_report_terms(const struct dl_model *model, struct dl_error *error);

/* The most bytes that a report which needs_rows takes, with the scores. The inquiry need not have
 * those yet. */
size_t dl_report_memory(const struct dl_report *report, const struct dl_inquiry *inquiry);

/* Fills a new sheet, which the caller releases either way. Its warnings include the model's. */
enum dl_status dl_report_run(struct dl_sheet *sheet, const struct dl_report *report,
                             const struct dl_inquiry *inquiry, struct dl_error *error);

/* Fails if a model from elsewhere lacks what its reports are made from, or has it in another shape.
 */
enum dl_status dl_reports_check(const struct dl_model *model, struct dl_error *error);

/* The rest is for the files of report/. */

#define DL_ESTIMATE_COLUMNS "estimate", "std_error", "ci_low", "ci_high"

/* Those four cells, at the level asked for. */
void dl_sheet_estimate(struct dl_sheet *sheet, const struct dl_inquiry *inquiry,
                       struct dl_estimate estimate);

/* The same, for an effect in encoded units. */
void dl_sheet_effect(struct dl_sheet *sheet, const struct dl_inquiry *inquiry,
                     struct dl_estimate effect);

/* Why rows with these counts in each arm can show no effect, or NULL if they can. */
const char *dl_lack_of_rows(const double rows[2], const double clusters[2]);

/* Fails for a report's tensor that is absent or of the wrong shape. */
enum dl_status dl_fail_unkept(struct dl_error *error);

#endif
