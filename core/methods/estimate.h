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
};

/* With Student's interval at DL_LEVEL, or with none for 0 degrees of freedom. */
struct dl_estimate dl_estimate_of(double value, double std_error, size_t degrees_of_freedom);

struct dl_estimate dl_estimate_scaled(struct dl_estimate estimate, double factor);

/* Widens the interval to hold `low` and `high` too. The standard error grows with it, so that
 * whoever builds an interval from that is not misled. */
struct dl_estimate dl_estimate_widened(struct dl_estimate estimate, double low, double high);

/* From each row's influence[study->rows]: what it adds to the estimate's error. Rows of a cluster
 * count as one. */
enum dl_status dl_estimate_of_influence(struct dl_estimate *estimate, double value,
                                        const double *influence, const struct dl_study *study,
                                        struct dl_error *error);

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
