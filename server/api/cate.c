/* /v1/models/{id}/cate: the stored per-row effects, streamed a part at a time. */
#include "core/table/limits.h"
#include "server/api/api.h"
#include "server/api/effect_sort.h"
#include "server/api/query.h"
#include "server/api/rows.h"

enum { DEFAULT_PAGE = 1000, ROWS_PER_PART = 8192 };

struct listing {
    struct effect_scan scan;
    struct sorted_effects sorted;
    struct loan loan;
    bool is_sorted;
    struct row_writer writer;
    size_t limit;
};

static void release_listing(void *state) {
    struct listing *listing = state;
    effect_scan_release(&listing->scan);
    sorted_effects_release(&listing->sorted);
    allowance_repay(&listing->loan);
}

static struct listing *listing_of(struct http_request *request) {
    return http_state(request, sizeof(struct listing), release_listing);
}

static enum dl_status send_rows(struct http_request *request, struct dl_error *error) {
    struct listing *listing = listing_of(request);
    struct row_writer *writer = &listing->writer;
    for (size_t i = 0; i < ROWS_PER_PART; i++) {
        struct scanned next;
        if (listing->is_sorted) {
            next = sorted_effects_next(&listing->sorted);
        } else if (effect_scan_next(&next, &listing->scan, error) != DL_OK) {
            return error->status;
        }
        if (!next.effect || writer->rows == listing->limit) {
            rows_end(writer, next.effect != NULL);
            return http_reply(request, 200, rows_content_type(writer), error);
        }
        rows_effect(writer, next.effect);
        if (listing->scan.stored.ids.db) {
            rows_text(writer, next.id);
        }
    }
    return http_stream(request, rows_content_type(writer), send_rows, error);
}

static enum dl_status read_order(struct effect_order *order, const struct http_request *request,
                                 struct dl_error *error) {
    static const char *const keys[EFFECT_KEY_COUNT] = {EFFECT_COLUMNS};
    const char *sort = http_parameter(request, "sort");
    order->descends = sort && *sort == '-';
    int key = sort ? dl_text_index(sort + order->descends, keys, EFFECT_KEY_COUNT) : BY_ROW;
    if (key < 0) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                       "sort must be row, cate, y0, y1, ci_low or ci_high. A minus sign, as in "
                       "sort=-cate, puts the highest first.");
    }
    order->key = (enum effect_key)key;
    return DL_OK;
}

static enum dl_status read_filter(struct effect_filter *filter, const struct http_request *request,
                                  struct dl_error *error) {
    *filter = effect_filter_none();
    bool failed = query_real(&filter->min_cate, request, "min_cate", error) ||
                  query_real(&filter->max_cate, request, "max_cate", error) ||
                  query_real(&filter->min_ci_low, request, "min_ci_low", error) ||
                  query_real(&filter->max_ci_high, request, "max_ci_high", error);
    return failed ? error->status : DL_OK;
}

enum dl_status cate_list(struct http_request *request, struct dl_error *error) {
    static const char *const columns[] = {EFFECT_COLUMNS, NULL};
    static const char *const with_id[] = {EFFECT_COLUMNS, "id", NULL};
    struct listing *listing = listing_of(request);
    bool csv = false;
    if (!listing) {
        return dl_fail_memory(error);
    }
    if (query_wants_csv(&csv, request, error) != DL_OK) {
        return error->status;
    }
    struct effect_scan *scan = &listing->scan;
    struct effect_order order;
    size_t after = 0;
    listing->limit = csv ? DL_MAX_ROWS : DEFAULT_PAGE;
    if (query_count(&listing->limit, request, "limit", 1, DL_MAX_ROWS, error) ||
        query_count(&after, request, "after", 0, UINT32_MAX, error) ||
        read_order(&order, request, error) || read_filter(&scan->filter, request, error) ||
        effect_scan_open(scan, api_of(request)->db, http_path_id(request), error)) {
        return error->status;
    }
    listing->is_sorted = order.key != BY_ROW || order.descends;
    if (!listing->is_sorted) {
        effect_scan_seek(scan, after);
    } else if (allowance_lend_now(&listing->loan, api_of(request)->allowance,
                                  sorted_effects_memory(scan, listing->limit + 1), error) ||
               sorted_effects_fill(&listing->sorted, scan, order, after, listing->limit + 1,
                                   error)) {
        return error->status;
    }
    listing->writer =
        rows_begin(http_output(request), csv, scan->stored.ids.db ? with_id : columns);
    return send_rows(request, error);
}
