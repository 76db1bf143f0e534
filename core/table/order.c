/* A sample of the rows cuts them into buckets, which are then sorted side by side. */
#include "core/table/order.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_BUCKETS = 256, SAMPLES_PER_BUCKET = 4, BUCKET_ROWS = 4096, BLOCK_ROWS = 1 << 15 };

/* Carries the first value along, since it settles most comparisons without a visit to the table. */
struct item {
    double first;
    uint32_t row;
};

struct ordering {
    const struct dl_table *table;
    uint32_t *rows;
    size_t count;
    size_t buckets; /* a power of 2 */
    struct item sample[MOST_BUCKETS * SAMPLES_PER_BUCKET];
    uint8_t *bucket_of; /* [count] */
    struct item *items; /* [count], by bucket */
    size_t ends[MOST_BUCKETS];
};

static int compare_values(double a, double b) {
    return isnan(a) || isnan(b) ? (isnan(a) != 0) - (isnan(b) != 0) : (a > b) - (a < b);
}

static int break_tie(uint32_t a, uint32_t b, const struct dl_table *table) {
    int order = 0;
    for (size_t i = 1; order == 0 && i < table->column_count; i++) {
        order = compare_values(table->columns[i].values[a], table->columns[i].values[b]);
    }
    return order ? order : compare_values(a, b);
}

static inline int compare_items(const void *left, const void *right, void *payload) {
    const struct item *a = left;
    const struct item *b = right;
    const struct ordering *ordering = payload;
    return a->first == b->first ? break_tie(a->row, b->row, ordering->table)
                                : 2 * (a->first > b->first) - 1;
}

static struct item item_at(const struct ordering *ordering, size_t i) {
    return (struct item){ordering->table->columns->values[ordering->rows[i]], ordering->rows[i]};
}

static enum dl_status classify(struct dl_span block, void *payload, struct dl_error *error) {
    (void)error;
    struct ordering *ordering = payload;
    for (size_t i = block.first; i < block.first + block.count; i++) {
        struct item item = item_at(ordering, i);
        size_t bucket = 0;
        for (size_t step = ordering->buckets / 2; step > 0; step /= 2) {
            bucket += step *
                      (compare_items(&item, &ordering->sample[(bucket + step) * SAMPLES_PER_BUCKET],
                                     ordering) > 0);
        }
        ordering->bucket_of[i] = (uint8_t)bucket;
    }
    return DL_OK;
}

static void deal(struct ordering *ordering) {
    size_t counts[MOST_BUCKETS] = {0};
    for (size_t i = 0; i < ordering->count; i++) {
        counts[ordering->bucket_of[i]]++;
    }
    for (size_t bucket = 1; bucket < ordering->buckets; bucket++) {
        ordering->ends[bucket] = ordering->ends[bucket - 1] + counts[bucket - 1];
    }
    for (size_t i = 0; i < ordering->count; i++) {
        ordering->items[ordering->ends[ordering->bucket_of[i]]++] = item_at(ordering, i);
    }
}

static enum dl_status sort_bucket(size_t bucket, void *payload, struct dl_error *error) {
    (void)error;
    struct ordering *ordering = payload;
    size_t first = bucket ? ordering->ends[bucket - 1] : 0;
    qsort_r(ordering->items + first, ordering->ends[bucket] - first, sizeof(struct item),
            compare_items, ordering);
    for (size_t i = first; i < ordering->ends[bucket]; i++) {
        ordering->rows[i] = ordering->items[i].row;
    }
    return DL_OK;
}

enum dl_status dl_order_rows(uint32_t *rows, size_t count, const struct dl_table *table,
                             struct dl_cores *cores, struct dl_error *error) {
    struct dl_arena arena = {0};
    struct ordering ordering = {.table = table,
                                .rows = rows,
                                .count = count,
                                .buckets = 1,
                                .bucket_of = dl_arena_array(&arena, count, sizeof(uint8_t)),
                                .items = dl_arena_array(&arena, count, sizeof(struct item))};
    while (ordering.buckets < MOST_BUCKETS && ordering.buckets * BUCKET_ROWS < count) {
        ordering.buckets *= 2;
    }
    size_t samples = dl_min(ordering.buckets * SAMPLES_PER_BUCKET, count);
    for (size_t i = 0; i < samples; i++) {
        ordering.sample[i] = item_at(&ordering, i * count / samples);
    }
    qsort_r(ordering.sample, samples, sizeof(struct item), compare_items, &ordering);
    enum dl_status status =
        arena.failed ? dl_fail_memory(error)
                     : dl_parallel_blocks(cores, count, BLOCK_ROWS, classify, &ordering, error);
    if (status == DL_OK) {
        dl_parallel_claim(cores, ordering.items, count * sizeof(struct item));
        deal(&ordering);
        status = dl_parallel_for(cores, ordering.buckets, sort_bucket, &ordering, error);
    }
    dl_arena_release(&arena);
    return status;
}
