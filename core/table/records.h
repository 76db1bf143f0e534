/* Splits delimited text into records, as its bytes arrive. One thread at a time. */
#ifndef DL_TABLE_RECORDS_H
#define DL_TABLE_RECORDS_H

#include "core/base/buffer.h"
#include "core/table/limits.h"

/* Borrowed for the length of the callback. */
struct dl_record {
    /* [count], trimmed, valid UTF-8. Those that are not empty lie in order in one run of bytes. */
    const struct dl_text *cells;
    size_t count;  /* 0 for an empty line */
    size_t filled; /* cells that are not empty */
    size_t line;   /* where it starts, from 1 */
};

/* Its count of cells, without the empty ones at the end. */
static inline size_t dl_record_used_width(const struct dl_record *record) {
    size_t width = record->count;
    while (width > 0 && record->cells[width - 1].size == 0) {
        width--;
    }
    return width;
}

typedef enum dl_status dl_record_sink(const struct dl_record *record, void *payload,
                                      struct dl_error *error);

struct dl_records;

/* NULL without memory. */
struct dl_records *dl_records_create(char separator, const struct dl_limits *limits,
                                     dl_record_sink *sink, void *payload);

/* Pieces may be cut anywhere, except inside a leading byte-order mark. After a failure, here or in
 * the sink, only destroy may follow. */
enum dl_status dl_records_feed(struct dl_records *records, struct dl_text piece,
                               struct dl_error *error);
enum dl_status dl_records_finish(struct dl_records *records, struct dl_error *error);
void dl_records_destroy(struct dl_records *records);

/* The other direction: one field, in quotes. */
void dl_csv_append_quoted(struct dl_buffer *csv, struct dl_text field);

#endif
