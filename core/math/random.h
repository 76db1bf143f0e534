/* Seeded random numbers (SplitMix64). A generator is a plain value that belongs to one thread.
 *
 * Each piece of work forks its own generator by its own number, never by its thread or its turn.
 * That is why results do not depend on the number of cores, or on a restart. */
#ifndef DL_MATH_RANDOM_H
#define DL_MATH_RANDOM_H

#include "core/base/common.h"

struct dl_random {
    uint64_t state;
};

struct dl_random dl_random_seed(uint64_t seed);

/* An independent generator for each `branch`. */
struct dl_random dl_random_fork(struct dl_random parent, uint64_t branch);

/* From 0 to bound - 1. */
uint32_t dl_random_below(struct dl_random *random, uint32_t bound);

/* Strictly between 0 and 1. */
double dl_random_uniform(struct dl_random *random);

double dl_random_normal(struct dl_random *random);

/* Fills values[count] with standard normal noise, by vector instructions. */
void dl_random_normals(struct dl_random *random, float *values, size_t count);

void dl_random_shuffle(struct dl_random *random, uint32_t *items, size_t count);

#endif
