#include "server/api/submission.h"

#include "server/api/creation.h"
#include "server/jobs/prepare.h"

#include <math.h>

/* The reply waits for an idle worker to take the rows over, for this share of the time so far. */
static const double OFFER_SHARE = 0.25;
static const double MOST_OFFER_SECONDS = 0.05;

enum dl_status api_blame_dataset_id(struct dl_error *error) {
    if (error->status != DL_NOT_FOUND) {
        return error->status;
    }
    dl_error_set(error, DL_INVALID, "unknown_dataset", "%s", error->detail);
    return dl_error_at_key(error, "dataset_id");
}

enum dl_status api_dataset_id_of(const char **dataset_id, const json_t *body,
                                 struct dl_error *error) {
    *dataset_id = json_string_value(json_object_get(body, "dataset_id"));
    if (!*dataset_id) {
        dl_error_set(error, DL_INVALID, "missing_field",
                     "Set dataset_id to the id that the upload returned.");
        return dl_error_at_key(error, "dataset_id");
    }
    return DL_OK;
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
    dl_json_set(&json, "memory_bytes", json_integer((json_int_t)prepared->needs.in_all));
    dl_json_merge(&json, dl_settings_to_json(&prepared->settings));
    return json;
}

static enum dl_status enqueue(struct http_request *request, struct job_draft *draft,
                              struct prepared_job *prepared, struct dl_error *error) {
    const struct api *api = api_of(request);
    json_t *job = NULL;
    draft->settings = &prepared->settings;
    draft->warnings = &prepared->study.warnings;
    draft->memory_bytes = prepared->needs.in_all;
    draft->id = id_create("job");
    struct pool_use use = pool_measure(api->pool);
    double patience =
        fmin(OFFER_SHARE * (dl_clock() - http_started_at(request)), MOST_OFFER_SECONDS);
    struct offer offer = {.job = draft->id, .study = &prepared->study};
    offer_make(api->offers, &offer);
    bool failed = mark_request(&draft->mark, request, "", error) ||
                  job_create(&job, api->db, draft, api->max_queued_jobs, error);
    bool may_start = !failed && !draft->mark.is_replay && use.busy < use.workers;
    offer_withdraw(api->offers, &offer, may_start ? patience : 0);
    return failed ? error->status : reply_created(request, 202, "jobs", job, &draft->mark, error);
}

enum dl_status api_submit_job(struct http_request *request, struct job_draft draft,
                              json_t *settings, bool only_validates, struct dl_error *error) {
    const struct api *api = api_of(request);
    struct prepared_job prepared = {0};
    struct loan loan = {0};
    bool failed = job_plan(&prepared, api->db, draft.dataset_id, settings, api->memory_budget,
                           api->cores, error) ||
                  allowance_lend(&loan, api->allowance, prepared.needs.to_prepare, error) ||
                  job_prepare(&prepared, error) ||
                  (only_validates
                       ? http_reply_json(request, 200,
                                         preview_of(&prepared, draft.name, draft.dataset_id), error)
                       : enqueue(request, &draft, &prepared, error));
    prepared_job_release(&prepared);
    allowance_repay(&loan);
    return failed ? api_blame_dataset_id(error) : DL_OK;
}
