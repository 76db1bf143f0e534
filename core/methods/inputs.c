#include "core/methods/inputs.h"

#include "core/math/statistics.h"

#include <math.h>

enum { SCREENING_ROWS = 20000 };

static bool is_in(struct dl_span span, size_t index) {
    return index >= span.first && index - span.first < span.count;
}

static size_t pick_features(int32_t *picked, struct dl_arena *arena, const struct dl_study *study,
                            const float *arm, size_t rows, struct dl_span left_out, size_t most) {
    size_t width = study->schema.feature_count;
    bool must_choose = width - left_out.count > most;
    double *scores = dl_arena_array(arena, width, sizeof *scores);
    float *column = dl_arena_array(arena, must_choose ? rows : 0, sizeof *column);
    if (arena->failed) {
        return 0;
    }
    for (size_t j = 0; j < width; j++) {
        scores[j] = is_in(left_out, j) ? -1 : 1;
        for (size_t row = 0; must_choose && row < rows; row++) {
            column[row] = study->features[row * width + j];
        }
        if (must_choose && scores[j] > 0) {
            scores[j] += fmax(fabs(dl_correlation(column, arm, rows)),
                              fabs(dl_correlation(column, study->outcome, rows)));
        }
    }
    size_t top[DL_MOST_INPUTS];
    size_t count = dl_top_scores(top, most, scores, width, 0);
    for (size_t i = 0; i < count; i++) {
        picked[i] = (int32_t)top[i];
    }
    return count;
}

enum dl_status dl_inputs_create(struct dl_inputs *inputs, struct dl_arena *arena,
                                const struct dl_study *study, size_t rows, struct dl_span left_out,
                                size_t most, const struct dl_host *host, struct dl_error *error) {
    float *arm = dl_arena_array(arena, rows, sizeof *arm);
    if (!arm) {
        return dl_fail_memory(error);
    }
    for (size_t row = 0; row < rows; row++) {
        arm[row] = study->arm[row];
    }
    size_t width = pick_features(inputs->features, arena, study, arm, dl_min(rows, SCREENING_ROWS),
                                 left_out, most);
    struct dl_frame frame =
        dl_frame_of_rows(arena, study->features, rows, study->schema.feature_count,
                         inputs->features, width, host->cores);
    struct dl_sample sample = {.frame = frame,
                               .target = arm,
                               .weight = study->weight,
                               .is_binary = true,
                               .stop = host->stop,
                               .excess_variance = study->excess_variance,
                               .cluster = study->cluster,
                               .cores = host->cores};
    inputs->samples[DL_TREATMENT] = sample;
    sample.frame.arm = arm;
    sample.target = study->outcome;
    sample.is_binary = study->schema.outcome.kind == DL_FIELD_BINARY;
    inputs->samples[DL_OUTCOME] = sample;
    return arena->failed ? dl_fail_memory(error) : DL_OK;
}
