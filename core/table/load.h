/* Fills a table's columns, matched by name, from a file or from JSON. Any thread may call.
 * The table's columns are named and typed already. */
#ifndef DL_TABLE_LOAD_H
#define DL_TABLE_LOAD_H

#include "core/table/profile.h"
#include "core/table/source.h"

/* A whole file, into a table of as many rows. `profile` is that of the file. */
enum dl_status dl_load_csv(struct dl_table *table, const struct dl_profile *profile,
                           struct dl_source source, struct dl_error *error);

/* Takes the table's first `count` rows, which are the file's from `first` on, before they are
 * reused. */
typedef enum dl_status dl_batch_sink(const struct dl_table *table, size_t first, size_t count,
                                     void *payload, struct dl_error *error);

/* Reads a file that may have more rows than the table, which it fills again and again. It belongs
 * to one thread, and borrows the table. The caller destroys it even if creating it fails. */
struct dl_loader;

enum dl_status dl_loader_create(struct dl_loader **loader, struct dl_table *table,
                                const struct dl_profile *profile, dl_batch_sink *sink,
                                void *payload, struct dl_error *error);

/* The first piece holds all of any byte order mark. An empty piece ends the file. */
enum dl_status dl_loader_feed(struct dl_loader *loader, struct dl_text piece,
                              struct dl_error *error);
void dl_loader_destroy(struct dl_loader *loader);

/* All of that at once. Without a sink, the batches are only checked. */
enum dl_status dl_load_batches(struct dl_table *table, const struct dl_profile *profile,
                               struct dl_source source, dl_batch_sink *sink, void *payload,
                               struct dl_error *error);

/* `rows` is an array of objects, as many as the table has rows. A value may be null, but its key
 * must be there, so that a misspelt name cannot pass for a missing value. */
enum dl_status dl_load_json_rows(struct dl_table *table, json_t *rows, struct dl_error *error);

#endif
