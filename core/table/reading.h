/* What a user says of a file, to settle what it leaves ambiguous. All text is borrowed. */
#ifndef DL_TABLE_READING_H
#define DL_TABLE_READING_H

#include "core/table/cell.h"
#include "core/table/date.h"
#include "core/table/limits.h"

struct dl_reading {
    char separator;     /* 0 to detect it */
    size_t header_line; /* 0 to detect it */
    /* These two are for columns whose cells fit either. Unknown leaves it to the rest of the file.
     */
    enum dl_decimal decimal;
    enum dl_date_order date_order;
    const char *missing; /* further words for missing, with commas between; or NULL */
    const char *types;   /* as in "zip:category,age:number"; or NULL */
    const char *charset; /* NULL for UTF-8 */
    struct dl_limits limits;
};

static inline bool dl_can_separate(char byte) {
    return (unsigned char)byte < 0x80 && !strchr("\"\r\n", byte);
}

static inline struct dl_reading dl_reading_unguided(void) {
    return (struct dl_reading){
        .decimal = DL_DECIMAL_UNKNOWN, .date_order = DL_ORDER_UNKNOWN, .limits = DL_WIDEST_LIMITS};
}

#endif
