#include "core/table/levels.h"

#include "core/table/limits.h"

#include <stdlib.h>
#include <strings.h>

enum { SLOT_COUNT = 8192, LONGEST_CODE = 2 };
_Static_assert(SLOT_COUNT >= 2 * DL_MAX_CATEGORIES, "probing needs empty slots");

static bool is_spelling_of(const char *label, struct dl_text text) {
    return strlen(label) == text.size &&
           (text.size <= LONGEST_CODE ? strncmp : strncasecmp)(label, text.bytes, text.size) == 0;
}

/* The slot that holds `text`, or the empty one where it belongs. */
static uint16_t *slot_of(const struct dl_levels *levels, struct dl_text text) {
    uint32_t hash = 2166136261U; /* FNV-1a, blind to case */
    for (size_t i = 0; i < text.size; i++) {
        hash = (hash ^ ((unsigned char)text.bytes[i] | 0x20U)) * 16777619U;
    }
    for (;; hash++) {
        uint16_t *slot = &levels->slots[hash % SLOT_COUNT];
        if (*slot == 0 || is_spelling_of(levels->labels[*slot - 1], text)) {
            return slot;
        }
    }
}

int dl_levels_find(const struct dl_levels *levels, struct dl_text text) {
    return levels->count ? *slot_of(levels, text) - 1 : -1;
}

enum dl_status dl_levels_add(int *level, struct dl_levels *levels, struct dl_text text) {
    if (text.size > DL_MAX_NAME_BYTES) {
        return DL_TOO_LARGE;
    }
    if (!levels->slots) {
        levels->labels = dl_arena_array(&levels->arena, DL_MAX_CATEGORIES, sizeof *levels->labels);
        levels->slots = dl_arena_array(&levels->arena, SLOT_COUNT, sizeof *levels->slots);
    }
    if (!levels->slots || levels->arena.failed) {
        return DL_NO_MEMORY;
    }
    uint16_t *slot = slot_of(levels, text);
    if (*slot == 0) {
        if (levels->count == DL_MAX_CATEGORIES) {
            return DL_TOO_LARGE;
        }
        levels->labels[levels->count] = dl_arena_text(&levels->arena, text);
        if (levels->arena.failed) {
            return DL_NO_MEMORY;
        }
        *slot = (uint16_t)++levels->count;
    }
    *level = *slot - 1;
    /* Which spelling we show must not depend on the order of the rows. */
    if (memcmp(text.bytes, levels->labels[*level], text.size) < 0) {
        memcpy(levels->labels[*level], text.bytes, text.size);
    }
    return DL_OK;
}

static int compare_labels(const void *left, const void *right) {
    const char *a = *(char *const *)left;
    const char *b = *(char *const *)right;
    int order = strcasecmp(a, b);
    return order ? order : strcmp(a, b);
}

void dl_levels_sort(struct dl_levels *levels, int *renumbered) {
    if (levels->count == 0) {
        return;
    }
    char *before[DL_MAX_CATEGORIES];
    memcpy(before, levels->labels, levels->count * sizeof *before);
    qsort(levels->labels, levels->count, sizeof *levels->labels, compare_labels);
    memset(levels->slots, 0, SLOT_COUNT * sizeof *levels->slots);
    for (size_t i = 0; i < levels->count; i++) {
        *slot_of(levels, dl_text_of(levels->labels[i])) = (uint16_t)(i + 1);
    }
    for (size_t i = 0; i < levels->count; i++) {
        renumbered[i] = dl_levels_find(levels, dl_text_of(before[i]));
    }
}

void dl_levels_release(struct dl_levels *levels) {
    dl_arena_release(&levels->arena);
    *levels = (struct dl_levels){0};
}
