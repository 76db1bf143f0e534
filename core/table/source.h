/* A file's bytes, for a reader that asks for them. One thread at a time. */
#ifndef DL_TABLE_SOURCE_H
#define DL_TABLE_SOURCE_H

#include "core/base/text.h"
#include "core/math/parallel.h"

/* `next` lends one piece until its next call, and an empty piece at the end. */
struct dl_source {
    enum dl_status (*next)(struct dl_text *piece, void *payload, struct dl_error *error);
    void *payload;
    struct dl_cores *cores; /* that its reader may borrow; may be NULL */
};

#endif
