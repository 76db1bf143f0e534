/* A small flat table, filled a cell at a time. One thread at a time. */
#ifndef DL_REPORT_SHEET_H
#define DL_REPORT_SHEET_H

#include "core/base/buffer.h"
#include "core/base/warnings.h"

/* Text if it has any, and otherwise a number, which is NaN for null. */
struct dl_entry {
    const char *text;
    double number;
};

/* Start from dl_sheet_create. It owns its text. After a failure additions do nothing, so a run of
 * them needs one dl_sheet_check. */
struct dl_sheet {
    struct dl_buffer entries; /* of struct dl_entry, row by row */
    struct dl_arena arena;
    struct dl_warnings warnings;
};

struct dl_sheet dl_sheet_create(void);

void dl_sheet_number(struct dl_sheet *sheet, double number);
/* NULL for null. */
void dl_sheet_text(struct dl_sheet *sheet, const char *text);
void dl_sheet_nulls(struct dl_sheet *sheet, size_t count);

enum dl_status dl_sheet_check(const struct dl_sheet *sheet, struct dl_error *error);
void dl_sheet_release(struct dl_sheet *sheet);

#endif
