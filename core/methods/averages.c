#include "core/methods/averages.h"

#include <math.h>

/* With fewer events than this in an arm, or non-events, its residuals understate its error. */
static const double FEWEST_EVENTS = 5;

/* Adds up the errors of two sums, a cluster at a time. Starts zeroed. */
struct tally {
    const struct dl_score *last;
    double open[2]; /* of the cluster under way */
    double own[3];
    double with_shared[2][2];
    struct dl_spread spread; /* of their difference */
    double mass;             /* the caller's sum of the rows' parts in the effect... */
    double reliance;         /* ...and of those times their reliance */
};

static void close_cluster(struct tally *tally) {
    for (size_t i = 0; tally->last && i < 2; i++) {
        tally->own[2 * i] += tally->open[i] * tally->open[i];
        tally->with_shared[i][0] += tally->open[i] * tally->last->shared[0];
        tally->with_shared[i][1] += tally->open[i] * tally->last->shared[1];
    }
    tally->own[1] += tally->open[0] * tally->open[1];
    dl_spread_add(&tally->spread, tally->open[1] - tally->open[0]);
    tally->open[0] = tally->open[1] = 0;
}

static inline void tally_add(struct tally *tally, const struct dl_score *score, double first,
                             double second) {
    if (tally->last && tally->last->cluster != score->cluster) {
        close_cluster(tally);
    }
    tally->last = score;
    tally->open[0] += first;
    tally->open[1] += second;
}

/* The covariance of the two sums, where each also takes its exposure to its arm's shared error. */
static void finish_tally(double covariance[3], struct tally *tally, const double exposures[2],
                         const struct dl_score_terms *terms) {
    close_cluster(tally);
    for (size_t at = 0; at < 3; at++) {
        size_t i = at / 2;
        size_t j = at - i;
        covariance[at] = dl_spread_inflation(&tally->spread) *
                         (tally->own[at] + exposures[j] * tally->with_shared[i][j] +
                          exposures[i] * tally->with_shared[j][i] +
                          exposures[i] * exposures[j] * terms->shared[at]);
    }
    /* A fit to the outcomes makes up for its own errors where the correction is large. An error in
     * the hidden causes' model does not, and so counts for more there. */
    double unevenness = pow(tally->reliance / DL_USUAL_RELIANCE, 2) - tally->mass * tally->mass;
    covariance[0] += terms->uneven * fmax(unevenness, 0) / 2;
    covariance[2] += terms->uneven * fmax(unevenness, 0) / 2;
}

/* A correction bears only on the outcome that was not seen. */
static void expose(double exposures[2], double untreated, double treated,
                   const struct dl_score_terms *terms) {
    exposures[0] = treated / terms->treated_share;
    exposures[1] = untreated / (1 - terms->treated_share);
}

static double variance_of(const double covariance[3], double first, double second) {
    return fmax(first * first * covariance[0] + 2 * first * second * covariance[1] +
                    second * second * covariance[2],
                0);
}

/* How much this row counts. Going by its arm allows for errors in the propensity. */
static inline double membership_of(const struct dl_score *score, const struct dl_score_terms *terms,
                                   enum dl_estimand estimand) {
    if (estimand != DL_OVERLAP) {
        return score->weight * dl_tilt_of(score->arm, estimand);
    }
    double other = dl_chance_of(score, !score->arm);
    return score->weight * other * (terms->is_latent != 0 ? 1 - other : other);
}

/* An arm's mean is that of the predictions over the population, plus that of the arm's residuals.
 * Dividing by the weights that occur, not those expected, keeps one extreme row from running away.
 */
struct sums {
    double members;
    double predicted[2];
    double totals[2];
    double residuals[2];
};

static const struct dl_score *member_at(const struct dl_scores *scores, struct dl_members members,
                                        size_t i) {
    return &scores->rows[members.places ? members.places[i] : i];
}

static struct sums sums_of(const struct dl_scores *scores, struct dl_members members,
                           enum dl_estimand estimand) {
    struct sums sums = {1e-300, {0, 0}, {1e-300, 1e-300}, {0, 0}};
    for (size_t i = 0; i < members.count; i++) {
        const struct dl_score *score = member_at(scores, members, i);
        double membership = membership_of(score, &scores->terms, estimand);
        double share = dl_stands_for(score, &scores->terms, estimand);
        sums.members += membership;
        sums.predicted[0] += membership * score->outcomes[0];
        sums.predicted[1] += membership * score->outcomes[1];
        sums.totals[score->arm] += share;
        sums.residuals[score->arm] += share * score->residual;
    }
    for (size_t arm = 0; arm < 2; arm++) {
        sums.predicted[arm] /= sums.members;
        sums.residuals[arm] /= sums.totals[arm];
    }
    return sums;
}

static inline void influences_of(double influences[2], const struct dl_score *score,
                                 double membership, double share, const struct sums *sums) {
    for (size_t arm = 0; arm < 2; arm++) {
        influences[arm] = membership * (score->outcomes[arm] - sums->predicted[arm]) +
                          (arm == score->arm) * share * (score->residual - sums->residuals[arm]);
    }
}

/* What the rows at hand may understate, by arm. */
struct hazards {
    double residual_variance;
    double scarcity[2];
    double events[2];
    double concentration[2]; /* the sum of the rows' squared shares */
};

/* Where an arm is all but absent, or its events are, the rows that would show the error are the
 * very ones that are missing. */
static void allow_for_hazards(struct dl_means *means, const struct hazards *hazards,
                              bool is_binary) {
    double scarcity = hazards->scarcity[0] + hazards->scarcity[1];
    double lacking = hazards->residual_variance * scarcity - variance_of(means->covariance, -1, 1);
    for (size_t arm = 0; arm < 2; arm++) {
        if (means->unsupported > DL_POOR_SHARE && lacking > 0) {
            means->covariance[2 * arm] += lacking * hazards->scarcity[arm] / scarcity;
        }
        double events = rint(hazards->events[arm]);
        if (is_binary && fmin(events, means->rows[arm] - events) < FEWEST_EVENTS) {
            means->covariance[2 * arm] += hazards->concentration[arm] * 2 / (means->rows[arm] + 4);
        }
    }
}

struct dl_means dl_means_of(const struct dl_scores *scores, struct dl_members members,
                            enum dl_estimand estimand) {
    const struct dl_score_terms *terms = &scores->terms;
    struct sums sums = sums_of(scores, members, estimand);
    struct dl_means means = {
        .values = {sums.predicted[0] + sums.residuals[0], sums.predicted[1] + sums.residuals[1]},
        .doubt = {terms->doubt[0], terms->doubt[1]}};
    struct tally tally = {0};
    struct hazards hazards = {0};
    int64_t last_clusters[2] = {-1, -1};
    for (size_t i = 0; i < members.count; i++) {
        const struct dl_score *score = member_at(scores, members, i);
        size_t arm = score->arm;
        double membership = membership_of(score, terms, estimand) / sums.members;
        double share = dl_stands_for(score, terms, estimand) / sums.totals[arm];
        double influences[2];
        influences_of(influences, score, membership, share, &sums);
        tally_add(&tally, score, influences[0], influences[1]);

        tally.mass += membership;
        tally.reliance += membership * score->reliance;
        means.treated_share += membership * (double)arm;
        means.rows[arm]++;
        means.clusters[arm] += last_clusters[arm] != score->cluster;
        last_clusters[arm] = score->cluster;
        bool is_alone = estimand == DL_ATE ? dl_lacks_counterpart(score, terms)
                                           : dl_is_under(score, terms, !arm, DL_UNLIKELY);
        means.unsupported += is_alone && estimand != DL_OVERLAP ? membership : 0;
        double expected = score->weight * dl_tilt_of(score->propensity, estimand) / sums.members;
        hazards.scarcity[0] += expected * expected * dl_scarcity(score, scores, 0);
        hazards.scarcity[1] += expected * expected * dl_scarcity(score, scores, 1);
        hazards.residual_variance += membership * score->residual * score->residual;
        hazards.events[arm] += score->outcomes[arm] + score->residual;
        hazards.concentration[arm] += share * share;
    }
    double exposures[2];
    expose(exposures, 1 - means.treated_share, means.treated_share, terms);
    finish_tally(means.covariance, &tally, exposures, terms);
    means.freedom = (double)dl_spread_freedom(&tally.spread);
    allow_for_hazards(&means, &hazards, terms->is_binary != 0);
    return means;
}

/* `exposure` is how far the estimate moves if every row's effect rises by 1. */
static struct dl_estimate with_doubt(struct dl_estimate estimate, const double doubt[2],
                                     double exposure) {
    return dl_estimate_widened(estimate, estimate.low - fabs(exposure) * doubt[exposure < 0],
                               estimate.high + fabs(exposure) * doubt[exposure >= 0]);
}

struct dl_estimate dl_means_combined(const struct dl_means *means, double untreated,
                                     double treated) {
    struct dl_estimate estimate =
        dl_estimate_of(untreated * means->values[0] + treated * means->values[1],
                       sqrt(variance_of(means->covariance, untreated, treated)),
                       (size_t)fmin(fmax(means->freedom, 1), UINT32_MAX));
    return with_doubt(estimate, means->doubt,
                      treated * (1 - means->treated_share) - untreated * means->treated_share);
}

void dl_score_values(float *values, const struct dl_scores *scores) {
    struct sums sums = sums_of(scores, (struct dl_members){NULL, scores->count}, DL_ATE);
    double factors[2] = {-sums.members / sums.totals[0], sums.members / sums.totals[1]};
    for (size_t i = 0; i < scores->count; i++) {
        const struct dl_score *score = &scores->rows[i];
        values[i] = (float)(score->outcomes[1] - score->outcomes[0] + sums.residuals[1] -
                            sums.residuals[0] +
                            factors[score->arm] * (score->residual - sums.residuals[score->arm]) /
                                dl_own_chance(score, &scores->terms));
    }
}

struct dl_estimate dl_levered_effect(const struct dl_scores *scores, const float *levers,
                                     const float *values, double centre) {
    const struct dl_score_terms *terms = &scores->terms;
    double unit = 1 / terms->total_weight;
    double value = 0;
    double masses[2] = {0, 0};
    double reliance = 0;
    double squares[2] = {0, 0}; /* of the rows that have a counterpart, and of the rest */
    double scarcity = 0;
    for (size_t i = 0; i < scores->count; i++) {
        const struct dl_score *score = &scores->rows[i];
        double lever = unit * score->weight * levers[i];
        value += lever * (values[i] - centre);
        masses[score->arm] += lever;
        reliance += lever * score->reliance;
        squares[dl_lacks_counterpart(score, terms)] += lever * lever;
        scarcity += lever * lever * (dl_scarcity(score, scores, 0) + dl_scarcity(score, scores, 1));
    }
    /* As a difference of two sums, of which the first has no error but the shared one. */
    struct tally tally = {.mass = masses[0] + masses[1], .reliance = reliance};
    for (size_t i = 0; i < scores->count; i++) {
        const struct dl_score *score = &scores->rows[i];
        tally_add(&tally, score, 0,
                  unit * score->weight * (levers[i] * (values[i] - centre) - value));
    }
    double exposures[2];
    double covariance[3];
    expose(exposures, masses[0], masses[1], terms);
    finish_tally(covariance, &tally, exposures, terms);
    double variance = variance_of(covariance, -1, 1);
    if (squares[1] > DL_POOR_SHARE * (squares[0] + squares[1])) {
        variance = fmax(variance, terms->residual_variance * scarcity);
    }
    return with_doubt(dl_estimate_of(value, sqrt(variance), dl_spread_freedom(&tally.spread)),
                      terms->doubt, tally.mass);
}

/* Sets the shared error of the cluster that starts at `first`, and returns where the next does. */
static size_t share_error(struct dl_scores *scores, size_t first, const struct sums *sums,
                          const struct dl_anchor *anchor) {
    struct dl_score_terms *terms = &scores->terms;
    double shared[2] = {0, 0};
    size_t end = first;
    for (; end < scores->count && scores->rows[end].cluster == scores->rows[first].cluster; end++) {
        const struct dl_score *score = &scores->rows[end];
        double own[2];
        influences_of(own, score, score->weight / sums->members,
                      dl_stands_for(score, terms, DL_ATE) / sums->totals[score->arm], sums);
        shared[0] += anchor->influences[0][score->row] - own[0];
        shared[1] += anchor->influences[1][score->row] - own[1];
    }
    for (size_t i = first; i < end; i++) {
        scores->rows[i].shared[0] = (float)shared[0];
        scores->rows[i].shared[1] = (float)shared[1];
    }
    for (size_t at = 0; at < 3; at++) {
        terms->shared[at] += shared[at / 2] * shared[at - at / 2];
    }
    return end;
}

void dl_anchor_at_effect(struct dl_anchor *anchor, const struct dl_scores *scores, double effect,
                         const double *influence) {
    const struct dl_score_terms *terms = &scores->terms;
    struct sums sums = sums_of(scores, (struct dl_members){NULL, scores->count}, DL_ATE);
    /* Each mean takes up a difference in step with the share of it that was not seen. */
    double shares[2] = {-terms->treated_share, 1 - terms->treated_share};
    double gap =
        effect - (sums.predicted[1] + sums.residuals[1]) + sums.predicted[0] + sums.residuals[0];
    for (size_t arm = 0; arm < 2; arm++) {
        anchor->means[arm] = sums.predicted[arm] + sums.residuals[arm] + shares[arm] * gap;
    }
    for (const struct dl_score *score = scores->rows; score < scores->rows + scores->count;
         score++) {
        double own[2];
        influences_of(own, score, score->weight / sums.members,
                      dl_stands_for(score, terms, DL_ATE) / sums.totals[score->arm], &sums);
        double more = influence ? influence[score->row] - own[1] + own[0] : 0;
        for (size_t arm = 0; arm < 2; arm++) {
            anchor->influences[arm][score->row] = (float)(own[arm] + shares[arm] * more);
        }
    }
}

void dl_scores_anchor(struct dl_scores *scores, const struct dl_anchor *anchor) {
    struct dl_members all = {NULL, scores->count};
    struct sums sums = sums_of(scores, all, DL_ATE);
    double exposures[2];
    expose(exposures, 1, 1, &scores->terms);
    for (struct dl_score *score = scores->rows; score < scores->rows + scores->count; score++) {
        size_t unseen = !score->arm;
        score->outcomes[unseen] +=
            (float)(exposures[unseen] *
                    (anchor->means[unseen] - sums.predicted[unseen] - sums.residuals[unseen]));
    }
    sums = sums_of(scores, all, DL_ATE);
    memcpy(scores->terms.shared, anchor->covariance, sizeof anchor->covariance);
    scores->terms.uneven = variance_of(anchor->covariance, -1, 1);
    for (size_t first = 0; first < scores->count;) {
        first = share_error(scores, first, &sums, anchor);
    }
}
