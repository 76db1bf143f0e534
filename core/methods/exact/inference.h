/* What a fitted latent model says of each row.
 * Threads may share the results. */
#ifndef DL_METHODS_EXACT_INFERENCE_H
#define DL_METHODS_EXACT_INFERENCE_H

#include "core/learn/frame.h"
#include "core/methods/exact/posterior.h"

/* The covariates with the latents' posteriors beside them, as the outcome's regression reads them.
 */
struct exact_inference {
    struct dl_frame frame; /* with missing M-bias values filled in; no input is hidden yet */
    struct exact_moments moments;
    float *surprise; /* [rows]: the arm, if any, less its chance given the covariates */
};

/* The frame's columns past the study's features. */
enum {
    EXACT_INPUT_Z,
    EXACT_INPUT_SECOND_Z,
    EXACT_INPUT_F,
    EXACT_INPUT_SURPRISE,
    EXACT_EXTRA_INPUTS
};

static inline enum exact_latent exact_latent_of(size_t input) {
    return input == EXACT_INPUT_F ? EXACT_F : (enum exact_latent)input;
}

/* `features` are the rows' features by column. All lives in `arena`. `cores` may be NULL. */
enum dl_status exact_infer_all(struct exact_inference *inference, struct dl_arena *arena,
                               const struct exact_grid *grid, const struct exact_rows *rows,
                               const struct dl_frame *features, struct dl_cores *cores,
                               struct dl_error *error);

/* The inference's frame, in which those extra inputs are hidden whose bit is set in `inputs`. */
struct dl_frame exact_frame_with(const struct exact_inference *inference, unsigned inputs);

#endif
