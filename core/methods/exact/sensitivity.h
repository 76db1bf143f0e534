/* How each row's likelihood and posterior move with step 1's parameters, which is what carries step
 * 1's error into the interval and into the tests of fit. Threads may share the result. */
#ifndef DL_METHODS_EXACT_SENSITIVITY_H
#define DL_METHODS_EXACT_SENSITIVITY_H

#include "core/methods/exact/tables.h"

/* The posterior mean and variance of each latent, as 2 * latent + moment. */
enum { EXACT_SUMMARIES = 2 * EXACT_LATENTS };

struct exact_sensitivity {
    size_t count;        /* of parameters */
    size_t rows;         /* the first so many have scores... */
    size_t shift_rows;   /* ...and the first so many have shifts */
    double fit_share;    /* `rows` over the rows that step 1 was fitted to */
    double *factor;      /* [count][count]: Cholesky factor of the information in `rows` rows */
    double *scores;      /* [count][rows], whitened by that, and times the rows' weights */
    double *totals;      /* [count]: their sums */
    float *shifts;       /* [count][EXACT_SUMMARIES][shift_rows] */
    const float *weight; /* the evidence's */
    const uint32_t *cluster;
};

/* Lives in `arena`. `cores` may be NULL. */
enum dl_status exact_sensitivity_create(struct exact_sensitivity *sensitivity,
                                        struct dl_arena *arena, const struct exact_latents *latents,
                                        const struct exact_evidence *evidence,
                                        struct dl_cores *cores, struct dl_error *error);

/* The most bytes that one takes, for this many proxies and M-bias columns. */
double exact_sensitivity_memory(double rows, double columns);

/* The variance, from step 1, of the sum over the first shift_rows rows of each summary times its
 * weights[EXACT_SUMMARIES][shift_rows]. `scratch` is [rows]. */
double exact_step_one_variance(const struct exact_sensitivity *sensitivity, const float *weights,
                               double *scratch);

/* The chi-squared statistic that moments[rows], each of mean 0 under the model, sum to 0. It allows
 * for the fit having had its chance to make them so. It overwrites the moments. */
double exact_moment_test(const struct exact_sensitivity *sensitivity, double *moments);

#endif
