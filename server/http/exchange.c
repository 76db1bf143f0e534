/* Takes one request from its headers to its last byte, moving it between libmicrohttpd's network
 * threads and the task pools. */
#include "server/http/internal.h"

#include <stdlib.h>

enum { MAX_OUTPUT_BYTES = 256 << 20, STREAM_BLOCK_BYTES = 32 << 10 };

/* libmicrohttpd cannot reply in mid-body, and many clients cannot read a reply while they still
 * send. So we read on past a refusal, for this long beyond the route's limit. */
enum { MAX_DISCARDED_BYTES = 256 << 20 };

/* So much of a body is not counted, so that large requests cannot crowd out small ones. */
enum { UNCOUNTED_BODY_BYTES = 64 << 10 };

static void release_body(struct http_request *request) {
    dl_buffer_release(&request->body);
    quota_release(request, QUOTA_BODY_BYTES);
}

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
    release_body(request);
    dl_buffer_release(&request->output);
    free(request);
}

static void run_handler(struct http_request *request) {
    struct dl_error error;
    request->ending = HTTP_UNDECIDED;
    if (request->handler(request, &error) == DL_OK) {
        bool lingers = request->ending == HTTP_WAIT || request->ending == HTTP_STREAM;
        if (lingers && !quota_hold(request, QUOTA_WAITERS, 1)) {
            release_state(request);
        }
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
    if (atomic_load(&server->closing)) { /* or a long queue would hold up the exit */
        request->ending = HTTP_CUT;
    } else {
        run_handler(request);
    }
    quota_release(request, QUOTA_HEAVY);
    if (request->ending == HTTP_WAIT) {
        task_park(server->lanes[request->lane], task);
        return;
    }
    if (request->ending == HTTP_UNDECIDED) { /* it took a piece, and waits for the next */
        request->body.size = 0;
    }
    client_resume(request);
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
static bool send_away(struct http_request *request, http_handler *handler, enum lane lane) {
    struct http_server *server = request->server;
    pthread_mutex_lock(&server->lock);
    bool open = !atomic_load(&server->closing);
    if (open) {
        server->suspended++;
        atomic_store(&request->away, true);
        MHD_suspend_connection(request->connection);
    }
    pthread_mutex_unlock(&server->lock);
    if (open) {
        request->handler = handler;
        request->task.run = run_away;
        request->lane = lane;
        client_pause(request);
        task_submit(server->lanes[lane], &request->task);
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
        client_credit(request, size);
        return (ssize_t)size;
    }
    if (request->ending == HTTP_REPLY) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    request->output.size = 0;
    request->output_sent = 0;
    return send_away(request, request->handler, LANE_BULK) ? 0 : MHD_CONTENT_READER_END_WITH_ERROR;
}

static bool add_header(struct MHD_Response *response, const char *name, const char *value) {
    return !value || MHD_add_response_header(response, name, value) == MHD_YES;
}

static bool add_headers(struct MHD_Response *response, const struct http_request *request) {
    for (size_t i = 0; i < request->header_count; i++) {
        if (!add_header(response, request->headers[i].name, request->headers[i].value)) {
            return false;
        }
    }
    bool is_last = http_is_draining(request) || !client_has_seat(request);
    const char *origin = request->listed_origin;
    return add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->content_type) &&
           add_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store") &&
           add_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff") &&
           add_header(response, MHD_HTTP_HEADER_CONNECTION, is_last ? "close" : NULL) &&
           add_header(response, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_ORIGIN, origin) &&
           add_header(response, "Access-Control-Expose-Headers", origin ? "*" : NULL) &&
           add_header(response, MHD_HTTP_HEADER_VARY, origin ? "Origin" : NULL);
}

static enum MHD_Result answer(struct http_request *request) {
    if (request->ending == HTTP_CUT) {
        return MHD_NO;
    }
    /* The output lasts until exchange_complete, so the response can borrow it. */
    struct MHD_Response *response = NULL;
    if (request->ending == HTTP_STREAM) {
        response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                     read_stream, request, NULL);
    } else {
        response = MHD_create_response_from_buffer(request->output.size, request->output.bytes,
                                                   MHD_RESPMEM_PERSISTENT);
        client_credit(request, request->output.size);
    }
    if (!response) {
        return MHD_NO;
    }
    request->is_answered =
        add_headers(response, request) &&
        MHD_queue_response(request->connection, request->status, response) == MHD_YES;
    MHD_destroy_response(response);
    return request->is_answered ? MHD_YES : MHD_NO;
}

static enum MHD_Result take_headers(void **slot, struct http_server *server,
                                    struct MHD_Connection *connection, const char *method,
                                    const char *path) {
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct http_request *request = client ? calloc(1, sizeof *request) : NULL;
    if (!request) {
        return MHD_NO;
    }
    *slot = request;
    atomic_fetch_add(&server->in_flight, 1);
    request->server = server;
    request->connection = connection;
    request->client = client;
    request->started_at = dl_clock();
    request->output.limit = MAX_OUTPUT_BYTES;
    dl_text_copy(request->method, sizeof request->method, dl_text_of(method));
    dl_text_copy(request->path, sizeof request->path, dl_text_of(path));
    admission_check(request, path);
    if (request->ending == HTTP_UNDECIDED) {
        request->body.limit =
            request->route->receive ? HTTP_PIECE_BYTES : admission_body_limit(request);
        form_begin(request);
        return MHD_YES;
    }
    /* Replying now closes the connection, so it is only for a body that we would rather not read.
     */
    bool at_once = http_header_mentions(request, MHD_HTTP_HEADER_EXPECT, "100-continue") ||
                   admission_declared_size(request) > MAX_DISCARDED_BYTES ||
                   !admission_is_framed(request);
    return at_once ? answer(request) : MHD_YES;
}

static bool has_whole_piece(const struct http_request *request) {
    return request->ending == HTTP_UNDECIDED && request->route->receive &&
           request->body.size >= HTTP_PIECE_BYTES;
}

static void keep(struct http_request *request, const char *bytes, size_t size) {
    struct dl_error error;
    if (request->form) {
        form_feed(request, bytes, size);
    } else {
        dl_buffer_append(&request->body, bytes, size);
    }
    client_credit(request, size);
    if (dl_buffer_check(&request->body, "The body", &error) != DL_OK) {
        problem_from_error(request, &error);
    } else if (request->ending == HTTP_UNDECIDED && request->body.size > UNCOUNTED_BODY_BYTES) {
        quota_hold(request, QUOTA_BODY_BYTES, request->body.size - UNCOUNTED_BODY_BYTES);
    }
}

/* Takes what it can of piece[*size], and leaves the count of the rest in `*size`. */
static enum MHD_Result take_body(struct http_request *request, const char *piece, size_t *size) {
    size_t limit = admission_body_limit(request);
    if (request->ending == HTTP_UNDECIDED && limit && request->received + *size > limit) {
        admission_refuse_size(request);
    }
    if (request->ending == HTTP_UNDECIDED && limit && !has_whole_piece(request)) {
        size_t taken = dl_min(*size, request->body.limit - request->body.size);
        keep(request, piece, taken);
        request->received += taken;
        *size -= taken;
    }
    if (*size == 0) {
        return MHD_YES;
    }
    /* Only with bytes left over. Otherwise libmicrohttpd parses on after the suspension, and at a
     * malformed chunk may end the request while a task thread has it. */
    if (has_whole_piece(request)) {
        return send_away(request, request->route->receive, LANE_BULK) ? MHD_YES : MHD_NO;
    }
    release_body(request);
    request->received += *size;
    *size = 0;
    return request->received <= limit + MAX_DISCARDED_BYTES ? MHD_YES : MHD_NO;
}

static enum lane lane_of(const struct http_route *route) {
    if (route->is_heavy) {
        return LANE_HEAVY;
    }
    return route_is_get(route) ? LANE_LIGHT : LANE_BULK;
}

static enum MHD_Result take_end(struct http_request *request) {
    const struct http_route *route = request->route;
    form_end(request);
    if (request->ending == HTTP_UNDECIDED && route->is_quick) {
        request->handler = route->handle;
        run_handler(request);
    }
    bool needs_thread = request->ending == HTTP_UNDECIDED || request->ending == HTTP_OFFLOAD ||
                        request->ending == HTTP_WAIT;
    if (needs_thread && (!route->is_heavy || quota_hold(request, QUOTA_HEAVY, 1))) {
        return send_away(request, route->handle, lane_of(route)) ? MHD_YES : MHD_NO;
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
    if (atomic_load(&request->away)) { /* the load also pairs with the task thread's store */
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
    bool completed = reason == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    if (!client_finish(request) && !completed) {
        request->code = "too_slow";
    }
    accounting_record(request, completed);
    quota_release(request, QUOTA_WAITERS);
    quota_release(request, QUOTA_HEAVY);
    if (request->state) {
        request->task.run = destroy;
        task_submit(owner->lanes[LANE_BULK], &request->task);
    } else {
        destroy(&request->task);
    }
    atomic_fetch_sub(&owner->in_flight, 1);
}
