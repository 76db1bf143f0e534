/* A parallel loop that spreads over whichever cores are idle. Any thread may call. */
#ifndef DL_MATH_PARALLEL_H
#define DL_MATH_PARALLEL_H

#include "core/base/error.h"

#include <stdatomic.h>

/* The cores that all fits of a process share. Start from {.total = N}. A thread adds 1 to `busy`
 * for as long as it does heavy work; the loop does so for the threads that it starts. */
struct dl_cores {
    int total;
    atomic_int busy;
};

/* DL_STOPPED once `stop` is set. Takes NULL, and is cheap enough for every step of a loop. */
static inline enum dl_status dl_check_stop(const atomic_bool *stop, struct dl_error *error) {
    return stop && atomic_load_explicit(stop, memory_order_relaxed)
               ? DL_FAIL(error, DL_STOPPED, "stopped", "The fit was stopped.")
               : DL_OK;
}

/* A sum over many rows is taken in parts. They depend on the rows alone, so that the cores change
 * no bit. */
enum { DL_PART_ROWS = 1 << 14, DL_MOST_PARTS = 16 };

static inline size_t dl_count_parts(size_t rows) {
    return dl_min(dl_groups(rows, DL_PART_ROWS), DL_MOST_PARTS);
}

/* The first row of a part, and so the end of the one before. `rows` is above 0. */
static inline size_t dl_part_start(size_t part, size_t rows) {
    return part * rows / dl_count_parts(rows);
}

typedef enum dl_status dl_task(size_t index, void *payload, struct dl_error *error);

/* Runs `task` for each index below `count`, on the calling thread and on borrowed cores, which it
 * hands back between tasks when others need them. NULL `cores` means the calling thread alone.
 * After a failure no new task starts, and the error is that of the lowest failed index. */
enum dl_status dl_parallel_for(struct dl_cores *cores, size_t count, dl_task *task, void *payload,
                               struct dl_error *error);

typedef enum dl_status dl_block_task(struct dl_span rows, void *payload, struct dl_error *error);

/* The same for each block of `block_rows` of the rows. The last may be short. */
enum dl_status dl_parallel_blocks(struct dl_cores *cores, size_t rows, size_t block_rows,
                                  dl_block_task *task, void *payload, struct dl_error *error);

/* The kernel takes longer to supply fresh memory than one thread takes to fill it. This has all
 * idle cores ask for it first. `zeros` must be zeroed, and may be NULL. */
void dl_parallel_claim(struct dl_cores *cores, void *zeros, size_t size);

#endif
