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

static enum dl_status refuse_giveaway(const struct dl_cast *cast, size_t index,
                                      struct dl_error *error) {
    const struct dl_column *columns = cast->table.columns;
    const struct dl_column *column = &columns[index];
    size_t rows = cast->table.rows;
    if (separates(column, columns[DL_CAST_TREATMENT].values, rows)) {
        dl_error_set(error, DL_INVALID, "covariate_reveals_treatment",
                     "Column \"%s\" alone tells treated rows from the rest, so no two comparable "
                     "rows differ in treatment. Leave it out if it is an identifier or follows "
                     "from the treatment.",
                     column->name);
        return dl_part_blame(&cast->parts[index], error);
    }
    const struct dl_column *outcome = &columns[DL_CAST_OUTCOME];
    if (outcome->type == DL_TYPE_YES_NO ? separates(column, outcome->values, rows)
                                        : are_equal(column, outcome, rows)) {
        dl_error_set(error, DL_INVALID, "covariate_reveals_outcome",
                     "Column \"%s\" gives away the outcome, so adjusting for it would erase any "
                     "effect. Leave it out.",
                     column->name);
        return dl_part_blame(&cast->parts[index], error);
    }
    return DL_OK;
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
    return refuse_giveaway(cast, index, error);
}
