#include "server/http/listener.h"

#include "core/base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { HOST_SIZE = 256, LAST_PORT = 65535 };

/* Copies the host without its brackets, and returns the port, which is empty if there is none. */
static const char *split_address(char host[HOST_SIZE], const char *address) {
    bool bracketed = *address == '[';
    address += bracketed;
    size_t size = strcspn(address, bracketed ? "]" : ":");
    dl_text_copy(host, HOST_SIZE, (struct dl_text){address, size});
    address += size + (address[size] == ']');
    return *address == ':' ? address + 1 : "";
}

static bool is_loopback_number(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1) {
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    return inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

bool listener_names_loopback(const char *host) {
    char name[HOST_SIZE];
    split_address(name, host);
    return strcasecmp(name, "localhost") == 0 || is_loopback_number(name);
}

static enum dl_status bind_to(struct listener *listener, const struct addrinfo *place,
                              const char *address, bool has_token, struct dl_error *error) {
    char host[INET6_ADDRSTRLEN + 32] = "";
    getnameinfo(place->ai_addr, place->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    if (!has_token && !is_loopback_number(host)) {
        return DL_FAIL(error, DL_INVALID, "token_required",
                       "Other machines can reach %s, so it needs a token. Set DLRCE_TOKEN, for "
                       "example to the output of: openssl rand -hex 24",
                       address);
    }
    int on = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    listener->socket = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket < 0 ||
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener->socket, place->ai_addr, place->ai_addrlen) != 0 ||
        listen(listener->socket, SOMAXCONN) != 0 ||
        getsockname(listener->socket, (struct sockaddr *)&bound, &size) != 0) {
        dl_error_set(error, DL_FAILED, "listen_failed",
                     "Cannot listen on %s: %s. Choose another address with --listen.", address,
                     strerrordesc_np(errno));
        listener_close(listener);
        return DL_FAILED;
    }
    char port[8] = "";
    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    bool v6 = place->ai_family == AF_INET6;
    snprintf(listener->address, sizeof listener->address, "%s%s%s:%s", v6 ? "[" : "", host,
             v6 ? "]" : "", port);
    return DL_OK;
}

enum dl_status listener_open(struct listener *listener, const char *address, bool has_token,
                             struct dl_error *error) {
    listener->socket = -1;
    char host[HOST_SIZE];
    const char *port = split_address(host, address);
    if (!*host || !*port || port[strspn(port, "0123456789")] ||
        strtol(port, NULL, 10) > LAST_PORT) {
        return DL_FAIL(error, DL_INVALID, "bad_address",
                       "--listen must be HOST:PORT, such as 127.0.0.1:8080, not \"%s\".", address);
    }
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places = NULL;
    int result = getaddrinfo(host, port, &wanted, &places);
    if (result != 0) {
        return DL_FAIL(error, DL_INVALID, "bad_address", "Cannot listen on %s: %s.", address,
                       gai_strerror(result));
    }
    /* For a name such as localhost, prefer IPv4, which is what most clients try. */
    const struct addrinfo *place = places;
    while (place->ai_family != AF_INET && place->ai_next) {
        place = place->ai_next;
    }
    enum dl_status status = bind_to(listener, place, address, has_token, error);
    freeaddrinfo(places);
    return status;
}

void listener_close(struct listener *listener) {
    if (listener->socket >= 0) {
        close(listener->socket);
        listener->socket = -1;
    }
}
