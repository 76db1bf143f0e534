/* Works out how a delimited file is laid out, from its first bytes. Any thread may call. */
#ifndef DL_TABLE_DIALECT_H
#define DL_TABLE_DIALECT_H

#include "core/base/error.h"
#include "core/table/reading.h"

struct dl_dialect {
    char separator;
    size_t header_line; /* from 1; what stands above it is a title */
    char missing[256];  /* further words for missing, with commas between */
};

/* `head` is the whole file, or enough of it to hold a few rows. What `reading` gives is not
 * guessed. */
enum dl_status dl_dialect_detect(struct dl_dialect *dialect, struct dl_text head,
                                 const struct dl_reading *reading, struct dl_error *error);

/* Names the formats that are mistaken for tables that we read. */
enum dl_status dl_dialect_refuse_other_formats(struct dl_text head, struct dl_error *error);

#endif
