#include "core/learn/learners/boosting.h"

#include "core/base/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <xgboost/c_api.h>

enum { MOST_ROUNDS = 400, MOST_HELD_OUT = 20000 };
static const double HELD_OUT_SHARE = 0.15;
/* Patience is in rounds times the learning rate, so it means the same at any rate. */
static const double PATIENCE = 1.5;
static const double LEAST_GAIN = 2e-4;

struct booster {
    DMatrixHandle parts[2]; /* to train on, and held out */
    BoosterHandle handle;
    double start; /* the prediction before any tree */
};

static enum dl_status fail_xgboost(struct dl_error *error) {
    return DL_FAIL(error, DL_FAILED, "learner_failed", "XGBoost failed: %.300s", XGBGetLastError());
}

static bool load_part(DMatrixHandle *part, float *values, const struct dl_sample *sample,
                      size_t first, size_t count) {
    const struct dl_frame *frame = &sample->frame;
    size_t width = frame->width + 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < frame->width; j++) {
            values[i * width + j] = frame->columns[j][first + i];
        }
        values[i * width + frame->width] = dl_frame_arm(frame, DL_AS_OBSERVED, first + i);
    }
    return XGDMatrixCreateFromMat_omp(values, count, width, NAN, part, 1) == 0 &&
           XGDMatrixSetFloatInfo(*part, "label", sample->target + first, count) == 0 &&
           (!sample->weight ||
            XGDMatrixSetFloatInfo(*part, "weight", sample->weight + first, count) == 0);
}

static bool configure(struct booster *booster, const struct dl_sample *sample, double rate) {
    double mean = dl_sample_mean(sample);
    mean = sample->is_binary ? fmin(fmax(mean, 1e-4), 1 - 1e-4) : mean;
    booster->start = sample->is_binary ? log(mean / (1 - mean)) : mean;
    char numbers[3][32];
    snprintf(numbers[0], sizeof numbers[0], "%.9g", mean);
    snprintf(numbers[1], sizeof numbers[1], "%g", rate);
    snprintf(numbers[2], sizeof numbers[2], "%d", DL_TREE_DEPTH);
    const char *const settings[][2] = {
        {"nthread", "1"},
        {"verbosity", "0"},
        {"tree_method", "hist"},
        {"max_bin", "64"},
        {"lambda", "5"},
        {"min_child_weight", sample->is_binary ? "3" : "10"},
        {"objective", sample->is_binary ? "binary:logistic" : "reg:squarederror"},
        {"eval_metric", "rmse"},
        {"base_score", numbers[0]},
        {"eta", numbers[1]},
        {"max_depth", numbers[2]},
    };
    bool sound = XGBoosterCreate(booster->parts, 2, &booster->handle) == 0;
    for (size_t i = 0; sound && i < DL_COUNT(settings); i++) {
        sound = XGBoosterSetParam(booster->handle, settings[i][0], settings[i][1]) == 0;
    }
    return sound;
}

static enum dl_status grow(size_t *best_rounds, struct booster *booster,
                           const struct dl_sample *sample, double rate, struct dl_error *error) {
    double best_loss = INFINITY;
    *best_rounds = 1;
    for (int round = 0; round < MOST_ROUNDS && rate * (round - (int)*best_rounds) < PATIENCE;
         round++) {
        const char *report = NULL;
        if (dl_check_stop(sample->stop, error) != DL_OK) {
            return error->status;
        }
        if (XGBoosterUpdateOneIter(booster->handle, round, booster->parts[0]) ||
            XGBoosterEvalOneIter(booster->handle, round, &booster->parts[1],
                                 (const char *[]){"held"}, 1, &report) ||
            !strchr(report, ':')) {
            return fail_xgboost(error);
        }
        double loss = strtod(strrchr(report, ':') + 1, NULL); /* as in "[3] held-rmse:0.5" */
        if (loss < (1 - LEAST_GAIN) * best_loss) {
            best_loss = loss;
            *best_rounds = (size_t)round + 1;
        }
    }
    return DL_OK;
}

static double entry_of(const json_t *tree, const char *array, size_t node) {
    return json_number_value(json_array_get(json_object_get(tree, array), node));
}

static void convert_tree(struct dl_tree *tree, const json_t *source) {
    size_t nodes[2 * DL_TREE_SPLITS + 1] = {0}; /* XGBoost's node at each of our places */
    for (size_t at = 0; at < DL_TREE_SPLITS; at++) {
        size_t node = nodes[at];
        bool is_leaf = entry_of(source, "left_children", node) < 0;
        nodes[2 * at + 1] = is_leaf ? node : (size_t)entry_of(source, "left_children", node);
        nodes[2 * at + 2] = is_leaf ? node : (size_t)entry_of(source, "right_children", node);
        tree->inputs[at] = is_leaf ? 0 : (float)entry_of(source, "split_indices", node);
        tree->thresholds[at] = is_leaf ? 0 : (float)entry_of(source, "split_conditions", node);
    }
    for (size_t leaf = 0; leaf <= DL_TREE_SPLITS; leaf++) {
        tree->leaves[leaf] =
            (float)entry_of(source, "split_conditions", nodes[DL_TREE_SPLITS + leaf]);
    }
}

static enum dl_status convert(struct dl_tree *trees, size_t count, const struct booster *booster,
                              struct dl_error *error) {
    bst_ulong size = 0;
    const char *text = NULL;
    if (XGBoosterSaveModelToBuffer(booster->handle, "{\"format\": \"json\"}", &size, &text)) {
        return fail_xgboost(error);
    }
    json_t *model = NULL;
    if (dl_json_parse(&model, (struct dl_text){text, size}, error) == DL_NO_MEMORY) {
        return DL_NO_MEMORY;
    }
    const json_t *forest = json_object_get(json_object_get(model, "learner"), "gradient_booster");
    const json_t *sources = json_object_get(json_object_get(forest, "model"), "trees");
    bool found = sources && json_array_size(sources) >= count;
    for (size_t i = 0; found && i < count; i++) {
        convert_tree(&trees[i], json_array_get(sources, i));
    }
    json_decref(model);
    for (size_t leaf = 0; leaf <= DL_TREE_SPLITS; leaf++) {
        trees[0].leaves[leaf] += (float)booster->start;
    }
    return found ? DL_OK
                 : DL_FAIL(error, DL_FAILED, "learner_failed", "XGBoost's trees cannot be read.");
}

enum dl_status dl_boost(struct dl_forest *forest, struct dl_arena *arena,
                        const struct dl_sample *sample, double learning_rate,
                        struct dl_error *error) {
    size_t rows = sample->frame.rows;
    size_t held = dl_min(dl_max((size_t)(HELD_OUT_SHARE * (double)rows), 1), MOST_HELD_OUT);
    struct dl_tree *trees = dl_arena_array(arena, MOST_ROUNDS, sizeof *trees);
    float *values = reallocarray(NULL, rows, (sample->frame.width + 1) * sizeof *values);
    struct booster booster = {0};
    enum dl_status status = trees && values ? DL_OK : dl_fail_memory(error);
    if (status == DL_OK && !(load_part(&booster.parts[0], values, sample, 0, rows - held) &&
                             load_part(&booster.parts[1], values, sample, rows - held, held) &&
                             configure(&booster, sample, learning_rate))) {
        status = fail_xgboost(error);
    }
    free(values);
    *forest = (struct dl_forest){trees, 0};
    if (status == DL_OK) {
        status = grow(&forest->count, &booster, sample, learning_rate, error);
    }
    if (status == DL_OK) {
        status = convert(trees, forest->count, &booster, error);
    }
    if (booster.handle) {
        XGBoosterFree(booster.handle);
    }
    for (size_t i = 0; i < 2 && booster.parts[i]; i++) {
        XGDMatrixFree(booster.parts[i]);
    }
    return status;
}
