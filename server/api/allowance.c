#include "server/api/allowance.h"
#include "server/base/waiting.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum { PATIENCE_SECONDS = 20, WORTH_TRIMMING = 64 << 20 };
/* A request may take this multiple of the allowance if it has it all to itself. */
enum { STRETCH = 2 };

struct allowance {
    size_t bytes;
    pthread_mutex_t lock; /* guards `lent` */
    pthread_cond_t repaid;
    size_t lent;
};

struct allowance *allowance_create(size_t bytes) {
    struct allowance *allowance = malloc(sizeof *allowance);
    if (allowance) {
        *allowance =
            (struct allowance){bytes, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    }
    return allowance;
}

void allowance_destroy(struct allowance *allowance) {
    free(allowance);
}

static enum dl_status lend(struct loan *loan, struct allowance *allowance, size_t bytes,
                           double seconds, struct dl_error *error) {
    if (bytes / STRETCH > allowance->bytes) {
        return DL_FAIL(error, DL_INVALID, "request_too_large",
                       "This would need about %zu MB, and the server's --memory-budget allows %zu "
                       "MB. Ask for fewer columns or rows.",
                       bytes / 1000000, STRETCH * allowance->bytes / 1000000);
    }
    double deadline = dl_clock() + seconds;
    bool has_room = false;
    pthread_mutex_lock(&allowance->lock);
    do {
        has_room =
            bytes == 0 || allowance->lent == 0 || allowance->lent + bytes <= allowance->bytes;
    } while (!has_room && wait_until(&allowance->repaid, &allowance->lock, deadline));
    allowance->lent += has_room ? bytes : 0;
    pthread_mutex_unlock(&allowance->lock);
    if (!has_room) {
        return DL_FAIL(
            error, DL_BUSY, "memory_in_use",
            "Other large requests hold the memory that this one needs. Try again shortly.");
    }
    *loan = (struct loan){allowance, bytes};
    return DL_OK;
}

enum dl_status allowance_lend(struct loan *loan, struct allowance *allowance, size_t bytes,
                              struct dl_error *error) {
    return lend(loan, allowance, bytes, PATIENCE_SECONDS, error);
}

enum dl_status allowance_lend_now(struct loan *loan, struct allowance *allowance, size_t bytes,
                                  struct dl_error *error) {
    return lend(loan, allowance, bytes, 0, error);
}

void allowance_repay(struct loan *loan) {
    if (!loan->from) {
        return;
    }
    if (loan->bytes > WORTH_TRIMMING) {
        malloc_trim(0);
    }
    pthread_mutex_lock(&loan->from->lock);
    loan->from->lent -= loan->bytes;
    pthread_cond_broadcast(&loan->from->repaid);
    pthread_mutex_unlock(&loan->from->lock);
    *loan = (struct loan){0};
}
