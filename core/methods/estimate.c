#include "core/methods/estimate.h"

#include "core/math/statistics.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct dl_estimate dl_estimate_of(double value, double std_error, size_t degrees_of_freedom) {
    if (degrees_of_freedom == 0) {
        return (struct dl_estimate){value, NAN, NAN, NAN};
    }
    double reach = dl_student_critical(DL_LEVEL, degrees_of_freedom) * std_error;
    return (struct dl_estimate){value, std_error, value - reach, value + reach};
}

struct dl_estimate dl_estimate_scaled(struct dl_estimate estimate, double factor) {
    return (struct dl_estimate){factor * estimate.value, factor * estimate.std_error,
                                factor * estimate.low, factor * estimate.high};
}

struct dl_estimate dl_estimate_widened(struct dl_estimate estimate, double low, double high) {
    struct dl_estimate wide = {estimate.value, estimate.std_error, fmin(estimate.low, low),
                               fmax(estimate.high, high)};
    if (estimate.high > estimate.low) {
        wide.std_error *= (wide.high - wide.low) / (estimate.high - estimate.low);
    }
    return wide;
}

enum dl_status dl_estimate_of_influence(struct dl_estimate *estimate, double value,
                                        const double *influence, const struct dl_study *study,
                                        struct dl_error *error) {
    double *totals = study->cluster ? calloc(study->rows, sizeof *totals) : NULL;
    if (study->cluster && !totals) {
        return dl_fail_memory(error);
    }
    for (size_t row = 0; totals && row < study->rows; row++) {
        totals[study->cluster[row]] += influence[row];
    }
    const double *parts = totals ? totals : influence;
    double squares = 0;
    double fourths = 0;
    double count = 0;
    for (size_t i = 0; i < study->rows; i++) {
        squares += parts[i] * parts[i];
        fourths += parts[i] * parts[i] * parts[i] * parts[i];
        count += parts[i] != 0;
    }
    free(totals);
    /* Satterthwaite: where a few rows carry the variance, it is itself uncertain. For Gaussian
     * influences this gives the count of rows. */
    double freedom = fmin(3 * squares * squares / fmax(fourths, 1e-300), count) - 1;
    *estimate = dl_estimate_of(value, sqrt(squares * count / fmax(count - 1, 1)),
                               freedom > 1 ? (size_t)freedom : 1);
    return DL_OK;
}

void dl_cross_checks_add(struct dl_cross_checks *checks, const char *method,
                         struct dl_estimate ate) {
    if (checks->count < DL_MAX_CROSS_CHECKS && isfinite(ate.value)) {
        struct dl_cross_check *check = &checks->items[checks->count++];
        snprintf(check->method, sizeof check->method, "%s", method);
        check->ate = ate;
    }
}
