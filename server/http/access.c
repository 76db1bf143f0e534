/* Who may ask: tokens, and the pages of other sites. */
#include "server/http/internal.h"

#include <strings.h>

static bool is_header(const struct http_request *request, const char *name, const char *value) {
    const char *found = http_header(request, name);
    return found && strcasecmp(found, value) == 0;
}

static bool lists_origin(const char *origins, const char *origin) {
    struct dl_text list = dl_text_of(origins ? origins : "");
    for (struct dl_text item; origin && *origin && dl_text_take_item(&item, &list, ',');) {
        if (dl_text_is_one_of(item, (const char *[]){origin, NULL})) {
            return true;
        }
    }
    return false;
}

/* Without a token, any page that the user has open could reach us through their browser, directly
 * or by pointing its own name at 127.0.0.1. Origin gives away the first, and Host the second. */
static bool is_from_another_site(const struct http_request *request) {
    const char *host = http_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = http_header(request, MHD_HTTP_HEADER_ORIGIN);
    if (host && !listener_names_loopback(host)) {
        return true;
    }
    if (origin) {
        const char *name = strstr(origin, "://");
        return !request->listed_origin && !(name && host && strcasecmp(name + 3, host) == 0);
    }
    /* An image, a script or a frame is fetched with no Origin. A followed link is welcome. */
    return http_header_mentions(request, "Sec-Fetch-Site", "-site") &&
           !is_header(request, "Sec-Fetch-Dest", "document");
}

/* A browser asks this before a request from another site's page, and sends no token with it. */
static void answer_preflight(struct http_request *request) {
    if (!request->listed_origin) {
        problem_reply(request, MHD_HTTP_FORBIDDEN, "foreign_site",
                      "This site's pages may not call the server. List it in --cors-origins.");
        return;
    }
    struct dl_error ignored;
    http_set_header(request, "Access-Control-Allow-Methods", "GET, POST, DELETE");
    /* The wildcard stands for every header but this one. */
    http_set_header(request, "Access-Control-Allow-Headers", "Authorization, *");
    http_set_header(request, "Access-Control-Max-Age", "600");
    http_reply(request, MHD_HTTP_NO_CONTENT, NULL, &ignored);
}

static enum token_right right_of(const struct http_request *request) {
    static const char scheme[] = "Bearer ";
    const char *header = http_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0) {
        return TOKEN_UNKNOWN;
    }
    return tokens_look_up(request->server->options.tokens,
                          dl_text_trim(dl_text_of(header + strlen(scheme))));
}

static void check_token(struct http_request *request) {
    const struct http_route *route = request->route;
    enum token_right right = right_of(request);
    if (right == TOKEN_UNKNOWN) {
        http_set_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
        problem_reply(request, MHD_HTTP_UNAUTHORIZED, "unauthorized",
                      "Send the server's token in the header \"Authorization: Bearer TOKEN\".");
    } else if (right == TOKEN_READ && route && !route_is_get(route) && !route->only_reads) {
        problem_reply(request, MHD_HTTP_FORBIDDEN, "read_only_token",
                      "This token can only read and predict. Use a read-write one.");
    }
}

bool access_check(struct http_request *request) {
    const struct http_options *options = &request->server->options;
    const char *origin = http_header(request, MHD_HTTP_HEADER_ORIGIN);
    request->listed_origin = lists_origin(options->cors_origins, origin) ? origin : NULL;
    bool has_tokens = options->tokens->count > 0;
    if (!has_tokens && is_from_another_site(request)) {
        problem_reply(request, MHD_HTTP_FORBIDDEN, "foreign_site",
                      "Without a token, this server answers only to localhost, and to no other "
                      "site's pages. Set DLRCE_TOKEN to serve other names.");
    } else if (origin && strcmp(request->method, MHD_HTTP_METHOD_OPTIONS) == 0) {
        answer_preflight(request);
    } else if (has_tokens && !(request->route && request->route->is_public)) {
        check_token(request);
    }
    return request->ending == HTTP_UNDECIDED;
}
