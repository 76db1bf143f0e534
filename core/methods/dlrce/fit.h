/* A whole DLRCE fit: choose the number of epochs, train on all rows, and refit on resampled rows.
 */
#ifndef DL_METHODS_DLRCE_FIT_H
#define DL_METHODS_DLRCE_FIT_H

#include "core/methods/dlrce/trainer.h"
#include "core/methods/method.h"

enum { DLRCE_MAX_EPOCHS = 100000, DLRCE_MAX_REPLICATES = 1000 };

struct dlrce_plan {
    struct dlrce_recipe recipe;
    size_t epochs; /* 0 until early stopping has chosen */
    size_t replicates;
};

/* Fills the fit's tensors and estimate, and plan->epochs. */
enum dl_status dlrce_fit(struct dl_fit *fit, struct dlrce_plan *plan, const struct dl_study *study,
                         struct dl_run *run, struct dl_error *error);

#endif
