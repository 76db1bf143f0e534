#include "server/jobs/prepare.h"

#include "core/train/train.h"
#include "server/store/datasets.h"

enum dl_status job_prepare(struct prepared_job *job, struct db *db, const char *dataset_id,
                           json_t *settings, struct dl_error *error) {
    struct dl_profile profile = {0};
    struct blob_reader reader = {0};
    bool failed =
        dl_settings_from_json(&job->settings, settings, error) ||
        dataset_open(&profile, &reader, db, dataset_id, error) ||
        dl_train_prepare(&job->study, &job->settings, &profile, blob_source(&reader), error);
    dl_buffer_release(&reader.chunk);
    dl_profile_release(&profile);
    return failed ? error->status : DL_OK;
}

enum dl_status job_load_ids(struct dl_table *ids, struct db *db, const char *dataset_id,
                            const char *name, struct dl_error *error) {
    struct dl_profile profile = {0};
    struct blob_reader reader = {0};
    bool failed =
        name && (dataset_open(&profile, &reader, db, dataset_id, error) ||
                 dl_schema_create_table(ids, &(struct dl_schema){0}, name, profile.rows, error) ||
                 dl_load_csv(ids, &profile, blob_source(&reader), NULL, NULL, error));
    dl_buffer_release(&reader.chunk);
    dl_profile_release(&profile);
    return failed ? error->status : DL_OK;
}

void prepared_job_release(struct prepared_job *job) {
    dl_study_release(&job->study);
    dl_settings_release(&job->settings);
}
