#include "core/report/kept.h"

/* The slowest first, which balances the cores. */
static dl_keeper *const keepers[] = {dl_keep_reference, dl_keep_estimands, dl_keep_sensitivity,
                                     dl_keep_diagnostics};

struct keeping {
    const struct dl_fit *fit;
    const struct dl_study *study;
    const struct dl_host *host;
    struct dl_tensors kept[DL_COUNT(keepers)];
};

static enum dl_status run_keeper(size_t index, void *payload, struct dl_error *error) {
    struct keeping *keeping = payload;
    struct dl_arena arena = {0};
    enum dl_status status = keepers[index](&keeping->kept[index], &arena, keeping->fit,
                                           keeping->study, keeping->host, error);
    dl_arena_release(&arena);
    return status;
}

enum dl_status dl_reports_keep(struct dl_fit *fit, const struct dl_study *study,
                               const struct dl_host *host, struct dl_error *error) {
    if (fit->scores.count == 0) {
        return DL_OK;
    }
    struct keeping keeping = {.fit = fit, .study = study, .host = host};
    enum dl_status status =
        dl_parallel_for(host->cores, DL_COUNT(keepers), run_keeper, &keeping, error);
    for (size_t i = 0; i < DL_COUNT(keepers); i++) {
        status = status ? status : dl_tensors_add(&fit->tensors, "", &keeping.kept[i], error);
        dl_tensors_release(&keeping.kept[i]);
    }
    return status ? status
                  : DL_PUT_STRUCTS(&fit->tensors, DL_TERMS_TENSOR, &fit->scores.terms, 1, error);
}
