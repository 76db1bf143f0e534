#include "core/methods/exact/bins.h"

#include "core/math/simd.h"
#include "core/math/statistics.h"

enum { BLOCK_ROWS = 256, FEWEST_ROWS_IN_BIN = 5 };

static bool is_missing(const struct dl_field *field, const float *features) {
    return field->has_missing && features[field->width] != 0;
}

/* The most common categories get a bin each, and the rest share the last. */
static size_t bin_categories(float *cuts, struct dl_arena *arena, const struct dl_field *field) {
    double *shares = dl_arena_array(arena, field->width, sizeof *shares);
    size_t top[EXACT_MOST_CATEGORY_BINS];
    for (size_t level = 0; shares && level < field->width; level++) {
        shares[level] = field->means[level];
    }
    size_t bins =
        shares ? dl_top_scores(top, EXACT_MOST_CATEGORY_BINS, shares, field->width, -1) : 1;
    for (size_t level = 0; level < field->width; level++) {
        cuts[level] = (float)(bins - 1);
    }
    for (size_t bin = 0; shares && bin < bins; bin++) {
        cuts[top[bin]] = (float)bin;
    }
    return bins;
}

/* Edges lie between distinct values, at quantiles spaced evenly on the normal scale, so that the
 * tails keep their detail. A value that fills a bin by itself gets one. */
static size_t bin_numbers(float *edges, const float *sorted, size_t count, size_t wanted) {
    double reach = dl_normal_quantile(1 - 0.25 / (double)wanted);
    size_t fewest = dl_min(FEWEST_ROWS_IN_BIN, dl_max(count / 50, 1));
    size_t edge_count = 0;
    size_t next = 0;
    size_t start = 0; /* of the bin being filled */
    for (size_t at = 0, end = 0; at < count && edge_count + 1 < EXACT_MOST_BINS; at = end) {
        while (end < count && sorted[end] == sorted[at]) {
            end++;
        }
        bool is_due = (end - at) * wanted >= count;
        for (; next + 1 < wanted; next++, is_due = true) {
            double score = reach * (2 * (double)next / (double)(wanted - 2) - 1);
            if (erfc(-score / M_SQRT2) / 2 * (double)count > (double)at) {
                break;
            }
        }
        if (is_due && at - start >= fewest && count - at >= fewest) {
            edges[edge_count++] = 0.5F * (sorted[at - 1] + sorted[at]);
            start = at;
        }
        /* The edge above a heap is due too. */
        if ((end - at) * wanted >= count && end < count && count - end >= fewest &&
            edge_count + 1 < EXACT_MOST_BINS) {
            edges[edge_count++] = 0.5F * (sorted[end - 1] + sorted[end]);
            start = end;
        }
    }
    return edge_count + 1;
}

struct exact_binning exact_binning_fit(struct dl_arena *arena, const struct dl_field *field,
                                       const struct dl_study *study, size_t rows, size_t wanted) {
    float *cuts = dl_arena_array(arena, dl_max(field->width, EXACT_MOST_BINS), sizeof *cuts);
    float *values = dl_arena_array(arena, 2 * rows, sizeof *values);
    struct exact_binning binning = {field, 1, cuts};
    if (!cuts || !values) {
        return binning;
    }
    if (field->kind == DL_FIELD_CATEGORY) {
        binning.bins = bin_categories(cuts, arena, field);
        return binning;
    }
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        const float *features = study->features + row * study->schema.feature_count + field->offset;
        values[count] = features[0];
        count += !is_missing(field, features);
    }
    dl_sort_floats(values, values + rows, count);
    binning.bins = bin_numbers(cuts, values, count, wanted);
    return binning;
}

static size_t bin_of_category(const struct exact_binning *binning, const float *features) {
    for (size_t level = 0; level < binning->field->width; level++) {
        if (features[level] == 1) {
            return (size_t)binning->cuts[level];
        }
    }
    return binning->bins; /* the encoder's mix of categories, for one that it does not know */
}

DL_VECTORISED static void bin_block(uint8_t *bins, const struct exact_binning *binning,
                                    const float *features, size_t stride, size_t n) {
    float values[BLOCK_ROWS];
    int32_t counts[BLOCK_ROWS];
    for (size_t i = 0; i < n; i++) {
        values[i] = features[i * stride];
        counts[i] = 0;
    }
    for (size_t edge = 0; edge + 1 < binning->bins; edge++) {
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            counts[i] += values[i] > binning->cuts[edge];
        }
    }
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        bins[i] = (uint8_t)counts[i];
    }
}

void exact_bin_rows(uint8_t *bins, const struct exact_binning *binning, const float *features,
                    size_t stride, size_t rows) {
    const struct dl_field *field = binning->field;
    bool is_category = field->kind == DL_FIELD_CATEGORY;
    features += field->offset;
    for (size_t first = 0; !is_category && first < rows; first += BLOCK_ROWS) {
        bin_block(bins + first, binning, features + first * stride, stride,
                  dl_min(BLOCK_ROWS, rows - first));
    }
    for (size_t row = 0; (is_category || field->has_missing) && row < rows;
         row++, features += stride) {
        if (is_missing(field, features)) {
            bins[row] = (uint8_t)binning->bins;
        } else if (is_category) {
            bins[row] = (uint8_t)bin_of_category(binning, features);
        }
    }
}
