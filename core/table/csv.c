#include "core/table/csv.h"

#include "core/table/limits.h"

#include <stdlib.h>
#include <strings.h>

struct dl_csv {
    struct dl_records *records;
    struct dl_row_sink sink;
    struct dl_dialect dialect;
    size_t most_rows;
    size_t width;       /* 0 until the header is read */
    size_t named_width; /* without the nameless cells that trailing separators leave */
    struct dl_csv_counts counts;
    struct dl_text padded[DL_MAX_COLUMNS + 1];
};

/* In any case; and a code such as -99 also as -99.0. */
static bool means_missing(const struct dl_dialect *dialect, struct dl_text cell) {
    struct dl_text words = dl_text_of(dialect->missing);
    for (struct dl_text word; dl_text_take_item(&word, &words, ',');) {
        if (word.size > 0 && word.size <= cell.size &&
            strncasecmp(word.bytes, cell.bytes, word.size) == 0 &&
            (word.size == cell.size ||
             dl_cell_numbers(word).value[0] == dl_cell_numbers(cell).value[0])) {
            return true;
        }
    }
    return false;
}

static enum dl_status take_row(struct dl_csv *csv, const struct dl_record *record,
                               struct dl_error *error) {
    if (record->count < csv->named_width || dl_record_used_width(record) > csv->width) {
        dl_error_set(error, DL_INVALID, "ragged_row",
                     "Line %zu has %zu fields, but the header has %zu. %s", record->line,
                     record->count, csv->width,
                     record->count < csv->width
                         ? "Give every column a field, an empty one where the value is missing."
                         : "Put quotes around any value that contains the separator.");
        return dl_error_at_line(error, record->line, dl_min(record->count, csv->width) + 1);
    }
    if (++csv->counts.rows > csv->most_rows) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_many_rows",
                       "The table has more than the limit of %zu rows.", csv->most_rows);
    }
    struct dl_record row = *record;
    row.count = csv->width;
    if (record->count < csv->width || *csv->dialect.missing) {
        for (size_t i = 0; i < csv->width; i++) {
            bool is_given = i < record->count && !means_missing(&csv->dialect, record->cells[i]);
            csv->padded[i] = is_given ? record->cells[i] : dl_text_of("");
        }
        row.cells = csv->padded;
    }
    return csv->sink.row(&row, csv->sink.payload, error);
}

static enum dl_status take_record(const struct dl_record *record, void *payload,
                                  struct dl_error *error) {
    struct dl_csv *csv = payload;
    if (record->filled == 0) {
        csv->counts.blank_rows++;
        return DL_OK;
    }
    if (record->line < csv->dialect.header_line) {
        csv->counts.title_rows++;
        return DL_OK;
    }
    if (csv->width > 0) {
        return take_row(csv, record, error);
    }
    csv->width = record->count;
    csv->named_width = dl_record_used_width(record);
    return csv->sink.header ? csv->sink.header(record, csv->sink.payload, error) : DL_OK;
}

struct dl_csv *dl_csv_create(const struct dl_dialect *dialect, const struct dl_limits *limits,
                             struct dl_row_sink sink) {
    struct dl_csv *csv = calloc(1, sizeof *csv);
    if (!csv) {
        return NULL;
    }
    csv->sink = sink;
    csv->dialect = *dialect;
    csv->most_rows = limits->rows;
    csv->records = dl_records_create(dialect->separator, limits, take_record, csv);
    if (!csv->records) {
        free(csv);
        return NULL;
    }
    return csv;
}

enum dl_status dl_csv_feed(struct dl_csv *csv, struct dl_text piece, struct dl_error *error) {
    return dl_records_feed(csv->records, piece, error);
}

enum dl_status dl_csv_finish(struct dl_csv *csv, struct dl_error *error) {
    enum dl_status status = dl_records_finish(csv->records, error);
    if (status == DL_OK && csv->counts.rows == 0) {
        dl_error_set(error, DL_INVALID, "no_rows", "The table has no rows below its header.");
        return dl_error_at_line(error, csv->dialect.header_line, 0);
    }
    return status;
}

struct dl_csv_counts dl_csv_counts(const struct dl_csv *csv) {
    return csv->counts;
}

void dl_csv_destroy(struct dl_csv *csv) {
    if (csv) {
        dl_records_destroy(csv->records);
        free(csv);
    }
}
