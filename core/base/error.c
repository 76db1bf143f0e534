#include "core/base/error.h"

#include "core/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void dl_error_set(struct dl_error *error, enum dl_status status, const char *code,
                  const char *format, ...) {
    /* Built apart, because an argument may be the detail that this call replaces. */
    struct dl_error fresh = {.status = status, .code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.detail, sizeof fresh.detail, format, arguments);
    va_end(arguments);
    dl_text_mend(fresh.detail);
    *error = fresh;
}

enum dl_status dl_error_at_line(struct dl_error *error, size_t line, size_t column) {
    error->line = line;
    error->column = column;
    return error->status;
}

enum dl_status dl_error_at_index(struct dl_error *error, size_t index) {
    char key[24];
    snprintf(key, sizeof key, "%zu", index);
    return dl_error_at_key(error, key);
}

enum dl_status dl_error_at_key(struct dl_error *error, const char *key) {
    char pointer[sizeof error->pointer] = "/";
    size_t size = 1;
    for (; *key && size + 3 < sizeof pointer; key++) {
        if (*key == '~' || *key == '/') { /* the two escapes of RFC 6901 */
            pointer[size++] = '~';
            pointer[size++] = *key == '~' ? '0' : '1';
        } else {
            pointer[size++] = *key;
        }
    }
    memcpy(pointer + size, error->pointer, strnlen(error->pointer, sizeof pointer - size - 1));
    dl_text_mend(pointer);
    memcpy(error->pointer, pointer, sizeof pointer);
    return error->status;
}
