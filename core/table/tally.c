#include "core/table/tally.h"

#include <math.h>

/* A mixed column with fewer distinct words than this holds numbers and words for "missing". */
enum { FEWEST_MIXED_CATEGORIES = 3 };

static void sight(struct dl_sightings *sightings, struct dl_text cell, size_t line) {
    if (sightings->count++ == 0) {
        sightings->line = line;
        memcpy(sightings->example, cell.bytes, (size_t)dl_text_excerpt(cell));
    }
}

static bool add_level(struct dl_tally *tally, struct dl_text cell) {
    int level = 0;
    enum dl_status status =
        tally->too_many_levels ? DL_TOO_LARGE : dl_levels_add(&level, &tally->levels, cell);
    tally->too_many_levels = status == DL_TOO_LARGE;
    return status != DL_NO_MEMORY;
}

bool dl_tally_add(struct dl_tally *tally, struct dl_text cell, size_t line) {
    struct dl_readings readings = dl_cell_numbers(cell);
    double point = readings.value[DL_DECIMAL_POINT];
    double comma = readings.value[DL_DECIMAL_COMMA];
    if (isnan(point) && isnan(comma)) {
        if (dl_cell_is_missing(cell)) {
            tally->missing++;
            return true;
        }
        sight(&tally->words, cell, line);
        /* Once a column has any other word, it cannot be yes/no, and we can stop asking. */
        tally->yes_no_words +=
            tally->yes_no_words + 1 == tally->words.count && dl_cell_yes_no(cell) >= 0;
        return add_level(tally, cell);
    }
    tally->numbers++;
    tally->zeros_and_ones += cell.size == 1 && point <= 1;
    tally->percents += readings.percent;
    tally->bare_numbers += !readings.percent && point != 0 && comma != 0;
    if (isnan(point) || isnan(comma)) {
        sight(&tally->only_with[isnan(point) ? DL_DECIMAL_COMMA : DL_DECIMAL_POINT], cell, line);
    } else if (point != comma) {
        sight(&tally->two_readings, cell, line);
    }
    return true;
}

enum dl_decimal dl_tally_decimal(const struct dl_tally *tally) {
    size_t points = tally->only_with[DL_DECIMAL_POINT].count;
    size_t commas = tally->only_with[DL_DECIMAL_COMMA].count;
    if (points + commas == 0 || tally->words.count > tally->numbers) {
        return DL_DECIMAL_UNKNOWN;
    }
    return commas > points ? DL_DECIMAL_COMMA : DL_DECIMAL_POINT;
}

static enum dl_type type_of(const struct dl_tally *tally) {
    if (tally->words.count == 0) {
        return tally->numbers ? DL_TYPE_NUMBER : DL_TYPE_EMPTY;
    }
    if (tally->yes_no_words == tally->words.count && tally->zeros_and_ones == tally->numbers) {
        return DL_TYPE_YES_NO;
    }
    bool many_words = tally->too_many_levels || tally->levels.count >= FEWEST_MIXED_CATEGORIES;
    if (tally->numbers > 0 && !(many_words && tally->words.count > tally->numbers)) {
        return DL_TYPE_NUMBER;
    }
    return tally->too_many_levels ? DL_TYPE_TEXT : DL_TYPE_CATEGORY;
}

static void warn_of_unreadable_cells(struct dl_warnings *warnings,
                                     const struct dl_column_profile *column,
                                     const struct dl_tally *tally) {
    const struct dl_sightings *strays = &tally->words;
    if (strays->count == 0 && column->decimal != DL_DECIMAL_UNKNOWN) {
        strays = &tally->only_with[column->decimal == DL_DECIMAL_POINT];
    }
    if (strays->count > 0) {
        dl_warn(warnings, "not_a_number",
                "Column \"%s\" holds numbers, but %zu of its cells cannot be read as one, the "
                "first being \"%s\" on line %zu. A job cannot use the column until those are "
                "corrected or emptied.",
                column->name, strays->count, strays->example, strays->line);
    } else if (column->decimal == DL_DECIMAL_UNKNOWN) {
        dl_warn(warnings, "ambiguous_number",
                "In column \"%s\", \"%s\" on line %zu could have a decimal mark or a thousands "
                "mark. To use the column, upload again with decimal=point or decimal=comma.",
                column->name, tally->two_readings.example, tally->two_readings.line);
    } else if (tally->percents > 0 && tally->bare_numbers > 0) {
        dl_warn(warnings, "mixed_units",
                "Only some numbers in column \"%s\" have a percent sign. A job cannot use the "
                "column until all or none do.",
                column->name);
    }
}

void dl_tally_conclude(struct dl_column_profile *column, struct dl_warnings *warnings,
                       const struct dl_tally *tally, enum dl_decimal fallback) {
    column->type = type_of(tally);
    column->missing = tally->missing;
    column->categories = tally->levels.count;
    column->decimal = dl_tally_decimal(tally);
    if (column->decimal == DL_DECIMAL_UNKNOWN) {
        bool matters = tally->two_readings.count > 0;
        column->decimal = matters || fallback != DL_DECIMAL_UNKNOWN ? fallback : DL_DECIMAL_POINT;
    }
    if (column->type == DL_TYPE_NUMBER) {
        warn_of_unreadable_cells(warnings, column, tally);
    }
}

void dl_tally_release(struct dl_tally *tally) {
    dl_levels_release(&tally->levels);
}
