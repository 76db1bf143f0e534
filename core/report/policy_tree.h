/* Grows a shallow tree that treats the rows that gain. Any thread may call.
 *
 * Each split is the best of all, looking two levels ahead, so a tree of depth 2 is the best there
 * is on the columns' bins. */
#ifndef DL_REPORT_POLICY_TREE_H
#define DL_REPORT_POLICY_TREE_H

#include "core/report/columns.h"

/* The last bin is for missing values. */
enum { DL_POLICY_BINS = 32, DL_MISSING_BIN = DL_POLICY_BINS - 1 };

/* A column, in bins. */
struct dl_binned {
    const struct dl_column *column;
    uint8_t *bins; /* [scores->count] */
    size_t count;  /* of bins, without the missing one */
    bool has_missing;
    double cuts[DL_POLICY_BINS]; /* an ordered column's bin takes the values up to its cut */
    uint8_t *bin_of_level;       /* for categories, of which the rarest share the last bin */
};

/* Lives in `arena`. */
enum dl_status dl_binned_create(struct dl_binned *binned, struct dl_arena *arena,
                                const struct dl_column *column, const struct dl_scores *scores,
                                struct dl_error *error);

/* Node i leads to 2i + 1 for the bins in its `left`, and otherwise to 2i + 2. */
struct dl_policy_tree {
    struct dl_policy_node {
        bool is_split;
        bool treats;
        size_t column;
        uint32_t left; /* a bit for each bin */
    } nodes[(2 << DL_MOST_POLICY_DEPTH) - 1];
};

/* One row to learn from. */
struct dl_example {
    uint32_t place; /* among the scores */
    float weight;
    float gain; /* of treating it, times its weight */
};

/* Reorders examples[count]. `arena` is scratch that the caller releases. */
enum dl_status dl_policy_grow(struct dl_policy_tree *tree, struct dl_arena *arena,
                              const struct dl_binned *columns, size_t column_count,
                              struct dl_example *examples, size_t count, size_t depth,
                              struct dl_error *error);

/* The node that the score at `place` ends in. */
size_t dl_policy_leaf(const struct dl_policy_tree *tree, const struct dl_binned *columns,
                      size_t place);

#endif
