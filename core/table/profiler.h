/* Profiles delimited text as it streams past, in memory that does not grow with the rows.
 * One thread at a time, which starts a second for the length of a large piece. */
#ifndef DL_TABLE_PROFILER_H
#define DL_TABLE_PROFILER_H

#include "core/table/profile.h"

struct dl_profiler;

/* Borrows the reading's text. NULL without memory. */
struct dl_profiler *dl_profiler_create(const struct dl_reading *reading);

/* The first piece must be enough for dl_dialect_detect. After a failure, only destroy may follow.
 */
enum dl_status dl_profiler_feed(struct dl_profiler *profiler, struct dl_text piece,
                                struct dl_error *error);

/* `codes` are those of stat_files.h, or NULL. On success the caller releases `profile`. */
enum dl_status dl_profiler_finish(struct dl_profile *profile, struct dl_profiler *profiler,
                                  json_t *codes, struct dl_error *error);

void dl_profiler_destroy(struct dl_profiler *profiler);

#endif
