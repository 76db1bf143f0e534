/* Proxies and M-bias columns enter the latent model by bin, which serves numbers of any shape,
 * ordinal scales and categories alike, and is blind to outliers. Any thread may call. */
#ifndef DL_METHODS_EXACT_BINS_H
#define DL_METHODS_EXACT_BINS_H

#include "core/table/study.h"

enum { EXACT_MOST_BINS = 28, EXACT_MOST_CATEGORY_BINS = 12 };

struct exact_binning {
    const struct dl_field *field;
    size_t bins; /* which is also the number of the bin for a missing value */
    /* For a category, [field->width]: the bin of each. Otherwise [bins - 1] rising edges. */
    const float *cuts;
};

static inline bool exact_is_nominal(const struct exact_binning *binning) {
    return binning->field->kind == DL_FIELD_CATEGORY;
}

static inline size_t exact_cut_count(const struct exact_binning *binning) {
    return exact_is_nominal(binning) ? binning->field->width : binning->bins - 1;
}

/* About `wanted` bins, from the study's first `rows` rows. Check arena->failed. */
struct exact_binning exact_binning_fit(struct dl_arena *arena, const struct dl_field *field,
                                       const struct dl_study *study, size_t rows, size_t wanted);

/* Fills bins[rows] from features[rows][stride]. */
void exact_bin_rows(uint8_t *bins, const struct exact_binning *binning, const float *features,
                    size_t stride, size_t rows);

#endif
