#include "server/api/effect_scan.h"

#include <math.h>

struct effect_filter effect_filter_none(void) {
    return (struct effect_filter){-INFINITY, INFINITY, -INFINITY, INFINITY};
}

enum dl_status effect_scan_open(struct effect_scan *scan, struct db *db, const char *reference,
                                struct dl_error *error) {
    return model_open_effects(&scan->stored, db, reference, error);
}

void effect_scan_seek(struct effect_scan *scan, size_t row) {
    scan->stored.effects.position = scan->stored.ids.position = (int64_t)row;
    scan->passed = row;
    scan->at = scan->stored.effects.chunk.size = 0;
}

static enum dl_status read_chunk(struct effect_scan *scan, struct dl_error *error) {
    bool has_ids = scan->stored.ids.db != NULL;
    if (blob_read(&scan->stored.effects, error) ||
        (has_ids && blob_read(&scan->stored.ids, error))) {
        return error->status;
    }
    scan->at = 0;
    scan->next_id = scan->stored.ids.chunk.bytes;
    if (scan->stored.effects.chunk.size == 0 || (has_ids && scan->stored.ids.chunk.size == 0)) {
        return DL_FAIL(error, DL_NOT_FOUND, "not_found", "The model's rows were just deleted.");
    }
    const struct dl_encoded_effect *first =
        (const struct dl_encoded_effect *)scan->stored.effects.chunk.bytes;
    bool needs_intervals = isfinite(scan->filter.min_ci_low) || isfinite(scan->filter.max_ci_high);
    return needs_intervals && isnan(first->bounds[0]) ? effect_fail_no_intervals(error) : DL_OK;
}

static bool admits(const struct effect_filter *filter, const struct dl_effect *effect) {
    double cate = effect->treated - effect->untreated;
    return !(cate < filter->min_cate || cate > filter->max_cate ||
             effect->low < filter->min_ci_low || effect->high > filter->max_ci_high);
}

enum dl_status effect_scan_next(struct scanned *next, struct effect_scan *scan,
                                struct dl_error *error) {
    while (scan->passed < scan->stored.last_row) {
        if (scan->at == scan->stored.effects.chunk.size / sizeof(struct dl_encoded_effect) &&
            read_chunk(scan, error) != DL_OK) {
            return error->status;
        }
        const struct dl_encoded_effect *chunk =
            (const struct dl_encoded_effect *)scan->stored.effects.chunk.bytes;
        const struct dl_effect *effect = &scan->given;
        scan->given =
            dl_effect_decoded(&chunk[scan->at++], scan->stored.center, scan->stored.scale);
        const char *id = scan->next_id;
        scan->next_id = id ? id + strlen(id) + 1 : NULL;
        bool is_new = effect->row > scan->passed;
        scan->passed = dl_max(scan->passed, effect->row);
        if (is_new && admits(&scan->filter, effect)) {
            *next = (struct scanned){effect, id && *id ? id : NULL};
            return DL_OK;
        }
    }
    *next = (struct scanned){NULL, NULL};
    return DL_OK;
}

void effect_scan_release(struct effect_scan *scan) {
    dl_buffer_release(&scan->stored.effects.chunk);
    dl_buffer_release(&scan->stored.ids.chunk);
}

enum dl_status effect_fail_no_intervals(struct dl_error *error) {
    return DL_FAIL(error, DL_CONFLICT, "not_supported_by_method",
                   "This model's method gives no interval for each row. Train with the default "
                   "method, auto.");
}
