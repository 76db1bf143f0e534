/* The one way in for a user's file: takes its bytes in any accepted format, as they arrive, and
 * profiles it. One thread at a time. */
#ifndef DL_TABLE_INTAKE_H
#define DL_TABLE_INTAKE_H

#include "core/table/flow.h"
#include "core/table/profile.h"
#include "core/table/reading.h"

enum { DL_INTAKE_CHUNK_BYTES = 1 << 20 };

/* All borrowed for the intake's life. */
struct dl_intake_options {
    struct dl_reading reading;
    bool is_json; /* said to be; otherwise its first bytes decide */
    struct dl_converter converter;
    /* Gets the delimited UTF-8 text that the profile describes, in chunks, unless that is just the
     * file's own bytes. */
    struct dl_outlet derived;
};

struct dl_intake;

/* NULL without memory. */
struct dl_intake *dl_intake_create(const struct dl_intake_options *options);

/* Pieces may be cut anywhere. After a failure, only destroy may follow. */
enum dl_status dl_intake_feed(struct dl_intake *intake, struct dl_text piece,
                              struct dl_error *error);

/* On success the caller releases `profile`. */
enum dl_status dl_intake_finish(struct dl_profile *profile, struct dl_intake *intake,
                                struct dl_error *error);

void dl_intake_destroy(struct dl_intake *intake);

#endif
