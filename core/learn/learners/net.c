/* The learner "net": a small MLP, stopped early on held-out rows. With an arm, it has an output for
 * each, on shared hidden layers. */
#include "core/base/safetensors.h"
#include "core/learn/learners/learner.h"
#include "core/learn/likelihood.h"
#include "core/learn/mlp.h"
#include "core/math/adam.h"
#include "core/math/vector.h"

#include <math.h>

enum { WIDTH = 32, DEPTH = 2, BATCH = 128 };
enum { STEPS_BETWEEN_CHECKS = 40, LEAST_PATIENCE = 3, MOST_STEPS = 20000, MOST_HELD_OUT = 4096 };
static const double HELD_OUT_SHARE = 0.15;
static const float LEARNING_RATE = 0.01F;
/* A gain in held-out loss counts if it is at least this share of that loss. */
static const double LEAST_GAIN = 1e-3;

struct net {
    struct dl_mlp mlp;
    const float *weights;
    bool is_binary;
};

struct training {
    const struct dl_sample *sample;
    struct dl_mlp mlp;
    struct dl_mlp_pass pass;
    struct dl_adam adam;
    float *gradient;
    uint32_t rows[BATCH];
};

static struct dl_mlp mlp_for(struct dl_task_shape shape) {
    return (struct dl_mlp){shape.width, WIDTH, DEPTH, shape.has_arm ? 2 : 1};
}

/* The summed loss on training->rows[n]. Leaves the gradient of its mean in pass.d_output. */
static double batch_loss(struct training *training, const float *weights, size_t n) {
    const struct dl_sample *sample = training->sample;
    const struct dl_mlp_pass *pass = &training->pass;
    for (size_t j = 0; j < sample->frame.width; j++) {
        for (size_t i = 0; i < n; i++) {
            pass->input[j * n + i] = sample->frame.columns[j][training->rows[i]];
        }
    }
    dl_mlp_forward(pass, &training->mlp, weights, n);
    double loss = 0;
    for (size_t head = 0; head < training->mlp.outputs; head++) {
        float targets[BATCH];
        float row_weights[BATCH];
        for (size_t i = 0; i < n; i++) {
            uint32_t row = training->rows[i];
            bool is_its_arm = dl_frame_arm(&sample->frame, DL_AS_OBSERVED, row) == (float)head;
            targets[i] = sample->target[row];
            row_weights[i] = is_its_arm ? (float)dl_sample_weight(sample, row) / BATCH : 0;
        }
        loss += (sample->is_binary ? dl_bernoulli_loss : dl_squared_loss)(
            pass->d_output + head * n, pass->output + head * n, targets, row_weights, n);
    }
    return loss;
}

static double held_out_loss(struct training *training, size_t kept) {
    double loss = 0;
    size_t rows = training->sample->frame.rows;
    for (size_t first = kept; first < rows; first += BATCH) {
        size_t n = dl_min(BATCH, rows - first);
        for (size_t i = 0; i < n; i++) {
            training->rows[i] = (uint32_t)(first + i);
        }
        loss += batch_loss(training, training->adam.averaged, n);
    }
    return loss;
}

static enum dl_status train(struct dl_tensors *tensors, struct training *training,
                            struct dl_random *random, struct dl_error *error) {
    size_t rows = training->sample->frame.rows;
    size_t kept = rows - dl_min((size_t)(HELD_OUT_SHARE * (double)rows), MOST_HELD_OUT);
    const struct dl_adam *adam = &training->adam;
    double best_loss = INFINITY;
    uint64_t best_step = 0;
    enum dl_status status =
        dl_tensors_put(tensors, "net", DL_F32, adam->weights, 1, adam->count, error);
    for (uint64_t step = 1;
         status == DL_OK && step <= MOST_STEPS &&
         step <= best_step + best_step / 4 + LEAST_PATIENCE * STEPS_BETWEEN_CHECKS;
         step++) {
        for (size_t i = 0; i < BATCH; i++) {
            training->rows[i] = dl_random_below(random, (uint32_t)kept);
        }
        batch_loss(training, adam->weights, BATCH);
        dl_mlp_backward(training->gradient, &training->pass, &training->mlp, adam->weights, 0,
                        BATCH);
        dl_adam_step(adam, training->gradient, step);
        status = dl_check_stop(training->sample->stop, error);
        double loss = step % STEPS_BETWEEN_CHECKS ? INFINITY : held_out_loss(training, kept);
        if (status == DL_OK && loss < (1 - LEAST_GAIN) * best_loss) {
            best_loss = loss;
            best_step = step;
            status = dl_tensors_put(tensors, "net", DL_F32, adam->averaged, 1, adam->count, error);
        }
    }
    return status;
}

static enum dl_status fit(struct dl_tensors *tensors, struct dl_arena *arena,
                          const struct dl_sample *sample, struct dl_random random,
                          struct dl_error *error) {
    struct training training = {.sample = sample, .mlp = mlp_for(dl_shape_of(sample))};
    size_t count = dl_mlp_weight_count(&training.mlp);
    float *values = dl_arena_array(arena, 5 * count, sizeof *values);
    training.pass = dl_mlp_pass_create(arena, &training.mlp, BATCH);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    training.adam = dl_adam_in(values, count, LEARNING_RATE);
    training.gradient = values + 4 * count;
    dl_mlp_initialise(values, &training.mlp, &random);
    return train(tensors, &training, &random, error);
}

static enum dl_status open_net(const void **state, struct dl_arena *arena,
                               const struct dl_tensors *tensors, struct dl_task_shape shape,
                               struct dl_error *error) {
    struct net *net = dl_arena_array(arena, 1, sizeof *net);
    if (!net) {
        return dl_fail_memory(error);
    }
    *state = net;
    *net = (struct net){.mlp = mlp_for(shape), .is_binary = shape.is_binary};
    net->weights = dl_tensors_get(tensors, "net", DL_F32, 1, dl_mlp_weight_count(&net->mlp));
    return net->weights ? DL_OK : dl_fail_damaged(error, "its net does not fit its columns");
}

static enum dl_status predict(float *means, struct dl_arena *arena, const void *state,
                              const struct dl_frame *frame, enum dl_arm arm,
                              struct dl_error *error) {
    const struct net *net = state;
    struct dl_mlp_pass pass = dl_mlp_pass_create(arena, &net->mlp, dl_min(frame->rows, BATCH));
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    size_t head = net->mlp.outputs == 2 && arm == DL_TREATED;
    for (size_t first = 0; first < frame->rows; first += BATCH) {
        size_t n = dl_min(BATCH, frame->rows - first);
        for (size_t j = 0; j < frame->width; j++) {
            memcpy(pass.input + j * n, frame->columns[j] + first, n * sizeof *pass.input);
        }
        dl_mlp_forward(&pass, &net->mlp, net->weights, n);
        memcpy(means + first, pass.output + head * n, n * sizeof *means);
    }
    if (net->is_binary) {
        dl_logistic(means, frame->rows);
    }
    return DL_OK;
}

const struct dl_learner dl_learner_net = {"net", 500000, false, fit, open_net, predict};
