/* Counts what one column holds, in fixed memory, and decides its type. One thread at a time. */
#ifndef DL_TABLE_TALLY_H
#define DL_TABLE_TALLY_H

#include "core/table/levels.h"
#include "core/table/profile.h"

/* How many cells of some kind there were, and the first of them. */
struct dl_sightings {
    size_t count;
    size_t line;
    char example[64];
};

/* Starts zeroed. */
struct dl_tally {
    size_t missing;
    size_t numbers;
    size_t zeros_and_ones;
    size_t percents;
    size_t bare_numbers; /* other than zero, which is the same with a percent sign or without */
    size_t yes_no_words;
    struct dl_sightings words;
    struct dl_sightings only_with[2]; /* numbers under that decimal mark alone */
    struct dl_sightings two_readings;
    struct dl_levels levels;
    bool too_many_levels;
};

/* False without memory. */
bool dl_tally_add(struct dl_tally *tally, struct dl_text cell, size_t line);

/* The decimal mark that the column's own cells show, if they do. */
enum dl_decimal dl_tally_decimal(const struct dl_tally *tally);

/* Fills all of `column` but its name and position, and warns of cells that a job would refuse.
 * `fallback` is the decimal mark for a column that does not show its own. */
void dl_tally_conclude(struct dl_column_profile *column, struct dl_warnings *warnings,
                       const struct dl_tally *tally, enum dl_decimal fallback);

void dl_tally_release(struct dl_tally *tally);

#endif
