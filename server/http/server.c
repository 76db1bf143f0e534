#include "server/http/internal.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LIGHT_THREADS = 8,
    BULK_THREADS = 16,
    CONNECTION_BYTES = 32 << 10, /* for the headers and a piece of the body */
    IDLE_SECONDS = 120,
    GRACE_SECONDS = 8, /* a container's default allowance is ten */
    POLL_MICROSECONDS = 2000,
};

struct http_server *http_server_create(struct http_options options) {
    struct http_server *server =
        calloc(1, sizeof *server + (options.route_count + 1) * sizeof(struct route_counts));
    if (!server) {
        return NULL;
    }
    server->options = options;
    server->started_at = time(NULL);
    server->quotas[QUOTA_CONNECTIONS].limit = options.limits.connections;
    server->quotas[QUOTA_WAITERS].limit = options.limits.waiters;
    server->quotas[QUOTA_HEAVY].limit = options.limits.heavy_requests;
    server->quotas[QUOTA_BODY_BYTES].limit = options.limits.buffered_bytes;
    pthread_mutex_init(&server->lock, NULL);
    pthread_mutex_init(&server->clients.lock, NULL);
    const size_t threads[LANE_COUNT] = {[LANE_LIGHT] = LIGHT_THREADS,
                                        [LANE_BULK] = BULK_THREADS,
                                        [LANE_HEAVY] = options.limits.heavy_threads};
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        server->lanes[lane] = task_pool_create(threads[lane]);
        if (!server->lanes[lane]) {
            http_server_destroy(server);
            return NULL;
        }
    }
    return server;
}

/* Leaves "%00" as it is. Decoded, it would cut the path short, so that "/a%00b" reached "/a". */
static size_t unescape(void *unused, struct MHD_Connection *connection, char *text) {
    (void)unused;
    (void)connection;
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

enum dl_status http_server_listen(struct http_server *server, struct listener *listener,
                                  struct dl_error *error) {
    const struct http_options *options = &server->options;
    bool has_tls = options->tls_key != NULL;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->tls_certificate},
        /* The default would let in TLS 1.0 and 1.1. */
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_OptionItem numbers[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener->socket, NULL},
        {MHD_OPTION_THREAD_POOL_SIZE, options->network_threads, NULL},
        {MHD_OPTION_CONNECTION_LIMIT,
         (intptr_t)options->limits.connections + HTTP_SPARE_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT,
         (intptr_t)fmax(IDLE_SECONDS, ceil(options->limits.request_seconds)), NULL},
        {has_tls ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, tls},
        {MHD_OPTION_END, 0, NULL},
    };
    /* With epoll, the library misses a close that arrives behind unread bytes, and an abandoned
     * upload would keep its storage until the idle timeout. */
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (has_tls ? MHD_USE_TLS : 0), 0,
        NULL, NULL, exchange_advance, server, MHD_OPTION_NOTIFY_COMPLETED, exchange_complete,
        server, MHD_OPTION_NOTIFY_CONNECTION, clients_notify, server, MHD_OPTION_UNESCAPE_CALLBACK,
        unescape, NULL, MHD_OPTION_ARRAY, numbers, MHD_OPTION_END);
    listener->socket = -1;
    if (!server->daemon) {
        return DL_FAIL(error, DL_FAILED, "listen_failed", "Cannot start the HTTP server.%s",
                       has_tls ? " --tls-cert and --tls-key must be PEM files of a certificate "
                                 "and its own key, with no password."
                               : "");
    }
    clients_watch(server);
    return DL_OK;
}

void http_server_announce(struct http_server *server, const char *topic) {
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        task_announce(server->lanes[lane], topic);
    }
}

void http_server_drain(struct http_server *server) {
    atomic_store(&server->draining, true);
    http_server_announce(server, NULL);
}

/* Forbids further suspensions, and says whether any remain. */
static bool close_and_count(struct http_server *server) {
    pthread_mutex_lock(&server->lock);
    atomic_store(&server->closing, true);
    bool any = server->suspended > 0;
    pthread_mutex_unlock(&server->lock);
    return any;
}

void http_server_destroy(struct http_server *server) {
    if (!server) {
        return;
    }
    double deadline = dl_clock() + GRACE_SECONDS;
    while ((atomic_load(&server->in_flight) > 0 && dl_clock() < deadline) ||
           close_and_count(server)) {
        usleep(POLL_MICROSECONDS);
    }
    if (server->daemon) {
        MHD_stop_daemon(server->daemon);
    }
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        task_pool_destroy(server->lanes[lane]);
    }
    pthread_mutex_destroy(&server->clients.lock);
    pthread_mutex_destroy(&server->lock);
    free(server);
}
