/* Profiles delimited text as it streams past, in memory that does not grow with the rows.
 * One thread at a time. */
#ifndef DL_TABLE_PROFILER_H
#define DL_TABLE_PROFILER_H

#include "core/table/profile.h"

struct dl_profiler;

/* `decimal` is for columns whose cells fit either mark; DL_DECIMAL_UNKNOWN leaves that to the rest
 * of the file. NULL without memory. */
struct dl_profiler *dl_profiler_create(enum dl_decimal decimal);

/* The first piece must be enough for dl_dialect_detect. After a failure, only destroy may follow.
 */
enum dl_status dl_profiler_feed(struct dl_profiler *profiler, struct dl_text piece,
                                struct dl_error *error);

/* On success the caller releases `profile`. */
enum dl_status dl_profiler_finish(struct dl_profile *profile, struct dl_profiler *profiler,
                                  struct dl_error *error);

void dl_profiler_destroy(struct dl_profiler *profiler);

/* All of the above, for a file that is in memory. */
enum dl_status dl_profile_text(struct dl_profile *profile, struct dl_text file,
                               enum dl_decimal decimal, struct dl_error *error);

#endif
