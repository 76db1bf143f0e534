#include "core/table/json_rows.h"

#include "core/base/number.h"
#include "core/table/limits.h"
#include "core/table/records.h"

bool dl_looks_like_json(struct dl_text head) {
    dl_text_strip_prefix(&head, "\xEF\xBB\xBF");
    char marks[3] = "";
    for (size_t at = 0, count = 0; at < head.size && count < 2; at++) {
        marks[count] = head.bytes[at];
        count += (unsigned char)head.bytes[at] > ' ';
    }
    return dl_text_is_one_of(dl_text_of(marks), (const char *[]){"{\"", "{}", "[{", "[]", NULL});
}

static enum dl_status fail_shape(struct dl_error *error) {
    return DL_FAIL(
        error, DL_INVALID, "invalid_field",
        "The JSON must be {\"rows\": [{\"column\": value, ...}, ...]}, or the same under "
        "\"dataframe_records\", or {\"dataframe_split\": {\"columns\": [...], \"data\": "
        "[[...], ...]}}, with no other field.");
}

static enum dl_status rows_of_split(json_t **rows, const json_t *split, struct dl_error *error) {
    const json_t *columns = json_object_get(split, "columns");
    const json_t *data = json_object_get(split, "data");
    if (!json_is_array(columns) || !json_is_array(data)) {
        return fail_shape(error);
    }
    *rows = json_array();
    for (size_t i = 0; *rows && i < json_array_size(data); i++) {
        const json_t *values = json_array_get(data, i);
        json_t *row = json_object();
        for (size_t j = 0;
             j < json_array_size(values) && json_is_string(json_array_get(columns, j)); j++) {
            dl_json_set(&row, json_string_value(json_array_get(columns, j)),
                        json_incref(json_array_get(values, j)));
        }
        bool fits = !row || (json_object_size(row) == json_array_size(columns) &&
                             json_array_size(values) == json_array_size(columns));
        dl_json_append(rows, row);
        if (!fits) {
            json_decref(*rows);
            dl_error_set(error, DL_INVALID, "ragged_row",
                         "Each row of data needs one value for each of the columns, whose names "
                         "must be distinct strings.");
            dl_error_at_index(error, i);
            dl_error_at_key(error, "data");
            return DL_INVALID;
        }
    }
    return *rows ? DL_OK : dl_fail_memory(error);
}

enum dl_status dl_json_rows_of(json_t **rows, const char **key, json_t *json,
                               struct dl_error *error) {
    static const char *const keys[] = {"rows", "dataframe_records", "dataframe_split"};
    *key = NULL;
    for (size_t i = 0; i < DL_COUNT(keys) && json_object_size(json) == 1; i++) {
        *key = json_object_get(json, keys[i]) ? keys[i] : *key;
    }
    json_t *held = *key ? json_object_get(json, *key) : json;
    if (*key == keys[2]) {
        return rows_of_split(rows, held, error) ? dl_error_at_key(error, *key) : DL_OK;
    }
    if (!json_is_array(held)) {
        return fail_shape(error);
    }
    *rows = json_incref(held);
    return DL_OK;
}

/* False for an array or an object. */
static bool append_value(struct dl_buffer *csv, const json_t *value) {
    if (json_is_string(value)) {
        dl_csv_append_quoted(csv, dl_text_of(json_string_value(value)));
    } else if (json_is_integer(value)) {
        dl_buffer_format(csv, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        dl_number_append_exact(csv, json_real_value(value), false);
    } else {
        /* A word for null, or a row of nothing else would pass for a blank line. */
        dl_buffer_append_string(csv, json_is_boolean(value)
                                         ? (const char *[]){"false", "true"}[json_is_true(value)]
                                         : "NA");
    }
    return !json_is_array(value) && !json_is_object(value);
}

static enum dl_status append_rows(struct dl_buffer *csv, json_t *names, json_t *rows,
                                  struct dl_error *error) {
    const char *name = NULL;
    json_t *unused = NULL;
    size_t column = 0;
    json_object_foreach(names, name, unused) {
        dl_buffer_append_string(csv, column++ ? "," : "");
        dl_csv_append_quoted(csv, dl_text_of(name));
    }
    for (size_t i = 0; i < json_array_size(rows) && csv->status == DL_OK; i++) {
        column = 0;
        json_object_foreach(names, name, unused) {
            dl_buffer_append_string(csv, column++ ? "," : "\n");
            if (!append_value(csv, json_object_get(json_array_get(rows, i), name))) {
                dl_error_set(error, DL_INVALID, "invalid_field",
                             "\"%s\" must be a number, a string, true, false or null.", name);
                dl_error_at_key(error, name);
                return dl_error_at_index(error, i);
            }
        }
    }
    dl_buffer_append_string(csv, "\n");
    return dl_buffer_check(csv, "The table", error);
}

enum dl_status dl_json_rows_to_csv(struct dl_buffer *csv, json_t *rows, struct dl_error *error) {
    json_t *names = json_object();
    enum dl_status status = names ? DL_OK : dl_fail_memory(error);
    for (size_t i = 0; i < json_array_size(rows) && status == DL_OK; i++) {
        if (!json_is_object(json_array_get(rows, i))) {
            status = fail_shape(error);
        } else if (json_object_update(names, json_array_get(rows, i)) != 0) {
            status = dl_fail_memory(error);
        } else if (json_object_size(names) > DL_MAX_COLUMNS) {
            status = DL_FAIL(error, DL_TOO_LARGE, "too_many_columns",
                             "The rows have more than %d different keys.", DL_MAX_COLUMNS);
        }
    }
    if (status == DL_OK) {
        status = append_rows(csv, names, rows, error);
    }
    json_decref(names);
    return status;
}
