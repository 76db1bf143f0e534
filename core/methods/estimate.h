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

/* The treated rows' mean outcome less the others', with nothing adjusted for. */
struct dl_estimate dl_raw_difference(const struct dl_study *study);

#endif
