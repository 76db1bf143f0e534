#include "core/methods/aipw/predictor.h"

#include "core/base/safetensors.h"

#include <math.h>

enum { CALIBRATION_NUMBERS = sizeof(struct aipw_calibration) / sizeof(double) };

struct aipw_predictor {
    const struct dl_schema *schema;
    const int32_t *features; /* [width] */
    size_t width;
    const struct aipw_calibration *calibration;
    struct dl_stack stack;
};

enum dl_status aipw_export(struct dl_tensors *tensors, const struct dl_inputs *inputs,
                           struct aipw_calibration calibration, struct dl_error *error) {
    size_t width = inputs->samples[DL_OUTCOME].frame.width;
    bool failed =
        dl_tensors_put(tensors, "features", DL_I32, inputs->features, 1, width, error) ||
        dl_tensors_put(tensors, "calibration", DL_F64, &calibration, 1, CALIBRATION_NUMBERS, error);
    return failed ? error->status : DL_OK;
}

enum dl_status aipw_open(const void **predictor, struct dl_arena *arena,
                         const struct dl_schema *schema, const struct dl_tensors *tensors,
                         struct dl_error *error) {
    struct aipw_predictor *opened = dl_arena_array(arena, 1, sizeof *opened);
    if (!opened) {
        return dl_fail_memory(error);
    }
    *predictor = opened;
    opened->schema = schema;
    opened->width = dl_min(schema->feature_count, DL_MOST_INPUTS);
    opened->features = dl_tensors_get(tensors, "features", DL_I32, 1, opened->width);
    opened->calibration = dl_tensors_get(tensors, "calibration", DL_F64, 1, CALIBRATION_NUMBERS);
    bool sound = opened->features && opened->calibration;
    for (size_t j = 0; sound && j < opened->width; j++) {
        sound = (size_t)opened->features[j] < schema->feature_count;
    }
    if (!sound) {
        return dl_fail_damaged(error, "its inputs do not fit its columns");
    }
    struct dl_task_shape shape = {opened->width, true, schema->outcome.kind == DL_FIELD_BINARY};
    return dl_stack_open(&opened->stack, arena, tensors, shape, error);
}

static void calibrate(float outcomes[2], const struct aipw_predictor *predictor, double untreated,
                      double treated) {
    const struct aipw_calibration *calibration = predictor->calibration;
    double effect = calibration->shift + calibration->slope * (treated - untreated);
    double first = untreated + calibration->treated_share * (treated - untreated - effect);
    double pair[2] = {first, first + effect};
    for (size_t arm = 0; arm < 2; arm++) {
        bool is_chance = predictor->schema->outcome.kind == DL_FIELD_BINARY;
        outcomes[arm] = (float)(is_chance ? fmin(fmax(pair[arm], 0), 1) : pair[arm]);
    }
}

enum dl_status aipw_predict(float *outcomes, const void *predictor, const float *features,
                            size_t rows, struct dl_error *error) {
    const struct aipw_predictor *model = predictor;
    struct dl_arena arena = {0};
    struct dl_frame frame = dl_frame_of_rows(&arena, features, rows, model->schema->feature_count,
                                             model->features, model->width);
    float *means = dl_arena_array(&arena, 2 * rows, sizeof *means);
    enum dl_status status = arena.failed ? dl_fail_memory(error) : DL_OK;
    for (enum dl_arm arm = DL_UNTREATED; arm <= DL_TREATED && status == DL_OK; arm++) {
        status = dl_stack_predict(means + arm * rows, &arena, &model->stack, &frame, arm, error);
    }
    for (size_t row = 0; status == DL_OK && row < rows; row++) {
        calibrate(outcomes + 2 * row, model, means[row], means[rows + row]);
    }
    dl_arena_release(&arena);
    return status;
}
