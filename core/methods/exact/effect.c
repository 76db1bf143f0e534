/* Each arm's mean and each test are functionals of the same kind: to first order, a sum over the
 * rows of a lever times the residual. Step 1 enters through the fitted means in those residuals. */
#include "core/methods/exact/effect.h"

#include "core/math/linear.h"

#include <math.h>

/* The change in a posterior's mean or variance over which a row's response to it is measured. */
static const float NUDGE = 0.02F;

/* The first functionals are the arms' means, and the suspects follow. */
enum { ARMS = 2, MOST_FUNCTIONALS = ARMS + EXACT_MOST_SUSPECTS };

struct assessment {
    const struct dl_study *study;
    const struct exact_outcome *outcome;
    const struct exact_sensitivity *sensitivity;
    const struct exact_suspects *suspects;
    size_t functionals;
    size_t shift_rows;
    double *slopes;     /* [terms][DL_GLM_BLOCK] */
    double *directions; /* [functionals][terms] */
    /* [rows]: each row's influence. A suspect has them only if they must be summed by cluster. */
    double *parts[MOST_FUNCTIONALS];
    float *levers;    /* [functionals][shift_rows] */
    float *responses; /* [2 arms][EXACT_SUMMARIES][shift_rows]: of the mean to each summary */
    float *weights;   /* scratch, for exact_step_one_variance */
    double *scratch;
    double total_weight;
    double means[ARMS];
    double sums[MOST_FUNCTIONALS];
    double variances[MOST_FUNCTIONALS];
    double residual_variance;
};

static double share_of(const struct assessment *assessment, size_t row) {
    return dl_study_weight(assessment->study, row) / assessment->total_weight;
}

static void add_to_direction(double *direction, const struct assessment *assessment,
                             const double *factors, size_t n) {
    for (size_t t = 0; t < assessment->outcome->full.count; t++) {
        direction[t] += dl_dot(assessment->slopes + t * DL_GLM_BLOCK, factors, n);
    }
}

/* Finds the means, and the combination of the model's slopes that each functional leans on. */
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
                factors[i] = share_of(assessment, first + i);
                assessment->parts[arm][first + i] = factors[i] * means[i];
                assessment->means[arm] += factors[i] * means[i];
            }
            add_to_direction(assessment->directions + arm * glm->count, assessment, factors, n);
        }
        if (assessment->functionals > ARMS) {
            dl_glm_evaluate(means, assessment->slopes, glm, &sample->frame, DL_AS_OBSERVED, first,
                            n);
        }
        for (size_t k = ARMS; k < assessment->functionals; k++) {
            for (size_t i = 0; i < n; i++) {
                factors[i] = -dl_sample_weight(sample, first + i) *
                             assessment->suspects->columns[k - ARMS][first + i];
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
            double own = k >= ARMS ? dl_sample_weight(sample, row) *
                                         assessment->suspects->columns[k - ARMS][row]
                                   : 0;
            double lever = own + dl_glm_row_weight(glm, sample, row, means[i]) * leanings[i];
            double residual = sample->target[row] - means[i];
            double part = lever * residual * inflation;
            assessment->sums[k] += lever * residual;
            assessment->variances[k] += part * part;
            if (k < ARMS || assessment->study->cluster) {
                assessment->parts[k][row] +=
                    part - (k < ARMS ? share_of(assessment, row) * assessment->means[k] : 0);
            }
            if (k == 0) {
                assessment->residual_variance += share_of(assessment, row) * residual * residual;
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

/* Of the sum of two neighbouring functionals, from `k` on, each times its factor. */
static double step_one_variance(const struct assessment *assessment, size_t k, float first,
                                float second) {
    const struct dl_frame *frame = &assessment->outcome->sample.frame;
    size_t rows = assessment->shift_rows;
    const float *untreated = assessment->responses;
    const float *treated = untreated + EXACT_SUMMARIES * rows;
    const float *levers = assessment->levers + k * rows;
    float share = 1 / (float)rows; /* these rows stand for all */
    for (size_t at = 0; at < EXACT_SUMMARIES * rows; at += rows) {
        for (size_t row = 0; row < rows; row++) {
            float direct = first * untreated[at + row] + second * treated[at + row];
            float lever = first * levers[row] + second * levers[rows + row];
            float observed = (frame->arm[row] != 0 ? treated : untreated)[at + row];
            assessment->weights[at + row] =
                share * ((k ? 0 : (float)dl_study_weight(assessment->study, row) * direct) -
                         (float)frame->rows * lever * observed);
        }
    }
    return exact_step_one_variance(assessment->sensitivity, assessment->weights,
                                   assessment->scratch);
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

static void allocate(struct assessment *assessment, struct dl_arena *arena) {
    size_t terms = assessment->outcome->full.count;
    size_t shift_rows = assessment->shift_rows;
    assessment->slopes = dl_arena_array(arena, terms * DL_GLM_BLOCK, sizeof(double));
    assessment->directions = dl_arena_array(arena, assessment->functionals * terms, sizeof(double));
    assessment->parts[0] = dl_arena_array(arena, assessment->study->rows, sizeof(double));
    assessment->parts[1] = dl_arena_array(arena, assessment->study->rows, sizeof(double));
    for (size_t k = ARMS; assessment->study->cluster && k < assessment->functionals; k++) {
        assessment->parts[k] = dl_arena_array(arena, assessment->study->rows, sizeof(double));
    }
    assessment->levers = dl_arena_array(arena, assessment->functionals * shift_rows, sizeof(float));
    assessment->responses = dl_arena_array(arena, 2 * EXACT_SUMMARIES * shift_rows, sizeof(float));
    assessment->weights = dl_arena_array(arena, EXACT_SUMMARIES * shift_rows, sizeof(float));
    assessment->scratch = dl_arena_array(arena, assessment->sensitivity->rows, sizeof(double));
}

static void conclude_effect(struct exact_effect *effect, const struct assessment *assessment) {
    const struct dl_study *study = assessment->study;
    struct dl_anchor *anchor = &effect->anchor;
    double first = step_one_variance(assessment, 0, -1, 1);
    if (anchor->influences[0]) {
        for (size_t arm = 0; arm < ARMS; arm++) {
            anchor->means[arm] = assessment->means[arm];
            anchor->covariance[2 * arm] =
                step_one_variance(assessment, 0, (float)(1 - arm), (float)arm);
            for (size_t row = 0; row < study->rows; row++) {
                anchor->influences[arm][row] = (float)assessment->parts[arm][row];
            }
        }
        anchor->covariance[1] = (anchor->covariance[0] + anchor->covariance[2] - first) / 2;
    }
    for (size_t row = 0; row < study->rows; row++) {
        assessment->parts[1][row] -= assessment->parts[0][row];
    }
    struct dl_estimate second = dl_estimate_of_influence(
        assessment->means[1] - assessment->means[0], assessment->parts[1], study);
    effect->ate = dl_estimate_with_noise(second, sqrt(second.noise * second.noise + first));
    effect->unexplained = sqrt(fmax(assessment->residual_variance - hidden_variance(assessment),
                                    assessment->residual_variance / 4));
}

static double test_suspect(const struct assessment *assessment, size_t k) {
    const struct dl_study *study = assessment->study;
    double variance = study->cluster
                          ? dl_spread_of(assessment->parts[k], study->cluster, study->rows).squares
                          : assessment->variances[k];
    variance += step_one_variance(assessment, k - 1, 0, 1);
    /* The floor is for a suspect that the regression spans already. */
    variance += 1e-3 * assessment->residual_variance * (double)study->rows;
    return assessment->sums[k] * assessment->sums[k] / fmax(variance, 1e-30);
}

static void assess(struct exact_effect *effect, struct assessment *assessment) {
    const struct dl_study *study = assessment->study;
    for (size_t row = 0; row < study->rows; row++) {
        assessment->total_weight += dl_study_weight(study, row);
    }
    find_directions(assessment);
    /* Residuals are smaller than errors, by about twice the mean leverage. */
    double rows = (double)study->rows / (1 + study->excess_variance);
    double inflation = rows / fmax(rows - (double)assessment->outcome->full.count, rows / 4);
    for (size_t first = 0; first < study->rows; first += DL_GLM_BLOCK) {
        add_block(assessment, first, dl_min(DL_GLM_BLOCK, study->rows - first), inflation);
    }
    conclude_effect(effect, assessment);
    for (size_t k = ARMS; k < assessment->functionals; k++) {
        effect->statistics[k - ARMS] = test_suspect(assessment, k);
    }
}

enum dl_status exact_effect_of(struct exact_effect *effect, const struct exact_outcome *outcome,
                               const struct exact_sensitivity *sensitivity,
                               const struct exact_suspects *suspects, const struct dl_study *study,
                               struct dl_error *error) {
    struct dl_arena arena = {0};
    struct assessment assessment = {.study = study,
                                    .outcome = outcome,
                                    .sensitivity = sensitivity,
                                    .suspects = suspects,
                                    .functionals = ARMS + (suspects ? suspects->count : 0),
                                    .shift_rows = sensitivity->shift_rows};
    allocate(&assessment, &arena);
    measure_responses(&assessment, &arena);
    bool failed = arena.failed;
    if (!failed) {
        assess(effect, &assessment);
    }
    dl_arena_release(&arena);
    return failed ? dl_fail_memory(error) : DL_OK;
}
