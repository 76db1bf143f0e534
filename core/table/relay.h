/* Reads delimited text, and hands its cells on a piece late and a few columns at a time. So several
 * threads can take one piece's cells while another splits the next, and a wide table's columns each
 * stay in cache for many rows. One thread at a time may call. */
#ifndef DL_TABLE_RELAY_H
#define DL_TABLE_RELAY_H

#include "core/table/csv.h"
#include "core/table/source.h"

struct dl_cell {
    struct dl_text text;
    size_t column;
    size_t row;  /* among the data rows, from 0 */
    size_t line; /* of the file, from 1 */
};

/* All borrowed. Each column's cells come in order, but different columns' may come at once. */
struct dl_cell_sink {
    dl_record_sink *header; /* may be NULL */
    enum dl_status (*cell)(const struct dl_cell *cell, void *payload, struct dl_error *error);
    void *payload;
    const size_t *positions; /* [column_count], among the file's fields; NULL for every field */
    size_t column_count;
    struct dl_cores *cores; /* may be NULL */
};

struct dl_relay;

/* As for dl_csv. Of several faults, the first in the file is reported. */
struct dl_relay *dl_relay_create(const struct dl_dialect *dialect, const struct dl_limits *limits,
                                 struct dl_cell_sink sink);
enum dl_status dl_relay_feed(struct dl_relay *relay, struct dl_text piece, struct dl_error *error);
enum dl_status dl_relay_finish(struct dl_relay *relay, struct dl_error *error);

/* Feeds it a whole file, which any of its threads may ask `source` for, and finishes. */
enum dl_status dl_relay_drain(struct dl_relay *relay, struct dl_source source,
                              struct dl_error *error);

struct dl_csv_counts dl_relay_counts(const struct dl_relay *relay);
void dl_relay_destroy(struct dl_relay *relay);

#endif
