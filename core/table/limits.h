/* The largest tables that we take. docs/data.md states these to users. */
#ifndef DL_TABLE_LIMITS_H
#define DL_TABLE_LIMITS_H

#include "core/base/common.h"

/* What no setting can raise. A stored table is read against these, so that lowering a limit never
 * locks anyone out of their data. */
enum {
    DL_MAX_ROWS = 500000000,
    DL_MAX_COLUMNS = 5000,
    DL_MAX_FIELD_BYTES = 8 << 20,
    DL_MAX_ROW_BYTES = 16 << 20,
    DL_MAX_NAME_BYTES = 256, /* of a column or a category */
    DL_MAX_CATEGORIES = 4000,
    DL_MAX_JSON_BYTES = 32 << 20,     /* JSON is parsed whole, into many times its size */
    DL_MAX_FEATURES = 10000,          /* model inputs, where each category counts as one */
    DL_MAX_FEATURE_CELLS = 500000000, /* rows times model inputs */
    DL_MIN_ARM_ROWS = 10,
};

/* What a new table is held to. */
struct dl_limits {
    size_t bytes; /* after any decompression */
    size_t rows;
    size_t columns;
    size_t field_bytes;
    size_t categories;
};

static const struct dl_limits DL_WIDEST_LIMITS = {SIZE_MAX, DL_MAX_ROWS, DL_MAX_COLUMNS,
                                                  DL_MAX_FIELD_BYTES, DL_MAX_CATEGORIES};

#endif
