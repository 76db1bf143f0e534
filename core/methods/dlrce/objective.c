#include "core/methods/dlrce/objective.h"

#include "core/learn/likelihood.h"
#include "core/math/vector.h"

/* Arrays are [...][n], for the n rows of the current batch, which has its untreated rows first. */
struct dlrce_objective {
    const struct dlrce_network *network;
    const struct dl_study *study;
    struct dlrce_balance balance;
    float per_row; /* 1 / capacity, so that a short last batch moves the weights less */
    size_t n;
    size_t untreated;
    float *signals;    /* [signal_count][n] */
    float *d_latents;  /* [latent_count][n] */
    float *noise;      /* [latent_count][n] */
    float *treatment;  /* [n] */
    float *outcome;    /* [n] */
    float *row_weight; /* [n] */
    float *scratch;    /* [2][n] */
    struct dl_mlp_pass encoders[DLRCE_LATENT_COUNT];
    /* Each other net goes forward and straight back, so they share one pass, which stays in cache.
     */
    struct dl_mlp_pass head;
    const float *weights;
    float *gradient;
};

struct dlrce_objective *dlrce_objective_create(struct dl_arena *arena,
                                               const struct dlrce_network *network,
                                               const struct dl_study *study,
                                               struct dlrce_balance balance, size_t capacity) {
    struct dlrce_objective *objective = dl_arena_array(arena, 1, sizeof *objective);
    if (!objective) {
        return NULL;
    }
    size_t row_size = capacity * sizeof(float);
    *objective = (struct dlrce_objective){
        .network = network,
        .study = study,
        .balance = balance,
        .per_row = 1.0F / (float)capacity,
        .signals = dl_arena_array(arena, network->signal_count, row_size),
        .d_latents = dl_arena_array(arena, network->latent_count, row_size),
        .noise = dl_arena_array(arena, network->latent_count, row_size),
        .treatment = dl_arena_array(arena, 1, row_size),
        .outcome = dl_arena_array(arena, 1, row_size),
        .row_weight = dl_arena_array(arena, 1, row_size),
        .scratch = dl_arena_array(arena, 2, row_size),
        .head = dl_mlp_pass_create(arena, &network->largest, capacity),
    };
    for (size_t latent = 0; latent < DLRCE_LATENT_COUNT; latent++) {
        objective->encoders[latent] = dl_mlp_pass_create(arena, &network->nets[latent], capacity);
    }
    return arena->failed ? NULL : objective;
}

static float *feature_of(const struct dlrce_objective *objective, size_t feature) {
    return objective->signals + (objective->network->latent_count + feature) * objective->n;
}

static void load_batch(struct dlrce_objective *objective, const uint32_t *rows, size_t n) {
    const struct dl_study *study = objective->study;
    size_t width = study->schema.feature_count;
    objective->n = n;
    objective->untreated = 0;
    for (size_t i = 0; i < n; i++) {
        objective->untreated += !study->arm[rows[i]];
        __builtin_prefetch(study->features + rows[i] * width);
        __builtin_prefetch(study->outcome + rows[i]);
    }
    float *features = feature_of(objective, 0);
    size_t next[2] = {0, objective->untreated};
    for (size_t i = 0; i < n; i++) {
        size_t row = rows[i];
        size_t at = next[study->arm[row]]++;
        objective->treatment[at] = study->arm[row];
        objective->outcome[at] = study->outcome[row];
        for (size_t feature = 0; feature < width; feature++) {
            features[feature * n + at] = study->features[row * width + feature];
        }
    }
}

static struct dlrce_batch part_of(const struct dlrce_objective *objective, float *signals,
                                  struct dl_span columns) {
    return (struct dlrce_batch){signals ? signals + columns.first : NULL, objective->n,
                                columns.count};
}

static double encoders_forward(struct dlrce_objective *objective, struct dl_random *random) {
    const struct dlrce_network *network = objective->network;
    size_t n = objective->n;
    dl_random_normals(random, objective->noise, network->latent_count * n);
    dl_fill(objective->d_latents, 0, network->latent_count * n);
    double divergence = 0;
    for (enum dlrce_net net = 0; net <= DLRCE_ENCODER_F; net++) {
        struct dl_span latent = network->blocks[net];
        if (latent.count > 0) {
            const struct dl_mlp_pass *pass = &objective->encoders[net];
            dlrce_net_forward(pass, network, net, objective->weights,
                              part_of(objective, objective->signals, (struct dl_span){0, n}));
            divergence += dl_latent_forward(objective->signals + latent.first * n, pass->output,
                                            objective->noise + latent.first * n, latent.count * n);
        }
    }
    return objective->per_row * divergence;
}

static void encoders_backward(struct dlrce_objective *objective) {
    size_t n = objective->n;
    for (enum dlrce_net net = 0; net <= DLRCE_ENCODER_F; net++) {
        struct dl_span latent = objective->network->blocks[net];
        if (latent.count > 0) {
            const struct dl_mlp_pass *pass = &objective->encoders[net];
            dl_latent_backward(pass->d_output, objective->d_latents + latent.first * n,
                               pass->output, objective->noise + latent.first * n,
                               objective->per_row, latent.count * n);
            dlrce_net_backward(objective->gradient,
                               part_of(objective, NULL, (struct dl_span){0, n}), pass,
                               objective->network, net, objective->weights);
        }
    }
}

/* Scores the head's outputs from number `first` on, by the likelihood of the field's kind. */
static float field_loss(struct dlrce_objective *objective, const struct dl_field *field,
                        size_t first, const float *target, float weight, size_t n) {
    const float *output = objective->head.output + first * n;
    float *d_output = objective->head.d_output + first * n;
    float *row_weight = objective->row_weight;
    dl_fill(row_weight, weight * objective->per_row, n);
    for (size_t i = 0; field->has_missing && i < n; i++) {
        row_weight[i] *= 1 - target[field->width * n + i];
    }
    switch (field->kind) {
    case DL_FIELD_NUMBER:
        return dl_gaussian_loss(d_output, output, target, row_weight, n);
    case DL_FIELD_BINARY:
        return dl_bernoulli_loss(d_output, output, target, row_weight, n);
    default:
        return dl_categorical_loss(d_output, objective->scratch, output, target, row_weight,
                                   field->width, n);
    }
}

static double role_loss(struct dlrce_objective *objective, enum dl_role role, float weight) {
    const struct dl_schema *schema = &objective->study->schema;
    double loss = 0;
    size_t first = 0;
    for (size_t i = 0; i < schema->fields_of[role].count; i++) {
        const struct dl_field *field = &schema->fields[schema->fields_of[role].first + i];
        loss += field_loss(objective, field, first, feature_of(objective, field->offset), weight,
                           objective->n);
        first += dlrce_field_outputs(field);
    }
    return loss;
}

static double head_loss(struct dlrce_objective *objective, enum dlrce_net net, float weight,
                        struct dl_span columns) {
    static const struct dl_field treatment = {.kind = DL_FIELD_BINARY};
    switch (net) {
    case DLRCE_DECODER_Q:
        return role_loss(objective, DL_ROLE_PROXY, weight);
    case DLRCE_DECODER_M:
    case DLRCE_PREDICTOR_M:
        return role_loss(objective, DL_ROLE_M_BIAS, weight);
    case DLRCE_PREDICTOR_W:
        return field_loss(objective, &treatment, 0, objective->treatment, weight, columns.count);
    default:
        return field_loss(objective, &objective->study->schema.outcome, 0,
                          objective->outcome + columns.first, weight, columns.count);
    }
}

/* Takes one net forward, through its loss and back. `d_latents` is NULL to leave the latents alone.
 */
static double run_head(struct dlrce_objective *objective, enum dlrce_net net, float weight,
                       struct dl_span columns, float *d_latents) {
    const struct dlrce_network *network = objective->network;
    const struct dl_mlp *mlp = &network->nets[net];
    if (mlp->outputs == 0) {
        return 0;
    }
    if (weight == 0 || columns.count == 0) {
        if (objective->gradient) {
            dl_fill(objective->gradient + network->offsets[net], 0, dl_mlp_weight_count(mlp));
        }
        return 0;
    }
    dlrce_net_forward(&objective->head, network, net, objective->weights,
                      part_of(objective, objective->signals, columns));
    double loss = head_loss(objective, net, weight, columns);
    if (objective->gradient) {
        dlrce_net_backward(objective->gradient, part_of(objective, d_latents, columns),
                           &objective->head, network, net, objective->weights);
    }
    return loss;
}

struct dlrce_loss dlrce_objective_evaluate(float *gradient, struct dlrce_objective *objective,
                                           const float *weights, const uint32_t *rows, size_t count,
                                           struct dl_random *random) {
    objective->weights = weights;
    objective->gradient = gradient;
    load_batch(objective, rows, count);
    struct dlrce_balance balance = objective->balance;
    float *d_latents = objective->d_latents;
    struct dl_span all = {0, count};
    struct dl_span untreated = {0, objective->untreated};
    struct dl_span treated = {untreated.count, count - untreated.count};

    double loss = encoders_forward(objective, random);
    loss += run_head(objective, DLRCE_DECODER_Q, 1, all, d_latents);
    loss += run_head(objective, DLRCE_DECODER_M, 1, all, d_latents);
    loss += run_head(objective, DLRCE_PREDICTOR_M, balance.alpha, all, d_latents);
    loss += run_head(objective, DLRCE_PREDICTOR_W, balance.beta, all, d_latents);

    float gamma = balance.gamma > 0 ? balance.gamma : 1;
    float *shaped = balance.gamma > 0 ? d_latents : NULL;
    double outcome = run_head(objective, DLRCE_OUTCOME_UNTREATED, gamma, untreated, shaped);
    outcome += run_head(objective, DLRCE_OUTCOME_TREATED, gamma, treated, shaped);
    if (gradient) {
        encoders_backward(objective);
    }
    return (struct dlrce_loss){(loss + outcome) / objective->per_row,
                               outcome / gamma / objective->per_row};
}
