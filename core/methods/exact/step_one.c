#include "core/methods/exact/step_one.h"

#include "core/methods/exact/likelihood.h"
#include "core/methods/exact/shapes.h"

#include <math.h>
#include <stdio.h>

enum { LABELLING_ROWS = 10000 };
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

enum dl_status exact_fit_latents(struct exact_latents labellings[2], size_t *count,
                                 const struct exact_evidence *evidence, struct dl_run *run,
                                 struct dl_error *error) {
    struct dl_cores *cores = run->host->cores;
    struct stage stage = {"shapes", labellings, evidence, run, {0}, 0.3};
    if (dl_parallel_for(cores, EXACT_BLOCKS, run_task, &stage, error) != DL_OK) {
        return error->status;
    }
    exact_copy_block(&labellings[EXACT_Q], &labellings[EXACT_M], EXACT_M);
    labellings[0].sees_treatment = true;
    if (evidence->outline.blocks[EXACT_Q].column_count == 1) {
        exact_pin_reliability(&labellings[0], EXACT_LEAST_RELIABILITY);
    }
    /* A fit can turn two normal latents into each other, but not two of any other shape. */
    *count =
        exact_has_block(&labellings[0], EXACT_M) && !exact_is_normal(&labellings[0].forms[EXACT_M])
            ? 2
            : 1;
    if (*count == 2) {
        labellings[1] = labellings[0];
        exact_swap_axes(&labellings[1], EXACT_M);
        stage.name = "labels";
        stage.effort = (struct exact_effort){dl_min(evidence->fit_rows, LABELLING_ROWS),
                                             LABELLING_TOLERANCE, NULL};
        stage.fraction = 0.4;
        if (dl_parallel_for(cores, 2, run_task, &stage, error) != DL_OK) {
            return error->status;
        }
        if (fabs(labellings[1].deviance - labellings[0].deviance) > CLEAR_LEAD) {
            labellings[0] = labellings[labellings[1].deviance < labellings[0].deviance];
            *count = 1;
        }
    }
    stage.name = "latents";
    stage.effort = (struct exact_effort){evidence->fit_rows, FINAL_TOLERANCE, cores};
    stage.fraction = 0.6;
    return dl_parallel_for(cores, *count, run_task, &stage, error);
}
