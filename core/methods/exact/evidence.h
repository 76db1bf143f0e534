/* All that step 1 learns from: the binned columns and the treatment, but never the outcome.
 * Threads may share it. */
#ifndef DL_METHODS_EXACT_EVIDENCE_H
#define DL_METHODS_EXACT_EVIDENCE_H

#include "core/methods/exact/grid.h"
#include "core/methods/inputs.h"

/* What one binned column looks like by itself. Arrays are by bin. */
struct exact_column {
    double shares[EXACT_MOST_BINS];
    float means[EXACT_MOST_BINS];      /* of the feature */
    float scores[EXACT_MOST_BINS + 1]; /* normal scores; 0 for missing */
    double normal_edges[EXACT_MOST_BINS];
    /* It is discrete, or far from normal. Held to its raw scale, it would bend the latents to fit
     * it. */
    bool needs_flexing;
    double loadings[2];      /* on the block's first two principal components, for a start */
    const float *row_scores; /* [fit_rows] */
};

struct exact_evidence {
    struct exact_grid outline; /* only the binnings and the tilts' features */
    struct exact_column columns[EXACT_BLOCKS][EXACT_MOST_COLUMNS];
    struct exact_rows rows;
    size_t fit_rows;         /* the first rows, which step 1 is fitted to */
    const uint32_t *cluster; /* the study's */
    double treated_share;
    const atomic_bool *stop;
    struct dl_cores *cores; /* may be NULL */
};

/* `inputs` holds every feature of the study, in order. All lives in `arena`. */
enum dl_status exact_evidence_create(struct exact_evidence *evidence, struct dl_arena *arena,
                                     const struct dl_study *study, const struct dl_inputs *inputs,
                                     struct dl_error *error);

#endif
