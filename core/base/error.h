/* A fallible function returns a status and, unless that is DL_OK, fills its caller's dl_error. */
#ifndef DL_BASE_ERROR_H
#define DL_BASE_ERROR_H

#include "core/base/common.h"

enum dl_status {
    DL_OK,
    DL_MALFORMED,   /* the input cannot be parsed at all */
    DL_INVALID,     /* it parses, but cannot be used */
    DL_UNSUPPORTED, /* it is in a format that we do not read */
    DL_TOO_LARGE,   /* it is past a stated limit */
    DL_NOT_FOUND,
    DL_CONFLICT,
    DL_BUSY,    /* too much is already waiting; the same request can succeed later */
    DL_STOPPED, /* the caller asked for the work to end; nothing went wrong */
    DL_NO_MEMORY,
    DL_DISK_FULL,
    DL_FAILED,
};

struct dl_error {
    enum dl_status status;
    const char *code;  /* stable, in static storage; clients branch on it */
    char detail[1024]; /* UTF-8; says what to change */
    char pointer[320]; /* JSON pointer to the field at fault, or empty */
    size_t line;       /* place in the input, from 1, or 0 */
    size_t column;
};

void dl_error_set(struct dl_error *error, enum dl_status status, const char *code,
                  const char *format, ...) DL_PRINTF(4);

/* Fills `error` and yields `failure`. A macro, so that static analysis sees which status it is. */
#define DL_FAIL(error, failure, ...) (dl_error_set(error, failure, __VA_ARGS__), (failure))

static inline enum dl_status dl_fail_memory(struct dl_error *error) {
    return DL_FAIL(error, DL_NO_MEMORY, "out_of_memory", "There is not enough memory for this.");
}

/* These add a place to an error that is already set, and return its status. */
enum dl_status dl_error_at_line(struct dl_error *error, size_t line, size_t column);
enum dl_status dl_error_at_index(struct dl_error *error, size_t index);
/* Puts one step in front of the pointer, so an error gains its path as it travels outwards. */
enum dl_status dl_error_at_key(struct dl_error *error, const char *key);

#endif
