/* Grows a forest on all cores, and packs it into tensors. */
#include "core/learn/forest/tree.h"

#include <math.h>
#include <stdlib.h>

enum { TREES_PER_TASK = 50 };

struct growing {
    struct forest_data data;
    struct forest_tree *trees;
    atomic_size_t grown;
};

double dl_honest_forest_bytes(const struct dl_forest_plan *plan, size_t rows) {
    /* Half of a tree's rows choose its splits, and as many fill leaves of at least three. */
    double splitting = fmin((double)rows / 2, FOREST_TREE_ROWS) / 2;
    double leaves = 1 + splitting / fmax(2 * (double)plan->min_leaf, 3);
    return (double)plan->trees * leaves * (sizeof(float[LEAF_SIZE]) + 2 * sizeof(uint32_t));
}

static enum dl_status grow_batch(struct dl_span trees, void *payload, struct dl_error *error) {
    struct growing *growing = payload;
    const struct dl_forest_plan *plan = growing->data.plan;
    enum dl_status status = forest_grow_trees(growing->trees + trees.first, trees.first,
                                              trees.count, &growing->data, error);
    if (status == DL_OK && plan->report) {
        size_t grown = atomic_fetch_add(&growing->grown, trees.count) + trees.count;
        plan->report(grown, plan->trees, plan->payload);
    }
    return status;
}

static enum dl_status bin_inputs(const uint8_t **binned, struct dl_tensors *tensors,
                                 struct dl_arena *arena, const struct dl_frame *frame,
                                 struct dl_error *error) {
    float *edges = dl_arena_array(arena, frame->width, sizeof(float[DL_EDGES]));
    uint8_t *bins = dl_arena_array(arena, frame->width, frame->rows);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    for (size_t j = 0; j < frame->width; j++) {
        dl_find_edges(edges + j * DL_EDGES, frame->columns[j], frame->rows);
        dl_bin(bins + j * frame->rows, frame->columns[j], frame->rows, edges + j * DL_EDGES);
    }
    *binned = bins;
    return dl_tensors_put(tensors, "forest.edges", DL_F32, edges, frame->width, DL_EDGES, error);
}

static enum dl_status pack(struct dl_tensors *tensors, struct dl_arena *arena,
                           const struct forest_tree *trees, size_t count, struct dl_error *error) {
    size_t total = 0;
    for (size_t t = 0; t < count; t++) {
        total += trees[t].leaf_count;
    }
    int32_t *sizes = dl_arena_array(arena, count, sizeof *sizes);
    uint32_t *nodes = dl_arena_array(arena, 2 * total - count, sizeof *nodes);
    float(*leaves)[LEAF_SIZE] = dl_arena_array(arena, total, sizeof *leaves);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    for (size_t t = 0, before = 0; t < count; before += trees[t++].leaf_count) {
        sizes[t] = (int32_t)trees[t].leaf_count;
        memcpy(nodes + 2 * before - t, trees[t].nodes,
               (2 * trees[t].leaf_count - 1) * sizeof *nodes);
        memcpy(leaves + before, trees[t].leaves, trees[t].leaf_count * sizeof *leaves);
    }
    bool failed =
        dl_tensors_put(tensors, "forest.sizes", DL_I32, sizes, count, 1, error) ||
        dl_tensors_put(tensors, "forest.nodes", DL_I32, nodes, 2 * total - count, 1, error) ||
        dl_tensors_put(tensors, "forest.leaves", DL_F32, leaves, total, LEAF_SIZE, error);
    return failed ? error->status : DL_OK;
}

enum dl_status dl_honest_forest_grow(struct dl_tensors *tensors, const struct dl_forest_plan *plan,
                                     const struct dl_sample *sample, const float *lever,
                                     struct dl_cores *cores, struct dl_error *error) {
    struct dl_arena arena = {0};
    struct growing growing = {.data = {plan, sample, lever, NULL},
                              .trees =
                                  dl_arena_array(&arena, plan->trees, sizeof(struct forest_tree))};
    bool failed =
        bin_inputs(&growing.data.bins, tensors, &arena, &sample->frame, error) ||
        dl_parallel_blocks(cores, plan->trees, TREES_PER_TASK, grow_batch, &growing, error) ||
        pack(tensors, &arena, growing.trees, plan->trees, error);
    for (size_t t = 0; growing.trees && t < plan->trees; t++) {
        free(growing.trees[t].nodes);
        free(growing.trees[t].leaves);
    }
    dl_arena_release(&arena);
    return failed ? error->status : DL_OK;
}
