/* One page of a model's effects in another order than their rows'. It holds about twice the page,
 * however many rows there are. One thread at a time. */
#ifndef SERVER_API_EFFECT_SORT_H
#define SERVER_API_EFFECT_SORT_H

#include "server/api/effect_scan.h"

enum effect_key { BY_ROW, BY_CATE, BY_Y0, BY_Y1, BY_CI_LOW, BY_CI_HIGH, EFFECT_KEY_COUNT };

/* Rows that tie stay in rising order. */
struct effect_order {
    enum effect_key key;
    bool descends;
};

/* Starts zeroed. */
struct sorted_effects {
    struct dl_buffer items;
    struct dl_buffer ids;
    size_t count;
    size_t given;
};

/* Takes at least the first `limit` of a new scan that come after the row `after`, or from the start
 * if that is 0. The caller releases `sorted` either way. */
enum dl_status sorted_effects_fill(struct sorted_effects *sorted, struct effect_scan *scan,
                                   struct effect_order order, size_t after, size_t limit,
                                   struct dl_error *error);

/* About the bytes that takes; 0 for a page too small to matter. */
size_t sorted_effects_memory(const struct effect_scan *scan, size_t limit);

struct scanned sorted_effects_next(struct sorted_effects *sorted);
void sorted_effects_release(struct sorted_effects *sorted);

#endif
