#include "core/table/load.h"

#include "core/table/limits.h"
#include "core/table/relay.h"

#include <stdio.h>
#include <stdlib.h>

enum { ABSENT = DL_MAX_COLUMNS + 1 };

struct dl_loader {
    struct dl_csv *csv;
    struct dl_table *table;
    dl_batch_sink *sink;
    void *payload;
    size_t file_rows;
    size_t first; /* of the batch being filled */
    size_t count;
    size_t positions[DL_MAX_COLUMNS + 1]; /* of the table's columns, and any ids, in the file */
};

/* Fails, listing them, if `has` says of any of the table's columns that `input` lacks it. */
static enum dl_status require_columns(const struct dl_table *table,
                                      bool (*has)(const void *input, const char *name),
                                      const void *input, struct dl_error *error) {
    char names[768];
    size_t size = 0;
    for (size_t i = 0; i < table->column_count && size + DL_MAX_NAME_BYTES + 8 < sizeof names;
         i++) {
        const char *name = table->columns[i].name;
        if (!table->columns[i].is_optional && !has(input, name)) {
            size += (size_t)snprintf(names + size, sizeof names - size, "%s\"%s\"",
                                     size ? ", " : "", name);
        }
    }
    return size == 0 ? DL_OK
                     : DL_FAIL(error, DL_INVALID, "absent_columns",
                               "The model needs these columns too: %s. Send null or an empty cell "
                               "where a value is missing.",
                               names);
}

static bool profile_has(const void *profile, const char *name) {
    return dl_profile_find(profile, name) != NULL;
}

static bool object_has(const void *object, const char *name) {
    return json_object_get(object, name) != NULL;
}

static enum dl_status fail_changed(struct dl_error *error) {
    return DL_FAIL(error, DL_FAILED, "damaged_store", "The table does not match its profile.");
}

/* Fills positions[table->column_count], and tells each column how the file writes it. */
static enum dl_status find_columns(size_t *positions, struct dl_table *table,
                                   const struct dl_profile *profile, struct dl_error *error) {
    for (size_t i = 0; i < table->column_count; i++) {
        const struct dl_column_profile *found = dl_profile_find(profile, table->columns[i].name);
        positions[i] = found ? found->position : ABSENT;
        table->columns[i].decimal = found ? found->decimal : DL_DECIMAL_UNKNOWN;
        table->columns[i].date_order = found ? found->date_order : DL_ORDER_UNKNOWN;
    }
    return require_columns(table, profile_has, profile, error);
}

static enum dl_status read_cell(const struct dl_cell *cell, void *payload, struct dl_error *error) {
    const struct dl_loader *loader = payload;
    if (cell->row >= loader->table->rows) {
        return fail_changed(error);
    }
    if (dl_column_read(&loader->table->columns[cell->column], cell->row, cell->text, error)) {
        dl_error_set(error, error->status, error->code, "Line %zu: %s", cell->line, error->detail);
        return dl_error_at_line(error, cell->line, loader->positions[cell->column] + 1);
    }
    return DL_OK;
}

enum dl_status dl_load_csv(struct dl_table *table, const struct dl_profile *profile,
                           struct dl_source source, struct dl_error *error) {
    struct dl_loader loader = {.table = table};
    if (find_columns(loader.positions, table, profile, error) != DL_OK) {
        return error->status;
    }
    struct dl_relay *relay =
        dl_relay_create(&profile->dialect, &DL_WIDEST_LIMITS,
                        (struct dl_cell_sink){NULL, read_cell, &loader, loader.positions,
                                              table->column_count, source.cores});
    enum dl_status status = relay ? dl_relay_drain(relay, source, error) : dl_fail_memory(error);
    if (status == DL_OK && dl_relay_counts(relay).rows != table->rows) {
        status = fail_changed(error);
    }
    dl_relay_destroy(relay);
    return status;
}

static enum dl_status end_batch(struct dl_loader *loader, struct dl_error *error) {
    size_t first = loader->first;
    size_t count = loader->count;
    loader->first += count;
    loader->count = 0;
    return loader->sink ? loader->sink(loader->table, first, count, loader->payload, error) : DL_OK;
}

static enum dl_status take_row(const struct dl_record *record, void *payload,
                               struct dl_error *error) {
    struct dl_loader *loader = payload;
    struct dl_table *table = loader->table;
    if (loader->count == table->rows && end_batch(loader, error) != DL_OK) {
        return error->status;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        size_t position = loader->positions[i];
        table->columns[i].text.size *= loader->count > 0;
        struct dl_cell cell = {position < record->count ? record->cells[position] : dl_text_of(""),
                               i, loader->count, record->line};
        if (read_cell(&cell, loader, error) != DL_OK) {
            return error->status;
        }
    }
    loader->count++;
    return DL_OK;
}

enum dl_status dl_loader_create(struct dl_loader **loader, struct dl_table *table,
                                const struct dl_profile *profile, dl_batch_sink *sink,
                                void *payload, struct dl_error *error) {
    struct dl_loader *made = *loader = malloc(sizeof *made);
    if (!made) {
        return dl_fail_memory(error);
    }
    *made = (struct dl_loader){.csv = dl_csv_create(&profile->dialect, &DL_WIDEST_LIMITS,
                                                    (struct dl_row_sink){NULL, take_row, made}),
                               .table = table,
                               .sink = sink,
                               .payload = payload,
                               .file_rows = profile->rows};
    return made->csv ? find_columns(made->positions, table, profile, error) : dl_fail_memory(error);
}

enum dl_status dl_loader_feed(struct dl_loader *loader, struct dl_text piece,
                              struct dl_error *error) {
    if (piece.size > 0) {
        return dl_csv_feed(loader->csv, piece, error);
    }
    if (dl_csv_finish(loader->csv, error) != DL_OK) {
        return error->status;
    }
    return loader->first + loader->count == loader->file_rows ? end_batch(loader, error)
                                                              : fail_changed(error);
}

void dl_loader_destroy(struct dl_loader *loader) {
    if (loader) {
        dl_csv_destroy(loader->csv);
        free(loader);
    }
}

enum dl_status dl_load_batches(struct dl_table *table, const struct dl_profile *profile,
                               struct dl_source source, dl_batch_sink *sink, void *payload,
                               struct dl_error *error) {
    struct dl_loader *loader = NULL;
    enum dl_status status = dl_loader_create(&loader, table, profile, sink, payload, error);
    for (struct dl_text piece = {"", 1}; status == DL_OK && piece.size > 0;) {
        status = source.next(&piece, source.payload, error);
        status = status ? status : dl_loader_feed(loader, piece, error);
    }
    dl_loader_destroy(loader);
    return status;
}

static enum dl_status read_json_value(struct dl_column *column, size_t row, const json_t *value,
                                      struct dl_error *error) {
    char number[32];
    const char *text = "";
    switch (json_typeof(value)) {
    case JSON_INTEGER:
    case JSON_REAL:
        if (column->type == DL_TYPE_NUMBER) {
            column->values[row] = json_number_value(value);
            return DL_OK;
        }
        if (json_is_integer(value)) { /* a long id has more digits than a double */
            snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        } else {
            snprintf(number, sizeof number, "%.15g", json_real_value(value));
        }
        text = number;
        break;
    case JSON_TRUE:
        text = column->type == DL_TYPE_NUMBER ? "1" : "true";
        break;
    case JSON_FALSE:
        text = column->type == DL_TYPE_NUMBER ? "0" : "false";
        break;
    case JSON_STRING:
        text = json_string_value(value);
        break;
    case JSON_NULL:
        break;
    default:
        return DL_FAIL(error, DL_INVALID, "invalid_field",
                       "\"%s\" must be a number, a string, true, false or null.", column->name);
    }
    /* In JSON a point is the decimal mark, but a string such as "1,234" could be either. */
    column->decimal =
        strchr(text, ',') && !strchr(text, '.') ? DL_DECIMAL_UNKNOWN : DL_DECIMAL_POINT;
    column->date_order = DL_ORDER_UNKNOWN;
    return dl_column_read(column, row, dl_text_trim(dl_text_of(text)), error);
}

static enum dl_status read_json_row(struct dl_table *table, size_t row, const json_t *object,
                                    struct dl_error *error) {
    if (!json_is_object(object)) {
        return DL_FAIL(error, DL_INVALID, "invalid_field",
                       "Each row must be an object of column names and values.");
    }
    for (size_t i = 0; i < table->column_count; i++) {
        struct dl_column *column = &table->columns[i];
        const json_t *value = json_object_get(object, column->name);
        if (!value && !column->is_optional) {
            return require_columns(table, object_has, object, error);
        }
        if (read_json_value(column, row, value ? value : json_null(), error) != DL_OK) {
            return dl_error_at_key(error, column->name);
        }
    }
    return DL_OK;
}

enum dl_status dl_load_json_rows(struct dl_table *table, json_t *rows, struct dl_error *error) {
    for (size_t row = 0; row < table->rows; row++) {
        if (read_json_row(table, row, json_array_get(rows, row), error) != DL_OK) {
            return dl_error_at_index(error, row);
        }
    }
    return DL_OK;
}
