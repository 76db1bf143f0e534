#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 512 };

char *dl_buffer_reserve(struct dl_buffer *buffer, size_t size) {
    if (buffer->status == DL_OK && size > buffer->limit - buffer->size) {
        buffer->status = DL_TOO_LARGE;
    }
    if (buffer->status != DL_OK) {
        return NULL;
    }
    if (!buffer->bytes || size > buffer->capacity - buffer->size) {
        size_t doubled = dl_min(2 * buffer->capacity, buffer->limit);
        size_t capacity = dl_max(buffer->size + size, dl_max(doubled, FIRST_CAPACITY));
        char *bytes = realloc(buffer->bytes, capacity);
        if (!bytes) {
            buffer->status = DL_NO_MEMORY;
            return NULL;
        }
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->size;
}

void dl_buffer_append(struct dl_buffer *buffer, const void *bytes, size_t size) {
    char *room = dl_buffer_reserve(buffer, size);
    if (room && size) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

void dl_buffer_append_string(struct dl_buffer *buffer, const char *string) {
    dl_buffer_append(buffer, string, strlen(string));
}

void dl_buffer_format(struct dl_buffer *buffer, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        buffer->status = DL_NO_MEMORY;
        return;
    }
    dl_buffer_append(buffer, text, (size_t)size);
    free(text);
}

enum dl_status dl_buffer_check(const struct dl_buffer *buffer, const char *what,
                               struct dl_error *error) {
    if (buffer->status == DL_TOO_LARGE) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_large",
                       "%s is larger than the limit of %zu bytes.", what, buffer->limit);
    }
    return buffer->status == DL_OK ? DL_OK : dl_fail_memory(error);
}

void dl_buffer_release(struct dl_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct dl_buffer){.limit = buffer->limit};
}
