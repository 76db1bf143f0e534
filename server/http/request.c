#include "server/http/internal.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Fifteen digits print 0.95 as that, and are far more than any estimate has. */
static const size_t JSON_STYLE = JSON_COMPACT | JSON_REAL_PRECISION(15);

void *http_context(const struct http_request *request) {
    return request->server->options.context;
}

const void *http_subject(const struct http_request *request) {
    return request->route->subject;
}

const char *http_path_id(const struct http_request *request) {
    return request->id;
}

const char *http_parameter(const struct http_request *request, const char *name) {
    return http_parameter_named(request, dl_text_of(name));
}

const char *http_parameter_named(const struct http_request *request, struct dl_text name) {
    const char *value = NULL;
    if (MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name.bytes,
                                      name.size, &value, NULL) != MHD_YES) {
        return NULL;
    }
    return value ? value : "";
}

const char *http_header(const struct http_request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

bool http_header_mentions(const struct http_request *request, const char *name, const char *text) {
    const char *value = http_header(request, name);
    return value && strcasestr(value, text);
}

struct dl_text http_body(const struct http_request *request) {
    return dl_buffer_text(&request->body);
}

double http_started_at(const struct http_request *request) {
    return request->started_at;
}

bool http_is_draining(const struct http_request *request) {
    return atomic_load(&request->server->draining);
}

void *http_state(struct http_request *request, size_t size, void (*release)(void *state)) {
    if (!request->state) {
        request->state = calloc(1, size);
        request->release_state = release;
    }
    return request->state;
}

struct dl_buffer *http_output(struct http_request *request) {
    return &request->output;
}

void http_set_header(struct http_request *request, const char *name, const char *format, ...) {
    size_t index = 0; /* a handler that runs again sets its headers again */
    while (index < request->header_count && strcmp(request->headers[index].name, name) != 0) {
        index++;
    }
    assert(index < HTTP_MAX_HEADERS);
    request->header_count = dl_max(request->header_count, index + 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->headers[index].value, sizeof request->headers[index].value, format,
              arguments);
    va_end(arguments);
    request->headers[index].name = name;
}

enum dl_status http_reply(struct http_request *request, unsigned status, const char *content_type,
                          struct dl_error *error) {
    request->ending = HTTP_REPLY;
    request->status = status;
    request->content_type = content_type;
    return dl_buffer_check(&request->output, "The reply", error);
}

void http_append_json(struct dl_buffer *output, const json_t *json) {
    dl_json_write(output, json, JSON_STYLE | JSON_ENCODE_ANY);
}

enum dl_status http_reply_json(struct http_request *request, unsigned status, json_t *json,
                               struct dl_error *error) {
    http_append_json(&request->output, json);
    json_decref(json);
    dl_buffer_append_string(&request->output, "\n");
    return http_reply(request, status, "application/json", error);
}

enum dl_status http_stream(struct http_request *request, const char *content_type,
                           http_handler *next, struct dl_error *error) {
    enum dl_status status = http_reply(request, MHD_HTTP_OK, content_type, error);
    request->ending = HTTP_STREAM;
    request->handler = next;
    return status;
}

enum dl_status http_wait(struct http_request *request, const char *topic, double deadline) {
    request->ending = HTTP_WAIT;
    dl_text_copy(request->task.topic, sizeof request->task.topic, dl_text_of(topic));
    request->task.deadline = deadline;
    return DL_OK;
}

bool http_may_block(const struct http_request *request) {
    return request->may_block;
}

enum dl_status http_offload(struct http_request *request) {
    request->ending = HTTP_OFFLOAD;
    return DL_OK;
}
