/* Folds for cross-fitting. Any thread may call. */
#ifndef DL_LEARN_FOLDS_H
#define DL_LEARN_FOLDS_H

#include "core/base/arena.h"

enum { DL_MAX_FOLDS = 10 };

/* Past 100,000 rows, half of them train a learner as well as most would. */
static inline size_t dl_usual_folds(size_t rows) {
    return rows > 100000 ? 2 : 5;
}

struct dl_folds {
    size_t count;
    size_t rows;
    uint8_t *fold; /* [rows] */
};

/* Deals rows, which are in random order already, so that each fold gets its share of each arm. With
 * cluster[rows], numbered below `rows`, a cluster's rows stay together. Check arena->failed. */
struct dl_folds dl_folds_create(struct dl_arena *arena, size_t count, const uint8_t *arm,
                                const uint32_t *cluster, size_t rows);

/* Fills picked[] with the rows inside fold `index`, or outside it, and returns how many. */
size_t dl_folds_pick(uint32_t *picked, const struct dl_folds *folds, size_t index, bool inside);

#endif
