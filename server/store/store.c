#include "server/store/store.h"

#include "server/base/embedded.h"
#include "server/store/blobs.h"
#include "server/store/queue.h"

#include <assert.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

enum { MAX_MIGRATIONS = 256 };

enum dl_status store_recover(struct db *db, struct dl_error *error) {
    return queue_recover(db, error) || blob_sweep(db, error) ? error->status : DL_OK;
}

enum dl_status store_open(struct db **db, const struct db_options *options,
                          struct dl_error *error) {
    const char *scripts[MAX_MIGRATIONS];
    size_t count = 0;
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        struct dl_text path = dl_text_of(file->path);
        if (dl_text_strip_prefix(&path, "migrations/")) {
            assert(count < MAX_MIGRATIONS);
            scripts[count++] = file->content.bytes;
        }
    }
    *db = NULL;
    if (db_open(db, options, (struct db_schema){scripts, count}, error) ||
        store_recover(*db, error)) {
        db_close(*db);
        *db = NULL;
        return error->status;
    }
    return DL_OK;
}

struct id id_create(const char *prefix) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t microseconds = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    uint64_t chance = 0;
    randombytes_buf(&chance, sizeof chance);
    struct id id;
    snprintf(id.text, sizeof id.text, "%s_%014" PRIx64 "%012" PRIx64, prefix, microseconds,
             chance >> 16);
    return id;
}

struct id id_of(const char *text) {
    struct id id;
    dl_text_copy(id.text, sizeof id.text, dl_text_of(text ? text : ""));
    return id;
}

enum dl_status store_count(json_t **counts, struct db *db, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *row = db_row(&session,
                         "SELECT (SELECT count(*) FROM datasets) AS datasets,"
                         " (SELECT count(*) FROM models) AS models,"
                         " count(*) FILTER (WHERE status = 'queued') AS queued,"
                         " count(*) FILTER (WHERE status = 'running') AS running,"
                         " count(*) FILTER (WHERE status = 'succeeded') AS succeeded,"
                         " count(*) FILTER (WHERE status = 'failed') AS failed,"
                         " count(*) FILTER (WHERE status = 'cancelled') AS cancelled,"
                         " min(created_at) FILTER (WHERE status = 'queued') AS oldest_queued_at,"
                         " min(started_at) FILTER (WHERE status = 'running') AS oldest_running_at,"
                         " max(finished_at) FILTER (WHERE status = 'failed') AS last_failed_at"
                         " FROM jobs",
                         DB_NO_ARGS);
    return store_return(counts, row, &session);
}

json_t *store_require(struct db_session *session, const char *kind, const char *sql,
                      const char *id) {
    json_t *row = db_row(session, sql, DB_ARGS(db_text(id)));
    if (!row && session->status == DL_OK) {
        session->status = DL_FAIL(session->error, DL_NOT_FOUND, "not_found",
                                  "There is no %s \"%.*s\". GET /v1/%ss lists them.", kind,
                                  dl_text_excerpt(dl_text_of(id)), id, kind);
    }
    return row;
}

enum dl_status store_return(json_t **out, json_t *json, struct db_session *session) {
    if (db_end(session) != DL_OK) {
        json_decref(json);
        json = NULL;
    }
    *out = json;
    return session->status;
}

enum dl_status store_list(json_t **rows, struct db *db, const char *sql, struct page page,
                          struct dl_error *error) {
    static const char above_every_id[] = "z";
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *found = db_rows(&session, sql,
                            DB_ARGS(db_text(page.after ? page.after : above_every_id),
                                    db_integer((int64_t)page.limit)));
    return store_return(rows, found, &session);
}

void store_find_twin(struct id *id, struct request_mark *mark, struct db_session *session,
                     const char *sql) {
    json_t *twin = *mark->key ? db_row(session, sql, DB_ARGS(db_text(mark->key))) : NULL;
    if (twin && strcmp(db_string_of(twin, "request_hash"), mark->hash) != 0) {
        session->status = DL_FAIL(session->error, DL_INVALID, "idempotency_key_reused",
                                  "This Idempotency-Key created %s from a different request. Use a "
                                  "new key for each new request.",
                                  db_string_of(twin, "id"));
    } else if (twin) {
        *id = id_of(db_string_of(twin, "id"));
        mark->is_replay = true;
    }
    json_decref(twin);
}
