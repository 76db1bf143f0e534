/* The average effect under a fitted outcome, with a sandwich error that counts both steps; and
 * tests of whether the outcome depends on anything that the regression leaves out. Any thread may
 * call. */
#ifndef DL_METHODS_EXACT_EFFECT_H
#define DL_METHODS_EXACT_EFFECT_H

#include "core/methods/averages.h"
#include "core/methods/exact/outcome.h"
#include "core/methods/exact/sensitivity.h"

enum { EXACT_MOST_SUSPECTS = EXACT_MOST_COLUMNS + 1 };

struct exact_effect {
    struct dl_estimate ate;
    struct dl_anchor anchor; /* its influences are filled only where the caller lends the room */
    /* The deviation of the outcome that neither the covariates nor the latents in the regression
     * explain. */
    double unexplained;
    double statistics[EXACT_MOST_SUSPECTS]; /* chi-squared, for each suspect */
};

/* Columns that should have no bearing on the outcome's residuals. Each is [rows]. */
struct exact_suspects {
    const float *columns[EXACT_MOST_SUSPECTS];
    size_t count;
};

enum dl_status exact_effect_of(struct exact_effect *effect, const struct exact_outcome *outcome,
                               const struct exact_sensitivity *sensitivity,
                               const struct exact_suspects *suspects, const struct dl_study *study,
                               struct dl_error *error);

#endif
