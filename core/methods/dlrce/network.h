/* The nine nets of DLRCE (Cheng et al., ICDM 2023, section III-C), and how they are wired.
 *
 *   q(Z|Q)  q(L|M)  q(F|M)       encoders
 *   p(Q|Z)  p(M|L,F)             decoders
 *   q(M|L,F)  q(W|Z,L,C)         auxiliary predictors
 *   q(Y|Z,F,M,C) for each arm    outcome
 *
 * A network holds shapes alone. The weights are one flat array that the caller owns. Threads may
 * share a network. */
#ifndef DL_METHODS_DLRCE_NETWORK_H
#define DL_METHODS_DLRCE_NETWORK_H

#include "core/base/tensors.h"
#include "core/learn/mlp.h"
#include "core/table/schema.h"

enum { DLRCE_MAX_WIDTH = 1024, DLRCE_MAX_DEPTH = 8, DLRCE_MAX_LATENT = 64 };
enum { DLRCE_MAX_WEIGHTS = 8000000 };

/* The groups of signals that nets read. Each latent has the number of its encoder. */
enum dlrce_block { DLRCE_Z, DLRCE_L, DLRCE_F, DLRCE_Q, DLRCE_M, DLRCE_C, DLRCE_BLOCK_COUNT };
enum { DLRCE_LATENT_COUNT = DLRCE_Q };

enum dlrce_net {
    DLRCE_ENCODER_Z,
    DLRCE_ENCODER_L,
    DLRCE_ENCODER_F,
    DLRCE_DECODER_Q,
    DLRCE_DECODER_M,
    DLRCE_PREDICTOR_M,
    DLRCE_PREDICTOR_W,
    DLRCE_OUTCOME_UNTREATED,
    DLRCE_OUTCOME_TREATED,
    DLRCE_NET_COUNT
};

struct dlrce_shape {
    int32_t width;
    int32_t depth;
    int32_t latent_size[DLRCE_LATENT_COUNT];
};

struct dlrce_network {
    const struct dl_schema *schema;           /* borrowed */
    struct dlrce_shape shape;                 /* a latent with no column to learn from has size 0 */
    struct dl_span blocks[DLRCE_BLOCK_COUNT]; /* among the signals: latents, then features */
    size_t latent_count;
    size_t signal_count;
    struct dl_mlp nets[DLRCE_NET_COUNT]; /* one with no outputs is absent */
    size_t offsets[DLRCE_NET_COUNT];     /* among the weights */
    size_t weight_count;
    struct dl_mlp largest; /* as large as any of the nets, in each dimension */
};

/* Some columns of signals[signal_count][stride]. */
struct dlrce_batch {
    float *signals;
    size_t stride;
    size_t count;
};

struct dlrce_network dlrce_network_of(const struct dl_schema *schema, struct dlrce_shape shape);

/* How many outputs a decoder needs for the likelihood of `field`. */
size_t dlrce_field_outputs(const struct dl_field *field);

/* Runs one net on the signals that it reads. The result is in pass->output. */
void dlrce_net_forward(const struct dl_mlp_pass *pass, const struct dlrce_network *network,
                       enum dlrce_net net, const float *weights, struct dlrce_batch batch);

/* Follows the forward pass. Overwrites that net's part of `gradient`, and adds the gradient at its
 * latent inputs to `d_latents`, unless those signals are NULL. */
void dlrce_net_backward(float *gradient, struct dlrce_batch d_latents,
                        const struct dl_mlp_pass *pass, const struct dlrce_network *network,
                        enum dlrce_net net, const float *weights);

/* Stores the shape, and each layer as a tensor such as "encoder_z.0". */
enum dl_status dlrce_network_export(struct dl_tensors *tensors, const struct dlrce_network *network,
                                    const float *weights, struct dl_error *error);

/* The reverse, for untrusted tensors. `*weights` lives in `arena`. */
enum dl_status dlrce_network_import(struct dlrce_network *network, const float **weights,
                                    struct dl_arena *arena, const struct dl_schema *schema,
                                    const struct dl_tensors *tensors, struct dl_error *error);

#endif
