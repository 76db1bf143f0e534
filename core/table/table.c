#include "core/table/table.h"

#include "core/table/limits.h"

#include <math.h>
#include <stdlib.h>

const char *const dl_type_names[DL_TYPE_COUNT] = {
    [DL_TYPE_NUMBER] = "number",     [DL_TYPE_DATE] = "date", [DL_TYPE_YES_NO] = "yes_no",
    [DL_TYPE_CATEGORY] = "category", [DL_TYPE_TEXT] = "text", [DL_TYPE_EMPTY] = "empty"};

enum dl_status dl_table_create(struct dl_table *table, size_t column_count, size_t rows,
                               struct dl_error *error) {
    table->rows = rows;
    table->columns = calloc(dl_max(column_count, 1), sizeof *table->columns);
    if (!table->columns) {
        return dl_fail_memory(error);
    }
    table->column_count = column_count;
    for (size_t i = 0; i < column_count; i++) {
        table->columns[i].values = dl_allocate(dl_max(rows, 1), sizeof(double));
        table->columns[i].text.limit = SIZE_MAX / 2;
        if (!table->columns[i].values) {
            return dl_fail_memory(error);
        }
    }
    return DL_OK;
}

static enum dl_status refuse_cell(const struct dl_column *column, struct dl_text cell,
                                  const char *code, const char *complaint, struct dl_error *error) {
    return DL_FAIL(error, DL_INVALID, code, "\"%.*s\" in column \"%s\" %s", dl_text_excerpt(cell),
                   cell.bytes, column->name, complaint);
}

static enum dl_status read_number(double *value, struct dl_column *column, struct dl_text cell,
                                  struct dl_error *error) {
    struct dl_readings readings = dl_cell_numbers(cell);
    *value = readings.value[column->decimal == DL_DECIMAL_COMMA];
    if (isnan(*value)) {
        return dl_cell_is_missing(cell)
                   ? DL_OK
                   : refuse_cell(column, cell, "not_a_number",
                                 "is not a number like the column's others. Correct it, or leave "
                                 "the cell empty if the value is missing.",
                                 error);
    }
    if (column->decimal == DL_DECIMAL_UNKNOWN && *value != readings.value[DL_DECIMAL_COMMA]) {
        return refuse_cell(column, cell, "ambiguous_number", DL_AMBIGUOUS_NUMBER, error);
    }
    /* Written only once, since another thread may be reading the next column's fields. */
    if (*value != 0 && !column->has_percent[readings.percent]) {
        column->has_percent[readings.percent] = true;
    }
    if (column->has_percent[false] && column->has_percent[true]) {
        return refuse_cell(column, cell, "mixed_units",
                           "differs from earlier cells in its percent sign. Give all of them one, "
                           "or none.",
                           error);
    }
    return DL_OK;
}

static enum dl_status read_date(double *value, const struct dl_column *column, struct dl_text cell,
                                struct dl_error *error) {
    struct dl_readings readings = dl_cell_dates(cell);
    *value = readings.value[column->date_order == DL_DAY_FIRST];
    if (column->date_order == DL_ORDER_UNKNOWN) {
        double other = readings.value[DL_DAY_FIRST];
        if (*value < other || *value > other) {
            return refuse_cell(column, cell, "ambiguous_date", DL_AMBIGUOUS_DATE, error);
        }
        *value = fmax(*value, other); /* whichever is not NaN */
    }
    return isnan(*value) ? refuse_cell(column, cell, "not_a_date",
                                       "is not a date like the column's others.", error)
                         : DL_OK;
}

static enum dl_status read_text(double *value, struct dl_column *column, struct dl_text cell,
                                struct dl_error *error) {
    *value = cell.size ? (double)column->text.size : NAN;
    dl_buffer_append(&column->text, cell.bytes, cell.size);
    dl_buffer_append(&column->text, "", 1);
    return dl_buffer_check(&column->text, "A column", error);
}

static enum dl_status read_category(double *value, struct dl_column *column, struct dl_text cell,
                                    struct dl_error *error) {
    if (column->fixed_levels) {
        *value = dl_levels_find(column->fixed_levels, cell);
        return DL_OK;
    }
    int level = 0;
    enum dl_status status = dl_levels_add(&level, &column->levels, cell);
    if (status == DL_TOO_LARGE) {
        return DL_FAIL(error, DL_INVALID, "too_many_categories",
                       "Column \"%s\" is past the limit of %d categories of %d bytes each. Group "
                       "its values, or leave it out.",
                       column->name, DL_MAX_CATEGORIES, DL_MAX_NAME_BYTES);
    }
    *value = level;
    return status == DL_OK ? DL_OK : dl_fail_memory(error);
}

enum dl_status dl_column_read(struct dl_column *column, size_t row, struct dl_text cell,
                              struct dl_error *error) {
    double *value = &column->values[row];
    if (column->type == DL_TYPE_NUMBER) {
        return read_number(value, column, cell, error);
    }
    if (column->type == DL_TYPE_TEXT) {
        return read_text(value, column, cell, error);
    }
    if (dl_cell_is_missing(cell)) {
        *value = NAN;
        return DL_OK;
    }
    if (column->type == DL_TYPE_DATE) {
        return read_date(value, column, cell, error);
    }
    if (column->type != DL_TYPE_YES_NO) {
        return read_category(value, column, cell, error);
    }
    *value = dl_cell_yes_no(cell);
    return *value >= 0
               ? DL_OK
               : refuse_cell(column, cell, "not_yes_or_no",
                             "is neither yes nor no. Use yes/no, true/false or 1/0.", error);
}

void dl_table_sort_levels(struct dl_table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        struct dl_column *column = &table->columns[i];
        int renumbered[DL_MAX_CATEGORIES];
        dl_levels_sort(&column->levels, renumbered);
        for (size_t row = 0; column->levels.count > 0 && row < table->rows; row++) {
            if (!isnan(column->values[row])) {
                column->values[row] = renumbered[(size_t)column->values[row]];
            }
        }
    }
}

enum { SELECTED_AT_ONCE = 1 << 15 };

struct selection {
    double *to;
    const double *from;
    const uint32_t *rows;
};

static enum dl_status select_block(struct dl_span block, void *payload, struct dl_error *error) {
    (void)error;
    struct selection selection = *(const struct selection *)payload;
    for (size_t row = block.first; row < block.first + block.count; row++) {
        selection.to[row] = selection.from[selection.rows[row]];
    }
    return DL_OK;
}

enum dl_status dl_table_select(struct dl_table *table, const uint32_t *rows, size_t count,
                               struct dl_cores *cores, struct dl_error *error) {
    double *spare = dl_allocate(dl_max(count, 1), sizeof *spare);
    enum dl_status status = spare ? DL_OK : dl_fail_memory(error);
    for (size_t i = 0; status == DL_OK && i < table->column_count; i++) {
        double *values = table->columns[i].values;
        status = dl_parallel_blocks(cores, count, SELECTED_AT_ONCE, select_block,
                                    &(struct selection){spare, values, rows}, error);
        table->columns[i].values = spare;
        spare = values;
    }
    free(spare);
    table->rows = count;
    return status;
}

void dl_table_release(struct dl_table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        free(table->columns[i].values);
        dl_levels_release(&table->columns[i].levels);
        dl_buffer_release(&table->columns[i].text);
    }
    free(table->columns);
    *table = (struct dl_table){0};
}
