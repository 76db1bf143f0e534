/* Works out how a delimited file is laid out, from its first bytes. Any thread may call. */
#ifndef DL_TABLE_DIALECT_H
#define DL_TABLE_DIALECT_H

#include "core/base/error.h"
#include "core/base/text.h"

struct dl_dialect {
    char separator;
    size_t header_line; /* from 1; what stands above it is a title */
};

/* `head` is the whole file, or enough of it to hold a few rows. Refuses the formats that are
 * mistaken for CSV, by name. */
enum dl_status dl_dialect_detect(struct dl_dialect *dialect, struct dl_text head,
                                 struct dl_error *error);

#endif
