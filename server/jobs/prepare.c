#include "server/jobs/prepare.h"

#include "core/train/rest.h"
#include "core/train/train.h"
#include "server/store/datasets.h"

enum dl_status job_measure(struct dl_needs *needs, const struct dl_settings *settings,
                           const struct dl_profile *profile, size_t budget, struct dl_cores *cores,
                           struct dl_error *error) {
    *needs = dl_job_needs(settings, profile, (size_t)cores->total);
    if (needs->in_all > budget) {
        return DL_FAIL(error, DL_INVALID, "job_too_large",
                       "This job would need about %zu MB, and all jobs together may have %zu MB. "
                       "Name fewer columns, set subset to a share of the rows, or give the server "
                       "more memory or fewer --cores.",
                       needs->in_all / 1000000, budget / 1000000);
    }
    return DL_OK;
}

enum dl_status job_plan(struct prepared_job *job, struct db *db, const char *dataset_id,
                        json_t *settings, size_t budget, struct dl_cores *cores,
                        struct dl_error *error) {
    job->cores = cores;
    bool failed = dl_settings_from_json(&job->settings, settings, error) ||
                  dataset_open(&job->profile, &job->reader, db, dataset_id, error) ||
                  dl_resolve_rest(&job->settings, &job->study.warnings, &job->profile, error) ||
                  job_measure(&job->needs, &job->settings, &job->profile, budget, cores, error);
    return failed ? error->status : DL_OK;
}

enum dl_status job_prepare(struct prepared_job *job, struct dl_error *error) {
    struct dl_source source = blob_source(&job->reader);
    source.cores = job->cores;
    return dl_train_prepare(&job->study, &job->settings, &job->profile, source, error);
}

enum dl_status job_load_ids(struct dl_table *ids, struct db *db, const char *dataset_id,
                            const char *name, struct dl_error *error) {
    struct dl_profile profile = {0};
    struct blob_reader reader = {0};
    bool failed =
        name && (dataset_open(&profile, &reader, db, dataset_id, error) ||
                 dl_schema_create_table(ids, &(struct dl_schema){0}, name, profile.rows, error) ||
                 dl_load_csv(ids, &profile, blob_source(&reader), error));
    dl_buffer_release(&reader.chunk);
    dl_profile_release(&profile);
    return failed ? error->status : DL_OK;
}

void prepared_job_release(struct prepared_job *job) {
    dl_buffer_release(&job->reader.chunk);
    dl_profile_release(&job->profile);
    dl_study_release(&job->study);
    dl_settings_release(&job->settings);
}
