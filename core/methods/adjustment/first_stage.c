#include "core/methods/adjustment/first_stage.h"

#include "core/methods/adjustment/heats.h"

#include <math.h>
#include <stdio.h>

/* The learners that race where there are no heats. The rest take several times as long. */
static const bool is_quick[DL_LEARNER_COUNT] = {
    [DL_LINEAR] = true, [DL_SPLINES] = true, [DL_INDEX] = true, [DL_TREES] = true};

/* One block of memory, so that a snapshot can carry it. */
struct findings {
    struct dl_stack stacks[DL_TARGET_COUNT];
    struct dl_learner_result results[DL_TARGET_COUNT][DL_LEARNER_COUNT];
    float blends[]; /* [3][rows]: the untreated outcome, the treated one and the propensity */
};

static void describe_learners(struct dl_learner_result *results, const struct dl_stack *stack,
                              const struct dl_held_out *held_out, const struct dl_sample *sample) {
    size_t rows = sample->frame.rows;
    for (size_t i = 0; i < DL_LEARNER_COUNT; i++) {
        double squares = 0;
        for (size_t row = 0; held_out->means[i][0] && row < rows; row++) {
            squares += dl_held_out_miss(held_out, sample, i, row);
        }
        if (held_out->means[i][0] && isfinite(squares)) {
            double weight = stack->weights[0][i] + stack->weights[sample->frame.arm != NULL][i];
            results[i] = (struct dl_learner_result){true, squares / (double)rows, weight / 2};
        }
    }
}

static enum dl_status choose_learners(struct dl_crossfit *race, bool is_thorough,
                                      const struct dl_study *study, struct dl_run *run,
                                      struct dl_error *error) {
    if (!is_thorough) {
        for (enum dl_target target = 0; target < DL_TARGET_COUNT; target++) {
            for (size_t i = 0; i < DL_LEARNER_COUNT; i++) {
                race->racing[target][i] =
                    is_quick[i] && dl_learner_suits(dl_learners[i], &race->samples[target]);
            }
        }
        return DL_OK;
    }
    double end = run->part_to;
    dl_run_begin_part(run, run->fraction + 0.2 * (end - run->fraction));
    enum dl_status status = adjustment_run_heats(race, study, run, error);
    dl_run_begin_part(run, end);
    return status;
}

struct blending {
    struct findings *findings;
    const struct dl_crossfit *race;
};

static enum dl_status blend_learners(size_t target, void *payload, struct dl_error *error) {
    (void)error;
    const struct blending *blending = payload;
    struct findings *findings = blending->findings;
    const struct dl_held_out *held_out = &blending->race->held_out[target];
    const struct dl_sample *sample = &blending->race->samples[target];
    struct dl_stack *stack = &findings->stacks[target];
    size_t rows = sample->frame.rows;
    dl_stack_weigh(stack, held_out, sample);
    describe_learners(findings->results[target], stack, held_out, sample);
    float *blends = findings->blends + (target == DL_OUTCOME ? 0 : 2 * rows);
    for (size_t arm = 0; arm < (target == DL_OUTCOME ? 2U : 1U); arm++) {
        dl_stack_blend(blends + arm * rows, stack, held_out, arm, rows);
    }
    return DL_OK;
}

static enum dl_status crossfit(struct findings *findings, const struct first_stage *stage,
                               bool is_thorough, const struct dl_study *study, struct dl_run *run,
                               struct dl_error *error) {
    struct dl_crossfit race = {
        .name = DL_EVERY_COVARIATE,
        .stage = "crossfit",
        .samples = {stage->inputs.samples[DL_OUTCOME], stage->inputs.samples[DL_TREATMENT]},
        .folds = stage->folds,
        .folds_to_run = stage->folds.count};
    struct dl_arena scratch = {0};
    bool failed = choose_learners(&race, is_thorough, study, run, error) ||
                  dl_crossfit_run(&race, &scratch, run, error);
    failed = failed || dl_parallel_for(run->host->cores, DL_TARGET_COUNT, blend_learners,
                                       &(struct blending){findings, &race}, error);
    dl_arena_release(&scratch);
    return failed ? error->status : DL_OK;
}

enum dl_status first_stage_fit(struct first_stage *stage, struct dl_arena *arena, size_t folds,
                               bool is_thorough, const struct dl_study *study, struct dl_run *run,
                               struct dl_error *error) {
    size_t rows = study->rows;
    size_t size = sizeof(struct findings) + 3 * rows * sizeof(float);
    struct findings *findings = dl_arena_array(arena, size, 1);
    stage->folds = dl_folds_create(arena, folds, study->arm, study->cluster, rows);
    if (dl_inputs_create(&stage->inputs, arena, study, rows, (struct dl_span){0, 0}, DL_MOST_INPUTS,
                         run->host, error) != DL_OK) {
        return error->status;
    }
    const float *blends = findings->blends;
    stage->nuisances = (struct dl_nuisances){rows, {blends, blends + rows}, blends + 2 * rows};
    stage->stacks = findings->stacks;
    stage->results = findings->results[0];

    char name[DL_TENSOR_NAME_SIZE];
    snprintf(name, sizeof name, "first_stage.%s.%zu", is_thorough ? "thorough" : "quick", folds);
    if (!dl_run_recall(run, name, findings, size) &&
        crossfit(findings, stage, is_thorough, study, run, error) != DL_OK) {
        return error->status;
    }
    if (!is_thorough && run->host->share) {
        if (dl_run_keep(run, name, findings, size, error) != DL_OK) {
            return error->status;
        }
        dl_run_share(run);
    }
    dl_run_report_stage(run, NULL, 0, 1);
    return DL_OK;
}

struct residuals first_stage_residuals(struct dl_arena *arena, const struct first_stage *stage,
                                       const struct dl_study *study) {
    const struct dl_nuisances *nuisances = &stage->nuisances;
    struct residuals residuals = {dl_arena_array(arena, study->rows, sizeof(float)),
                                  dl_arena_array(arena, study->rows, sizeof(float))};
    for (size_t row = 0; !arena->failed && row < study->rows; row++) {
        /* With the mean outcome built from the same propensity, an error in that cancels, instead
         * of drawing the effect towards 0. */
        float chance = nuisances->propensity[row];
        residuals.treatment[row] = (float)study->arm[row] - chance;
        residuals.outcome[row] = study->outcome[row] - chance * nuisances->outcomes[1][row] -
                                 (1 - chance) * nuisances->outcomes[0][row];
    }
    return residuals;
}
