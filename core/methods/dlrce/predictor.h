/* Both potential outcomes of a row, averaged over draws of its latents from the encoders.
 * Every row uses the same draws, so prediction is deterministic. Threads may share a predictor. */
#ifndef DL_METHODS_DLRCE_PREDICTOR_H
#define DL_METHODS_DLRCE_PREDICTOR_H

#include "core/methods/dlrce/network.h"

enum { DLRCE_DRAWS = 16 };

/* Borrows both arrays. */
struct dlrce_predictor {
    struct dlrce_network network;
    const float *weights;
    const float *draws; /* [latent_count][DLRCE_DRAWS] of standard normal noise */
};

/* Fills draws[latent_count][DLRCE_DRAWS]. */
void dlrce_make_draws(float *draws, size_t latent_count, struct dl_random random);

enum dl_status dlrce_predictor_export(struct dl_tensors *tensors,
                                      const struct dlrce_predictor *predictor,
                                      struct dl_error *error);

/* The `open` and `predict` of method.h. */
enum dl_status dlrce_open(const void **predictor, struct dl_arena *arena,
                          const struct dl_schema *schema, const struct dl_tensors *tensors,
                          struct dl_error *error);
enum dl_status dlrce_predict(float *outcomes, const void *predictor, const float *features,
                             size_t rows, struct dl_error *error);

#endif
