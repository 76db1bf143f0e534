/* The learner "trees", and the loop that walks them. */
#include "core/base/safetensors.h"
#include "core/learn/learners/boosting.h"
#include "core/learn/learners/learner.h"
#include "core/math/simd.h"
#include "core/math/vector.h"

enum { TREE_FLOATS = sizeof(struct dl_tree) / sizeof(float), BLOCK_ROWS = 256 };
static const double LEARNING_RATE = 0.15;

struct trees {
    struct dl_forest forest;
    bool is_binary;
};

/* Works from the leaves up, choosing between the two sides of each split for a whole block of rows.
 * That visits every split, but in vectors and without a branch. */
DL_VECTORISED static void add_tree(float *sums, const struct dl_tree *tree,
                                   const struct dl_frame *frame, const float *arm, size_t first,
                                   size_t n) {
    float values[DL_TREE_SPLITS][BLOCK_ROWS];
    for (size_t at = DL_TREE_SPLITS; at-- > 0;) {
        size_t input = (size_t)tree->inputs[at];
        const float *x = input < frame->width ? frame->columns[input] + first : arm;
        float threshold = tree->thresholds[at];
        if (2 * at + 1 >= DL_TREE_SPLITS) {
            float below = tree->leaves[2 * at + 1 - DL_TREE_SPLITS];
            float above = tree->leaves[2 * at + 2 - DL_TREE_SPLITS];
#pragma omp simd
            for (size_t i = 0; i < n; i++) {
                values[at][i] = x[i] < threshold ? below : above;
            }
            continue;
        }
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            float below = values[2 * at + 1][i];
            float above = values[2 * at + 2][i];
            values[at][i] = x[i] < threshold ? below : above;
        }
    }
    dl_add(sums, values[0], n);
}

void dl_forest_predict(float *sums, struct dl_forest forest, const struct dl_frame *frame,
                       enum dl_arm arm) {
    for (size_t first = 0; first < frame->rows; first += BLOCK_ROWS) {
        size_t n = dl_min(BLOCK_ROWS, frame->rows - first);
        float arms[BLOCK_ROWS];
        for (size_t i = 0; i < n; i++) {
            arms[i] = dl_frame_arm(frame, arm, first + i);
            sums[first + i] = 0;
        }
        for (size_t t = 0; t < forest.count; t++) {
            add_tree(sums + first, &forest.trees[t], frame, arms, first, n);
        }
    }
}

static enum dl_status fit(struct dl_tensors *tensors, struct dl_arena *arena,
                          const struct dl_sample *sample, struct dl_random random,
                          struct dl_error *error) {
    (void)random;
    struct dl_forest forest;
    if (dl_boost(&forest, arena, sample, LEARNING_RATE, error) != DL_OK) {
        return error->status;
    }
    return dl_tensors_put(tensors, "trees", DL_F32, forest.trees, forest.count, TREE_FLOATS, error);
}

static enum dl_status open_trees(const void **state, struct dl_arena *arena,
                                 const struct dl_tensors *tensors, struct dl_task_shape shape,
                                 struct dl_error *error) {
    size_t count = dl_tensors_rows(tensors, "trees");
    const struct dl_tree *stored = dl_tensors_get(tensors, "trees", DL_F32, count, TREE_FLOATS);
    bool sound = stored != NULL;
    for (size_t i = 0; sound && i < count * DL_TREE_SPLITS; i++) {
        float input = stored[i / DL_TREE_SPLITS].inputs[i % DL_TREE_SPLITS];
        sound = input >= 0 && input <= (float)shape.width;
    }
    if (!sound) {
        return dl_fail_damaged(error, "its trees do not fit its columns");
    }
    struct trees *trees = dl_arena_array(arena, 1, sizeof *trees);
    if (!trees) {
        return dl_fail_memory(error);
    }
    *trees = (struct trees){{stored, count}, shape.is_binary};
    *state = trees;
    return DL_OK;
}

static enum dl_status predict(float *means, struct dl_arena *arena, const void *state,
                              const struct dl_frame *frame, enum dl_arm arm,
                              struct dl_error *error) {
    (void)arena, (void)error;
    const struct trees *trees = state;
    dl_forest_predict(means, trees->forest, frame, arm);
    if (trees->is_binary) {
        dl_logistic(means, frame->rows);
    }
    return DL_OK;
}

const struct dl_learner dl_learner_trees = {"trees", 150000, false, fit, open_trees, predict};
