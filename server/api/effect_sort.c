#include "server/api/effect_sort.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_BETWEEN_TRIMS = 4096 };
static const size_t MOST_BYTES = (size_t)1 << 30;

struct item {
    double key;
    size_t id; /* its place in the ids, or SIZE_MAX */
    struct dl_effect effect;
};

static struct item item_of(const struct dl_effect *effect, struct effect_order order) {
    const double keys[EFFECT_KEY_COUNT] = {effect->row,       effect->treated - effect->untreated,
                                           effect->untreated, effect->treated,
                                           effect->low,       effect->high};
    return (struct item){order.descends ? -keys[order.key] : keys[order.key], SIZE_MAX, *effect};
}

static int compare_items(const void *left, const void *right) {
    const struct item *a = left;
    const struct item *b = right;
    int order = (a->key > b->key) - (a->key < b->key);
    return order ? order : (a->effect.row > b->effect.row) - (a->effect.row < b->effect.row);
}

static enum dl_status find_cursor(struct item *cursor, struct effect_scan *scan,
                                  struct effect_order order, size_t row, struct dl_error *error) {
    struct effect_filter filter = scan->filter;
    struct scanned found;
    scan->filter = effect_filter_none();
    effect_scan_seek(scan, row - 1);
    if (effect_scan_next(&found, scan, error) != DL_OK) {
        return error->status;
    }
    if (!found.effect || found.effect->row != row) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                       "With sort, after must be the last row of the page before.");
    }
    *cursor = item_of(found.effect, order);
    scan->filter = filter;
    return DL_OK;
}

/* Sorts the items, keeps the first `limit`, and returns the last of those. */
static const struct item *trim(struct sorted_effects *sorted, size_t limit) {
    struct item *items = (struct item *)sorted->items.bytes;
    qsort(items, sorted->count, sizeof *items, compare_items);
    sorted->count = dl_min(sorted->count, limit);
    sorted->items.size = sorted->count * sizeof *items;
    return &items[sorted->count - 1];
}

static enum dl_status keep(struct sorted_effects *sorted, struct item item, const char *id,
                           struct dl_error *error) {
    if (id) {
        item.id = sorted->ids.size;
        dl_buffer_append(&sorted->ids, id, strlen(id) + 1);
    }
    dl_buffer_append(&sorted->items, &item, sizeof item);
    sorted->count++;
    bool failed = dl_buffer_check(&sorted->items, "A sorted page", error) ||
                  dl_buffer_check(&sorted->ids, "The ids of a sorted page", error);
    return failed ? error->status : DL_OK;
}

enum dl_status sorted_effects_fill(struct sorted_effects *sorted, struct effect_scan *scan,
                                   struct effect_order order, size_t after, size_t limit,
                                   struct dl_error *error) {
    struct item first = {.key = -INFINITY};
    struct item last = {.key = INFINITY};
    sorted->items.limit = sorted->ids.limit = MOST_BYTES;
    if (after > 0 && find_cursor(&first, scan, order, after, error) != DL_OK) {
        return error->status;
    }
    effect_scan_seek(scan, 0);
    struct scanned next;
    enum dl_status status = DL_OK;
    while (status == DL_OK && (status = effect_scan_next(&next, scan, error)) == DL_OK &&
           next.effect) {
        struct item item = item_of(next.effect, order);
        if (isnan(item.key)) {
            status = effect_fail_no_intervals(error);
        } else if (compare_items(&first, &item) < 0 && compare_items(&item, &last) < 0) {
            status = keep(sorted, item, next.id, error);
        }
        if (status == DL_OK && sorted->count == 2 * limit + FEWEST_BETWEEN_TRIMS) {
            last = *trim(sorted, limit);
        }
    }
    if (status == DL_OK && sorted->count > 0) {
        trim(sorted, limit);
    }
    return status;
}

size_t sorted_effects_memory(const struct effect_scan *scan, size_t limit) {
    size_t rows = dl_min(scan->stored.last_row, 2 * limit);
    return rows <= FEWEST_BETWEEN_TRIMS
               ? 0
               : rows * (sizeof(struct item) + (scan->stored.ids.db ? 56 : 16));
}

struct scanned sorted_effects_next(struct sorted_effects *sorted) {
    if (sorted->given == sorted->count) {
        return (struct scanned){NULL, NULL};
    }
    const struct item *item = (const struct item *)sorted->items.bytes + sorted->given++;
    return (struct scanned){&item->effect,
                            item->id == SIZE_MAX ? NULL : sorted->ids.bytes + item->id};
}

void sorted_effects_release(struct sorted_effects *sorted) {
    dl_buffer_release(&sorted->items);
    dl_buffer_release(&sorted->ids);
}
