/* The latent model's scores for the reports. Any thread may call. */
#ifndef DL_METHODS_EXACT_SCORING_H
#define DL_METHODS_EXACT_SCORING_H

#include "core/methods/exact/checks.h"
#include "core/methods/method.h"

/* Fills fit->scores, once fit->ate is final. `effect` is that of `outcome`, with its anchor. */
enum dl_status exact_score_rows(struct dl_fit *fit, const struct exact_case *fitted,
                                const struct exact_outcome *outcome,
                                const struct exact_effect *effect, struct dl_run *run,
                                struct dl_error *error);

#endif
