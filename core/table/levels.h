/* The distinct values of a category column.
 *
 * "Male" and "male" are one level. Codes of one or two bytes keep their case, because "Aa" and "aa"
 * usually are different things. Threads may share a set that nobody is changing. */
#ifndef DL_TABLE_LEVELS_H
#define DL_TABLE_LEVELS_H

#include "core/base/arena.h"
#include "core/base/error.h"

/* A zeroed set is empty. */
struct dl_levels {
    struct dl_arena arena;
    char **labels; /* [count]; of a level's spellings, the first in byte order */
    size_t count;
    uint16_t *slots; /* hash table of level + 1 */
};

/* The level of `text`, or -1. */
int dl_levels_find(const struct dl_levels *levels, struct dl_text text);

/* Finds or adds. Returns DL_TOO_LARGE past the limits on categories or their length, or
 * DL_NO_MEMORY. */
enum dl_status dl_levels_add(int *level, struct dl_levels *levels, struct dl_text text);

/* Puts the levels in alphabetical order, and writes each one's new number to renumbered[count]. */
void dl_levels_sort(struct dl_levels *levels, int *renumbered);

void dl_levels_release(struct dl_levels *levels);

#endif
