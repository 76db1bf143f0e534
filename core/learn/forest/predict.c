/* Reads a forest back, and estimates from it. */
#include "core/base/safetensors.h"
#include "core/learn/forest/tree.h"

#include <math.h>

enum { BLOCK_ROWS = 256 };

struct forest {
    const float *edges;   /* [width][DL_EDGES] */
    const int32_t *sizes; /* [trees]: how many leaves each has */
    const uint32_t *nodes;
    const float *leaves;
    size_t trees;
};

/* Links that only lead forward cannot loop. */
static bool is_sound(const uint32_t *nodes, size_t leaves, size_t width) {
    size_t count = 2 * leaves - 1;
    for (size_t at = 0; at < count; at++) {
        size_t link = forest_link(nodes[at]);
        if (nodes[at] & FOREST_LEAF
                ? nodes[at] - FOREST_LEAF >= leaves
                : link <= at || link + 1 >= count || forest_input(nodes[at]) >= width) {
            return false;
        }
    }
    return true;
}

enum dl_status dl_honest_forest_open(const void **forest, struct dl_arena *arena,
                                     const struct dl_tensors *tensors, size_t width,
                                     struct dl_error *error) {
    struct forest *opened = dl_arena_array(arena, 1, sizeof *opened);
    if (!opened) {
        return dl_fail_memory(error);
    }
    *forest = opened;
    size_t trees = dl_tensors_rows(tensors, "forest.sizes");
    size_t total = dl_tensors_rows(tensors, "forest.leaves");
    *opened =
        (struct forest){dl_tensors_get(tensors, "forest.edges", DL_F32, width, DL_EDGES),
                        dl_tensors_get(tensors, "forest.sizes", DL_I32, trees, 1),
                        dl_tensors_get(tensors, "forest.nodes", DL_I32, 2 * total - trees, 1),
                        dl_tensors_get(tensors, "forest.leaves", DL_F32, total, LEAF_SIZE), trees};
    bool sound = opened->edges && opened->sizes && opened->nodes && opened->leaves && trees > 0 &&
                 trees % 2 == 0 && trees <= DL_MOST_HONEST_TREES && trees <= total;
    for (size_t t = 0, before = 0; sound && t < trees; t++) {
        size_t leaves = (size_t)opened->sizes[t];
        /* Each later tree has a leaf too. */
        sound = leaves > 0 && leaves <= FOREST_TREE_ROWS &&
                before + leaves + (trees - 1 - t) <= total &&
                is_sound(opened->nodes + 2 * before - t, leaves, width);
        before += leaves;
    }
    return sound ? DL_OK : dl_fail_damaged(error, "its forest does not fit its columns");
}

/* Fills found[] for rows[count] of a block. Several rows walk abreast, so that none waits for its
 * own last step, and a row that has arrived marks time. */
static void find_leaves(uint16_t *found, const uint32_t *nodes, const uint8_t *bins,
                        const uint32_t *rows, size_t count) {
    enum { ABREAST = 8 };
    for (size_t first = 0; first < count; first += ABREAST) {
        uint32_t at[ABREAST];
        uint32_t own[ABREAST];
#pragma GCC unroll 8
        for (size_t i = 0; i < ABREAST; i++) {
            at[i] = nodes[0];
            own[i] = rows[dl_min(first + i, count - 1)];
        }
        for (uint32_t all = nodes[0]; all < FOREST_LEAF;) {
            all = FOREST_LEAF;
#pragma GCC unroll 8
            for (size_t i = 0; i < ABREAST; i++) {
                uint32_t node = at[i];
                uint32_t next =
                    nodes[forest_link(node) +
                          (bins[forest_input(node) * BLOCK_ROWS + own[i]] > forest_bin_of(node))];
                uint32_t stay = (uint32_t)((int32_t)node >> 31);
                at[i] = (node & stay) | (next & ~stay);
                all &= at[i];
            }
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < ABREAST; i++) {
            found[own[i]] = (uint16_t)at[i];
        }
    }
}

struct block {
    size_t first;
    size_t count;
    uint8_t *bins;   /* [width][BLOCK_ROWS] */
    uint16_t *found; /* [trees][count] if errors are wanted, and otherwise [count] */
    size_t stride;   /* between one tree's and the next's */
    double sums[BLOCK_ROWS][LEAF_SIZE];
};

static void add_leaves(struct block *block, const struct forest *forest,
                       const struct dl_forest_plan *out_of_bag) {
    uint32_t rows[BLOCK_ROWS + 1];
    size_t count = 0;
    memset(block->sums, 0, block->count * sizeof *block->sums);
    for (size_t t = 0, before = 0; t < forest->trees; before += (size_t)forest->sizes[t++]) {
        if (t == 0 || (out_of_bag && t % 2 == 0)) {
            struct dl_random pair = out_of_bag ? forest_pair(out_of_bag, t) : (struct dl_random){0};
            count = 0;
            for (uint32_t i = 0; i < block->count; i++) {
                rows[count] = i;
                count += !out_of_bag || !forest_lot_of(out_of_bag, pair, block->first + i).is_drawn;
            }
        }
        uint16_t *found = block->found + t * block->stride;
        find_leaves(found, forest->nodes + 2 * before - t, block->bins, rows, count);
        for (size_t i = 0; i < count; i++) {
            const float *leaf = forest->leaves + (before + found[rows[i]]) * LEAF_SIZE;
            for (size_t k = 0; k < LEAF_SIZE; k++) {
                block->sums[rows[i]][k] += leaf[k];
            }
        }
    }
}

/* Returns the slope. A leaf's dot product with pull[] is what it adds to that slope's error. */
static double solve(double pull[LEAF_SIZE], const double sums[LEAF_SIZE]) {
    double total = fmax(sums[LEAF_ONE], 1e-30);
    double lever = sums[LEAF_LEVER] / total;
    double target = sums[LEAF_TARGET] / total;
    double spread = fmax(sums[LEAF_SQUARE] - lever * sums[LEAF_LEVER], 1e-9 * total);
    double slope = (sums[LEAF_PRODUCT] - lever * sums[LEAF_TARGET]) / spread;
    double level = target - slope * lever;
    pull[LEAF_ONE] = lever * level / spread;
    pull[LEAF_LEVER] = (lever * slope - level) / spread;
    pull[LEAF_TARGET] = -lever / spread;
    pull[LEAF_SQUARE] = -slope / spread;
    pull[LEAF_PRODUCT] = 1 / spread;
    return slope;
}

/* The variance between pairs, less what having only two trees in each adds. That difference can be
 * negative, so this is its mean under a flat prior above 0. */
static double debias(double between, double within, double pairs) {
    double error = fmax(between, within) * sqrt(2 / pairs);
    double ratio = fmax((between - within) / fmax(error, 1e-300), -30);
    double hazard = exp(-ratio * ratio / 2) / (sqrt(M_PI / 2) * erfc(-ratio / M_SQRT2));
    return error * (ratio + hazard);
}

/* The block's sums have become its rows' pulls. */
static void find_errors(float *errors, const struct block *block, const struct forest *forest) {
    double between[BLOCK_ROWS] = {0};
    double within[BLOCK_ROWS] = {0};
    const float *leaves = forest->leaves;
    for (size_t t = 0; t < forest->trees; t += 2) {
        const float *second = leaves + (size_t)forest->sizes[t] * LEAF_SIZE;
        for (size_t i = 0; i < block->count; i++) {
            const float *one = leaves + (size_t)block->found[t * block->stride + i] * LEAF_SIZE;
            const float *other =
                second + (size_t)block->found[(t + 1) * block->stride + i] * LEAF_SIZE;
            double parts[2] = {0, 0};
            for (size_t k = 0; k < LEAF_SIZE; k++) {
                parts[0] += block->sums[i][k] * one[k];
                parts[1] += block->sums[i][k] * other[k];
            }
            between[i] += (parts[0] + parts[1]) * (parts[0] + parts[1]);
            within[i] += (parts[0] - parts[1]) * (parts[0] - parts[1]);
        }
        leaves = second + (size_t)forest->sizes[t + 1] * LEAF_SIZE;
    }
    double pairs = (double)forest->trees / 2;
    for (size_t i = 0; i < block->count; i++) {
        errors[i] = (float)sqrt(debias(pairs * between[i], pairs * within[i], pairs));
    }
}

enum dl_status dl_honest_forest_predict(float *slopes, float *errors, struct dl_arena *arena,
                                        const void *forest, const struct dl_frame *frame,
                                        size_t first, size_t count,
                                        const struct dl_forest_plan *out_of_bag,
                                        struct dl_error *error) {
    const struct forest *opened = forest;
    size_t most = dl_min(count, BLOCK_ROWS);
    struct block block = {
        .bins = dl_arena_array(arena, frame->width, BLOCK_ROWS),
        .found = dl_arena_array(arena, errors ? opened->trees * most : most, sizeof(uint16_t)),
        .stride = errors ? most : 0};
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    for (size_t done = 0; done < count; done += BLOCK_ROWS) {
        block.first = first + done;
        block.count = dl_min(BLOCK_ROWS, count - done);
        for (size_t j = 0; j < frame->width; j++) {
            dl_bin(block.bins + j * BLOCK_ROWS, frame->columns[j] + block.first, block.count,
                   opened->edges + j * DL_EDGES);
        }
        add_leaves(&block, opened, out_of_bag);
        for (size_t i = 0; i < block.count; i++) {
            double pull[LEAF_SIZE];
            slopes[done + i] = (float)solve(pull, block.sums[i]);
            memcpy(block.sums[i], pull, sizeof pull);
        }
        if (errors) {
            find_errors(errors + done, &block, opened);
        }
    }
    return DL_OK;
}
