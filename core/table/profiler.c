#include "core/table/profiler.h"

#include "core/table/csv.h"
#include "core/table/limits.h"
#include "core/table/tally.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct dl_profiler {
    struct dl_csv *csv; /* NULL until the first piece shows the dialect */
    enum dl_decimal decimal;
    struct dl_profile profile;
    struct dl_tally *tallies; /* [width] */
    size_t width;
};

static enum dl_status take_header(const struct dl_record *header, void *payload,
                                  struct dl_error *error) {
    struct dl_profiler *profiler = payload;
    struct dl_profile *profile = &profiler->profile;
    profile->columns = dl_arena_array(&profile->arena, header->count, sizeof *profile->columns);
    profiler->tallies = calloc(header->count, sizeof *profiler->tallies);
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
    if (numbers == header->filled) {
        dl_error_set(error, DL_INVALID, "no_header",
                     "Line %zu holds only numbers. Start the table with a row of column names.",
                     header->line);
        return dl_error_at_line(error, header->line, 0);
    }
    return profile->arena.failed ? dl_fail_memory(error) : DL_OK;
}

static enum dl_status take_row(const struct dl_record *row, void *payload, struct dl_error *error) {
    struct dl_profiler *profiler = payload;
    profiler->profile.rows++;
    for (size_t i = 0; i < row->count; i++) {
        if (!dl_tally_add(&profiler->tallies[i], row->cells[i], row->line)) {
            return dl_fail_memory(error);
        }
    }
    return DL_OK;
}

struct dl_profiler *dl_profiler_create(enum dl_decimal decimal) {
    struct dl_profiler *profiler = calloc(1, sizeof *profiler);
    if (profiler) {
        profiler->decimal = decimal;
    }
    return profiler;
}

enum dl_status dl_profiler_feed(struct dl_profiler *profiler, struct dl_text piece,
                                struct dl_error *error) {
    if (!profiler->csv) {
        if (dl_dialect_detect(&profiler->profile.dialect, piece, error) != DL_OK) {
            return error->status;
        }
        profiler->csv = dl_csv_create(profiler->profile.dialect,
                                      (struct dl_row_sink){take_header, take_row, profiler});
        if (!profiler->csv) {
            return dl_fail_memory(error);
        }
    }
    return dl_csv_feed(profiler->csv, piece, error);
}

/* The decimal mark for a column that does not show its own. */
static enum dl_decimal decimal_for(const struct dl_profiler *profiler,
                                   const struct dl_tally *tally) {
    if (profiler->decimal != DL_DECIMAL_UNKNOWN) {
        return profiler->decimal;
    }
    bool shown[DL_DECIMAL_UNKNOWN + 1] = {false};
    for (size_t i = 0; i < profiler->width; i++) {
        shown[dl_tally_decimal(&profiler->tallies[i])] = true;
    }
    if (shown[DL_DECIMAL_POINT] != shown[DL_DECIMAL_COMMA]) {
        return shown[DL_DECIMAL_POINT] ? DL_DECIMAL_POINT : DL_DECIMAL_COMMA;
    }
    /* Semicolons are the sign of a country that writes decimal commas. Elsewhere, 1.234 is plain.
     */
    bool plain = !shown[DL_DECIMAL_COMMA] && profiler->profile.dialect.separator != ';' &&
                 !strchr(tally->two_readings.example, ',');
    return plain ? DL_DECIMAL_POINT : DL_DECIMAL_UNKNOWN;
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

static enum dl_status conclude_columns(struct dl_profiler *profiler, struct dl_error *error) {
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
        dl_tally_conclude(column, &profile->warnings, tally, decimal_for(profiler, tally));
    }
    return DL_OK;
}

enum dl_status dl_profiler_finish(struct dl_profile *profile, struct dl_profiler *profiler,
                                  struct dl_error *error) {
    if ((!profiler->csv && dl_profiler_feed(profiler, dl_text_of(""), error) != DL_OK) ||
        dl_csv_finish(profiler->csv, error) != DL_OK ||
        conclude_columns(profiler, error) != DL_OK) {
        return error->status;
    }
    size_t titles = dl_csv_title_rows(profiler->csv);
    size_t blanks = dl_csv_blank_rows(profiler->csv);
    if (titles + blanks > 0) {
        dl_warn(&profiler->profile.warnings, "rows_skipped",
                "Skipped %zu empty row(s), and %zu row(s) of text above the header.", blanks,
                titles);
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
    free(profiler->tallies);
    dl_profile_release(&profiler->profile);
    dl_csv_destroy(profiler->csv);
    free(profiler);
}

enum dl_status dl_profile_text(struct dl_profile *profile, struct dl_text file,
                               enum dl_decimal decimal, struct dl_error *error) {
    struct dl_profiler *profiler = dl_profiler_create(decimal);
    enum dl_status status =
        profiler ? dl_profiler_feed(profiler, file, error) : dl_fail_memory(error);
    if (status == DL_OK) {
        status = dl_profiler_finish(profile, profiler, error);
    }
    dl_profiler_destroy(profiler);
    return status;
}
