#include "core/methods/adjustment/predictor.h"

#include "core/base/safetensors.h"
#include "core/methods/adjustment/adjustment.h"

static const uint64_t BRANCH_REFIT = 2ULL << 32;

struct predictor {
    const struct dl_schema *schema;
    const int32_t *features; /* [width] */
    size_t width;
    const double *treated_share;
    struct dl_stack stack;
    final_predict *final;
    const void *state;
};

enum dl_status adjustment_export(struct dl_tensors *tensors, const struct first_stage *first,
                                 const struct dl_study *study, const struct dl_run *run,
                                 struct dl_error *error) {
    const struct dl_sample *sample = &first->inputs.samples[DL_OUTCOME];
    double treated_share = (double)study->treated_rows / (double)study->rows;
    bool failed = dl_stack_fit(tensors, "", &first->stacks[DL_OUTCOME], sample, run->host->cores,
                               dl_random_fork(run->random, BRANCH_REFIT), error) ||
                  dl_tensors_put(tensors, "features", DL_I32, first->inputs.features, 1,
                                 sample->frame.width, error) ||
                  dl_tensors_put(tensors, "treated_share", DL_F64, &treated_share, 1, 1, error);
    return failed ? error->status : DL_OK;
}

enum dl_status adjustment_open(const void **predictor, final_predict *final, const void *state,
                               struct dl_arena *arena, const struct dl_schema *schema,
                               const struct dl_tensors *tensors, struct dl_error *error) {
    struct predictor *opened = dl_arena_array(arena, 1, sizeof *opened);
    if (!opened) {
        return dl_fail_memory(error);
    }
    *predictor = opened;
    opened->schema = schema;
    opened->final = final;
    opened->state = state;
    opened->width = adjustment_width(schema);
    opened->features = dl_tensors_get(tensors, "features", DL_I32, 1, opened->width);
    opened->treated_share = dl_tensors_get(tensors, "treated_share", DL_F64, 1, 1);
    bool sound = opened->features && opened->treated_share;
    for (size_t j = 0; sound && j < opened->width; j++) {
        sound = (size_t)opened->features[j] < schema->feature_count;
    }
    if (!sound) {
        return dl_fail_damaged(error, "its inputs do not fit its columns");
    }
    struct dl_task_shape shape = {opened->width, true, schema->outcome.kind == DL_FIELD_BINARY};
    return dl_stack_open(&opened->stack, arena, tensors, "", shape, error);
}

/* The two outcomes move apart to match the effect, about the point that leaves their mix in the
 * training data as it was. Chances move together to stay between 0 and 1. */
static void impose(float outcomes[2], const struct predictor *predictor, double untreated,
                   double treated, double effect) {
    double first = untreated + *predictor->treated_share * (treated - untreated - effect);
    if (predictor->schema->outcome.kind == DL_FIELD_BINARY) {
        effect = fmin(fmax(effect, -1), 1);
        first = fmin(fmax(first, fmax(-effect, 0)), fmin(1 - effect, 1));
    }
    outcomes[0] = (float)first;
    outcomes[1] = (float)(first + effect);
}

static enum dl_status predict(float *outcomes, float *errors, struct dl_arena *arena,
                              const struct predictor *model, const struct dl_frame *frame,
                              struct dl_error *error) {
    size_t rows = frame->rows;
    float *untreated = dl_arena_array(arena, 3 * rows, sizeof *untreated);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    float *treated = untreated + rows;
    float *effects = treated + rows;
    if (dl_stack_predict(untreated, arena, &model->stack, frame, DL_UNTREATED, error) ||
        dl_stack_predict(treated, arena, &model->stack, frame, DL_TREATED, error)) {
        return error->status;
    }
    for (size_t row = 0; row < rows; row++) {
        effects[row] = treated[row] - untreated[row];
    }
    if (model->final(effects, errors, arena, model->state, frame, error) != DL_OK) {
        return error->status;
    }
    for (size_t row = 0; row < rows; row++) {
        impose(outcomes + 2 * row, model, untreated[row], treated[row], effects[row]);
    }
    return DL_OK;
}

enum dl_status adjustment_predict_errors(float *outcomes, float *errors, const void *predictor,
                                         const float *features, size_t rows,
                                         struct dl_error *error) {
    const struct predictor *model = predictor;
    struct dl_arena arena = {0};
    struct dl_frame frame = dl_frame_of_rows(&arena, features, rows, model->schema->feature_count,
                                             model->features, model->width, NULL);
    enum dl_status status = predict(outcomes, errors, &arena, model, &frame, error);
    dl_arena_release(&arena);
    return status;
}

enum dl_status adjustment_predict(float *outcomes, const void *predictor, const float *features,
                                  size_t rows, struct dl_error *error) {
    return adjustment_predict_errors(outcomes, NULL, predictor, features, rows, error);
}
