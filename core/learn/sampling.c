#include "core/learn/sampling.h"

size_t dl_sample_hold_out(uint32_t *picked, const uint8_t *arm, size_t rows, double share) {
    size_t kept = 0;
    size_t held = 0;
    double owed[2] = {0.5, 0.5};
    for (uint32_t row = 0; row < rows; row++) {
        owed[arm[row]] += share;
        if (owed[arm[row]] >= 1) {
            owed[arm[row]] -= 1;
            picked[rows - ++held] = row;
        } else {
            picked[kept++] = row;
        }
    }
    return kept;
}

void dl_sample_bootstrap(uint32_t *picked, const uint8_t *arm, size_t rows,
                         struct dl_random *random) {
    size_t wanted[2] = {0, 0};
    for (size_t row = 0; row < rows; row++) {
        wanted[arm[row]]++;
    }
    /* Draws for an arm that is already full are thrown away. */
    for (size_t count = 0; count < rows;) {
        uint32_t row = dl_random_below(random, (uint32_t)rows);
        if (wanted[arm[row]] > 0) {
            wanted[arm[row]]--;
            picked[count++] = row;
        }
    }
}
