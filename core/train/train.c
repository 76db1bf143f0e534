#include "core/train/train.h"

#include "core/methods/cross_checks.h"
#include "core/model/model.h"
#include "core/report/kept.h"
#include "core/train/leaks.h"
#include "core/train/rest.h"

#include <math.h>

/* Of the progress bar. The cross-checks and the reports take the rest. */
static const double METHOD_SHARE = 0.95;

static enum dl_status check_design(const struct dl_settings *settings, struct dl_error *error) {
    const struct dl_method *method = settings->method;
    if ((settings->roles.weights || settings->roles.cluster) && !method->takes_design) {
        dl_error_set(
            error, DL_INVALID, "design_not_supported",
            "The method %s cannot honour weights or clusters. The default method, auto, can.",
            method->name);
        return dl_error_at_key(error, settings->roles.weights ? "weights" : "cluster");
    }
    return DL_OK;
}

enum dl_status dl_train_admit(const struct dl_study *study, const struct dl_settings *settings,
                              struct dl_error *error) {
    const struct dl_method *method = settings->method;
    if (check_design(settings, error) != DL_OK) {
        return error->status;
    }
    return method->check ? method->check(study, settings->options, error) : DL_OK;
}

enum dl_status dl_train_prepare(struct dl_study *study, struct dl_settings *settings,
                                const struct dl_profile *profile, struct dl_source source,
                                struct dl_error *error) {
    /* The first refusal needs no row, so it does not wait for them. */
    if (check_design(settings, error) ||
        dl_resolve_rest(settings, &study->warnings, profile, error) ||
        dl_study_create(study, &settings->roles, (uint64_t)settings->seed, profile, source,
                        error) ||
        dl_find_leaks(study, error)) {
        return error->status;
    }
    if (settings->has_options_of) {
        dl_warn(&study->warnings, "options_ignored",
                "The method %s takes no options, so those given were ignored. To use them, set "
                "method to %s.",
                settings->method->name, settings->has_options_of->name);
    }
    return dl_train_admit(study, settings, error);
}

static enum dl_status write_checkpoint(struct dl_buffer *checkpoint, const struct dl_study *study,
                                       const struct dl_settings *settings, const struct dl_fit *fit,
                                       struct dl_error *error) {
    double scale = study->schema.outcome.scale;
    /* A view: it borrows everything, and is not released. */
    struct dl_model model = {.settings = *settings,
                             .schema = study->schema,
                             .tensors = fit->tensors,
                             .result = {.method = fit->method,
                                        .ate = dl_estimate_scaled(fit->ate, scale),
                                        .rows_used = study->rows,
                                        .rows_treated = study->treated_rows,
                                        .cross_checks = fit->cross_checks,
                                        .warnings = fit->warnings}};
    for (size_t i = 0; i < fit->cross_checks.count; i++) {
        model.result.cross_checks.items[i].ate =
            dl_estimate_scaled(fit->cross_checks.items[i].ate, scale);
    }
    memcpy(model.settings.options, fit->options, sizeof fit->options);
    if (!isfinite(model.result.ate.value) || !dl_tensors_are_finite(&fit->tensors)) {
        return DL_FAIL(error, DL_INVALID, "diverged",
                       "The fit gave no finite result. Check the columns for extreme values.");
    }
    return dl_model_write(checkpoint, &model, error);
}

enum dl_status dl_train(struct dl_buffer *checkpoint, struct dl_scores *scores,
                        const struct dl_study *study, const struct dl_settings *settings,
                        const struct dl_host *host, struct dl_error *error) {
    struct dl_fit fit = {.method = settings->method};
    memcpy(fit.options, settings->options, sizeof fit.options);
    dl_warnings_copy(&fit.warnings, &study->warnings);
    struct dl_run run;
    dl_run_start(&run, host, (uint64_t)settings->seed);
    dl_run_begin_part(&run, METHOD_SHARE);
    enum dl_status status = settings->method->fit(&fit, study, &run, error);
    if (status == DL_OK) {
        dl_run_begin_part(&run, 1);
        status = dl_cross_check(&fit, study, &run, error);
    }
    if (status == DL_OK && isfinite(fit.ate.value) && dl_tensors_are_finite(&fit.tensors)) {
        status = dl_reports_keep(&fit, study, host, error);
    }
    if (status == DL_STOPPED) {
        dl_run_save(&run);
    } else if (status == DL_OK) {
        status = write_checkpoint(checkpoint, study, settings, &fit, error);
    }
    dl_run_release(&run);
    if (status == DL_OK && scores) {
        *scores = fit.scores;
        fit.scores = (struct dl_scores){0};
    }
    dl_fit_release(&fit);
    return status;
}
