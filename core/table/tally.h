/* Counts what one column holds, in fixed memory, and decides its type. One thread at a time. */
#ifndef DL_TABLE_TALLY_H
#define DL_TABLE_TALLY_H

#include "core/table/levels.h"
#include "core/table/profile.h"
#include "core/table/reading.h"

/* How many cells of some kind there were, and the first of them. */
struct dl_sightings {
    size_t count;
    size_t line;
    char example[64];
};

/* Cells that can be read in two ways: numbers by their decimal mark, and dates by their order. */
struct dl_two_ways {
    struct dl_sightings all;
    struct dl_sightings only[2];
    struct dl_sightings differing;
};

/* Starts zeroed. It shares no cache line, as other threads fill its neighbours. */
struct dl_tally {
    _Alignas(64) size_t missing;
    struct dl_two_ways numbers;
    struct dl_two_ways dates;
    struct dl_sightings words;
    size_t distinct_words;
    size_t yes_no_words;
    size_t zeros_and_ones;
    bool has_fractions;
    size_t falls; /* numbers that are no larger than the one before */
    double previous;
    size_t percents;
    size_t bare_numbers; /* other than zero, which is the same with a percent sign or without */
    struct dl_sketch sketch;
    struct dl_levels levels; /* of every cell, as typed, until there are too many */
    uint32_t *level_counts;
    bool too_many_levels;
};

/* False without memory. */
bool dl_tally_add(struct dl_tally *tally, struct dl_text cell, size_t line, size_t most_categories);

enum dl_type dl_tally_type(const struct dl_tally *tally);

/* Which reading the cells themselves show: 0, 1, or 2 if they do not. */
unsigned dl_two_ways_choice(const struct dl_two_ways *ways);

/* Fills in a column that has its name, position and type, and warns of cells that a job would
 * refuse. `fallback` has the decimal mark and the order of dates for a column that does not show
 * its own. */
void dl_tally_conclude(struct dl_column_profile *column, struct dl_profile *profile,
                       struct dl_tally *tally, const struct dl_reading *fallback);

void dl_tally_release(struct dl_tally *tally);

#endif
