/* The log-likelihood's derivatives in what a grid holds, summed over batches of rows. They belong
 * to one thread. */
#ifndef DL_METHODS_EXACT_COUNTS_H
#define DL_METHODS_EXACT_COUNTS_H

#include "core/methods/exact/posterior.h"

struct exact_counts {
    double log_likelihood;
    float *by_bin[EXACT_BLOCKS][EXACT_MOST_COLUMNS]; /* [bins + 1][cells]: summed posteriors */
    float *by_cell[EXACT_BLOCKS];                    /* [cells]: posteriors less priors */
    double pull[EXACT_BLOCKS][EXACT_MOST_LANES];
    double tilted_places[EXACT_MOST_LANES];
    double tilts[EXACT_MOST_TILTS];
    double drivers[EXACT_MOST_DRIVERS];
    float *storage;
    size_t storage_size;
};

/* For grids of this one's shape. Check arena->failed. */
void exact_counts_create(struct exact_counts *counts, struct dl_arena *arena,
                         const struct exact_grid *grid);
void exact_counts_clear(struct exact_counts *counts);
void exact_counts_add(struct exact_counts *counts, const struct exact_posterior *posterior,
                      const struct exact_grid *grid, const struct exact_rows *rows);
void exact_counts_merge(struct exact_counts *counts, const struct exact_counts *more);

#endif
