#include "core/report/held_out.h"

#include <math.h>

enum dl_status dl_trial_create(struct dl_trial *trial, struct dl_arena *arena,
                               const struct dl_inquiry *inquiry, struct dl_error *error) {
    const struct dl_scores *scores = inquiry->scores;
    *trial = (struct dl_trial){scores, dl_arena_array(arena, scores->count, sizeof(float)),
                               dl_arena_array(arena, scores->count, sizeof(float)),
                               inquiry->request.lower_is_better ? -1 : 1, 0};
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    dl_score_values(trial->values, scores);
    for (size_t i = 0; i < scores->count; i++) {
        trial->mean += (double)scores->rows[i].weight * trial->values[i];
    }
    trial->mean /= scores->terms.total_weight;
    return DL_OK;
}

struct dl_estimate dl_trial_judge(const struct dl_trial *trial, double centre) {
    struct dl_estimate estimate =
        dl_levered_effect(trial->scores, trial->levers, trial->values, centre);
    bool varies = false;
    for (size_t i = 1; i < trial->scores->count && !varies; i++) {
        varies = trial->levers[i] != trial->levers[0];
    }
    /* Each fold is judged by a fit to the others, so each pair of rows meets twice. Where the
     * forecasts are mere noise, that doubles the variance. */
    return varies ? dl_estimate_with_noise(estimate, M_SQRT2 * estimate.noise) : estimate;
}
