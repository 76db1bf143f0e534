/* Decides from a request's headers alone whether it may go on, and to which route. */
#include "server/http/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* On a match, copies what stands for "{id}" into request->id. */
static bool matches_path(struct http_request *request, const char *pattern, const char *path) {
    size_t same = 0;
    while (pattern[same] && pattern[same] == path[same] && pattern[same] != '{') {
        same++;
    }
    if (pattern[same] != '{') {
        return pattern[same] == path[same];
    }
    size_t size = strcspn(path + same, "/");
    if (size == 0 || size >= sizeof request->id ||
        strcmp(pattern + same + strlen("{id}"), path + same + size) != 0) {
        return false;
    }
    dl_text_copy(request->id, sizeof request->id, (struct dl_text){path + same, size});
    return true;
}

/* Also lists, in allowed[size], the methods that the path takes. */
static void find_route(struct http_request *request, const char *path, char *allowed, size_t size) {
    const struct http_options *options = &request->server->options;
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    for (size_t i = 0; i < options->route_count && !request->route; i++) {
        const struct http_route *route = &options->routes[i];
        if (!matches_path(request, route->path, path)) {
            continue;
        }
        if (strcmp(route->method, method) == 0) {
            request->route = route;
        }
        size_t used = strlen(allowed);
        snprintf(allowed + used, size - used, "%s%s", used ? ", " : "", route->method);
    }
}

static bool lists_word(const char *words, const char *word) {
    struct dl_text list = dl_text_of(words ? words : "");
    for (struct dl_text item; dl_text_take_item(&item, &list, ' ');) {
        if (dl_text_strip_prefix(&item, word) && item.size == 0) {
            return true;
        }
    }
    return false;
}

/* A misspelt parameter would otherwise be silently ignored. */
static enum MHD_Result check_parameter(void *payload, enum MHD_ValueKind kind, const char *name,
                                       const char *value) {
    (void)kind;
    (void)value;
    struct http_request *request = payload;
    const char *known = request->route->parameters;
    if (!*name || lists_word(known, name)) {
        return MHD_YES;
    }
    struct dl_error error;
    dl_error_set(&error, DL_INVALID, "unknown_parameter",
                 "There is no query parameter \"%.*s\" here. The choices are: %s.",
                 dl_text_excerpt(dl_text_of(name)), name, known ? known : "none");
    problem_from_error(request, &error);
    return MHD_NO;
}

size_t admission_body_limit(const struct http_request *request) {
    const struct http_route *route = request->route;
    if (!route) {
        return 0;
    }
    return route->receive ? route->body_limit
                          : dl_min(route->body_limit, request->server->options.limits.body_bytes);
}

void admission_refuse_size(struct http_request *request) {
    struct dl_error error;
    dl_error_set(&error, DL_TOO_LARGE, "body_too_large",
                 "The body is larger than this route's limit of %zu bytes.",
                 admission_body_limit(request));
    problem_from_error(request, &error);
}

size_t admission_declared_size(const struct http_request *request) {
    const char *length = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? strtoull(length, NULL, 10) : 0;
}

/* libmicrohttpd reads any other coding until the connection closes, and ignores a length beside
 * "chunked". A proxy in front might find the end of such a body elsewhere. */
bool admission_is_framed(const struct http_request *request) {
    const char *coding = http_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    return !coding || (strcasecmp(coding, "chunked") == 0 &&
                       !http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH));
}

void admission_check(struct http_request *request, const char *path) {
    char allowed[64] = "";
    find_route(request, path, allowed, sizeof allowed);
    if (!access_check(request)) {
        return;
    }
    /* A probe that was refused would have a busy server restarted. */
    bool is_public = request->route && request->route->is_public;
    if (http_is_draining(request)) {
        problem_reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, "shutting_down",
                      "The server is shutting down. Try again once it is back.");
    } else if (!is_public && !client_admit(request)) {
        quota_refuse(request, QUOTA_CONNECTIONS);
    } else if (!admission_is_framed(request)) {
        problem_reply(request, MHD_HTTP_BAD_REQUEST, "ambiguous_length",
                      "Send either Content-Length or \"Transfer-Encoding: chunked\".");
    } else if (!*allowed) {
        problem_reply(request, MHD_HTTP_NOT_FOUND, "not_found",
                      "There is no such route. GET /openapi.yaml lists them.");
    } else if (!request->route) {
        http_set_header(request, MHD_HTTP_HEADER_ALLOW, "%s", allowed);
        problem_reply(
            request, MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed",
            "This route does not take that method. The Allow header lists those it does.");
    } else if (request->route->body_limit &&
               admission_declared_size(request) > admission_body_limit(request)) {
        admission_refuse_size(request);
    } else {
        MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                  request);
    }
}
