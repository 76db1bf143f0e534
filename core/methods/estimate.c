#include "core/methods/estimate.h"

#include "core/math/statistics.h"

#include <math.h>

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

struct dl_estimate dl_raw_difference(const struct dl_study *study) {
    struct dl_moments arms[2] = {0};
    for (size_t row = 0; row < study->rows; row++) {
        dl_moments_add(&arms[study->arm[row]], study->outcome[row]);
    }
    double variance = dl_moments_variance(&arms[0]) / arms[0].count +
                      dl_moments_variance(&arms[1]) / arms[1].count;
    size_t smaller_arm = dl_min(study->treated_rows, study->rows - study->treated_rows);
    return dl_estimate_of(arms[1].mean - arms[0].mean, sqrt(variance), smaller_arm - 1);
}
