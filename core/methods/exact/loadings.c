#include "core/methods/exact/loadings.h"

#include "core/math/statistics.h"
#include "core/methods/diagnostics.h"
#include "core/methods/exact/shapes.h"

#include <math.h>

enum { FEWEST_SURE_COLUMNS = 2 };

static double certainty_of(const struct exact_case *fitted, size_t latent) {
    float *const *moments = fitted->inference->moments.values[latent];
    struct dl_moments revealed = {0};
    struct dl_moments hidden = {0};
    for (size_t row = 0; row < fitted->evidence->fit_rows; row++) {
        dl_moments_add(&revealed, moments[0][row]);
        dl_moments_add(&hidden, moments[1][row]);
    }
    return dl_moments_variance(&revealed) / (dl_moments_variance(&revealed) + hidden.mean + 1e-12);
}

/* All under the model, where the latents have a mean of 0 and a variance of 1. */
static void correlate(struct dl_loadings *loadings, const struct exact_block *block, size_t j,
                      const float *scores) {
    float squared[EXACT_MOST_BINS];
    for (size_t bin = 0; bin < block->binnings[j].bins; bin++) {
        squared[bin] = scores[bin] * scores[bin];
    }
    float means[EXACT_MOST_CELLS];
    float squares[EXACT_MOST_CELLS];
    exact_expect_by_cell(means, block, j, scores);
    exact_expect_by_cell(squares, block, j, squared);
    double mean = 0;
    double between = 0;
    double total = 0;
    double products[2] = {0, 0};
    for (size_t cell = 0; cell < block->cells; cell++) {
        double mass = block->prior[cell];
        mean += mass * means[cell];
        between += mass * means[cell] * means[cell];
        total += mass * squares[cell];
        products[0] += mass * means[cell] * block->places[0][cell];
        products[1] += mass * means[cell] * block->places[1][cell];
    }
    double variance = fmax(total - mean * mean, 1e-12);
    loadings->explained = fmax(between - mean * mean, 0) / variance;
    loadings->correlations[0] = products[0] / sqrt(variance);
    loadings->correlations[1] = products[1] / sqrt(variance);
}

enum dl_status exact_export_loadings(struct dl_tensors *tensors, const struct exact_case *fitted,
                                     struct dl_error *error) {
    struct dl_loadings all[EXACT_BLOCKS * EXACT_MOST_COLUMNS];
    size_t count = 0;
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        const struct exact_block *block = &fitted->grid->blocks[b];
        const struct exact_form *form = &fitted->latents->forms[b];
        /* Two normal latents fit as well however they are turned. */
        bool can_turn = exact_is_normal(form) && form->shapes[1] != EXACT_ABSENT;
        struct dl_loadings shared = {
            .has_latent = {true, form->shapes[1] != EXACT_ABSENT},
            .certainties = {certainty_of(fitted, 2 * b), certainty_of(fitted, 2 * b + 1)},
            .is_identified = !can_turn && block->column_count >= FEWEST_SURE_COLUMNS};
        for (size_t j = 0; j < block->column_count; j++) {
            all[count] = shared;
            correlate(&all[count++], block, j, fitted->evidence->columns[b][j].scores);
        }
    }
    return DL_PUT_STRUCTS(tensors, DL_LOADINGS_TENSOR, all, count, error);
}
