#include "core/learn/glm/glm.h"

#include "core/base/safetensors.h"
#include "core/math/simd.h"

#include <stdlib.h>

/* Keeps a log link finite however far a row lies from the data. */
static const double LARGEST_EXPONENT = 12;
static const double LEAST_VARIANCE = 1e-6;

struct dl_glm dl_glm_copy(struct dl_arena *arena, const struct dl_glm *glm, size_t spare) {
    struct dl_glm copy = *glm;
    copy.capacity = dl_min(glm->count + spare, DL_MAX_TERMS);
    copy.terms = dl_arena_array(arena, copy.capacity, sizeof *copy.terms);
    if (!copy.terms) {
        return (struct dl_glm){0};
    }
    for (size_t i = 0; i < glm->count; i++) {
        copy.terms[i] = glm->terms[i];
    }
    return copy;
}

size_t dl_glm_add(struct dl_glm *glm, struct dl_term term) {
    for (size_t i = 0; i < glm->count; i++) {
        const struct dl_term *other = &glm->terms[i];
        if (other->input == term.input && other->partner == term.partner &&
            other->by_arm == term.by_arm && other->is_curve == term.is_curve &&
            other->knot == term.knot) {
            return i;
        }
    }
    if (glm->count == glm->capacity) {
        return glm->capacity;
    }
    glm->terms[glm->count] = term;
    return glm->count++;
}

/* Some rows of a frame, with each hidden input set to one of its two points. */
struct view {
    const struct dl_frame *frame;
    size_t first;
    size_t n;
    size_t cell; /* bit h picks the point of hidden input h */
    float arm[DL_GLM_BLOCK];
    float points[DL_MAX_HIDDEN][2][DL_GLM_BLOCK];
    double chances[DL_MAX_HIDDEN][2][DL_GLM_BLOCK];
};

DL_INLINE void place_points(struct view *view, size_t h) {
    const struct dl_hidden *hidden = &view->frame->hidden[h];
    const float *mean = view->frame->columns[hidden->column] + view->first;
#pragma omp simd
    for (size_t i = 0; i < view->n; i++) {
        double variance = hidden->variance[view->first + i] + LEAST_VARIANCE;
        double lean = 0.5 * hidden->third[view->first + i] / variance;
        double reach = sqrt(lean * lean + variance);
        view->points[h][0][i] = (float)(mean[i] + lean - reach);
        view->points[h][1][i] = (float)(mean[i] + lean + reach);
        view->chances[h][0][i] = 0.5 + 0.5 * lean / reach;
        view->chances[h][1][i] = 0.5 - 0.5 * lean / reach;
    }
}

/* Which hidden input `input` is, or hidden_count. */
DL_INLINE size_t hidden_number(const struct dl_frame *frame, int32_t input) {
    size_t h = 0;
    while (h < frame->hidden_count && (int32_t)frame->hidden[h].column != input) {
        h++;
    }
    return h;
}

DL_INLINE bool is_hidden(const struct dl_frame *frame, const struct dl_term *term) {
    return hidden_number(frame, term->input) < frame->hidden_count ||
           hidden_number(frame, term->partner) < frame->hidden_count;
}

DL_INLINE const float *values_of(const struct view *view, int32_t input) {
    size_t h = hidden_number(view->frame, input);
    return h < view->frame->hidden_count ? view->points[h][view->cell >> h & 1]
                                         : view->frame->columns[input] + view->first;
}

DL_INLINE void multiply(double *values, const float *factors, size_t n) {
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        values[i] *= factors[i];
    }
}

DL_INLINE double cube_above(double x) {
    double above = 0.5 * (x + fabs(x));
    return above * above * above;
}

DL_INLINE void evaluate_term(double *values, const struct dl_term *term, const struct view *view) {
    size_t n = view->n;
    if (term->is_curve) {
        const float *x = values_of(view, term->input);
        double range = (double)term->high - term->low;
        double share = (term->high - term->knot) / range;
        double unit = 16 / (range * range * range); /* so that it varies by about 1 */
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            double at = x[i];
            values[i] = unit * (cube_above(at - term->knot) - share * cube_above(at - term->low) -
                                (1 - share) * cube_above(at - term->high));
        }
    } else {
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            values[i] = 1;
        }
        if (term->input != DL_NO_INPUT) {
            multiply(values, values_of(view, term->input), n);
        }
    }
    if (term->partner != DL_NO_INPUT) {
        multiply(values, values_of(view, term->partner), n);
    }
    if (term->by_arm) {
        multiply(values, view->arm, n);
    }
}

/* Adds the terms that are hidden, or those that are not, to sums[n]. Keeps the values of the latter
 * in `slopes`, unless that is NULL. */
DL_INLINE void add_terms(double *sums, double *slopes, const struct dl_glm *glm,
                         const struct view *view, bool hidden) {
    double scratch[DL_GLM_BLOCK];
    for (size_t t = 0; t < glm->count; t++) {
        const struct dl_term *term = &glm->terms[t];
        if (is_hidden(view->frame, term) != hidden || (!slopes && term->coefficient == 0)) {
            continue;
        }
        double *values = slopes ? slopes + t * DL_GLM_BLOCK : scratch;
        evaluate_term(values, term, view);
#pragma omp simd
        for (size_t i = 0; i < view->n; i++) {
            sums[i] += term->coefficient * values[i];
        }
    }
}

/* Replaces sums[n] with the means, and sets steepness[n] to their derivatives. */
DL_INLINE void apply_link(double *sums, double *steepness, const struct dl_glm *glm, size_t n) {
    bool is_logistic = glm->is_logistic;
    double bend = glm->bend;
    for (size_t i = 0; i < n; i++) {
        if (is_logistic) {
            sums[i] = 1 / (1 + exp(-sums[i]));
            steepness[i] = sums[i] * (1 - sums[i]);
        } else if (bend != 0) {
            steepness[i] =
                exp(bend * sums[i] < LARGEST_EXPONENT ? bend * sums[i] : LARGEST_EXPONENT);
            sums[i] = (steepness[i] - 1) / bend;
        } else {
            steepness[i] = 1;
        }
    }
}

DL_INLINE void add_hidden_slopes(double *slopes, const double *steepness, const struct dl_glm *glm,
                                 const struct view *view) {
    double values[DL_GLM_BLOCK];
    for (size_t t = 0; t < glm->count; t++, slopes += DL_GLM_BLOCK) {
        if (!is_hidden(view->frame, &glm->terms[t])) {
            continue;
        }
        if (view->cell == 0) {
            memset(slopes, 0, view->n * sizeof *slopes);
        }
        evaluate_term(values, &glm->terms[t], view);
#pragma omp simd
        for (size_t i = 0; i < view->n; i++) {
            slopes[i] += steepness[i] * values[i];
        }
    }
}

DL_VECTORISED void dl_glm_evaluate(double *means, double *slopes, const struct dl_glm *glm,
                                   const struct dl_frame *frame, enum dl_arm arm, size_t first,
                                   size_t n) {
    const size_t hidden_count = frame->hidden_count;
    struct view view;
    view.frame = frame;
    view.first = first;
    view.n = n;
    view.cell = 0;
    double known[DL_GLM_BLOCK];
    double mean_steepness[DL_GLM_BLOCK];
    for (size_t i = 0; i < n; i++) {
        view.arm[i] = dl_frame_arm(frame, arm, first + i);
        means[i] = known[i] = mean_steepness[i] = 0;
    }
    for (size_t h = 0; h < hidden_count; h++) {
        place_points(&view, h);
    }
    add_terms(known, slopes, glm, &view, false);
    for (; view.cell < (size_t)1 << hidden_count; view.cell++) {
        double sums[DL_GLM_BLOCK];
        double steepness[DL_GLM_BLOCK];
        memcpy(sums, known, n * sizeof *sums);
        add_terms(sums, NULL, glm, &view, true);
        apply_link(sums, steepness, glm, n);
        for (size_t h = 0; h < hidden_count; h++) {
            const double *chance = view.chances[h][view.cell >> h & 1];
#pragma omp simd
            for (size_t i = 0; i < n; i++) {
                sums[i] *= chance[i];
                steepness[i] *= chance[i];
            }
        }
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            means[i] += sums[i];
            mean_steepness[i] += steepness[i];
        }
        if (slopes) {
            add_hidden_slopes(slopes, steepness, glm, &view);
        }
    }
    bool is_linear = !glm->is_logistic && glm->bend == 0;
    for (size_t t = 0; slopes && !is_linear && t < glm->count; t++) {
        size_t count = is_hidden(frame, &glm->terms[t]) ? 0 : n;
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            slopes[t * DL_GLM_BLOCK + i] *= mean_steepness[i];
        }
    }
}

void dl_glm_predict(float *means, const struct dl_glm *glm, const struct dl_frame *frame,
                    enum dl_arm arm) {
    for (size_t first = 0; first < frame->rows; first += DL_GLM_BLOCK) {
        double block[DL_GLM_BLOCK];
        size_t n = dl_min(DL_GLM_BLOCK, frame->rows - first);
        dl_glm_evaluate(block, NULL, glm, frame, arm, first, n);
        for (size_t i = 0; i < n; i++) {
            means[first + i] = (float)block[i];
        }
    }
}

void dl_glm_residuals(float *residuals, const struct dl_glm *glm, const struct dl_sample *sample) {
    dl_glm_predict(residuals, glm, &sample->frame, DL_AS_OBSERVED);
    for (size_t row = 0; row < sample->frame.rows; row++) {
        residuals[row] = sample->target[row] - residuals[row];
    }
}

/* A stored model is a row for each term, after a first row of {is_logistic, bend, 0, ...}. */
enum { INPUT, PARTNER, BY_ARM, IS_CURVE, LOW, KNOT, HIGH, COEFFICIENT, STORED_WIDTH };

enum dl_status dl_glm_export(struct dl_tensors *tensors, const char *name, const struct dl_glm *glm,
                             struct dl_error *error) {
    double(*rows)[STORED_WIDTH] = calloc(glm->count + 1, sizeof *rows);
    if (!rows) {
        return dl_fail_memory(error);
    }
    rows[0][0] = glm->is_logistic;
    rows[0][1] = glm->bend;
    for (size_t t = 0; t < glm->count; t++) {
        const struct dl_term *term = &glm->terms[t];
        const double row[STORED_WIDTH] = {term->input,    term->partner,    term->by_arm,
                                          term->is_curve, term->low,        term->knot,
                                          term->high,     term->coefficient};
        memcpy(rows[t + 1], row, sizeof row);
    }
    enum dl_status status =
        dl_tensors_put(tensors, name, DL_F64, rows, glm->count + 1, STORED_WIDTH, error);
    free(rows);
    return status;
}

static bool is_sound_term(const double *row, size_t width) {
    bool has_knots = row[INPUT] >= 0 && row[LOW] < row[HIGH];
    return fmin(row[INPUT], row[PARTNER]) >= DL_NO_INPUT &&
           fmax(row[INPUT], row[PARTNER]) < (double)width &&
           fabs(row[LOW]) + fabs(row[KNOT]) + fabs(row[HIGH]) < 1e30 &&
           (row[IS_CURVE] == 0 || has_knots) && row[INPUT] == floor(row[INPUT]) &&
           row[PARTNER] == floor(row[PARTNER]);
}

enum dl_status dl_glm_import(struct dl_glm *glm, struct dl_arena *arena,
                             const struct dl_tensors *tensors, const char *name, size_t width,
                             struct dl_error *error) {
    size_t rows = dl_tensors_rows(tensors, name);
    const double *row = dl_tensors_get(tensors, name, DL_F64, rows, STORED_WIDTH);
    if (!row || rows == 0 || rows > DL_MAX_TERMS + 1) {
        return dl_fail_damaged(error, "a regression in it has an impossible shape");
    }
    *glm =
        dl_glm_copy(arena, &(struct dl_glm){.is_logistic = row[0] != 0, .bend = row[1]}, rows - 1);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    while (glm->count < rows - 1) {
        row += STORED_WIDTH;
        if (!is_sound_term(row, width)) {
            return dl_fail_damaged(error, "a regression in it does not fit its columns");
        }
        glm->terms[glm->count++] = (struct dl_term){.input = (int32_t)row[INPUT],
                                                    .partner = (int32_t)row[PARTNER],
                                                    .by_arm = row[BY_ARM] != 0,
                                                    .is_curve = row[IS_CURVE] != 0,
                                                    .low = (float)row[LOW],
                                                    .knot = (float)row[KNOT],
                                                    .high = (float)row[HIGH],
                                                    .coefficient = row[COEFFICIENT]};
    }
    return DL_OK;
}
