/* /v1/models/{id}/predict, for JSON rows, a file, or a stored dataset. */
#include "core/table/json_rows.h"
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/reading.h"
#include "server/api/rows.h"
#include "server/api/submission.h"
#include "server/store/datasets.h"

#include <stdio.h>

enum { BATCH_ROWS = 2048, PIECE_BYTES = 256 << 10, MAX_UNPACKED_BYTES = 256 << 20 };
/* A few rows through a small model take less time than a trip to a task thread. */
enum { QUICK_BODY_BYTES = 1024, QUICK_ROWS = 8, QUICK_CHECKPOINT_BYTES = 256 << 10 };

struct scoring {
    struct cached_model *cached;
    struct dl_table table;
    struct row_writer writer;
    /* For a file or a dataset, which is read a piece at a time as the client takes the results. */
    struct dl_profile profile;
    struct dl_loader *loader;
    struct blob_reader stored;
    struct dl_buffer unpacked;
    struct dl_text unread;
};

static void release_scoring(void *state) {
    struct scoring *scoring = state;
    dl_loader_destroy(scoring->loader);
    dl_table_release(&scoring->table);
    dl_profile_release(&scoring->profile);
    dl_buffer_release(&scoring->stored.chunk);
    dl_buffer_release(&scoring->unpacked);
    model_cache_release(scoring->cached);
}

static void write_flags(struct row_writer *writer, uint32_t flags) {
    if (!flags) {
        rows_text(writer, NULL);
        return;
    }
    char words[64];
    snprintf(words, sizeof words, "%s%s%s",
             flags & DL_FLAG_UNKNOWN_CATEGORY ? " unknown_category" : "",
             flags & DL_FLAG_OUT_OF_RANGE ? " out_of_range" : "",
             flags & DL_FLAG_UNEXPECTED_MISSING ? " unexpected_missing" : "");
    rows_text(writer, words + 1);
}

static enum dl_status write_batch(const struct dl_table *table, size_t first, size_t count,
                                  void *payload, struct dl_error *error) {
    struct scoring *scoring = payload;
    const struct dl_model *model = scoring->cached->model;
    const struct dl_column *ids =
        model->settings.roles.id_column ? &table->columns[model->schema.field_count] : NULL;
    for (size_t done = 0; done < count; done += BATCH_ROWS) {
        struct dl_effect effects[BATCH_ROWS];
        struct dl_span rows = {done, dl_min(BATCH_ROWS, count - done)};
        if (dl_effects_of_table(effects, model, table, rows, error) != DL_OK) {
            return error->status;
        }
        for (size_t i = 0; i < rows.count; i++) {
            effects[i].row += (uint32_t)first;
            rows_effect(&scoring->writer, &effects[i]);
            write_flags(&scoring->writer, effects[i].flags);
            if (ids) {
                rows_text(&scoring->writer, dl_column_text(ids, done + i));
            }
        }
    }
    return DL_OK;
}

static enum dl_status begin_reply(struct scoring *scoring, struct http_request *request,
                                  size_t rows, struct dl_error *error) {
    static const char *const columns[] = {EFFECT_COLUMNS, "flags", NULL};
    static const char *const with_id[] = {EFFECT_COLUMNS, "flags", "id", NULL};
    const struct dl_model *model = scoring->cached->model;
    const char *id_column = model->settings.roles.id_column;
    bool csv = false;
    if (query_wants_csv(&csv, request, error) ||
        dl_schema_create_table(&scoring->table, &model->schema, id_column, rows, error)) {
        return error->status;
    }
    scoring->writer = rows_begin(http_output(request), csv, id_column ? with_id : columns);
    return DL_OK;
}

static enum dl_status end_reply(struct scoring *scoring, struct http_request *request,
                                struct dl_error *error) {
    rows_end(&scoring->writer, false);
    return http_reply(request, 200, rows_content_type(&scoring->writer), error);
}

static enum dl_status next_piece(struct dl_text *piece, void *payload, struct dl_error *error) {
    struct scoring *scoring = payload;
    if (scoring->stored.db) {
        struct dl_source source = blob_source(&scoring->stored);
        return source.next(piece, source.payload, error);
    }
    *piece = dl_text_take(&scoring->unread, PIECE_BYTES);
    return DL_OK;
}

static enum dl_status send_more(struct http_request *request, struct dl_error *error) {
    struct scoring *scoring = http_state(request, sizeof *scoring, release_scoring);
    struct dl_text piece = {"", 1};
    while (piece.size > 0 && http_output(request)->size < PIECE_BYTES) {
        if (next_piece(&piece, scoring, error) || dl_loader_feed(scoring->loader, piece, error)) {
            return error->status;
        }
    }
    return piece.size > 0
               ? http_stream(request, rows_content_type(&scoring->writer), send_more, error)
               : end_reply(scoring, request, error);
}

/* Reads the table through once first, since a bad cell cannot be reported once results are flowing.
 */
static enum dl_status stream_table(struct scoring *scoring, struct http_request *request,
                                   struct dl_error *error) {
    struct dl_text whole = scoring->unread;
    if (begin_reply(scoring, request, dl_min(scoring->profile.rows, BATCH_ROWS), error) ||
        dl_load_batches(&scoring->table, &scoring->profile,
                        (struct dl_source){next_piece, scoring, NULL}, NULL, NULL, error) ||
        dl_loader_create(&scoring->loader, &scoring->table, &scoring->profile, write_batch, scoring,
                         error)) {
        return error->status;
    }
    scoring->unread = whole;
    scoring->stored.position = -1;
    return send_more(request, error);
}

static enum dl_status keep_unpacked(struct dl_text piece, void *payload, struct dl_error *error) {
    dl_buffer_append(payload, piece.bytes, piece.size);
    return dl_buffer_check(payload, "A table that is not uploaded as a dataset first", error);
}

static enum dl_status score_file(struct scoring *scoring, struct http_request *request,
                                 struct dl_error *error) {
    struct dl_intake_options options;
    char charset[64];
    if (reading_options(&options, charset, request, error) != DL_OK) {
        return error->status;
    }
    scoring->unpacked.limit = MAX_UNPACKED_BYTES;
    options.derived = (struct dl_outlet){keep_unpacked, &scoring->unpacked};
    struct dl_intake *intake = dl_intake_create(&options);
    enum dl_status status =
        intake ? dl_intake_feed(intake, http_body(request), error) : dl_fail_memory(error);
    status = status ? status : dl_intake_finish(&scoring->profile, intake, error);
    dl_intake_destroy(intake);
    scoring->unread =
        scoring->unpacked.size ? dl_buffer_text(&scoring->unpacked) : http_body(request);
    return status ? status : stream_table(scoring, request, error);
}

static enum dl_status score_dataset(struct scoring *scoring, struct http_request *request,
                                    const char *id, struct dl_error *error) {
    if (dataset_open(&scoring->profile, &scoring->stored, api_of(request)->db, id, error) !=
        DL_OK) {
        return api_blame_dataset_id(error);
    }
    return stream_table(scoring, request, error);
}

static enum dl_status score_rows(struct scoring *scoring, struct http_request *request,
                                 json_t *json, struct dl_error *error) {
    json_t *rows = NULL;
    const char *key = NULL;
    if (dl_json_rows_of(&rows, &key, json, error) != DL_OK) {
        return error->status;
    }
    size_t count = json_array_size(rows);
    enum dl_status status = DL_OK;
    if (count > QUICK_ROWS && !http_may_block(request)) {
        status = http_offload(request);
    } else if (begin_reply(scoring, request, count, error) != DL_OK) {
        status = error->status;
    } else if (dl_load_json_rows(&scoring->table, rows, error) != DL_OK) {
        status = key ? dl_error_at_key(error, key) : error->status;
    } else {
        status = write_batch(&scoring->table, 0, count, scoring, error);
        status = status ? status : end_reply(scoring, request, error);
    }
    json_decref(rows);
    return status;
}

/* JSON that is compressed, or comes with options for reading it, goes the way of files. */
static bool has_plain_json(const struct http_request *request) {
    struct dl_text body = http_body(request);
    bool is_declared = http_header_mentions(request, "Content-Type", "json") &&
                       !dl_text_strip_prefix(&body, "\x1F\x8B");
    return !reading_is_guided(request) &&
           (is_declared || body.size == 0 || dl_looks_like_json(body));
}

/* `own` is used unless the reply may stream, which needs state that outlives this call. */
static enum dl_status score(struct scoring *own, struct http_request *request,
                            struct dl_error *error) {
    json_t *json = NULL;
    if (has_plain_json(request) && dl_json_parse(&json, http_body(request), error) != DL_OK) {
        return error->status;
    }
    const char *dataset_id = json_object_size(json) == 1 ? db_string_of(json, "dataset_id") : NULL;
    enum dl_status status = DL_OK;
    if (json && !dataset_id) {
        status = score_rows(own, request, json, error);
    } else if (!http_may_block(request)) {
        status = http_offload(request);
    } else {
        struct scoring *kept = http_state(request, sizeof *kept, release_scoring);
        status = kept ? DL_OK : dl_fail_memory(error);
        if (kept) {
            kept->cached = own->cached;
            own->cached = NULL;
            status = dataset_id ? score_dataset(kept, request, dataset_id, error)
                                : score_file(kept, request, error);
        }
    }
    json_decref(json);
    return status;
}

enum dl_status predict_rows(struct http_request *request, struct dl_error *error) {
    const struct api *api = api_of(request);
    bool may_block = http_may_block(request);
    if (!api_may_look_up(request) || (!may_block && http_body(request).size > QUICK_BODY_BYTES)) {
        return http_offload(request);
    }
    struct id id;
    if (model_cache_resolve(&id, api->models, api->db, http_path_id(request), error) != DL_OK) {
        return error->status;
    }
    struct scoring scoring = {.cached = model_cache_find(api->models, id.text)};
    enum dl_status status = DL_OK;
    if (!may_block &&
        (!scoring.cached || scoring.cached->checkpoint_bytes > QUICK_CHECKPOINT_BYTES)) {
        status = http_offload(request);
    } else if (scoring.cached || (status = model_cache_load(&scoring.cached, api->models, api->db,
                                                            id.text, error)) == DL_OK) {
        status = score(&scoring, request, error);
    }
    release_scoring(&scoring);
    return status;
}
