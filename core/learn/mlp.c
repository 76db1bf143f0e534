#include "core/learn/mlp.h"

#include "core/math/blas.h"
#include "core/math/vector.h"

#include <math.h>

/* A small last layer starts the net near a constant, so that what early stopping leaves unlearned
 * is flat, not random. */
static const double LAST_LAYER_GAIN = 0.1;

struct dl_mlp_layer dl_mlp_layer(const struct dl_mlp *net, size_t index) {
    struct dl_mlp_layer layer = {.inputs = index == 0 ? net->inputs : net->width,
                                 .outputs = index == net->depth ? net->outputs : net->width};
    if (index > 0) {
        layer.offset = net->width * (net->inputs + 1 + (index - 1) * (net->width + 1));
    }
    return layer;
}

size_t dl_mlp_weight_count(const struct dl_mlp *net) {
    struct dl_mlp_layer last = dl_mlp_layer(net, net->depth);
    return last.offset + last.outputs * (last.inputs + 1);
}

void dl_mlp_initialise(float *weights, const struct dl_mlp *net, struct dl_random *random) {
    for (size_t index = 0; index <= net->depth; index++) {
        struct dl_mlp_layer layer = dl_mlp_layer(net, index);
        double gain = index == net->depth ? LAST_LAYER_GAIN : 1;
        double reach = gain / sqrt((double)layer.inputs + 1);
        for (size_t i = 0; i < layer.outputs * (layer.inputs + 1); i++) {
            weights[layer.offset + i] = (float)(reach * (2 * dl_random_uniform(random) - 1));
        }
    }
}

struct dl_mlp_pass dl_mlp_pass_create(struct dl_arena *arena, const struct dl_mlp *net, size_t n) {
    size_t row_size = n * sizeof(float);
    return (struct dl_mlp_pass){
        .input = dl_arena_array(arena, net->inputs + 1, row_size),
        .output = dl_arena_array(arena, net->outputs, row_size),
        .d_output = dl_arena_array(arena, net->outputs, row_size),
        .d_input = dl_arena_array(arena, net->inputs, row_size),
        .hidden = dl_arena_array(arena, net->depth * (net->width + 1), row_size),
        .d_hidden = dl_arena_array(arena, 2 * net->width, row_size),
    };
}

static float *input_of(const struct dl_mlp_pass *pass, const struct dl_mlp *net, size_t index,
                       size_t n) {
    return index == 0 ? pass->input : pass->hidden + (index - 1) * (net->width + 1) * n;
}

void dl_mlp_forward(const struct dl_mlp_pass *pass, const struct dl_mlp *net, const float *weights,
                    size_t n) {
    for (size_t index = 0; index <= net->depth; index++) {
        struct dl_mlp_layer layer = dl_mlp_layer(net, index);
        bool last = index == net->depth;
        float *input = input_of(pass, net, index, n);
        float *output = last ? pass->output : input_of(pass, net, index + 1, n);
        dl_fill(input + layer.inputs * n, 1.0F, n);
        dl_multiply(output, (struct dl_matrix){weights + layer.offset, layer.inputs + 1, false},
                    (struct dl_matrix){input, n, false}, layer.outputs, layer.inputs + 1, n);
        if (!last) {
            dl_elu_forward(output, layer.outputs * n);
        }
    }
}

void dl_mlp_backward(float *gradient, const struct dl_mlp_pass *pass, const struct dl_mlp *net,
                     const float *weights, size_t live_inputs, size_t n) {
    struct dl_matrix d_output = {pass->d_output, n, false};
    for (size_t index = net->depth + 1; index-- > 0;) {
        struct dl_mlp_layer layer = dl_mlp_layer(net, index);
        struct dl_matrix reversed = {weights + layer.offset, layer.inputs + 1, true};
        const float *input = input_of(pass, net, index, n);
        dl_multiply(gradient + layer.offset, d_output, (struct dl_matrix){input, n, true},
                    layer.outputs, n, layer.inputs + 1);
        if (index > 0) {
            float *d_input = pass->d_hidden + (index % 2) * net->width * n;
            dl_multiply(d_input, reversed, d_output, layer.inputs, layer.outputs, n);
            dl_elu_backward(d_input, input, layer.inputs * n);
            d_output.values = d_input;
        } else if (live_inputs > 0) {
            dl_multiply(pass->d_input, reversed, d_output, live_inputs, layer.outputs, n);
        }
    }
}
