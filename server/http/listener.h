/* The listening socket. Any thread may call. */
#ifndef SERVER_HTTP_LISTENER_H
#define SERVER_HTTP_LISTENER_H

#include "core/base/error.h"

struct listener {
    int socket;        /* -1 once it is closed or handed on */
    char address[128]; /* as bound: HOST:PORT or [IPV6]:PORT */
};

/* `address` is HOST:PORT or [IPV6]:PORT, and port 0 picks a free one. Unless `has_token`, any
 * address other than loopback is refused before it is bound. */
enum dl_status listener_open(struct listener *listener, const char *address, bool has_token,
                             struct dl_error *error);

void listener_close(struct listener *listener);

/* Whether a Host header is localhost or a loopback address. Never asks the DNS. */
bool listener_names_loopback(const char *host);

#endif
