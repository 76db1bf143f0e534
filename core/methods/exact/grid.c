#include "core/methods/exact/grid.h"

#include "core/base/safetensors.h"

#include <stdio.h>

struct sorting {
    const struct exact_rows *rows;
    const struct exact_grid *grid;
    const float *features;
    size_t stride;
};

static enum dl_status bin_part(struct dl_span part, void *payload, struct dl_error *error) {
    (void)error;
    const struct sorting *sorting = payload;
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        const struct exact_block *block = &sorting->grid->blocks[b];
        for (size_t j = 0; j < block->column_count; j++) {
            exact_bin_rows((uint8_t *)sorting->rows->bins[b][j] + part.first, &block->binnings[j],
                           sorting->features + part.first * sorting->stride, sorting->stride,
                           part.count);
        }
    }
    return DL_OK;
}

struct exact_rows exact_rows_of(struct dl_arena *arena, const struct exact_grid *grid,
                                const float *features, size_t stride, const float *const *columns,
                                size_t count, struct dl_cores *cores) {
    struct exact_rows rows = {.count = count};
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        for (size_t j = 0; j < grid->blocks[b].column_count; j++) {
            rows.bins[b][j] = dl_arena_array(arena, count, sizeof(uint8_t));
        }
    }
    struct dl_error never;
    dl_parallel_blocks(cores, arena->failed ? 0 : count, DL_PART_ROWS, bin_part,
                       &(struct sorting){&rows, grid, features, stride}, &never);
    for (size_t t = 0; t < grid->tilt_count && !arena->failed; t++) {
        rows.tilts[t] = columns[grid->tilt_features[t]];
    }
    return rows;
}

struct name {
    char text[DL_TENSOR_NAME_SIZE];
};

/* As in "proxies.prior.0". */
static struct name name_of(size_t block, const char *part, size_t index) {
    struct name name;
    snprintf(name.text, sizeof name.text, "%s.%s.%zu", dl_role_names[block], part, index);
    return name;
}

static enum dl_status export_block(struct dl_tensors *tensors, const struct exact_block *block,
                                   size_t b, struct dl_error *error) {
    bool failed = dl_tensors_put(tensors, name_of(b, "prior", 0).text, DL_F32, block->prior,
                                 block->layers, block->lanes, error);
    for (size_t axis = 0; axis < 2 && !failed; axis++) {
        failed = dl_tensors_put(tensors, name_of(b, "places", axis).text, DL_F32,
                                block->places[axis], 1, block->cells, error);
    }
    for (size_t j = 0; j < block->column_count && !failed; j++) {
        const struct exact_binning *binning = &block->binnings[j];
        failed = dl_tensors_put(tensors, name_of(b, "cuts", j).text, DL_F32, binning->cuts, 1,
                                exact_cut_count(binning), error) ||
                 dl_tensors_put(tensors, name_of(b, "chances", j).text, DL_F32, block->chances[j],
                                binning->bins + 2, block->cells, error);
    }
    return failed ? error->status : DL_OK;
}

enum dl_status exact_grid_export(struct dl_tensors *tensors, const struct exact_grid *grid,
                                 struct dl_error *error) {
    bool failed = export_block(tensors, &grid->blocks[EXACT_Q], EXACT_Q, error) ||
                  export_block(tensors, &grid->blocks[EXACT_M], EXACT_M, error) ||
                  dl_tensors_put(tensors, "tilt_features", DL_I32, grid->tilt_features, 1,
                                 grid->tilt_count, error) ||
                  dl_tensors_put(tensors, "tilts", DL_F32, grid->tilts, 1, grid->tilt_count, error);
    return failed ? error->status : DL_OK;
}

/* A copy that is aligned for vectors, or NULL. */
static float *import_table(struct dl_arena *arena, const struct dl_tensors *tensors,
                           struct name name, size_t rows, size_t columns) {
    const float *stored = dl_tensors_get(tensors, name.text, DL_F32, rows, columns);
    float *copy = stored ? dl_arena_array(arena, rows * columns, sizeof *copy) : NULL;
    return copy ? memcpy(copy, stored, rows * columns * sizeof *copy) : NULL;
}

static bool import_column(struct exact_block *block, struct dl_arena *arena,
                          const struct dl_tensors *tensors, size_t b, size_t j) {
    struct exact_binning *binning = &block->binnings[j];
    size_t rows = dl_tensors_rows(tensors, name_of(b, "chances", j).text);
    if (rows < 3 || rows > EXACT_MOST_BINS + 2) {
        return false;
    }
    binning->bins = rows - 2;
    binning->cuts =
        import_table(arena, tensors, name_of(b, "cuts", j), 1, exact_cut_count(binning));
    block->chances[j] = import_table(arena, tensors, name_of(b, "chances", j), rows, block->cells);
    bool sound = binning->cuts && block->chances[j];
    for (size_t i = 0; sound && exact_is_nominal(binning) && i < exact_cut_count(binning); i++) {
        sound = binning->cuts[i] >= 0 && binning->cuts[i] < (float)binning->bins;
    }
    return sound;
}

static bool import_block(struct exact_block *block, struct dl_arena *arena,
                         const struct dl_schema *schema, const struct dl_tensors *tensors,
                         size_t b) {
    block->layers = dl_tensors_rows(tensors, name_of(b, "prior", 0).text);
    block->faces = block->lanes = dl_tensors_columns(tensors, name_of(b, "prior", 0).text);
    block->cells = block->layers * block->lanes;
    block->column_count = schema->fields_of[b].count;
    if (block->cells == 0 || block->cells > EXACT_MOST_CELLS || block->lanes > EXACT_MOST_LANES ||
        block->lanes % EXACT_VECTOR || block->column_count > EXACT_MOST_COLUMNS) {
        return false;
    }
    block->prior =
        import_table(arena, tensors, name_of(b, "prior", 0), block->layers, block->lanes);
    bool sound = block->prior != NULL;
    for (size_t axis = 0; axis < 2 && sound; axis++) {
        block->places[axis] =
            import_table(arena, tensors, name_of(b, "places", axis), 1, block->cells);
        sound = block->places[axis] != NULL;
    }
    for (size_t j = 0; j < block->column_count && sound; j++) {
        block->binnings[j].field = &schema->fields[schema->fields_of[b].first + j];
        sound = import_column(block, arena, tensors, b, j);
    }
    return sound;
}

enum dl_status exact_grid_import(struct exact_grid *grid, struct dl_arena *arena,
                                 const struct dl_schema *schema, const struct dl_tensors *tensors,
                                 struct dl_error *error) {
    _Static_assert((int)EXACT_Q == DL_ROLE_PROXY && (int)EXACT_M == DL_ROLE_M_BIAS,
                   "a block is a role");
    size_t count = dl_tensors_columns(tensors, "tilts");
    const int32_t *features = dl_tensors_get(tensors, "tilt_features", DL_I32, 1, count);
    const float *tilts = dl_tensors_get(tensors, "tilts", DL_F32, 1, count);
    bool sound = features && tilts && count <= EXACT_MOST_TILTS &&
                 import_block(&grid->blocks[EXACT_Q], arena, schema, tensors, EXACT_Q) &&
                 import_block(&grid->blocks[EXACT_M], arena, schema, tensors, EXACT_M);
    for (size_t t = 0; sound && t < count; t++) {
        sound = (size_t)features[t] < schema->feature_count;
        grid->tilt_features[t] = features[t];
        grid->tilts[grid->tilt_count++] = tilts[t];
    }
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    return sound ? DL_OK : dl_fail_damaged(error, "its latent model does not fit its columns");
}

void exact_expect_by_cell(float *expected, const struct exact_block *block, size_t j,
                          const float *by_bin) {
    size_t bins = block->binnings[j].bins;
    memset(expected, 0, block->cells * sizeof *expected);
    for (size_t at = 0; at < bins * block->cells; at++) {
        expected[at % block->cells] +=
            by_bin[at / block->cells] * block->chances[j][at] / (float)bins;
    }
}
