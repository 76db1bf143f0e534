/* What a user should know about a result that still stands. One thread at a time. */
#ifndef DL_BASE_WARNINGS_H
#define DL_BASE_WARNINGS_H

#include "core/base/arena.h"
#include "core/base/error.h"

#include <jansson.h>

struct dl_warning {
    const char *code;
    const char *message;
    struct dl_warning *next;
};

/* A list in the order of arrival, which owns its text. A zeroed one is empty. An addition that
 * runs out of memory sets arena.failed, and the list then refuses to be written. */
struct dl_warnings {
    struct dl_arena arena;
    struct dl_warning *first;
    struct dl_warning *last;
};

void dl_warn(struct dl_warnings *warnings, const char *code, const char *format, ...) DL_PRINTF(3);
bool dl_warnings_have(const struct dl_warnings *warnings, const char *code);
void dl_warnings_copy(struct dl_warnings *to, const struct dl_warnings *from);
void dl_warnings_release(struct dl_warnings *warnings);

/* The stored form: [{code, message}]. A new reference, or NULL without memory. */
json_t *dl_warnings_to_json(const struct dl_warnings *warnings);
/* Appends to `warnings`. False if `json` is not of that form. */
bool dl_warnings_from_json(struct dl_warnings *warnings, json_t *json);

#endif
