/* A column's count of distinct values, and its quantiles, in fixed memory. Both are exact for a
 * small column, and within a percent or two for a large one. One thread at a time. */
#ifndef DL_TABLE_SKETCH_H
#define DL_TABLE_SKETCH_H

#include "core/base/arena.h"
#include "core/math/random.h"
#include "core/table/cell.h"

enum { DL_QUANTILE_COUNT = 7, DL_MOST_WAITING_HASHES = 16 };
static const double DL_QUANTILES[DL_QUANTILE_COUNT] = {0, 0.05, 0.25, 0.5, 0.75, 0.95, 1};

/* Starts zeroed. If memory runs out, arena.failed is set. */
struct dl_sketch {
    struct dl_arena arena;
    uint64_t *hashes; /* of the distinct values whose hashes start with `level` zero bits */
    size_t hash_count;
    unsigned level;
    uint64_t waiting[DL_MOST_WAITING_HASHES]; /* not yet among those */
    size_t waiting_count;
    double (*sample)[2]; /* one value from each run of 2^halvings, under both of its readings */
    size_t sample_count;
    unsigned halvings;
    size_t seen;
    size_t next_pick;
    struct dl_random random;
    double low[2];
    double high[2];
};

void dl_sketch_add_number(struct dl_sketch *sketch, const struct dl_readings *readings);
void dl_sketch_add_word(struct dl_sketch *sketch, struct dl_text word);

size_t dl_sketch_distinct(struct dl_sketch *sketch);

/* Under one of the two readings. NaN where there are no numbers. It spoils the sample. */
void dl_sketch_quantiles(double quantiles[DL_QUANTILE_COUNT], struct dl_sketch *sketch,
                         size_t reading);

#endif
