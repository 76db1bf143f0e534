/* From a stored dataset and a job's settings to the rows that it trains on. Any thread may call. */
#ifndef SERVER_JOBS_PREPARE_H
#define SERVER_JOBS_PREPARE_H

#include "core/model/settings.h"
#include "server/store/store.h"

/* Starts zeroed. */
struct prepared_job {
    struct dl_settings settings;
    struct dl_study study;
};

/* Both accepting a job and running it go through here, so what was accepted can run. The caller
 * releases `job` either way. */
enum dl_status job_prepare(struct prepared_job *job, struct db *db, const char *dataset_id,
                           json_t *settings, struct dl_error *error);

/* Fills a zeroed table with the dataset's column `name` as it was typed, or with no column if that
 * is NULL. The caller releases the table either way. */
enum dl_status job_load_ids(struct dl_table *ids, struct db *db, const char *dataset_id,
                            const char *name, struct dl_error *error);

void prepared_job_release(struct prepared_job *job);

#endif
