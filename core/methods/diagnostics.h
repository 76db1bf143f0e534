/* The tensors in which a method may describe its own fit, for the reports. Each row is a struct of
 * nothing but doubles. */
#ifndef DL_METHODS_DIAGNOSTICS_H
#define DL_METHODS_DIAGNOSTICS_H

#include "core/base/tensors.h"

/* [DL_TARGET_COUNT][DL_LEARNER_COUNT], on held-out rows. */
#define DL_LEARNERS_TENSOR "report.learners"
struct dl_learner_result {
    double was_tried;
    double squared_error;
    double weight; /* in the stack, averaged over the arms */
};

/* One for each proxy and then each M-bias column, in the schema's order. Such a column has two
 * latents: Z and a second Z, or L and F. */
#define DL_LOADINGS_TENSOR "report.loadings"
struct dl_loadings {
    double has_latent[2];
    double correlations[2]; /* of the column's normal scores with each */
    double certainties[2];  /* the share of each one's variance that a row's data reveal */
    double explained;       /* the share of the scores' variance that the two account for */
    double is_identified;   /* whether the data can settle the correlations */
};

#endif
