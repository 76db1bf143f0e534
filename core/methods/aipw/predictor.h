/* Both potential outcomes of a row, from a stack of learners. Threads may share a predictor. */
#ifndef DL_METHODS_AIPW_PREDICTOR_H
#define DL_METHODS_AIPW_PREDICTOR_H

#include "core/methods/crossfit.h"

/* A row's effect is shift + slope * the stack's own. The two outcomes move apart to match, about
 * the point that leaves their mix in the training data as it was. */
struct aipw_calibration {
    double shift;
    double slope;
    double treated_share;
};

/* Stores what the stack and its learners have not. */
enum dl_status aipw_export(struct dl_tensors *tensors, const struct dl_inputs *inputs,
                           struct aipw_calibration calibration, struct dl_error *error);

/* The `open` and `predict` of method.h. */
enum dl_status aipw_open(const void **predictor, struct dl_arena *arena,
                         const struct dl_schema *schema, const struct dl_tensors *tensors,
                         struct dl_error *error);
enum dl_status aipw_predict(float *outcomes, const void *predictor, const float *features,
                            size_t rows, struct dl_error *error);

#endif
