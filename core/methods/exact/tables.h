/* From a latent model's parameters to its grid, and from the grid's derivatives back to theirs.
 * The tables belong to one thread, but once filled, threads may share their grid. */
#ifndef DL_METHODS_EXACT_TABLES_H
#define DL_METHODS_EXACT_TABLES_H

#include "core/methods/exact/counts.h"
#include "core/methods/exact/latents.h"

enum { EXACT_MOST_POINTS = 24 };

/* One latent's support. Its places are standardised, which fixes its location and scale. */
struct exact_axis {
    size_t count;
    double masses[EXACT_MOST_POINTS];
    double places[EXACT_MOST_POINTS];
    double deviation; /* of the places before that */
};

struct exact_tables {
    struct exact_grid grid;
    struct exact_axis axes[EXACT_BLOCKS][2];
};

/* For models of this form. Lives in `arena`; NULL without memory. */
struct exact_tables *exact_tables_create(struct dl_arena *arena,
                                         const struct exact_latents *latents,
                                         const struct exact_evidence *evidence);

void exact_tables_forward(struct exact_tables *tables, const struct exact_latents *latents,
                          const struct exact_evidence *evidence);

/* Follows the forward pass. Sets the log-likelihood's derivative in every free parameter. */
void exact_tables_backward(struct exact_values *gradient, const struct exact_tables *tables,
                           const struct exact_counts *counts, const struct exact_latents *latents,
                           const struct exact_evidence *evidence);

#endif
