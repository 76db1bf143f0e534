#include "server/store/jobs.h"

#include "server/base/log.h"
#include "server/store/models.h"

#include <math.h>

#define SELECT_JOBS                                                                                \
    "SELECT id, name, status, progress,"                                                           \
    " (SELECT id FROM models WHERE job_id = jobs.id) AS model_id, error_json, dataset_id,"         \
    " refit_of, settings_json AS fields, warnings_json, created_at, started_at, finished_at,"      \
    " comparison_id, memory_bytes FROM jobs"

static json_t *require_job(struct db_session *session, const char *id) {
    return store_require(session, "job", SELECT_JOBS " WHERE id = $1", id);
}

#define SELECT_STATUS "SELECT status FROM jobs WHERE id = $1"

/* Also fails the session if there is no such job. `sql` is SELECT_STATUS, perhaps with a lock. */
static bool require_has_ended(struct db_session *session, const char *sql, const char *id) {
    json_t *job = store_require(session, "job", sql, id);
    bool ended = job_has_ended(job);
    json_decref(job);
    return ended;
}

bool job_has_ended(const json_t *job) {
    const char *status = db_string_of(job, "status");
    return status && strcmp(status, "queued") != 0 && strcmp(status, "running") != 0;
}

void job_add_event(struct db_session *session, const char *id, const struct dl_progress *progress) {
    struct timestamp now = timestamp_now();
    struct dl_progress facts = progress ? *progress : (struct dl_progress){0, NULL, 0, NAN, NAN};
    db_run(session,
           "INSERT INTO job_events"
           " (job_id, id, created_at, status, progress, stage, step, loss, held_out_loss)"
           " SELECT id, (SELECT coalesce(max(id), 0) + 1 FROM job_events WHERE job_id = $1), $2,"
           " status, CASE WHEN $3 > progress THEN $3 ELSE progress END, $4, nullif($5, 0), $6, $7"
           " FROM jobs WHERE id = $1",
           DB_ARGS(db_text(id), db_text(now.text), db_real(facts.fraction), db_text(facts.stage),
                   db_integer((int64_t)facts.step), db_real(facts.loss),
                   db_real(facts.held_out_loss)));
    /* There each piece of news wakes every process, which would cost the square of their number. */
    if (!db_is_shared(session->db)) {
        db_announce(session, id);
    }
}

json_t *job_end(struct db_session *session, const char *id, const char *status,
                const json_t *problem) {
    struct timestamp now = timestamp_now();
    json_t *blobs =
        db_rows(session, "SELECT snapshot_blob FROM jobs WHERE id = $1", DB_ARGS(db_text(id)));
    db_run(session,
           "UPDATE jobs SET status = $2, error_json = $3, finished_at = $4, snapshot_blob = NULL,"
           " claim = NULL, expires_at = NULL WHERE id = $1",
           DB_ARGS(db_text(id), db_text(status), problem ? db_json(problem) : db_text(NULL),
                   db_text(now.text)));
    json_t *follower =
        db_row(session, "UPDATE jobs SET waits_for = NULL WHERE waits_for = $1 RETURNING id",
               DB_ARGS(db_text(id)));
    if (follower) {
        db_announce(session, TOPIC_READY);
    }
    json_decref(follower);
    job_add_event(session, id, NULL);
    db_announce(session, id);
    return blobs;
}

void job_require_room(struct db_session *session, size_t count, size_t most_queued) {
    int64_t queued =
        db_number(session, "SELECT count(*) AS queued FROM jobs WHERE status = 'queued'", "queued");
    if (session->status == DL_OK && (size_t)queued + count > most_queued) {
        session->status = DL_FAIL(session->error, DL_BUSY, "queue_full",
                                  "At most %zu jobs may wait, and this would make more. Try again "
                                  "later, or cancel some.",
                                  most_queued);
    }
}

void job_insert(struct db_session *session, const struct job_draft *draft,
                const char *comparison_id, const char *waits_for) {
    const char *id = draft->id.text;
    struct timestamp now = timestamp_now();
    json_t *settings = dl_settings_to_json(draft->settings);
    json_t *warnings = dl_warnings_to_json(draft->warnings);
    json_decref(store_require(session, "dataset", "SELECT id FROM datasets WHERE id = $1",
                              draft->dataset_id));
    db_run(session,
           "INSERT INTO jobs (id, name, dataset_id, status, created_at, settings_json,"
           " warnings_json, refit_of, memory_bytes, request_key, request_hash, comparison_id,"
           " waits_for)"
           " VALUES ($1, $2, $3, 'queued', $4, $5, $6, (SELECT id FROM models WHERE id = $7), $8,"
           " $9, $10, $11, $12)",
           DB_ARGS(db_text(id), db_text(draft->name), db_text(draft->dataset_id), db_text(now.text),
                   db_json(settings), db_json(warnings), db_text(draft->refit_of),
                   db_integer((int64_t)draft->memory_bytes), MARK_ARGS(&draft->mark),
                   db_text(comparison_id), db_text(waits_for)));
    json_decref(settings);
    json_decref(warnings);
    job_add_event(session, id, NULL);
    db_announce(session, TOPIC_READY);
}

enum dl_status job_create(json_t **job, struct db *db, struct job_draft *draft, size_t most_queued,
                          struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE, error);
    store_find_twin(&draft->id, &draft->mark, &session,
                    "SELECT id, request_hash FROM jobs WHERE request_key = $1");
    if (!draft->mark.is_replay) {
        job_require_room(&session, 1, most_queued);
        job_insert(&session, draft, NULL, NULL);
    }
    return store_return(job, require_job(&session, draft->id.text), &session);
}

enum dl_status job_get(json_t **job, struct db *db, const char *id, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    return store_return(job, require_job(&session, id), &session);
}

enum dl_status job_list(json_t **jobs, struct db *db, struct page page, struct dl_error *error) {
    return store_list(jobs, db, SELECT_JOBS " WHERE id < $1 ORDER BY id DESC LIMIT $2", page,
                      error);
}

enum dl_status job_list_refits(json_t **refits, struct db *db, const char *model_id, size_t limit,
                               struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *rows = db_rows(&session,
                           "SELECT jobs.id AS job_id, status, jobs.settings_json AS settings_json,"
                           " models.id AS model_id, ate_json FROM jobs"
                           " LEFT JOIN models ON models.job_id = jobs.id WHERE refit_of = $1"
                           " ORDER BY jobs.sequence DESC LIMIT $2",
                           DB_ARGS(db_text(model_id), db_integer((int64_t)limit)));
    return store_return(refits, rows, &session);
}

json_t *job_stop(struct db_session *session, const char *id) {
    db_announce(session, TOPIC_WITHDRAWN);
    return require_has_ended(session, SELECT_STATUS " FOR UPDATE", id)
               ? NULL
               : job_end(session, id, "cancelled", NULL);
}

enum dl_status job_cancel(json_t **job, struct db *db, const char *id, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE, error);
    if (blob_end_and_discard(&session, job_stop(&session, id)) != DL_OK) {
        return error->status;
    }
    return job_get(job, db, id, error);
}

json_t *job_remove(struct db_session *session, const char *id, bool cascade) {
    db_announce(session, TOPIC_WITHDRAWN);
    if (!require_has_ended(session, SELECT_STATUS " FOR UPDATE", id) && !cascade &&
        session->status == DL_OK) {
        session->status = DL_FAIL(session->error, DL_CONFLICT, "in_use",
                                  "%s has not ended. Cancel it first, or add cascade=true.", id);
    }
    json_t *model =
        db_row(session, "SELECT id FROM models WHERE job_id = $1", DB_ARGS(db_text(id)));
    json_t *blobs = model_remove(session, cascade ? db_string_of(model, "id") : NULL);
    json_decref(model);
    json_t *snapshot = db_row(session, "DELETE FROM jobs WHERE id = $1 RETURNING snapshot_blob",
                              DB_ARGS(db_text(id)));
    dl_json_append(&blobs, snapshot);
    if (!blobs && session->status == DL_OK) {
        session->status = dl_fail_memory(session->error);
    }
    return blobs;
}

enum dl_status job_delete(struct db *db, const char *id, bool cascade, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE, error);
    return blob_end_and_discard(&session, job_remove(&session, id, cascade));
}

enum dl_status job_list_events(json_t **events, bool *ended, struct db *db, const char *id,
                               int64_t after, size_t limit, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    *ended = require_has_ended(&session, SELECT_STATUS, id);
    json_t *rows = db_rows(&session,
                           "SELECT id, created_at, status, progress, stage, step, loss,"
                           " held_out_loss FROM job_events WHERE job_id = $1 AND id > $2"
                           " ORDER BY id LIMIT $3",
                           DB_ARGS(db_text(id), db_integer(after), db_integer((int64_t)limit)));
    return store_return(events, rows, &session);
}
