#include "server/api/lineup.h"

#include "core/train/train.h"
#include "server/api/submission.h"

/* `entry` is a method's name, or an object with "method" and perhaps "options". */
static enum dl_status choose_method(json_t **settings, json_t *entry, struct dl_error *error) {
    if (json_is_string(entry)) {
        dl_json_set(settings, "method", json_incref(entry));
    } else if (json_is_string(json_object_get(entry, "method")) &&
               json_object_size(entry) == 1 + (size_t)(json_object_get(entry, "options") != NULL)) {
        dl_json_merge(settings, json_incref(entry));
    } else {
        return DL_FAIL(error, DL_INVALID, "invalid_field",
                       "Each entry must be a method's name, or an object with only \"method\" and "
                       "\"options\".");
    }
    return *settings ? DL_OK : dl_fail_memory(error);
}

static enum dl_status add(struct lineup *lineup, const struct api *api, const char *dataset_id,
                          json_t *entry, struct dl_error *error) {
    const struct prepared_job *question = &lineup->question;
    struct dl_settings *settings = &lineup->settings[lineup->count];
    struct dl_needs needs;
    json_t *json = dl_settings_to_json(&question->settings);
    bool failed =
        choose_method(&json, entry, error) || dl_settings_from_json(settings, json, error) ||
        job_measure(&needs, settings, &question->profile, api->memory_budget, api->cores, error) ||
        dl_train_admit(&question->study, settings, error);
    json_decref(json);
    if (!failed && settings->has_options_of) {
        failed = DL_FAIL(error, DL_INVALID, "unknown_field", "The method %s takes no options.",
                         settings->method->name);
    }
    if (failed) {
        dl_settings_release(settings);
        return error->status;
    }
    lineup->drafts[lineup->count++] = (struct job_draft){.id = id_create("job"),
                                                         .dataset_id = dataset_id,
                                                         .settings = settings,
                                                         .warnings = &question->study.warnings,
                                                         .memory_bytes = needs.in_all};
    return DL_OK;
}

static enum dl_status add_listed(struct lineup *lineup, const struct api *api,
                                 const char *dataset_id, const json_t *methods,
                                 struct dl_error *error) {
    size_t count = json_array_size(methods);
    if (count == 0 || count > MOST_COMPARED) {
        return DL_FAIL(error, DL_INVALID, "invalid_field",
                       "methods must be a list of 1 to %d methods, such as [\"auto\", "
                       "\"linear-dml\"]. Leave it out to compare them all.",
                       MOST_COMPARED);
    }
    for (size_t i = 0; i < count; i++) {
        json_t *entry = json_array_get(methods, i);
        if (add(lineup, api, dataset_id, entry, error) != DL_OK) {
            /* The cause may lie in a field of the question, which is not inside the entry. */
            bool is_inside = json_is_object(entry) && (strcmp(error->pointer, "/method") == 0 ||
                                                       strncmp(error->pointer, "/options", 8) == 0);
            error->pointer[is_inside ? strlen(error->pointer) : 0] = '\0';
            return dl_error_at_index(error, i);
        }
    }
    return DL_OK;
}

static enum dl_status add_all(struct lineup *lineup, const struct api *api, const char *dataset_id,
                              struct dl_error *error) {
    for (size_t i = 0; dl_methods[i] && lineup->count < MOST_COMPARED; i++) {
        json_t *name = json_string(dl_methods[i]->name);
        enum dl_status status =
            name ? add(lineup, api, dataset_id, name, error) : dl_fail_memory(error);
        json_decref(name);
        if (status == DL_INVALID) {
            dl_warn(&lineup->left_out, "method_left_out", "%s is left out. %s", dl_methods[i]->name,
                    error->detail);
        } else if (status != DL_OK) {
            return status;
        }
    }
    return DL_OK;
}

/* A copy of the body, with only the fields that every method shares. */
static enum dl_status question_of(json_t **question, json_t *body, struct dl_error *error) {
    static const char *const of_one_job[] = {"method", "options", "name", "validate_only"};
    for (size_t i = 0; i < DL_COUNT(of_one_job); i++) {
        if (json_object_get(body, of_one_job[i])) {
            dl_error_set(
                error, DL_INVALID, "unknown_field",
                "A comparison has no %s. It takes a job's other fields, and methods, as "
                "in [\"auto\", {\"method\": \"linear-dml\", \"options\": {\"folds\": 2}}].",
                of_one_job[i]);
            return dl_error_at_key(error, of_one_job[i]);
        }
    }
    *question = json_object();
    dl_json_merge(question, json_incref(body));
    json_object_del(*question, "dataset_id");
    json_object_del(*question, "methods");
    return *question ? DL_OK : dl_fail_memory(error);
}

enum dl_status lineup_create(struct lineup *lineup, const struct api *api, json_t *body,
                             struct dl_error *error) {
    const char *dataset_id = NULL;
    json_t *question = NULL;
    struct loan loan = {0};
    bool failed = api_dataset_id_of(&dataset_id, body, error) ||
                  question_of(&question, body, error) ||
                  job_plan(&lineup->question, api->db, dataset_id, question, api->memory_budget,
                           api->cores, error) ||
                  allowance_lend(&loan, api->allowance, lineup->question.needs.to_prepare, error) ||
                  job_prepare(&lineup->question, error);
    const json_t *methods = json_object_get(body, "methods");
    if (!failed && methods && !json_is_null(methods)) {
        failed = add_listed(lineup, api, dataset_id, methods, error) &&
                 dl_error_at_key(error, "methods");
    } else if (!failed) {
        failed = add_all(lineup, api, dataset_id, error);
    }
    allowance_repay(&loan);
    json_decref(question);
    return failed ? api_blame_dataset_id(error) : DL_OK;
}

void lineup_release(struct lineup *lineup) {
    for (size_t i = 0; i < lineup->count; i++) {
        dl_settings_release(&lineup->settings[i]);
    }
    dl_warnings_release(&lineup->left_out);
    prepared_job_release(&lineup->question);
}
