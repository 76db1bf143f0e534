#include "core/table/profiler.h"

#include "core/table/limits.h"
#include "core/table/relay.h"
#include "core/table/tally.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct dl_profiler {
    struct dl_relay *relay; /* NULL until the first piece shows the dialect */
    struct dl_reading reading;
    struct dl_profile profile;
    struct dl_arena arena;
    struct dl_tally *tallies; /* [width] */
    size_t width;
    struct dl_cores cores; /* its own, so that a busy server takes uploads no slower */
};

static enum dl_status take_header(const struct dl_record *header, void *payload,
                                  struct dl_error *error) {
    struct dl_profiler *profiler = payload;
    struct dl_profile *profile = &profiler->profile;
    profile->columns = dl_arena_array(&profile->arena, header->count, sizeof *profile->columns);
    profiler->tallies = dl_arena_array(&profiler->arena, header->count, sizeof *profiler->tallies);
    if (!profile->columns || !profiler->tallies) {
        return dl_fail_memory(error);
    }
    profiler->width = header->count;
    size_t numbers = 0;
    for (size_t i = 0; i < header->count; i++) {
        struct dl_text name = header->cells[i];
        if (name.size > DL_MAX_NAME_BYTES) {
            dl_error_set(error, DL_TOO_LARGE, "name_too_long",
                         "The name of column %zu is longer than the limit of %d bytes.", i + 1,
                         DL_MAX_NAME_BYTES);
            return dl_error_at_line(error, header->line, i + 1);
        }
        struct dl_readings readings = dl_cell_numbers(name);
        numbers += !isnan(readings.value[0]) || !isnan(readings.value[1]);
        profile->columns[i].name = dl_arena_text(&profile->arena, name);
        profile->columns[i].position = i;
    }
    if (numbers == header->filled && profiler->reading.header_line == 0) {
        dl_error_set(error, DL_INVALID, "no_header",
                     "Line %zu holds only numbers. Start the table with a row of column names.",
                     header->line);
        return dl_error_at_line(error, header->line, 0);
    }
    return profile->arena.failed ? dl_fail_memory(error) : DL_OK;
}

static enum dl_status take_cell(const struct dl_cell *cell, void *payload, struct dl_error *error) {
    const struct dl_profiler *profiler = payload;
    return dl_tally_add(&profiler->tallies[cell->column], cell->text, cell->line,
                        profiler->reading.limits.categories)
               ? DL_OK
               : dl_fail_memory(error);
}

struct dl_profiler *dl_profiler_create(const struct dl_reading *reading) {
    struct dl_profiler *profiler = calloc(1, sizeof *profiler);
    if (profiler) {
        profiler->reading = *reading;
        profiler->cores = (struct dl_cores){.total = 2, .busy = 1};
    }
    return profiler;
}

enum dl_status dl_profiler_feed(struct dl_profiler *profiler, struct dl_text piece,
                                struct dl_error *error) {
    if (!profiler->relay) {
        if (dl_dialect_detect(&profiler->profile.dialect, piece, &profiler->reading, error) !=
            DL_OK) {
            return error->status;
        }
        profiler->relay = dl_relay_create(
            &profiler->profile.dialect, &profiler->reading.limits,
            (struct dl_cell_sink){take_header, take_cell, profiler, .cores = &profiler->cores});
        if (!profiler->relay) {
            return dl_fail_memory(error);
        }
    }
    return dl_relay_feed(profiler->relay, piece, error);
}

/* The readings that the file's columns of that type show, as a bit for each. */
static unsigned readings_shown(const struct dl_profiler *profiler, enum dl_type type) {
    unsigned shown = 0;
    for (const struct dl_tally *tally = profiler->tallies;
         tally < profiler->tallies + profiler->width; tally++) {
        if (dl_tally_type(tally) == type) {
            shown |=
                1U << dl_two_ways_choice(type == DL_TYPE_DATE ? &tally->dates : &tally->numbers);
        }
    }
    return shown & 3;
}

/* How to read a column that does not show it: as the user says, or else as the other columns agree.
 */
static struct dl_reading fallback_for(const struct dl_profiler *profiler,
                                      const struct dl_tally *tally, unsigned marks,
                                      unsigned orders) {
    struct dl_reading reading = profiler->reading;
    if (reading.date_order == DL_ORDER_UNKNOWN && (orders == 1 || orders == 2)) {
        reading.date_order = orders / 2;
    }
    if (reading.decimal == DL_DECIMAL_UNKNOWN && (marks == 1 || marks == 2)) {
        reading.decimal = marks / 2;
    }
    /* Semicolons are the sign of a country that writes decimal commas. Elsewhere, 1.234 is plain.
     */
    if (reading.decimal == DL_DECIMAL_UNKNOWN && marks == 0 &&
        profiler->profile.dialect.separator != ';' &&
        !strchr(tally->numbers.differing.example, ',')) {
        reading.decimal = DL_DECIMAL_POINT;
    }
    return reading;
}

/* Applies a list such as "zip:category,age:number". */
static enum dl_status set_types(struct dl_profiler *profiler, struct dl_error *error) {
    struct dl_profile *profile = &profiler->profile;
    struct dl_text list = dl_text_of(profiler->reading.types ? profiler->reading.types : "");
    for (struct dl_text item; dl_text_take_item(&item, &list, ',');) {
        char name[2 * DL_MAX_NAME_BYTES];
        dl_text_copy(name, sizeof name, item);
        char *colon = strrchr(name, ':');
        int type = colon ? dl_text_index(colon + 1, dl_type_names, DL_TYPE_EMPTY) : -1;
        if (type < 0) {
            return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                           "types must be a list such as zip:category,age:number. The types are "
                           "number, date, yes_no, category and text.");
        }
        *colon = '\0';
        const struct dl_column_profile *found = dl_profile_find(profile, name);
        if (!found) {
            return dl_profile_fail_unknown(profile, name, error);
        }
        if (type == DL_TYPE_CATEGORY && profiler->tallies[found->position].too_many_levels) {
            return DL_FAIL(error, DL_INVALID, "too_many_categories",
                           "Column \"%s\" is past the limit of %zu categories of %d bytes each.",
                           name, profiler->reading.limits.categories, DL_MAX_NAME_BYTES);
        }
        profile->columns[found - profile->columns].type = (enum dl_type)type;
    }
    return DL_OK;
}

/* Renames `column` if it has no name, or has that of an earlier one. False without memory. */
static bool give_distinct_name(struct dl_profile *profile, struct dl_column_profile *column) {
    if (*column->name && dl_profile_find(profile, column->name) == column) {
        return true;
    }
    char name[DL_MAX_NAME_BYTES];
    struct dl_text stem = dl_text_of(*column->name ? column->name : "column");
    size_t suffix = *column->name ? 2 : column->position + 1;
    do {
        snprintf(name, sizeof name, "%.*s_%zu", dl_text_excerpt(stem), stem.bytes, suffix++);
    } while (dl_profile_find(profile, name));
    dl_warn(&profile->warnings, "column_renamed", "Column %zu %s, so it is called \"%s\".",
            column->position + 1, *column->name ? "repeats an earlier name" : "has no name", name);
    column->name = dl_arena_text(&profile->arena, dl_text_of(name));
    return column->name != NULL;
}

static enum dl_status conclude_columns(struct dl_profiler *profiler, json_t *codes,
                                       struct dl_error *error) {
    struct dl_profile *profile = &profiler->profile;
    for (size_t i = 0; i < profiler->width; i++) {
        /* A column with no name and no values is what a spare separator leaves. */
        if (*profile->columns[i].name || profiler->tallies[i].missing < profile->rows) {
            profile->columns[profile->column_count++] = profile->columns[i];
        }
    }
    for (size_t i = 0; i < profile->column_count; i++) {
        struct dl_column_profile *column = &profile->columns[i];
        const struct dl_tally *tally = &profiler->tallies[column->position];
        if (!give_distinct_name(profile, column)) {
            return dl_fail_memory(error);
        }
        dl_profile_set_codes(column, &profile->arena, json_object_get(codes, column->name));
        column->type = dl_tally_type(tally);
        /* Labels such as "0" and "1 to 5" are categories, however they look. */
        if (column->code_count > 0 && column->type != DL_TYPE_YES_NO && tally->words.count > 0 &&
            !tally->too_many_levels) {
            column->type = DL_TYPE_CATEGORY;
        }
    }
    if (set_types(profiler, error) != DL_OK) {
        return error->status;
    }
    unsigned marks = readings_shown(profiler, DL_TYPE_NUMBER);
    unsigned orders = readings_shown(profiler, DL_TYPE_DATE);
    for (struct dl_column_profile *column = profile->columns;
         column < profile->columns + profile->column_count; column++) {
        struct dl_tally *tally = &profiler->tallies[column->position];
        struct dl_reading fallback = fallback_for(profiler, tally, marks, orders);
        dl_tally_conclude(column, profile, tally, &fallback);
    }
    return profile->arena.failed ? dl_fail_memory(error) : DL_OK;
}

enum dl_status dl_profiler_finish(struct dl_profile *profile, struct dl_profiler *profiler,
                                  json_t *codes, struct dl_error *error) {
    if ((!profiler->relay && dl_profiler_feed(profiler, dl_text_of(""), error) != DL_OK) ||
        dl_relay_finish(profiler->relay, error) != DL_OK) {
        return error->status;
    }
    struct dl_csv_counts counts = dl_relay_counts(profiler->relay);
    profiler->profile.rows = counts.rows;
    if (conclude_columns(profiler, codes, error) != DL_OK) {
        return error->status;
    }
    if (counts.title_rows + counts.blank_rows > 0) {
        dl_warn(&profiler->profile.warnings, "rows_skipped",
                "Skipped %zu empty row(s), and %zu row(s) of text above the header.",
                counts.blank_rows, counts.title_rows);
    }
    *profile = profiler->profile;
    profiler->profile = (struct dl_profile){0};
    return DL_OK;
}

void dl_profiler_destroy(struct dl_profiler *profiler) {
    if (!profiler) {
        return;
    }
    for (size_t i = 0; i < profiler->width; i++) {
        dl_tally_release(&profiler->tallies[i]);
    }
    dl_arena_release(&profiler->arena);
    dl_profile_release(&profiler->profile);
    dl_relay_destroy(profiler->relay);
    free(profiler);
}
