/* Turns a two-valued treatment or outcome into ones and zeros. Any thread may call. */
#ifndef DL_TABLE_BINARY_H
#define DL_TABLE_BINARY_H

#include "core/table/profile.h"
#include "core/table/roles.h"

/* A column's first few distinct values, other than missing. */
struct dl_distinct {
    double values[2];
    size_t count; /* 0, 1, 2, or 3 for any more */
};

struct dl_distinct dl_column_distinct(const struct dl_column *column, size_t rows);

/* Recodes a column of two distinct values in place: `label`'s value becomes 1 and the other 0.
 * An absent label is filled in where the values' meaning is plain. We never guess, since a wrong
 * guess flips the effect's sign. `key` is the label's field in a job, for the error. */
enum dl_status dl_column_to_binary(struct dl_column *column, size_t rows,
                                   const struct dl_column_profile *profile, struct dl_label *label,
                                   const char *key, struct dl_error *error);

/* Recodes a column of numbers in place: 1 above the threshold, and otherwise 0. */
enum dl_status dl_column_cut(struct dl_column *column, size_t rows, double threshold,
                             const char *key, struct dl_error *error);

#endif
