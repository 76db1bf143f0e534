/* Takes the file out of a multipart body, so that handlers see it as if it had been sent raw. */
#include "server/http/internal.h"

enum { FORM_BUFFER_BYTES = 32 << 10 };

static enum MHD_Result take_field(void *payload, enum MHD_ValueKind kind, const char *key,
                                  const char *filename, const char *content_type,
                                  const char *encoding, const char *bytes, uint64_t offset,
                                  size_t size) {
    (void)kind, (void)content_type, (void)encoding;
    struct http_request *request = payload;
    bool is_file = filename || (key && strcmp(key, "file") == 0);
    if (!is_file || offset != request->file_bytes) {
        problem_reply(
            request, MHD_HTTP_UNPROCESSABLE_CONTENT, "invalid_form",
            "A form must hold one file and nothing else, as from curl -F file=@table.csv. "
            "Options such as name go in the address, as in ?name=survey.");
        return MHD_NO;
    }
    request->file_bytes += size;
    dl_buffer_append(&request->body, bytes, size);
    return MHD_YES;
}

static void refuse_malformed(struct http_request *request) {
    if (request->ending == HTTP_UNDECIDED) {
        problem_reply(request, MHD_HTTP_BAD_REQUEST, "malformed_form",
                      "The multipart body is malformed or cut short.");
    }
}

void form_begin(struct http_request *request) {
    if (request->route->body_limit &&
        http_header_mentions(request, MHD_HTTP_HEADER_CONTENT_TYPE, "multipart/")) {
        request->form =
            MHD_create_post_processor(request->connection, FORM_BUFFER_BYTES, take_field, request);
        /* The library may release more than it was just given. */
        request->body.limit += HTTP_PIECE_BYTES;
        if (!request->form) {
            refuse_malformed(request);
        }
    }
}

void form_feed(struct http_request *request, const char *bytes, size_t size) {
    if (MHD_post_process(request->form, bytes, size) != MHD_YES) {
        refuse_malformed(request);
    }
}

void form_end(struct http_request *request) {
    struct MHD_PostProcessor *form = request->form;
    request->form = NULL;
    if (form && MHD_destroy_post_processor(form) != MHD_YES) {
        refuse_malformed(request);
    }
}
