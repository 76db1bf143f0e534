#include "server/store/blobs.h"

/* A chunk of ids is as long as its ids are. */
enum { MAX_CHUNK_BYTES = 1 << 29 };

static const char NEXT_CHUNK[] = "SELECT position, bytes FROM blob_chunks"
                                 " WHERE blob_id = $1 AND position > $2 ORDER BY position LIMIT 1";

enum dl_status blob_put_chunk(struct db *db, const char *blob, int64_t position,
                              struct dl_text bytes, struct dl_error *error) {
    if (db_check_room(db, bytes.size, error) != DL_OK) {
        return error->status;
    }
    struct db_session session = db_begin(db, DB_WRITE_LAZY, error);
    db_run(&session, "INSERT INTO blob_chunks (blob_id, position, bytes) VALUES ($1, $2, $3)",
           DB_ARGS(db_text(blob), db_integer(position), db_bytes(bytes)));
    return db_end(&session);
}

struct blob_draft blob_begin(void) {
    return (struct blob_draft){id_create("blob"), 0};
}

enum dl_status blob_append(struct db *db, struct blob_draft *draft, struct dl_text bytes,
                           struct dl_error *error) {
    enum dl_status status = DL_OK;
    for (size_t at = 0; at < bytes.size && status == DL_OK; at += BLOB_CHUNK_BYTES) {
        struct dl_text chunk = {bytes.bytes + at, dl_min(BLOB_CHUNK_BYTES, bytes.size - at)};
        status = blob_put_chunk(db, draft->id.text, (int64_t)draft->size, chunk, error);
        draft->size += chunk.size;
    }
    return status;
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
    return (struct dl_source){next_piece, reader};
}

void blob_get(struct dl_buffer *bytes, struct db_session *session, const char *blob) {
    int64_t position = -1;
    do {
        position =
            db_read_bytes(bytes, session, NEXT_CHUNK, DB_ARGS(db_text(blob), db_integer(position)));
    } while (position >= 0);
}

void blob_discard(struct db *db, const char *blob) {
    /* From the end, so that a reader never meets a hole. */
    if (blob) {
        db_purge(db,
                 "DELETE FROM blob_chunks WHERE blob_id = $1 AND position IN (SELECT position"
                 " FROM blob_chunks WHERE blob_id = $1 ORDER BY position DESC LIMIT 8)",
                 blob);
    }
}

enum dl_status blob_end_and_discard(struct db_session *session, json_t *rows) {
    enum dl_status status = db_end(session);
    bool any = false;
    for (size_t i = 0; status == DL_OK && i < json_array_size(rows); i++) {
        const char *column = NULL;
        json_t *blob = NULL;
        json_object_foreach(json_array_get(rows, i), column, blob) {
            blob_discard(session->db, json_string_value(blob));
            any |= json_is_string(blob);
        }
    }
    if (any) {
        db_erase(session->db);
    }
    json_decref(rows);
    return status;
}

enum dl_status blob_sweep(struct db *db, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *rubbish = db_rows(
        &session, "SELECT blob_id FROM blob_chunks EXCEPT SELECT blob_id FROM adopted_blobs",
        DB_NO_ARGS);
    return blob_end_and_discard(&session, rubbish);
}
