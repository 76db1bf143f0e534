/* The average effect from held-out predictions of the outcomes and the treatment. It is right if
 * either of those is. Any thread may call. */
#ifndef DL_METHODS_DOUBLY_ROBUST_H
#define DL_METHODS_DOUBLY_ROBUST_H

#include "core/methods/estimate.h"

/* Each is [rows], for the study's first `rows` rows. */
struct dl_nuisances {
    size_t rows;
    const float *outcomes[2]; /* untreated and treated */
    const float *propensity;
};

/* Whom an average is over. */
enum dl_population { DL_EVERYONE, DL_THE_TREATED, DL_THE_UNTREATED };

/* Also fills influence[rows] with what each row adds to the estimate's error. */
enum dl_status dl_doubly_robust(struct dl_estimate *estimate, double *influence,
                                const struct dl_nuisances *nuisances, enum dl_population population,
                                const struct dl_study *study, struct dl_error *error);

/* The effect on everyone. Where many rows have no counterpart in the other arm, it warns
 * `poor_overlap` and widens the interval. */
enum dl_status dl_adjusted_effect(struct dl_estimate *ate, struct dl_warnings *warnings,
                                  const struct dl_nuisances *nuisances,
                                  const struct dl_study *study, struct dl_error *error);

#endif
