#include "server/store/comparisons.h"

#include "server/store/blobs.h"

#define SELECT_COMPARISONS                                                                         \
    "SELECT comparison_id AS id, min(dataset_id) AS dataset_id, CASE"                              \
    " WHEN count(*) FILTER (WHERE status <> 'queued') = 0 THEN 'queued'"                           \
    " WHEN count(*) FILTER (WHERE status IN ('queued', 'running')) > 0 THEN 'running'"             \
    " WHEN count(*) FILTER (WHERE status = 'cancelled') > 0 THEN 'cancelled'"                      \
    " WHEN count(*) FILTER (WHERE status = 'failed') > 0 THEN 'failed'"                            \
    " ELSE 'succeeded' END AS status, avg(progress) AS progress, count(*) AS jobs,"                \
    " min(created_at) AS created_at, min(settings_json) AS settings_json FROM jobs"

/* Of one job's settings, keeps what names the question that they all ask. */
static json_t *summarise(json_t *row) {
    const json_t *settings = json_object_get(row, "settings");
    dl_json_merge(&row, json_pack("{ss ss}", "treatment", db_string_of(settings, "treatment"),
                                  "outcome", db_string_of(settings, "outcome")));
    json_object_del(row, "settings");
    return row;
}

static json_t *require_comparison(struct db_session *session, const char *id) {
    return store_require(session, "comparison",
                         SELECT_COMPARISONS " WHERE comparison_id = $1 GROUP BY comparison_id", id);
}

static json_t *require_jobs(struct db_session *session, const char *id) {
    json_decref(require_comparison(session, id));
    return db_rows(session, "SELECT id FROM jobs WHERE comparison_id = $1 ORDER BY sequence",
                   DB_ARGS(db_text(id)));
}

static const char *leader_of(const struct job_draft *drafts, size_t index) {
    const char *stage = drafts[index].settings->method->first_stage;
    for (size_t i = 0; stage && i < index; i++) {
        const char *other = drafts[i].settings->method->first_stage;
        if (other && strcmp(other, stage) == 0) {
            return drafts[i].id.text;
        }
    }
    return NULL;
}

enum dl_status comparison_create(struct id *id, struct db *db, struct job_draft *drafts,
                                 size_t count, size_t most_queued, struct dl_error *error) {
    *id = id_create("cmp");
    struct db_session session = db_begin(db, DB_WRITE, error);
    store_find_twin(id, &drafts->mark, &session,
                    "SELECT coalesce(comparison_id, id) AS id, request_hash FROM jobs"
                    " WHERE request_key = $1");
    if (!drafts->mark.is_replay) {
        job_require_room(&session, count, most_queued);
        for (size_t i = 0; i < count; i++) {
            job_insert(&session, &drafts[i], id->text, leader_of(drafts, i));
        }
    }
    return db_end(&session);
}

enum dl_status comparison_get(json_t **comparison, struct db *db, const char *id,
                              struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *row = summarise(require_comparison(&session, id));
    dl_json_set(&row, "data",
                db_rows(&session,
                        "SELECT jobs.id AS job_id, status, progress, models.id AS model_id,"
                        " jobs.settings_json AS settings_json, ate_json, error_json FROM jobs"
                        " LEFT JOIN models ON models.job_id = jobs.id WHERE comparison_id = $1"
                        " ORDER BY jobs.sequence",
                        DB_ARGS(db_text(id))));
    if (store_return(comparison, row, &session) != DL_OK) {
        return error->status;
    }
    return row ? DL_OK : dl_fail_memory(error);
}

enum dl_status comparison_list(json_t **comparisons, struct db *db, struct page page,
                               struct dl_error *error) {
    json_t *rows = NULL;
    if (store_list(&rows, db,
                   SELECT_COMPARISONS " WHERE comparison_id < $1 GROUP BY comparison_id"
                                      " ORDER BY comparison_id DESC LIMIT $2",
                   page, error) != DL_OK) {
        return error->status;
    }
    *comparisons = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        dl_json_append(comparisons, summarise(json_incref(json_array_get(rows, i))));
    }
    json_decref(rows);
    return *comparisons ? DL_OK : dl_fail_memory(error);
}

static enum dl_status withdraw(struct db *db, const char *id, bool deletes, bool cascade,
                               struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE, error);
    json_t *jobs = require_jobs(&session, id);
    json_t *blobs = json_array();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const char *job = db_string_of(json_array_get(jobs, i), "id");
        json_t *more = deletes ? job_remove(&session, job, cascade) : job_stop(&session, job);
        if (more && json_array_extend(blobs, more) != 0 && session.status == DL_OK) {
            session.status = dl_fail_memory(error);
        }
        json_decref(more);
    }
    json_decref(jobs);
    return blob_end_and_discard(&session, blobs);
}

enum dl_status comparison_cancel(struct db *db, const char *id, struct dl_error *error) {
    return withdraw(db, id, false, false, error);
}

enum dl_status comparison_delete(struct db *db, const char *id, bool cascade,
                                 struct dl_error *error) {
    return withdraw(db, id, true, cascade, error);
}
