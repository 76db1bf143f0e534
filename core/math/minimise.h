/* Quasi-Newton minimisation, through liblbfgs. Any thread may call. */
#ifndef DL_MATH_MINIMISE_H
#define DL_MATH_MINIMISE_H

#include "core/base/error.h"

/* Sets `*loss`, and gradient[count], at point[count]. */
typedef enum dl_status dl_objective(double *loss, double *gradient, const double *point,
                                    void *payload, struct dl_error *error);

struct dl_descent {
    size_t count;
    size_t most_steps;
    double tolerance; /* it ends once several steps together gain less than this */
    dl_objective *objective;
    void *payload;
};

/* Moves `point` downhill, and sets `*loss` to the loss there. It goes fastest when the curvature is
 * near 1 in every direction. Running out of steps or of precision is not a failure. */
enum dl_status dl_minimise(double *loss, double *point, const struct dl_descent *descent,
                           struct dl_error *error);

#endif
