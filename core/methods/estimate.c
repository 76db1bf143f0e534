#include "core/methods/estimate.h"

#include "core/math/statistics.h"

#include <math.h>

struct dl_estimate dl_estimate_of(double value, double std_error, size_t degrees_of_freedom) {
    if (degrees_of_freedom == 0) {
        return (struct dl_estimate){value, NAN, NAN, NAN, NAN, 0};
    }
    double reach = dl_student_critical(DL_LEVEL, degrees_of_freedom) * std_error;
    return (struct dl_estimate){value,         std_error, value - reach,
                                value + reach, std_error, degrees_of_freedom};
}

struct dl_estimate dl_estimate_scaled(struct dl_estimate estimate, double factor) {
    return (struct dl_estimate){factor * estimate.value,
                                fabs(factor) * estimate.std_error,
                                factor * (factor < 0 ? estimate.high : estimate.low),
                                factor * (factor < 0 ? estimate.low : estimate.high),
                                fabs(factor) * estimate.noise,
                                estimate.freedom};
}

struct dl_estimate dl_estimate_shifted(struct dl_estimate estimate, double shift) {
    estimate.value += shift;
    estimate.low += shift;
    estimate.high += shift;
    return estimate;
}

struct dl_estimate dl_estimate_with_noise(struct dl_estimate estimate, double noise) {
    double more = dl_student_critical(DL_LEVEL, estimate.freedom) * (noise - estimate.noise);
    estimate.low -= more;
    estimate.high += more;
    estimate.std_error += noise - estimate.noise;
    estimate.noise = noise;
    return estimate;
}

struct dl_estimate dl_estimate_at_level(struct dl_estimate estimate, double level) {
    if (estimate.freedom > 0 && level != DL_LEVEL) {
        double more = estimate.noise * (dl_student_critical(level, estimate.freedom) -
                                        dl_student_critical(DL_LEVEL, estimate.freedom));
        estimate.low -= more;
        estimate.high += more;
    }
    return estimate;
}

double dl_estimate_p_value(struct dl_estimate estimate) {
    if (!(estimate.noise > 0)) {
        return 1;
    }
    double critical = dl_student_critical(DL_LEVEL, estimate.freedom);
    return dl_student_above(estimate.low / estimate.noise + critical, estimate.freedom);
}

struct dl_estimate dl_estimate_widened(struct dl_estimate estimate, double low, double high) {
    struct dl_estimate wide = estimate;
    wide.low = fmin(estimate.low, low);
    wide.high = fmax(estimate.high, high);
    if (estimate.high > estimate.low) {
        wide.std_error *= (wide.high - wide.low) / (estimate.high - estimate.low);
    }
    return wide;
}

double dl_spread_inflation(const struct dl_spread *spread) {
    return fmax(spread->count, 1) / fmax(spread->count - 1, 1);
}

/* Satterthwaite: where a few parts carry the variance, it is itself uncertain. For Gaussian parts
 * this gives their count. */
size_t dl_spread_freedom(const struct dl_spread *spread) {
    double evenness = 3 * spread->squares * spread->squares / fmax(spread->fourths, 1e-300);
    double freedom = fmin(evenness, spread->count) - 1;
    return freedom > 1 ? (size_t)freedom : 1;
}

struct dl_spread dl_spread_of(double *parts, const uint32_t *cluster, size_t rows) {
    double mean = 0;
    for (size_t row = 0; cluster && row < rows; row++) {
        mean += parts[row] / (double)rows;
    }
    /* In place, since no row's cluster has a number above the row's own. */
    for (size_t row = 0; cluster && row < rows; row++) {
        double part = parts[row] - mean;
        parts[row] = 0;
        parts[cluster[row]] += part;
    }
    struct dl_spread spread = {0};
    for (size_t i = 0; i < rows; i++) {
        dl_spread_add(&spread, parts[i]);
    }
    return spread;
}

struct dl_estimate dl_estimate_of_influence(double value, double *influence,
                                            const struct dl_study *study) {
    struct dl_spread spread = dl_spread_of(influence, study->cluster, study->rows);
    return dl_estimate_of(value, sqrt(spread.squares * dl_spread_inflation(&spread)),
                          dl_spread_freedom(&spread));
}

void dl_cross_checks_add(struct dl_cross_checks *checks, const char *method,
                         struct dl_estimate ate) {
    if (checks->count < DL_MAX_CROSS_CHECKS && isfinite(ate.value)) {
        struct dl_cross_check *check = &checks->items[checks->count++];
        dl_text_copy(check->method, sizeof check->method, dl_text_of(method));
        check->ate = ate;
    }
}
