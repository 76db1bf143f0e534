/* The columns that a question names, read into a table and checked for their parts.
 * For the files that build a study. */
#ifndef DL_TABLE_CAST_H
#define DL_TABLE_CAST_H

#include "core/table/limits.h"
#include "core/table/load.h"
#include "core/table/roles.h"

/* Where each part stands in the table. */
enum { DL_CAST_OUTCOME, DL_CAST_TREATMENT, DL_CAST_COVARIATES };

struct dl_part {
    const struct dl_column_profile *column;
    const char *key;   /* the job's field that named it */
    enum dl_role role; /* DL_ROLE_COUNT for any but a covariate */
    size_t index;      /* within that field's list */
};

struct dl_cast {
    struct dl_table all;       /* the columns below, and then any weights and clusters */
    struct dl_table table;     /* a view of its outcome, treatment and covariates */
    struct dl_column *weights; /* in `all`, or NULL */
    struct dl_column *cluster;
    struct dl_part parts[DL_MAX_COLUMNS]; /* one for each column of `all` */
};

/* Fills a zeroed cast; the caller releases `all` either way. The covariates are ordered by role
 * and name. The treatment, and the outcome if it has two values, come out as ones and zeros. */
enum dl_status dl_cast_load(struct dl_cast *cast, struct dl_roles *roles,
                            const struct dl_profile *profile, struct dl_source source,
                            struct dl_error *error);

/* Points an error that is already set at the field of the job that named `part`. */
enum dl_status dl_part_blame(const struct dl_part *part, struct dl_error *error);

#endif
