/* Dates, and times of day on them, as days since 1970-01-01 in UTC. Any thread may call. */
#ifndef DL_TABLE_DATE_H
#define DL_TABLE_DATE_H

#include "core/table/cell.h"

enum dl_date_order { DL_MONTH_FIRST, DL_DAY_FIRST, DL_ORDER_UNKNOWN };

/* The values are by enum dl_date_order, and NaN where the cell is no date in that order. Takes ISO
 * 8601, slashes, dashes or dots, and English names of months. A year of two digits is 1940 to 2039.
 */
struct dl_readings dl_cell_dates(struct dl_text cell);

struct dl_date_text {
    char text[32];
};

/* ISO 8601, with the time only if it is not midnight. */
struct dl_date_text dl_date_format(double days);

#endif
