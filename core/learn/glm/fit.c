#include "core/learn/glm/fit.h"

#include "core/math/linear.h"
#include "core/math/simd.h"
#include "core/math/sparse_gram.h"

enum { MOST_STEPS = 30, TUNING_ROUNDS = 12 };
/* In squared standard errors: a step that promises less than this ends the fit. */
static const double SETTLED = 0.02;
static const double FIRST_TUNED_PENALTY = 10;
static const double LEAST_CHANCE = 1e-6;

static double bounded_chance(double mean) {
    return fmin(fmax(mean, LEAST_CHANCE), 1 - LEAST_CHANCE);
}

double dl_glm_row_weight(const struct dl_glm *glm, const struct dl_sample *sample, size_t row,
                         double mean) {
    double chance = bounded_chance(mean);
    return dl_sample_weight(sample, row) / (glm->is_logistic ? chance * (1 - chance) : 1);
}

double dl_glm_least_penalty(const struct dl_glm *glm, const struct dl_term *term) {
    if (term->input == DL_NO_INPUT) {
        return 1e-6;
    }
    /* Splines overlap heavily, so their coefficients are large even when their sum is not. */
    return (glm->is_logistic || glm->bend != 0 ? 0.1 : 1e-3) * (term->is_curve ? 0.01 : 1);
}

DL_VECTORISED static void scale_rows(double *vectors, const double *factors, size_t size,
                                     size_t n) {
    for (; size > 0; size--, vectors += DL_GLM_BLOCK) {
#pragma omp simd
        for (size_t i = 0; i < n; i++) {
            vectors[i] *= factors[i];
        }
    }
}

/* Adds the rows from `start` to `end`. */
static enum dl_status add_rows(struct dl_normal_equations *equations, struct dl_arena *scratch,
                               const struct dl_glm *glm, const struct dl_sample *sample,
                               size_t start, size_t end, struct dl_error *error) {
    _Static_assert((int)DL_GLM_BLOCK == DL_GRAM_BLOCK, "slopes are multiplied where they lie");
    size_t size = equations->size;
    double *slopes = dl_arena_array(scratch, size * DL_GLM_BLOCK, sizeof *slopes);
    struct dl_gram_room *room = dl_gram_room_create(scratch, size);
    if (scratch->failed) {
        return dl_fail_memory(error);
    }
    double *residuals = slopes + glm->count * DL_GLM_BLOCK;
    double deviance = 0;
    for (size_t first = start; first < end; first += DL_GLM_BLOCK) {
        if (dl_check_stop(sample->stop, error) != DL_OK) {
            return error->status;
        }
        double means[DL_GLM_BLOCK];
        double roots[DL_GLM_BLOCK];
        size_t n = dl_min(DL_GLM_BLOCK, end - first);
        dl_glm_evaluate(means, slopes, glm, &sample->frame, DL_AS_OBSERVED, first, n);
        for (size_t i = 0, row = first; i < n; i++, row++) {
            residuals[i] = sample->target[row] - means[i];
            roots[i] = sqrt(dl_glm_row_weight(glm, sample, row, means[i]));
            deviance += dl_sample_weight(sample, row) *
                        (glm->is_logistic ? -2 * log(bounded_chance(1 - fabs(residuals[i])))
                                          : residuals[i] * residuals[i]);
        }
        if (glm->is_logistic || sample->weight) {
            scale_rows(slopes, roots, size, n);
        }
        dl_sparse_gram_add(equations->gram, slopes, n, room);
    }
    equations->deviance = deviance;
    return DL_OK;
}

struct accumulation {
    const struct dl_glm *glm;
    const struct dl_sample *sample;
    struct dl_normal_equations parts[DL_MOST_PARTS];
};

static enum dl_status add_part(size_t index, void *payload, struct dl_error *error) {
    struct accumulation *all = payload;
    size_t rows = all->sample->frame.rows;
    struct dl_arena arena = {0};
    enum dl_status status =
        add_rows(&all->parts[index], &arena, all->glm, all->sample, dl_part_start(index, rows),
                 dl_part_start(index + 1, rows), error);
    dl_arena_release(&arena);
    return status;
}

static enum dl_status accumulate(struct dl_normal_equations *equations, const struct dl_glm *glm,
                                 const struct dl_sample *sample, struct dl_error *error) {
    size_t values = equations->size * equations->size;
    size_t count = dl_count_parts(sample->frame.rows);
    struct accumulation all = {glm, sample, {*equations}};
    struct dl_arena arena = {0};
    memset(equations->gram, 0, values * sizeof *equations->gram);
    for (size_t i = 1; i < count; i++) {
        all.parts[i] = (struct dl_normal_equations){
            equations->size, dl_arena_array(&arena, values, sizeof(double)), 0};
    }
    enum dl_status status = arena.failed
                                ? dl_fail_memory(error)
                                : dl_parallel_for(sample->cores, count, add_part, &all, error);
    equations->deviance = 0;
    for (size_t i = 0; status == DL_OK && i < count; i++) {
        equations->deviance += all.parts[i].deviance;
        for (size_t at = 0; i > 0 && at < values; at++) {
            equations->gram[at] += all.parts[i].gram[at];
        }
    }
    dl_arena_release(&arena);
    return status;
}

enum dl_status dl_glm_linearise(struct dl_normal_equations *equations, struct dl_arena *arena,
                                const struct dl_glm *glm, const struct dl_sample *sample,
                                struct dl_error *error) {
    size_t size = glm->count + 1;
    *equations =
        (struct dl_normal_equations){size, dl_arena_array(arena, size * size, sizeof(double)), 0};
    return arena->failed ? dl_fail_memory(error) : accumulate(equations, glm, sample, error);
}

struct solver {
    struct dl_glm *glm;
    double rows;
    struct dl_normal_equations equations;
    double penalties[DL_SHRINKAGE_COUNT];
    double *factor;  /* [count][count] */
    double *step;    /* [count] */
    double promise;  /* the fall in the penalised deviance that the step should bring */
    double deviance; /* expected after the step */
};

static double penalty_of(const struct solver *solver, size_t t) {
    const struct dl_term *term = &solver->glm->terms[t];
    return term->shrinkage ? solver->penalties[term->shrinkage]
                           : dl_glm_least_penalty(solver->glm, term);
}

static double penalty_sum(const struct solver *solver, double share_of_step) {
    double sum = 0;
    for (size_t t = 0; t < solver->glm->count; t++) {
        double value = solver->glm->terms[t].coefficient + share_of_step * solver->step[t];
        sum += penalty_of(solver, t) * value * value;
    }
    return sum;
}

static double dispersion_of(const struct solver *solver) {
    return solver->glm->is_logistic ? 1 : fmax(solver->deviance / solver->rows, 1e-9);
}

static bool solve(struct solver *solver) {
    size_t count = solver->glm->count;
    const double *gram = solver->equations.gram;
    const double *pull = gram + count * (count + 1);
    for (size_t t = 0; t < count; t++) {
        memcpy(solver->factor + t * count, gram + t * (count + 1), (t + 1) * sizeof *gram);
        /* The relative part covers rounding where columns are collinear and the rows many. */
        solver->factor[t * count + t] += penalty_of(solver, t) + 1e-11 * gram[t * (count + 2)];
        solver->step[t] = pull[t] - penalty_of(solver, t) * solver->glm->terms[t].coefficient;
    }
    if (!dl_cholesky(solver->factor, count)) {
        return false;
    }
    dl_cholesky_solve(solver->step, solver->factor, count);
    solver->promise = 0;
    for (size_t t = 0; t < count; t++) {
        solver->promise +=
            solver->step[t] * (pull[t] - penalty_of(solver, t) * solver->glm->terms[t].coefficient);
    }
    solver->deviance = solver->equations.deviance + penalty_sum(solver, 0) - solver->promise -
                       penalty_sum(solver, 1);
    return isfinite(solver->promise);
}

/* MacKay's updates, which move each tuned penalty towards the one with the most evidence. */
static bool tune(struct solver *solver) {
    const struct dl_glm *glm = solver->glm;
    for (size_t round = 0; round < TUNING_ROUNDS; round++) {
        if (!solve(solver)) {
            return false;
        }
        dl_cholesky_invert(solver->factor, glm->count);
        double freedom[DL_SHRINKAGE_COUNT] = {0};
        double squares[DL_SHRINKAGE_COUNT] = {0};
        double all_freedom = 0;
        for (size_t t = 0; t < glm->count; t++) {
            double value = glm->terms[t].coefficient + solver->step[t];
            double used = 1 - penalty_of(solver, t) * solver->factor[t * (glm->count + 1)];
            freedom[glm->terms[t].shrinkage] += used;
            squares[glm->terms[t].shrinkage] += value * value;
            all_freedom += used;
        }
        double dispersion = dispersion_of(solver);
        dispersion *= glm->is_logistic ? 1 : solver->rows / fmax(solver->rows - all_freedom, 1);
        double moved = 0;
        for (size_t class = DL_TUNED_MAIN; class < DL_SHRINKAGE_COUNT; class ++) {
            if (squares[class] > 0) {
                double penalty =
                    fmin(fmax(dispersion * freedom[class] / squares[class], 1e-3), 1e8);
                moved += freedom[class] * fabs(log(penalty / solver->penalties[class]));
                solver->penalties[class] = penalty;
            }
        }
        if (moved < 0.5) {
            break;
        }
    }
    return true;
}

static void take_step(struct solver *solver, double share) {
    for (size_t t = 0; t < solver->glm->count; t++) {
        solver->glm->terms[t].coefficient += share * solver->step[t];
    }
}

static enum dl_status descend(struct solver *solver, const struct dl_sample *sample,
                              struct dl_error *error) {
    struct dl_glm *glm = solver->glm;
    bool is_tuned = false;
    for (size_t t = 0; t < glm->count; t++) {
        is_tuned |= glm->terms[t].shrinkage != DL_BARELY_SHRUNK;
    }
    double before = INFINITY;
    double share = 1;
    for (size_t steps = 0; steps < MOST_STEPS; steps++) {
        if (accumulate(&solver->equations, glm, sample, error) != DL_OK) {
            return error->status;
        }
        if (steps > 0 && !(solver->equations.deviance + penalty_sum(solver, 0) <= before)) {
            take_step(solver, -0.7 * share);
            share *= 0.3;
            continue;
        }
        if ((is_tuned && steps < 4 && !tune(solver)) || !solve(solver)) {
            return DL_FAIL(
                error, DL_INVALID, "diverged",
                "A regression could not be solved. Check the columns for extreme values.");
        }
        before = solver->equations.deviance + penalty_sum(solver, 0);
        share = 1;
        take_step(solver, share);
        if ((!glm->is_logistic && glm->bend == 0) ||
            solver->promise < SETTLED * dispersion_of(solver)) {
            return DL_OK;
        }
    }
    take_step(solver, -share); /* it was never checked */
    solver->deviance = before;
    return DL_OK;
}

enum dl_status dl_glm_fit(struct dl_glm_summary *summary, struct dl_arena *arena,
                          struct dl_glm *glm, const struct dl_sample *sample,
                          struct dl_error *error) {
    size_t size = glm->count + 1;
    struct dl_arena scratch = {0};
    struct solver solver = {
        .glm = glm,
        .rows = (double)sample->frame.rows,
        .equations = {size, dl_arena_array(&scratch, size * size, sizeof(double)), 0},
        .penalties = {0, FIRST_TUNED_PENALTY, FIRST_TUNED_PENALTY},
        .factor = dl_arena_array(summary ? arena : &scratch, size * size, sizeof(double)),
        .step = dl_arena_array(&scratch, size, sizeof(double))};

    enum dl_status status =
        scratch.failed || arena->failed ? dl_fail_memory(error) : descend(&solver, sample, error);
    if (summary) {
        *summary = (struct dl_glm_summary){fmax(solver.deviance, 0), solver.factor};
    }
    dl_arena_release(&scratch);
    return status;
}

struct dl_glm dl_glm_start(struct dl_arena *arena, const struct dl_sample *sample, size_t spare) {
    struct dl_glm glm =
        dl_glm_copy(arena, &(struct dl_glm){.is_logistic = sample->is_binary}, spare + 2);
    struct dl_term intercept = dl_term_of(DL_NO_INPUT, false);
    double mean = dl_sample_mean(sample);
    intercept.coefficient =
        sample->is_binary ? log(bounded_chance(mean) / (1 - bounded_chance(mean))) : mean;
    dl_glm_add(&glm, intercept);
    if (sample->frame.arm) {
        dl_glm_add(&glm, dl_term_of(DL_NO_INPUT, true));
    }
    return glm;
}
