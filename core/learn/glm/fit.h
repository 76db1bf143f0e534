/* Fits a model's coefficients by penalised weighted least squares, or by Bernoulli likelihood if it
 * is logistic. Any thread may call. */
#ifndef DL_LEARN_GLM_FIT_H
#define DL_LEARN_GLM_FIT_H

#include "core/learn/glm/glm.h"

/* A model's fit to a sample, linearised at its present coefficients. */
struct dl_normal_equations {
    size_t size; /* the terms, and one more */
    /* [size][size], lower triangle: the weighted products of the slopes and, last, the residuals.
     */
    double *gram;
    double deviance;
};

/* The result lives in `arena`. */
enum dl_status dl_glm_linearise(struct dl_normal_equations *equations, struct dl_arena *arena,
                                const struct dl_glm *glm, const struct dl_sample *sample,
                                struct dl_error *error);

/* The weight of a row with this fitted mean in those equations. */
double dl_glm_row_weight(const struct dl_glm *glm, const struct dl_sample *sample, size_t row,
                         double mean);

/* The penalty on a term that is barely shrunk: just enough to settle collinearity and separation.
 */
double dl_glm_least_penalty(const struct dl_glm *glm, const struct dl_term *term);

struct dl_glm_summary {
    double deviance;
    double *factor; /* [count][count]: the Cholesky factor of the penalised information */
};

/* Starts from the model's present coefficients. The summary, which may be NULL, lives in `arena`.
 */
enum dl_status dl_glm_fit(struct dl_glm_summary *summary, struct dl_arena *arena,
                          struct dl_glm *glm, const struct dl_sample *sample,
                          struct dl_error *error);

/* A model with no terms but the intercept, and the arm if the frame has one, that starts at the
 * sample's mean. It has room for `spare` more. Check arena->failed. */
struct dl_glm dl_glm_start(struct dl_arena *arena, const struct dl_sample *sample, size_t spare);

#endif
