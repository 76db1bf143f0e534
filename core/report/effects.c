#include "core/report/effects.h"

#include <stdlib.h>

/* Fixed, because a row's last bits depend on its place in a block. */
enum { BLOCK_ROWS = 2048 };

struct scoring {
    struct dl_encoded_effect *effects;
    struct dl_score *scores;
    const struct dl_model *model;
    const struct dl_study *study;
    const struct dl_host *host;
    const uint32_t *rank; /* of each data row of the file, among those that the study kept */
};

/* Sets all but the rows of effects[count], for up to a block of features. */
static enum dl_status predict(struct dl_encoded_effect *effects, const struct dl_model *model,
                              const float *features, size_t count, struct dl_error *error) {
    float outcomes[BLOCK_ROWS][2];
    float bounds[BLOCK_ROWS][2];
    float errors[BLOCK_ROWS];
    const struct dl_method *method = model->result.method;
    enum dl_status status =
        method->predict_errors
            ? method->predict_errors(outcomes[0], errors, model->predictor, features, count, error)
            : method->predict(outcomes[0], model->predictor, features, count, error);
    status = status
                 ? status
                 : dl_bands_predict(bounds[0], &model->bands, &model->schema, features, outcomes[0],
                                    method->predict_errors ? errors : NULL, count, error);
    for (size_t i = 0; status == DL_OK && i < count; i++) {
        effects[i] = (struct dl_encoded_effect){
            0, {outcomes[i][0], outcomes[i][1]}, {bounds[i][0], bounds[i][1]}};
    }
    return status;
}

static enum dl_status score_block(struct dl_span rows, void *payload, struct dl_error *error) {
    const struct scoring *scoring = payload;
    const struct dl_study *study = scoring->study;

    struct dl_encoded_effect effects[BLOCK_ROWS];
    if (dl_check_stop(scoring->host->stop, error) ||
        predict(effects, scoring->model, study->features + rows.first * study->schema.feature_count,
                rows.count, error)) {
        return error->status;
    }
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t row = study->source_row[rows.first + i];
        effects[i].row = row + 1;
        scoring->effects[scoring->rank[row]] = effects[i];
    }
    return DL_OK;
}

static enum dl_status complete_scores(struct dl_span rows, void *payload, struct dl_error *error) {
    (void)error;
    const struct scoring *scoring = payload;
    for (size_t i = rows.first; i < rows.first + rows.count; i++) {
        struct dl_score *score = &scoring->scores[i];
        score->row = scoring->study->source_row[score->row];
        const float *outcomes = scoring->effects[scoring->rank[score->row]].outcomes;
        score->effect = outcomes[1] - outcomes[0];
    }
    return DL_OK;
}

enum dl_status dl_effects_of_study(struct dl_encoded_effect *effects, struct dl_scores *scores,
                                   const struct dl_model *model, const struct dl_study *study,
                                   const struct dl_host *host, struct dl_error *error) {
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
    struct scoring scoring = {effects, scores->rows, model, study, host, rank};
    bool failed =
        dl_parallel_blocks(host->cores, study->rows, BLOCK_ROWS, score_block, &scoring, error) ||
        dl_parallel_blocks(host->cores, scores->count, DL_PART_ROWS, complete_scores, &scoring,
                           error);
    free(rank);
    return failed ? error->status : DL_OK;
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
        uint8_t flags[BLOCK_ROWS] = {0};
        dl_schema_encode(features, flags, &model->schema, table->columns, part);
        struct dl_encoded_effect encoded[BLOCK_ROWS];
        status = predict(encoded, model, features, part.count, error);
        for (size_t i = 0; status == DL_OK && i < part.count; i++) {
            effects[done + i] = dl_effect_decoded(&encoded[i], model->schema.outcome.center,
                                                  model->schema.outcome.scale);
            effects[done + i].row = (uint32_t)(part.first + i + 1);
            effects[done + i].flags = flags[i];
        }
    }
    free(features);
    return status;
}
