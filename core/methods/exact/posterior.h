/* Sums over the latents exactly, for a few rows at a time. A posterior belongs to one thread. */
#ifndef DL_METHODS_EXACT_POSTERIOR_H
#define DL_METHODS_EXACT_POSTERIOR_H

#include "core/methods/exact/grid.h"

enum { EXACT_BATCH = 64 };

struct exact_posterior {
    size_t first;
    size_t n;
    float mass;                     /* the rows' total weight */
    float *cells[EXACT_BLOCKS];     /* [n][cells]: each row's posterior */
    float *faces[EXACT_BLOCKS];     /* [faces][EXACT_BATCH]: the same, summed over the layers */
    float *surprises[EXACT_BLOCKS]; /* [faces][EXACT_BATCH]: E[W - P(W = 1)], given that face too */
    float *priors;                  /* [faces][EXACT_BATCH]: the first block's, if it is tilted */
    float tilt[EXACT_BATCH];
    float log_likelihood[EXACT_BATCH];
    float arm_chance[EXACT_BATCH]; /* of the row's own arm, given its covariates */
    float *gains[EXACT_BLOCKS];    /* scratch */
};

/* For up to `most` rows at a time, and grids no larger than this one. Check arena->failed. */
struct exact_posterior exact_posterior_create(struct dl_arena *arena, const struct exact_grid *grid,
                                              size_t most);

/* Works out the next batch of rows, from `first` but not up to `end`. */
void exact_infer(struct exact_posterior *posterior, const struct exact_grid *grid,
                 const struct exact_rows *rows, size_t first, size_t end);

/* Multiplies each row's posterior and log-likelihood by its weight, for exact_counts_add. */
void exact_weigh(struct exact_posterior *posterior, const struct exact_grid *grid,
                 const float *weight);

/* Each latent's posterior mean, variance and third central moment. Each array is [rows]. */
struct exact_moments {
    float *values[EXACT_LATENTS][3];
};

struct exact_moments exact_moments_create(struct dl_arena *arena, size_t rows);

/* Writes the batch's rows. */
void exact_summarise(const struct exact_moments *moments, const struct exact_posterior *posterior,
                     const struct exact_grid *grid);

/* Where the batch lacks column `j` of the M-bias block, puts its expected value in column[]. */
void exact_impute(float *column, const struct exact_posterior *posterior,
                  const struct exact_grid *grid, const struct exact_rows *rows, size_t j);

#endif
