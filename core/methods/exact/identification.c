#include "core/methods/exact/identification.h"

#include "core/math/statistics.h"
#include "core/methods/exact/shapes.h"

#include <math.h>

/* A latent is weakly identified if correcting for it multiplies the standard error by more than this. */
static const double WEAK_INFLATION = 3;
/* Even then the correction stands, if it is this many of its standard errors. */
static const double CLEAR_CORRECTION = 3;
/* A weakly identified estimate is far from normal, so its interval is taken this much wider. */
static const double WEAK_STRETCH = 1.3;
/* Doubt that widens the interval by less than this factor gets no warning. */
static const double WORTH_A_WARNING = 1.25;
enum { FEWEST_SURE_PROXIES = 3, SPREAD_ROWS = 20000 };

enum dl_status exact_plain_effect(struct dl_estimate *ate, const struct exact_case *fitted,
                                  unsigned adjustments, struct dl_error *error) {
    struct dl_arena arena = {0};
    struct exact_question question = {fitted->study, fitted->inference, fitted->evidence->stop};
    struct exact_outcome outcome;
    struct exact_effect effect = {0};
    bool failed = exact_outcome_fit(&outcome, &arena, &question, adjustments, false, error) ||
                  exact_effect_of(&effect, &outcome, fitted->sensitivity, NULL, fitted->study, error);
    dl_arena_release(&arena);
    *ate = effect.ate;
    return failed ? error->status : DL_OK;
}

static bool is_weak(struct dl_estimate with, struct dl_estimate without) {
    return !(with.std_error < WEAK_INFLATION * without.std_error);
}

static bool is_clear(struct dl_estimate with, struct dl_estimate without) {
    return fabs(with.value - without.value) > CLEAR_CORRECTION * with.std_error;
}

/* `other`'s stretched interval, measured from `base`. */
static struct dl_estimate relative_to(struct dl_estimate other, struct dl_estimate base) {
    double value = other.value - base.value;
    double reach = WEAK_STRETCH * (other.high - other.value);
    return (struct dl_estimate){value, other.std_error, value - reach, value + reach};
}

/* Settles F, and leaves `*chosen` as the plain effect under verdict->adjustments. */
static enum dl_status identify_f(struct exact_verdict *verdict, struct dl_estimate *chosen,
                                 const struct exact_case *fitted, struct dl_error *error) {
    /* Normal L and F look the same however they are turned, so they cannot show which is which. */
    bool is_hidden = exact_is_normal(&fitted->latents->forms[EXACT_M]);
    struct dl_estimate without = *chosen;
    struct dl_estimate with;
    if (exact_plain_effect(&with, fitted, verdict->adjustments | (is_hidden ? EXACT_FOR_ANY_F : EXACT_FOR_F), error)) {
        return error->status;
    }
    verdict->f_is_weak = is_hidden || is_weak(with, without);
    if (!is_hidden && (!verdict->f_is_weak || is_clear(with, without))) {
        verdict->adjustments |= EXACT_FOR_F;
        *chosen = with;
    }
    verdict->other_f = relative_to(with, *chosen);
    return DL_OK;
}

static enum dl_status identify_z(struct exact_verdict *verdict, struct dl_estimate with,
                                 const struct exact_case *fitted, struct dl_error *error) {
    size_t proxies = fitted->grid->blocks[EXACT_Q].column_count;
    unsigned plainly = (verdict->adjustments & EXACT_FOR_F) | EXACT_FOR_PROXIES;
    struct dl_estimate without;
    if (exact_plain_effect(&without, fitted, plainly, error) != DL_OK) {
        return error->status;
    }
    verdict->z_is_weak = proxies < FEWEST_SURE_PROXIES || is_weak(with, without);
    bool stands = proxies > 1 && (!is_weak(with, without) || is_clear(with, without));
    verdict->adjustments = stands ? verdict->adjustments : plainly;
    verdict->for_checks = proxies > 1 ? verdict->for_checks : plainly;
    verdict->other_z = relative_to(with, stands ? with : without);
    /* Two proxies leave the roles all but untested, so plain adjustment remains possible. */
    if (stands && proxies < FEWEST_SURE_PROXIES) {
        verdict->other_z = dl_estimate_widened(verdict->other_z, without.low - with.value, without.high - with.value);
    }
    return DL_OK;
}

enum dl_status exact_identify(struct exact_verdict *verdict, const struct exact_case *fitted,
                              struct dl_error *error) {
    const struct exact_latents *latents = fitted->latents;
    *verdict = (struct exact_verdict){0};
    if (exact_has_block(latents, EXACT_Q)) {
        bool has_second = latents->forms[EXACT_Q].shapes[1] != EXACT_ABSENT;
        verdict->adjustments = EXACT_FOR_Z | (has_second ? EXACT_FOR_SECOND_Z : 0);
    }
    struct dl_estimate chosen;
    if (exact_plain_effect(&chosen, fitted, verdict->adjustments, error) ||
        (exact_has_block(latents, EXACT_M) && identify_f(verdict, &chosen, fitted, error))) {
        return error->status;
    }
    verdict->for_checks = verdict->adjustments;
    return exact_has_block(latents, EXACT_Q) ? identify_z(verdict, chosen, fitted, error) : DL_OK;
}

/* The standard deviation of the treatment's log-odds that the M-bias columns account for, less what
 * chance alone would give. */
static enum dl_status spread_of_log_odds(double *spread, const struct exact_case *fitted,
                                         struct dl_error *error) {
    struct exact_rows rows = fitted->evidence->rows;
    rows.arm = NULL;
    rows.count = dl_min(rows.count, SPREAD_ROWS);
    
    struct dl_arena arena = {0};
    struct exact_inference blind;
    enum dl_status status = exact_infer_all(&blind, &arena, fitted->grid, &rows, fitted->features, NULL, error);
    struct dl_moments moments = {0};
    for (size_t row = 0; status == DL_OK && row < rows.count; row++) {
        dl_moments_add(&moments, fitted->latents->values.axes[EXACT_M][0].pull * blind.moments.values[EXACT_L][0][row]);
    }
    dl_arena_release(&arena);
    double share = fitted->evidence->treated_share;
    double by_chance = (double)dl_min(fitted->grid->blocks[EXACT_M].column_count, 2) /
                       ((double)fitted->evidence->fit_rows * share * (1 - share));
    *spread = sqrt(fmax(dl_moments_variance(&moments) - by_chance, 0));
    return status;
}

static bool widen(struct dl_estimate *ate, double below, double above) {
    double before = ate->high - ate->low;
    *ate = dl_estimate_widened(*ate, ate->value + below, ate->value + above);
    return ate->high - ate->low > WORTH_A_WARNING * before;
}

enum dl_status exact_allow_for_doubt(struct exact_effect *effect, struct dl_warnings *warnings,
                                     const struct exact_verdict *verdict,
                                     const struct exact_case *fitted, struct dl_error *error) {
    struct dl_estimate *ate = &effect->ate;
    if (verdict->z_is_weak) {
        widen(ate, verdict->other_z.low, verdict->other_z.high);
        dl_warn(warnings, "weakly_identified",
                "The proxies are too few or too noisy to pin down the hidden confounder, so the "
                "interval covers what they leave open.%s Three or more proxies that are well "
                "correlated would narrow it.",
                verdict->adjustments & EXACT_FOR_PROXIES ? " The estimate takes them as free of noise." : "");
    }
    if (!verdict->f_is_weak) {
        return DL_OK;
    }
    /* M-bias is at most what F adds to the outcome times what L adds to the log-odds, each beyond what
     * the columns show. The first is within the unexplained deviation. The second, times how far the
     * columns tie L to F, is within what they do show of L, unless they show very little of it. */
    double spread = 0;
    if (spread_of_log_odds(&spread, fitted, error) != DL_OK) {
        return error->status;
    }
    double bound = effect->unexplained * spread;
    double below = fmax(verdict->other_f.low, -bound) + ate->low - ate->value;
    double above = fmin(verdict->other_f.high, bound) + ate->high - ate->value;
    bool is_corrected = verdict->adjustments & EXACT_FOR_F;
    if (is_corrected ? widen(ate, verdict->other_f.low, verdict->other_f.high) : widen(ate, below, above)) {
        dl_warn(warnings, "weakly_identified",
                "These data can barely reveal M-bias, because they do not tell the hidden cause of "
                "the treatment from that of the outcome.%s The interval covers every amount of it "
                "that they allow.",
                is_corrected ? "" : " The estimate takes there to be none.");
    }
    return DL_OK;
}
