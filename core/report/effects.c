#include "core/report/effects.h"

#include <stdlib.h>

/* Fixed, because a row's last bits depend on its place in a block. */
enum { BLOCK_ROWS = 2048 };

struct scoring {
    struct dl_effect *effects;
    const struct dl_model *model;
    const struct dl_study *study;
    const struct dl_host *host;
    const uint32_t *rank; /* of each data row of the file, among those that the study kept */
};

static struct dl_effect effect_of(const struct dl_model *model, const float outcomes[2], size_t row,
                                  uint8_t flags) {
    const struct dl_field *outcome = &model->schema.outcome;
    return (struct dl_effect){(uint32_t)row + 1, flags,
                              outcome->center + outcome->scale * outcomes[0],
                              outcome->center + outcome->scale * outcomes[1]};
}

static enum dl_status score_block(size_t block, void *payload, struct dl_error *error) {
    const struct scoring *scoring = payload;
    const struct dl_model *model = scoring->model;
    const struct dl_study *study = scoring->study;
    size_t first = block * BLOCK_ROWS;
    size_t count = dl_min(BLOCK_ROWS, study->rows - first);
    float outcomes[BLOCK_ROWS][2];
    if (dl_check_stop(scoring->host->stop, error) != DL_OK ||
        model->result.method->predict(outcomes[0], model->predictor,
                                      study->features + first * study->schema.feature_count, count,
                                      error) != DL_OK) {
        return error->status;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t row = study->source_row[first + i];
        scoring->effects[scoring->rank[row]] = effect_of(model, outcomes[i], row, 0);
    }
    return DL_OK;
}

enum dl_status dl_effects_of_study(struct dl_effect *effects, const struct dl_model *model,
                                   const struct dl_study *study, const struct dl_host *host,
                                   struct dl_error *error) {
    uint32_t *rank = calloc(study->file_rows, sizeof *rank);
    if (!rank) {
        return dl_fail_memory(error);
    }
    for (size_t i = 0; i < study->rows; i++) {
        rank[study->source_row[i]] = 1;
    }
    for (uint32_t row = 0, kept = 0; row < study->file_rows; row++) {
        uint32_t is_kept = rank[row];
        rank[row] = kept;
        kept += is_kept;
    }
    struct scoring scoring = {effects, model, study, host, rank};
    enum dl_status status = dl_parallel_for(host->cores, dl_groups(study->rows, BLOCK_ROWS),
                                            score_block, &scoring, error);
    free(rank);
    return status;
}

enum dl_status dl_effects_of_table(struct dl_effect *effects, const struct dl_model *model,
                                   const struct dl_table *table, struct dl_span rows,
                                   struct dl_error *error) {
    size_t block = dl_min(BLOCK_ROWS, rows.count);
    float *features =
        reallocarray(NULL, dl_max(block * model->schema.feature_count, 1), sizeof(float));
    enum dl_status status = features ? DL_OK : dl_fail_memory(error);
    for (size_t done = 0; status == DL_OK && done < rows.count; done += block) {
        struct dl_span part = {rows.first + done, dl_min(block, rows.count - done)};
        float outcomes[BLOCK_ROWS][2];
        uint8_t flags[BLOCK_ROWS] = {0};
        dl_schema_encode(features, flags, &model->schema, table->columns, part);
        status = model->result.method->predict(outcomes[0], model->predictor, features, part.count,
                                               error);
        for (size_t i = 0; status == DL_OK && i < part.count; i++) {
            effects[done + i] = effect_of(model, outcomes[i], part.first + i, flags[i]);
        }
    }
    free(features);
    return status;
}
