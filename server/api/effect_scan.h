/* Goes through a model's stored effects in the order of their rows, and skips those that a filter
 * leaves out. One thread at a time. */
#ifndef SERVER_API_EFFECT_SCAN_H
#define SERVER_API_EFFECT_SCAN_H

#include "server/store/models.h"

/* Start from effect_filter_none. */
struct effect_filter {
    double min_cate;
    double max_cate;
    double min_ci_low;
    double max_ci_high;
};

struct effect_filter effect_filter_none(void);

/* Starts zeroed, but for the filter. */
struct effect_scan {
    struct effect_filter filter;
    struct stored_effects stored;
    struct dl_effect given;
    size_t passed; /* the last row that was given or skipped */
    size_t at;     /* in the chunk */
    const char *next_id;
};

/* Both are borrowed until the next call. `effect` is NULL at the end, and `id` for a row with none.
 */
struct scanned {
    const struct dl_effect *effect;
    const char *id;
};

/* The caller releases the scan either way. */
enum dl_status effect_scan_open(struct effect_scan *scan, struct db *db, const char *reference,
                                struct dl_error *error);

/* Goes on from the first row past `row`. */
void effect_scan_seek(struct effect_scan *scan, size_t row);

enum dl_status effect_scan_next(struct scanned *next, struct effect_scan *scan,
                                struct dl_error *error);

void effect_scan_release(struct effect_scan *scan);

/* For what rests on the intervals of a method that has none. */
enum dl_status effect_fail_no_intervals(struct dl_error *error);

#endif
