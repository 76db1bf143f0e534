/* A latent model as tables over a grid of the latents' values, which is all that inference needs.
 *
 * There are two blocks. The proxies' has the axes Z and perhaps a second Z; the M-bias columns' has
 * L and F. A block's cells are [layers][lanes], with lanes padded to whole vectors, and the
 * treatment depends on the lane alone. So the first block has one layer, and the second a layer for
 * each F. Threads may share a grid that nobody is changing. */
#ifndef DL_METHODS_EXACT_GRID_H
#define DL_METHODS_EXACT_GRID_H

#include "core/base/tensors.h"
#include "core/methods/exact/bins.h"

enum exact_block_name { EXACT_Q, EXACT_M, EXACT_BLOCKS };
enum { EXACT_MOST_COLUMNS = 40, EXACT_MOST_TILTS = 12 };
enum { EXACT_VECTOR = 8, EXACT_MOST_LANES = 104, EXACT_MOST_CELLS = 176 };
/* The inputs of the treatment's log-odds: 1, an index of the confounders, and the tilts. */
enum { EXACT_MOST_DRIVERS = 2 + EXACT_MOST_TILTS };

/* What later steps take from the posterior, as 2 * block + axis. */
enum exact_latent { EXACT_Z, EXACT_SECOND_Z, EXACT_L, EXACT_F, EXACT_LATENTS };

struct exact_block {
    size_t faces; /* lanes in use */
    size_t lanes;
    size_t layers;
    size_t cells;
    float *prior;     /* [cells]; 0 for padding */
    float *places[2]; /* [cells] for each axis, standardised under the prior */
    size_t column_count;
    struct exact_binning binnings[EXACT_MOST_COLUMNS];
    /* [bins + 2][cells]: each bin's chance times `bins`, so that products stay near 1; then ones,
     * for a missing value; then the column's expected value. */
    float *chances[EXACT_MOST_COLUMNS];
    float pull[EXACT_MOST_LANES]; /* on the treatment's log-odds, by lane */
};

struct exact_grid {
    struct exact_block blocks[EXACT_BLOCKS];
    /* Confounders may shift Z: its prior is multiplied by exp(Z * sum of tilt * feature). */
    size_t tilt_count;
    int32_t tilt_features[EXACT_MOST_TILTS];
    float tilts[EXACT_MOST_TILTS];
    float drivers[EXACT_MOST_DRIVERS];
};

/* Rows, as the grid reads them. All is borrowed. */
struct exact_rows {
    size_t count;
    const uint8_t *bins[EXACT_BLOCKS][EXACT_MOST_COLUMNS];
    const float *tilts[EXACT_MOST_TILTS];
    const float *index;
    const float *arm;    /* NULL leaves the treatment out, as in prediction */
    const float *weight; /* of the rows that are fitted to; NULL for equal weights */
};

/* Any but driver 0, which is the constant. */
static inline const float *exact_driver_of(const struct exact_rows *rows, size_t driver) {
    return driver == 1 ? rows->index : rows->tilts[driver - 2];
}

/* Bins features[count][stride] for the grid, into `arena`; check arena->failed. columns[] are the
 * same features by column. It sets neither the index nor the arm. */
struct exact_rows exact_rows_of(struct dl_arena *arena, const struct exact_grid *grid,
                                const float *features, size_t stride, const float *const *columns,
                                size_t count, struct dl_cores *cores);

/* Fills expected[block->cells] with the mean of by_bin[] over the bins of column `j`. */
void exact_expect_by_cell(float *expected, const struct exact_block *block, size_t j,
                          const float *by_bin);

/* Stores what prediction needs, which leaves out the treatment's part. */
enum dl_status exact_grid_export(struct dl_tensors *tensors, const struct exact_grid *grid,
                                 struct dl_error *error);

/* The reverse, for untrusted tensors, into `arena`. */
enum dl_status exact_grid_import(struct exact_grid *grid, struct dl_arena *arena,
                                 const struct dl_schema *schema, const struct dl_tensors *tensors,
                                 struct dl_error *error);

#endif
