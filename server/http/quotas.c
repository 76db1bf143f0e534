/* The limits on what all requests may hold together, and the refusals that enforce them. */
#include "server/http/internal.h"

static const struct {
    unsigned status;
    const char *code;
    const char *detail;
} refusals[QUOTA_COUNT] = {
    [QUOTA_CONNECTIONS] = {MHD_HTTP_SERVICE_UNAVAILABLE, "too_many_connections",
                           "Every connection is in use. Try again, or raise --max-connections."},
    [QUOTA_WAITERS] = {MHD_HTTP_TOO_MANY_REQUESTS, "too_many_waiters",
                       "Too many long polls and streams are open. Try again, or raise "
                       "--max-waiters."},
    [QUOTA_HEAVY] = {MHD_HTTP_SERVICE_UNAVAILABLE, "too_many_heavy_requests",
                     "Too many heavy requests are waiting for their turn. Try again, or raise "
                     "--max-heavy-requests."},
    [QUOTA_BODY_BYTES] = {MHD_HTTP_SERVICE_UNAVAILABLE, "too_many_bodies",
                          "Other requests' bodies fill the memory that is set aside for them. Try "
                          "again, or raise --max-buffered-bytes."},
};

bool quota_try(struct quota *quota, size_t amount) {
    size_t used = atomic_load(&quota->used);
    while (used + amount <= quota->limit) {
        if (atomic_compare_exchange_weak(&quota->used, &used, used + amount)) {
            return true;
        }
    }
    return false;
}

void quota_refuse(struct http_request *request, enum quota_kind kind) {
    atomic_fetch_add(&request->server->quotas[kind].refusals, 1);
    request->header_count = 0;
    problem_reply(request, refusals[kind].status, refusals[kind].code, refusals[kind].detail);
}

bool quota_hold(struct http_request *request, enum quota_kind kind, size_t amount) {
    if (amount <= request->held[kind]) {
        return true;
    }
    if (!quota_try(&request->server->quotas[kind], amount - request->held[kind])) {
        quota_refuse(request, kind);
        return false;
    }
    request->held[kind] = amount;
    return true;
}

void quota_release(struct http_request *request, enum quota_kind kind) {
    if (request->held[kind] > 0) {
        atomic_fetch_sub(&request->server->quotas[kind].used, request->held[kind]);
        request->held[kind] = 0;
    }
}
