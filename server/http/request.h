/* A request, as its handler sees it.
 *
 * A handler runs on a task thread, so it may block. It either fails, which sends a problem+json
 * reply, or calls exactly one of the functions under "Endings". One thread at a time works on a
 * request, and all that it lends lasts as long as the request. */
#ifndef SERVER_HTTP_REQUEST_H
#define SERVER_HTTP_REQUEST_H

#include "core/base/buffer.h"
#include "core/base/json.h"

struct http_request;

typedef enum dl_status http_handler(struct http_request *request, struct dl_error *error);

/* A body that is streamed arrives in pieces of at least this size, and a last one of any size. */
enum { HTTP_PIECE_BYTES = 4 << 20 };

struct http_route {
    const char *method;
    const char *path;       /* may hold one "{id}" */
    http_handler *handle;   /* runs once the body is all there */
    const char *parameters; /* those that the query may have, with spaces between; or NULL */
    size_t body_limit;      /* 0 for a route that reads none */
    http_handler *receive;  /* if set, takes each piece of the body but the last */
    const void *subject;    /* for a handler that serves several routes */
    bool is_public;         /* needs no token */
    bool is_quick;          /* starts on the network thread, and so must not block */
    bool only_reads;        /* stores nothing though it is no GET, so a read-only token may call */
    bool is_heavy;          /* may compute for long, so only a few such handlers run at once */
};

void *http_context(const struct http_request *request);
const void *http_subject(const struct http_request *request);
const char *http_path_id(const struct http_request *request);

/* NULL if absent. */
const char *http_parameter(const struct http_request *request, const char *name);
const char *http_parameter_named(const struct http_request *request, struct dl_text name);
const char *http_header(const struct http_request *request, const char *name);
bool http_header_mentions(const struct http_request *request, const char *name, const char *text);

/* The body, or the current piece of one that is streamed. */
struct dl_text http_body(const struct http_request *request);

/* When the request arrived, on dl_clock. */
double http_started_at(const struct http_request *request);

/* Whether the server is shutting down, so that a handler should not wait. */
bool http_is_draining(const struct http_request *request);

/* Zeroed memory that lasts from one call of a handler to the next. The first call creates it.
 * `release` then runs on a task thread, when a handler fails or the request is over. */
void *http_state(struct http_request *request, size_t size, void (*release)(void *state));

/* The reply's body, to append to. */
struct dl_buffer *http_output(struct http_request *request);

/* NULL is taken for a document that could not be built, and fails the output. */
void http_append_json(struct dl_buffer *output, const json_t *json);

/* One of up to four further headers for the reply. The name is a constant, and the value must be
 * our own text, never a client's. */
void http_set_header(struct http_request *request, const char *name, const char *format, ...)
    DL_PRINTF(3);

/* Endings. To stream or wait takes one of the places for waiters; without one the reply is 429. */

/* Sends the output. `content_type` is a constant, or NULL for no body. */
enum dl_status http_reply(struct http_request *request, unsigned status, const char *content_type,
                          struct dl_error *error);

/* Takes over `json`. */
enum dl_status http_reply_json(struct http_request *request, unsigned status, json_t *json,
                               struct dl_error *error);

/* Sends the output as part of a 200 reply, and calls `next` for more once the client has taken it.
 * `next` ends with http_stream again, or http_wait, or http_reply for the last part. If it fails,
 * the connection is cut, so that a client cannot take a part for the whole. */
enum dl_status http_stream(struct http_request *request, const char *content_type,
                           http_handler *next, struct dl_error *error);

/* Runs the same handler again, after news of `topic` or at `deadline` on dl_clock. */
enum dl_status http_wait(struct http_request *request, const char *topic, double deadline);

/* For a quick route that meets slow work: runs its handler again where it may block. */
bool http_may_block(const struct http_request *request);
enum dl_status http_offload(struct http_request *request);

#endif
