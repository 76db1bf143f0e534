/* Fills a table's columns, matched by name, from a file or from JSON. Any thread may call.
 * The table is created with the right number of rows, and its columns are named and typed. */
#ifndef DL_TABLE_LOAD_H
#define DL_TABLE_LOAD_H

#include "core/table/profile.h"

/* A file's bytes. `next` lends one piece until its next call, and an empty piece at the end. */
struct dl_source {
    enum dl_status (*next)(struct dl_text *piece, void *payload, struct dl_error *error);
    void *payload;
};

/* Gives all of `*text` as one piece, and leaves it empty. */
struct dl_source dl_source_of_text(struct dl_text *text);

/* `profile` is that of the file in `source`. */
enum dl_status dl_load_csv(struct dl_table *table, const struct dl_profile *profile,
                           struct dl_source source, struct dl_error *error);

/* `rows` is an array of objects. A value may be null, but its key must be there, so that a
 * misspelt name cannot pass for a missing value. */
enum dl_status dl_load_json_rows(struct dl_table *table, json_t *rows, struct dl_error *error);

#endif
