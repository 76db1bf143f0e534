/* Which rows a fit sees. Both draws keep the two arms in proportion, so neither can vanish.
 * arm[rows] is 0 or 1, and the rows are taken to be in random order already. Any thread may call.
 */
#ifndef DL_LEARN_SAMPLING_H
#define DL_LEARN_SAMPLING_H

#include "core/math/random.h"

/* Fills picked[rows] with every row: first those to train on, then those held out, which are
 * `share` of each arm. Returns how many there are to train on. */
size_t dl_sample_hold_out(uint32_t *picked, const uint8_t *arm, size_t rows, double share);

/* Fills picked[rows] by drawing with replacement within each arm. */
void dl_sample_bootstrap(uint32_t *picked, const uint8_t *arm, size_t rows,
                         struct dl_random *random);

#endif
