/* Jobs as clients see them. queue.h is the workers' side. See store.h for the conventions. */
#ifndef SERVER_STORE_JOBS_H
#define SERVER_STORE_JOBS_H

#include "core/model/settings.h"
#include "server/store/store.h"

/* All borrowed. */
struct job_draft {
    const char *name;     /* may be NULL */
    const char *refit_of; /* the id of the model that it checks, or NULL */
    const char *dataset_id;
    const struct dl_settings *settings;
    const struct dl_warnings *warnings;
    size_t memory_bytes;
    struct request_mark mark;
    struct id id; /* a new one; a replay replaces it */
};

/* DL_BUSY if `most_queued` are waiting already. */
enum dl_status job_create(json_t **job, struct db *db, struct job_draft *draft, size_t most_queued,
                          struct dl_error *error);

enum dl_status job_get(json_t **job, struct db *db, const char *id, struct dl_error *error);
enum dl_status job_list(json_t **jobs, struct db *db, struct page page, struct dl_error *error);

/* The newest jobs that check a model: {job_id, status, settings, model_id, ate}. */
enum dl_status job_list_refits(json_t **refits, struct db *db, const char *model_id, size_t limit,
                               struct dl_error *error);

/* For a job, or one of its events. */
bool job_has_ended(const json_t *job);

/* Leaves a job that has ended as it is. */
enum dl_status job_cancel(json_t **job, struct db *db, const char *id, struct dl_error *error);

/* Without `cascade`, the job must have ended, and its model stays. */
enum dl_status job_delete(struct db *db, const char *id, bool cascade, struct dl_error *error);

/* Up to `limit` events with ids beyond `after`, oldest first. `*ended` says that no more will come.
 */
enum dl_status job_list_events(json_t **events, bool *ended, struct db *db, const char *id,
                               int64_t after, size_t limit, struct dl_error *error);

/* The rest is for the files of store/. */

/* Fails the session with DL_BUSY unless the queue can take `count` more. */
void job_require_room(struct db_session *session, size_t count, size_t most_queued);

/* `comparison_id` and `waits_for` may be NULL. */
void job_insert(struct db_session *session, const struct job_draft *draft,
                const char *comparison_id, const char *waits_for);

/* The work of job_cancel and job_delete. They return blobs as job_end does. */
json_t *job_stop(struct db_session *session, const char *id);
json_t *job_remove(struct db_session *session, const char *id, bool cascade);

/* These two are for a job whose row the session has locked. */

/* Records the job's present status as an event, with `progress` if that is not NULL. */
void job_add_event(struct db_session *session, const char *id, const struct dl_progress *progress);

/* Gives a queued or running job its last status. `problem` may be NULL. Returns the blob that it
 * lets go of, for blob_end_and_discard. */
json_t *job_end(struct db_session *session, const char *id, const char *status,
                const json_t *problem);

#endif
