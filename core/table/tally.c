#include "core/table/tally.h"

#include "core/math/statistics.h"

#include <math.h>

/* A mixed column with fewer distinct words than this holds numbers and words for "missing". */
enum { FEWEST_MIXED_CATEGORIES = 3 };
enum { FEWEST_ROWS_FOR_IDENTIFIER = 30 };
enum { NO_CHOICE = 2 };
_Static_assert((int)DL_DECIMAL_UNKNOWN == NO_CHOICE && (int)DL_ORDER_UNKNOWN == NO_CHOICE,
               "unknown is a third choice");

static void sight(struct dl_sightings *sightings, struct dl_text cell, size_t line) {
    if (sightings->count++ == 0) {
        sightings->line = line;
        memcpy(sightings->example, cell.bytes, (size_t)dl_text_excerpt(cell));
    }
}

/* False if the cell has neither reading. */
static bool sight_readings(struct dl_tally *tally, struct dl_two_ways *ways,
                           const struct dl_readings *readings, struct dl_text cell, size_t line) {
    const double *values = readings->value;
    if (isnan(values[0]) && isnan(values[1])) {
        return false;
    }
    sight(&ways->all, cell, line);
    if (isnan(values[0]) || isnan(values[1])) {
        sight(&ways->only[isnan(values[0]) != 0], cell, line);
    } else if (values[0] != values[1]) {
        sight(&ways->differing, cell, line);
    }
    dl_sketch_add_number(&tally->sketch, readings);
    return true;
}

static bool count_level(struct dl_tally *tally, struct dl_text cell, size_t most) {
    if (!tally->level_counts) {
        tally->level_counts =
            dl_arena_array(&tally->sketch.arena, most + 1, sizeof *tally->level_counts);
    }
    int level = 0;
    enum dl_status status =
        tally->level_counts ? dl_levels_add(&level, &tally->levels, cell) : DL_NO_MEMORY;
    tally->too_many_levels = status == DL_TOO_LARGE || tally->levels.count > most;
    if (status == DL_OK) {
        tally->level_counts[level]++;
    }
    return status != DL_NO_MEMORY;
}

static void add_word(struct dl_tally *tally, struct dl_text cell, size_t line) {
    sight(&tally->words, cell, line);
    dl_sketch_add_word(&tally->sketch, cell);
    /* Once a column has any other word, it cannot be yes/no, and we can stop asking. */
    tally->yes_no_words +=
        tally->yes_no_words + 1 == tally->words.count && dl_cell_yes_no(cell) >= 0;
    if (tally->distinct_words < FEWEST_MIXED_CATEGORIES) {
        tally->distinct_words += tally->too_many_levels || dl_levels_find(&tally->levels, cell) < 0;
    }
}

bool dl_tally_add(struct dl_tally *tally, struct dl_text cell, size_t line,
                  size_t most_categories) {
    struct dl_readings readings = dl_cell_numbers(cell);
    if (sight_readings(tally, &tally->numbers, &readings, cell, line)) {
        tally->zeros_and_ones += cell.size == 1 && readings.value[0] <= 1;
        tally->has_fractions =
            tally->has_fractions || readings.value[0] != floor(readings.value[0]);
        tally->falls += readings.value[0] <= tally->previous;
        tally->previous = readings.value[0];
        tally->percents += readings.percent;
        tally->bare_numbers +=
            !readings.percent && readings.value[0] != 0 && readings.value[1] != 0;
    } else if (dl_cell_is_missing(cell)) {
        tally->missing++;
        return true;
    } else {
        readings = dl_cell_dates(cell);
        if (!sight_readings(tally, &tally->dates, &readings, cell, line)) {
            add_word(tally, cell, line);
        }
    }
    return (tally->too_many_levels || count_level(tally, cell, most_categories)) &&
           !tally->sketch.arena.failed;
}

enum dl_type dl_tally_type(const struct dl_tally *tally) {
    size_t numbers = tally->numbers.all.count;
    size_t dates = tally->dates.all.count;
    size_t words = tally->words.count;
    if (numbers + dates + words == 0) {
        return DL_TYPE_EMPTY;
    }
    if (words > 0 && tally->yes_no_words == words && tally->zeros_and_ones == numbers &&
        dates == 0) {
        return DL_TYPE_YES_NO;
    }
    bool is_wordy = tally->distinct_words >= FEWEST_MIXED_CATEGORIES && words > numbers + dates;
    if (numbers + dates > 0 && !is_wordy) {
        return dates > numbers ? DL_TYPE_DATE : DL_TYPE_NUMBER;
    }
    return tally->too_many_levels ? DL_TYPE_TEXT : DL_TYPE_CATEGORY;
}

unsigned dl_two_ways_choice(const struct dl_two_ways *ways) {
    return ways->only[0].count + ways->only[1].count == 0
               ? NO_CHOICE
               : ways->only[1].count > ways->only[0].count;
}

static unsigned settle(const struct dl_two_ways *ways, unsigned fallback) {
    unsigned own = dl_two_ways_choice(ways);
    if (own != NO_CHOICE) {
        return own;
    }
    return fallback == NO_CHOICE && ways->differing.count == 0 ? 0 : fallback;
}

static void warn_of_unreadable_cells(struct dl_warnings *warnings,
                                     const struct dl_column_profile *column,
                                     const struct dl_tally *tally) {
    bool is_date = column->type == DL_TYPE_DATE;
    const struct dl_two_ways *ways = is_date ? &tally->dates : &tally->numbers;
    unsigned choice = is_date ? (unsigned)column->date_order : (unsigned)column->decimal;
    const struct dl_sightings *strays = &tally->words;
    strays = strays->count ? strays : &(is_date ? &tally->numbers : &tally->dates)->all;
    strays = strays->count || choice == NO_CHOICE ? strays : &ways->only[!choice];
    if (strays->count > 0) {
        dl_warn(
            warnings, is_date ? "not_a_date" : "not_a_number",
            "Column \"%s\" holds %s, but %zu of its cells cannot be read as one, the first being "
            "\"%s\" on line %zu. A job cannot use the column until those are corrected, or it is "
            "uploaded with missing=WORD or types=COLUMN:category.",
            column->name, is_date ? "dates" : "numbers", strays->count, strays->example,
            strays->line);
    } else if (choice == NO_CHOICE) {
        dl_warn(warnings, is_date ? "ambiguous_date" : "ambiguous_number",
                "In column \"%s\", \"%s\" on line %zu %s", column->name, ways->differing.example,
                ways->differing.line, is_date ? DL_AMBIGUOUS_DATE : DL_AMBIGUOUS_NUMBER);
    } else if (tally->percents > 0 && tally->bare_numbers > 0) {
        dl_warn(
            warnings, "mixed_units",
            "Only some numbers in column \"%s\" have a percent sign. A job cannot use the column "
            "until all or none do.",
            column->name);
    }
}

static void list_top(struct dl_column_profile *column, struct dl_arena *arena,
                     const struct dl_tally *tally) {
    char *const *labels = tally->levels.labels;
    double counts[DL_MAX_CATEGORIES] = {0};
    bool is_yes_no = column->type == DL_TYPE_YES_NO;
    for (size_t level = 0; level < tally->levels.count; level++) {
        int answer = is_yes_no ? dl_cell_yes_no(dl_text_of(labels[level])) : -1;
        counts[is_yes_no ? answer == 1 : level] += tally->level_counts[level];
    }
    size_t top[DL_MOST_TOP];
    column->top_count = dl_top_scores(top, DL_MOST_TOP, counts, dl_max(tally->levels.count, 2), 0);
    for (size_t i = 0; i < column->top_count; i++) {
        const char *label = is_yes_no ? (const char *[]){"no", "yes"}[top[i]] : labels[top[i]];
        column->top[i] = (struct dl_named){dl_arena_text(arena, dl_text_of(label)), counts[top[i]]};
    }
    column->distinct = is_yes_no ? column->top_count : tally->levels.count;
}

/* Its values hardly repeat, and are words, or whole numbers that rise, fill their range or are
 * huge. */
static bool seems_identifier(const struct dl_column_profile *column, const struct dl_tally *tally,
                             size_t rows) {
    if (rows < FEWEST_ROWS_FOR_IDENTIFIER || (double)column->distinct < 0.95 * (double)rows) {
        return false;
    }
    double low = tally->sketch.low[0];
    bool counts = tally->falls <= 1 || tally->sketch.high[0] - low < 2 * (double)rows || low > 1e11;
    return column->type == DL_TYPE_NUMBER ? !tally->has_fractions && counts
                                          : column->type != DL_TYPE_DATE;
}

void dl_tally_conclude(struct dl_column_profile *column, struct dl_profile *profile,
                       struct dl_tally *tally, const struct dl_reading *fallback) {
    column->missing = tally->missing;
    column->decimal = settle(&tally->numbers, fallback->decimal);
    column->date_order = settle(&tally->dates, fallback->date_order);
    column->distinct = dl_min(dl_sketch_distinct(&tally->sketch), profile->rows - tally->missing);
    profile->arena.failed |= tally->sketch.arena.failed;
    if (dl_type_is_ordered(column->type)) {
        unsigned choice =
            column->type == DL_TYPE_DATE ? (unsigned)column->date_order : (unsigned)column->decimal;
        /* No figures are better than wrong ones. */
        tally->sketch.sample_count *= choice != NO_CHOICE;
        dl_sketch_quantiles(column->quantiles, &tally->sketch, choice % 2);
        warn_of_unreadable_cells(&profile->warnings, column, tally);
    } else if (column->type == DL_TYPE_CATEGORY || column->type == DL_TYPE_YES_NO) {
        list_top(column, &profile->arena, tally);
    }
    column->is_identifier = seems_identifier(column, tally, profile->rows);
}

void dl_tally_release(struct dl_tally *tally) {
    dl_levels_release(&tally->levels);
    dl_arena_release(&tally->sketch.arena);
}
