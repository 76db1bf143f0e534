/* What the files of http/ share.
 *
 * A request belongs to its connection's network thread, except while the connection is suspended,
 * when it belongs to the task pool. `away` hands it between the two. */
#ifndef SERVER_HTTP_INTERNAL_H
#define SERVER_HTTP_INTERNAL_H

#include "server/http/server.h"
#include "server/http/tasks.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>

enum { HTTP_STATUS_CLASSES = 6 }; /* by first digit; 0 for a request that got no reply */

struct route_counts {
    atomic_uint_fast64_t replies[HTTP_STATUS_CLASSES];
    atomic_uint_fast64_t microseconds;
};

struct http_server {
    struct http_options options;
    struct MHD_Daemon *daemon;
    struct task_pool *tasks;
    atomic_bool draining;
    atomic_int in_flight;
    pthread_mutex_t lock; /* guards the next two fields */
    bool closing;         /* no connection may be suspended any more */
    size_t suspended;
    struct route_counts counts[]; /* for each route, and then for requests that match none */
};

enum http_ending { HTTP_UNDECIDED, HTTP_REPLY, HTTP_STREAM, HTTP_WAIT, HTTP_OFFLOAD, HTTP_CUT };

struct http_request {
    struct task task; /* first, so that a task is its request */
    struct http_server *server;
    struct MHD_Connection *connection;
    const struct http_route *route; /* NULL if none matches */
    char method[16];
    char path[256]; /* for the log; may be cut short */
    char id[128];
    double started_at;
    atomic_bool away;
    bool may_block;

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
    const char *header_name;
    char header_value[160];
    struct dl_buffer output;
    size_t output_sent;
};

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
