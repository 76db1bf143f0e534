/* What a method tells the reports of each training row. From these follows the effect on any group,
 * with the method's correction and an interval. All is in the study's encoded units. Threads may
 * share scores that nobody is changing.
 *
 * A row's score is its difference of outcomes, plus its residual over its chance of its own arm.
 * The residual makes up for whatever the outcomes miss, so errors in the learners hardly count. But
 * it cannot make up for an error in a correction for hidden causes, which all rows share. */
#ifndef DL_METHODS_SCORES_H
#define DL_METHODS_SCORES_H

#include "core/methods/estimate.h"

enum { DL_USUAL_RELIANCE = 1000 };

/* Stored as it lies in memory. */
struct dl_score {
    float outcomes[2]; /* expected, untreated and treated */
    float residual;    /* the outcome less that of its own arm */
    float propensity;
    float weight;
    float shared[2];  /* what its whole cluster adds to the shared error in each arm's mean */
    float forecast;   /* its effect, by a fit that saw none of its fold */
    float effect;     /* as the model serves it */
    uint32_t cluster; /* each row's own, if there are none */
    uint32_t row;     /* in the study while training, and in the file once stored; from 0 */
    uint8_t arm;
    uint8_t fold;
    uint16_t reliance; /* on the correction, where the mean row's is DL_USUAL_RELIANCE */
};

/* What holds for all the rows. Nothing but doubles, so that it can be a tensor. */
struct dl_score_terms {
    double total_weight;
    double treated_share; /* by weight */
    double rarity[2];     /* each arm's share of the rows */
    double residual_variance;
    double shared[3]; /* the covariance of the shared errors: untreated, between, treated */
    double uneven;    /* of that, the variance of the effect that falls on rows by their reliance */
    double doubt[2];  /* how far below and above its estimate a bias may put any effect */
    double is_binary;
    double is_latent; /* the outcomes depend on the row's arm, through its hidden causes */
};

/* A zeroed one has no rows. */
struct dl_scores {
    struct dl_score *rows; /* owned; those of a cluster are together */
    size_t count;
    struct dl_score_terms terms;
};

/* Each is [rows], for the study's first `rows` rows. */
struct dl_nuisances {
    size_t rows;
    const float *outcomes[2]; /* untreated and treated */
    const float *propensity;
};

/* With no shared error, forecasts or effects. The caller releases the scores either way. */
enum dl_status dl_scores_create(struct dl_scores *scores, const struct dl_nuisances *nuisances,
                                const struct dl_study *study, struct dl_cores *cores,
                                struct dl_error *error);

/* Takes each row's forecast and fold from arrays in the study's order. Each fold's forecasts are
 * moved to average `ate`, since a fold that is high makes the fits that saw it forecast high. */
void dl_scores_set_forecasts(struct dl_scores *scores, const float *forecasts, const uint8_t *fold,
                             double ate);

void dl_scores_release(struct dl_scores *scores);

static inline double dl_chance_of(const struct dl_score *score, size_t arm) {
    return arm ? score->propensity : 1 - (double)score->propensity;
}

/* A chance under the first is clipped, and a row with one under the second has no counterpart in
 * that arm. Both bars are lower for an arm that is rare. */
#define DL_LEAST_CHANCE 0.01
#define DL_UNLIKELY 0.02

static inline double dl_bar_for(const struct dl_score_terms *terms, size_t arm, double usual) {
    double lowered = 0.1 * terms->rarity[arm];
    return lowered < usual ? lowered : usual;
}

/* The row's chance of its own arm, clipped. */
static inline double dl_own_chance(const struct dl_score *score,
                                   const struct dl_score_terms *terms) {
    double chance = dl_chance_of(score, score->arm);
    double least = dl_bar_for(terms, score->arm, DL_LEAST_CHANCE);
    return chance > least ? chance : least;
}

static inline bool dl_is_under(const struct dl_score *score, const struct dl_score_terms *terms,
                               size_t arm, double bar) {
    return dl_chance_of(score, arm) < dl_bar_for(terms, arm, bar);
}

static inline bool dl_lacks_counterpart(const struct dl_score *score,
                                        const struct dl_score_terms *terms) {
    return dl_is_under(score, terms, 0, DL_UNLIKELY) || dl_is_under(score, terms, 1, DL_UNLIKELY);
}

/* The variance to expect of a row's part in one arm's mean, in units of a residual's, even if no
 * row like it happens to be in that arm. */
static inline double dl_scarcity(const struct dl_score *score, const struct dl_scores *scores,
                                 size_t arm) {
    double chance = dl_chance_of(score, arm);
    return chance * (double)scores->count > 1 ? 1 / chance : (double)scores->count;
}

#endif
