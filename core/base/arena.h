/* Allocations that are freed together. A zeroed arena is empty. One thread at a time. */
#ifndef DL_BASE_ARENA_H
#define DL_BASE_ARENA_H

#include "core/base/text.h"

struct dl_arena {
    struct dl_arena_block *blocks;
    char *spare; /* what small arrays have left of their latest block */
    size_t spare_size;
    bool failed; /* an allocation returned NULL; lets a run of them be checked once */
};

/* calloc, for an array that may be large and will be filled. */
void *dl_allocate(size_t count, size_t item_size);

/* `count` zeroed items, aligned for any vector instruction. A count of 0 gives a valid pointer. */
void *dl_arena_array(struct dl_arena *arena, size_t count, size_t item_size);

/* A copy of `text` that ends in NUL. */
char *dl_arena_text(struct dl_arena *arena, struct dl_text text);

/* Frees everything. The arena may itself live inside one of its own allocations. */
void dl_arena_release(struct dl_arena *arena);

#endif
