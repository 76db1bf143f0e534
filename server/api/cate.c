/* /v1/models/{id}/cate: the stored per-row effects, streamed a chunk at a time. */
#include "core/table/limits.h"
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"

enum { DEFAULT_PAGE = 1000 };

struct listing {
    struct blob_reader reader;
    struct blob_reader ids;
    struct row_writer writer;
    size_t after; /* the last row that the client has */
    size_t last_row;
    size_t limit;
};

static void release_listing(void *state) {
    struct listing *listing = state;
    dl_buffer_release(&listing->reader.chunk);
    dl_buffer_release(&listing->ids.chunk);
}

static struct listing *listing_of(struct http_request *request) {
    return http_state(request, sizeof(struct listing), release_listing);
}

static bool wants_more(const struct listing *listing) {
    return listing->after < listing->last_row && listing->writer.rows < listing->limit;
}

static enum dl_status write_chunk(struct listing *listing, struct dl_error *error) {
    bool has_ids = listing->ids.db != NULL;
    if (blob_read(&listing->reader, error) || (has_ids && blob_read(&listing->ids, error))) {
        return error->status;
    }
    const struct dl_buffer *chunk = &listing->reader.chunk;
    const char *id = listing->ids.chunk.bytes;
    if (chunk->size == 0 || (has_ids && listing->ids.chunk.size == 0)) {
        return DL_FAIL(error, DL_NOT_FOUND, "not_found", "The model's rows were just deleted.");
    }
    const struct dl_effect *effects = (const struct dl_effect *)chunk->bytes;
    for (size_t i = 0; i < chunk->size / sizeof *effects && wants_more(listing); i++) {
        if (effects[i].row > listing->after) {
            rows_effect(&listing->writer, &effects[i]);
            listing->after = effects[i].row;
            if (has_ids) {
                rows_text(&listing->writer, *id ? id : NULL);
            }
        }
        id = has_ids ? id + strlen(id) + 1 : NULL;
    }
    return DL_OK;
}

static enum dl_status send_rows(struct http_request *request, struct dl_error *error) {
    struct listing *listing = listing_of(request);
    const char *content_type = rows_content_type(&listing->writer);
    if (wants_more(listing) && write_chunk(listing, error) != DL_OK) {
        return error->status;
    }
    if (wants_more(listing)) {
        return http_stream(request, content_type, send_rows, error);
    }
    rows_end(&listing->writer, listing->after < listing->last_row);
    return http_reply(request, 200, content_type, error);
}

enum dl_status cate_list(struct http_request *request, struct dl_error *error) {
    static const char *const columns[] = {"row", "cate", "y0", "y1", NULL};
    static const char *const with_id[] = {"row", "cate", "y0", "y1", "id", NULL};
    struct listing *listing = listing_of(request);
    bool csv = false;
    if (!listing) {
        return dl_fail_memory(error);
    }
    if (query_wants_csv(&csv, request, error) != DL_OK) {
        return error->status;
    }
    listing->limit = csv ? DL_MAX_ROWS : DEFAULT_PAGE;
    if (query_count(&listing->limit, request, "limit", 1, DL_MAX_ROWS, error) ||
        query_count(&listing->after, request, "after", 0, UINT32_MAX, error) ||
        model_open_effects(&listing->reader, &listing->ids, &listing->last_row, api_of(request)->db,
                           http_path_id(request), error)) {
        return error->status;
    }
    listing->reader.position = listing->ids.position = (int64_t)listing->after;
    listing->writer = rows_begin(http_output(request), csv, listing->ids.db ? with_id : columns);
    return send_rows(request, error);
}
