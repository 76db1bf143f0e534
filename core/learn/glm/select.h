/* Grows a model by the splines, products and treatment interactions that the data support.
 * Any thread may call. */
#ifndef DL_LEARN_GLM_SELECT_H
#define DL_LEARN_GLM_SELECT_H

#include "core/learn/glm/fit.h"

/* A model that is to grow needs room for this many more terms. */
enum { DL_MOST_SELECTED = 96 };

/* Adds a spline of one input, with up to `knots` (1, 3 or 7) inner knots at its quantiles. An input
 * with few values gets fewer, or none. */
void dl_glm_add_curve(struct dl_glm *glm, const struct dl_frame *frame, int32_t input,
                      size_t knots);

/* Fits `glm`, adds groups of terms one by one while they are clearly significant, and fits again.
 * It considers the inputs that the model already has a linear term for. */
enum dl_status dl_glm_grow(struct dl_glm_summary *summary, struct dl_arena *arena,
                           struct dl_glm *glm, const struct dl_sample *sample,
                           struct dl_error *error);

#endif
