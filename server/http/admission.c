/* Decides from a request's headers alone whether it may go on, and to which route. */
#include "server/http/internal.h"

#include <sodium.h>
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
    snprintf(request->id, sizeof request->id, "%.*s", (int)size, path + same);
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

static bool has_token(const struct http_request *request, const char *token) {
    static const char scheme[] = "Bearer ";
    const char *header = http_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0) {
        return false;
    }
    /* Comparing hashes hides the token's length as well as its bytes. */
    struct dl_text texts[] = {dl_text_trim(dl_text_of(header + strlen(scheme))), dl_text_of(token)};
    unsigned char hashes[2][crypto_generichash_BYTES];
    for (size_t i = 0; i < 2; i++) {
        crypto_generichash(hashes[i], sizeof hashes[i], (const unsigned char *)texts[i].bytes,
                           texts[i].size, NULL, 0);
    }
    return sodium_memcmp(hashes[0], hashes[1], sizeof hashes[0]) == 0;
}

/* Without a token, any page that the user has open could reach us through their browser, directly
 * or by pointing its own name at 127.0.0.1. Origin gives away the first, and Host the second. */
static bool is_from_another_site(const struct http_request *request) {
    const char *host = http_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = http_header(request, MHD_HTTP_HEADER_ORIGIN);
    if (host && !listener_names_loopback(host)) {
        return true;
    }
    const char *origin_host = origin ? strstr(origin, "://") : NULL;
    return origin && !(origin_host && host && strcasecmp(origin_host + 3, host) == 0);
}

static bool admit_client(struct http_request *request) {
    const char *token = request->server->options.token;
    if (request->route && request->route->is_public) {
        return true;
    }
    if (token && !has_token(request, token)) {
        http_set_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
        problem_reply(request, MHD_HTTP_UNAUTHORIZED, "unauthorized",
                      "Send the server's token in the header \"Authorization: Bearer TOKEN\".");
        return false;
    }
    if (!token && is_from_another_site(request)) {
        problem_reply(request, MHD_HTTP_FORBIDDEN, "foreign_site",
                      "Without a token, this server answers only to localhost, and to no other "
                      "site's pages. Set DLRCE_TOKEN to serve other names.");
        return false;
    }
    return true;
}

static bool lists_word(const char *words, const char *word) {
    while (words && *words) {
        size_t size = strcspn(words, " ");
        if (size == strlen(word) && strncmp(words, word, size) == 0) {
            return true;
        }
        words += size + (words[size] == ' ');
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

void admission_refuse_size(struct http_request *request) {
    struct dl_error error;
    dl_error_set(&error, DL_TOO_LARGE, "body_too_large",
                 "The body is larger than this route's limit of %zu bytes.",
                 request->route->body_limit);
    problem_from_error(request, &error);
}

size_t admission_declared_size(const struct http_request *request) {
    const char *length = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? strtoull(length, NULL, 10) : 0;
}

void admission_check(struct http_request *request, const char *path) {
    char allowed[64] = "";
    find_route(request, path, allowed, sizeof allowed);
    if (http_is_draining(request)) {
        http_set_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "5");
        problem_reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, "shutting_down",
                      "The server is shutting down. Try again once it is back.");
    } else if (!admit_client(request)) {
        return;
    } else if (!*allowed) {
        problem_reply(request, MHD_HTTP_NOT_FOUND, "not_found",
                      "There is no such route. GET /openapi.yaml lists them.");
    } else if (!request->route) {
        http_set_header(request, MHD_HTTP_HEADER_ALLOW, "%s", allowed);
        problem_reply(
            request, MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed",
            "This route does not take that method. The Allow header lists those it does.");
    } else if (request->route->body_limit &&
               admission_declared_size(request) > request->route->body_limit) {
        admission_refuse_size(request);
    } else {
        MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                  request);
    }
}
