/* An effect together with its uncertainty. Any thread may call. */
#ifndef DL_METHODS_ESTIMATE_H
#define DL_METHODS_ESTIMATE_H

#include "core/table/study.h"

#define DL_LEVEL 0.95

/* All but `value` are NaN where there is no interval. */
struct dl_estimate {
    double value;
    double std_error;
    double low;
    double high;
    /* The interval reaches Student's multiple of `noise` to each side, and any further only for a
     * bias that the data leave open. */
    double noise;
    size_t freedom;
};

/* With Student's interval at DL_LEVEL, or with none for 0 degrees of freedom. */
struct dl_estimate dl_estimate_of(double value, double std_error, size_t degrees_of_freedom);

/* A negative factor swaps the interval's ends. */
struct dl_estimate dl_estimate_scaled(struct dl_estimate estimate, double factor);
struct dl_estimate dl_estimate_shifted(struct dl_estimate estimate, double shift);

/* With other noise, and the same allowance for bias. */
struct dl_estimate dl_estimate_with_noise(struct dl_estimate estimate, double noise);

/* For showing only, since the rest of these functions take an interval to be at DL_LEVEL. */
struct dl_estimate dl_estimate_at_level(struct dl_estimate estimate, double level);

/* The one-sided p-value of its being above 0. */
double dl_estimate_p_value(struct dl_estimate estimate);

/* Widens the interval to hold `low` and `high` too. The standard error grows with it, so that
 * whoever builds an interval from that is not misled. */
struct dl_estimate dl_estimate_widened(struct dl_estimate estimate, double low, double high);

/* Sums over the independent parts of an estimate's error. Starts zeroed. */
struct dl_spread {
    double squares;
    double fourths;
    double count;
};

static inline void dl_spread_add(struct dl_spread *spread, double part) {
    spread->squares += part * part;
    spread->fourths += part * part * part * part;
    spread->count += part != 0;
}

/* What the sum of squares must be multiplied by, for having been centred. */
double dl_spread_inflation(const struct dl_spread *spread);
size_t dl_spread_freedom(const struct dl_spread *spread);

/* Of the sum of parts[rows], for a study's first rows and its cluster[], which may be NULL. It
 * overwrites the parts. */
struct dl_spread dl_spread_of(double *parts, const uint32_t *cluster, size_t rows);

/* From each row's influence[study->rows], which it overwrites: what the row adds to the estimate's
 * error. Rows of a cluster count as one. */
struct dl_estimate dl_estimate_of_influence(double value, double *influence,
                                            const struct dl_study *study);

enum { DL_MAX_CROSS_CHECKS = 8 };

/* The same effect by other methods, to set beside the answer. */
struct dl_cross_checks {
    struct dl_cross_check {
        char method[48];
        struct dl_estimate ate;
    } items[DL_MAX_CROSS_CHECKS];
    size_t count;
};

/* Leaves out an estimate that is not finite. */
void dl_cross_checks_add(struct dl_cross_checks *checks, const char *method,
                         struct dl_estimate ate);

#endif
