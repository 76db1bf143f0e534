#include "core/methods/scores.h"

#include "core/learn/folds.h"

#include <math.h>
#include <stdlib.h>

/* In deviations of the outcome. Forecasts that differ only by rounding must tie. */
static const double FORECAST_GRAIN = 1e-4;

/* Where each cluster's rows start, or NULL without memory. */
static uint32_t *cluster_starts(const uint32_t *cluster, size_t rows) {
    uint32_t *starts = calloc(rows + 1, sizeof *starts);
    for (size_t row = 0; starts && row < rows; row++) {
        starts[cluster[row] + 1]++;
    }
    for (size_t i = 1; starts && i < rows; i++) {
        starts[i] += starts[i - 1];
    }
    return starts;
}

enum dl_status dl_scores_create(struct dl_scores *scores, const struct dl_nuisances *nuisances,
                                const struct dl_study *study, struct dl_cores *cores,
                                struct dl_error *error) {
    size_t rows = nuisances->rows;
    *scores = (struct dl_scores){.rows = dl_allocate(rows, sizeof *scores->rows), .count = rows};
    uint32_t *starts = study->cluster ? cluster_starts(study->cluster, rows) : NULL;
    if (!scores->rows || (study->cluster && !starts)) {
        free(starts);
        return dl_fail_memory(error);
    }
    dl_parallel_claim(cores, scores->rows, rows * sizeof *scores->rows);
    struct dl_score_terms *terms = &scores->terms;
    for (uint32_t row = 0; row < rows; row++) {
        uint8_t arm = study->arm[row];
        struct dl_score *score = &scores->rows[starts ? starts[study->cluster[row]]++ : row];
        *score = (struct dl_score){
            .outcomes = {nuisances->outcomes[0][row], nuisances->outcomes[1][row]},
            .residual = study->outcome[row] - nuisances->outcomes[arm][row],
            .propensity = nuisances->propensity[row],
            .weight = (float)dl_study_weight(study, row),
            .cluster = starts ? study->cluster[row] : row,
            .row = row,
            .arm = arm};
        terms->total_weight += score->weight;
        terms->treated_share += (double)score->weight * arm;
        terms->residual_variance += (double)score->weight * score->residual * score->residual;
    }
    free(starts);
    terms->treated_share /= terms->total_weight;
    terms->residual_variance /= terms->total_weight;
    terms->rarity[1] = (double)study->treated_rows / (double)study->rows;
    terms->rarity[0] = 1 - terms->rarity[1];
    terms->is_binary = study->schema.outcome.kind == DL_FIELD_BINARY;
    return DL_OK;
}

void dl_scores_set_forecasts(struct dl_scores *scores, const float *forecasts, const uint8_t *fold,
                             double ate) {
    double sums[DL_MAX_FOLDS] = {0};
    double totals[DL_MAX_FOLDS] = {0};
    struct dl_score *end = scores->rows + scores->count;
    for (struct dl_score *score = scores->rows; score < end; score++) {
        score->fold = fold[score->row];
        sums[score->fold] += (double)score->weight * forecasts[score->row];
        totals[score->fold] += score->weight;
    }
    for (struct dl_score *score = scores->rows; score < end; score++) {
        double excess = forecasts[score->row] - sums[score->fold] / totals[score->fold];
        score->forecast = (float)(ate + FORECAST_GRAIN * rint(excess / FORECAST_GRAIN));
    }
}

void dl_scores_release(struct dl_scores *scores) {
    free(scores->rows);
    *scores = (struct dl_scores){0};
}
