/* Doubly robust averages of scores: right if either the outcomes or the propensities are. Every
 * interval here counts weights, clusters and the shared error. Any thread may call. */
#ifndef DL_METHODS_AVERAGES_H
#define DL_METHODS_AVERAGES_H

#include "core/methods/scores.h"

/* Whom an average is over: everyone, the treated, the untreated, or each row by its chance of
 * having been in either arm. */
enum dl_estimand { DL_ATE, DL_ATT, DL_ATC, DL_OVERLAP, DL_ESTIMAND_COUNT };

static const char *const dl_estimand_names[DL_ESTIMAND_COUNT] = {"ate", "att", "atc", "overlap"};

/* Overlap is poor where more than this share of a population has no counterpart. */
#define DL_POOR_SHARE 0.1

/* Some of the scores, by their rising places; or all of them, where `places` is NULL. */
struct dl_members {
    const uint32_t *places;
    size_t count;
};

/* A population's mean outcome untreated and treated. Nothing but doubles, to be a tensor. */
struct dl_means {
    double values[2];
    double covariance[3]; /* untreated, between, treated */
    double freedom;
    double doubt[2]; /* of the effect, as in dl_score_terms */
    double treated_share;
    double unsupported; /* the share that has no counterpart */
    double rows[2];
    double clusters[2]; /* that have rows in each arm */
};

/* Meaningless unless the members have rows in both arms. */
struct dl_means dl_means_of(const struct dl_scores *scores, struct dl_members members,
                            enum dl_estimand estimand);

/* Of the sum of the two means, each times its factor. */
struct dl_estimate dl_means_combined(const struct dl_means *means, double untreated,
                                     double treated);

static inline struct dl_estimate dl_means_effect(const struct dl_means *means) {
    return dl_means_combined(means, -1, 1);
}

/* How much a kind of row counts in the population, on average over its arms. */
static inline double dl_tilt_of(double propensity, enum dl_estimand estimand) {
    return (estimand == DL_ATT || estimand == DL_OVERLAP ? propensity : 1) *
           (estimand == DL_ATC || estimand == DL_OVERLAP ? 1 - propensity : 1);
}

/* How many rows of the population a row stands for, in its own arm. */
static inline double dl_stands_for(const struct dl_score *score, const struct dl_score_terms *terms,
                                   enum dl_estimand estimand) {
    double chance = dl_own_chance(score, terms);
    return score->weight * dl_tilt_of(score->arm ? chance : 1 - chance, estimand) / chance;
}

/* Fills values[scores->count] with each row's score. Their weighted mean is the average effect. */
void dl_score_values(float *values, const struct dl_scores *scores);

/* The weighted mean of levers[count] times (values[count] - centre), where the values are scores,
 * less anything that does not depend on the rows' outcomes, and with the same sign. */
struct dl_estimate dl_levered_effect(const struct dl_scores *scores, const float *levers,
                                     const float *values, double centre);

/* What a model says of the two mean outcomes over all rows. */
struct dl_anchor {
    double means[2];
    float *influences[2]; /* [rows], in the study's order: what each row adds to their errors */
    double covariance[3]; /* of any further errors, independent of those */
};

/* Fills in an anchor whose influences have room, for a method that gives only an effect and what
 * each row adds to its error. With NULL for influence[rows], that is as for the scores. */
void dl_anchor_at_effect(struct dl_anchor *anchor, const struct dl_scores *scores, double effect,
                         const double *influence);

/* For a method whose average is not the doubly robust one. Moves the outcomes that were not seen
 * until the scores agree with it, and takes what its error adds to theirs as the shared error. */
void dl_scores_anchor(struct dl_scores *scores, const struct dl_anchor *anchor);

#endif
