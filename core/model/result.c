#include "core/model/result.h"

#include "core/base/json.h"
#include "core/base/safetensors.h"
#include "core/model/settings.h"

static json_t *estimate_to_json(struct dl_estimate estimate, const char *method, double level) {
    bool is_stored = level == DL_AS_STORED;
    level = is_stored ? DL_LEVEL : level;
    estimate = dl_estimate_at_level(estimate, level);
    json_t *json =
        json_pack("{so so so so sf ss}", "estimate", dl_json_number(estimate.value), "std_error",
                  dl_json_number(estimate.std_error), "ci_low", dl_json_number(estimate.low),
                  "ci_high", dl_json_number(estimate.high), "level", level, "method", method);
    if (is_stored) {
        dl_json_set(&json, "noise", dl_json_number(estimate.noise));
        dl_json_set(&json, "freedom", json_integer((json_int_t)estimate.freedom));
    }
    return json;
}

json_t *dl_result_to_json(const struct dl_result *result, double level) {
    json_t *cross_checks = json_array();
    for (size_t i = 0; i < result->cross_checks.count; i++) {
        const struct dl_cross_check *check = &result->cross_checks.items[i];
        dl_json_append(&cross_checks, estimate_to_json(check->ate, check->method, level));
    }
    json_t *json = estimate_to_json(result->ate, result->method->name, level);
    dl_json_merge(&json,
                  json_pack("{sI sI so so so}", "rows_used", (json_int_t)result->rows_used,
                            "rows_treated", (json_int_t)result->rows_treated, "assumptions",
                            dl_assumptions_to_json(result->method), "warnings",
                            dl_warnings_to_json(&result->warnings), "cross_checks", cross_checks));
    return json;
}

static bool estimate_from_json(struct dl_estimate *estimate, const char **method, json_t *json) {
    estimate->std_error = dl_json_number_or_nan(json_object_get(json, "std_error"));
    estimate->low = dl_json_number_or_nan(json_object_get(json, "ci_low"));
    estimate->high = dl_json_number_or_nan(json_object_get(json, "ci_high"));
    estimate->noise = dl_json_number_or_nan(json_object_get(json, "noise"));
    estimate->freedom = (size_t)json_integer_value(json_object_get(json, "freedom"));
    return dl_json_read(json, "fs", "estimate", &estimate->value, "method", method);
}

enum dl_status dl_result_from_json(struct dl_result *result, json_t *json, struct dl_error *error) {
    const char *method = NULL;
    json_int_t used = 0;
    json_int_t treated = 0;
    json_t *warnings = NULL;
    json_t *checks = NULL;
    bool sound = estimate_from_json(&result->ate, &method, json) &&
                 dl_json_read(json, "iioo", "rows_used", &used, "rows_treated", &treated,
                              "warnings", &warnings, "cross_checks", &checks) &&
                 treated >= 0 && used >= treated &&
                 json_array_size(checks) <= DL_MAX_CROSS_CHECKS &&
                 dl_warnings_from_json(&result->warnings, warnings);
    result->rows_used = (size_t)used;
    result->rows_treated = (size_t)treated;
    result->method = sound ? dl_method_find(method) : NULL;
    for (size_t i = 0; sound && i < json_array_size(checks); i++) {
        struct dl_cross_check *check = &result->cross_checks.items[result->cross_checks.count++];
        sound = estimate_from_json(&check->ate, &method, json_array_get(checks, i)) &&
                dl_text_copy(check->method, sizeof check->method, dl_text_of(method));
    }
    if (result->warnings.arena.failed) {
        return dl_fail_memory(error);
    }
    return sound && result->method && result->method->open
               ? DL_OK
               : dl_fail_damaged(error, "its result is malformed");
}
