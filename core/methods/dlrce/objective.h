/* DLRCE's loss on one batch, and its gradient: equations 10 and 11 of the paper.
 *
 *   loss = -ELBO - alpha log q(M|L,F) - beta log q(W|Z,L,C) - gamma log q(Y|W,Z,M,F,C)
 *
 * The paper prints the last three terms with a plus, but the loss is minimised, so they need a
 * minus. An objective owns its workspace, allocates nothing after creation, and belongs to one
 * thread. */
#ifndef DL_METHODS_DLRCE_OBJECTIVE_H
#define DL_METHODS_DLRCE_OBJECTIVE_H

#include "core/methods/dlrce/network.h"
#include "core/table/study.h"

struct dlrce_balance {
    float alpha;
    float beta;
    /* At 0 the outcome does not shape the latents. Its nets still learn from them, or there would
     * be no effect to report. */
    float gamma;
};

/* Sums over the batch's rows. */
struct dlrce_loss {
    double total;
    double outcome; /* -log q(Y|...) alone, unweighted */
};

struct dlrce_objective;

/* For batches of up to `capacity` rows. It lives in `arena` and borrows the network and the study.
 * NULL without memory. */
struct dlrce_objective *dlrce_objective_create(struct dl_arena *arena,
                                               const struct dlrce_network *network,
                                               const struct dl_study *study,
                                               struct dlrce_balance balance, size_t capacity);

/* The loss on the study's rows[count], with one draw of the latents each. Unless it is NULL,
 * gradient[weight_count] gets the gradient of total / capacity. */
struct dlrce_loss dlrce_objective_evaluate(float *gradient, struct dlrce_objective *objective,
                                           const float *weights, const uint32_t *rows, size_t count,
                                           struct dl_random *random);

#endif
