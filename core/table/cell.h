/* What the text of one cell means. The text is trimmed already. Any thread may call. */
#ifndef DL_TABLE_CELL_H
#define DL_TABLE_CELL_H

#include "core/base/text.h"

enum dl_decimal { DL_DECIMAL_POINT, DL_DECIMAL_COMMA, DL_DECIMAL_UNKNOWN };

/* "1,234" is one number where the decimal mark is a point and another where it is a comma. */
struct dl_readings {
    double value[2]; /* by enum dl_decimal; NaN where the cell is no number under that mark */
    bool percent;    /* "12%" reads as 12 */
};

/* Takes signs, exponents, digit groups, currency symbols and accountants' brackets. */
struct dl_readings dl_cell_numbers(struct dl_text cell);

bool dl_cell_is_missing(struct dl_text cell);

/* 1 for yes, y, true, t or 1; 0 for their opposites; otherwise -1. */
int dl_cell_yes_no(struct dl_text cell);

#endif
