/* One log line for each request, and the counts behind /metrics. */
#include "server/http/internal.h"
#include "server/log.h"

#include <inttypes.h>

void accounting_record(const struct http_request *request, bool completed) {
    struct http_server *server = request->server;
    const struct http_options *options = &server->options;
    size_t index =
        request->route ? (size_t)(request->route - options->routes) : options->route_count;
    unsigned status = request->is_answered ? request->status : 0;
    double seconds = dl_clock() - request->started_at;
    atomic_fetch_add(&server->counts[index].replies[status / 100], 1);
    atomic_fetch_add(&server->counts[index].microseconds, (uint64_t)(1e6 * seconds));

    char method[sizeof request->method];
    char path[sizeof request->path];
    dl_text_mend(memcpy(method, request->method, sizeof method));
    dl_text_mend(memcpy(path, request->path, sizeof path));
    log_event("info", "request",
              json_pack("{ss ss si ss* sb sI sf}", "method", method, "path", path, "status",
                        (int)status, "code", request->code, "completed", completed, "bytes_in",
                        (json_int_t)request->received, "ms", 1e3 * seconds));
}

static void write_series(struct dl_buffer *text, const char *name,
                         const struct http_options *options, size_t index) {
    bool known = index < options->route_count;
    dl_buffer_format(text, "%s{method=\"%s\",route=\"%s\"", name,
                     known ? options->routes[index].method : "other",
                     known ? options->routes[index].path : "other");
}

void http_server_write_metrics(struct dl_buffer *text, struct http_server *server) {
    static const char *const classes[HTTP_STATUS_CLASSES] = {"none", "1xx", "2xx",
                                                             "3xx",  "4xx", "5xx"};
    const struct http_options *options = &server->options;
    dl_buffer_append_string(text, "# HELP dlrce_http_requests_total Requests that have ended.\n"
                                  "# TYPE dlrce_http_requests_total counter\n");
    for (size_t i = 0; i <= options->route_count; i++) {
        for (size_t class = 0; class < HTTP_STATUS_CLASSES; class ++) {
            uint64_t count = atomic_load(&server->counts[i].replies[class]);
            if (count > 0) {
                write_series(text, "dlrce_http_requests_total", options, i);
                dl_buffer_format(text, ",status=\"%s\"} %" PRIu64 "\n", classes[class], count);
            }
        }
    }
    dl_buffer_append_string(text, "# HELP dlrce_http_request_seconds_total Time that they took.\n"
                                  "# TYPE dlrce_http_request_seconds_total counter\n");
    for (size_t i = 0; i <= options->route_count; i++) {
        write_series(text, "dlrce_http_request_seconds_total", options, i);
        dl_buffer_format(text, "} %.6f\n",
                         1e-6 * (double)atomic_load(&server->counts[i].microseconds));
    }
}
