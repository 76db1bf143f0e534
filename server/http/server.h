/* The HTTP server. Any thread may call. */
#ifndef SERVER_HTTP_SERVER_H
#define SERVER_HTTP_SERVER_H

#include "server/http/listener.h"
#include "server/http/request.h"
#include "server/http/tokens.h"

struct http_server;

/* Connections that are accepted beyond the limit, only to be told so. */
enum { HTTP_SPARE_CONNECTIONS = 128 };

struct http_limits {
    size_t connections;
    size_t waiters;        /* long polls and streamed replies */
    size_t heavy_threads;  /* heavy handlers that run at once */
    size_t heavy_requests; /* those, and the ones that wait for their turn */
    size_t body_bytes;     /* of one body that is held whole; its route may allow less */
    size_t buffered_bytes; /* of all bodies together */
    /* A client has this long to send a request and take the reply, and a second more for each
     * `bytes_per_second` of them. Time spent waiting for the server is not counted. */
    double request_seconds;
    double bytes_per_second;
};

/* All borrowed for the server's life. */
struct http_options {
    const struct tokens *tokens; /* only a loopback listener may have none in it */
    const char *cors_origins;    /* with commas between; or NULL */
    const char *tls_certificate; /* PEM, as is the key; both NULL for plain HTTP */
    const char *tls_key;
    struct http_limits limits;
    const struct http_route *routes;
    size_t route_count;
    void *context; /* for http_context */
    unsigned network_threads;
};

/* Announcements are safe from here on; requests start with http_server_listen. NULL on failure. */
struct http_server *http_server_create(struct http_options options);

/* Takes over the listener's socket. */
enum dl_status http_server_listen(struct http_server *server, struct listener *listener,
                                  struct dl_error *error);

/* Wakes the requests that wait on `topic`; NULL wakes all. */
void http_server_announce(struct http_server *server, const char *topic);

/* Appends the counts of requests and the use of the limits, in Prometheus's text format. */
void http_server_write_metrics(struct dl_buffer *text, struct http_server *server);

/* New requests get 503 from now on, and waiting ones return. */
void http_server_drain(struct http_server *server);

/* After draining: gives the requests in flight some seconds to finish, and closes. Takes NULL. */
void http_server_destroy(struct http_server *server);

#endif
