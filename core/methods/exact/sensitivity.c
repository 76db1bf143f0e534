#include "core/methods/exact/sensitivity.h"

#include "core/math/linear.h"
#include "core/math/simd.h"
#include "core/methods/estimate.h"

enum { MOST_ROWS = 10000, MOST_SHIFT_ROWS = 5000 };
/* The derivatives are differences, over this step in units of one row's standard error. The
 * likelihood's own gradient is analytic, but only as a sum over rows. */
static const double STEP = 0.003;

struct sweep {
    struct exact_sensitivity *sensitivity;
    const struct exact_latents *latents;
    const struct exact_evidence *evidence;
    struct exact_slot slots[EXACT_MOST_SLOTS];
    double *base_likelihood; /* [rows] */
    struct exact_moments base_moments;
};

static enum dl_status pass_over_rows(double *log_likelihood, const struct exact_moments *moments,
                                     struct dl_arena *arena, const struct exact_latents *latents,
                                     const struct sweep *sweep, struct dl_error *error) {
    const struct exact_sensitivity *sensitivity = sweep->sensitivity;
    struct exact_tables *tables = exact_tables_create(arena, latents, sweep->evidence);
    if (!tables) {
        return dl_fail_memory(error);
    }
    struct exact_posterior posterior =
        exact_posterior_create(arena, &tables->grid, sensitivity->rows);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    exact_tables_forward(tables, latents, sweep->evidence);
    for (size_t first = 0; first < sensitivity->rows; first += posterior.n) {
        bool has_shifts = first < sensitivity->shift_rows;
        exact_infer(&posterior, &tables->grid, &sweep->evidence->rows, first,
                    has_shifts ? sensitivity->shift_rows : sensitivity->rows);
        for (size_t i = 0; i < posterior.n; i++) {
            log_likelihood[first + i] = posterior.log_likelihood[i];
        }
        if (has_shifts) {
            exact_summarise(moments, &posterior, &tables->grid);
        }
    }
    return dl_check_stop(sweep->evidence->stop, error);
}

static enum dl_status nudge(const struct sweep *sweep, size_t index, struct dl_arena *arena,
                            struct dl_error *error) {
    const struct exact_sensitivity *sensitivity = sweep->sensitivity;
    size_t shift_rows = sensitivity->shift_rows;
    struct exact_latents *moved = dl_arena_array(arena, 1, sizeof *moved);
    struct exact_moments moments = exact_moments_create(arena, shift_rows);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    double step = STEP / sqrt(sweep->slots[index].curvature + 1e-3);
    double *scores = sensitivity->scores + index * sensitivity->rows;
    *moved = *sweep->latents;
    *exact_value_at(&moved->values, &sweep->slots[index]) += step;
    if (pass_over_rows(scores, &moments, arena, moved, sweep, error) != DL_OK) {
        return error->status;
    }
    for (size_t row = 0; row < sensitivity->rows; row++) {
        scores[row] = (scores[row] - sweep->base_likelihood[row]) / step;
    }
    float *shifts = sensitivity->shifts + index * EXACT_SUMMARIES * shift_rows;
    for (size_t s = 0; s < EXACT_SUMMARIES; s++, shifts += shift_rows) {
        const float *after = moments.values[s / 2][s % 2];
        const float *before = sweep->base_moments.values[s / 2][s % 2];
        for (size_t row = 0; row < shift_rows; row++) {
            shifts[row] = (after[row] - before[row]) / (float)step;
        }
    }
    return DL_OK;
}

static enum dl_status nudge_task(size_t index, void *payload, struct dl_error *error) {
    struct dl_arena arena = {0};
    enum dl_status status = nudge(payload, index, &arena, error);
    dl_arena_release(&arena);
    return status;
}

static void multiply_by_root_weights(const struct exact_sensitivity *sensitivity) {
    for (size_t p = 0; sensitivity->weight && p < sensitivity->count; p++) {
        for (size_t row = 0; row < sensitivity->rows; row++) {
            sensitivity->scores[p * sensitivity->rows + row] *= sqrtf(sensitivity->weight[row]);
        }
    }
}

enum dl_status exact_sensitivity_create(struct exact_sensitivity *sensitivity,
                                        struct dl_arena *arena, const struct exact_latents *latents,
                                        const struct exact_evidence *evidence,
                                        struct dl_cores *cores, struct dl_error *error) {
    struct sweep *sweep = dl_arena_array(arena, 1, sizeof *sweep);
    if (!sweep) {
        return dl_fail_memory(error);
    }
    size_t count = exact_list_slots(sweep->slots, latents, evidence);
    size_t rows = dl_min(evidence->fit_rows, MOST_ROWS);
    size_t shift_rows = dl_min(rows, MOST_SHIFT_ROWS);
    *sensitivity = (struct exact_sensitivity){
        .count = count,
        .rows = rows,
        .shift_rows = shift_rows,
        .weight = evidence->rows.weight,
        .cluster = evidence->cluster,
        .fit_share = (double)rows / (double)evidence->fit_rows,
        .factor = dl_arena_array(arena, count * count, sizeof(double)),
        .scores = dl_arena_array(arena, count * rows, sizeof(double)),
        .totals = dl_arena_array(arena, count, sizeof(double)),
        .shifts = dl_arena_array(arena, count * EXACT_SUMMARIES * shift_rows, sizeof(float))};
    sweep->sensitivity = sensitivity;
    sweep->latents = latents;
    sweep->evidence = evidence;
    sweep->base_likelihood = dl_arena_array(arena, rows, sizeof(double));
    sweep->base_moments = exact_moments_create(arena, shift_rows);
    if (pass_over_rows(sweep->base_likelihood, &sweep->base_moments, arena, latents, sweep,
                       error) ||
        dl_parallel_for(cores, count, nudge_task, sweep, error)) {
        return error->status;
    }
    multiply_by_root_weights(sensitivity);
    dl_gram_add(sensitivity->factor, sensitivity->scores, count, rows, rows);
    for (size_t i = 0; i < count; i++) {
        sensitivity->factor[i * (count + 1)] += sweep->slots[i].precision * sensitivity->fit_share;
    }
    if (!dl_cholesky(sensitivity->factor, count)) {
        return DL_FAIL(error, DL_INVALID, "diverged", "The latent model could not be fitted.");
    }
    dl_cholesky_whiten(sensitivity->scores, sensitivity->factor, count, rows, rows);
    multiply_by_root_weights(sensitivity);
    for (size_t i = 0; i < count * rows; i++) {
        sensitivity->totals[i / rows] += sensitivity->scores[i];
    }
    return DL_OK;
}

double exact_sensitivity_memory(double rows, double columns) {
    double parameters = 30 + 20 * columns;
    return parameters * 8 * (fmin(rows, MOST_ROWS) + 4 * fmin(rows, MOST_SHIFT_ROWS) + parameters);
}

static double weight_of(const struct exact_sensitivity *sensitivity, size_t row) {
    return sensitivity->weight ? sensitivity->weight[row] : 1;
}

DL_VECTORISED static void add_scores(double *sums, const struct exact_sensitivity *sensitivity,
                                     const double *factors) {
    for (size_t p = 0; p < sensitivity->count; p++) {
        const double *scores = sensitivity->scores + p * sensitivity->rows;
#pragma omp simd
        for (size_t row = 0; row < sensitivity->rows; row++) {
            sums[row] += factors[p] * scores[row];
        }
    }
}

/* What the sandwich adds to the variance that the information gives. The rows at hand have all the
 * pairs within clusters that the fit had, but for the square of their share, which cancels. */
static double design_variance(const struct exact_sensitivity *sensitivity, const double *slopes,
                              double *parts) {
    size_t rows = sensitivity->rows;
    add_scores(memset(parts, 0, rows * sizeof *parts), sensitivity, slopes);
    double singly = dl_dot(parts, parts, rows);
    double by_information = 0;
    for (size_t row = 0; row < rows; row++) {
        by_information += parts[row] * parts[row] / weight_of(sensitivity, row);
    }
    double in_pairs = dl_spread_of(parts, sensitivity->cluster, rows).squares - singly;
    return fmax(sensitivity->fit_share * (singly - by_information) + in_pairs, 0);
}

DL_VECTORISED double exact_step_one_variance(const struct exact_sensitivity *sensitivity,
                                             const float *weights, double *scratch) {
    size_t size = EXACT_SUMMARIES * sensitivity->shift_rows;
    double slopes[EXACT_MOST_SLOTS];
    for (size_t p = 0; p < sensitivity->count; p++) {
        const float *shifts = sensitivity->shifts + p * size;
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < size; i++) {
            sum += shifts[i] * weights[i];
        }
        slopes[p] = sum;
    }
    dl_cholesky_whiten(slopes, sensitivity->factor, sensitivity->count, 1, 1);
    bool has_design = sensitivity->weight || sensitivity->cluster;
    return sensitivity->fit_share * dl_dot(slopes, slopes, sensitivity->count) +
           (has_design ? design_variance(sensitivity, slopes, scratch) : 0);
}

double exact_moment_test(const struct exact_sensitivity *sensitivity, double *moments) {
    size_t rows = sensitivity->rows;
    double overlaps[EXACT_MOST_SLOTS];
    for (size_t p = 0; p < sensitivity->count; p++) {
        overlaps[p] = -dl_dot(sensitivity->scores + p * rows, moments, rows);
    }
    double sum = dl_dot(overlaps, sensitivity->totals, sensitivity->count);
    for (size_t row = 0; row < rows; row++) {
        moments[row] *= weight_of(sensitivity, row);
        sum += moments[row];
    }
    double squares = dl_dot(moments, moments, rows);
    double variance = squares - dl_dot(overlaps, overlaps, sensitivity->count);
    if (sensitivity->weight || sensitivity->cluster) {
        add_scores(moments, sensitivity, overlaps);
        variance = dl_spread_of(moments, sensitivity->cluster, rows).squares;
    }
    /* The floor covers a moment that the scores span, whose rest is only rounding. */
    return sum * sum / (variance + 0.02 * squares + 1e-9);
}
