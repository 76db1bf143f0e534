/* What one pass over a file taught us: enough to describe it, and to read it again as typed
 * columns. Threads may share a finished profile. */
#ifndef DL_TABLE_PROFILE_H
#define DL_TABLE_PROFILE_H

#include "core/base/warnings.h"
#include "core/table/cell.h"
#include "core/table/dialect.h"
#include "core/table/table.h"

struct dl_column_profile {
    const char *name; /* distinct within the table */
    size_t position;  /* among the file's fields, from 0 */
    enum dl_type type;
    enum dl_decimal decimal;
    size_t missing;
    size_t categories; /* of a DL_TYPE_CATEGORY column */
};

struct dl_profile {
    struct dl_arena arena;
    struct dl_dialect dialect;
    size_t rows;
    struct dl_column_profile *columns;
    size_t column_count;
    struct dl_warnings warnings;
};

/* Borrowed, or NULL. */
const struct dl_column_profile *dl_profile_find(const struct dl_profile *profile, const char *name);

/* The name that `name` is most likely a slip for, or NULL if none is close. */
const char *dl_profile_nearest(const struct dl_profile *profile, const char *name);

/* The stored form: {rows, separator, header_line, columns, warnings}. NULL without memory. */
json_t *dl_profile_to_json(const struct dl_profile *profile);
/* Fills a zeroed profile, which the caller releases whether or not this succeeds. */
enum dl_status dl_profile_from_json(struct dl_profile *profile, json_t *json,
                                    struct dl_error *error);

void dl_profile_release(struct dl_profile *profile);

#endif
