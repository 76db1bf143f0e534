#include "core/math/statistics.h"

#include <math.h>

/* Beyond this, Student's critical values move by less than 0.02%. */
enum { MOST_DEGREES = 10000 };

/* Solves rising(x, degrees) = target between `low` and `high`. */
static double bisect(double (*rising)(double, size_t), size_t degrees, double target, double low,
                     double high) {
    for (int i = 0; i < 64; i++) {
        double middle = (low + high) / 2;
        *(rising(middle, degrees) < target ? &low : &high) = middle;
    }
    return (low + high) / 2;
}

static double normal_below(double x, size_t unused) {
    (void)unused;
    return erfc(-x / M_SQRT2) / 2;
}

double dl_normal_quantile(double probability) {
    return bisect(normal_below, 0, probability, -40, 40);
}

/* The mass within t = sqrt(degrees) * tan(angle) of zero. For whole degrees of freedom it is a
 * finite series in the angle's cosine. */
static double student_within(double angle, size_t degrees) {
    bool odd = degrees % 2;
    double cosine = cos(angle);
    double term = odd ? cosine : 1;
    double sum = 0;
    for (size_t power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

double dl_student_critical(double level, size_t degrees_of_freedom) {
    size_t degrees = dl_min(degrees_of_freedom, MOST_DEGREES);
    return sqrt((double)degrees) * tan(bisect(student_within, degrees, level, 0, M_PI_2));
}
