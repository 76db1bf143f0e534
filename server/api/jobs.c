/* /v1/jobs */
#include "server/store/jobs.h"

#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/api/submission.h"

#include <math.h>
#include <stdio.h>

/* Under the minute after which proxies commonly give up. */
static const double MAX_WAIT_SECONDS = 50;

void api_hear(const char *topic, void *api) {
    const struct api *own = api;
    if (!topic || strcmp(topic, TOPIC_WITHDRAWN) == 0) {
        pool_drop_lost_jobs(own->pool);
        pool_nudge(own->pool); /* others may have waited for them */
        http_server_announce(own->server, NULL);
    } else if (strcmp(topic, TOPIC_READY) == 0) {
        pool_nudge(own->pool);
    } else {
        http_server_announce(own->server, topic);
    }
}

enum dl_status api_deadline_of(double *deadline, const struct http_request *request,
                               struct dl_error *error) {
    double wait = 0;
    enum dl_status status = query_number(&wait, request, "wait", error);
    *deadline =
        http_is_draining(request) ? 0 : http_started_at(request) + fmin(wait, MAX_WAIT_SECONDS);
    return status;
}

/* `settings` is a copy of `body`, which loses the fields that are about the job, not the fit. */
static enum dl_status submit(struct http_request *request, const json_t *body, json_t *settings,
                             struct dl_error *error) {
    const json_t *validate_only = json_object_get(body, "validate_only");
    if (validate_only && !json_is_boolean(validate_only) && !json_is_null(validate_only)) {
        dl_error_set(error, DL_INVALID, "invalid_field", "validate_only must be true or false.");
        return dl_error_at_key(error, "validate_only");
    }
    const char *dataset_id = NULL;
    if (api_dataset_id_of(&dataset_id, body, error) != DL_OK) {
        return error->status;
    }
    const json_t *given_name = json_object_get(body, "name");
    const char *name = json_string_value(given_name);
    bool is_other_type = given_name && !name && !json_is_null(given_name);
    if (check_model_name(is_other_type ? "" : name, error) != DL_OK) {
        return dl_error_at_key(error, "name");
    }
    if (name && json_is_true(json_object_get(body, "placebo"))) {
        dl_error_set(
            error, DL_INVALID, "invalid_field",
            "A placebo cannot have a name, or dashboards would take it for the real effect.");
        return dl_error_at_key(error, "name");
    }
    json_object_del(settings, "dataset_id");
    json_object_del(settings, "name");
    json_object_del(settings, "validate_only");

    enum dl_status status =
        api_submit_job(request, (struct job_draft){.name = name, .dataset_id = dataset_id},
                       settings, json_is_true(validate_only), error);
    if (status != DL_OK && strcmp(error->code, "unknown_field") == 0 &&
        !strchr(error->pointer + 1, '/')) {
        size_t size = strlen(error->detail);
        snprintf(error->detail + size, sizeof error->detail - size,
                 " A job also takes dataset_id, name and validate_only.");
    }
    return status;
}

enum dl_status jobs_create(struct http_request *request, struct dl_error *error) {
    json_t *body = NULL;
    if (dl_json_parse(&body, http_body(request), error) != DL_OK) {
        return error->status;
    }
    json_t *settings = json_object();
    if (json_is_object(body)) {
        dl_json_merge(&settings, json_incref(body));
    }
    enum dl_status status =
        settings ? submit(request, body, settings, error) : dl_fail_memory(error);
    json_decref(settings);
    json_decref(body);
    return status;
}

enum dl_status jobs_list(struct http_request *request, struct dl_error *error) {
    static const char *const columns[] = {"id",       "name",       "status",      "progress",
                                          "model_id", "dataset_id", "method",      "treatment",
                                          "outcome",  "created_at", "finished_at", NULL};
    return rows_reply_page(request, api_of(request)->db, job_list, columns, error);
}

enum dl_status jobs_get(struct http_request *request, struct dl_error *error) {
    double deadline = 0;
    json_t *job = NULL;
    if (api_deadline_of(&deadline, request, error) ||
        job_get(&job, api_of(request)->db, http_path_id(request), error)) {
        return error->status;
    }
    if (job_has_ended(job) || dl_clock() >= deadline) {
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
    return http_reply_json(request, 200, job, error);
}

enum dl_status jobs_delete(struct http_request *request, struct dl_error *error) {
    bool cascade = false;
    if (query_flag(&cascade, request, "cascade", error) ||
        job_delete(api_of(request)->db, http_path_id(request), cascade, error)) {
        return error->status;
    }
    return http_reply(request, 204, NULL, error);
}
