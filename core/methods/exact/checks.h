/* Tests what the graph implies. On real data a wrong role is the usual case, and under one the
 * latent model is confidently wrong, so these matter as much as the fit. Any thread may call. */
#ifndef DL_METHODS_EXACT_CHECKS_H
#define DL_METHODS_EXACT_CHECKS_H

#include "core/methods/exact/effect.h"
#include "core/methods/exact/misfit.h"

struct exact_case {
    const struct dl_study *study;
    const struct dl_frame *features;
    const struct exact_evidence *evidence;
    const struct exact_latents *latents;
    const struct exact_grid *grid;
    const struct exact_inference *inference;
    const struct exact_sensitivity *sensitivity;
};

/* The chi-squared statistic above which one of these tests counts against the roles. */
double exact_check_bar(const struct exact_case *fitted);

/* Given the latents, the columns are independent of each other and of the treatment; and the two
 * blocks are independent. These need no outcome. */
enum dl_status exact_check_independence(struct exact_misfit *misfit,
                                        const struct exact_case *fitted, struct dl_error *error);

/* Given the latents, the outcome depends on neither the proxies nor L. Also works out the effect.
 */
enum dl_status exact_check_exclusions(struct exact_misfit *misfit, struct exact_effect *effect,
                                      const struct exact_case *fitted,
                                      const struct exact_outcome *outcome, struct dl_error *error);

/* Boosted trees find nothing much left in the residuals of the outcome, or of the treatment. */
enum dl_status exact_check_residuals(struct exact_misfit *misfit, const struct exact_case *fitted,
                                     const struct exact_outcome *outcome, enum dl_target target,
                                     struct dl_error *error);

#endif
