/* The average effect and each test are functionals of the same kind: to first order, a sum over the
 * rows of a lever times the residual. Step 1 enters through the fitted means in those residuals. */
#include "core/methods/exact/effect.h"

#include "core/math/linear.h"

#include <math.h>

/* The change in a posterior's mean or variance over which a row's response to it is measured. */
static const float NUDGE = 0.02F;

/* Functional 0 is the average effect, and the suspects follow. */
struct assessment {
    const struct exact_outcome *outcome;
    const struct exact_suspects *suspects;
    size_t functionals;
    size_t shift_rows;
    double *slopes;     /* [terms][DL_GLM_BLOCK] */
    double *directions; /* [functionals][terms] */
    double *influence;  /* [rows], on the effect */
    float *levers;      /* [functionals][shift_rows] */
    float *responses;   /* [2 arms][EXACT_SUMMARIES][shift_rows]: of the mean to each summary */
    double effect;
    double sums[1 + EXACT_MOST_SUSPECTS];
    double variances[1 + EXACT_MOST_SUSPECTS];
    double residual_variance;
};

static void add_to_direction(double *direction, const struct assessment *assessment,
                             const double *factors, size_t n) {
    for (size_t t = 0; t < assessment->outcome->full.count; t++) {
        direction[t] += dl_dot(assessment->slopes + t * DL_GLM_BLOCK, factors, n);
    }
}

/* Finds the effect, and the combination of the model's slopes that each functional leans on. */
static void find_directions(struct assessment *assessment) {
    const struct dl_glm *glm = &assessment->outcome->full;
    const struct dl_sample *sample = &assessment->outcome->sample;
    size_t rows = sample->frame.rows;
    for (size_t first = 0; first < rows; first += DL_GLM_BLOCK) {
        size_t n = dl_min(DL_GLM_BLOCK, rows - first);
        double means[DL_GLM_BLOCK];
        double factors[DL_GLM_BLOCK];
        for (enum dl_arm arm = DL_UNTREATED; arm <= DL_TREATED; arm++) {
            dl_glm_evaluate(means, assessment->slopes, glm, &sample->frame, arm, first, n);
            for (size_t i = 0; i < n; i++) {
                factors[i] = (arm == DL_TREATED ? 1 : -1) / (double)rows;
                assessment->influence[first + i] += factors[i] * means[i];
                assessment->effect += factors[i] * means[i];
            }
            add_to_direction(assessment->directions, assessment, factors, n);
        }
        if (assessment->functionals > 1) {
            dl_glm_evaluate(means, assessment->slopes, glm, &sample->frame, DL_AS_OBSERVED, first,
                            n);
        }
        for (size_t k = 1; k < assessment->functionals; k++) {
            for (size_t i = 0; i < n; i++) {
                factors[i] = -dl_sample_weight(sample, first + i) *
                             assessment->suspects->columns[k - 1][first + i];
            }
            add_to_direction(assessment->directions + k * glm->count, assessment, factors, n);
        }
    }
    for (size_t k = 0; k < assessment->functionals; k++) {
        dl_cholesky_solve(assessment->directions + k * glm->count,
                          assessment->outcome->summary.factor, glm->count);
    }
}

static void add_block(struct assessment *assessment, size_t first, size_t n, double inflation) {
    const struct dl_glm *glm = &assessment->outcome->full;
    const struct dl_sample *sample = &assessment->outcome->sample;
    double means[DL_GLM_BLOCK];
    dl_glm_evaluate(means, assessment->slopes, glm, &sample->frame, DL_AS_OBSERVED, first, n);
    for (size_t k = 0; k < assessment->functionals; k++) {
        double leanings[DL_GLM_BLOCK] = {0};
        for (size_t t = 0; t < glm->count; t++) {
#pragma omp simd
            for (size_t i = 0; i < n; i++) {
                leanings[i] += assessment->directions[k * glm->count + t] *
                               assessment->slopes[t * DL_GLM_BLOCK + i];
            }
        }
        for (size_t i = 0, row = first; i < n; i++, row++) {
            double own =
                k ? dl_sample_weight(sample, row) * assessment->suspects->columns[k - 1][row] : 0;
            double lever = own + dl_glm_row_weight(glm, sample, row, means[i]) * leanings[i];
            double residual = sample->target[row] - means[i];
            double part = lever * residual * inflation;
            assessment->sums[k] += lever * residual;
            assessment->variances[k] += part * part;
            if (k == 0) {
                assessment->influence[row] +=
                    part - assessment->effect / (double)sample->frame.rows;
                assessment->residual_variance += residual * residual / (double)sample->frame.rows;
            }
            if (row < assessment->shift_rows) {
                assessment->levers[k * assessment->shift_rows + row] = (float)lever;
            }
        }
    }
}

static void measure_responses(struct assessment *assessment, struct dl_arena *arena) {
    const struct dl_glm *glm = &assessment->outcome->full;
    size_t rows = assessment->shift_rows;
    struct dl_frame frame = assessment->outcome->sample.frame;
    const float **columns = dl_arena_array(arena, frame.width, sizeof *columns);
    float *base = dl_arena_array(arena, 3 * rows, sizeof *base);
    if (arena->failed) {
        return;
    }
    float *nudged = base + 2 * rows;
    frame.rows = rows;
    frame.columns = memcpy(columns, frame.columns, frame.width * sizeof *columns);
    dl_glm_predict(base, glm, &frame, DL_UNTREATED);
    dl_glm_predict(base + rows, glm, &frame, DL_TREATED);
    for (size_t i = 0; i < 2 * frame.hidden_count; i++) {
        struct dl_hidden *hidden = &frame.hidden[i / 2];
        const float **moved = i % 2 ? &hidden->variance : &columns[hidden->column];
        const float *kept = *moved;
        for (size_t row = 0; row < rows; row++) {
            nudged[row] = kept[row] + NUDGE;
        }
        *moved = nudged;
        size_t summary =
            2 * exact_latent_of(hidden->column + EXACT_EXTRA_INPUTS - frame.width) + i % 2;
        for (enum dl_arm arm = DL_UNTREATED; arm <= DL_TREATED; arm++) {
            float *responses = assessment->responses + (arm * EXACT_SUMMARIES + summary) * rows;
            dl_glm_predict(responses, glm, &frame, arm);
            for (size_t row = 0; row < rows; row++) {
                responses[row] = (responses[row] - base[arm * rows + row]) / NUDGE;
            }
        }
        *moved = kept;
    }
}

static double step_one_variance(const struct assessment *assessment, float *weights,
                                const struct exact_sensitivity *sensitivity, size_t k) {
    const struct dl_frame *frame = &assessment->outcome->sample.frame;
    size_t rows = assessment->shift_rows;
    const float *untreated = assessment->responses;
    const float *treated = untreated + EXACT_SUMMARIES * rows;
    float share = 1 / (float)rows; /* these rows stand for all */
    for (size_t at = 0; at < EXACT_SUMMARIES * rows; at += rows) {
        for (size_t row = 0; row < rows; row++) {
            float contrast = treated[at + row] - untreated[at + row];
            float observed = untreated[at + row] + frame->arm[row] * contrast;
            weights[at + row] =
                share * ((k ? 0 : contrast) -
                         (float)frame->rows * assessment->levers[k * rows + row] * observed);
        }
    }
    return exact_step_one_variance(sensitivity, weights);
}

/* The part of the residuals' variance that comes from not knowing each row's latents. */
static double hidden_variance(const struct assessment *assessment) {
    const struct dl_frame *frame = &assessment->outcome->sample.frame;
    size_t rows = assessment->shift_rows;
    double sum = 0;
    for (const struct dl_hidden *hidden = frame->hidden;
         hidden < frame->hidden + frame->hidden_count; hidden++) {
        size_t summary = 2 * exact_latent_of(hidden->column + EXACT_EXTRA_INPUTS - frame->width);
        for (size_t row = 0; row < rows; row++) {
            size_t arm = frame->arm[row] != 0;
            double response = assessment->responses[(arm * EXACT_SUMMARIES + summary) * rows + row];
            sum += response * response * hidden->variance[row];
        }
    }
    return sum / (double)rows;
}

static enum dl_status assess(struct exact_effect *effect, struct assessment *assessment,
                             struct dl_arena *arena, const struct exact_sensitivity *sensitivity,
                             const struct dl_study *study, struct dl_error *error) {
    size_t terms = assessment->outcome->full.count;
    size_t shift_rows = assessment->shift_rows;
    assessment->slopes = dl_arena_array(arena, terms * DL_GLM_BLOCK, sizeof(double));
    assessment->directions = dl_arena_array(arena, assessment->functionals * terms, sizeof(double));
    assessment->influence = dl_arena_array(arena, study->rows, sizeof(double));
    assessment->levers = dl_arena_array(arena, assessment->functionals * shift_rows, sizeof(float));
    assessment->responses = dl_arena_array(arena, 2 * EXACT_SUMMARIES * shift_rows, sizeof(float));
    float *weights = dl_arena_array(arena, EXACT_SUMMARIES * shift_rows, sizeof *weights);
    measure_responses(assessment, arena);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    find_directions(assessment);
    /* Residuals are smaller than errors, by about twice the mean leverage. */
    double inflation = (double)study->rows / fmax((double)study->rows - (double)terms, 1);
    for (size_t first = 0; first < study->rows; first += DL_GLM_BLOCK) {
        add_block(assessment, first, dl_min(DL_GLM_BLOCK, study->rows - first), inflation);
    }
    struct dl_estimate second;
    if (dl_estimate_of_influence(&second, assessment->effect, assessment->influence, study,
                                 error)) {
        return error->status;
    }
    double first = step_one_variance(assessment, weights, sensitivity, 0);
    double reach = (second.high - second.value) *
                   sqrt(1 + first / fmax(second.std_error * second.std_error, 1e-30));
    effect->ate = dl_estimate_widened(second, second.value - reach, second.value + reach);
    effect->unexplained = sqrt(fmax(assessment->residual_variance - hidden_variance(assessment),
                                    assessment->residual_variance / 4));
    for (size_t k = 1; k < assessment->functionals; k++) {
        double variance =
            assessment->variances[k] + step_one_variance(assessment, weights, sensitivity, k);
        /* The floor is for a suspect that the regression spans already. */
        variance += 1e-3 * assessment->residual_variance * (double)study->rows;
        effect->statistics[k - 1] =
            assessment->sums[k] * assessment->sums[k] / fmax(variance, 1e-30);
    }
    return DL_OK;
}

enum dl_status exact_effect_of(struct exact_effect *effect, const struct exact_outcome *outcome,
                               const struct exact_sensitivity *sensitivity,
                               const struct exact_suspects *suspects, const struct dl_study *study,
                               struct dl_error *error) {
    struct dl_arena arena = {0};
    struct assessment assessment = {.outcome = outcome,
                                    .suspects = suspects,
                                    .functionals = 1 + (suspects ? suspects->count : 0),
                                    .shift_rows = sensitivity->shift_rows};
    enum dl_status status = assess(effect, &assessment, &arena, sensitivity, study, error);
    dl_arena_release(&arena);
    return status;
}
