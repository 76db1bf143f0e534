#include "core/table/profile.h"

#include "core/base/json.h"
#include "core/table/limits.h"

#include <ctype.h>

static const char *const decimal_names[] = {
    [DL_DECIMAL_POINT] = "point", [DL_DECIMAL_COMMA] = "comma", [DL_DECIMAL_UNKNOWN] = "unknown"};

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

const char *dl_profile_nearest(const struct dl_profile *profile, const char *name) {
    const char *nearest = NULL;
    size_t least = (strlen(name) + 2) / 3 + 1;
    for (size_t i = 0; i < profile->column_count; i++) {
        size_t distance = edit_distance(name, profile->columns[i].name);
        if (distance < least) {
            least = distance;
            nearest = profile->columns[i].name;
        }
    }
    return nearest;
}

static json_t *column_to_json(const struct dl_column_profile *column) {
    json_t *json = json_pack("{ss ss sI sI}", "name", column->name, "type",
                             dl_type_names[column->type], "missing", (json_int_t)column->missing,
                             "position", (json_int_t)column->position + 1);
    if (column->type == DL_TYPE_NUMBER) {
        dl_json_set(&json, "decimal", json_string(decimal_names[column->decimal]));
    } else if (column->type == DL_TYPE_CATEGORY) {
        dl_json_set(&json, "categories", json_integer((json_int_t)column->categories));
    }
    return json;
}

json_t *dl_profile_to_json(const struct dl_profile *profile) {
    json_t *columns = json_array();
    for (size_t i = 0; i < profile->column_count; i++) {
        dl_json_append(&columns, column_to_json(&profile->columns[i]));
    }
    return json_pack("{sI ss# sI so so}", "rows", (json_int_t)profile->rows, "separator",
                     &profile->dialect.separator, 1, "header_line",
                     (json_int_t)profile->dialect.header_line, "columns", columns, "warnings",
                     dl_warnings_to_json(&profile->warnings));
}

static bool column_from_json(struct dl_column_profile *column, struct dl_arena *arena,
                             json_t *json) {
    const char *name = NULL;
    const char *type_name = NULL;
    const char *decimal_name = decimal_names[DL_DECIMAL_POINT];
    json_int_t missing = 0;
    json_int_t position = 0;
    json_int_t categories = 0;
    if (json_unpack(json, "{ss ss sI sI s?s s?I}", "name", &name, "type", &type_name, "missing",
                    &missing, "position", &position, "decimal", &decimal_name, "categories",
                    &categories)) {
        return false;
    }
    int type = dl_text_index(type_name, dl_type_names, DL_TYPE_COUNT);
    int decimal = dl_text_index(decimal_name, decimal_names, DL_COUNT(decimal_names));
    *column = (struct dl_column_profile){.name = dl_arena_text(arena, dl_text_of(name)),
                                         .position = (size_t)position - 1,
                                         .type = (enum dl_type)type,
                                         .decimal = (enum dl_decimal)decimal,
                                         .missing = (size_t)missing,
                                         .categories = (size_t)categories};
    return type >= 0 && decimal >= 0 && position > 0;
}

enum dl_status dl_profile_from_json(struct dl_profile *profile, json_t *json,
                                    struct dl_error *error) {
    json_int_t rows = 0;
    json_int_t header_line = 0;
    const char *separator = "";
    json_t *columns = NULL;
    json_t *warnings = NULL;
    bool sound =
        json_unpack(json, "{sI ss sI so so}", "rows", &rows, "separator", &separator, "header_line",
                    &header_line, "columns", &columns, "warnings", &warnings) == 0 &&
        dl_warnings_from_json(&profile->warnings, warnings);
    profile->rows = (size_t)rows;
    profile->dialect = (struct dl_dialect){*separator, (size_t)header_line};
    profile->column_count = json_array_size(columns);
    profile->columns =
        dl_arena_array(&profile->arena, profile->column_count, sizeof *profile->columns);
    for (size_t i = 0; sound && profile->columns && i < profile->column_count; i++) {
        sound = column_from_json(&profile->columns[i], &profile->arena, json_array_get(columns, i));
    }
    if (profile->arena.failed) {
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
