/* What the reports keep in a checkpoint, while the training rows are at hand. It is all sums over
 * many rows. Any thread may call. */
#ifndef DL_REPORT_KEPT_H
#define DL_REPORT_KEPT_H

#include "core/methods/averages.h"
#include "core/methods/diagnostics.h"
#include "core/methods/inputs.h"
#include "core/methods/method.h"

/* Adds to the fit's tensors, if it has scores. */
enum dl_status dl_reports_keep(struct dl_fit *fit, const struct dl_study *study,
                               const struct dl_host *host, struct dl_error *error);

/* The rest is for the files of report/. */

#define DL_TERMS_TENSOR "report.terms" /* one struct dl_score_terms */
#define DL_MEANS_TENSOR "report.means" /* a struct dl_means for each estimand */

/* A struct dl_unique_part for each covariate, as a variance of the effect. */
#define DL_IMPORTANCE_TENSOR "report.importance"

/* Each fills tensors of its own. `arena` is scratch that the caller releases. */
typedef enum dl_status dl_keeper(struct dl_tensors *tensors, struct dl_arena *arena,
                                 const struct dl_fit *fit, const struct dl_study *study,
                                 const struct dl_host *host, struct dl_error *error);

dl_keeper dl_keep_reference, dl_keep_sensitivity, dl_keep_estimands, dl_keep_diagnostics;

#endif
