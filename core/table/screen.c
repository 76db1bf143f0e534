#include "core/table/screen.h"

#include "core/table/binary.h"

#include <math.h>

static bool is_constant(const struct dl_column *column, size_t rows) {
    size_t distinct = dl_column_distinct(column, rows).count;
    /* One value and blanks is how a ticked box is saved, so that does vary. */
    for (size_t row = 0; distinct == 1 && row < rows; row++) {
        distinct += isnan(column->values[row]) != 0;
    }
    return distinct <= 1;
}

static bool are_equal(const struct dl_column *a, const struct dl_column *b, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        if (a->values[row] != b->values[row] && !(isnan(a->values[row]) && isnan(b->values[row]))) {
            return false;
        }
    }
    return true;
}

/* Whether no value of `column`, and no gap in it, is shared by the two sides of a 0/1 `target`.
 * Numbers count as shared where the sides' ranges meet. */
static bool separates(const struct dl_column *column, const double *target, size_t rows) {
    double low[2] = {INFINITY, INFINITY};
    double high[2] = {-INFINITY, -INFINITY};
    uint8_t sides_of_level[DL_MAX_CATEGORIES + 1] = {0}; /* the last is for missing */
    for (size_t row = 0; row < rows; row++) {
        double value = column->values[row];
        int side = target[row] == 1;
        if (isnan(value) || column->type == DL_TYPE_CATEGORY) {
            uint8_t *sides = &sides_of_level[isnan(value) ? DL_MAX_CATEGORIES : (size_t)value];
            *sides |= (uint8_t)(1 << side);
            if (*sides == 3) {
                return false;
            }
        } else {
            low[side] = fmin(low[side], value);
            high[side] = fmax(high[side], value);
            if (low[0] <= high[1] && low[1] <= high[0]) {
                return false;
            }
        }
    }
    return true;
}

/* Whether a two-valued column is just the outcome, cut at some threshold. */
static bool is_cut_of(const struct dl_column *column, const struct dl_column *outcome,
                      size_t rows) {
    struct dl_distinct distinct = dl_column_distinct(column, rows);
    double low[2] = {INFINITY, INFINITY};
    double high[2] = {-INFINITY, -INFINITY};
    size_t counts[2] = {0, 0};
    for (size_t row = 0; distinct.count == 2 && row < rows; row++) {
        if (!isnan(column->values[row])) {
            int side = column->values[row] == distinct.values[1];
            low[side] = fmin(low[side], outcome->values[row]);
            high[side] = fmax(high[side], outcome->values[row]);
            counts[side]++;
        }
    }
    /* A flag on the one or two most extreme rows can be chance. */
    return dl_min(counts[0], counts[1]) >= DL_MIN_ARM_ROWS / 2 &&
           (high[0] < low[1] || high[1] < low[0]);
}

/* The part that column `index` gives away by itself: DL_CAST_TREATMENT, DL_CAST_OUTCOME, or
 * neither. */
static size_t given_away_by(const struct dl_table *table, size_t index) {
    const struct dl_column *column = &table->columns[index];
    const struct dl_column *outcome = &table->columns[DL_CAST_OUTCOME];
    if (separates(column, table->columns[DL_CAST_TREATMENT].values, table->rows)) {
        return DL_CAST_TREATMENT;
    }
    bool reveals = outcome->type == DL_TYPE_YES_NO ? separates(column, outcome->values, table->rows)
                                                   : are_equal(column, outcome, table->rows) ||
                                                         is_cut_of(column, outcome, table->rows);
    return reveals ? DL_CAST_OUTCOME : DL_CAST_COVARIATES;
}

/* Names the later columns that do so too, so that the user can mend them all at once. */
static enum dl_status refuse_giveaway(const struct dl_cast *cast, size_t index,
                                      struct dl_error *error) {
    const struct dl_table *table = &cast->table;
    size_t first = given_away_by(table, index);
    if (first == DL_CAST_COVARIATES) {
        return DL_OK;
    }
    struct dl_buffer list = {.limit = 700};
    for (size_t i = index; i < table->column_count; i++) {
        size_t part = given_away_by(table, i);
        if (part != DL_CAST_COVARIATES) {
            dl_buffer_format(&list, "Column \"%s\" gives away the %s. ", table->columns[i].name,
                             cast->parts[part].key);
        }
    }
    dl_error_set(error, DL_INVALID,
                 first == DL_CAST_OUTCOME ? "covariate_reveals_outcome"
                                          : "covariate_reveals_treatment",
                 "%.*sRows that are alike in such a column cannot show an effect. Leave it out, or "
                 "list it in exclude.",
                 (int)list.size, dl_buffer_text(&list).bytes);
    dl_buffer_release(&list);
    return dl_part_blame(&cast->parts[index], error);
}

enum dl_status dl_screen_covariate(bool *useful, struct dl_warnings *warnings,
                                   const struct dl_cast *cast, size_t index,
                                   struct dl_error *error) {
    const struct dl_column *columns = cast->table.columns;
    const struct dl_column *column = &columns[index];
    *useful = false;
    if (is_constant(column, cast->table.rows)) {
        dl_warn(warnings, "constant_column",
                "Column \"%s\" is the same in every row used, so it was left out.", column->name);
        return DL_OK;
    }
    for (size_t i = DL_CAST_COVARIATES; i < index; i++) {
        if (are_equal(column, &columns[i], cast->table.rows)) {
            dl_warn(warnings, "duplicate_column",
                    "Column \"%s\" repeats \"%s\", so it was left out.", column->name,
                    columns[i].name);
            return DL_OK;
        }
    }
    *useful = true;
    if (cast->parts[index].column->is_identifier) {
        dl_warn(warnings, "identifier_as_covariate",
                "Column \"%s\" looks like an identifier. Unless its order means something, make it "
                "the id_column instead.",
                column->name);
    }
    return refuse_giveaway(cast, index, error);
}
