#include "core/methods/doubly_robust.h"

struct dl_estimate dl_adjusted_effect(struct dl_warnings *warnings, const struct dl_scores *scores,
                                      const struct dl_study *study) {
    struct dl_members all = {NULL, scores->count};
    struct dl_means means = dl_means_of(scores, all, DL_ATE);
    if (means.unsupported <= DL_POOR_SHARE) {
        return dl_means_effect(&means);
    }
    size_t unlikely[2] = {0, 0};
    size_t clipped = 0;
    for (size_t i = 0; i < scores->count; i++) {
        for (size_t arm = 0; arm < 2; arm++) {
            unlikely[arm] += dl_is_under(&scores->rows[i], &scores->terms, arm, DL_UNLIKELY);
            clipped += dl_is_under(&scores->rows[i], &scores->terms, arm, DL_LEAST_CHANCE);
        }
    }
    enum dl_estimand estimand = unlikely[1] >= unlikely[0] ? DL_ATT : DL_ATC;
    struct dl_means supported = dl_means_of(scores, all, estimand);
    struct dl_estimate better =
        dl_estimate_scaled(dl_means_effect(&supported), study->schema.outcome.scale);
    dl_warn(warnings, "poor_overlap",
            "%.0f%% of rows have almost no counterpart in the other arm, and the chances of %zu "
            "out of %zu were clipped. For those the effect is guessed, not measured, so do not "
            "rely on the average over all rows. The effect on the %s (estimand=%s) is better "
            "supported. By adjustment it is %.4g, with a 95%% interval from %.4g to %.4g.",
            100 * means.unsupported, clipped, scores->count,
            estimand == DL_ATT ? "treated" : "untreated", dl_estimand_names[estimand], better.value,
            better.low, better.high);
    return dl_means_effect(&means);
}
