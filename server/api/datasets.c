/* /v1/datasets */
#include "server/store/datasets.h"

#include "core/table/limits.h"
#include "core/table/profiler.h"
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"

_Static_assert((int)HTTP_PIECE_BYTES <= (int)BLOB_CHUNK_BYTES, "a piece is stored as one chunk");

struct upload {
    struct db *db;
    struct dl_profiler *profiler;
    struct id blob;
    size_t bytes;
    bool is_adopted;
};

static void release_upload(void *state) {
    struct upload *upload = state;
    dl_profiler_destroy(upload->profiler);
    if (upload->bytes > 0 && !upload->is_adopted) {
        blob_discard(upload->db, upload->blob.text);
    }
}

static enum dl_status begin_upload(struct upload *upload, const struct http_request *request,
                                   struct dl_error *error) {
    const char *name = http_parameter(request, "name");
    if (name && (strlen(name) > DL_MAX_NAME_BYTES || !dl_text_is_utf8(dl_text_of(name)))) {
        return DL_FAIL(error, DL_INVALID, "invalid_name",
                       "name must be UTF-8 text of %d bytes at most.", DL_MAX_NAME_BYTES);
    }
    if (http_header_mentions(request, "Content-Type", "multipart/") ||
        http_header_mentions(request, "Content-Type", "json")) {
        return DL_FAIL(error, DL_UNSUPPORTED, "unsupported_format",
                       "Send the table as CSV, as the whole body: curl --data-binary @FILE "
                       "-H 'Content-Type: text/csv'.");
    }
    enum dl_decimal decimal = DL_DECIMAL_UNKNOWN;
    if (query_decimal(&decimal, request, error) != DL_OK) {
        return error->status;
    }
    upload->db = api_of(request)->db;
    upload->blob = id_create("blob");
    upload->profiler = dl_profiler_create(decimal);
    return upload->profiler ? DL_OK : dl_fail_memory(error);
}

static struct upload *upload_of(struct http_request *request) {
    return http_state(request, sizeof(struct upload), release_upload);
}

enum dl_status datasets_receive(struct http_request *request, struct dl_error *error) {
    struct upload *upload = upload_of(request);
    if (!upload) {
        return dl_fail_memory(error);
    }
    struct dl_text piece = http_body(request);
    if ((!upload->profiler && begin_upload(upload, request, error) != DL_OK) ||
        dl_profiler_feed(upload->profiler, piece, error) != DL_OK) {
        return error->status;
    }
    int64_t position = (int64_t)upload->bytes;
    upload->bytes += piece.size;
    return piece.size ? blob_put_chunk(upload->db, upload->blob.text, position, piece, error)
                      : DL_OK;
}

enum dl_status datasets_create(struct http_request *request, struct dl_error *error) {
    if (datasets_receive(request, error) != DL_OK) {
        return error->status;
    }
    struct upload *upload = upload_of(request);
    struct dl_profile profile = {0};
    json_t *dataset = NULL;
    upload->is_adopted = dl_profiler_finish(&profile, upload->profiler, error) == DL_OK &&
                         dataset_create(&dataset, upload->db, http_parameter(request, "name"),
                                        upload->blob.text, upload->bytes, &profile, error) == DL_OK;
    dl_profile_release(&profile);
    if (!upload->is_adopted) {
        return error->status;
    }
    http_set_header(request, "Location", "/v1/datasets/%s", db_string_of(dataset, "id"));
    return http_reply_json(request, 201, dataset, error);
}

enum dl_status datasets_list(struct http_request *request, struct dl_error *error) {
    static const char *const columns[] = {"id", "name", "created_at", "bytes", "rows", NULL};
    return rows_reply_page(request, api_of(request)->db, dataset_list, columns, error);
}

enum dl_status datasets_get(struct http_request *request, struct dl_error *error) {
    json_t *dataset = NULL;
    if (dataset_get(&dataset, api_of(request)->db, http_path_id(request), error) != DL_OK) {
        return error->status;
    }
    return http_reply_json(request, 200, dataset, error);
}

enum dl_status datasets_delete(struct http_request *request, struct dl_error *error) {
    const struct api *api = api_of(request);
    bool cascade = false;
    bool keep_models = false;
    if (query_flag(&cascade, request, "cascade", error) ||
        query_flag(&keep_models, request, "keep_models", error)) {
        return error->status;
    }
    enum dependants dependants = cascade ? DEPENDANTS_DELETE : DEPENDANTS_BLOCK;
    if (dataset_delete(api->db, http_path_id(request),
                       keep_models ? DEPENDANTS_KEEP_MODELS : dependants, error) != DL_OK) {
        return error->status;
    }
    api_jobs_withdrawn(api);
    return http_reply(request, 204, NULL, error);
}
