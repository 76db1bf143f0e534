#include "core/methods/exact/identification.h"

#include "core/math/statistics.h"
#include "core/methods/exact/shapes.h"

#include <math.h>

/* A latent is weakly identified if correcting for it multiplies the standard error by more than
 * this. */
static const double WEAK_INFLATION = 3;
/* Even then the correction stands, if it is this many of its standard errors. */
static const double CLEAR_CORRECTION = 3;
/* A weakly identified estimate is far from normal, so its interval is taken this much wider. */
static const double WEAK_STRETCH = 1.3;
/* Doubt that widens the interval by less than this share gets no warning. */
static const double WORTH_A_WARNING = 0.25;
enum { FEWEST_SURE_PROXIES = 3, SPREAD_ROWS = 20000 };

enum dl_status exact_plain_effect(struct exact_effect *effect, const struct exact_case *fitted,
                                  unsigned adjustments, struct dl_error *error) {
    struct dl_arena arena = {0};
    /* On step 1's rows, so that the errors with and without a correction can be compared. */
    struct dl_study part = *fitted->study;
    part.treated_rows = part.treated_rows * fitted->evidence->fit_rows / part.rows;
    part.rows = fitted->evidence->fit_rows;
    struct exact_question question = {&part, fitted->inference, part.outcome,
                                      fitted->evidence->stop, fitted->evidence->cores};
    struct exact_outcome outcome;
    *effect = (struct exact_effect){0};
    bool failed = exact_outcome_fit(&outcome, &arena, &question, adjustments, false, error) ||
                  exact_effect_of(effect, &outcome, fitted->sensitivity, NULL, &part, error);
    dl_arena_release(&arena);
    return failed ? error->status : DL_OK;
}

static bool is_weak(struct dl_estimate with, struct dl_estimate without) {
    return !(with.std_error < WEAK_INFLATION * without.std_error);
}

/* Whether the estimate should carry a correction. */
static bool stands(struct dl_estimate with, struct dl_estimate without) {
    return !is_weak(with, without) ||
           fabs(with.value - without.value) > CLEAR_CORRECTION * with.std_error;
}

static struct dl_estimate stretched(struct dl_estimate weak) {
    double reach = WEAK_STRETCH * (weak.high - weak.value);
    return dl_estimate_widened(weak, weak.value - reach, weak.value + reach);
}

static void allow(struct exact_doubt *doubt, struct dl_estimate chosen, double low, double high) {
    doubt->below = fmax(doubt->below, chosen.low - low);
    doubt->above = fmax(doubt->above, high - chosen.high);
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
    enum dl_status status = exact_infer_all(&blind, &arena, fitted->grid, &rows, fitted->features,
                                            fitted->evidence->cores, error);
    struct dl_moments moments = {0};
    for (size_t row = 0; status == DL_OK && row < rows.count; row++) {
        dl_moments_add(&moments, fitted->latents->values.axes[EXACT_M][0].pull *
                                     blind.moments.values[EXACT_L][0][row]);
    }
    dl_arena_release(&arena);
    double share = fitted->evidence->treated_share;
    double by_chance = (double)dl_min(fitted->grid->blocks[EXACT_M].column_count, 2) /
                       ((double)fitted->evidence->fit_rows * share * (1 - share));
    *spread = sqrt(fmax(dl_moments_variance(&moments) - by_chance, 0));
    return status;
}

/* Allows for any M-bias within a bound. To first order, M-bias is what F adds to the outcome, times
 * what L adds to the log-odds, each beyond what the columns show, times the correlation that the
 * columns induce between them. The first is within the unexplained deviation. If the columns mix L
 * and F in like measure, the other two together are within what the columns do show of L.
 *
 * With normal L and F, a control function narrows that, given enough rows. */
static enum dl_status doubt_f(struct exact_doubt *doubt, struct dl_estimate chosen,
                              const struct exact_effect *without, unsigned adjustments,
                              const struct exact_case *fitted, struct dl_error *error) {
    double spread = 0;
    if (spread_of_log_odds(&spread, fitted, error) != DL_OK) {
        return error->status;
    }
    double low = without->ate.low - without->unexplained * spread;
    double high = without->ate.high + without->unexplained * spread;
    if (exact_is_normal(&fitted->latents->forms[EXACT_M])) {
        struct exact_effect control;
        if (exact_plain_effect(&control, fitted, adjustments | EXACT_FOR_ANY_F, error) != DL_OK) {
            return error->status;
        }
        low = fmax(low, stretched(control.ate).low);
        high = fmin(high, stretched(control.ate).high);
    }
    allow(doubt, chosen, fmin(low, without->ate.low), fmax(high, without->ate.high));
    return DL_OK;
}

/* Settles F. `*effect` is the plain effect under verdict->adjustments, before and after. */
static enum dl_status identify_f(struct exact_verdict *verdict, struct exact_effect *effect,
                                 const struct exact_case *fitted, struct dl_error *error) {
    const struct exact_form *form = &fitted->latents->forms[EXACT_M];
    unsigned but_f = verdict->adjustments;
    struct exact_effect without = *effect;
    /* Normal L and F look the same however they are turned, so they cannot show which is which. */
    if (!exact_is_normal(form)) {
        struct exact_effect with;
        if (exact_plain_effect(&with, fitted, but_f | EXACT_FOR_F, error) != DL_OK) {
            return error->status;
        }
        if (stands(with.ate, without.ate)) {
            verdict->adjustments |= EXACT_FOR_F;
            *effect = with;
        }
        /* Classes show F by their clusters. A smooth shape shows it only by a faint curvature, and
         * small errors in the shape then pull F's effect towards 0 while the sandwich stays narrow.
         */
        if (exact_is_classes(form) && !is_weak(with.ate, without.ate)) {
            return DL_OK;
        }
    }
    return doubt_f(&verdict->of_f, effect->ate, &without, but_f, fitted, error);
}

static enum dl_status identify_z(struct exact_verdict *verdict, struct dl_estimate with,
                                 const struct exact_case *fitted, struct dl_error *error) {
    size_t proxies = fitted->grid->blocks[EXACT_Q].column_count;
    unsigned plainly = (verdict->adjustments & EXACT_FOR_F) | EXACT_FOR_PROXIES;
    struct exact_effect plain;
    if (exact_plain_effect(&plain, fitted, plainly, error) != DL_OK) {
        return error->status;
    }
    struct dl_estimate without = plain.ate;
    bool corrects = proxies > 1 && stands(with, without);
    verdict->z_is_weak = proxies < FEWEST_SURE_PROXIES || is_weak(with, without);
    verdict->adjustments = corrects ? verdict->adjustments : plainly;
    verdict->for_checks = proxies > 1 ? verdict->for_checks : plainly;
    if (verdict->z_is_weak) {
        allow(&verdict->of_z, corrects ? with : without, stretched(with).low, stretched(with).high);
    }
    /* Two proxies leave the roles all but untested, so plain adjustment remains possible. */
    if (corrects && proxies < FEWEST_SURE_PROXIES) {
        allow(&verdict->of_z, with, without.low, without.high);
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
    struct exact_effect effect;
    if (exact_plain_effect(&effect, fitted, verdict->adjustments, error) ||
        (exact_has_block(latents, EXACT_M) && identify_f(verdict, &effect, fitted, error))) {
        return error->status;
    }
    verdict->for_checks = verdict->adjustments;
    return exact_has_block(latents, EXACT_Q) ? identify_z(verdict, effect.ate, fitted, error)
                                             : DL_OK;
}

struct dl_estimate exact_allow_for_doubt(struct dl_estimate ate, struct dl_warnings *warnings,
                                         const struct exact_verdict *verdict) {
    if (verdict->z_is_weak) {
        dl_warn(warnings, "weakly_identified",
                "The proxies are too few or too noisy to pin down the hidden confounder, so the "
                "interval covers what they leave open.%s Three or more proxies that are well "
                "correlated would narrow it.",
                verdict->adjustments & EXACT_FOR_PROXIES
                    ? " The estimate takes them as free of noise."
                    : "");
    }
    if (verdict->of_f.below + verdict->of_f.above > WORTH_A_WARNING * (ate.high - ate.low)) {
        dl_warn(warnings, "weakly_identified",
                "These data can barely reveal M-bias, because they do not tell the hidden cause of "
                "the treatment from that of the outcome. The estimate %s, and the interval covers "
                "every amount that the data allow.",
                verdict->adjustments & EXACT_FOR_F ? "may correct for only part of it"
                                                   : "takes there to be none");
    }
    return dl_estimate_widened(ate, ate.low - verdict->of_z.below - verdict->of_f.below,
                               ate.high + verdict->of_z.above + verdict->of_f.above);
}
