/* Both potential outcomes of a row, averaged over its latents given its covariates alone, so that
 * it gets the same values stored or sent again. Threads may share a predictor. */
#ifndef DL_METHODS_EXACT_PREDICTOR_H
#define DL_METHODS_EXACT_PREDICTOR_H

#include "core/learn/glm/glm.h"
#include "core/methods/exact/grid.h"

struct exact_predictor {
    size_t width; /* the schema's features */
    struct exact_grid grid;
    struct dl_glm outcome;
};

enum dl_status exact_export(struct dl_tensors *tensors, const struct exact_grid *grid,
                            const struct dl_glm *outcome, struct dl_error *error);

/* The `open` and `predict` of method.h. */
enum dl_status exact_open(const void **predictor, struct dl_arena *arena,
                          const struct dl_schema *schema, const struct dl_tensors *tensors,
                          struct dl_error *error);
enum dl_status exact_predict(float *outcomes, const void *predictor, const float *features,
                             size_t rows, struct dl_error *error);

#endif
