/* /v1/models/{id}/refits: the same question asked again of a placebo or of a subset, as jobs. */
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/api/submission.h"

#include <math.h>

enum { MOST_LISTED = 1000 };

/* Lays the body's fields over the model's settings. */
static enum dl_status amend(json_t *settings, json_t *body, struct dl_error *error) {
    static const char *const fields[] = {"placebo", "subset", "seed"};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(body, key, value) {
        if (dl_text_index(key, fields, DL_COUNT(fields)) < 0) {
            dl_error_set(error, DL_INVALID, "unknown_field",
                         "A refit takes only placebo, subset and seed. The rest is the model's.");
            return dl_error_at_key(error, key);
        }
    }
    if (!json_is_true(json_object_get(body, "placebo")) &&
        !json_is_number(json_object_get(body, "subset"))) {
        return DL_FAIL(error, DL_INVALID, "missing_field",
                       "Send {\"placebo\": true}, or a share of the rows as in {\"subset\": 0.5}.");
    }
    return json_object_update(settings, body) == 0 ? DL_OK : dl_fail_memory(error);
}

enum dl_status refits_create(struct http_request *request, struct dl_error *error) {
    struct db *db = api_of(request)->db;
    struct id id;
    json_t *body = NULL;
    json_t *question = NULL;
    bool failed =
        model_resolve(&id, db, http_path_id(request), error) ||
        model_get_question(&question, db, id.text, error) ||
        dl_json_parse(&body, http_body(request), error) ||
        amend(json_object_get(question, "settings"), body, error) ||
        api_submit_job(request,
                       (struct job_draft){.refit_of = id.text,
                                          .dataset_id = db_string_of(question, "dataset_id")},
                       json_object_get(question, "settings"), false, error);
    json_decref(question);
    json_decref(body);
    return failed ? error->status : DL_OK;
}

static double number_of(const json_t *object, const char *key) {
    return dl_json_number_or_nan(json_object_get(object, key));
}

static void write_refit(struct row_writer *writer, const json_t *refit, double original) {
    const json_t *settings = json_object_get(refit, "settings");
    const json_t *ate = json_object_get(refit, "ate");
    bool is_placebo = json_is_true(json_object_get(settings, "placebo"));
    double expected = is_placebo ? 0 : original;
    double low = number_of(ate, "ci_low");
    double high = number_of(ate, "ci_high");
    const char *verdict = low <= expected && expected <= high ? "agrees" : "disagrees";
    rows_text(writer, db_string_of(refit, "job_id"));
    rows_text(writer, db_string_of(refit, "status"));
    rows_text(writer, is_placebo ? "placebo" : "subset");
    rows_number(writer, number_of(settings, "subset"));
    rows_exact_number(writer, number_of(settings, "seed"));
    rows_text(writer, db_string_of(refit, "model_id"));
    rows_text(writer, db_string_of(ate, "method"));
    rows_number(writer, number_of(ate, "estimate"));
    rows_number(writer, low);
    rows_number(writer, high);
    rows_number(writer, expected);
    rows_text(writer, isnan(low) ? NULL : verdict);
}

enum dl_status refits_list(struct http_request *request, struct dl_error *error) {
    static const char *const columns[] = {"job_id",   "status",  "kind",     "subset", "seed",
                                          "model_id", "method",  "estimate", "ci_low", "ci_high",
                                          "expected", "verdict", NULL};
    struct db *db = api_of(request)->db;
    bool csv = false;
    json_t *ate = NULL;
    json_t *refits = NULL;
    bool failed =
        query_wants_csv(&csv, request, error) ||
        model_get_ate(&ate, db, http_path_id(request), error) ||
        job_list_refits(&refits, db, db_string_of(ate, "model_id"), MOST_LISTED + 1, error);
    if (!failed) {
        struct row_writer writer = rows_begin(http_output(request), csv, columns);
        for (size_t i = 0; i < dl_min(json_array_size(refits), MOST_LISTED); i++) {
            write_refit(&writer, json_array_get(refits, i), number_of(ate, "estimate"));
        }
        rows_end(&writer, json_array_size(refits) > MOST_LISTED);
        failed = http_reply(request, 200, rows_content_type(&writer), error);
    }
    json_decref(refits);
    json_decref(ate);
    return failed ? error->status : DL_OK;
}
