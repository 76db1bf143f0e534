/* /v1/models/{id}/cate/histogram: the spread of the per-row effects, without sending them. */
#include "server/api/api.h"
#include "server/api/effect_scan.h"
#include "server/api/query.h"
#include "server/api/rows.h"

#include <math.h>

enum { USUAL_BINS = 30 };
/* Of the outcome's size: effects that differ by less are one effect, and rounding. */
static const double ROUNDING = 1e-5;

struct histogram {
    double low;
    double high;
    size_t count;
    struct {
        double rows;
        double above_zero;
        double below_zero;
    } bins[DL_MOST_BINS];
    bool has_intervals;
};

static enum dl_status find_range(struct histogram *histogram, struct effect_scan *scan,
                                 struct dl_error *error) {
    double least = INFINITY;
    double most = -INFINITY;
    struct scanned next;
    enum dl_status status = DL_OK;
    while ((status = effect_scan_next(&next, scan, error)) == DL_OK && next.effect) {
        double cate = next.effect->treated - next.effect->untreated;
        histogram->low = cate < histogram->low ? cate : histogram->low;
        histogram->high = cate > histogram->high ? cate : histogram->high;
        least = next.effect->untreated < least ? next.effect->untreated : least;
        most = next.effect->untreated > most ? next.effect->untreated : most;
    }
    if (histogram->high - histogram->low <= ROUNDING * (most - least + fabs(histogram->high))) {
        histogram->count = 1;
    }
    return status;
}

static enum dl_status fill_bins(struct histogram *histogram, struct effect_scan *scan,
                                struct dl_error *error) {
    double per_unit =
        histogram->count > 1 ? (double)histogram->count / (histogram->high - histogram->low) : 0;
    struct scanned next;
    enum dl_status status = DL_OK;
    effect_scan_seek(scan, 0);
    while ((status = effect_scan_next(&next, scan, error)) == DL_OK && next.effect) {
        double excess = next.effect->treated - next.effect->untreated - histogram->low;
        size_t bin = dl_min((size_t)(excess * per_unit), histogram->count - 1);
        histogram->bins[bin].rows++;
        histogram->bins[bin].above_zero += next.effect->low > 0;
        histogram->bins[bin].below_zero += next.effect->high < 0;
        histogram->has_intervals = !isnan(next.effect->low);
    }
    return status;
}

enum dl_status histogram_get(struct http_request *request, struct dl_error *error) {
    static const char *const columns[] = {"cate_from",       "cate_to",         "rows",
                                          "rows_above_zero", "rows_below_zero", NULL};
    struct histogram histogram = {.low = INFINITY, .high = -INFINITY, .count = USUAL_BINS};
    struct effect_scan scan = {.filter = effect_filter_none()};
    bool csv = false;
    bool failed = query_wants_csv(&csv, request, error) ||
                  query_count(&histogram.count, request, "bins", 1, DL_MOST_BINS, error) ||
                  effect_scan_open(&scan, api_of(request)->db, http_path_id(request), error) ||
                  find_range(&histogram, &scan, error) || fill_bins(&histogram, &scan, error);
    effect_scan_release(&scan);
    if (failed) {
        return error->status;
    }
    struct row_writer writer = rows_begin(http_output(request), csv, columns);
    double width = (histogram.high - histogram.low) / (double)histogram.count;
    for (size_t bin = 0; bin < histogram.count; bin++) {
        rows_number(&writer, histogram.low + width * (double)bin);
        rows_number(&writer, histogram.low + width * (double)(bin + 1));
        rows_number(&writer, histogram.bins[bin].rows);
        rows_number(&writer, histogram.has_intervals ? histogram.bins[bin].above_zero : NAN);
        rows_number(&writer, histogram.has_intervals ? histogram.bins[bin].below_zero : NAN);
    }
    rows_end(&writer, false);
    return http_reply(request, 200, rows_content_type(&writer), error);
}
