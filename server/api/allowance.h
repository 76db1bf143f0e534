/* The memory that requests may hold for rows of a dataset or a model, apart from the jobs' budget,
 * so that neither waits for the other. Any thread may call. */
#ifndef SERVER_API_ALLOWANCE_H
#define SERVER_API_ALLOWANCE_H

#include "core/base/error.h"

struct allowance;

/* A zeroed one holds nothing. */
struct loan {
    struct allowance *from;
    size_t bytes;
};

/* NULL without memory. */
struct allowance *allowance_create(size_t bytes);
void allowance_destroy(struct allowance *allowance);

/* Waits some seconds for room, and then fails with DL_BUSY. What can never fit fails at once. */
enum dl_status allowance_lend(struct loan *loan, struct allowance *allowance, size_t bytes,
                              struct dl_error *error);

/* The same with no wait, for a handler that is not on a heavy route. */
enum dl_status allowance_lend_now(struct loan *loan, struct allowance *allowance, size_t bytes,
                                  struct dl_error *error);

/* Once the memory is freed. */
void allowance_repay(struct loan *loan);

#endif
