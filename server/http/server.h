/* The HTTP server. Any thread may call. */
#ifndef SERVER_HTTP_SERVER_H
#define SERVER_HTTP_SERVER_H

#include "server/http/listener.h"
#include "server/http/request.h"

struct http_server;

/* All borrowed for the server's life. */
struct http_options {
    const char *token; /* NULL for none, which only a loopback listener allows */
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

/* Appends the counts of requests, in Prometheus's text format. */
void http_server_write_metrics(struct dl_buffer *text, struct http_server *server);

/* New requests get 503 from now on, and waiting ones return. */
void http_server_drain(struct http_server *server);

/* After draining: gives the requests in flight some seconds to finish, and closes. Takes NULL. */
void http_server_destroy(struct http_server *server);

#endif
