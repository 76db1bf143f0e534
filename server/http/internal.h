/* What the files of http/ share.
 *
 * A request belongs to its connection's network thread, except while the connection is suspended,
 * when it belongs to a task pool. `away` hands it between the two. */
#ifndef SERVER_HTTP_INTERNAL_H
#define SERVER_HTTP_INTERNAL_H

#include "server/http/server.h"
#include "server/http/tasks.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum { HTTP_STATUS_CLASSES = 6 }; /* by first digit; 0 for a request that got no reply */
enum { HTTP_DURATION_BUCKETS = 8, HTTP_MAX_HEADERS = 4 };

struct route_counts {
    atomic_uint_fast64_t replies[HTTP_STATUS_CLASSES];
    atomic_uint_fast64_t microseconds;
};

struct durations {
    atomic_uint_fast64_t buckets[HTTP_DURATION_BUCKETS];
    atomic_uint_fast64_t microseconds;
};

/* Each lane has threads of its own, so that no kind of work can starve another. */
enum lane {
    LANE_LIGHT, /* plain GETs, such as probes and polls */
    LANE_BULK,  /* bodies, writes, and the later parts of streams */
    LANE_HEAVY, /* routes that say they are */
    LANE_COUNT
};

enum quota_kind { QUOTA_CONNECTIONS, QUOTA_WAITERS, QUOTA_HEAVY, QUOTA_BODY_BYTES, QUOTA_COUNT };

struct quota {
    size_t limit;
    atomic_size_t used;
    atomic_size_t refusals;
};

struct clients {
    struct task watch; /* first, so that the task is its clients */
    struct http_server *server;
    pthread_mutex_t lock;
    LIST_HEAD(, client) all;
};

struct http_server {
    struct http_options options;
    struct MHD_Daemon *daemon;
    struct task_pool *lanes[LANE_COUNT];
    struct durations durations[LANE_COUNT];
    struct quota quotas[QUOTA_COUNT];
    struct clients clients;
    time_t started_at;
    atomic_bool draining;
    atomic_int in_flight;
    pthread_mutex_t lock; /* guards changes to the next two fields */
    atomic_bool closing;  /* no connection may be suspended any more */
    size_t suspended;
    struct route_counts counts[]; /* for each route, and then for requests that match none */
};

enum http_ending { HTTP_UNDECIDED, HTTP_REPLY, HTTP_STREAM, HTTP_WAIT, HTTP_OFFLOAD, HTTP_CUT };

struct http_request {
    struct task task; /* first, so that a task is its request */
    struct http_server *server;
    struct MHD_Connection *connection;
    struct client *client;
    const struct http_route *route; /* NULL if none matches */
    const char *listed_origin;      /* of the page that asks, if it may read the reply */
    char method[16];
    char path[256]; /* for the log; may be cut short */
    char id[128];
    double started_at;
    atomic_bool away;
    bool may_block;
    enum lane lane;
    size_t held[QUOTA_COUNT];

    struct dl_buffer body;
    size_t received;
    struct MHD_PostProcessor *form; /* for a multipart body */
    size_t file_bytes;              /* taken from that */
    http_handler *handler;          /* the one to run next */
    void *state;
    void (*release_state)(void *state);

    enum http_ending ending;
    bool is_answered; /* the status line is out of our hands */
    unsigned status;
    const char *content_type;
    const char *code; /* of a problem, for the log */
    size_t header_count;
    struct {
        const char *name;
        char value[160];
    } headers[HTTP_MAX_HEADERS];
    struct dl_buffer output;
    size_t output_sent;
};

static inline bool route_is_get(const struct http_route *route) {
    return strcmp(route->method, MHD_HTTP_METHOD_GET) == 0;
}

/* exchange.c: libmicrohttpd's callbacks. */
enum MHD_Result exchange_advance(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *piece,
                                 size_t *piece_size, void **slot);
void exchange_complete(void *server, struct MHD_Connection *connection, void **slot,
                       enum MHD_RequestTerminationCode reason);

/* admission.c: finds the route and checks all that the headers allow, or ends with a problem. */
void admission_check(struct http_request *request, const char *path);
void admission_refuse_size(struct http_request *request);
size_t admission_declared_size(const struct http_request *request);
size_t admission_body_limit(const struct http_request *request);
bool admission_is_framed(const struct http_request *request);

/* access.c: false if it has ended the request, with a refusal or the answer to a preflight. */
bool access_check(struct http_request *request);

/* quotas.c: quota_hold raises the request's share to `amount`, or else refuses the request. */
bool quota_try(struct quota *quota, size_t amount);
bool quota_hold(struct http_request *request, enum quota_kind kind, size_t amount);
void quota_release(struct http_request *request, enum quota_kind kind);
void quota_refuse(struct http_request *request, enum quota_kind kind);

/* clients.c: libmicrohttpd's callback, and the task that cuts off late clients until the drain. */
void clients_notify(void *payload, struct MHD_Connection *connection, void **slot,
                    enum MHD_ConnectionNotificationCode news);
void clients_watch(struct http_server *server);
/* Starts the request's clock, and keeps its seat from being given away. False without a seat. */
bool client_admit(struct http_request *request);
bool client_has_seat(const struct http_request *request);
void client_credit(const struct http_request *request, size_t bytes);
void client_pause(const struct http_request *request);
void client_resume(const struct http_request *request);
/* Starts the wait for the next request. False if this one was cut off. */
bool client_finish(const struct http_request *request);

/* form.c: these end the request with a problem if the body is not a form with one file. */
void form_begin(struct http_request *request);
void form_feed(struct http_request *request, const char *bytes, size_t size);
void form_end(struct http_request *request);

/* problem.c: end the request with problem+json, in place of any output so far. */
void problem_from_error(struct http_request *request, const struct dl_error *error);
void problem_reply(struct http_request *request, unsigned status, const char *code,
                   const char *detail);

/* accounting.c: the log line and the counts of a request that is over. */
void accounting_record(const struct http_request *request, bool completed);

#endif
