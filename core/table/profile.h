/* What one pass over a file taught us: enough to describe it, and to read it again as typed
 * columns. Threads may share a finished profile. */
#ifndef DL_TABLE_PROFILE_H
#define DL_TABLE_PROFILE_H

#include "core/base/warnings.h"
#include "core/table/dialect.h"
#include "core/table/sketch.h"
#include "core/table/table.h"

enum { DL_MOST_TOP = 10 };

struct dl_named {
    const char *name;
    double number;
};

struct dl_column_profile {
    const char *name; /* distinct within the table */
    size_t position;  /* among the file's fields, from 0 */
    enum dl_type type;
    enum dl_decimal decimal;
    enum dl_date_order date_order;
    size_t missing;
    size_t distinct;
    bool is_identifier; /* it seems to name rows, not to measure them */
    /* The numbers behind a statistics package's value labels. */
    struct dl_named *codes;
    size_t code_count;
    /* These describe the column to people, and are not read back. */
    double quantiles[DL_QUANTILE_COUNT];
    struct dl_named top[DL_MOST_TOP]; /* the commonest categories, with their counts */
    size_t top_count;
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

/* The error for a column that is not there, with the name that it is most likely a slip for. */
enum dl_status dl_profile_fail_unknown(const struct dl_profile *profile, const char *name,
                                       struct dl_error *error);

/* Sets the column's codes from {"LABEL": CODE}, which may be NULL. */
void dl_profile_set_codes(struct dl_column_profile *column, struct dl_arena *arena, json_t *codes);

/* The stored form, which is also what users see. NULL without memory. */
json_t *dl_profile_to_json(const struct dl_profile *profile);
/* Fills a zeroed profile, which the caller releases whether or not this succeeds. */
enum dl_status dl_profile_from_json(struct dl_profile *profile, json_t *json,
                                    struct dl_error *error);

void dl_profile_release(struct dl_profile *profile);

#endif
