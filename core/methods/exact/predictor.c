#include "core/methods/exact/predictor.h"

#include "core/methods/exact/inference.h"

enum dl_status exact_export(struct dl_tensors *tensors, const struct exact_grid *grid,
                            const struct dl_glm *outcome, struct dl_error *error) {
    return exact_grid_export(tensors, grid, error)
               ? error->status
               : dl_glm_export(tensors, "outcome", outcome, error);
}

enum dl_status exact_open(const void **predictor, struct dl_arena *arena,
                          const struct dl_schema *schema, const struct dl_tensors *tensors,
                          struct dl_error *error) {
    struct exact_predictor *opened = dl_arena_array(arena, 1, sizeof *opened);
    if (!opened) {
        return dl_fail_memory(error);
    }
    *predictor = opened;
    opened->width = schema->feature_count;
    if (exact_grid_import(&opened->grid, arena, schema, tensors, error) ||
        dl_glm_import(&opened->outcome, arena, tensors, "outcome",
                      opened->width + EXACT_INPUT_SURPRISE, error)) {
        return error->status;
    }
    return DL_OK;
}

static enum dl_status predict(float *outcomes, struct dl_arena *arena,
                              const struct exact_predictor *model, const float *features,
                              size_t count, struct dl_error *error) {
    struct dl_frame columns =
        dl_frame_of_rows(arena, features, count, model->width, NULL, model->width, NULL);
    struct exact_rows rows =
        exact_rows_of(arena, &model->grid, features, model->width, columns.columns, count, NULL);
    float *means = dl_arena_array(arena, count, sizeof *means);
    struct exact_inference inference;
    if (exact_infer_all(&inference, arena, &model->grid, &rows, &columns, NULL, error) != DL_OK) {
        return error->status;
    }
    unsigned latents = 0; /* a bit for each extra input that the outcome reads */
    for (size_t t = 0; t < model->outcome.count; t++) {
        int32_t extra = model->outcome.terms[t].input - (int32_t)model->width;
        latents |= extra >= 0 ? 1U << extra : 0;
    }
    struct dl_frame frame = exact_frame_with(&inference, latents);
    for (enum dl_arm arm = DL_UNTREATED; arm <= DL_TREATED; arm++) {
        dl_glm_predict(means, &model->outcome, &frame, arm);
        for (size_t row = 0; row < count; row++) {
            outcomes[2 * row + arm] = means[row];
        }
    }
    return DL_OK;
}

enum dl_status exact_predict(float *outcomes, const void *predictor, const float *features,
                             size_t rows, struct dl_error *error) {
    struct dl_arena arena = {0};
    enum dl_status status = predict(outcomes, &arena, predictor, features, rows, error);
    dl_arena_release(&arena);
    return status;
}
