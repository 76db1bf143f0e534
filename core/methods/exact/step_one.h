/* Fits the latents, without the outcome: each block's form by itself, and then all together. */
#ifndef DL_METHODS_EXACT_STEP_ONE_H
#define DL_METHODS_EXACT_STEP_ONE_H

#include "core/methods/exact/latents.h"
#include "core/methods/run.h"

/* The least share of a lone proxy's variance that we take to be Z's. */
#define EXACT_LEAST_RELIABILITY 0.25

/* Fills labellings[*count]. There are two where the treatment cannot tell L from F, and otherwise
 * one. */
enum dl_status exact_fit_latents(struct exact_latents labellings[2], size_t *count,
                                 const struct exact_evidence *evidence, struct dl_run *run,
                                 struct dl_error *error);

#endif
