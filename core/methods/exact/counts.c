#include "core/methods/exact/counts.h"

#include "core/math/vector.h"
#include "core/methods/exact/lanes.h"

void exact_counts_create(struct exact_counts *counts, struct dl_arena *arena,
                         const struct exact_grid *grid) {
    size_t size = 0;
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        const struct exact_block *block = &grid->blocks[b];
        size += block->cells;
        for (size_t j = 0; j < block->column_count; j++) {
            size += (block->binnings[j].bins + 1) * block->cells;
        }
    }
    *counts = (struct exact_counts){.storage = dl_arena_array(arena, size, sizeof(float)),
                                    .storage_size = size};
    float *next = counts->storage;
    for (size_t b = 0; next && b < EXACT_BLOCKS; b++) {
        const struct exact_block *block = &grid->blocks[b];
        counts->by_cell[b] = next;
        next += block->cells;
        for (size_t j = 0; j < block->column_count; j++) {
            counts->by_bin[b][j] = next;
            next += (block->binnings[j].bins + 1) * block->cells;
        }
    }
}

void exact_counts_clear(struct exact_counts *counts) {
    counts->log_likelihood = 0;
    memset(counts->storage, 0, counts->storage_size * sizeof *counts->storage);
    memset(counts->pull, 0, sizeof counts->pull);
    memset(counts->tilted_places, 0, sizeof counts->tilted_places);
    memset(counts->tilts, 0, sizeof counts->tilts);
    memset(counts->drivers, 0, sizeof counts->drivers);
}

static void add_doubles(double *sums, const double *more, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sums[i] += more[i];
    }
}

void exact_counts_merge(struct exact_counts *counts, const struct exact_counts *more) {
    counts->log_likelihood += more->log_likelihood;
    dl_add(counts->storage, more->storage, counts->storage_size);
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        add_doubles(counts->pull[b], more->pull[b], EXACT_MOST_LANES);
    }
    add_doubles(counts->tilted_places, more->tilted_places, EXACT_MOST_LANES);
    add_doubles(counts->tilts, more->tilts, EXACT_MOST_TILTS);
    add_doubles(counts->drivers, more->drivers, EXACT_MOST_DRIVERS);
}

DL_INLINE float dot(const float *a, const float *b, size_t n) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

DL_VECTORISED static void count_bins(struct exact_counts *counts,
                                     const struct exact_posterior *posterior,
                                     const struct exact_block *block, const uint8_t *const *bins,
                                     size_t b) {
    size_t vectors = block->cells / EXACT_VECTOR;
    const exact_lanes *cells = (const exact_lanes *)posterior->cells[b];
    for (size_t j = 0; j < block->column_count; j++) {
        for (size_t i = 0; i < posterior->n; i++) {
            exact_lanes *sums =
                (exact_lanes *)counts->by_bin[b][j] + bins[j][posterior->first + i] * vectors;
            for (size_t v = 0; v < vectors; v++) {
                sums[v] += cells[i * vectors + v];
            }
        }
    }
    for (size_t v = 0; v < vectors; v++) {
        exact_lanes sum = -posterior->mass * ((const exact_lanes *)block->prior)[v];
        for (size_t i = 0; i < posterior->n; i++) {
            sum += cells[i * vectors + v];
        }
        ((exact_lanes *)counts->by_cell[b])[v] += sum;
    }
}

DL_VECTORISED static void count_tilts(struct exact_counts *counts,
                                      const struct exact_posterior *posterior,
                                      const struct exact_grid *grid,
                                      const struct exact_rows *rows) {
    const struct exact_block *block = &grid->blocks[EXACT_Q];
    size_t n = posterior->n;
    float shifts[EXACT_BATCH] = {0}; /* each row's posterior mean of Z, less its prior mean */
    for (size_t at = 0, face = 0; face < block->faces; face++, at += EXACT_BATCH) {
        float excess[EXACT_BATCH];
        float tilted = 0;
#pragma omp simd reduction(+ : tilted)
        for (size_t i = 0; i < n; i++) {
            excess[i] = posterior->faces[EXACT_Q][at + i] - posterior->priors[at + i];
            tilted += posterior->priors[at + i];
        }
        exact_add_multiple(shifts, excess, block->places[0][face], n);
        counts->tilted_places[face] += dot(excess, posterior->tilt, n);
        counts->by_cell[EXACT_Q][face] += posterior->mass * block->prior[face] - tilted;
    }
    for (size_t t = 0; t < grid->tilt_count; t++) {
        counts->tilts[t] += dot(shifts, rows->tilts[t] + posterior->first, n);
    }
}

DL_VECTORISED void exact_counts_add(struct exact_counts *counts,
                                    const struct exact_posterior *posterior,
                                    const struct exact_grid *grid, const struct exact_rows *rows) {
    size_t n = posterior->n;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++) {
        sum += posterior->log_likelihood[i];
    }
    counts->log_likelihood += sum;
    if (grid->tilt_count > 0) {
        count_tilts(counts, posterior, grid, rows);
    }
    float surprises[EXACT_BATCH] = {0};
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        count_bins(counts, posterior, &grid->blocks[b], rows->bins[b], b);
        for (size_t at = 0, face = 0; rows->arm && face < grid->blocks[b].faces;
             face++, at += EXACT_BATCH) {
            float pull = dot(posterior->faces[b] + at, posterior->surprises[b] + at, n);
            counts->pull[b][face] += pull;
            counts->drivers[0] += b == EXACT_Q ? pull : 0;
#pragma omp simd
            for (size_t i = 0; i < (b == EXACT_Q ? n : 0); i++) {
                surprises[i] += posterior->faces[b][at + i] * posterior->surprises[b][at + i];
            }
        }
    }
    for (size_t d = 1; rows->arm && d < 2 + grid->tilt_count; d++) {
        counts->drivers[d] += dot(surprises, exact_driver_of(rows, d) + posterior->first, n);
    }
}
