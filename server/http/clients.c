/* A seat and a deadline for each connection, so that a slow client holds up nobody else.
 *
 * libmicrohttpd's own timeout measures only silence, and at its own limit it stops accepting, which
 * tells a client nothing. So it is given more connections than there are seats, and a request on
 * one without a seat is refused. */
#include "server/http/internal.h"

#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>

/* Enough for any honest client to send its headers. */
static const double PROMPT_SECONDS = 1;
static const double SECONDS_BETWEEN_ROUNDS = 0.25;

/* Under the lock of the server's clients. */
struct client {
    LIST_ENTRY(client) link;
    int socket; /* the library closes it only after telling us, so its number is never stale */
    bool has_seat;
    bool is_cut;
    double idle_since; /* infinite while it has a request that was admitted */
    double deadline;
    double paused_at; /* 0 unless it is waiting for us */
};

static void give_up_seat(struct http_server *server, struct client *client) {
    atomic_fetch_sub(&server->quotas[QUOTA_CONNECTIONS].used, client->has_seat);
    client->has_seat = false;
}

/* The connection's own thread then finds it closed, and clears up. */
static void cut(struct http_server *server, struct client *client) {
    client->is_cut = true;
    shutdown(client->socket, SHUT_RDWR);
    give_up_seat(server, client);
}

static bool take_seat(struct http_server *server) {
    struct quota *seats = &server->quotas[QUOTA_CONNECTIONS];
    if (quota_try(seats, 1)) {
        return true;
    }
    struct client *idlest = NULL;
    struct client *client = NULL;
    double earliest = dl_clock() - PROMPT_SECONDS;
    LIST_FOREACH(client, &server->clients.all, link) {
        if (client->has_seat && client->idle_since < earliest) {
            idlest = client;
            earliest = client->idle_since;
        }
    }
    if (idlest) {
        cut(server, idlest);
    }
    return quota_try(seats, 1);
}

static void await_request(const struct http_server *server, struct client *client) {
    client->idle_since = dl_clock();
    client->deadline = client->idle_since +
                       (client->has_seat ? server->options.limits.request_seconds : PROMPT_SECONDS);
}

void clients_notify(void *payload, struct MHD_Connection *connection, void **slot,
                    enum MHD_ConnectionNotificationCode news) {
    struct http_server *server = payload;
    bool is_new = news == MHD_CONNECTION_NOTIFY_STARTED;
    struct client *client = is_new ? calloc(1, sizeof *client) : *slot;
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (!client) {
        shutdown(socket, SHUT_RDWR);
        return;
    }
    pthread_mutex_lock(&server->clients.lock);
    if (is_new) {
        client->socket = socket;
        client->has_seat = take_seat(server);
        await_request(server, client);
        LIST_INSERT_HEAD(&server->clients.all, client, link);
        *slot = client;
    } else {
        give_up_seat(server, client);
        LIST_REMOVE(client, link);
        free(client);
    }
    pthread_mutex_unlock(&server->clients.lock);
}

static struct client *lock_client(const struct http_request *request) {
    pthread_mutex_lock(&request->server->clients.lock);
    return request->client;
}

static void unlock_client(const struct http_request *request) {
    pthread_mutex_unlock(&request->server->clients.lock);
}

bool client_admit(struct http_request *request) {
    struct client *client = lock_client(request);
    if (!client->has_seat && !client->is_cut) {
        client->has_seat = take_seat(request->server);
    }
    bool has_seat = client->has_seat;
    if (has_seat) {
        client->idle_since = INFINITY;
        client->deadline = request->started_at + request->server->options.limits.request_seconds;
    }
    unlock_client(request);
    return has_seat;
}

bool client_has_seat(const struct http_request *request) {
    bool has_seat = lock_client(request)->has_seat;
    unlock_client(request);
    return has_seat;
}

void client_credit(const struct http_request *request, size_t bytes) {
    lock_client(request)->deadline +=
        (double)bytes / request->server->options.limits.bytes_per_second;
    unlock_client(request);
}

void client_pause(const struct http_request *request) {
    lock_client(request)->paused_at = dl_clock();
    unlock_client(request);
}

void client_resume(const struct http_request *request) {
    struct client *client = lock_client(request);
    client->deadline += dl_clock() - client->paused_at;
    client->paused_at = 0;
    unlock_client(request);
}

bool client_finish(const struct http_request *request) {
    struct client *client = lock_client(request);
    bool was_cut = client->is_cut;
    await_request(request->server, client);
    unlock_client(request);
    return !was_cut;
}

static void make_round(struct task *task) {
    struct http_server *server = ((struct clients *)task)->server;
    struct client *client = NULL;
    double now = dl_clock();
    pthread_mutex_lock(&server->clients.lock);
    LIST_FOREACH(client, &server->clients.all, link) {
        if (!client->is_cut && client->paused_at == 0 && now > client->deadline) {
            cut(server, client);
        }
    }
    pthread_mutex_unlock(&server->clients.lock);
    if (!atomic_load(&server->draining)) {
        task->deadline = now + SECONDS_BETWEEN_ROUNDS;
        task_park(server->lanes[LANE_LIGHT], task);
    }
}

void clients_watch(struct http_server *server) {
    server->clients.server = server;
    server->clients.watch.run = make_round;
    task_submit(server->lanes[LANE_LIGHT], &server->clients.watch);
}
