/* /v1/datasets/{id}/rows, the table as it was read, and /source, the bytes as they came. */
#include "core/table/csv.h"
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/store/datasets.h"

#include <math.h>

enum { DEFAULT_PAGE = 100, EXACT_DIGITS = 15 };

struct listing {
    struct dl_profile profile;
    struct blob_reader reader;
    struct dl_csv *csv;
    struct row_writer writer;
    size_t row; /* the last one read */
    size_t after;
    size_t end;
};

static void release_listing(void *state) {
    struct listing *listing = state;
    dl_csv_destroy(listing->csv);
    dl_buffer_release(&listing->reader.chunk);
    dl_profile_release(&listing->profile);
}

static struct listing *listing_of(struct http_request *request) {
    return http_state(request, sizeof(struct listing), release_listing);
}

/* Whether a cell is a code such as 007, or a longer one than a number can hold. */
static bool is_code(struct dl_text cell) {
    size_t digits = 0;
    while (digits < cell.size && cell.bytes[digits] >= '0' && cell.bytes[digits] <= '9') {
        digits++;
    }
    return digits == cell.size && (digits > EXACT_DIGITS || (digits > 1 && *cell.bytes == '0'));
}

/* A cell that a job could not read is shown as it was typed. */
static void write_cell(struct row_writer *writer, const struct dl_column_profile *profile,
                       struct dl_text cell) {
    double value = NAN;
    struct dl_column column = {.name = "",
                               .type = profile->type,
                               .decimal = profile->decimal,
                               .date_order = profile->date_order,
                               .values = &value};
    struct dl_error ignored;
    bool is_typed = profile->type <= DL_TYPE_YES_NO && !is_code(cell) &&
                    dl_column_read(&column, 0, cell, &ignored) == DL_OK;
    if (profile->type == DL_TYPE_TEXT ? cell.size == 0 : dl_cell_is_missing(cell)) {
        rows_text(writer, NULL);
    } else if (!is_typed) {
        rows_run_of_text(writer, cell);
    } else if (profile->type == DL_TYPE_NUMBER) {
        rows_exact_number(writer, value);
    } else {
        rows_text(writer, profile->type == DL_TYPE_DATE
                              ? dl_date_format(value).text
                              : (const char *[]){"no", "yes"}[value == 1]);
    }
}

static enum dl_status write_row(const struct dl_record *record, void *payload,
                                struct dl_error *error) {
    (void)error;
    struct listing *listing = payload;
    if (++listing->row > listing->after && listing->row <= listing->end) {
        rows_number(&listing->writer, (double)listing->row);
        for (size_t i = 0; i < listing->profile.column_count; i++) {
            const struct dl_column_profile *column = &listing->profile.columns[i];
            write_cell(&listing->writer, column, record->cells[column->position]);
        }
    }
    return DL_OK;
}

static enum dl_status send_rows(struct http_request *request, struct dl_error *error) {
    struct listing *listing = listing_of(request);
    const char *content_type = rows_content_type(&listing->writer);
    if (listing->after < listing->end) {
        if (blob_read(&listing->reader, error) != DL_OK) {
            return error->status;
        }
        struct dl_text chunk = dl_buffer_text(&listing->reader.chunk);
        if (chunk.size ? dl_csv_feed(listing->csv, chunk, error)
                       : dl_csv_finish(listing->csv, error)) {
            return error->status;
        }
        if (listing->row < listing->end && chunk.size == 0) {
            return DL_FAIL(error, DL_NOT_FOUND, "not_found", "The dataset was just deleted.");
        }
        if (listing->row < listing->end) {
            return http_stream(request, content_type, send_rows, error);
        }
    }
    rows_end(&listing->writer, listing->end < listing->profile.rows);
    return http_reply(request, 200, content_type, error);
}

/* The row's number comes first, under a name that no column has. */
static const char **name_columns(struct dl_profile *profile) {
    static const char choices[] = "________row";
    const char **names = dl_arena_array(&profile->arena, profile->column_count + 2, sizeof *names);
    for (size_t i = 0; names && i < profile->column_count; i++) {
        names[i + 1] = profile->columns[i].name;
    }
    for (const char *name = strchr(choices, 'r'); names && name >= choices && !*names; name--) {
        *names = name == choices || !dl_profile_find(profile, name) ? name : NULL;
    }
    return names;
}

enum dl_status datasets_rows(struct http_request *request, struct dl_error *error) {
    struct listing *listing = listing_of(request);
    bool csv = false;
    if (!listing) {
        return dl_fail_memory(error);
    }
    if (query_wants_csv(&csv, request, error) != DL_OK) {
        return error->status;
    }
    size_t limit = csv ? DL_MAX_ROWS : DEFAULT_PAGE;
    if (query_count(&limit, request, "limit", 1, DL_MAX_ROWS, error) ||
        query_count(&listing->after, request, "after", 0, DL_MAX_ROWS, error) ||
        dataset_open(&listing->profile, &listing->reader, api_of(request)->db,
                     http_path_id(request), error)) {
        return error->status;
    }
    listing->end = dl_min(listing->after + limit, listing->profile.rows);
    listing->csv = dl_csv_create(&listing->profile.dialect, &DL_WIDEST_LIMITS,
                                 (struct dl_row_sink){NULL, write_row, listing});
    const char **names = name_columns(&listing->profile);
    if (!listing->csv || !names) {
        return dl_fail_memory(error);
    }
    listing->writer = rows_begin(http_output(request), csv, names);
    return send_rows(request, error);
}

static enum dl_status send_source(struct http_request *request, struct dl_error *error) {
    static const char content_type[] = "application/octet-stream";
    struct listing *listing = listing_of(request);
    const struct dl_buffer *chunk = &listing->reader.chunk;
    if (blob_read(&listing->reader, error) != DL_OK) {
        return error->status;
    }
    if (chunk->size == 0) {
        return DL_FAIL(error, DL_NOT_FOUND, "not_found", "The dataset was just deleted.");
    }
    dl_buffer_append(http_output(request), chunk->bytes, chunk->size);
    return (size_t)listing->reader.position + chunk->size < listing->end
               ? http_stream(request, content_type, send_source, error)
               : http_reply(request, 200, content_type, error);
}

enum dl_status datasets_source(struct http_request *request, struct dl_error *error) {
    struct listing *listing = listing_of(request);
    if (!listing) {
        return dl_fail_memory(error);
    }
    if (dataset_open_source(&listing->reader, &listing->end, api_of(request)->db,
                            http_path_id(request), error)) {
        return error->status;
    }
    http_set_header(request, "Content-Disposition", "attachment");
    return send_source(request, error);
}
