#include "core/methods/dlrce/predictor.h"

#include "core/base/safetensors.h"
#include "core/learn/likelihood.h"
#include "core/math/statistics.h"
#include "core/math/vector.h"

#include <math.h>

/* A block's rows, each once for every draw, make a batch of this many columns. */
enum { BLOCK_COLUMNS = 512 };

/* Signals are [signal_count][draw_count][rows], for the rows of one block. */
struct workspace {
    size_t draw_count;
    struct dl_mlp_pass pass;
    float *signals;
    float *posterior; /* [2][draw_count][rows], for one dimension of a latent */
    float *noise;     /* [draw_count][rows] */
};

/* A Latin hypercube in mirrored pairs, scaled to unit variance. Sixteen such draws average a smooth
 * function as well as hundreds of random ones. */
void dlrce_make_draws(float *draws, size_t latent_count, struct dl_random random) {
    enum { HALF = DLRCE_DRAWS / 2 };
    double quantiles[HALF];
    uint32_t order[HALF];
    double variance = 0;
    for (uint32_t i = 0; i < HALF; i++) {
        quantiles[i] = dl_normal_quantile((i + 0.5) / DLRCE_DRAWS);
        variance += quantiles[i] * quantiles[i] / HALF;
        order[i] = i;
    }
    for (; latent_count > 0; latent_count--, draws += DLRCE_DRAWS) {
        dl_random_shuffle(&random, order, HALF);
        for (size_t i = 0; i < HALF; i++) {
            double sign = dl_random_below(&random, 2) ? 1 : -1;
            draws[i] = (float)(sign * quantiles[order[i]] / sqrt(variance));
            draws[HALF + i] = -draws[i];
        }
    }
}

enum dl_status dlrce_predictor_export(struct dl_tensors *tensors,
                                      const struct dlrce_predictor *predictor,
                                      struct dl_error *error) {
    if (dlrce_network_export(tensors, &predictor->network, predictor->weights, error) != DL_OK) {
        return error->status;
    }
    return dl_tensors_put(tensors, "draws", DL_F32, predictor->draws,
                          predictor->network.latent_count, DLRCE_DRAWS, error);
}

enum dl_status dlrce_open(const void **predictor, struct dl_arena *arena,
                          const struct dl_schema *schema, const struct dl_tensors *tensors,
                          struct dl_error *error) {
    struct dlrce_predictor *opened = dl_arena_array(arena, 1, sizeof *opened);
    if (!opened) {
        return dl_fail_memory(error);
    }
    if (dlrce_network_import(&opened->network, &opened->weights, arena, schema, tensors, error)) {
        return error->status;
    }
    opened->draws =
        dl_tensors_get(tensors, "draws", DL_F32, opened->network.latent_count, DLRCE_DRAWS);
    *predictor = opened;
    return opened->draws ? DL_OK : dl_fail_damaged(error, "its draws do not fit its latents");
}

static void repeat(float *copies, const float *values, size_t count, size_t times) {
    for (size_t i = 0; i < times; i++) {
        memcpy(copies + i * count, values, count * sizeof *values);
    }
}

static void draw_latents(const struct workspace *work, const struct dlrce_predictor *predictor,
                         enum dlrce_net encoder, size_t rows) {
    size_t n = work->draw_count * rows;
    struct dl_span latent = predictor->network.blocks[encoder];
    dlrce_net_forward(&work->pass, &predictor->network, encoder, predictor->weights,
                      (struct dlrce_batch){work->signals, n, rows});
    for (size_t i = 0; i < latent.count; i++) {
        const float *mean = work->pass.output + i * rows;
        repeat(work->posterior, mean, rows, work->draw_count);
        repeat(work->posterior + n, mean + latent.count * rows, rows, work->draw_count);
        const float *draws = predictor->draws + (latent.first + i) * DLRCE_DRAWS;
        for (size_t draw = 0; draw < work->draw_count; draw++) {
            dl_fill(work->noise + draw * rows, draws[draw], rows);
        }
        dl_latent_forward(work->signals + (latent.first + i) * n, work->posterior, work->noise, n);
    }
}

static void predict_block(float *outcomes, const struct workspace *work,
                          const struct dlrce_predictor *predictor, const float *features,
                          size_t rows) {
    const struct dlrce_network *network = &predictor->network;
    size_t width = network->schema->feature_count;
    size_t n = work->draw_count * rows;
    for (size_t feature = 0; feature < width; feature++) {
        float *signal = work->signals + (network->latent_count + feature) * n;
        for (size_t row = 0; row < rows; row++) {
            signal[row] = features[row * width + feature];
        }
        repeat(signal + rows, signal, rows, work->draw_count - 1);
    }
    /* L does not enter the outcome. */
    static const enum dlrce_net encoders[] = {DLRCE_ENCODER_Z, DLRCE_ENCODER_F};
    for (size_t i = 0; i < DL_COUNT(encoders); i++) {
        if (network->nets[encoders[i]].outputs > 0) {
            draw_latents(work, predictor, encoders[i], rows);
        }
    }
    float *means = work->pass.output;
    for (size_t arm = 0; arm < 2; arm++) {
        dlrce_net_forward(&work->pass, network,
                          arm ? DLRCE_OUTCOME_TREATED : DLRCE_OUTCOME_UNTREATED, predictor->weights,
                          (struct dlrce_batch){work->signals, n, n});
        if (network->schema->outcome.kind == DL_FIELD_BINARY) {
            dl_logistic(means, n);
        }
        for (size_t draw = 1; draw < work->draw_count; draw++) {
            dl_add(means, means + draw * rows, rows);
        }
        for (size_t row = 0; row < rows; row++) {
            outcomes[2 * row + arm] = means[row] / (float)work->draw_count;
        }
    }
}

enum dl_status dlrce_predict(float *outcomes, const void *predictor, const float *features,
                             size_t rows, struct dl_error *error) {
    const struct dlrce_predictor *model = predictor;
    const struct dlrce_network *network = &model->network;
    bool has_latents = network->blocks[DLRCE_Z].count + network->blocks[DLRCE_F].count > 0;
    size_t draw_count = has_latents ? DLRCE_DRAWS : 1;
    size_t block = dl_min(rows, BLOCK_COLUMNS / draw_count);
    size_t n = block * draw_count;

    struct dl_arena arena = {0};
    struct workspace work = {
        .draw_count = draw_count,
        .pass = dl_mlp_pass_create(&arena, &network->largest, n),
        .signals = dl_arena_array(&arena, network->signal_count * n, sizeof(float)),
        .posterior = dl_arena_array(&arena, 2 * n, sizeof(float)),
        .noise = dl_arena_array(&arena, n, sizeof(float)),
    };
    enum dl_status status = arena.failed ? dl_fail_memory(error) : DL_OK;
    for (size_t first = 0; status == DL_OK && first < rows; first += block) {
        predict_block(outcomes + 2 * first, &work, model,
                      features + first * network->schema->feature_count,
                      dl_min(block, rows - first));
    }
    dl_arena_release(&arena);
    return status;
}
