/* Takes one request from its headers to its last byte, moving it between libmicrohttpd's network
 * threads and the task pool. */
#include "server/http/internal.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_OUTPUT_BYTES = 256 << 20, STREAM_BLOCK_BYTES = 32 << 10 };

/* libmicrohttpd cannot reply in mid-body, and many clients cannot read a reply while they still
 * send. So we read on past a refusal, for this long beyond the route's limit. */
enum { MAX_DISCARDED_BYTES = 256 << 20 };

static void release_state(struct http_request *request) {
    if (request->state && request->release_state) {
        request->release_state(request->state);
    }
    free(request->state);
    request->state = NULL;
}

static void destroy(struct task *task) {
    struct http_request *request = (struct http_request *)task;
    release_state(request);
    dl_buffer_release(&request->body);
    dl_buffer_release(&request->output);
    free(request);
}

static void run_handler(struct http_request *request) {
    struct dl_error error;
    request->ending = HTTP_UNDECIDED;
    if (request->handler(request, &error) == DL_OK) {
        return;
    }
    release_state(request);
    if (request->is_answered) {
        request->ending = HTTP_CUT;
        request->code = error.code;
    } else {
        problem_from_error(request, &error);
    }
}

static void run_away(struct task *task) {
    struct http_request *request = (struct http_request *)task;
    struct http_server *server = request->server;
    struct MHD_Connection *connection = request->connection;
    request->may_block = true;
    run_handler(request);
    if (request->ending == HTTP_WAIT) {
        task_park(server->tasks, task);
        return;
    }
    if (request->ending == HTTP_UNDECIDED) { /* it took a piece, and waits for the next */
        request->body.size = 0;
    }
    /* Under the lock, so that the network thread cannot see the request back, and suspend again,
     * before this resumption. */
    pthread_mutex_lock(&server->lock);
    atomic_store(&request->away, false);
    MHD_resume_connection(connection);
    server->suspended--;
    pthread_mutex_unlock(&server->lock);
}

/* Suspends the connection while a task thread runs the handler. False once the server is closing,
 * since libmicrohttpd aborts if it is stopped with a connection suspended. */
static bool send_away(struct http_request *request, http_handler *handler) {
    struct http_server *server = request->server;
    pthread_mutex_lock(&server->lock);
    bool open = !server->closing;
    if (open) {
        server->suspended++;
        atomic_store(&request->away, true);
        MHD_suspend_connection(request->connection);
    }
    pthread_mutex_unlock(&server->lock);
    if (open) {
        request->handler = handler;
        request->task.run = run_away;
        task_submit(server->tasks, &request->task);
    }
    return open;
}

static ssize_t read_stream(void *payload, uint64_t position, char *block, size_t capacity) {
    (void)position;
    struct http_request *request = payload;
    if (atomic_load(&request->away)) {
        return 0;
    }
    if (request->ending == HTTP_CUT) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t size = dl_min(capacity, request->output.size - request->output_sent);
    if (size > 0) {
        memcpy(block, request->output.bytes + request->output_sent, size);
        request->output_sent += size;
        return (ssize_t)size;
    }
    if (request->ending == HTTP_REPLY) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    request->output.size = 0;
    request->output_sent = 0;
    return send_away(request, request->handler) ? 0 : MHD_CONTENT_READER_END_WITH_ERROR;
}

static bool add_header(struct MHD_Response *response, const char *name, const char *value) {
    return !name || !value || MHD_add_response_header(response, name, value) == MHD_YES;
}

static enum MHD_Result answer(struct http_request *request) {
    /* The output lasts until exchange_complete, so the response can borrow it. */
    struct MHD_Response *response =
        request->ending == HTTP_STREAM
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                request, NULL)
            : MHD_create_response_from_buffer(request->output.size, request->output.bytes,
                                              MHD_RESPMEM_PERSISTENT);
    if (!response) {
        return MHD_NO;
    }
    request->is_answered =
        add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->content_type) &&
        add_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store") &&
        add_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff") &&
        add_header(response, MHD_HTTP_HEADER_CONNECTION,
                   http_is_draining(request) ? "close" : NULL) &&
        add_header(response, request->header_name, request->header_value) &&
        MHD_queue_response(request->connection, request->status, response) == MHD_YES;
    MHD_destroy_response(response);
    return request->is_answered ? MHD_YES : MHD_NO;
}

static enum MHD_Result take_headers(void **slot, struct http_server *server,
                                    struct MHD_Connection *connection, const char *method,
                                    const char *path) {
    struct http_request *request = calloc(1, sizeof *request);
    if (!request) {
        return MHD_NO;
    }
    *slot = request;
    atomic_fetch_add(&server->in_flight, 1);
    request->server = server;
    request->connection = connection;
    request->started_at = dl_clock();
    request->output.limit = MAX_OUTPUT_BYTES;
    snprintf(request->method, sizeof request->method, "%s", method);
    snprintf(request->path, sizeof request->path, "%s", path);
    admission_check(request, path);
    if (request->ending == HTTP_UNDECIDED) {
        request->body.limit =
            request->route->receive ? HTTP_PIECE_BYTES : request->route->body_limit;
        form_begin(request);
        return MHD_YES;
    }
    /* Replying now closes the connection, so it is only for a body that we would rather not read.
     */
    bool at_once = http_header_mentions(request, MHD_HTTP_HEADER_EXPECT, "100-continue") ||
                   admission_declared_size(request) > MAX_DISCARDED_BYTES;
    return at_once ? answer(request) : MHD_YES;
}

/* Takes what it can of piece[*size], and leaves the count of the rest in `*size`. */
static enum MHD_Result take_body(struct http_request *request, const char *piece, size_t *size) {
    size_t limit = request->route ? request->route->body_limit : 0;
    if (request->ending == HTTP_UNDECIDED && limit && request->received + *size > limit) {
        admission_refuse_size(request);
    }
    bool wanted = request->ending == HTTP_UNDECIDED && limit;
    size_t taken = wanted ? dl_min(*size, request->body.limit - request->body.size) : *size;
    request->received += taken;
    *size -= taken;
    if (!wanted) {
        return request->received <= limit + MAX_DISCARDED_BYTES ? MHD_YES : MHD_NO;
    }
    struct dl_error error;
    if (request->form) {
        form_feed(request, piece, taken);
    } else {
        dl_buffer_append(&request->body, piece, taken);
    }
    if (dl_buffer_check(&request->body, "The body", &error) != DL_OK) {
        problem_from_error(request, &error);
    } else if (request->ending == HTTP_UNDECIDED && request->route->receive &&
               request->body.size >= HTTP_PIECE_BYTES) {
        return send_away(request, request->route->receive) ? MHD_YES : MHD_NO;
    }
    return MHD_YES;
}

static enum MHD_Result take_end(struct http_request *request) {
    form_end(request);
    if (request->ending == HTTP_UNDECIDED && request->route->is_quick) {
        request->handler = request->route->handle;
        run_handler(request);
    }
    if (request->ending == HTTP_UNDECIDED || request->ending == HTTP_OFFLOAD) {
        return send_away(request, request->route->handle) ? MHD_YES : MHD_NO;
    }
    return answer(request);
}

enum MHD_Result exchange_advance(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *piece,
                                 size_t *piece_size, void **slot) {
    (void)version;
    struct http_request *request = *slot;
    if (!request) {
        return take_headers(slot, server, connection, method, path);
    }
    /* A chunked body that is already buffered is offered even to a suspended connection. */
    if (atomic_load(&request->away)) {
        return MHD_YES;
    }
    return *piece_size > 0 ? take_body(request, piece, piece_size) : take_end(request);
}

void exchange_complete(void *server, struct MHD_Connection *connection, void **slot,
                       enum MHD_RequestTerminationCode reason) {
    (void)connection;
    struct http_server *owner = server;
    struct http_request *request = *slot;
    if (!request) {
        return;
    }
    *slot = NULL;
    /* This load pairs with the task thread's store, if the request has not been back since. */
    (void)atomic_load(&request->away);
    form_end(request);
    accounting_record(request, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    if (request->state) {
        request->task.run = destroy;
        task_submit(owner->tasks, &request->task);
    } else {
        destroy(&request->task);
    }
    atomic_fetch_sub(&owner->in_flight, 1);
}
