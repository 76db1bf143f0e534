/* The largest tables that we take. docs/api.md states these to users. */
#ifndef DL_TABLE_LIMITS_H
#define DL_TABLE_LIMITS_H

enum {
    DL_MAX_ROWS = 10000000,
    DL_MAX_COLUMNS = 1000,
    DL_MAX_FIELD_BYTES = 256 << 10,
    DL_MAX_ROW_BYTES = 16 << 20,
    DL_MAX_NAME_BYTES = 256, /* of a column or a category */
    DL_MAX_CATEGORIES = 1000,
    DL_MAX_FEATURES = 10000,          /* model inputs, where each category counts as one */
    DL_MAX_FEATURE_CELLS = 500000000, /* rows times model inputs */
    DL_MIN_ARM_ROWS = 10,
};

#endif
