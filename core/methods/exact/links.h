/* The chances of one column's bins in each cell of its block, and their derivatives. For tables.c.
 */
#ifndef DL_METHODS_EXACT_LINKS_H
#define DL_METHODS_EXACT_LINKS_H

#include "core/methods/exact/latents.h"

struct exact_link {
    const struct exact_block *block; /* with its places filled */
    size_t j;
    const struct exact_column *column;
    const struct exact_column_values *values;
    bool is_flexible;
    bool has_tails;
};

/* Fills block->chances[j]. */
void exact_link_forward(const struct exact_link *link);

/* From counts[bins][cells], sets `gradient`, and adds to d_places[2][cells]. */
void exact_link_backward(struct exact_column_values *gradient, float *const d_places[2],
                         const struct exact_link *link, const float *counts);

#endif
