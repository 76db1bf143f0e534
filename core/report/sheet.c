#include "core/report/sheet.h"

#include <math.h>

enum { MOST_BYTES = 16 << 20 };

struct dl_sheet dl_sheet_create(void) {
    return (struct dl_sheet){.entries.limit = MOST_BYTES};
}

void dl_sheet_number(struct dl_sheet *sheet, double number) {
    dl_buffer_append(&sheet->entries, &(struct dl_entry){NULL, number}, sizeof(struct dl_entry));
}

void dl_sheet_text(struct dl_sheet *sheet, const char *text) {
    struct dl_entry entry = {text ? dl_arena_text(&sheet->arena, dl_text_of(text)) : NULL, NAN};
    dl_buffer_append(&sheet->entries, &entry, sizeof entry);
}

void dl_sheet_nulls(struct dl_sheet *sheet, size_t count) {
    for (; count > 0; count--) {
        dl_sheet_number(sheet, NAN);
    }
}

enum dl_status dl_sheet_check(const struct dl_sheet *sheet, struct dl_error *error) {
    return sheet->arena.failed || sheet->warnings.arena.failed
               ? dl_fail_memory(error)
               : dl_buffer_check(&sheet->entries, "The table", error);
}

void dl_sheet_release(struct dl_sheet *sheet) {
    dl_buffer_release(&sheet->entries);
    dl_arena_release(&sheet->arena);
    dl_warnings_release(&sheet->warnings);
}
