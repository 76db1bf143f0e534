#include "core/methods/exact/links.h"

#include "core/math/simd.h"
#include "core/math/vector.h"

/* Added to every chance. It hides rounding in the far tails, and limits the say of a wild value. */
static const float LEAST_CHANCE = 1e-5F;
static const float LARGEST_SCORE = 7;
static const float WILD_STRETCH = 3;
static const double WILD_ODDS_AGAINST = 12; /* at a wildness of 0 */

/* An ordered column's thresholds, and the mean and inverse noise in each cell. */
struct probit {
    size_t edges;
    size_t middle;
    float wild_share;
    double gaps[EXACT_MOST_BINS]; /* [e] is from threshold e - 1 to e */
    float thresholds[EXACT_MOST_BINS];
    float means[EXACT_MOST_CELLS];
    float sharpness[EXACT_MOST_CELLS];
};

static void place_thresholds(struct probit *probit, const struct exact_link *link) {
    const struct exact_binning *binning = &link->block->binnings[link->j];
    const double *normal = link->column->normal_edges;
    /* With one edge, its place among the raw values says nothing. */
    bool is_raw = !link->is_flexible && binning->bins > 2;
    probit->edges = binning->bins - 1;
    probit->middle = probit->edges / 2;
    double threshold =
        link->values->shift + (is_raw ? binning->cuts[probit->middle] : normal[probit->middle]);
    for (size_t e = 1; e < probit->edges; e++) {
        probit->gaps[e] = is_raw
                              ? binning->cuts[e] - binning->cuts[e - 1]
                              : (normal[e] - normal[e - 1]) * exp(fmin(link->values->gaps[e], 8));
        threshold -= e <= probit->middle ? probit->gaps[e] : 0;
    }
    for (size_t e = 0; e < probit->edges; e++) {
        threshold += e ? probit->gaps[e] : 0;
        probit->thresholds[e] = (float)threshold;
    }
}

DL_INLINE void prepare_probit(struct probit *probit, const struct exact_link *link) {
    const struct exact_column_values *values = link->values;
    const float *u = link->block->places[0];
    const float *v = link->block->places[1];
    float first = (float)values->loadings[0];
    float second = (float)values->loadings[1];
    float curve = (float)values->curve;
    float spread = (float)values->spread;
    float sharpness = (float)values->sharpness;
    place_thresholds(probit, link);
    probit->wild_share = link->has_tails && probit->edges > 1
                             ? (float)(1 / (1 + WILD_ODDS_AGAINST * exp(-values->wildness)))
                             : 0;
#pragma omp simd
    for (size_t cell = 0; cell < link->block->cells; cell++) {
        probit->means[cell] = first * u[cell] + second * v[cell] + curve * (u[cell] * u[cell] - 1);
        probit->sharpness[cell] = dl_bounded_expf(sharpness + spread * u[cell]);
    }
}

/* Sets chances[cells] to the normal chance of lying below an edge, with noise `stretch` times as
 * large. */
DL_INLINE void chance_below(float *chances, const struct probit *probit, size_t edge, float stretch,
                            size_t cells) {
    /* In two loops, or the compiler folds the clamp into branches around the call. */
#pragma omp simd
    for (size_t cell = 0; cell < cells; cell++) {
        float score = (probit->thresholds[edge] - probit->means[cell]) * probit->sharpness[cell] *
                      (1 / stretch);
        chances[cell] = -(float)M_SQRT1_2 * dl_clampf(score, -LARGEST_SCORE, LARGEST_SCORE);
    }
#pragma omp simd
    for (size_t cell = 0; cell < cells; cell++) {
        chances[cell] = 0.5F * erfcf(chances[cell]);
    }
}

/* Sets excess[cells] to what wild noise adds to that chance, and tame[cells] to the chance itself.
 */
DL_INLINE void chances_below(float *tame, float *excess, const struct probit *probit, size_t edge,
                             size_t cells) {
    chance_below(tame, probit, edge, 1, cells);
    if (probit->wild_share > 0) {
        chance_below(excess, probit, edge, WILD_STRETCH, cells);
#pragma omp simd
        for (size_t cell = 0; cell < cells; cell++) {
            excess[cell] -= tame[cell];
        }
    }
}

DL_VECTORISED static void probit_forward(float *chances, const struct exact_link *link) {
    size_t cells = link->block->cells;
    struct probit probit;
    prepare_probit(&probit, link);
    float below[EXACT_MOST_CELLS];
    float excess[EXACT_MOST_CELLS];
    dl_fill(below, 0, cells);
    dl_fill(excess, 0, cells);
    for (size_t e = 0; e < probit.edges; e++, chances += cells) {
        chances_below(chances, excess, &probit, e, cells);
#pragma omp simd
        for (size_t cell = 0; cell < cells; cell++) {
            float up_to = chances[cell] + probit.wild_share * excess[cell];
            chances[cell] = up_to - below[cell];
            below[cell] = up_to;
        }
    }
    for (size_t cell = 0; cell < cells; cell++) {
        chances[cell] = 1 - below[cell];
    }
}

DL_INLINE double wildness_backward(const struct probit *probit, const float *ratios, size_t cells) {
    double sum = 0;
    for (size_t e = 0; probit->wild_share > 0 && e < probit->edges; e++, ratios += cells) {
        float tame[EXACT_MOST_CELLS];
        float excess[EXACT_MOST_CELLS];
        chances_below(tame, excess, probit, e, cells);
#pragma omp simd reduction(+ : sum)
        for (size_t cell = 0; cell < cells; cell++) {
            sum += (ratios[cell] - ratios[cells + cell]) * excess[cell];
        }
    }
    return sum * probit->wild_share * (1 - probit->wild_share);
}

/* ratios[bins][cells] is the log-likelihood's derivative in each chance. */
DL_VECTORISED static void probit_backward(struct exact_column_values *gradient,
                                          float *const d_places[2], const struct exact_link *link,
                                          const float *ratios) {
    size_t cells = link->block->cells;
    struct probit probit;
    prepare_probit(&probit, link);
    gradient->wildness = wildness_backward(&probit, ratios, cells);
    float d_means[EXACT_MOST_CELLS] = {0};
    float d_sharpness[EXACT_MOST_CELLS] = {0}; /* in its log */
    double d_up_to[EXACT_MOST_BINS] = {0};     /* in the thresholds, summed up to each */
    for (size_t e = 0; e < probit.edges; e++, ratios += cells) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t cell = 0; cell < cells; cell++) {
            float score = (probit.thresholds[e] - probit.means[cell]) * probit.sharpness[cell];
            float wild = dl_bounded_expf(-0.5F / (WILD_STRETCH * WILD_STRETCH) * score * score) /
                         WILD_STRETCH;
            float tame = dl_bounded_expf(-0.5F * score * score);
            float density = 0.39894228F * (tame + probit.wild_share * (wild - tame));
            float d_score = (ratios[cell] - ratios[cells + cell]) * density;
            sum += d_score * probit.sharpness[cell];
            d_means[cell] -= d_score * probit.sharpness[cell];
            d_sharpness[cell] += d_score * score;
        }
        gradient->shift += sum;
        d_up_to[e] = gradient->shift;
    }
    for (size_t e = 1; e < probit.edges; e++) {
        gradient->gaps[e] =
            probit.gaps[e] * ((e > probit.middle ? gradient->shift : 0) - d_up_to[e - 1]);
    }
    const struct exact_column_values *values = link->values;
    for (size_t cell = 0; cell < cells; cell++) {
        double u = link->block->places[0][cell];
        gradient->loadings[0] += d_means[cell] * u;
        gradient->loadings[1] += d_means[cell] * link->block->places[1][cell];
        gradient->curve += d_means[cell] * (u * u - 1);
        gradient->sharpness += d_sharpness[cell];
        gradient->spread += d_sharpness[cell] * u;
        d_places[0][cell] += (float)(d_means[cell] * (values->loadings[0] + 2 * values->curve * u) +
                                     d_sharpness[cell] * values->spread);
        d_places[1][cell] += (float)(d_means[cell] * values->loadings[1]);
    }
}

static void softmax_forward(float *chances, const struct exact_link *link) {
    const struct exact_block *block = link->block;
    size_t bins = block->binnings[link->j].bins;
    for (size_t cell = 0; cell < block->cells; cell++) {
        float total = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            const double *logit = link->values->logits[bin];
            chances[bin * block->cells + cell] =
                dl_bounded_expf((float)(logit[0] + logit[1] * block->places[0][cell] +
                                        logit[2] * block->places[1][cell]));
            total += chances[bin * block->cells + cell];
        }
        for (size_t bin = 0; bin < bins; bin++) {
            chances[bin * block->cells + cell] /= total;
        }
    }
}

static void softmax_backward(struct exact_column_values *gradient, float *const d_places[2],
                             const struct exact_link *link, const float *ratios) {
    const struct exact_block *block = link->block;
    size_t bins = block->binnings[link->j].bins;
    float chances[EXACT_MOST_CATEGORY_BINS * EXACT_MOST_CELLS];
    softmax_forward(chances, link);
    for (size_t cell = 0; cell < block->cells; cell++) {
        double mean_ratio = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            mean_ratio += chances[bin * block->cells + cell] * ratios[bin * block->cells + cell];
        }
        for (size_t bin = 0; bin < bins; bin++) {
            size_t at = bin * block->cells + cell;
            double d_logit = chances[at] * (ratios[at] - mean_ratio);
            gradient->logits[bin][0] += d_logit;
            for (size_t axis = 0; axis < 2; axis++) {
                gradient->logits[bin][1 + axis] += d_logit * block->places[axis][cell];
                d_places[axis][cell] += (float)(d_logit * link->values->logits[bin][1 + axis]);
            }
        }
    }
}

DL_VECTORISED void exact_link_forward(const struct exact_link *link) {
    const struct exact_binning *binning = &link->block->binnings[link->j];
    size_t cells = link->block->cells;
    float *chances = link->block->chances[link->j];
    float *expected = chances + (binning->bins + 1) * cells;
    (exact_is_nominal(binning) ? softmax_forward : probit_forward)(chances, link);
    dl_fill(expected - cells, 1, cells);
    dl_fill(expected, 0, cells);
    for (size_t bin = 0; bin < binning->bins; bin++, chances += cells) {
#pragma omp simd
        for (size_t cell = 0; cell < cells; cell++) {
            expected[cell] += chances[cell] * link->column->means[bin];
            chances[cell] = (chances[cell] + LEAST_CHANCE) * (float)binning->bins;
        }
    }
}

DL_VECTORISED void exact_link_backward(struct exact_column_values *gradient,
                                       float *const d_places[2], const struct exact_link *link,
                                       const float *counts) {
    const struct exact_binning *binning = &link->block->binnings[link->j];
    const float *chances = link->block->chances[link->j];
    float ratios[EXACT_MOST_BINS * EXACT_MOST_CELLS];
#pragma omp simd
    for (size_t at = 0; at < binning->bins * link->block->cells; at++) {
        ratios[at] = (float)binning->bins * counts[at] / chances[at];
    }
    *gradient = (struct exact_column_values){0};
    (exact_is_nominal(binning) ? softmax_backward : probit_backward)(gradient, d_places, link,
                                                                     ratios);
}
