/* Judges choices that were made by the forecasts, on the scores that those never saw. Any thread
 * may call. */
#ifndef DL_REPORT_HELD_OUT_H
#define DL_REPORT_HELD_OUT_H

#include "core/report/report.h"

struct dl_trial {
    const struct dl_scores *scores;
    float *values; /* [count]: the scores */
    float *levers; /* [count], for the caller to fill */
    double sign;   /* that turns an effect into a benefit */
    double mean;   /* of the scores */
};

/* Lives in `arena`. */
enum dl_status dl_trial_create(struct dl_trial *trial, struct dl_arena *arena,
                               const struct dl_inquiry *inquiry, struct dl_error *error);

/* The mean of the levers times (score - centre). */
struct dl_estimate dl_trial_judge(const struct dl_trial *trial, double centre);

#endif
