#include "core/model/train.h"

#include "core/model/model.h"

#include <math.h>

enum dl_status dl_train_prepare(struct dl_study *study, struct dl_settings *settings,
                                const struct dl_profile *profile, struct dl_source source,
                                struct dl_error *error) {
    if (dl_study_create(study, &settings->roles, (uint64_t)settings->seed, profile, source,
                        error)) {
        return error->status;
    }
    const struct dl_method *method = settings->method;
    return method->check ? method->check(study, settings->options, error) : DL_OK;
}

static enum dl_status write_checkpoint(struct dl_buffer *checkpoint, const struct dl_study *study,
                                       const struct dl_settings *settings, const struct dl_fit *fit,
                                       struct dl_error *error) {
    double scale = study->schema.outcome.scale;
    /* A view: it borrows everything, and is not released. */
    struct dl_model model = {
        .settings = *settings,
        .schema = study->schema,
        .tensors = fit->tensors,
        .result = {.method = settings->method,
                   .ate = dl_estimate_scaled(fit->ate, scale),
                   .rows_used = study->rows,
                   .rows_treated = study->treated_rows,
                   .cross_checks = {{"raw_difference",
                                     dl_estimate_scaled(dl_raw_difference(study), scale)}},
                   .cross_check_count = 1,
                   .warnings = fit->warnings}};
    memcpy(model.settings.options, fit->options, sizeof fit->options);
    if (!isfinite(model.result.ate.value) || !dl_tensors_are_finite(&fit->tensors)) {
        return DL_FAIL(error, DL_INVALID, "diverged",
                       "The fit gave no finite result. Check the columns for extreme values.");
    }
    return dl_model_write(checkpoint, &model, error);
}

enum dl_status dl_train(struct dl_buffer *checkpoint, const struct dl_study *study,
                        const struct dl_settings *settings, const struct dl_host *host,
                        struct dl_error *error) {
    struct dl_fit fit = {0};
    memcpy(fit.options, settings->options, sizeof fit.options);
    dl_warnings_copy(&fit.warnings, &study->warnings);
    struct dl_run run;
    dl_run_start(&run, host, (uint64_t)settings->seed);
    enum dl_status status = settings->method->fit(&fit, study, &run, error);
    if (status == DL_STOPPED) {
        dl_run_save(&run);
    } else if (status == DL_OK) {
        status = write_checkpoint(checkpoint, study, settings, &fit, error);
    }
    dl_run_release(&run);
    dl_tensors_release(&fit.tensors);
    dl_warnings_release(&fit.warnings);
    return status;
}
