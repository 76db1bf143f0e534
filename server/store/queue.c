#include "server/store/queue.h"

#include "server/base/log.h"
#include "server/store/blobs.h"
#include "server/store/jobs.h"

/* Crashes under a job with no new snapshot between. From the first number on it runs alone, so that
 * it takes no other job down, and is not blamed for another. */
enum { SUSPECT_CRASHES = 3, MOST_CRASHES = 10 };

/* What a job takes of the budget $3. One that cannot fit is let in, to be failed with the reason.
 */
#define SHARE_OF_BUDGET "CASE WHEN crashes >= $4 OR memory_bytes > $3 THEN $3 ELSE memory_bytes END"

#define SELECT_CLAIMED "SELECT id FROM jobs WHERE id = $1 AND claim = $2"

static const char LOST[] = "claim_lost";

static void require_claim(struct db_session *session, const char *sql, const struct claim *claim) {
    json_t *held =
        db_row(session, sql, DB_ARGS(db_text(claim->job.text), db_text(claim->token.text)));
    if (!held && session->status == DL_OK) {
        session->status = DL_FAIL(session->error, DL_STOPPED, LOST,
                                  "The job was cancelled, deleted or given to another worker.");
    }
    json_decref(held);
}

/* Begins a session that has failed already if the claim no longer holds. */
static struct db_session begin_claimed(struct db *db, enum db_access access,
                                       const struct claim *claim, struct dl_error *error) {
    struct db_session session = db_begin(db, access, error);
    require_claim(&session, access == DB_READ ? SELECT_CLAIMED : SELECT_CLAIMED " FOR UPDATE",
                  claim);
    return session;
}

enum dl_status queue_claim(json_t **job, struct claim *claim, struct db *db, size_t room,
                           size_t budget, struct dl_error *error) {
    struct timestamp now = timestamp_now();
    struct id token = id_create("claim");
    struct db_session session = db_begin(db, DB_WRITE_LAZY, error);
    json_t *row = db_row(
        &session,
        "UPDATE jobs SET status = 'running', attempt = attempt + 1, claim = $5,"
        " expires_at = CLOCK_SECONDS + $6, started_at = coalesce(started_at, $1)"
        " WHERE id = (SELECT id FROM jobs WHERE status = 'queued' AND waits_for IS NULL"
        " ORDER BY sequence LIMIT 1 FOR UPDATE SKIP LOCKED)"
        " AND " SHARE_OF_BUDGET " <= $2 RETURNING id, attempt, dataset_id, name,"
        " settings_json, warnings_json, seconds, comparison_id, " SHARE_OF_BUDGET
        " AS memory_bytes",
        DB_ARGS(db_text(now.text), db_integer((int64_t)room), db_integer((int64_t)budget),
                db_integer(SUSPECT_CRASHES), db_text(token.text), db_real(db_lease_seconds(db))));
    if (row) {
        *claim =
            (struct claim){id_of(db_string_of(row, "id")), token, db_integer_of(row, "attempt")};
        job_add_event(&session, claim->job.text, NULL);
    }
    return store_return(job, row, &session);
}

bool queue_is_lost(const struct dl_error *error) {
    return strcmp(error->code, LOST) == 0;
}

enum dl_status queue_check(struct db *db, const struct claim *claim, struct dl_error *error) {
    struct db_session session = begin_claimed(db, DB_READ, claim, error);
    return db_end(&session);
}

/* Waiting for one job's lock could cost the process its other leases. The lock is most often that
 * of queue_report, which renews too. */
enum dl_status queue_renew(struct db *db, const struct claim *claim, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE_LAZY, error);
    db_run(&session,
           "UPDATE jobs SET expires_at = CLOCK_SECONDS + $3"
           " WHERE id IN (" SELECT_CLAIMED " FOR UPDATE SKIP LOCKED)",
           DB_ARGS(db_text(claim->job.text), db_text(claim->token.text),
                   db_real(db_lease_seconds(db))));
    require_claim(&session, SELECT_CLAIMED, claim);
    return db_end(&session);
}

enum dl_status queue_report(struct db *db, const struct claim *claim, double fraction,
                            double seconds, const struct dl_progress *events, size_t count,
                            struct dl_error *error) {
    struct db_session session = begin_claimed(db, DB_WRITE_LAZY, claim, error);
    for (size_t i = 0; i < count; i++) {
        job_add_event(&session, claim->job.text, &events[i]);
    }
    db_run(&session,
           "UPDATE jobs SET progress = CASE WHEN progress < $2 THEN $2 ELSE progress END,"
           " seconds = $3, expires_at = CLOCK_SECONDS + $4 WHERE id = $1",
           DB_ARGS(db_text(claim->job.text), db_real(fraction), db_real(seconds),
                   db_real(db_lease_seconds(db))));
    return db_end(&session);
}

static json_t *snapshot_of(struct db_session *session, const struct claim *claim) {
    return db_row(session, "SELECT snapshot_blob FROM jobs WHERE id = $1",
                  DB_ARGS(db_text(claim->job.text)));
}

enum dl_status queue_save_snapshot(struct db *db, const struct claim *claim,
                                   struct dl_text snapshot, struct dl_error *error) {
    struct blob_draft blob = blob_begin();
    json_t *previous = NULL;
    enum dl_status status = blob_append(db, &blob, snapshot, error);
    if (status == DL_OK) {
        struct db_session session = begin_claimed(db, DB_WRITE_LAZY, claim, error);
        previous = snapshot_of(&session, claim);
        db_run(&session, "UPDATE jobs SET snapshot_blob = $2, crashes = 0 WHERE id = $1",
               DB_ARGS(db_text(claim->job.text), blob_adopt(&session, &blob)));
        blob_release(&session, db_string_of(previous, "snapshot_blob"));
        status = db_end(&session);
    }
    if (status == DL_OK) {
        blob_discard(db, db_string_of(previous, "snapshot_blob"));
    } else {
        blob_abandon(db, &blob);
    }
    json_decref(previous);
    return status;
}

static enum dl_status hand_to(struct db *db, const struct claim *claim, const char *follower,
                              struct dl_text snapshot, struct dl_error *error) {
    struct blob_draft blob = blob_begin();
    json_t *waiting = NULL;
    enum dl_status status = blob_append(db, &blob, snapshot, error);
    if (status == DL_OK) {
        struct db_session session = begin_claimed(db, DB_WRITE_LAZY, claim, error);
        waiting =
            db_row(&session,
                   "UPDATE jobs SET snapshot_blob = $3, waits_for = NULL WHERE id = $2"
                   " AND waits_for = $1 AND status = 'queued' RETURNING id",
                   DB_ARGS(db_text(claim->job.text), db_text(follower), db_text(blob.id.text)));
        if (waiting) {
            blob_adopt(&session, &blob);
            db_announce(&session, TOPIC_READY);
        }
        status = db_end(&session);
    }
    if (status != DL_OK || !waiting) {
        blob_abandon(db, &blob);
    }
    json_decref(waiting);
    return status;
}

enum dl_status queue_hand_over(struct db *db, const struct claim *claim, struct dl_text snapshot,
                               struct dl_error *error) {
    struct db_session session = begin_claimed(db, DB_READ, claim, error);
    json_t *followers =
        db_rows(&session,
                "SELECT id FROM jobs WHERE waits_for = $1 AND status = 'queued' ORDER BY sequence",
                DB_ARGS(db_text(claim->job.text)));
    enum dl_status status = db_end(&session);
    for (size_t i = 0; status == DL_OK && i < json_array_size(followers); i++) {
        status =
            hand_to(db, claim, db_string_of(json_array_get(followers, i), "id"), snapshot, error);
    }
    json_decref(followers);
    return status;
}

enum dl_status queue_load_snapshot(struct dl_buffer *snapshot, struct db *db,
                                   const struct claim *claim, struct dl_error *error) {
    struct db_session session = begin_claimed(db, DB_READ, claim, error);
    json_t *row = snapshot_of(&session, claim);
    blob_get(snapshot, &session, db_string_of(row, "snapshot_blob"));
    json_decref(row);
    return db_end(&session);
}

enum dl_status queue_succeed(struct db *db, const struct claim *claim,
                             const struct model_draft *draft, struct dl_error *error) {
    struct model_blobs blobs;
    enum dl_status status = model_put_blobs(&blobs, db, draft, error);
    if (status == DL_OK) {
        struct db_session session = begin_claimed(db, DB_WRITE_BESIDE, claim, error);
        model_insert(&session, draft, &blobs, claim->job.text);
        /* The model's settings include those that the method chose. */
        db_run(
            &session,
            "UPDATE jobs SET progress = 1,"
            " settings_json = (SELECT settings_json FROM models WHERE job_id = $1) WHERE id = $1",
            DB_ARGS(db_text(claim->job.text)));
        status =
            blob_end_and_discard(&session, job_end(&session, claim->job.text, "succeeded", NULL));
    }
    if (status != DL_OK) {
        model_abandon_blobs(db, &blobs);
    }
    return status;
}

enum dl_status queue_fail(struct db *db, const struct claim *claim, const struct dl_error *cause,
                          struct dl_error *error) {
    json_t *problem = json_pack("{ss ss}", "code", cause->code, "detail", cause->detail);
    if (!problem) {
        return dl_fail_memory(error);
    }
    struct db_session session = begin_claimed(db, DB_WRITE_BESIDE, claim, error);
    json_t *blobs = job_end(&session, claim->job.text, "failed", problem);
    json_decref(problem);
    return blob_end_and_discard(&session, blobs);
}

static void put_back(struct db_session *session, const char *id) {
    db_run(session,
           "UPDATE jobs SET status = 'queued', claim = NULL, expires_at = NULL WHERE id = $1",
           DB_ARGS(db_text(id)));
    job_add_event(session, id, NULL);
    db_announce(session, TOPIC_READY);
}

enum dl_status queue_release(struct db *db, const struct claim *claim, struct dl_error *error) {
    struct db_session session = begin_claimed(db, DB_WRITE_BESIDE, claim, error);
    put_back(&session, claim->job.text);
    return db_end(&session);
}

/* Its snapshot is left for the sweep. */
static void fail_crasher(struct db_session *session, const char *id) {
    json_t *problem = json_pack(
        "{ss so}", "code", "crash_loop", "detail",
        json_sprintf("The server died under this job %d times without its getting further. "
                     "It most likely ran out of memory. Name fewer columns, or lower "
                     "--memory-budget to what the machine can give.",
                     MOST_CRASHES));
    if (!problem && session->status == DL_OK) {
        session->status = dl_fail_memory(session->error);
    }
    json_t *blobs = job_end(session, id, "failed", problem);
    blob_release(session, db_string_of(json_array_get(blobs, 0), "snapshot_blob"));
    json_decref(blobs);
    json_decref(problem);
}

enum dl_status queue_recover(struct db *db, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE_BESIDE, error);
    json_t *jobs = db_rows(&session,
                           "UPDATE jobs SET crashes = crashes + 1 WHERE id IN (SELECT id FROM jobs"
                           " WHERE status = 'running' AND expires_at <= CLOCK_SECONDS"
                           " FOR UPDATE SKIP LOCKED) RETURNING id, crashes",
                           DB_NO_ARGS);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (db_integer_of(job, "crashes") < MOST_CRASHES) {
            put_back(&session, db_string_of(job, "id"));
        } else {
            fail_crasher(&session, db_string_of(job, "id"));
        }
    }
    enum dl_status status = db_end(&session);
    for (size_t i = 0; status == DL_OK && i < json_array_size(jobs); i++) {
        log_event("warning", "job_recovered", json_incref(json_array_get(jobs, i)));
    }
    json_decref(jobs);
    return status;
}
