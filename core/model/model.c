#include "core/model/model.h"

#include "core/base/json.h"
#include "core/base/safetensors.h"

#include <stdlib.h>

static const struct dl_file_kind CHECKPOINT = {"dlrce", 1};

enum dl_status dl_model_write(struct dl_buffer *checkpoint, const struct dl_model *model,
                              struct dl_error *error) {
    json_t *json = json_pack("{so so so}", "settings", dl_settings_to_json(&model->settings),
                             "schema", dl_schema_to_json(&model->schema), "result",
                             dl_result_to_json(&model->result, DL_AS_STORED));
    char *description = dl_json_text(json);
    json_decref(json);
    enum dl_status status = description ? dl_safetensors_write(checkpoint, CHECKPOINT, description,
                                                               &model->tensors, error)
                                        : dl_fail_memory(error);
    free(description);
    return status;
}

static enum dl_status read_description(struct dl_model *model, const char *description,
                                       struct dl_error *error) {
    json_t *json = NULL;
    enum dl_status status = dl_json_parse(&json, dl_text_of(description), error);
    if (status == DL_OK) {
        status = dl_settings_from_json(&model->settings, json_object_get(json, "settings"), error);
    }
    if (status != DL_OK && status != DL_NO_MEMORY) {
        status = DL_FAIL(error, DL_INVALID, "damaged_checkpoint",
                         "This checkpoint is damaged, or from a newer dlrce. Its settings cannot "
                         "be read: %s",
                         error->detail);
    }
    if (status == DL_OK) {
        status = dl_schema_from_json(&model->schema, json_object_get(json, "schema"), error);
    }
    if (status == DL_OK) {
        status = dl_result_from_json(&model->result, json_object_get(json, "result"), error);
    }
    json_decref(json);
    return status;
}

static enum dl_status open_predictor(struct dl_model *model, struct dl_error *error) {
    if (model->schema.outcome.kind == DL_FIELD_CATEGORY ||
        !dl_tensors_are_finite(&model->tensors)) {
        return dl_fail_damaged(error, "it holds impossible values");
    }
    bool failed =
        model->result.method->open(&model->predictor, &model->arena, &model->schema,
                                   &model->tensors, error) ||
        dl_bands_open(&model->bands, &model->arena, &model->schema, &model->tensors, error);
    return failed ? error->status : DL_OK;
}

enum dl_status dl_model_open(struct dl_model **model, struct dl_text checkpoint,
                             struct dl_error *error) {
    *model = calloc(1, sizeof **model);
    if (!*model) {
        return dl_fail_memory(error);
    }
    char *description = NULL;
    bool failed =
        dl_safetensors_read(&(*model)->tensors, &description, CHECKPOINT, checkpoint, error) ||
        read_description(*model, description, error) || open_predictor(*model, error);
    free(description);
    if (failed) {
        dl_model_destroy(*model);
        *model = NULL;
        return error->status;
    }
    return DL_OK;
}

void dl_model_destroy(struct dl_model *model) {
    if (model) {
        dl_arena_release(&model->arena);
        dl_tensors_release(&model->tensors);
        dl_warnings_release(&model->result.warnings);
        dl_schema_release(&model->schema);
        dl_settings_release(&model->settings);
        free(model);
    }
}
