/* A fitted model, and the checkpoint file that holds it. Threads may share an open model.
 *
 * A checkpoint is a safetensors file (core/base/safetensors.h) with the tensors of the method, of
 * the bands and of the reports. Its description is the JSON object {settings, schema, result}. It
 * holds no row of the data. */
#ifndef DL_MODEL_MODEL_H
#define DL_MODEL_MODEL_H

#include "core/base/buffer.h"
#include "core/model/bands.h"
#include "core/model/result.h"
#include "core/model/settings.h"

enum { DL_MAX_CHECKPOINT_BYTES = 64 << 20 };

struct dl_model {
    struct dl_settings settings; /* with the options that the method chose filled in */
    struct dl_schema schema;
    struct dl_result result;
    struct dl_tensors tensors;
    struct dl_arena arena;
    const void *predictor; /* for result.method */
    struct dl_bands bands;
};

enum dl_status dl_model_write(struct dl_buffer *checkpoint, const struct dl_model *model,
                              struct dl_error *error);

/* Reads an untrusted checkpoint, and keeps nothing of `checkpoint` itself. */
enum dl_status dl_model_open(struct dl_model **model, struct dl_text checkpoint,
                             struct dl_error *error);

void dl_model_destroy(struct dl_model *model);

#endif
