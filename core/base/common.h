/* The standard types, and the few helpers that every layer uses. */
#ifndef DL_BASE_COMMON_H
#define DL_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define DL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define DL_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct dl_span {
    size_t first;
    size_t count;
};

static inline size_t dl_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t dl_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* How many groups of `size` it takes to hold `count` items. */
static inline size_t dl_groups(size_t count, size_t size) {
    return (count + size - 1) / size;
}

/* Seconds on a clock that never jumps. Only differences have a meaning. */
static inline double dl_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
