#include "core/methods/dlrce/network.h"

#include "core/base/safetensors.h"
#include "core/math/vector.h"

#include <stdio.h>

enum { SHAPE_NUMBERS = sizeof(struct dlrce_shape) / sizeof(int32_t) };
enum {
    Z = 1 << DLRCE_Z,
    L = 1 << DLRCE_L,
    F = 1 << DLRCE_F,
    Q = 1 << DLRCE_Q,
    M = 1 << DLRCE_M,
    C = 1 << DLRCE_C,
};

static const struct {
    const char *name;
    unsigned reads; /* blocks, in the order of their numbers, so latents come first */
} wiring[DLRCE_NET_COUNT] = {
    [DLRCE_ENCODER_Z] = {"encoder_z", Q},
    [DLRCE_ENCODER_L] = {"encoder_l", M},
    [DLRCE_ENCODER_F] = {"encoder_f", M},
    [DLRCE_DECODER_Q] = {"decoder_q", Z},
    [DLRCE_DECODER_M] = {"decoder_m", L | F},
    [DLRCE_PREDICTOR_M] = {"predictor_m", L | F},
    [DLRCE_PREDICTOR_W] = {"predictor_w", Z | L | C},
    [DLRCE_OUTCOME_UNTREATED] = {"outcome_untreated", Z | F | M | C},
    [DLRCE_OUTCOME_TREATED] = {"outcome_treated", Z | F | M | C},
};

/* The signals that `net` takes from `block`: all of them, or none. */
static struct dl_span read_by(const struct dlrce_network *network, enum dlrce_net net,
                              size_t block) {
    return wiring[net].reads >> block & 1 ? network->blocks[block] : (struct dl_span){0};
}

static size_t count_inputs(const struct dlrce_network *network, enum dlrce_net net,
                           size_t block_count) {
    size_t count = 0;
    for (size_t block = 0; block < block_count; block++) {
        count += read_by(network, net, block).count;
    }
    return count;
}

size_t dlrce_field_outputs(const struct dl_field *field) {
    return field->kind == DL_FIELD_NUMBER ? 2 : field->width;
}

static size_t role_outputs(const struct dl_schema *schema, enum dl_role role) {
    size_t count = 0;
    for (size_t i = 0; i < schema->fields_of[role].count; i++) {
        count += dlrce_field_outputs(&schema->fields[schema->fields_of[role].first + i]);
    }
    return count;
}

static size_t count_outputs(const struct dlrce_network *network, enum dlrce_net net) {
    if (net <= DLRCE_ENCODER_F) {
        return 2 * network->blocks[net].count;
    }
    if (net >= DLRCE_OUTCOME_UNTREATED) {
        return dlrce_field_outputs(&network->schema->outcome);
    }
    /* The other nets exist only to shape latents. */
    if (count_inputs(network, net, DLRCE_LATENT_COUNT) == 0) {
        return 0;
    }
    if (net == DLRCE_PREDICTOR_W) {
        return 1;
    }
    return role_outputs(network->schema, net == DLRCE_DECODER_Q ? DL_ROLE_PROXY : DL_ROLE_M_BIAS);
}

struct dlrce_network dlrce_network_of(const struct dl_schema *schema, struct dlrce_shape shape) {
    struct dlrce_network network = {.schema = schema, .shape = shape};
    for (size_t latent = 0; latent < DLRCE_LATENT_COUNT; latent++) {
        if (schema->fields_of[latent == DLRCE_Z ? DL_ROLE_PROXY : DL_ROLE_M_BIAS].count == 0) {
            network.shape.latent_size[latent] = 0;
        }
        size_t size = (size_t)network.shape.latent_size[latent];
        network.blocks[latent] = (struct dl_span){network.latent_count, size};
        network.latent_count += size;
    }
    for (size_t role = 0; role < DL_ROLE_COUNT; role++) {
        network.blocks[DLRCE_Q + role] = schema->features_of[role];
        network.blocks[DLRCE_Q + role].first += network.latent_count;
    }
    network.signal_count = network.latent_count + schema->feature_count;

    network.largest = (struct dl_mlp){.width = (size_t)shape.width, .depth = (size_t)shape.depth};
    for (enum dlrce_net net = 0; net < DLRCE_NET_COUNT; net++) {
        struct dl_mlp *mlp = &network.nets[net];
        *mlp = (struct dl_mlp){count_inputs(&network, net, DLRCE_BLOCK_COUNT), (size_t)shape.width,
                               (size_t)shape.depth, count_outputs(&network, net)};
        network.offsets[net] = network.weight_count;
        network.weight_count += mlp->outputs ? dl_mlp_weight_count(mlp) : 0;
        network.largest.inputs = dl_max(network.largest.inputs, mlp->inputs);
        network.largest.outputs = dl_max(network.largest.outputs, mlp->outputs);
    }
    return network;
}

void dlrce_net_forward(const struct dl_mlp_pass *pass, const struct dlrce_network *network,
                       enum dlrce_net net, const float *weights, struct dlrce_batch batch) {
    float *input = pass->input;
    for (size_t block = 0; block < DLRCE_BLOCK_COUNT; block++) {
        struct dl_span span = read_by(network, net, block);
        for (size_t i = span.first; i < span.first + span.count; i++, input += batch.count) {
            memcpy(input, batch.signals + i * batch.stride, batch.count * sizeof *input);
        }
    }
    dl_mlp_forward(pass, &network->nets[net], weights + network->offsets[net], batch.count);
}

void dlrce_net_backward(float *gradient, struct dlrce_batch d_latents,
                        const struct dl_mlp_pass *pass, const struct dlrce_network *network,
                        enum dlrce_net net, const float *weights) {
    size_t live_blocks = d_latents.signals ? DLRCE_LATENT_COUNT : 0;
    size_t offset = network->offsets[net];
    dl_mlp_backward(gradient + offset, pass, &network->nets[net], weights + offset,
                    count_inputs(network, net, live_blocks), d_latents.count);
    const float *d_input = pass->d_input;
    for (size_t block = 0; block < live_blocks; block++) {
        struct dl_span span = read_by(network, net, block);
        for (size_t i = span.first; i < span.first + span.count; i++, d_input += d_latents.count) {
            dl_add(d_latents.signals + i * d_latents.stride, d_input, d_latents.count);
        }
    }
}

struct stored_layer {
    char name[DL_TENSOR_NAME_SIZE];
    size_t rows;
    size_t columns;
    size_t offset; /* among all the weights */
};

enum { MAX_LAYERS = DLRCE_NET_COUNT * (DLRCE_MAX_DEPTH + 1) };

static size_t list_layers(struct stored_layer layers[MAX_LAYERS],
                          const struct dlrce_network *network) {
    size_t count = 0;
    for (enum dlrce_net net = 0; net < DLRCE_NET_COUNT; net++) {
        const struct dl_mlp *mlp = &network->nets[net];
        for (size_t index = 0; mlp->outputs > 0 && index <= mlp->depth; index++) {
            struct dl_mlp_layer layer = dl_mlp_layer(mlp, index);
            struct stored_layer *stored = &layers[count++];
            *stored = (struct stored_layer){.rows = layer.outputs,
                                            .columns = layer.inputs + 1,
                                            .offset = network->offsets[net] + layer.offset};
            snprintf(stored->name, sizeof stored->name, "%s.%zu", wiring[net].name, index);
        }
    }
    return count;
}

enum dl_status dlrce_network_export(struct dl_tensors *tensors, const struct dlrce_network *network,
                                    const float *weights, struct dl_error *error) {
    struct stored_layer layers[MAX_LAYERS];
    size_t count = list_layers(layers, network);
    enum dl_status status =
        dl_tensors_put(tensors, "shape", DL_I32, &network->shape, 1, SHAPE_NUMBERS, error);
    for (size_t i = 0; i < count && status == DL_OK; i++) {
        status = dl_tensors_put(tensors, layers[i].name, DL_F32, weights + layers[i].offset,
                                layers[i].rows, layers[i].columns, error);
    }
    return status;
}

static bool is_within_limits(const struct dlrce_shape *shape) {
    for (size_t latent = 0; latent < DLRCE_LATENT_COUNT; latent++) {
        if (shape->latent_size[latent] < 0 || shape->latent_size[latent] > DLRCE_MAX_LATENT) {
            return false;
        }
    }
    return shape->width >= 1 && shape->width <= DLRCE_MAX_WIDTH && shape->depth >= 0 &&
           shape->depth <= DLRCE_MAX_DEPTH;
}

enum dl_status dlrce_network_import(struct dlrce_network *network, const float **weights,
                                    struct dl_arena *arena, const struct dl_schema *schema,
                                    const struct dl_tensors *tensors, struct dl_error *error) {
    const struct dlrce_shape *shape = dl_tensors_get(tensors, "shape", DL_I32, 1, SHAPE_NUMBERS);
    if (!shape || !is_within_limits(shape)) {
        return dl_fail_damaged(error, "its network has an impossible shape");
    }
    *network = dlrce_network_of(schema, *shape);
    if (network->weight_count > DLRCE_MAX_WEIGHTS) {
        return dl_fail_damaged(error, "its network is larger than any that we train");
    }
    float *flat = dl_arena_array(arena, network->weight_count, sizeof *flat);
    if (!flat) {
        return dl_fail_memory(error);
    }
    struct stored_layer layers[MAX_LAYERS];
    size_t count = list_layers(layers, network);
    for (const struct stored_layer *layer = layers; layer < layers + count; layer++) {
        const float *values =
            dl_tensors_get(tensors, layer->name, DL_F32, layer->rows, layer->columns);
        if (!values) {
            return dl_fail_damaged(error, "its layers do not fit its columns");
        }
        memcpy(flat + layer->offset, values, layer->rows * layer->columns * sizeof *flat);
    }
    *weights = flat;
    return DL_OK;
}
