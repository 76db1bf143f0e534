#include "core/learn/frame.h"

/* Rows are transposed in blocks that stay in cache. */
enum { BLOCK_ROWS = 64 };

double dl_sample_mean(const struct dl_sample *sample) {
    double sum = 0;
    double total = 0;
    for (size_t row = 0; row < sample->frame.rows; row++) {
        sum += dl_sample_weight(sample, row) * sample->target[row];
        total += dl_sample_weight(sample, row);
    }
    return total > 0 ? sum / total : 0;
}

size_t dl_sample_weed(uint32_t *picked, size_t count, const struct dl_sample *sample) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        picked[kept] = picked[i];
        kept += dl_sample_weight(sample, picked[i]) > 0;
    }
    return kept;
}

struct turning {
    float *values; /* [width][rows] */
    const float *features;
    size_t rows, stride;
    const int32_t *picked;
    size_t width;
};

static enum dl_status turn_part(struct dl_span part, void *payload, struct dl_error *error) {
    (void)error;
    const struct turning turning = *(struct turning *)payload;
    size_t end = part.first + part.count;
    for (size_t first = part.first; first < end; first += BLOCK_ROWS) {
        for (size_t j = 0; j < turning.width; j++) {
            const float *source =
                turning.features + (turning.picked ? (size_t)turning.picked[j] : j);
            for (size_t row = first; row < dl_min(first + BLOCK_ROWS, end); row++) {
                turning.values[j * turning.rows + row] = source[row * turning.stride];
            }
        }
    }
    return DL_OK;
}

struct dl_frame dl_frame_of_rows(struct dl_arena *arena, const float *features, size_t rows,
                                 size_t stride, const int32_t *picked, size_t width,
                                 struct dl_cores *cores) {
    struct dl_frame frame = {.rows = rows, .width = width};
    frame.columns = dl_arena_array(arena, width, sizeof *frame.columns);
    float *values = dl_arena_array(arena, width * rows, sizeof *values);
    if (!frame.columns || !values) {
        return frame;
    }
    for (size_t j = 0; j < width; j++) {
        frame.columns[j] = values + j * rows;
    }
    struct dl_error never;
    dl_parallel_claim(cores, values, width * rows * sizeof *values);
    dl_parallel_blocks(cores, rows, DL_PART_ROWS, turn_part,
                       &(struct turning){values, features, rows, stride, picked, width}, &never);
    return frame;
}

/* For floats and for uint32_t. */
static const void *gather(struct dl_arena *arena, const void *values, const uint32_t *picked,
                          size_t count) {
    enum { SIZE = sizeof(float) };
    char *copy = values ? dl_arena_array(arena, count, SIZE) : NULL;
    for (size_t i = 0; copy && i < count; i++) {
        memcpy(copy + i * SIZE, (const char *)values + (size_t)picked[i] * SIZE, SIZE);
    }
    return copy;
}

struct dl_sample dl_sample_gather(struct dl_arena *arena, const struct dl_sample *sample,
                                  const uint32_t *picked, size_t count) {
    struct dl_sample part = *sample;
    part.frame.rows = count;
    part.frame.columns = dl_arena_array(arena, part.frame.width, sizeof *part.frame.columns);
    for (size_t j = 0; part.frame.columns && j < part.frame.width; j++) {
        part.frame.columns[j] = gather(arena, sample->frame.columns[j], picked, count);
    }
    for (struct dl_hidden *hidden = part.frame.hidden;
         hidden < part.frame.hidden + part.frame.hidden_count; hidden++) {
        hidden->variance = gather(arena, hidden->variance, picked, count);
        hidden->third = gather(arena, hidden->third, picked, count);
    }
    part.frame.arm = gather(arena, sample->frame.arm, picked, count);
    part.target = gather(arena, sample->target, picked, count);
    part.weight = gather(arena, sample->weight, picked, count);
    part.cluster = gather(arena, sample->cluster, picked, count);
    return part;
}
