/* Second-order boosting on histograms, as in Chen and Guestrin (2016), a level at a time. */
#include "core/learn/learners/boosting.h"

#include "core/learn/bins.h"
#include "core/math/simd.h"
#include "core/math/statistics.h"
#include "core/math/vector.h"

#include <float.h>

enum { MOST_ROUNDS = 400, MOST_HELD_OUT = 20000, NODES = 2 * DL_TREE_SPLITS + 1 };
/* Of many inputs, a tree tries only those that did best in the last survey of them all. */
enum { SHORTLIST = 24, ROUNDS_PER_SURVEY = 10, ABREAST = 8 };
static const double HELD_OUT_SHARE = 0.15;
/* Patience is in rounds times the learning rate, so it means the same at any rate. */
static const double PATIENCE = 1.5;
static const double LEAST_GAIN = 2e-4;
static const double LEAF_PENALTY = 5;
/* The curvature that each side of a split must have, for numbers and for a binary target. */
static const double LEAST_CURVATURE[2] = {10, 3};

/* The loss's downward slope and its curvature, of a row or summed. One vector. */
typedef double moments __attribute__((vector_size(16)));
enum { PULL, CURVATURE };

struct booster {
    const struct dl_sample *sample;
    size_t width;  /* with the arm, if there is one */
    size_t taught; /* the rows after these are held out */
    float (*edges)[DL_EDGES];
    size_t *edge_counts;
    uint8_t *bins;       /* [width][rows] */
    float *sums;         /* [rows]: of the trees so far */
    float *means;        /* [rows] */
    moments *moments;    /* [taught] */
    uint8_t *node;       /* [rows]: where each is in the tree under way */
    uint32_t *listed;    /* [taught + 1] */
    moments *histograms; /* [DL_TREE_SPLITS][tried_count][DL_BINS] */
    size_t *tried;       /* [width]: the inputs that the tree under way tries */
    size_t tried_count;
    double *promise; /* [width]: what each could have gained in the last survey */
};

/* The tree under way. A node that does not split sends every row left. */
struct sapling {
    uint32_t inputs[DL_TREE_SPLITS];
    uint8_t bins[DL_TREE_SPLITS];
    moments totals[NODES];
};

/* Readies the next round, and returns the held-out rows' squared error. */
static double differentiate(const struct booster *booster, moments *total) {
    const struct dl_sample *sample = booster->sample;
    const float *means = booster->sums;
    if (sample->is_binary) {
        means = memcpy(booster->means, booster->sums, sample->frame.rows * sizeof *means);
        dl_logistic(booster->means, sample->frame.rows);
    }
    moments sum = {0, 0};
    for (size_t row = 0; row < booster->taught; row++) {
        moments own = {sample->target[row] - means[row],
                       sample->is_binary ? means[row] * (1 - means[row]) : 1};
        sum += booster->moments[row] = dl_sample_weight(sample, row) * own;
    }
    *total = sum;
    double loss = 0;
    for (size_t row = booster->taught; row < sample->frame.rows; row++) {
        double miss = sample->target[row] - means[row];
        loss += dl_sample_weight(sample, row) * miss * miss;
    }
    return loss;
}

/* Adds the first `count` listed rows to the histograms of a few inputs, from number `first` of
 * those tried. So few stay in the nearest cache. `abreast` is a constant, so that its loop unrolls.
 */
DL_INLINE void count_rows(const struct booster *booster, size_t count, size_t first,
                          const size_t abreast) {
    const uint8_t *bins[ABREAST];
    for (size_t k = 0; k < abreast; k++) {
        bins[k] = booster->bins + booster->tried[first + k] * booster->sample->frame.rows;
    }
    size_t size = booster->tried_count * DL_BINS;
    moments *histograms = booster->histograms + first * DL_BINS;
    const moments *all = booster->moments;
    const uint32_t *listed = booster->listed;
    const uint8_t *node = booster->node;
    for (size_t i = 0; i < count; i++) {
        size_t row = listed[i];
        moments *histogram = histograms + node[row] * size;
        moments own = all[row];
#pragma GCC unroll 8
        for (size_t k = 0; k < abreast; k++) {
            histogram[k * DL_BINS + bins[k][row]] += own;
        }
    }
}

/* Of two siblings only the lighter is counted. The other is what that leaves of their parent. */
DL_VECTORISED static void fill_histograms(const struct booster *booster,
                                          const struct sapling *sapling, size_t first) {
    size_t tried_count = booster->tried_count;
    size_t size = tried_count * DL_BINS;
    bool is_counted[DL_TREE_SPLITS] = {true};
    for (size_t at = first; at > 0 && at < 2 * first + 1; at += 2) {
        is_counted[at + (sapling->totals[at + 1][CURVATURE] < sapling->totals[at][CURVATURE])] =
            true;
    }
    memset(booster->histograms + first * size, 0, (first + 1) * size * sizeof(moments));
    const uint8_t *node = booster->node;
    uint32_t *listed = booster->listed;
    size_t count = 0;
    for (size_t row = 0, taught = booster->taught; row < taught; row++) {
        listed[count] = (uint32_t)row;
        count += is_counted[node[row]];
    }
    size_t done = 0;
#pragma GCC unroll 4
    for (size_t abreast = ABREAST; abreast > 0; abreast /= 2) {
        for (; done + abreast <= tried_count; done += abreast) {
            count_rows(booster, count, done, abreast);
        }
    }
    for (size_t at = first; at > 0 && at < 2 * first + 1; at += 2) {
        const moments *parent = booster->histograms + at / 2 * size;
        const moments *counted = booster->histograms + (at + !is_counted[at]) * size;
        moments *rest = booster->histograms + (at + is_counted[at]) * size;
        for (size_t k = 0; k < size; k++) {
            rest[k] = parent[k] - counted[k];
        }
    }
}

struct split {
    double score; /* of its two sides together */
    size_t bin;
    moments left;
};

DL_INLINE struct split best_split(const moments *histogram, size_t edges, struct split none,
                                  double least) {
    struct split best = none;
    moments left = {0, 0};
    for (size_t bin = 0; bin < edges; bin++) {
        left += histogram[bin];
        moments right = none.left - left;
        double below = left[CURVATURE] + LEAF_PENALTY;
        double above = right[CURVATURE] + LEAF_PENALTY;
        double score = left[PULL] * left[PULL] * above + right[PULL] * right[PULL] * below;
        /* The margin keeps rounding from choosing among equal splits. */
        if (score > best.score * below * above && left[CURVATURE] >= least &&
            right[CURVATURE] >= least) {
            best = (struct split){(1 + 1e-9) * score / (below * above), bin, left};
        }
    }
    return best;
}

DL_VECTORISED static void choose_split(struct sapling *sapling, const struct booster *booster,
                                       size_t at) {
    double least = LEAST_CURVATURE[booster->sample->is_binary];
    moments total = sapling->totals[at];
    struct split none = {total[PULL] * total[PULL] / (total[CURVATURE] + LEAF_PENALTY) + 1e-6,
                         DL_EDGES, total};
    struct split best = none;
    sapling->inputs[at] = 0;
    for (size_t k = 0; total[CURVATURE] >= 2 * least && k < booster->tried_count; k++) {
        size_t input = booster->tried[k];
        /* Only a survey needs each input's own best, which takes longer to find. */
        struct split bar = {booster->tried_count > SHORTLIST ? none.score : best.score, DL_EDGES,
                            total};
        struct split own =
            best_split(booster->histograms + (at * booster->tried_count + k) * DL_BINS,
                       booster->edge_counts[input], bar, least);
        booster->promise[input] += own.score - bar.score;
        if (own.score > (1 + 1e-9) * best.score) {
            best = own;
            sapling->inputs[at] = (uint32_t)input;
        }
    }
    sapling->bins[at] = (uint8_t)best.bin;
    sapling->totals[2 * at + 1] = best.left;
    sapling->totals[2 * at + 2] = total - best.left;
}

static void route(const struct booster *booster, const struct sapling *sapling) {
    uint8_t *node = booster->node;
    size_t rows = booster->sample->frame.rows;
    const uint8_t *bins[DL_TREE_SPLITS];
    for (size_t at = 0; at < DL_TREE_SPLITS; at++) {
        bins[at] = booster->bins + sapling->inputs[at] * rows;
    }
    for (size_t row = 0; row < rows; row++) {
        size_t at = node[row];
        node[row] = (uint8_t)(2 * at + 1 + (bins[at][row] > sapling->bins[at]));
    }
}

static void grow(struct dl_tree *tree, const struct booster *booster, moments total, double rate) {
    size_t rows = booster->sample->frame.rows;
    struct sapling sapling = {.totals = {total}};
    memset(booster->node, 0, rows);
    for (size_t first = 0; first < DL_TREE_SPLITS; first = 2 * first + 1) {
        fill_histograms(booster, &sapling, first);
        for (size_t at = first; at < 2 * first + 1; at++) {
            choose_split(&sapling, booster, at);
            size_t input = sapling.inputs[at];
            tree->inputs[at] = (float)input;
            tree->thresholds[at] =
                sapling.bins[at] == DL_EDGES
                    ? FLT_MAX
                    : nextafterf(booster->edges[input][sapling.bins[at]], FLT_MAX);
        }
        route(booster, &sapling);
    }
    for (size_t leaf = 0; leaf <= DL_TREE_SPLITS; leaf++) {
        moments own = sapling.totals[DL_TREE_SPLITS + leaf];
        tree->leaves[leaf] = (float)(rate * own[PULL] / (own[CURVATURE] + LEAF_PENALTY));
    }
    for (size_t row = 0; row < rows; row++) {
        booster->sums[row] += tree->leaves[booster->node[row] - DL_TREE_SPLITS];
    }
}

/* Check arena->failed. */
static struct booster booster_of(struct dl_arena *arena, const struct dl_sample *sample) {
    const struct dl_frame *frame = &sample->frame;
    size_t rows = frame->rows;
    size_t width = frame->width + (frame->arm != NULL);
    struct booster booster = {
        .sample = sample,
        .width = width,
        .taught = rows - dl_min((size_t)ceil(HELD_OUT_SHARE * (double)rows), MOST_HELD_OUT),
        .edges = dl_arena_array(arena, width, sizeof *booster.edges),
        .edge_counts = dl_arena_array(arena, width, sizeof *booster.edge_counts),
        .bins = dl_arena_array(arena, rows * dl_max(width, 1), sizeof *booster.bins),
        .sums = dl_arena_array(arena, rows, sizeof *booster.sums),
        .means = dl_arena_array(arena, rows, sizeof *booster.means),
        .moments = dl_arena_array(arena, rows, sizeof *booster.moments),
        .node = dl_arena_array(arena, rows, sizeof *booster.node),
        .tried = dl_arena_array(arena, width, sizeof *booster.tried),
        .promise = dl_arena_array(arena, width, sizeof *booster.promise),
        .listed = dl_arena_array(arena, rows + 1, sizeof *booster.listed),
        .histograms = dl_arena_array(arena, DL_TREE_SPLITS * width * DL_BINS, sizeof(moments))};
    for (size_t j = 0; !arena->failed && j < width; j++) {
        const float *column = j < frame->width ? frame->columns[j] : frame->arm;
        booster.edge_counts[j] = dl_find_edges(booster.edges[j], column, rows);
        dl_bin(booster.bins + j * rows, column, rows, booster.edges[j]);
    }
    return booster;
}

static void choose_inputs(struct booster *booster, size_t round) {
    if (round % ROUNDS_PER_SURVEY == 0) {
        for (size_t j = 0; j < booster->width; j++) {
            booster->tried[j] = j;
            booster->promise[j] = 0;
        }
        booster->tried_count = booster->width;
    } else if (booster->tried_count > SHORTLIST) {
        booster->tried_count =
            dl_top_scores(booster->tried, SHORTLIST, booster->promise, booster->width, -1);
    }
}

static enum dl_status boost(size_t *best_rounds, struct dl_tree *trees, struct booster *booster,
                            double rate, struct dl_error *error) {
    const struct dl_sample *sample = booster->sample;
    double mean = dl_sample_mean(sample);
    mean = sample->is_binary ? fmin(fmax(mean, 1e-4), 1 - 1e-4) : mean;
    float start = (float)(sample->is_binary ? log(mean / (1 - mean)) : mean);
    dl_fill(booster->sums, start, sample->frame.rows);
    moments total;
    differentiate(booster, &total);
    double best_loss = INFINITY;
    *best_rounds = 1;
    for (size_t round = 0;
         round < MOST_ROUNDS && rate * ((double)round - (double)*best_rounds) < PATIENCE; round++) {
        if (dl_check_stop(sample->stop, error) != DL_OK) {
            return error->status;
        }
        choose_inputs(booster, round);
        grow(&trees[round], booster, total, rate);
        double loss = sqrt(differentiate(booster, &total));
        if (loss < (1 - LEAST_GAIN) * best_loss) {
            best_loss = loss;
            *best_rounds = round + 1;
        }
    }
    for (size_t leaf = 0; leaf <= DL_TREE_SPLITS; leaf++) {
        trees[0].leaves[leaf] += start;
    }
    return DL_OK;
}

enum dl_status dl_boost(struct dl_forest *forest, struct dl_arena *arena,
                        const struct dl_sample *sample, double learning_rate,
                        struct dl_error *error) {
    struct dl_tree *trees = dl_arena_array(arena, MOST_ROUNDS, sizeof *trees);
    struct dl_arena scratch = {0};
    struct booster booster = booster_of(&scratch, sample);
    *forest = (struct dl_forest){trees, 0};
    enum dl_status status = !trees || scratch.failed
                                ? dl_fail_memory(error)
                                : boost(&forest->count, trees, &booster, learning_rate, error);
    dl_arena_release(&scratch);
    return status;
}
