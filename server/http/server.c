#include "server/http/internal.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    TASK_THREADS = 16,
    CONNECTION_BYTES = 64 << 10, /* for the headers and a piece of the body */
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
    server->tasks = task_pool_create(TASK_THREADS);
    if (!server->tasks) {
        free(server);
        return NULL;
    }
    pthread_mutex_init(&server->lock, NULL);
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
    /* With epoll, the library misses a close that arrives behind unread bytes, and an abandoned
     * upload would keep its storage until the idle timeout. */
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, exchange_advance,
        server, MHD_OPTION_LISTEN_SOCKET, listener->socket, MHD_OPTION_THREAD_POOL_SIZE,
        server->options.network_threads, MHD_OPTION_NOTIFY_COMPLETED, exchange_complete, server,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)CONNECTION_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
    listener->socket = -1;
    return server->daemon
               ? DL_OK
               : DL_FAIL(error, DL_FAILED, "listen_failed", "Cannot start the HTTP server.");
}

void http_server_announce(struct http_server *server, const char *topic) {
    task_announce(server->tasks, topic);
}

void http_server_drain(struct http_server *server) {
    atomic_store(&server->draining, true);
    task_announce(server->tasks, NULL);
}

/* Forbids further suspensions, and says whether any remain. */
static bool close_and_count(struct http_server *server) {
    pthread_mutex_lock(&server->lock);
    server->closing = true;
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
    task_pool_destroy(server->tasks);
    pthread_mutex_destroy(&server->lock);
    free(server);
}
