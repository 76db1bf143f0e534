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

enum dl_status api_blame_dataset_id(struct dl_error *error) {
    if (error->status != DL_NOT_FOUND) {
        return error->status;
    }
    dl_error_set(error, DL_INVALID, "unknown_dataset", "%s", error->detail);
    return dl_error_at_key(error, "dataset_id");
}

/* What a job would be, in place of queueing it. */
static json_t *preview_of(const struct prepared_job *prepared, const char *name,
                          const char *dataset_id) {
    const struct dl_study *study = &prepared->study;
    json_t *json =
        json_pack("{ss ss? sI sI sI so}", "dataset_id", dataset_id, "name", name, "rows_used",
                  (json_int_t)study->rows, "rows_treated", (json_int_t)study->treated_rows,
                  "rows_dropped", (json_int_t)(study->file_rows - study->rows), "warnings",
                  dl_warnings_to_json(&study->warnings));
    dl_json_merge(&json, dl_settings_to_json(&prepared->settings));
    return json;
}

/* `settings` is a copy of `body`, which loses the fields that are about the job, not the fit. */
static enum dl_status submit(json_t **job, const struct api *api, const json_t *body,
                             json_t *settings, struct dl_error *error) {
    const json_t *validate_only = json_object_get(body, "validate_only");
    if (validate_only && !json_is_boolean(validate_only) && !json_is_null(validate_only)) {
        dl_error_set(error, DL_INVALID, "invalid_field", "validate_only must be true or false.");
        return dl_error_at_key(error, "validate_only");
    }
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
    json_object_del(settings, "validate_only");

    struct prepared_job prepared = {0};
    enum dl_status status = job_prepare(&prepared, api->db, dataset_id, settings, error);
    if (status == DL_OK && json_is_true(validate_only)) {
        *job = preview_of(&prepared, name, dataset_id);
    } else if (status == DL_OK) {
        status = job_create(job, api->db, name, dataset_id, &prepared.settings,
                            &prepared.study.warnings, error);
    }
    prepared_job_release(&prepared);
    return status == DL_OK ? DL_OK : api_blame_dataset_id(error);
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
    if (!db_string_of(job, "id")) {
        return http_reply_json(request, 200, job, error);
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
