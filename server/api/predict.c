/* /v1/models/{id}/predict */
#include "core/table/profiler.h"
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_ROWS = 1000000 };
/* jansson's tree can take 80 times the size of its text. */
enum { MAX_JSON_BYTES = 16 << 20 };
/* A few rows through a small model take less time than a trip to a task thread. */
enum { QUICK_BODY_BYTES = 1024, QUICK_ROWS = 8, QUICK_CHECKPOINT_BYTES = 256 << 10 };

static enum dl_status create_table(struct dl_table *table, const struct dl_model *model,
                                   size_t rows, struct dl_error *error) {
    if (rows > MAX_ROWS) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_many_rows",
                       "One request may hold %d rows at most. Send them in parts.", MAX_ROWS);
    }
    return dl_schema_create_table(table, &model->schema, rows, error);
}

static enum dl_status read_json(struct dl_table *table, const struct dl_model *model,
                                struct dl_text body, struct dl_error *error) {
    if (body.size > MAX_JSON_BYTES) {
        return DL_FAIL(error, DL_TOO_LARGE, "body_too_large",
                       "JSON rows are limited to %d bytes. Send CSV, or send them in parts.",
                       MAX_JSON_BYTES);
    }
    json_t *json = NULL;
    if (dl_json_parse(&json, body, error) != DL_OK) {
        return error->status;
    }
    json_t *rows = json_object_get(json, "rows");
    enum dl_status status = DL_OK;
    if (!json_is_array(rows) || json_object_size(json) != 1) {
        status = DL_FAIL(error, DL_INVALID, "invalid_field",
                         "The body must be {\"rows\": [{\"column\": value, ...}, ...]}, with no "
                         "other field.");
    } else if (create_table(table, model, json_array_size(rows), error) ||
               dl_load_json_rows(table, rows, error)) {
        status = dl_error_at_key(error, "rows");
    }
    json_decref(json);
    return status;
}

static enum dl_status read_csv(struct dl_table *table, const struct dl_model *model,
                               const struct http_request *request, struct dl_error *error) {
    struct dl_text body = http_body(request);
    enum dl_decimal decimal = DL_DECIMAL_UNKNOWN;
    struct dl_profile profile = {0};
    bool failed = query_decimal(&decimal, request, error) ||
                  dl_profile_text(&profile, body, decimal, error) ||
                  create_table(table, model, profile.rows, error) ||
                  dl_load_csv(table, &profile, dl_source_of_text(&body), error);
    dl_profile_release(&profile);
    return failed ? error->status : DL_OK;
}

/* curl labels any body as a form unless told otherwise, so without a type that settles it, look. */
static bool has_json_body(const struct http_request *request) {
    if (http_header_mentions(request, "Content-Type", "csv")) {
        return false;
    }
    struct dl_text body = http_body(request);
    size_t at = 0;
    while (at < body.size && (unsigned char)body.bytes[at] <= ' ') {
        at++;
    }
    return http_header_mentions(request, "Content-Type", "json") || at == body.size ||
           body.bytes[at] == '{' || body.bytes[at] == '[';
}

static void write_flags(struct row_writer *writer, uint32_t flags) {
    char words[64];
    snprintf(words, sizeof words, "%s%s%s",
             flags & DL_FLAG_UNKNOWN_CATEGORY ? " unknown_category" : "",
             flags & DL_FLAG_OUT_OF_RANGE ? " out_of_range" : "",
             flags & DL_FLAG_UNEXPECTED_MISSING ? " unexpected_missing" : "");
    rows_text(writer, flags ? words + 1 : NULL);
}

static enum dl_status reply_with_effects(struct http_request *request, const struct dl_model *model,
                                         const struct dl_table *table, struct dl_error *error) {
    static const char *const columns[] = {"row", "cate", "y0", "y1", "flags", NULL};
    bool csv = false;
    struct dl_effect *effects = reallocarray(NULL, dl_max(table->rows, 1), sizeof *effects);
    if (!effects) {
        return dl_fail_memory(error);
    }
    if (query_wants_csv(&csv, request, error) ||
        dl_effects_of_table(effects, model, table, (struct dl_span){0, table->rows}, error)) {
        free(effects);
        return error->status;
    }
    struct row_writer writer = rows_begin(http_output(request), csv, columns);
    for (size_t i = 0; i < table->rows; i++) {
        rows_effect(&writer, &effects[i]);
        write_flags(&writer, effects[i].flags);
    }
    rows_end(&writer, false);
    free(effects);
    return http_reply(request, 200, rows_content_type(&writer), error);
}

static enum dl_status predict_with(struct http_request *request, const struct cached_model *cached,
                                   struct dl_error *error) {
    struct dl_table table = {0};
    enum dl_status status = has_json_body(request)
                                ? read_json(&table, cached->model, http_body(request), error)
                                : read_csv(&table, cached->model, request, error);
    bool is_slow = table.rows > QUICK_ROWS || cached->checkpoint_bytes > QUICK_CHECKPOINT_BYTES;
    if (status == DL_OK) {
        status = is_slow && !http_may_block(request)
                     ? http_offload(request)
                     : reply_with_effects(request, cached->model, &table, error);
    }
    dl_table_release(&table);
    return status;
}

enum dl_status predict_rows(struct http_request *request, struct dl_error *error) {
    const struct api *api = api_of(request);
    bool may_block = http_may_block(request);
    if (!may_block && http_body(request).size > QUICK_BODY_BYTES) {
        return http_offload(request);
    }
    /* The store is asked every time, so the cache never serves a model that is deleted or replaced.
     */
    struct id id;
    if (model_resolve(&id, api->db, http_path_id(request), error) != DL_OK) {
        return error->status;
    }
    struct cached_model *cached = model_cache_find(api->models, id.text);
    if (!cached && !may_block) {
        return http_offload(request);
    }
    if (!cached && model_cache_load(&cached, api->models, api->db, id.text, error) != DL_OK) {
        return error->status;
    }
    enum dl_status status = predict_with(request, cached, error);
    model_cache_release(cached);
    return status;
}
