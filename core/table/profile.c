#include "core/table/profile.h"

#include "core/base/json.h"
#include "core/table/limits.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

static const char *const decimal_names[] = {
    [DL_DECIMAL_POINT] = "point", [DL_DECIMAL_COMMA] = "comma", [DL_DECIMAL_UNKNOWN] = "unknown"};

static const char *const order_names[] = {
    [DL_MONTH_FIRST] = "month_first", [DL_DAY_FIRST] = "day_first", [DL_ORDER_UNKNOWN] = "unknown"};

const struct dl_column_profile *dl_profile_find(const struct dl_profile *profile,
                                                const char *name) {
    for (size_t i = 0; i < profile->column_count; i++) {
        if (strcmp(profile->columns[i].name, name) == 0) {
            return &profile->columns[i];
        }
    }
    return NULL;
}

/* Levenshtein's distance, blind to ASCII case. */
static size_t edit_distance(const char *from, const char *to) {
    size_t size = strnlen(to, DL_MAX_NAME_BYTES);
    size_t row[DL_MAX_NAME_BYTES + 1];
    for (size_t j = 0; j <= size; j++) {
        row[j] = j;
    }
    for (size_t i = 0; from[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= size; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)from[i]) != tolower((unsigned char)to[j - 1]));
            diagonal = row[j];
            row[j] = dl_min(replaced, dl_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[size];
}

enum dl_status dl_profile_fail_unknown(const struct dl_profile *profile, const char *name,
                                       struct dl_error *error) {
    const char *nearest = NULL;
    size_t least = (strlen(name) + 2) / 3 + 1;
    for (size_t i = 0; i < profile->column_count; i++) {
        size_t distance = edit_distance(name, profile->columns[i].name);
        if (distance < least) {
            least = distance;
            nearest = profile->columns[i].name;
        }
    }
    return DL_FAIL(error, DL_INVALID, "unknown_column", "The table has no column \"%s\".%s%s%s",
                   name, nearest ? " Did you mean \"" : "", nearest ? nearest : "",
                   nearest ? "\"?" : "");
}

void dl_profile_set_codes(struct dl_column_profile *column, struct dl_arena *arena, json_t *codes) {
    column->codes =
        codes ? dl_arena_array(arena, json_object_size(codes), sizeof *column->codes) : NULL;
    if (!column->codes) {
        return;
    }
    const char *label = NULL;
    json_t *code = NULL;
    json_object_foreach(codes, label, code) {
        column->codes[column->code_count++] =
            (struct dl_named){dl_arena_text(arena, dl_text_of(label)), json_number_value(code)};
    }
}

static json_t *quantile_to_json(const struct dl_column_profile *column, size_t index) {
    double value = column->quantiles[index];
    if (column->type != DL_TYPE_DATE || !isfinite(value)) {
        return dl_json_number(value);
    }
    double earliest = column->quantiles[0];
    double latest = column->quantiles[DL_QUANTILE_COUNT - 1];
    bool has_times = earliest != floor(earliest) || latest != floor(latest);
    return json_string(dl_date_format(has_times ? value : round(value)).text);
}

static json_t *range_to_json(const struct dl_column_profile *column) {
    bool is_date = column->type == DL_TYPE_DATE;
    json_t *quantiles = json_object();
    for (size_t i = 1; i + 1 < DL_QUANTILE_COUNT; i++) {
        char key[16];
        snprintf(key, sizeof key, "p%d", (int)lround(100 * DL_QUANTILES[i]));
        dl_json_set(&quantiles, key, quantile_to_json(column, i));
    }
    return json_pack("{ss so so so}", is_date ? "date_order" : "decimal",
                     is_date ? order_names[column->date_order] : decimal_names[column->decimal],
                     "min", quantile_to_json(column, 0), "max",
                     quantile_to_json(column, DL_QUANTILE_COUNT - 1), "quantiles", quantiles);
}

static json_t *column_to_json(const struct dl_column_profile *column) {
    json_t *json =
        json_pack("{ss ss sI sI sI}", "name", column->name, "type", dl_type_names[column->type],
                  "missing", (json_int_t)column->missing, "distinct", (json_int_t)column->distinct,
                  "position", (json_int_t)column->position + 1);
    dl_json_set(&json, "identifier", json_boolean(column->is_identifier));
    if (dl_type_is_ordered(column->type)) {
        dl_json_merge(&json, range_to_json(column));
    }
    if (column->top_count > 0) {
        json_t *top = json_array();
        for (const struct dl_named *item = column->top; item < column->top + column->top_count;
             item++) {
            dl_json_append(
                &top, json_pack("{ss sI}", "value", item->name, "count", (json_int_t)item->number));
        }
        dl_json_set(&json, "top", top);
    }
    if (column->code_count > 0) {
        json_t *codes = json_object();
        for (size_t i = 0; i < column->code_count; i++) {
            dl_json_set(&codes, column->codes[i].name, json_real(column->codes[i].number));
        }
        dl_json_set(&json, "codes", codes);
    }
    return json;
}

json_t *dl_profile_to_json(const struct dl_profile *profile) {
    json_t *columns = json_array();
    for (size_t i = 0; i < profile->column_count; i++) {
        dl_json_append(&columns, column_to_json(&profile->columns[i]));
    }
    return json_pack("{sI ss# sI ss so so}", "rows", (json_int_t)profile->rows, "separator",
                     &profile->dialect.separator, 1, "header_row",
                     (json_int_t)profile->dialect.header_line, "missing", profile->dialect.missing,
                     "columns", columns, "warnings", dl_warnings_to_json(&profile->warnings));
}

static bool column_from_json(struct dl_column_profile *column, struct dl_arena *arena,
                             json_t *json) {
    const char *name = NULL;
    const char *type_name = NULL;
    const char *decimal_name = decimal_names[DL_DECIMAL_POINT];
    const char *order_name = order_names[DL_ORDER_UNKNOWN];
    json_int_t missing = 0;
    json_int_t position = 0;
    json_int_t distinct = 0;
    if (!dl_json_read(json, "ssiii??", "name", &name, "type", &type_name, "missing", &missing,
                      "position", &position, "distinct", &distinct, "decimal", &decimal_name,
                      "date_order", &order_name)) {
        return false;
    }
    int type = dl_text_index(type_name, dl_type_names, DL_TYPE_COUNT);
    int decimal = dl_text_index(decimal_name, decimal_names, DL_COUNT(decimal_names));
    int order = dl_text_index(order_name, order_names, DL_COUNT(order_names));
    *column = (struct dl_column_profile){.name = dl_arena_text(arena, dl_text_of(name)),
                                         .position = (size_t)position - 1,
                                         .type = (enum dl_type)type,
                                         .decimal = (enum dl_decimal)decimal,
                                         .date_order = (enum dl_date_order)order,
                                         .missing = (size_t)missing,
                                         .distinct = (size_t)distinct,
                                         .is_identifier =
                                             json_is_true(json_object_get(json, "identifier"))};
    dl_profile_set_codes(column, arena, json_object_get(json, "codes"));
    return type >= 0 && decimal >= 0 && order >= 0 && position > 0;
}

enum dl_status dl_profile_from_json(struct dl_profile *profile, json_t *json,
                                    struct dl_error *error) {
    json_int_t rows = 0;
    json_int_t header_line = 0;
    const char *separator = "";
    const char *missing = "";
    json_t *columns = NULL;
    json_t *warnings = NULL;
    bool sound = dl_json_read(json, "isisoo", "rows", &rows, "separator", &separator, "header_row",
                              &header_line, "missing", &missing, "columns", &columns, "warnings",
                              &warnings) &&
                 dl_warnings_from_json(&profile->warnings, warnings);
    profile->rows = (size_t)rows;
    profile->dialect =
        (struct dl_dialect){.separator = *separator, .header_line = (size_t)header_line};
    dl_text_copy(profile->dialect.missing, sizeof profile->dialect.missing, dl_text_of(missing));
    profile->column_count = json_array_size(columns);
    profile->columns =
        dl_arena_array(&profile->arena, profile->column_count, sizeof *profile->columns);
    for (size_t i = 0; sound && profile->columns && i < profile->column_count; i++) {
        sound = column_from_json(&profile->columns[i], &profile->arena, json_array_get(columns, i));
    }
    if (profile->arena.failed || profile->warnings.arena.failed) {
        return dl_fail_memory(error);
    }
    return sound ? DL_OK
                 : DL_FAIL(error, DL_FAILED, "damaged_store", "A stored profile is damaged.");
}

void dl_profile_release(struct dl_profile *profile) {
    dl_warnings_release(&profile->warnings);
    dl_arena_release(&profile->arena);
    *profile = (struct dl_profile){0};
}
