/* Looking up a row's bins goes along the cells, a vector at a time. Everything that couples the two
 * blocks goes along the rows, so that it is vectorised however few cells there are. */
#include "core/methods/exact/posterior.h"

#include "core/math/vector.h"
#include "core/methods/exact/lanes.h"

/* A chance is at least 1e-5, so a product of this many stays within a float's range. */
enum { FACTORS_BETWEEN_RESCALING = 4 };
/* Added after rescaling, to keep cells that are ruled out from becoming denormal. */
static const float NEGLIGIBLE = 1e-12F;

struct exact_posterior exact_posterior_create(struct dl_arena *arena, const struct exact_grid *grid,
                                              size_t most) {
    struct exact_posterior posterior = {0};
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        const struct exact_block *block = &grid->blocks[b];
        size_t by_face = block->faces * EXACT_BATCH;
        posterior.cells[b] =
            dl_arena_array(arena, dl_min(most, EXACT_BATCH) * block->cells, sizeof(float));
        posterior.faces[b] = dl_arena_array(arena, by_face, sizeof(float));
        posterior.surprises[b] = dl_arena_array(arena, by_face, sizeof(float));
        posterior.gains[b] = dl_arena_array(arena, by_face, sizeof(float));
    }
    size_t tilted_faces = grid->tilt_count ? grid->blocks[EXACT_Q].faces : 0;
    posterior.priors = dl_arena_array(arena, tilted_faces * EXACT_BATCH, sizeof(float));
    return posterior;
}

DL_INLINE float total_of(const exact_lanes *sum) {
    return (((*sum)[0] + (*sum)[4]) + ((*sum)[1] + (*sum)[5])) +
           (((*sum)[2] + (*sum)[6]) + ((*sum)[3] + (*sum)[7]));
}

/* cells = from times the chances of the row's bins in up to four columns, scaled to sum to 1.
 * Returns the sum before that. */
DL_INLINE float multiply_columns(exact_lanes *cells, const exact_lanes *from,
                                 const struct exact_block *block, const uint8_t *const *bins,
                                 size_t column, size_t row) {
    size_t vectors = block->cells / EXACT_VECTOR;
    const exact_lanes *factors[FACTORS_BETWEEN_RESCALING];
    for (size_t k = 0; k < FACTORS_BETWEEN_RESCALING; k++) {
        /* Past the last column, that one's row of ones does nothing. */
        size_t j = dl_min(column + k, block->column_count - 1);
        size_t bin = j == column + k ? bins[j][row] : block->binnings[j].bins;
        factors[k] = (const exact_lanes *)block->chances[j] + bin * vectors;
    }
    exact_lanes sum = {0};
    for (size_t v = 0; v < vectors; v++) {
        cells[v] = (factors[0][v] * factors[1][v]) * (factors[2][v] * factors[3][v]) * from[v];
        sum += cells[v];
    }
    float total = total_of(&sum);
    const exact_lanes *prior = (const exact_lanes *)block->prior;
    for (size_t v = 0; v < vectors; v++) {
        cells[v] = cells[v] * (1 / total) + NEGLIGIBLE * prior[v];
    }
    return total;
}

DL_VECTORISED static void look_up(struct exact_posterior *posterior,
                                  const struct exact_block *block, const uint8_t *const *bins,
                                  size_t b) {
    size_t n = posterior->n;
    size_t vectors = block->cells / EXACT_VECTOR;
    exact_lanes *cells = (exact_lanes *)posterior->cells[b];
    for (size_t i = 0; block->column_count == 0 && i < n; i++) {
        memcpy(cells + i * vectors, block->prior, block->cells * sizeof(float));
    }
    for (size_t column = 0; column < block->column_count; column += FACTORS_BETWEEN_RESCALING) {
        float totals[EXACT_BATCH];
        for (size_t i = 0; i < n; i++) {
            const exact_lanes *from =
                column ? cells + i * vectors : (const exact_lanes *)block->prior;
            totals[i] = multiply_columns(cells + i * vectors, from, block, bins, column,
                                         posterior->first + i);
        }
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            posterior->log_likelihood[i] += logf(totals[i]);
        }
    }
    size_t across = block->lanes / EXACT_VECTOR;
    exact_lanes sums[EXACT_MOST_LANES / EXACT_VECTOR] = {{0}};
    for (size_t i = 0; i < n; i++, cells += vectors) {
        for (size_t v = 0; v < across; v++) {
            exact_lanes sum = cells[v];
            for (size_t at = v + across; at < vectors; at += across) {
                sum += cells[at];
            }
            sums[v] = sum;
        }
        for (size_t face = 0; face < block->faces; face++) {
            posterior->faces[b][face * EXACT_BATCH + i] = ((const float *)sums)[face];
        }
    }
}

/* Multiplies the first block's cells and faces by each row's tilt, and scales them to sum to 1. */
DL_VECTORISED static void tilt(struct exact_posterior *posterior, const struct exact_grid *grid,
                               const struct exact_rows *rows) {
    const struct exact_block *block = &grid->blocks[EXACT_Q];
    size_t n = posterior->n;
    float prior_totals[EXACT_BATCH] = {0};
    float totals[EXACT_BATCH] = {0};
    dl_fill(posterior->tilt, 0, n);
    for (size_t t = 0; t < grid->tilt_count; t++) {
        exact_add_multiple(posterior->tilt, rows->tilts[t] + posterior->first, grid->tilts[t], n);
    }
    for (size_t at = 0, face = 0; face < block->faces; face++, at += EXACT_BATCH) {
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            float factor = dl_bounded_expf(posterior->tilt[i] * block->places[0][face]);
            posterior->priors[at + i] = factor;
            prior_totals[i] += factor * block->prior[face];
            totals[i] += factor * posterior->faces[EXACT_Q][at + i];
        }
    }
    for (size_t at = 0, face = 0; face < block->faces; face++, at += EXACT_BATCH) {
        for (size_t i = 0; i < n; i++) {
            posterior->faces[EXACT_Q][at + i] *= posterior->priors[at + i] / totals[i];
            posterior->cells[EXACT_Q][i * block->cells + face] = posterior->faces[EXACT_Q][at + i];
            posterior->priors[at + i] *= block->prior[face] / prior_totals[i];
        }
    }
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        posterior->log_likelihood[i] += logf(totals[i] / prior_totals[i]);
    }
}

/* Sets each face's gain to the chance of the row's arm given that face, and its surprise to the
 * mean of that chance times its complement. */
DL_VECTORISED static void couple(struct exact_posterior *posterior, const struct exact_grid *grid,
                                 const struct exact_rows *rows) {
    const struct exact_block *blocks = grid->blocks;
    size_t n = posterior->n;
    const float *arm = rows->arm + posterior->first;
    /* The odds against the row's own arm are for_treated / odds + for_untreated * odds. */
    float for_treated[EXACT_BATCH];
    float for_untreated[EXACT_BATCH];
    dl_fill(for_treated, grid->drivers[0], n);
    for (size_t d = 1; d < 2 + grid->tilt_count; d++) {
        exact_add_multiple(for_treated, exact_driver_of(rows, d) + posterior->first,
                           grid->drivers[d], n);
    }
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        float odds = dl_expf(dl_clampf(for_treated[i], -15, 15));
        for_treated[i] = arm[i] / odds;
        for_untreated[i] = (1 - arm[i]) * odds;
    }
    float odds_of[EXACT_BLOCKS][EXACT_MOST_LANES];
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        dl_fill(posterior->gains[b], 0, blocks[b].faces * EXACT_BATCH);
        dl_fill(posterior->surprises[b], 0, blocks[b].faces * EXACT_BATCH);
        for (size_t face = 0; face < blocks[b].faces; face++) {
            odds_of[b][face] = dl_expf(dl_clampf(blocks[b].pull[face], -12, 12));
        }
    }
    for (size_t z = 0; z < blocks[EXACT_Q].faces; z++) {
        const float *z_face = posterior->faces[EXACT_Q] + z * EXACT_BATCH;
        float *z_gain = posterior->gains[EXACT_Q] + z * EXACT_BATCH;
        float *z_surprise = posterior->surprises[EXACT_Q] + z * EXACT_BATCH;
        for (size_t l = 0; l < blocks[EXACT_M].faces; l++) {
            const float *l_face = posterior->faces[EXACT_M] + l * EXACT_BATCH;
            float *l_gain = posterior->gains[EXACT_M] + l * EXACT_BATCH;
            float *l_surprise = posterior->surprises[EXACT_M] + l * EXACT_BATCH;
            float odds = odds_of[EXACT_Q][z] * odds_of[EXACT_M][l];
            float inverse = 1 / odds;
#pragma omp simd
            for (size_t i = 0; i < n; i++) {
                float chance = 1 / (1 + for_treated[i] * inverse + for_untreated[i] * odds);
                float spread = chance - chance * chance;
                z_gain[i] += chance * l_face[i];
                l_gain[i] += chance * z_face[i];
                z_surprise[i] += spread * l_face[i];
                l_surprise[i] += spread * z_face[i];
            }
        }
    }
}

/* Turns one block's cells and faces into posteriors given the arm too. */
DL_VECTORISED static void condition(struct exact_posterior *posterior,
                                    const struct exact_block *block, const float *arm, size_t b) {
    size_t n = posterior->n;
    float *gains = posterior->gains[b];
    for (size_t at = 0; at < block->faces * EXACT_BATCH; at += EXACT_BATCH) {
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            posterior->surprises[b][at + i] *= (2 * arm[i] - 1) / gains[at + i];
            gains[at + i] /= posterior->arm_chance[i];
            posterior->faces[b][at + i] *= gains[at + i];
        }
    }
    /* Transposed for the whole batch first, since a vector cannot be loaded at once from stores
     * that are still under way. */
    size_t across = block->lanes / EXACT_VECTOR;
    exact_lanes by_row[EXACT_BATCH * EXACT_MOST_LANES / EXACT_VECTOR];
    memset(by_row, 0, n * across * sizeof *by_row);
    for (size_t face = 0; face < block->faces; face++) {
        for (size_t i = 0; i < n; i++) {
            ((float *)by_row)[i * block->lanes + face] = gains[face * EXACT_BATCH + i];
        }
    }
    exact_lanes *cells = (exact_lanes *)posterior->cells[b];
    for (size_t i = 0; i < n; i++) {
        for (size_t layer = 0; layer < block->layers; layer++) {
            for (size_t v = 0; v < across; v++) {
                *cells++ *= by_row[i * across + v];
            }
        }
    }
}

DL_VECTORISED void exact_infer(struct exact_posterior *posterior, const struct exact_grid *grid,
                               const struct exact_rows *rows, size_t first, size_t end) {
    size_t n = dl_min(EXACT_BATCH, end - first);
    posterior->first = first;
    posterior->n = n;
    posterior->mass = (float)n;
    dl_fill(posterior->log_likelihood, 0, n);
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        look_up(posterior, &grid->blocks[b], rows->bins[b], b);
    }
    if (grid->tilt_count > 0) {
        tilt(posterior, grid, rows);
    }
    if (!rows->arm) {
        return;
    }
    couple(posterior, grid, rows);
    dl_fill(posterior->arm_chance, 0, n);
    for (size_t at = 0; at < grid->blocks[EXACT_Q].faces * EXACT_BATCH; at += EXACT_BATCH) {
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            posterior->arm_chance[i] +=
                posterior->faces[EXACT_Q][at + i] * posterior->gains[EXACT_Q][at + i];
        }
    }
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        posterior->log_likelihood[i] += logf(posterior->arm_chance[i]);
    }
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        condition(posterior, &grid->blocks[b], rows->arm + first, b);
    }
}

DL_VECTORISED void exact_weigh(struct exact_posterior *posterior, const struct exact_grid *grid,
                               const float *weight) {
    size_t n = posterior->n;
    weight += posterior->first;
    posterior->mass = 0;
    for (size_t i = 0; i < n; i++) {
        posterior->mass += weight[i];
        posterior->log_likelihood[i] *= weight[i];
    }
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        size_t vectors = grid->blocks[b].cells / EXACT_VECTOR;
        exact_lanes *cells = (exact_lanes *)posterior->cells[b];
        for (size_t i = 0; i < n; i++) {
            for (size_t v = 0; v < vectors; v++) {
                *cells++ *= weight[i];
            }
        }
        for (size_t at = 0; at < grid->blocks[b].faces * EXACT_BATCH; at += EXACT_BATCH) {
            for (size_t i = 0; i < n; i++) {
                posterior->faces[b][at + i] *= weight[i];
            }
            for (size_t i = 0; b == EXACT_Q && grid->tilt_count > 0 && i < n; i++) {
                posterior->priors[at + i] *= weight[i];
            }
        }
    }
}

struct exact_moments exact_moments_create(struct dl_arena *arena, size_t rows) {
    struct exact_moments moments;
    for (size_t i = 0; i < EXACT_LATENTS * 3; i++) {
        moments.values[i / 3][i % 3] = dl_arena_array(arena, rows, sizeof(float));
    }
    return moments;
}

DL_VECTORISED void exact_summarise(const struct exact_moments *moments,
                                   const struct exact_posterior *posterior,
                                   const struct exact_grid *grid) {
    for (size_t latent = 0; latent < EXACT_LATENTS; latent++) {
        const struct exact_block *block = &grid->blocks[latent / 2];
        size_t vectors = block->cells / EXACT_VECTOR;
        const exact_lanes *places = (const exact_lanes *)block->places[latent % 2];
        const exact_lanes *cells = (const exact_lanes *)posterior->cells[latent / 2];
        for (size_t i = 0; i < posterior->n; i++, cells += vectors) {
            exact_lanes sums[3] = {{0}};
            for (size_t v = 0; v < vectors; v++) {
                exact_lanes term = cells[v] * places[v];
                sums[0] += term;
                sums[1] += term * places[v];
                sums[2] += term * (places[v] * places[v]);
            }
            float mean = total_of(&sums[0]);
            float variance = total_of(&sums[1]) - mean * mean;
            float third = total_of(&sums[2]) - mean * (3 * variance + mean * mean);
            /* Below this, the variance is rounding, and the third moment with it. */
            bool is_known = variance < 1e-4F;
            moments->values[latent][0][posterior->first + i] = mean;
            moments->values[latent][1][posterior->first + i] = is_known ? 0 : variance;
            moments->values[latent][2][posterior->first + i] = is_known ? 0 : third;
        }
    }
}

void exact_impute(float *column, const struct exact_posterior *posterior,
                  const struct exact_grid *grid, const struct exact_rows *rows, size_t j) {
    const struct exact_block *block = &grid->blocks[EXACT_M];
    size_t bins = block->binnings[j].bins;
    const float *expected = block->chances[j] + (bins + 1) * block->cells;
    for (size_t i = 0, row = posterior->first; i < posterior->n; i++, row++) {
        if (rows->bins[EXACT_M][j][row] == bins) {
            column[row] = 0;
            for (size_t cell = 0; cell < block->cells; cell++) {
                column[row] += posterior->cells[EXACT_M][i * block->cells + cell] * expected[cell];
            }
        }
    }
}
