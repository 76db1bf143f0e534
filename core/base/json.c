#include "core/base/json.h"

#include <math.h>

json_t *dl_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

double dl_json_number_or_nan(const json_t *json) {
    return json_is_number(json) ? json_number_value(json) : NAN;
}

static void drop_if(bool failed, json_t **container) {
    if (failed) {
        json_decref(*container);
        *container = NULL;
    }
}

void dl_json_append(json_t **array, json_t *value) {
    drop_if(json_array_append_new(*array, value) != 0, array);
}

void dl_json_set(json_t **object, const char *key, json_t *value) {
    drop_if(json_object_set_new(*object, key, value) != 0, object);
}

void dl_json_merge(json_t **object, json_t *value) {
    drop_if(json_object_update_new(*object, value) != 0, object);
}

/* Parsed, "{}" takes a hundred times its size, so a limit on bytes alone does not bound memory. */
static bool has_too_many_containers(struct dl_text text) {
    enum { MOST_ROWS = 1000000, WRAPPERS = 8 };
    size_t count = 0;
    bool in_string = false;
    for (size_t at = 0; text.size > MOST_ROWS && at < text.size; at++) {
        char byte = text.bytes[at];
        at += byte == '\\';
        in_string ^= byte == '"';
        count += !in_string && (byte == '{' || byte == '[');
    }
    return count > MOST_ROWS + WRAPPERS;
}

enum dl_status dl_json_parse(json_t **json, struct dl_text text, struct dl_error *error) {
    if (text.size == 0) {
        return DL_FAIL(error, DL_MALFORMED, "malformed_json", "There is no JSON: it is empty.");
    }
    dl_text_strip_prefix(&text, "\xEF\xBB\xBF"); /* Windows editors start files with this mark */
    if (has_too_many_containers(text)) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_many_rows",
                       "JSON may hold 1000000 rows at most. Send CSV.");
    }
    json_error_t fault;
    *json = json_loadb(text.bytes, text.size, JSON_REJECT_DUPLICATES, &fault);
    if (*json) {
        return DL_OK;
    }
    /* Most of jansson's failures to allocate leave no message. */
    if (!*fault.text || json_error_code(&fault) == json_error_out_of_memory) {
        return dl_fail_memory(error);
    }
    dl_error_set(error, DL_MALFORMED, "malformed_json", "This is not valid JSON: %s.", fault.text);
    dl_error_at_line(error, fault.line > 0 ? (size_t)fault.line : 0,
                     fault.column > 0 ? (size_t)fault.column : 0);
    return DL_MALFORMED;
}
