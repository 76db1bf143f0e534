/* Reads delimited text as a header and rows of equal width. One thread at a time. */
#ifndef DL_TABLE_CSV_H
#define DL_TABLE_CSV_H

#include "core/table/dialect.h"
#include "core/table/records.h"

/* `header` may be NULL. Each row has exactly the header's count of cells; blank rows are skipped,
 * and the dialect's words for missing come as empty cells. */
struct dl_row_sink {
    dl_record_sink *header;
    dl_record_sink *row;
    void *payload;
};

struct dl_csv;

/* NULL without memory. */
struct dl_csv *dl_csv_create(const struct dl_dialect *dialect, const struct dl_limits *limits,
                             struct dl_row_sink sink);

/* As for dl_records. Finishing fails if there was no row. */
enum dl_status dl_csv_feed(struct dl_csv *csv, struct dl_text piece, struct dl_error *error);
enum dl_status dl_csv_finish(struct dl_csv *csv, struct dl_error *error);

struct dl_csv_counts {
    size_t rows;
    size_t title_rows;
    size_t blank_rows;
};

struct dl_csv_counts dl_csv_counts(const struct dl_csv *csv);
void dl_csv_destroy(struct dl_csv *csv);

#endif
