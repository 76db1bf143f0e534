#include "core/methods/exact/tables.h"

#include "core/methods/exact/links.h"

#include <math.h>

/* The points of a smooth latent: as many as the cells allow. A coarser grid than the posterior
 * would put ripples in it that the data do not have. */
static size_t count_points(const struct exact_form *form, size_t b, size_t axis) {
    if (form->shapes[axis] <= EXACT_MOST_CLASSES) {
        return form->shapes[axis];
    }
    if (b == EXACT_M) {
        return axis == 0 ? 16 : 11;
    }
    enum exact_shape other = form->shapes[1 - axis];
    return other > EXACT_MOST_CLASSES ? 10 : dl_min(EXACT_MOST_POINTS, EXACT_MOST_LANES / other);
}

/* Where point k of a smooth latent lies on the normal scale. */
static double node_of(size_t k, size_t count) {
    return (1 + 0.62 * sqrt((double)count)) * (2 * (double)k / (double)(count - 1) - 1);
}

/* The two Hermite polynomials of the warp. */
static double warp_basis(size_t which, double node) {
    return which == 0 ? (node * node - 1) / 2 : node * (node * node - 3) / 6;
}

static void axis_forward(struct exact_axis *axis, const struct exact_axis_values *values,
                         enum exact_shape shape) {
    double total = 0;
    for (size_t k = 0; k < axis->count; k++) {
        if (shape > EXACT_MOST_CLASSES) {
            double node = node_of(k, axis->count);
            axis->masses[k] = exp(-node * node / 2);
            axis->places[k] = node + values->places[0] * warp_basis(0, node) +
                              values->places[1] * warp_basis(1, node);
        } else {
            axis->masses[k] = exp(fmin(fmax(values->masses[k], -20), 20));
            axis->places[k] = k + 1 == axis->count ? 1 : values->places[k] - (k == 0);
        }
        total += axis->masses[k];
    }
    double mean = 0;
    double variance = 0;
    for (size_t k = 0; k < axis->count; k++) {
        axis->masses[k] /= total;
        mean += axis->masses[k] * axis->places[k];
    }
    for (size_t k = 0; k < axis->count; k++) {
        variance += axis->masses[k] * (axis->places[k] - mean) * (axis->places[k] - mean);
    }
    axis->deviation = shape == EXACT_ABSENT ? 1 : sqrt(variance);
    for (size_t k = 0; k < axis->count; k++) {
        axis->places[k] = (axis->places[k] - mean) / axis->deviation;
    }
}

/* d_masses[] is in the masses' logits, as if the places stayed still. */
static void axis_backward(struct exact_axis_values *gradient, const struct exact_axis *axis,
                          enum exact_shape shape, const double *d_places, const double *d_masses) {
    double d_shift = 0;
    double d_stretch = 0;
    for (size_t k = 0; k < axis->count; k++) {
        d_shift += d_places[k];
        d_stretch += d_places[k] * axis->places[k];
    }
    for (size_t k = 0; k < axis->count; k++) {
        double place = axis->places[k];
        double d_raw =
            (d_places[k] - axis->masses[k] * (d_shift + d_stretch * place)) / axis->deviation;
        if (shape > EXACT_MOST_CLASSES) {
            gradient->places[0] += d_raw * warp_basis(0, node_of(k, axis->count));
            gradient->places[1] += d_raw * warp_basis(1, node_of(k, axis->count));
        } else {
            gradient->places[k] = d_raw;
            gradient->masses[k] =
                d_masses[k] -
                axis->masses[k] * (d_shift * place + d_stretch * (place * place - 1) / 2);
        }
    }
}

/* The cell of point `first` on axis 0 and point `second` on axis 1. */
static size_t cell_of(const struct exact_tables *tables, size_t b, size_t first, size_t second) {
    return first +
           second * (b == EXACT_Q ? tables->axes[b][0].count : tables->grid.blocks[b].lanes);
}

struct exact_tables *exact_tables_create(struct dl_arena *arena,
                                         const struct exact_latents *latents,
                                         const struct exact_evidence *evidence) {
    struct exact_tables *tables = dl_arena_array(arena, 1, sizeof *tables);
    if (!tables) {
        return NULL;
    }
    tables->grid = evidence->outline;
    tables->grid.tilt_count *= exact_has_block(latents, EXACT_Q);
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        struct exact_block *block = &tables->grid.blocks[b];
        size_t first = tables->axes[b][0].count = count_points(&latents->forms[b], b, 0);
        size_t second = tables->axes[b][1].count = count_points(&latents->forms[b], b, 1);
        block->faces = b == EXACT_Q ? first * second : first;
        block->layers = b == EXACT_Q ? 1 : second;
        block->lanes = EXACT_VECTOR * dl_groups(block->faces, EXACT_VECTOR);
        block->cells = block->layers * block->lanes;
        block->column_count *= exact_has_block(latents, b);
        block->prior = dl_arena_array(arena, block->cells, sizeof(float));
        block->places[0] = dl_arena_array(arena, block->cells, sizeof(float));
        block->places[1] = dl_arena_array(arena, block->cells, sizeof(float));
        for (size_t j = 0; j < block->column_count; j++) {
            block->chances[j] =
                dl_arena_array(arena, (block->binnings[j].bins + 2) * block->cells, sizeof(float));
        }
    }
    return arena->failed ? NULL : tables;
}

static struct exact_link link_of(const struct exact_tables *tables,
                                 const struct exact_latents *latents,
                                 const struct exact_evidence *evidence, size_t b, size_t j) {
    return (struct exact_link){&tables->grid.blocks[b],          j,
                               &evidence->columns[b][j],         &latents->values.columns[b][j],
                               latents->forms[b].is_flexible[j], latents->forms[b].has_tails};
}

void exact_tables_forward(struct exact_tables *tables, const struct exact_latents *latents,
                          const struct exact_evidence *evidence) {
    const struct exact_values *values = &latents->values;
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        struct exact_block *block = &tables->grid.blocks[b];
        struct exact_axis *axes = tables->axes[b];
        axis_forward(&axes[0], &values->axes[b][0], latents->forms[b].shapes[0]);
        axis_forward(&axes[1], &values->axes[b][1], latents->forms[b].shapes[1]);
        for (size_t i = 0; i < axes[0].count * axes[1].count; i++) {
            size_t first = i % axes[0].count;
            size_t second = i / axes[0].count;
            size_t cell = cell_of(tables, b, first, second);
            block->prior[cell] = (float)(axes[0].masses[first] * axes[1].masses[second]);
            block->places[0][cell] = (float)axes[0].places[first];
            block->places[1][cell] = (float)axes[1].places[second];
        }
        for (size_t face = 0; face < block->faces; face++) {
            block->pull[face] = (float)(values->axes[b][0].pull * block->places[0][face] +
                                        values->axes[b][1].pull * block->places[1][face]);
        }
        for (size_t j = 0; j < block->column_count; j++) {
            struct exact_link link = link_of(tables, latents, evidence, b, j);
            exact_link_forward(&link);
        }
    }
    for (size_t t = 0; t < EXACT_MOST_TILTS; t++) {
        tables->grid.tilts[t] = (float)values->tilts[t];
    }
    for (size_t d = 0; d < EXACT_MOST_DRIVERS; d++) {
        tables->grid.drivers[d] = (float)values->drivers[d];
    }
}

static void block_backward(struct exact_values *gradient, const struct exact_tables *tables,
                           const struct exact_counts *counts, const struct exact_latents *latents,
                           const struct exact_evidence *evidence, size_t b) {
    const struct exact_block *block = &tables->grid.blocks[b];
    float d_cells[2][EXACT_MOST_CELLS] = {{0}};
    for (size_t j = 0; j < block->column_count; j++) {
        struct exact_link link = link_of(tables, latents, evidence, b, j);
        exact_link_backward(&gradient->columns[b][j], (float *[]){d_cells[0], d_cells[1]}, &link,
                            counts->by_bin[b][j]);
    }
    const struct exact_axis *axes = tables->axes[b];
    for (size_t axis = 0; axis < 2; axis++) {
        struct exact_axis_values *d_axis = &gradient->axes[b][axis];
        *d_axis = (struct exact_axis_values){0};
        for (size_t face = 0; face < block->faces; face++) {
            d_axis->pull += counts->pull[b][face] * block->places[axis][face];
            d_cells[axis][face] +=
                (float)(counts->pull[b][face] * latents->values.axes[b][axis].pull +
                        (b == EXACT_Q && axis == 0 ? counts->tilted_places[face] : 0));
        }
        double d_places[EXACT_MOST_POINTS] = {0};
        double d_masses[EXACT_MOST_POINTS] = {0};
        for (size_t i = 0; i < axes[0].count * axes[1].count; i++) {
            size_t points[2] = {i % axes[0].count, i / axes[0].count};
            size_t cell = cell_of(tables, b, points[0], points[1]);
            d_places[points[axis]] += d_cells[axis][cell];
            d_masses[points[axis]] += counts->by_cell[b][cell];
        }
        axis_backward(d_axis, &axes[axis], latents->forms[b].shapes[axis], d_places, d_masses);
    }
}

void exact_tables_backward(struct exact_values *gradient, const struct exact_tables *tables,
                           const struct exact_counts *counts, const struct exact_latents *latents,
                           const struct exact_evidence *evidence) {
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        block_backward(gradient, tables, counts, latents, evidence, b);
    }
    memcpy(gradient->tilts, counts->tilts, sizeof gradient->tilts);
    memcpy(gradient->drivers, counts->drivers, sizeof gradient->drivers);
}
