#include "server/store/blobs.h"

#include "server/base/log.h"

/* A chunk of ids is as long as its ids are. */
enum { MAX_CHUNK_BYTES = 1 << 29 };

static const char NEXT_CHUNK[] = "SELECT position, bytes FROM blob_chunks"
                                 " WHERE blob_id = $1 AND position > $2 ORDER BY position LIMIT 1";

#define INSERT_LOOSE                                                                               \
    "INSERT INTO loose_blobs (id, owner, expires_at, size) VALUES ($1, $2, CLOCK_SECONDS + $3,"
#define LOOSE_ARGS(db, blob) db_text(blob), db_text(db_owner(db)), db_real(db_lease_seconds(db))

struct blob_draft blob_begin(void) {
    return (struct blob_draft){id_create("blob"), 0};
}

enum dl_status blob_put_chunk(struct db *db, struct blob_draft *draft, int64_t position,
                              struct dl_text bytes, struct dl_error *error) {
    if (db_check_room(db, bytes.size, error) != DL_OK) {
        return error->status;
    }
    draft->size += bytes.size;
    struct db_session session = db_begin(db, DB_WRITE_LAZY, error);
    db_run(&session,
           INSERT_LOOSE " $4) ON CONFLICT (id) DO UPDATE SET size = loose_blobs.size + $4",
           DB_ARGS(LOOSE_ARGS(db, draft->id.text), db_integer((int64_t)bytes.size)));
    db_run(&session, "INSERT INTO blob_chunks (blob_id, position, bytes) VALUES ($1, $2, $3)",
           DB_ARGS(db_text(draft->id.text), db_integer(position), db_bytes(bytes)));
    return db_end(&session);
}

enum dl_status blob_append(struct db *db, struct blob_draft *draft, struct dl_text bytes,
                           struct dl_error *error) {
    enum dl_status status = DL_OK;
    while (bytes.size > 0 && status == DL_OK) {
        struct dl_text chunk = dl_text_take(&bytes, BLOB_CHUNK_BYTES);
        status = blob_put_chunk(db, draft, (int64_t)draft->size, chunk, error);
    }
    return status;
}

struct db_value blob_adopt(struct db_session *session, const struct blob_draft *draft) {
    if (draft->size == 0) {
        return db_text(NULL);
    }
    /* It may have been swept, or a crash of the database may have undone some of its chunks. */
    json_t *whole =
        db_row(session, "DELETE FROM loose_blobs WHERE id = $1 AND size = $2 RETURNING id",
               DB_ARGS(db_text(draft->id.text), db_integer((int64_t)draft->size)));
    if (!whole && session->status == DL_OK) {
        session->status = db_fail_away(session->error);
    }
    json_decref(whole);
    return db_text(draft->id.text);
}

void blob_abandon(struct db *db, const struct blob_draft *draft) {
    blob_discard(db, draft->size > 0 ? draft->id.text : NULL);
}

enum dl_status blob_renew_drafts(struct db *db, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE_LAZY, error);
    db_run(&session,
           "UPDATE loose_blobs SET expires_at = CLOCK_SECONDS + $2 WHERE id IN (SELECT id"
           " FROM loose_blobs WHERE owner = $1 AND size IS NOT NULL FOR UPDATE SKIP LOCKED)",
           DB_ARGS(db_text(db_owner(db)), db_real(db_lease_seconds(db))));
    return db_end(&session);
}

struct blob_reader blob_reader_of(struct db *db, const char *blob) {
    return (struct blob_reader){db, id_of(blob), -1, {.limit = MAX_CHUNK_BYTES}};
}

enum dl_status blob_read(struct blob_reader *reader, struct dl_error *error) {
    reader->chunk.size = 0;
    struct db_session session = db_begin(reader->db, DB_READ, error);
    int64_t position =
        db_read_bytes(&reader->chunk, &session, NEXT_CHUNK,
                      DB_ARGS(db_text(reader->blob.text), db_integer(reader->position)));
    reader->position = position < 0 ? INT64_MAX : position;
    return db_end(&session);
}

static enum dl_status next_piece(struct dl_text *piece, void *payload, struct dl_error *error) {
    struct blob_reader *reader = payload;
    enum dl_status status = blob_read(reader, error);
    *piece = dl_buffer_text(&reader->chunk);
    return status;
}

struct dl_source blob_source(struct blob_reader *reader) {
    return (struct dl_source){next_piece, reader, NULL};
}

void blob_get(struct dl_buffer *bytes, struct db_session *session, const char *blob) {
    int64_t position = -1;
    do {
        position =
            db_read_bytes(bytes, session, NEXT_CHUNK, DB_ARGS(db_text(blob), db_integer(position)));
    } while (position >= 0);
}

void blob_release(struct db_session *session, const char *blob) {
    if (blob) {
        db_run(session, INSERT_LOOSE " NULL)", DB_ARGS(LOOSE_ARGS(session->db, blob)));
    }
}

/* A few chunks at a time, so that other writers get their turn, and from the end, so that a reader
 * never meets a hole. Says whether more are left. */
static bool discard_some(struct db_session *session, const char *blob) {
    const struct db_value *args = DB_ARGS(db_text(blob));
    json_t *loose =
        db_row(session, "UPDATE loose_blobs SET size = NULL WHERE id = $1 RETURNING id", args);
    if (!loose) {
        return false;
    }
    json_decref(loose);
    db_run(session,
           "DELETE FROM blob_chunks WHERE blob_id = $1 AND position IN (SELECT position"
           " FROM blob_chunks WHERE blob_id = $1 ORDER BY position DESC LIMIT 8)",
           args);
    json_t *gone = db_row(session,
                          "DELETE FROM loose_blobs WHERE id = $1 AND NOT EXISTS"
                          " (SELECT 1 FROM blob_chunks WHERE blob_id = $1) RETURNING id",
                          args);
    bool is_gone = gone;
    json_decref(gone);
    return !is_gone;
}

void blob_discard(struct db *db, const char *blob) {
    struct dl_error error;
    enum dl_status status = DL_OK;
    for (bool more = blob; more && status == DL_OK;) {
        struct db_session session = db_begin(db, DB_WRITE_LAZY, &error);
        more = discard_some(&session, blob);
        status = db_end(&session);
        db_erase_later(db);
    }
    if (status != DL_OK) {
        log_fault("discard_failed", &error);
        db_put_off(db, blob_discard, blob);
    }
}

enum dl_status blob_end_and_discard(struct db_session *session, json_t *rows) {
    const char *column = NULL;
    json_t *blob = NULL;
    bool any = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_object_foreach(json_array_get(rows, i), column, blob) {
            blob_release(session, json_string_value(blob));
            any |= json_is_string(blob);
        }
    }
    enum dl_status status = db_end(session);
    for (size_t i = 0; status == DL_OK && i < json_array_size(rows); i++) {
        json_object_foreach(json_array_get(rows, i), column, blob) {
            blob_discard(session->db, json_string_value(blob));
        }
    }
    if (any && status == DL_OK) {
        db_erase(session->db);
    }
    json_decref(rows);
    return status;
}

enum dl_status blob_sweep(struct db *db, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE_LAZY, error);
    json_t *rubbish = db_rows(
        &session,
        "UPDATE loose_blobs SET size = NULL, expires_at = CLOCK_SECONDS + $1 WHERE id IN (SELECT id"
        " FROM loose_blobs WHERE expires_at <= CLOCK_SECONDS FOR UPDATE SKIP LOCKED) RETURNING id",
        DB_ARGS(db_real(db_lease_seconds(db))));
    enum dl_status status = db_end(&session);
    for (size_t i = 0; status == DL_OK && i < json_array_size(rubbish); i++) {
        const char *blob = db_string_of(json_array_get(rubbish, i), "id");
        if (db_is_shared(db)) { /* the caller has leases to keep meanwhile */
            db_put_off(db, blob_discard, blob);
        } else {
            blob_discard(db, blob);
        }
    }
    json_decref(rubbish);
    return status;
}
