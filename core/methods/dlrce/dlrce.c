/* The method "dlrce": the paper's algorithm. This file is what users see of it. */
#include "core/methods/assumptions.h"
#include "core/methods/dlrce/fit.h"
#include "core/methods/dlrce/predictor.h"

#include <math.h>

enum option {
    WIDTH,
    DEPTH,
    EPOCHS,
    BATCH_SIZE,
    LEARNING_RATE,
    REPLICATES,
    ALPHA,
    BETA,
    GAMMA,
    Z_SIZE,
    L_SIZE,
    F_SIZE,
    OPTION_COUNT
};

/* Adam at the default rate needs some hundreds of steps to move a net from its start. */
enum { FEWEST_USEFUL_STEPS = 100 };

static const struct dl_option options[OPTION_COUNT] = {
    [WIDTH] = {"width", true, 32, 1, DLRCE_MAX_WIDTH, "units in each hidden layer"},
    [DEPTH] = {"depth", true, 2, 0, DLRCE_MAX_DEPTH, "hidden layers in each net"},
    [EPOCHS] = {"epochs", true, NAN, 1, DLRCE_MAX_EPOCHS,
                "passes over the rows; chosen by early stopping if not given"},
    [BATCH_SIZE] = {"batch_size", true, 256, 1, 8192, "rows in each step"},
    [LEARNING_RATE] = {"learning_rate", false, 0.003, 1e-6, 1000, "Adam's step size"},
    [REPLICATES] = {"replicates", true, 20, 0, DLRCE_MAX_REPLICATES,
                    "refits on resampled rows, for the interval; 0 gives none"},
    [ALPHA] = {"alpha", false, 1, 0, 1000, "weight of predicting the m_bias columns"},
    [BETA] = {"beta", false, 1, 0, 1000, "weight of predicting the treatment"},
    [GAMMA] = {"gamma", false, 1, 0, 1000, "weight of predicting the outcome"},
    [Z_SIZE] = {"z_size", true, 1, 0, DLRCE_MAX_LATENT, "dimensions of the hidden confounder Z"},
    [L_SIZE] = {"l_size", true, 1, 0, DLRCE_MAX_LATENT,
                "dimensions of L, the hidden cause of the treatment"},
    [F_SIZE] = {"f_size", true, 1, 0, DLRCE_MAX_LATENT,
                "dimensions of F, the hidden cause of the outcome"},
};

static const char *const assumptions[] = {
    "Each common cause of treatment and outcome is a column named, or follows exactly from them.",
    DL_COMMON_ASSUMPTIONS,
    "The interval allows for chance in sampling and training, not for a failure of the above.",
    NULL,
};

static struct dlrce_plan plan_of(const struct dl_study *study, const double *values) {
    struct dlrce_shape shape = {
        (int32_t)values[WIDTH],
        (int32_t)values[DEPTH],
        {(int32_t)values[Z_SIZE], (int32_t)values[L_SIZE], (int32_t)values[F_SIZE]}};
    return (struct dlrce_plan){
        .recipe = {.network = dlrce_network_of(&study->schema, shape),
                   .balance = {(float)values[ALPHA], (float)values[BETA], (float)values[GAMMA]},
                   .batch_size = (size_t)values[BATCH_SIZE],
                   .learning_rate = (float)values[LEARNING_RATE]},
        .epochs = isnan(values[EPOCHS]) ? 0 : (size_t)values[EPOCHS],
        .replicates = (size_t)values[REPLICATES]};
}

static enum dl_status check(const struct dl_study *study, const double *values,
                            struct dl_error *error) {
    size_t weights = plan_of(study, values).recipe.network.weight_count;
    if (weights > DLRCE_MAX_WEIGHTS) {
        dl_error_set(
            error, DL_INVALID, "model_too_large",
            "These nets would have %zu weights, and the limit is %d. Lower width or depth.",
            weights, DLRCE_MAX_WEIGHTS);
        return dl_error_at_key(error, "options");
    }
    return DL_OK;
}

static void warn(struct dl_warnings *warnings, const struct dlrce_plan *plan,
                 const struct dl_study *study) {
    const struct dl_span *fields = study->schema.fields_of;
    if (fields[DL_ROLE_PROXY].count + fields[DL_ROLE_M_BIAS].count > 0) {
        dl_warn(warnings, "residual_confounding",
                "dlrce infers the hidden causes from the covariates alone. Where those are noisy, "
                "part of the confounding or M-bias stays in the estimate, and the interval does "
                "not allow for it. The default method, auto, corrects for them.");
    }
    if (fields[DL_ROLE_PROXY].count > 0 && plan->recipe.network.blocks[DLRCE_Z].count == 0) {
        dl_warn(warnings, "proxies_unused",
                "With z_size 0 the proxies have no way into the model, so nothing was adjusted "
                "for them.");
    }
}

static enum dl_status fit(struct dl_fit *result, const struct dl_study *study, struct dl_run *run,
                          struct dl_error *error) {
    struct dlrce_plan plan = plan_of(study, result->options);
    size_t steps = plan.epochs * dl_groups(study->rows, plan.recipe.batch_size);
    if (steps > 0 && steps < FEWEST_USEFUL_STEPS) {
        dl_warn(&result->warnings, "short_training",
                "Training took only %zu steps, so the estimate may be little more than the raw "
                "difference. Leave epochs out to have it chosen.",
                steps);
    }
    warn(&result->warnings, &plan, study);
    enum dl_status status = dlrce_fit(result, &plan, study, run, error);
    result->options[EPOCHS] = (double)plan.epochs;
    return status;
}

static double memory(const struct dl_extent *extent, const double *values) {
    double width = values[WIDTH];
    double units = DLRCE_NET_COUNT * values[DEPTH] * width;
    double ends = 6 * extent->features + 8 * (values[Z_SIZE] + values[L_SIZE] + values[F_SIZE]);
    double weights = fmin((units + ends) * width, DLRCE_MAX_WEIGHTS);
    double batch = fmax(fmin(values[BATCH_SIZE], extent->rows), 1024);
    /* Each fit under way has Adam's state, copies of it for snapshots, and a batch's activations.
     */
    double one_fit = 64 * weights + 8 * batch * (units + ends) + 12 * extent->rows;
    return (fmin(extent->threads, 1 + values[REPLICATES]) + 1) * one_fit;
}

const struct dl_method dl_method_dlrce = {
    .name = "dlrce",
    .assumptions = assumptions,
    .options = options,
    .option_count = OPTION_COUNT,
    .check = check,
    .memory = memory,
    .fit = fit,
    .open = dlrce_open,
    .predict = dlrce_predict,
};
