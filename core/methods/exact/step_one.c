#include "core/methods/exact/step_one.h"

#include "core/methods/exact/likelihood.h"
#include "core/methods/exact/shapes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LABELLING_ROWS = 10000, MOST_RIVALS = 4 };
static const double LABELLING_TOLERANCE = 0.2;
static const double FINAL_TOLERANCE = 0.02;
/* In deviance: a labelling this far behind is ruled out. */
static const double CLEAR_LEAD = 12;

struct stage {
    const char *name;
    struct exact_latents *models;
    const struct exact_evidence *evidence;
    struct dl_run *run;
    struct exact_effort effort; /* no rows means that the forms are to be chosen */
    double fraction;
};

static enum dl_status run_task(size_t index, void *payload, struct dl_error *error) {
    const struct stage *stage = payload;
    struct exact_latents *model = &stage->models[index];
    char name[DL_TENSOR_NAME_SIZE];
    snprintf(name, sizeof name, "exact.%s.%zu", stage->name, index);
    if (dl_run_recall(stage->run, name, model, sizeof *model)) {
        return DL_OK;
    }
    if (stage->effort.rows ? exact_maximise(model, stage->evidence, stage->effort, error)
                           : exact_choose_form(model, stage->evidence, index, error)) {
        return error->status;
    }
    double rows = (double)stage->effort.rows;
    dl_run_report(stage->run,
                  (struct dl_progress){stage->fraction, stage->name, index + 1,
                                       rows > 0 ? model->deviance / 2 / rows : NAN, NAN});
    return dl_run_keep(stage->run, name, model, sizeof *model, error);
}

/* From the blocks' own fits in rivals[0] and rivals[1], makes the models that the treatment must
 * choose among, and returns how many. */
static size_t line_up(struct exact_latents rivals[MOST_RIVALS],
                      const struct exact_evidence *evidence) {
    exact_copy_block(&rivals[EXACT_Q], &rivals[EXACT_M], EXACT_M);
    rivals[0].sees_treatment = true;
    if (evidence->outline.blocks[EXACT_Q].column_count == 1) {
        exact_pin_reliability(&rivals[0], EXACT_LEAST_RELIABILITY);
    }
    if (evidence->outline.blocks[EXACT_M].column_count < 2) {
        return 1;
    }
    /* Rivals come in mirrored pairs. Where L and F load alike, the columns alone show little but
     * their sum, and the block's own fit may have spent an axis on that. So the first pair is a
     * fresh start. */
    struct exact_form form = rivals[0].forms[EXACT_M];
    bool is_normal = exact_is_normal(&form);
    rivals[2] = rivals[3] = rivals[0];
    form.shapes[0] = form.shapes[1] = EXACT_TWO_CLASSES;
    exact_start_block(&rivals[0], evidence, EXACT_M, form, M_PI_4);
    rivals[1] = rivals[0];
    exact_swap_axes(&rivals[1], EXACT_M);
    exact_swap_axes(&rivals[3], EXACT_M);
    return is_normal ? 3 : 4; /* a fit can turn normal latents into each other by itself */
}

/* Copies out the best rival, and its mirror image if that is about as good. */
static size_t keep_leaders(struct exact_latents labellings[2], const struct exact_latents *rivals,
                           size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        best =
            exact_cost_of(&rivals[i], EXACT_M) < exact_cost_of(&rivals[best], EXACT_M) ? i : best;
    }
    size_t mirror = best ^ 1;
    labellings[0] = rivals[best];
    labellings[1] = rivals[mirror];
    return mirror < count && rivals[mirror].deviance < rivals[best].deviance + CLEAR_LEAD ? 2 : 1;
}

enum dl_status exact_fit_latents(struct exact_latents labellings[2], size_t *count,
                                 const struct exact_evidence *evidence, struct dl_run *run,
                                 struct dl_error *error) {
    struct dl_cores *cores = run->host->cores;
    struct exact_latents *rivals = calloc(MOST_RIVALS, sizeof *rivals);
    struct stage stage = {"shapes", rivals, evidence, run, {0}, 0.3};
    enum dl_status status = rivals ? dl_parallel_for(cores, EXACT_BLOCKS, run_task, &stage, error)
                                   : dl_fail_memory(error);
    if (status == DL_OK) {
        *count = line_up(rivals, evidence);
        stage.name = "labels";
        stage.effort = (struct exact_effort){dl_min(evidence->fit_rows, LABELLING_ROWS),
                                             LABELLING_TOLERANCE, NULL};
        stage.fraction = 0.4;
        status = dl_parallel_for(cores, *count, run_task, &stage, error);
        *count = keep_leaders(labellings, rivals, *count);
    }
    free(rivals);
    if (status != DL_OK) {
        return status;
    }
    stage.models = labellings;
    stage.name = "latents";
    stage.effort = (struct exact_effort){evidence->fit_rows, FINAL_TOLERANCE, cores};
    stage.fraction = 0.6;
    return dl_parallel_for(cores, *count, run_task, &stage, error);
}
