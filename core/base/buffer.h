/* Growable bytes with a ceiling. One thread at a time. */
#ifndef DL_BASE_BUFFER_H
#define DL_BASE_BUFFER_H

#include "core/base/error.h"
#include "core/base/text.h"

/* Start from {.limit = ...}. After a failed append the later ones do nothing, so a run of appends
 * needs one dl_buffer_check. */
struct dl_buffer {
    char *bytes; /* owned; NULL until the first append */
    size_t size;
    size_t capacity;
    size_t limit;
    enum dl_status status; /* DL_OK, DL_TOO_LARGE or DL_NO_MEMORY */
};

/* Room for `size` more bytes, or NULL. The caller adds what it wrote there to buffer->size. */
char *dl_buffer_reserve(struct dl_buffer *buffer, size_t size);

void dl_buffer_append(struct dl_buffer *buffer, const void *bytes, size_t size);
void dl_buffer_append_string(struct dl_buffer *buffer, const char *string);
void dl_buffer_format(struct dl_buffer *buffer, const char *format, ...) DL_PRINTF(2);

/* Borrowed until the buffer changes. */
static inline struct dl_text dl_buffer_text(const struct dl_buffer *buffer) {
    return (struct dl_text){buffer->bytes ? buffer->bytes : "", buffer->size};
}

/* Turns a failed append into an error. `what` names the content, as in "The checkpoint". */
enum dl_status dl_buffer_check(const struct dl_buffer *buffer, const char *what,
                               struct dl_error *error);

/* Frees the bytes and keeps the limit. */
void dl_buffer_release(struct dl_buffer *buffer);

#endif
