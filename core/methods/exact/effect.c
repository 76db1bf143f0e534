/* Each arm's mean and each test are functionals of the same kind: to first order, a sum over the
 * rows of a lever times the residual. Step 1 enters through the fitted means in those residuals. */
#include "core/methods/exact/effect.h"

#include "core/math/linear.h"
#include "core/math/simd.h"

/* The change in a posterior's mean or variance over which a row's response to it is measured. */
static const float NUDGE = 0.02F;

/* The first functionals are the arms' means, and the suspects follow. */
enum { ARMS = 2, MOST_FUNCTIONALS = ARMS + EXACT_MOST_SUSPECTS };

/* What a run of rows adds up to. */
struct totals {
    double *slopes;     /* [terms][DL_GLM_BLOCK]: scratch */
    double *directions; /* [functionals][terms] */
    double means[ARMS];
    double sums[MOST_FUNCTIONALS];
    double variances[MOST_FUNCTIONALS];
    double residual_variance;
};

struct assessment {
    const struct dl_study *study;
    const struct exact_outcome *outcome;
    const struct exact_sensitivity *sensitivity;
    const struct exact_suspects *suspects;
    size_t functionals;
    size_t shift_rows;
    /* [rows]: each row's influence. A suspect has them only if they must be summed by cluster. */
    double *parts[MOST_FUNCTIONALS];
    float *levers;    /* [functionals][shift_rows] */
    float *responses; /* [2 arms][EXACT_SUMMARIES][shift_rows]: of the mean to each summary */
    float *weights;   /* scratch, for exact_step_one_variance */
    double *scratch;
    double total_weight;
    double inflation;
    size_t run_count;
    struct totals runs[DL_MOST_PARTS];
    struct totals all;
};

static double share_of(const struct assessment *assessment, size_t row) {
    return dl_study_weight(assessment->study, row) / assessment->total_weight;
}

static void add_to_direction(struct totals *totals, size_t k, size_t terms, const double *factors,
                             size_t n) {
    for (size_t t = 0; t < terms; t++) {
        totals->directions[k * terms + t] += dl_dot(totals->slopes + t * DL_GLM_BLOCK, factors, n);
    }
}

/* Towards the means, and the combination of the model's slopes that each functional leans on. */
static void add_directions(struct totals *totals, const struct assessment *assessment, size_t first,
                           size_t n) {
    const struct dl_glm *glm = &assessment->outcome->full;
    const struct dl_sample *sample = &assessment->outcome->sample;
    double means[DL_GLM_BLOCK];
    double factors[DL_GLM_BLOCK];
    for (enum dl_arm arm = DL_UNTREATED; arm <= DL_TREATED; arm++) {
        dl_glm_evaluate(means, totals->slopes, glm, &sample->frame, arm, first, n);
        for (size_t i = 0; i < n; i++) {
            factors[i] = share_of(assessment, first + i);
            assessment->parts[arm][first + i] = factors[i] * means[i];
        }
        totals->means[arm] += dl_dot(factors, means, n);
        add_to_direction(totals, arm, glm->count, factors, n);
    }
    if (assessment->functionals > ARMS) {
        dl_glm_evaluate(means, totals->slopes, glm, &sample->frame, DL_AS_OBSERVED, first, n);
    }
    for (size_t k = ARMS; k < assessment->functionals; k++) {
        for (size_t i = 0; i < n; i++) {
            factors[i] = -dl_sample_weight(sample, first + i) *
                         assessment->suspects->columns[k - ARMS][first + i];
        }
        add_to_direction(totals, k, glm->count, factors, n);
    }
}

DL_VECTORISED static void add_errors(struct totals *totals, const struct assessment *assessment,
                                     size_t first, size_t n) {
    const struct dl_glm *glm = &assessment->outcome->full;
    const struct dl_sample *sample = &assessment->outcome->sample;
    double means[DL_GLM_BLOCK];
    double weights[DL_GLM_BLOCK];
    double residuals[DL_GLM_BLOCK];
    dl_glm_evaluate(means, totals->slopes, glm, &sample->frame, DL_AS_OBSERVED, first, n);
    for (size_t i = 0; i < n; i++) {
        weights[i] = dl_glm_row_weight(glm, sample, first + i, means[i]);
        residuals[i] = sample->target[first + i] - means[i];
        totals->residual_variance += share_of(assessment, first + i) * residuals[i] * residuals[i];
    }
    for (size_t k = 0; k < assessment->functionals; k++) {
        double levers[DL_GLM_BLOCK] = {0};
        for (size_t t = 0; t < glm->count; t++) {
            double direction = assessment->all.directions[k * glm->count + t];
#pragma omp simd
            for (size_t i = 0; i < n; i++) {
                levers[i] += direction * totals->slopes[t * DL_GLM_BLOCK + i];
            }
        }
        double errors[DL_GLM_BLOCK];
        for (size_t i = 0, row = first; i < n; i++, row++) {
            levers[i] = weights[i] * levers[i] +
                        (k < ARMS ? 0
                                  : dl_sample_weight(sample, row) *
                                        assessment->suspects->columns[k - ARMS][row]);
            errors[i] = levers[i] * residuals[i] * assessment->inflation;
        }
        totals->sums[k] += dl_dot(levers, residuals, n);
        totals->variances[k] += dl_dot(errors, errors, n);
        for (size_t i = 0, row = first; assessment->parts[k] && i < n; i++, row++) {
            assessment->parts[k][row] +=
                errors[i] - (k < ARMS ? share_of(assessment, row) * assessment->all.means[k] : 0);
        }
        for (size_t i = 0, row = first; i < n && row < assessment->shift_rows; i++, row++) {
            assessment->levers[k * assessment->shift_rows + row] = (float)levers[i];
        }
    }
}

struct pass {
    struct assessment *assessment;
    void (*add_block)(struct totals *, const struct assessment *, size_t, size_t);
};

static enum dl_status add_run(size_t run, void *payload, struct dl_error *error) {
    const struct pass *pass = payload;
    struct assessment *assessment = pass->assessment;
    struct totals totals = assessment->runs[run]; /* a copy, off the others' cache lines */
    size_t rows = assessment->study->rows;
    size_t end = dl_part_start(run + 1, rows);
    for (size_t first = dl_part_start(run, rows); first < end; first += DL_GLM_BLOCK) {
        pass->add_block(&totals, assessment, first, dl_min(DL_GLM_BLOCK, end - first));
    }
    assessment->runs[run] = totals;
    return dl_check_stop(assessment->outcome->sample.stop, error);
}

static enum dl_status find_directions(struct assessment *assessment, struct dl_error *error) {
    const struct exact_outcome *outcome = assessment->outcome;
    size_t terms = outcome->full.count;
    struct totals *all = &assessment->all;
    if (dl_parallel_for(outcome->sample.cores, assessment->run_count, add_run,
                        &(struct pass){assessment, add_directions}, error)) {
        return error->status;
    }
    for (const struct totals *run = assessment->runs;
         run < assessment->runs + assessment->run_count; run++) {
        all->means[0] += run->means[0];
        all->means[1] += run->means[1];
        for (size_t at = 0; at < assessment->functionals * terms; at++) {
            all->directions[at] += run->directions[at];
        }
    }
    for (size_t k = 0; k < assessment->functionals; k++) {
        dl_cholesky_solve(all->directions + k * terms, outcome->summary.factor, terms);
    }
    return DL_OK;
}

static enum dl_status find_errors(struct assessment *assessment, struct dl_error *error) {
    struct totals *all = &assessment->all;
    if (dl_parallel_for(assessment->outcome->sample.cores, assessment->run_count, add_run,
                        &(struct pass){assessment, add_errors}, error)) {
        return error->status;
    }
    for (const struct totals *run = assessment->runs;
         run < assessment->runs + assessment->run_count; run++) {
        all->residual_variance += run->residual_variance;
        for (size_t k = 0; k < assessment->functionals; k++) {
            all->sums[k] += run->sums[k];
            all->variances[k] += run->variances[k];
        }
    }
    return DL_OK;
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
    assessment->run_count = dl_count_parts(assessment->study->rows);
    for (size_t run = 0; run < assessment->run_count; run++) {
        assessment->runs[run].slopes = dl_arena_array(arena, terms * DL_GLM_BLOCK, sizeof(double));
        assessment->runs[run].directions =
            dl_arena_array(arena, assessment->functionals * terms, sizeof(double));
    }
    assessment->all.directions =
        dl_arena_array(arena, assessment->functionals * terms, sizeof(double));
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
            anchor->means[arm] = assessment->all.means[arm];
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
        assessment->all.means[1] - assessment->all.means[0], assessment->parts[1], study);
    effect->ate = dl_estimate_with_noise(second, sqrt(second.noise * second.noise + first));
    effect->unexplained = sqrt(fmax(assessment->all.residual_variance - hidden_variance(assessment),
                                    assessment->all.residual_variance / 4));
}

static double test_suspect(const struct assessment *assessment, size_t k) {
    const struct dl_study *study = assessment->study;
    double variance = study->cluster
                          ? dl_spread_of(assessment->parts[k], study->cluster, study->rows).squares
                          : assessment->all.variances[k];
    variance += step_one_variance(assessment, k - 1, 0, 1);
    /* The floor is for a suspect that the regression spans already. */
    variance += 1e-3 * assessment->all.residual_variance * (double)study->rows;
    return assessment->all.sums[k] * assessment->all.sums[k] / fmax(variance, 1e-30);
}

static enum dl_status assess(struct exact_effect *effect, struct assessment *assessment,
                             struct dl_error *error) {
    const struct dl_study *study = assessment->study;
    for (size_t row = 0; row < study->rows; row++) {
        assessment->total_weight += dl_study_weight(study, row);
    }
    /* Residuals are smaller than errors, by about twice the mean leverage. */
    double rows = (double)study->rows / (1 + study->excess_variance);
    assessment->inflation = rows / fmax(rows - (double)assessment->outcome->full.count, rows / 4);
    if (find_directions(assessment, error) || find_errors(assessment, error)) {
        return error->status;
    }
    conclude_effect(effect, assessment);
    for (size_t k = ARMS; k < assessment->functionals; k++) {
        effect->statistics[k - ARMS] = test_suspect(assessment, k);
    }
    return DL_OK;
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
    enum dl_status status =
        arena.failed ? dl_fail_memory(error) : assess(effect, &assessment, error);
    dl_arena_release(&arena);
    return status;
}
