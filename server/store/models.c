#include "server/store/models.h"

#include "core/report/estimands.h"
#include "server/base/log.h"

#define SELECT_MODELS                                                                              \
    "SELECT id, name, job_id, dataset_id, created_at, checkpoint_bytes, settings_json AS fields,"  \
    " ate_json FROM models"

/* No name has the form of an id, so the two cannot both match. */
#define BY_REFERENCE                                                                               \
    " WHERE id = coalesce((SELECT id FROM models WHERE name = $1 ORDER BY sequence DESC LIMIT 1)," \
    " $1)"

enum { EFFECTS_PER_CHUNK = 16384, MAX_ID_BYTES = 4096 };
_Static_assert(sizeof(struct dl_encoded_effect) == 20 && sizeof(struct dl_score) == 48,
               "both are stored as they lie in memory");

bool model_is_id(const char *reference) {
    struct dl_text rest = dl_text_of(reference);
    return dl_text_strip_prefix(&rest, "model_") && rest.size == ID_DIGITS &&
           strspn(rest.bytes, "0123456789abcdef") == ID_DIGITS;
}

static enum dl_status put_ids(struct db *db, struct blob_draft *blob, const struct dl_column *ids,
                              const struct dl_encoded_effect *effects, size_t count,
                              struct dl_error *error) {
    struct dl_buffer chunk = {.limit = MAX_ID_BYTES * EFFECTS_PER_CHUNK};
    for (size_t i = 0; i < count; i++) {
        const char *id = dl_column_text(ids, effects[i].row - 1);
        dl_buffer_append(&chunk, id ? id : "", id ? strlen(id) + 1 : 1);
    }
    bool failed = dl_buffer_check(&chunk, "A run of the id_column's values", error) ||
                  blob_put_chunk(db, blob, effects[count - 1].row, dl_buffer_text(&chunk), error);
    dl_buffer_release(&chunk);
    return failed ? error->status : DL_OK;
}

enum dl_status model_put_blobs(struct model_blobs *blobs, struct db *db,
                               const struct model_draft *draft, struct dl_error *error) {
    *blobs = (struct model_blobs){blob_begin(), blob_begin(), blob_begin(), blob_begin()};
    enum dl_status status = blob_append(db, &blobs->checkpoint, draft->checkpoint, error);
    if (status == DL_OK && draft->scores) {
        struct dl_text bytes = {(const char *)draft->scores->rows,
                                draft->scores->count * sizeof(struct dl_score)};
        status = blob_append(db, &blobs->scores, bytes, error);
    }
    for (size_t at = 0; at < draft->effect_count && status == DL_OK; at += EFFECTS_PER_CHUNK) {
        const struct dl_encoded_effect *effects = draft->effects + at;
        size_t count = dl_min(EFFECTS_PER_CHUNK, draft->effect_count - at);
        status =
            blob_put_chunk(db, &blobs->effects, effects[count - 1].row,
                           (struct dl_text){(const char *)effects, count * sizeof *effects}, error);
        if (status == DL_OK && draft->ids) {
            status = put_ids(db, &blobs->ids, draft->ids, effects, count, error);
        }
    }
    return status;
}

void model_abandon_blobs(struct db *db, const struct model_blobs *blobs) {
    blob_abandon(db, &blobs->checkpoint);
    blob_abandon(db, &blobs->scores);
    blob_abandon(db, &blobs->effects);
    blob_abandon(db, &blobs->ids);
}

struct id model_insert(struct db_session *session, const struct model_draft *draft,
                       const struct model_blobs *blobs, const char *job_id) {
    struct id id = id_create("model");
    struct timestamp now = timestamp_now();
    json_t *settings = dl_settings_to_json(&draft->model->settings);
    json_t *ate = NULL;
    if (session->status == DL_OK) {
        session->status = dl_estimand_to_json(&ate, draft->model, DL_ATE, DL_LEVEL, session->error);
    }
    size_t count = draft->effect_count;
    const struct dl_field *outcome = &draft->model->schema.outcome;
    db_run(session,
           "INSERT INTO models (id, name, job_id, dataset_id, created_at, checkpoint_blob,"
           " checkpoint_bytes, effects_blob, effects_last_row, settings_json, ate_json, ids_blob,"
           " scores_blob, request_key, request_hash, outcome_center, outcome_scale)"
           " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)",
           DB_ARGS(
               db_text(id.text), db_text(draft->name), db_text(job_id), db_text(draft->dataset_id),
               db_text(now.text), blob_adopt(session, &blobs->checkpoint),
               db_integer((int64_t)draft->checkpoint.size), blob_adopt(session, &blobs->effects),
               count ? db_integer(draft->effects[count - 1].row) : db_text(NULL), db_json(settings),
               db_json(ate), blob_adopt(session, &blobs->ids), blob_adopt(session, &blobs->scores),
               MARK_ARGS(&draft->mark), db_real(outcome->center), db_real(outcome->scale)));
    json_decref(settings);
    json_decref(ate);
    return id;
}

static json_t *require_model(struct db_session *session, const char *reference) {
    return store_require(session, "model", SELECT_MODELS BY_REFERENCE, reference);
}

enum dl_status model_import(json_t **model, struct db *db, struct model_draft *draft,
                            struct dl_error *error) {
    struct model_blobs blobs;
    enum dl_status status = model_put_blobs(&blobs, db, draft, error);
    if (status == DL_OK) {
        struct db_session session = db_begin(db, DB_WRITE, error);
        struct id id = id_of(NULL);
        store_find_twin(&id, &draft->mark, &session,
                        "SELECT id, request_hash FROM models WHERE request_key = $1");
        id = draft->mark.is_replay ? id : model_insert(&session, draft, &blobs, NULL);
        status = store_return(model, require_model(&session, id.text), &session);
    }
    if (status != DL_OK || draft->mark.is_replay) {
        model_abandon_blobs(db, &blobs);
    }
    return status;
}

static enum dl_status read_one(json_t **row, struct db *db, const char *sql, const char *reference,
                               struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    return store_return(row, store_require(&session, "model", sql, reference), &session);
}

enum dl_status model_get(json_t **model, struct db *db, const char *reference,
                         struct dl_error *error) {
    return read_one(model, db, SELECT_MODELS BY_REFERENCE, reference, error);
}

enum dl_status model_get_ate(json_t **ate, struct db *db, const char *reference,
                             struct dl_error *error) {
    return read_one(ate, db, "SELECT ate_json AS fields, id AS model_id FROM models" BY_REFERENCE,
                    reference, error);
}

enum dl_status model_list(json_t **models, struct db *db, struct page page,
                          struct dl_error *error) {
    return store_list(models, db, SELECT_MODELS " WHERE id < $1 ORDER BY id DESC LIMIT $2", page,
                      error);
}

enum dl_status model_resolve(struct id *id, struct db *db, const char *reference,
                             struct dl_error *error) {
    json_t *row = NULL;
    enum dl_status status =
        read_one(&row, db, "SELECT id FROM models" BY_REFERENCE, reference, error);
    *id = id_of(db_string_of(row, "id"));
    json_decref(row);
    return status;
}

enum dl_status model_get_checkpoint(struct dl_buffer *checkpoint, struct db *db, const char *id,
                                    struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *row =
        store_require(&session, "model", "SELECT checkpoint_blob FROM models WHERE id = $1", id);
    blob_get(checkpoint, &session, db_string_of(row, "checkpoint_blob"));
    json_decref(row);
    return db_end(&session);
}

static enum dl_status fail_no_rows(struct dl_error *error) {
    return DL_FAIL(error, DL_CONFLICT, "no_training_rows",
                   "This model was imported, or its dataset was deleted, so it has no rows of its "
                   "own. Send rows to its /predict instead.");
}

enum dl_status model_open_effects(struct stored_effects *stored, struct db *db,
                                  const char *reference, struct dl_error *error) {
    json_t *row = NULL;
    if (read_one(&row, db,
                 "SELECT effects_blob, effects_last_row, ids_blob, outcome_center, outcome_scale"
                 " FROM models" BY_REFERENCE,
                 reference, error) != DL_OK) {
        return error->status;
    }
    const char *ids = db_string_of(row, "ids_blob");
    *stored = (struct stored_effects){blob_reader_of(db, db_string_of(row, "effects_blob")),
                                      blob_reader_of(ids ? db : NULL, ids),
                                      (size_t)db_integer_of(row, "effects_last_row"),
                                      json_number_value(json_object_get(row, "outcome_center")),
                                      json_number_value(json_object_get(row, "outcome_scale"))};
    json_decref(row);
    return stored->last_row == 0 ? fail_no_rows(error) : DL_OK;
}

enum dl_status model_get_scores(struct dl_scores *scores, struct db *db, const char *id,
                                size_t rows, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *row =
        store_require(&session, "model", "SELECT scores_blob FROM models WHERE id = $1", id);
    const char *blob = db_string_of(row, "scores_blob");
    struct dl_buffer bytes = {.limit = rows * sizeof(struct dl_score)};
    if (row && !blob) {
        session.status = fail_no_rows(error);
    } else if (row && !dl_buffer_reserve(&bytes, bytes.limit)) {
        session.status = dl_fail_memory(error);
    }
    blob_get(&bytes, &session, blob);
    json_decref(row);
    scores->rows = (struct dl_score *)bytes.bytes;
    scores->count = rows;
    if (session.status == DL_OK && bytes.size != bytes.limit) {
        session.status = DL_FAIL(error, DL_FAILED, "damaged_store", "Some scores are missing.");
    }
    return db_end(&session);
}

enum dl_status model_get_question(json_t **question, struct db *db, const char *id,
                                  struct dl_error *error) {
    struct db_session session = db_begin(db, DB_READ, error);
    json_t *row = store_require(&session, "model",
                                "SELECT dataset_id, settings_json FROM models WHERE id = $1", id);
    if (row && !db_string_of(row, "dataset_id")) {
        session.status = fail_no_rows(error);
    }
    return store_return(question, row, &session);
}

json_t *model_remove(struct db_session *session, const char *id) {
    const struct db_value *args = DB_ARGS(db_text(id));
    /* Jobs first, as their workers lock them, or we would deadlock with those. */
    db_run(session, "SELECT id FROM jobs WHERE refit_of = $1 ORDER BY sequence FOR UPDATE", args);
    return db_rows(session,
                   "DELETE FROM models WHERE id = $1"
                   " RETURNING checkpoint_blob, effects_blob, ids_blob, scores_blob",
                   args);
}

enum dl_status model_delete(struct db *db, const char *id, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE, error);
    json_decref(store_require(&session, "model", "SELECT id FROM models WHERE id = $1", id));
    return blob_end_and_discard(&session, model_remove(&session, id));
}
