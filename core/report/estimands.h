/* The average effect on each population, with its two mean outcomes and their ratios. Any thread
 * may call. */
#ifndef DL_REPORT_ESTIMANDS_H
#define DL_REPORT_ESTIMANDS_H

#include "core/report/report.h"

/* In the user's units, at DL_LEVEL. All is NaN that the method or the outcome cannot give. */
struct dl_contrast {
    struct dl_estimate effect;
    struct dl_estimate means[2];
    struct dl_estimate
        log_ratio; /* of the treated mean to the untreated, if both are clearly above 0 */
    struct dl_estimate log_odds_ratio;
    double unsupported; /* the share of the population with no counterpart */
};

/* Fails only for an estimand other than DL_ATE. */
enum dl_status dl_contrast_of(struct dl_contrast *contrast, const struct dl_model *model,
                              enum dl_estimand estimand, struct dl_error *error);

/* The model's result for that population and level, as users see it. The caller owns `*json`. */
enum dl_status dl_estimand_to_json(json_t **json, const struct dl_model *model,
                                   enum dl_estimand estimand, double level, struct dl_error *error);

#endif
