#include "core/learn/glm/select.h"

#include "core/math/linear.h"
#include "core/math/statistics.h"

#include <math.h>

/* Candidates grow with the square of the inputs, so only the most promising ones get any. */
enum { MOST_INPUTS = 14, MOST_ROWS = 50000, QUANTILE_ROWS = 1000, KNOTS = 7 };
enum { MOST_IN_GROUP = 2 * KNOTS + 1, MOST_GROUPS = MOST_INPUTS * (7 + MOST_INPUTS) };
enum { MOST_CANDIDATES = MOST_INPUTS * (MOST_IN_GROUP + MOST_INPUTS) };
/* Every term must leave at least this many rows for each one. */
enum { ROWS_PER_TERM = 8 };

/* Minus the log of the chance, roughly, that a useless group gets in. Leaving out a main effect can
 * bias the average effect, while a false interaction only adds noise to each row's. */
static const double STRICTNESS_FOR_CURVES = 1.5;
static const double STRICTNESS_FOR_OTHERS = 3.5;

struct curve {
    float low;
    float high;
    float knots[KNOTS]; /* each prefix of 1, 3 or 7 is spread evenly; NaN where there is none */
};

static struct curve curve_of(const struct dl_frame *frame, int32_t input) {
    static const double shares[KNOTS] = {0.5, 0.2, 0.8, 0.06, 0.94, 0.35, 0.65};
    float sorted[QUANTILE_ROWS];
    float spare[QUANTILE_ROWS];
    size_t count = dl_min(frame->rows, QUANTILE_ROWS);
    dl_sort_floats(memcpy(sorted, frame->columns[input], count * sizeof *sorted), spare, count);
    struct curve curve = {sorted[count / 200], sorted[count - 1 - count / 200], {0}};
    /* Quantiles of the values strictly inside, so that a heap at zero does not take every knot. */
    size_t first = 0;
    while (first < count && sorted[first] <= curve.low) {
        first++;
    }
    while (count > first && sorted[count - 1] >= curve.high) {
        count--;
    }
    for (size_t k = 0; k < KNOTS; k++) {
        curve.knots[k] =
            count > first ? sorted[first + (size_t)(shares[k] * (double)(count - first))] : NAN;
    }
    return curve;
}

static struct dl_term curve_term(const struct curve *curve, int32_t input, size_t k, bool by_arm) {
    struct dl_term term = dl_term_of(input, by_arm);
    term.is_curve = true;
    term.low = curve->low;
    term.knot = curve->knots[k];
    term.high = curve->high;
    return term;
}

void dl_glm_add_curve(struct dl_glm *glm, const struct dl_frame *frame, int32_t input,
                      size_t knots) {
    struct curve curve = curve_of(frame, input);
    for (size_t k = 0; k < knots && !isnan(curve.knots[k]); k++) {
        dl_glm_add(glm, curve_term(&curve, input, k, false));
    }
}

/* Terms that enter together. Groups may overlap each other and the model. */
struct group {
    size_t terms[MOST_IN_GROUP];
    size_t count;
    double strictness;
    bool by_arm;
};

struct pool {
    struct dl_glm all; /* the model, then the candidates */
    struct group groups[MOST_GROUPS];
    size_t group_count;
    double *matrix;   /* the normal equations, with the chosen terms eliminated; both triangles */
    double *diagonal; /* as it was before any elimination */
    bool *is_chosen;
    size_t chosen_count;
    double inflation; /* of a useless group's statistic, by weights and clusters */
};

static struct group *open_group(struct pool *pool, double strictness, bool by_arm) {
    struct group *group = &pool->groups[pool->group_count++];
    *group = (struct group){.strictness = strictness, .by_arm = by_arm};
    return group;
}

static void offer(struct pool *pool, struct group *group, struct dl_term term) {
    size_t place = dl_glm_add(&pool->all, term);
    if (place < pool->all.count) {
        group->terms[group->count++] = place;
    }
}

static bool is_hidden_input(const struct dl_frame *frame, int32_t input) {
    for (size_t h = 0; h < frame->hidden_count; h++) {
        if ((int32_t)frame->hidden[h].column == input) {
            return true;
        }
    }
    return false;
}

static void offer_curves(struct pool *pool, const struct dl_frame *frame, int32_t input) {
    struct curve curve = curve_of(frame, input);
    /* Two points stand in for a hidden input, and they cannot follow a finer curve. */
    size_t most = is_hidden_input(frame, input) ? 3 : KNOTS;
    for (size_t knots = 1; knots <= most && !isnan(curve.knots[0]); knots = 2 * knots + 1) {
        struct group *group = open_group(pool, STRICTNESS_FOR_CURVES, false);
        for (size_t k = 0; k < knots; k++) {
            offer(pool, group, curve_term(&curve, input, k, false));
        }
        if (frame->arm) {
            struct group *varying = open_group(pool, STRICTNESS_FOR_OTHERS, true);
            offer(pool, varying, dl_term_of(input, true));
            for (size_t k = 0; k < 2 * knots; k++) {
                offer(pool, varying, curve_term(&curve, input, k / 2, k % 2));
            }
        }
    }
}

static void offer_candidates(struct pool *pool, const struct dl_frame *frame, const size_t *inputs,
                             size_t count) {
    for (size_t i = 0; i < count; i++) {
        int32_t input = (int32_t)inputs[i];
        offer_curves(pool, frame, input);
        if (frame->arm) {
            offer(pool, open_group(pool, STRICTNESS_FOR_OTHERS, true), dl_term_of(input, true));
        }
        for (size_t j = 0; j < i; j++) {
            struct dl_term product = dl_term_of((int32_t)dl_min(inputs[i], inputs[j]), false);
            product.partner = (int32_t)dl_max(inputs[i], inputs[j]);
            offer(pool, open_group(pool, STRICTNESS_FOR_OTHERS, false), product);
        }
    }
}

/* Ranks inputs by what they explain already, or by signs of a curve or of an interaction. */
static size_t pick_inputs(size_t *inputs, struct dl_arena *arena, const struct dl_glm *glm,
                          const struct dl_sample *sample, const float *residuals) {
    const struct dl_frame *frame = &sample->frame;
    size_t rows = frame->rows;
    double *promise = dl_arena_array(arena, frame->width, sizeof *promise);
    float *contrasts = dl_arena_array(arena, 2 * rows, sizeof *contrasts);
    if (arena->failed) {
        return 0;
    }
    float *squares = contrasts + rows;
    for (size_t row = 0; row < rows; row++) {
        contrasts[row] = residuals[row] * dl_frame_arm(frame, DL_AS_OBSERVED, row);
    }
    for (const struct dl_term *term = glm->terms; term < glm->terms + glm->count; term++) {
        if (term->input == DL_NO_INPUT || promise[term->input] > 0) {
            continue;
        }
        const float *values = frame->columns[term->input];
        for (size_t row = 0; row < rows; row++) {
            squares[row] = values[row] * values[row];
        }
        promise[term->input] = 1e-9 + is_hidden_input(frame, term->input) +
                               fabs(dl_correlation(values, sample->target, rows)) +
                               2 * fabs(dl_correlation(squares, residuals, rows)) +
                               2 * fabs(dl_correlation(values, contrasts, rows));
    }
    return dl_top_scores(inputs, MOST_INPUTS, promise, frame->width, 0);
}

/* By what factor clusters raise the variance of a candidate's pull on the residuals. The centred
 * square of each input stands in for its candidates. Check arena->failed. */
static double cluster_inflation(struct dl_arena *arena, const struct dl_sample *sample,
                                const float *residuals, const size_t *inputs, size_t count) {
    size_t rows = sample->frame.rows;
    size_t clusters = 0;
    for (size_t row = 0; row < rows; row++) {
        clusters = dl_max(clusters, (size_t)sample->cluster[row] + 1);
    }
    double *pulls = dl_arena_array(arena, rows, sizeof *pulls);
    double *sums = dl_arena_array(arena, clusters, sizeof *sums);
    double inflation = 0;
    for (size_t i = 0; !arena->failed && i < count; i++) {
        const float *values = sample->frame.columns[inputs[i]];
        double mean_square = 0;
        for (size_t row = 0; row < rows; row++) {
            mean_square += (double)values[row] * values[row] / (double)rows;
        }
        double mean_pull = 0;
        for (size_t row = 0; row < rows; row++) {
            pulls[row] = dl_sample_weight(sample, row) * residuals[row] *
                         ((double)values[row] * values[row] - mean_square);
            mean_pull += pulls[row] / (double)rows;
        }
        memset(sums, 0, clusters * sizeof *sums);
        for (size_t row = 0; row < rows; row++) {
            pulls[row] -= mean_pull;
            sums[sample->cluster[row]] += pulls[row];
        }
        inflation +=
            dl_dot(sums, sums, clusters) / fmax(dl_dot(pulls, pulls, rows), 1e-30) / (double)count;
    }
    return fmax(inflation, 1);
}

/* Whether a term has anything left, at this value on the diagonal, that chosen ones do not span. */
static bool is_independent(const struct pool *pool, size_t t, double remaining) {
    return !pool->is_chosen[t] && remaining > 1e-9 * pool->diagonal[t] &&
           remaining > 4 * dl_glm_least_penalty(&pool->all, &pool->all.terms[t]);
}

/* Gaussian elimination of one pivot from a full symmetric matrix. */
static void eliminate(double *matrix, size_t size, size_t pivot) {
    const double *source = matrix + pivot * size;
    for (size_t i = 0; i < size; i++) {
        double *target = matrix + i * size;
        double factor = i == pivot ? 0 : target[pivot] / source[pivot];
#pragma omp simd
        for (size_t j = 0; j < size; j++) {
            target[j] -= factor * source[j];
        }
    }
}

static void choose(struct pool *pool, size_t t) {
    eliminate(pool->matrix, pool->all.count + 1, t);
    pool->is_chosen[t] = true;
    pool->chosen_count++;
}

/* By how much the group's chi-squared statistic passes its bar. */
static double margin_of(const struct pool *pool, const struct group *group, double dispersion) {
    size_t size = pool->all.count + 1;
    size_t count = group->count;
    double small[(MOST_IN_GROUP + 1) * (MOST_IN_GROUP + 1)];
    for (size_t i = 0; i <= count; i++) {
        const double *row = pool->matrix + (i < count ? group->terms[i] : size - 1) * size;
        for (size_t j = 0; j <= count; j++) {
            small[i * (count + 1) + j] = row[j < count ? group->terms[j] : size - 1];
        }
    }
    double freedom = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_independent(pool, group->terms[i], small[i * (count + 2)])) {
            eliminate(small, count + 1, i);
            freedom++;
        }
    }
    double gain = pool->matrix[size * size - 1] - small[count * (count + 2)];
    return gain / dispersion - freedom - 2 * sqrt(freedom * group->strictness) -
           2 * group->strictness;
}

static void choose_groups(struct pool *pool, size_t most, const struct dl_sample *sample,
                          bool allow_by_arm) {
    size_t size = pool->all.count + 1;
    for (;;) {
        double left = fmax((double)sample->frame.rows - (double)pool->chosen_count, 1);
        double dispersion =
            pool->inflation *
            (pool->all.is_logistic ? 1 : fmax(pool->matrix[size * size - 1] / left, 1e-9));
        const struct group *best = NULL;
        double best_margin = 0;
        for (const struct group *group = pool->groups; group < pool->groups + pool->group_count;
             group++) {
            bool allowed =
                (allow_by_arm || !group->by_arm) && pool->chosen_count + group->count <= most;
            double margin = allowed ? margin_of(pool, group, dispersion) : 0;
            if (margin > best_margin) {
                best_margin = margin;
                best = group;
            }
        }
        if (!best) {
            return;
        }
        for (size_t i = 0; i < best->count; i++) {
            size_t t = best->terms[i];
            if (is_independent(pool, t, pool->matrix[t * (size + 1)])) {
                choose(pool, t);
            }
        }
    }
}

static enum dl_status select_terms(struct dl_arena *arena, struct dl_glm *glm,
                                   const struct dl_sample *sample, struct dl_error *error) {
    struct pool *pool = dl_arena_array(arena, 1, sizeof *pool);
    float *residuals = dl_arena_array(arena, sample->frame.rows, sizeof *residuals);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    dl_glm_residuals(residuals, glm, sample);
    size_t inputs[MOST_INPUTS];
    size_t input_count = pick_inputs(inputs, arena, glm, sample, residuals);
    pool->inflation = 1 + sample->excess_variance;
    if (sample->cluster) {
        pool->inflation *= cluster_inflation(arena, sample, residuals, inputs, input_count);
    }
    pool->all = dl_glm_copy(arena, glm, MOST_CANDIDATES);
    offer_candidates(pool, &sample->frame, inputs, input_count);
    size_t size = pool->all.count + 1;
    pool->diagonal = dl_arena_array(arena, size, sizeof *pool->diagonal);
    pool->is_chosen = dl_arena_array(arena, size, sizeof *pool->is_chosen);
    struct dl_normal_equations equations;
    if (dl_glm_linearise(&equations, arena, &pool->all, sample, error) != DL_OK) {
        return error->status;
    }
    pool->matrix = equations.gram;
    for (size_t t = 0; t < size; t++) {
        double *row = pool->matrix + t * size;
        for (size_t j = 0; j < t; j++) {
            pool->matrix[j * size + t] = row[j];
        }
        pool->diagonal[t] = row[t];
        row[t] +=
            t + 1 < size ? dl_glm_least_penalty(glm, &pool->all.terms[t]) + 1e-11 * row[t] : 0;
    }
    for (size_t t = 0; t < glm->count; t++) {
        choose(pool, t);
    }
    /* Main effects go first, or an interaction could stand in for one and never be put right. */
    size_t most = dl_min(glm->capacity, sample->frame.rows / ROWS_PER_TERM);
    choose_groups(pool, most, sample, false);
    choose_groups(pool, most, sample, true);
    for (size_t t = glm->count; t < pool->all.count; t++) {
        if (pool->is_chosen[t]) {
            dl_glm_add(glm, pool->all.terms[t]);
        }
    }
    return DL_OK;
}

enum dl_status dl_glm_grow(struct dl_glm_summary *summary, struct dl_arena *arena,
                           struct dl_glm *glm, const struct dl_sample *sample,
                           struct dl_error *error) {
    struct dl_sample part = dl_sample_capped(*sample, MOST_ROWS);
    struct dl_arena scratch = {0};
    bool failed = dl_glm_fit(NULL, arena, glm, &part, error) ||
                  select_terms(&scratch, glm, &part, error) ||
                  dl_glm_fit(summary, arena, glm, sample, error);
    dl_arena_release(&scratch);
    return failed ? error->status : DL_OK;
}
