#include "core/learn/bins.h"

#include "core/math/simd.h"
#include "core/math/statistics.h"

#include <float.h>
#include <string.h>

enum { QUANTILE_ROWS = 2048 };

/* An edge goes below each run of equal values that reaches a new quantile, and above each that
 * spans two. So a heap, or either value of a rare yes/no column, gets a bin of its own. */
DL_VECTORISED size_t dl_find_edges(float *edges, const float *values, size_t count) {
    float sorted[QUANTILE_ROWS];
    float spare[QUANTILE_ROWS];
    size_t seen = dl_min(count, QUANTILE_ROWS);
    memcpy(sorted, values, seen * sizeof *sorted);
    dl_sort_floats(sorted, spare, seen);
    float low = sorted[0];
    float high = sorted[seen - 1];
#pragma omp simd reduction(min : low) reduction(max : high)
    for (size_t i = seen; i < count; i++) {
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    sorted[0] = low;
    sorted[seen - 1] = high;
    size_t found = 0;
    size_t spanned_before = 0;
    for (size_t start = 0, end = 1; start < seen; start = end++) {
        while (end < seen && sorted[end] == sorted[start]) {
            end++;
        }
        size_t spanned = end * DL_BINS / (seen + 1) - start * DL_BINS / (seen + 1);
        if (start > 0 && (spanned > 0 || spanned_before > 1)) {
            edges[found++] = (sorted[start - 1] + sorted[start]) / 2;
        }
        spanned_before = spanned;
    }
    for (size_t k = found; k < DL_EDGES; k++) {
        edges[k] = FLT_MAX;
    }
    return found;
}

void dl_bin(uint8_t *bins, const float *values, size_t count, const float *edges) {
    for (size_t i = 0; i < count; i++) {
        size_t bin = 0;
#pragma GCC unroll 6
        for (size_t step = DL_BINS / 2; step > 0; step /= 2) {
            bin += step * (edges[bin + step - 1] < values[i]);
        }
        bins[i] = (uint8_t)bin;
    }
}
