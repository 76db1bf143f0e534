/* The routes about the service itself: probes, metrics and the contract. */
#include "core/base/version.h"
#include "server/api/api.h"
#include "server/embedded.h"
#include "server/store/datasets.h"

enum dl_status service_health(struct http_request *request, struct dl_error *error) {
    return http_reply_json(request, 200, json_pack("{ss}", "status", "ok"), error);
}

enum dl_status service_ready(struct http_request *request, struct dl_error *error) {
    json_t *none = NULL;
    if (dataset_list(&none, api_of(request)->db, (struct page){.limit = 0}, error) != DL_OK) {
        return DL_FAIL(error, DL_STOPPED, "not_ready", "The database cannot be read.");
    }
    json_decref(none);
    return service_health(request, error);
}

static void describe_gauge(struct dl_buffer *text, const char *name, const char *help) {
    dl_buffer_format(text, "# HELP dlrce_%s %s\n# TYPE dlrce_%s gauge\n", name, help, name);
}

enum dl_status service_metrics(struct http_request *request, struct dl_error *error) {
    static const char *const statuses[] = {"queued", "running", "succeeded", "failed", "cancelled"};
    static const char *const stored[] = {"datasets", "models"};
    struct dl_buffer *text = http_output(request);
    json_t *counts = NULL;
    if (store_count(&counts, api_of(request)->db, error) != DL_OK) {
        return error->status;
    }
    describe_gauge(text, "build_info", "The version that is running.");
    dl_buffer_append_string(text, "dlrce_build_info{version=\"" DL_VERSION "\"} 1\n");
    describe_gauge(text, "jobs", "Stored jobs.");
    for (size_t i = 0; i < DL_COUNT(statuses); i++) {
        dl_buffer_format(text, "dlrce_jobs{status=\"%s\"} %lld\n", statuses[i],
                         (long long)db_integer_of(counts, statuses[i]));
    }
    for (size_t i = 0; i < DL_COUNT(stored); i++) {
        describe_gauge(text, stored[i], "How many are stored.");
        dl_buffer_format(text, "dlrce_%s %lld\n", stored[i],
                         (long long)db_integer_of(counts, stored[i]));
    }
    json_decref(counts);
    http_server_write_metrics(text, api_of(request)->server);
    return http_reply(request, 200, "text/plain; version=0.0.4; charset=utf-8", error);
}

enum dl_status service_contract(struct http_request *request, struct dl_error *error) {
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (strcmp(file->path, "openapi.yaml") == 0) {
            dl_buffer_append(http_output(request), file->content.bytes, file->content.size);
        }
    }
    return http_reply(request, 200, "application/yaml", error);
}
