/* An outcome may follow the confounders in ways too rough for splines, which is no fault of the
 * roles. */
#ifndef DL_METHODS_EXACT_ROUGHNESS_H
#define DL_METHODS_EXACT_ROUGHNESS_H

#include "core/methods/exact/outcome.h"
#include "core/methods/run.h"

/* Sets `*smoothed` to a numeric outcome less what cross-fitted trees find of its residuals in the
 * confounders. It is [rows], in `arena`. */
enum dl_status exact_remove_roughness(const float **smoothed, struct dl_arena *arena,
                                      const struct exact_outcome *outcome,
                                      const struct dl_study *study, struct dl_run *run,
                                      struct dl_error *error);

#endif
