/* A multilayer perceptron with ELU activations and a linear last layer.
 *
 * A batch is stored feature by feature, as [features][n] for n rows, so that all element-wise work
 * runs along the batch however narrow a layer is. A layer's weights are [outputs][inputs + 1]; the
 * last of each row is the bias, which meets a row of ones under the layer's input.
 *
 * The caller owns the weights, which threads may share. A pass belongs to one thread. */
#ifndef DL_LEARN_MLP_H
#define DL_LEARN_MLP_H

#include "core/base/arena.h"
#include "core/math/random.h"

struct dl_mlp {
    size_t inputs;
    size_t width;
    size_t depth; /* hidden layers; 0 makes it linear */
    size_t outputs;
};

/* Layer 0 reads the input, and layer `depth` writes the output. */
struct dl_mlp_layer {
    size_t inputs;
    size_t outputs;
    size_t offset; /* of its weights among the net's */
};

/* The memory of one forward and backward pass. It fits any net and batch that are no larger, in
 * any dimension, than those it was made for. */
struct dl_mlp_pass {
    float *input;    /* [inputs + 1][n]: the caller fills all but the last row */
    float *output;   /* [outputs][n] */
    float *d_output; /* [outputs][n]: the caller fills it before going backward */
    float *d_input;  /* [inputs][n] */
    float *hidden;   /* [depth][width + 1][n] */
    float *d_hidden; /* [2][width][n] */
};

struct dl_mlp_layer dl_mlp_layer(const struct dl_mlp *net, size_t index);
size_t dl_mlp_weight_count(const struct dl_mlp *net);

/* Random weights that give an output near zero. */
void dl_mlp_initialise(float *weights, const struct dl_mlp *net, struct dl_random *random);

/* Check arena->failed before use. */
struct dl_mlp_pass dl_mlp_pass_create(struct dl_arena *arena, const struct dl_mlp *net, size_t n);

void dl_mlp_forward(const struct dl_mlp_pass *pass, const struct dl_mlp *net, const float *weights,
                    size_t n);

/* Follows a forward pass. Overwrites `gradient`, which is shaped like the weights, and the first
 * `live_inputs` rows of pass->d_input; the other inputs are data and need no gradient. */
void dl_mlp_backward(float *gradient, const struct dl_mlp_pass *pass, const struct dl_mlp *net,
                     const float *weights, size_t live_inputs, size_t n);

#endif
