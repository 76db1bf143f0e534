#include "core/methods/exact/inference.h"

enum { PART_ROWS = 16384 };

struct inferring {
    struct exact_inference *inference;
    const struct exact_grid *grid;
    const struct exact_rows *rows;
    float *imputed[EXACT_MOST_COLUMNS]; /* copies of the M-bias columns that may have gaps */
};

static enum dl_status infer_part(struct dl_span part, void *payload, struct dl_error *error) {
    const struct inferring *inferring = payload;
    const struct exact_grid *grid = inferring->grid;
    const struct exact_rows *rows = inferring->rows;
    size_t end = part.first + part.count;
    struct dl_arena arena = {0};
    struct exact_posterior posterior = exact_posterior_create(&arena, grid, rows->count);
    enum dl_status status = arena.failed ? dl_fail_memory(error) : DL_OK;
    for (size_t first = part.first; status == DL_OK && first < end; first += EXACT_BATCH) {
        exact_infer(&posterior, grid, rows, first, end);
        exact_summarise(&inferring->inference->moments, &posterior, grid);
        for (size_t j = 0; j < grid->blocks[EXACT_M].column_count; j++) {
            if (inferring->imputed[j]) {
                exact_impute(inferring->imputed[j], &posterior, grid, rows, j);
            }
        }
        for (size_t i = 0; rows->arm && i < posterior.n; i++) {
            inferring->inference->surprise[first + i] =
                (2 * rows->arm[first + i] - 1) * (1 - posterior.arm_chance[i]);
        }
    }
    dl_arena_release(&arena);
    return status;
}

enum dl_status exact_infer_all(struct exact_inference *inference, struct dl_arena *arena,
                               const struct exact_grid *grid, const struct exact_rows *rows,
                               const struct dl_frame *features, struct dl_cores *cores,
                               struct dl_error *error) {
    size_t width = features->width;
    const float **columns = dl_arena_array(arena, width + EXACT_EXTRA_INPUTS, sizeof *columns);
    inference->moments = exact_moments_create(arena, rows->count);
    inference->surprise = dl_arena_array(arena, rows->count, sizeof(float));
    inference->frame = (struct dl_frame){.rows = rows->count,
                                         .width = width + EXACT_EXTRA_INPUTS,
                                         .columns = columns,
                                         .arm = rows->arm};
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    memcpy(columns, features->columns, width * sizeof *columns);
    for (size_t input = 0; input < EXACT_INPUT_SURPRISE; input++) {
        columns[width + input] = inference->moments.values[exact_latent_of(input)][0];
    }
    columns[width + EXACT_INPUT_SURPRISE] = inference->surprise;

    struct inferring inferring = {inference, grid, rows, {NULL}};
    for (size_t j = 0; j < grid->blocks[EXACT_M].column_count; j++) {
        const struct dl_field *field = grid->blocks[EXACT_M].binnings[j].field;
        if (field->has_missing && field->kind != DL_FIELD_CATEGORY) {
            float *copy = dl_arena_array(arena, rows->count, sizeof *copy);
            if (!copy) {
                return dl_fail_memory(error);
            }
            inferring.imputed[j] = memcpy(copy, columns[field->offset], rows->count * sizeof *copy);
            columns[field->offset] = copy;
        }
    }
    return dl_parallel_blocks(cores, rows->count, PART_ROWS, infer_part, &inferring, error);
}

struct dl_frame exact_frame_with(const struct exact_inference *inference, unsigned inputs) {
    struct dl_frame frame = inference->frame;
    for (size_t input = 0; input < EXACT_INPUT_SURPRISE; input++) {
        if (inputs >> input & 1) {
            float *const *moments = inference->moments.values[exact_latent_of(input)];
            frame.hidden[frame.hidden_count++] = (struct dl_hidden){
                frame.width - EXACT_EXTRA_INPUTS + input, moments[1], moments[2]};
        }
    }
    return frame;
}
