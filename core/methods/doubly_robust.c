#include "core/methods/doubly_robust.h"

#include "core/math/statistics.h"

#include <math.h>
#include <stdlib.h>

/* A row has no counterpart if its chance of an arm is under UNLIKELY, and is clipped under LEAST.
 * Both are lower for an arm that is rare. Overlap is poor when more than POOR_SHARE have none. */
static const double UNLIKELY = 0.02;
static const double LEAST = 0.01;
static const double POOR_SHARE = 0.1;

static double weight_of(const struct dl_study *study, size_t row) {
    return study->weight ? study->weight[row] : 1;
}

static double bar_for(const struct dl_study *study, size_t arm, double usual) {
    size_t count = arm ? study->treated_rows : study->rows - study->treated_rows;
    return fmin(usual, 0.1 * (double)count / (double)study->rows);
}

static double chance_of(const struct dl_nuisances *nuisances, size_t arm, size_t row) {
    return arm ? nuisances->propensity[row] : 1 - (double)nuisances->propensity[row];
}

static bool belongs(const struct dl_study *study, enum dl_population population, size_t row) {
    return population == DL_EVERYONE || study->arm[row] == (population == DL_THE_TREATED);
}

/* How many rows of the population a row stands for, in its own arm. */
static double stands_for(const struct dl_nuisances *nuisances, enum dl_population population,
                         const struct dl_study *study, size_t row) {
    size_t arm = study->arm[row];
    double chance = fmax(chance_of(nuisances, arm, row), bar_for(study, arm, LEAST));
    if (population == DL_EVERYONE) {
        return weight_of(study, row) / chance;
    }
    return weight_of(study, row) * (belongs(study, population, row) ? 1 : (1 - chance) / chance);
}

static double residual_of(const struct dl_nuisances *nuisances, const struct dl_study *study,
                          size_t row) {
    return study->outcome[row] - nuisances->outcomes[study->arm[row]][row];
}

enum dl_status dl_doubly_robust(struct dl_estimate *estimate, double *influence,
                                const struct dl_nuisances *nuisances, enum dl_population population,
                                const struct dl_study *study, struct dl_error *error) {
    /* Three weighted means: of the predicted effects, and of each arm's residuals. Dividing by the
     * weights that occur, not those expected, keeps one extreme row from running away. */
    double effects = 0;
    double members = 0;
    double residuals[2] = {0, 0};
    double totals[2] = {1e-300, 1e-300};
    for (size_t row = 0; row < nuisances->rows; row++) {
        double weight = weight_of(study, row) * belongs(study, population, row);
        double share = stands_for(nuisances, population, study, row);
        effects += weight * (nuisances->outcomes[1][row] - nuisances->outcomes[0][row]);
        members += weight;
        residuals[study->arm[row]] += share * residual_of(nuisances, study, row);
        totals[study->arm[row]] += share;
    }
    double predicted = effects / members;
    for (size_t row = 0; row < nuisances->rows; row++) {
        size_t arm = study->arm[row];
        double effect = nuisances->outcomes[1][row] - nuisances->outcomes[0][row];
        double surprise = residual_of(nuisances, study, row) - residuals[arm] / totals[arm];
        influence[row] =
            weight_of(study, row) * belongs(study, population, row) * (effect - predicted) /
                members +
            (arm ? 1 : -1) * stands_for(nuisances, population, study, row) * surprise / totals[arm];
    }
    struct dl_study part = *study;
    part.rows = nuisances->rows;
    return dl_estimate_of_influence(estimate,
                                    predicted + residuals[1] / totals[1] - residuals[0] / totals[0],
                                    influence, &part, error);
}

/* The rows at hand understate the error where an arm is all but absent, since the rows that would
 * show it are the ones missing. This is the variance to expect if each such region had one. */
static double expected_variance(const struct dl_nuisances *nuisances,
                                const struct dl_study *study) {
    double rows = (double)nuisances->rows;
    struct dl_moments residuals = {0};
    double scarcity = 0;
    for (size_t row = 0; row < nuisances->rows; row++) {
        dl_moments_add(&residuals, residual_of(nuisances, study, row));
        for (size_t arm = 0; arm < 2; arm++) {
            scarcity += 1 / fmax(chance_of(nuisances, arm, row), 1 / rows);
        }
    }
    return dl_moments_variance(&residuals) * scarcity / (rows * rows);
}

static enum dl_status heed_overlap(struct dl_estimate *ate, struct dl_warnings *warnings,
                                   double *influence, const struct dl_nuisances *nuisances,
                                   const struct dl_study *study, struct dl_error *error) {
    size_t unlikely[2] = {0, 0};
    size_t clipped = 0;
    for (size_t row = 0; row < nuisances->rows; row++) {
        for (size_t arm = 0; arm < 2; arm++) {
            unlikely[arm] += chance_of(nuisances, arm, row) < bar_for(study, arm, UNLIKELY);
            clipped += chance_of(nuisances, arm, row) < bar_for(study, arm, LEAST);
        }
    }
    double share = (double)(unlikely[0] + unlikely[1]) / (double)nuisances->rows;
    if (share <= POOR_SHARE) {
        return DL_OK;
    }
    struct dl_estimate expected =
        dl_estimate_of(ate->value, sqrt(expected_variance(nuisances, study)), nuisances->rows);
    *ate = dl_estimate_widened(*ate, expected.low, expected.high);
    bool treated = unlikely[1] >= unlikely[0];
    struct dl_estimate better;
    if (dl_doubly_robust(&better, influence, nuisances, treated ? DL_THE_TREATED : DL_THE_UNTREATED,
                         study, error) != DL_OK) {
        return error->status;
    }
    better = dl_estimate_scaled(better, study->schema.outcome.scale);
    dl_warn(warnings, "poor_overlap",
            "%.0f%% of rows have almost no counterpart in the other arm, and the chances of %zu "
            "out of %zu were clipped. For those the effect is guessed, not measured, so do not "
            "rely on the average over all rows. The effect on the %s is better supported: %.4g, "
            "with a 95%% interval from %.4g to %.4g.",
            100 * share, clipped, nuisances->rows, treated ? "treated" : "untreated", better.value,
            better.low, better.high);
    return DL_OK;
}

enum dl_status dl_adjusted_effect(struct dl_estimate *ate, struct dl_warnings *warnings,
                                  const struct dl_nuisances *nuisances,
                                  const struct dl_study *study, struct dl_error *error) {
    double *influence = reallocarray(NULL, nuisances->rows, sizeof *influence);
    if (!influence) {
        return dl_fail_memory(error);
    }
    bool failed = dl_doubly_robust(ate, influence, nuisances, DL_EVERYONE, study, error) ||
                  heed_overlap(ate, warnings, influence, nuisances, study, error);
    free(influence);
    return failed ? error->status : DL_OK;
}
