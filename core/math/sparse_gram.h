/* dl_gram_add for vectors of which many may be mostly zero, as those of categories are. Its time
 * then grows with the number of categories, and not with its square. */
#ifndef DL_MATH_SPARSE_GRAM_H
#define DL_MATH_SPARSE_GRAM_H

#include "core/base/arena.h"

enum { DL_GRAM_BLOCK = 128 };

/* Room to work on `size` vectors, for one thread at a time. */
struct dl_gram_room;

/* It lives in `arena`. Check arena->failed. */
struct dl_gram_room *dl_gram_room_create(struct dl_arena *arena, size_t size);

/* Adds vectors * vectors' to the lower triangle of gram[size][size]. Uses the first `count` values
 * of each of vectors[size][DL_GRAM_BLOCK], and may overwrite any of them. */
void dl_sparse_gram_add(double *gram, double *vectors, size_t count, struct dl_gram_room *room);

#endif
