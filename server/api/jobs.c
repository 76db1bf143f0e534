/* /v1/jobs */
#include "server/store/jobs.h"

#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/jobs/prepare.h"

#include <math.h>

/* Under the minute after which proxies commonly give up. */
static const double MAX_WAIT_SECONDS = 50;

void api_jobs_withdrawn(const struct api *api) {
    pool_drop_lost_jobs(api->pool);
    http_server_announce(api->server, NULL);
}

/* `settings` is a copy of `body`, which loses the fields that are about the job, not the fit. */
static enum dl_status submit(json_t **job, const struct api *api, const json_t *body,
                             json_t *settings, struct dl_error *error) {
    const char *dataset_id = json_string_value(json_object_get(body, "dataset_id"));
    if (!dataset_id) {
        dl_error_set(error, DL_INVALID, "missing_field",
                     "Set dataset_id to the id that the upload returned.");
        return dl_error_at_key(error, "dataset_id");
    }
    const json_t *given_name = json_object_get(body, "name");
    const char *name = json_string_value(given_name);
    bool is_other_type = given_name && !name && !json_is_null(given_name);
    if (check_model_name(is_other_type ? "" : name, error) != DL_OK) {
        return dl_error_at_key(error, "name");
    }
    json_object_del(settings, "dataset_id");
    json_object_del(settings, "name");

    struct prepared_job prepared = {0};
    enum dl_status status = job_prepare(&prepared, api->db, dataset_id, settings, error);
    if (status == DL_OK) {
        status = job_create(job, api->db, name, dataset_id, &prepared.settings,
                            &prepared.study.warnings, error);
    }
    prepared_job_release(&prepared);
    if (status == DL_NOT_FOUND) { /* a 404 would say that this route does not exist */
        dl_error_set(error, DL_INVALID, "unknown_dataset", "%s", error->detail);
        return dl_error_at_key(error, "dataset_id");
    }
    return status;
}

enum dl_status jobs_create(struct http_request *request, struct dl_error *error) {
    const struct api *api = api_of(request);
    json_t *body = NULL;
    if (dl_json_parse(&body, http_body(request), error) != DL_OK) {
        return error->status;
    }
    json_t *job = NULL;
    json_t *settings = json_copy(body);
    enum dl_status status =
        settings ? submit(&job, api, body, settings, error) : dl_fail_memory(error);
    json_decref(settings);
    json_decref(body);
    if (status != DL_OK) {
        return status;
    }
    pool_nudge(api->pool);
    http_set_header(request, "Location", "/v1/jobs/%s", db_string_of(job, "id"));
    return http_reply_json(request, 202, job, error);
}

enum dl_status jobs_list(struct http_request *request, struct dl_error *error) {
    static const char *const columns[] = {"id",       "name",       "status",      "progress",
                                          "model_id", "dataset_id", "method",      "treatment",
                                          "outcome",  "created_at", "finished_at", NULL};
    return rows_reply_page(request, api_of(request)->db, job_list, columns, error);
}

enum dl_status jobs_get(struct http_request *request, struct dl_error *error) {
    double wait = 0;
    json_t *job = NULL;
    if (query_number(&wait, request, "wait", error) ||
        job_get(&job, api_of(request)->db, http_path_id(request), error)) {
        return error->status;
    }
    double deadline = http_started_at(request) + fmin(wait, MAX_WAIT_SECONDS);
    if (job_has_ended(job) || dl_clock() >= deadline || http_is_draining(request)) {
        return http_reply_json(request, 200, job, error);
    }
    json_decref(job);
    return http_wait(request, http_path_id(request), deadline);
}

enum dl_status jobs_cancel(struct http_request *request, struct dl_error *error) {
    json_t *job = NULL;
    if (job_cancel(&job, api_of(request)->db, http_path_id(request), error) != DL_OK) {
        return error->status;
    }
    api_jobs_withdrawn(api_of(request));
    return http_reply_json(request, 200, job, error);
}

enum dl_status jobs_delete(struct http_request *request, struct dl_error *error) {
    bool cascade = false;
    if (query_flag(&cascade, request, "cascade", error) ||
        job_delete(api_of(request)->db, http_path_id(request), cascade, error)) {
        return error->status;
    }
    api_jobs_withdrawn(api_of(request));
    return http_reply(request, 204, NULL, error);
}
