#include "core/base/warnings.h"

#include "core/base/json.h"

#include <stdarg.h>
#include <stdio.h>

void dl_warn(struct dl_warnings *warnings, const char *code, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dl_text_mend(message);

    struct dl_warning *warning = dl_arena_array(&warnings->arena, 1, sizeof *warning);
    if (!warning) {
        return;
    }
    warning->code = dl_arena_text(&warnings->arena, dl_text_of(code));
    warning->message = dl_arena_text(&warnings->arena, dl_text_of(message));
    if (warnings->arena.failed) {
        return;
    }
    *(warnings->last ? &warnings->last->next : &warnings->first) = warning;
    warnings->last = warning;
}

bool dl_warnings_have(const struct dl_warnings *warnings, const char *code) {
    const struct dl_warning *warning = warnings->first;
    while (warning && strcmp(warning->code, code) != 0) {
        warning = warning->next;
    }
    return warning != NULL;
}

void dl_warnings_copy(struct dl_warnings *to, const struct dl_warnings *from) {
    to->arena.failed |= from->arena.failed;
    for (const struct dl_warning *warning = from->first; warning; warning = warning->next) {
        dl_warn(to, warning->code, "%s", warning->message);
    }
}

void dl_warnings_release(struct dl_warnings *warnings) {
    dl_arena_release(&warnings->arena);
    *warnings = (struct dl_warnings){0};
}

json_t *dl_warnings_to_json(const struct dl_warnings *warnings) {
    json_t *list = warnings->arena.failed ? NULL : json_array();
    for (const struct dl_warning *warning = warnings->first; warning; warning = warning->next) {
        dl_json_append(&list,
                       json_pack("{ss ss}", "code", warning->code, "message", warning->message));
    }
    return list;
}

bool dl_warnings_from_json(struct dl_warnings *warnings, json_t *json) {
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *code = NULL;
        const char *message = NULL;
        if (!dl_json_read(json_array_get(json, i), "ss", "code", &code, "message", &message)) {
            return false;
        }
        dl_warn(warnings, code, "%s", message);
    }
    return json_is_array(json);
}
