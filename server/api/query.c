#include "server/api/query.h"

#include "server/store/models.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_MODEL_NAME_BYTES = 64 };
static const double LEAST_LEVEL = 0.5;
static const double MOST_LEVEL = 0.9999;

/* NaN unless all of `text` is a number of 0 or more. */
static double number_in(const char *text) {
    char *end = NULL;
    double value = strtod(text, &end);
    return (isdigit((unsigned char)*text) || (*text == '.' && end > text)) && !*end ? value : NAN;
}

enum dl_status query_real(double *value, const struct http_request *request, const char *name,
                          struct dl_error *error) {
    const char *text = http_parameter(request, name);
    if (!text) {
        return DL_OK;
    }
    *value = *text == '-' ? -number_in(text + 1) : number_in(text);
    return isfinite(*value) ? DL_OK
                            : DL_FAIL(error, DL_INVALID, "invalid_parameter",
                                      "%s must be a number, such as 2.5 or -1000.", name);
}

enum dl_status query_number(double *value, const struct http_request *request, const char *name,
                            struct dl_error *error) {
    const char *text = http_parameter(request, name);
    if (text && isnan(number_in(text))) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter", "%s must be a number of 0 or more.",
                       name);
    }
    *value = text ? number_in(text) : *value;
    return DL_OK;
}

enum dl_status query_count(size_t *value, const struct http_request *request, const char *name,
                           size_t min, size_t max, struct dl_error *error) {
    const char *text = http_parameter(request, name);
    if (!text) {
        return DL_OK;
    }
    double number = number_in(text);
    if (!(number >= (double)min && number <= (double)max && number == floor(number))) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                       "%s must be a whole number from %zu to %zu.", name, min, max);
    }
    *value = (size_t)number;
    return DL_OK;
}

enum dl_status query_either(bool *second, const struct http_request *request, const char *name,
                            const char *first_word, const char *second_word,
                            struct dl_error *error) {
    const char *text = http_parameter(request, name);
    if (!text) {
        return DL_OK;
    }
    if (strcasecmp(text, first_word) != 0 && strcasecmp(text, second_word) != 0) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter", "%s must be %s or %s.", name,
                       first_word, second_word);
    }
    *second = strcasecmp(text, second_word) == 0;
    return DL_OK;
}

enum dl_status query_flag(bool *value, const struct http_request *request, const char *name,
                          struct dl_error *error) {
    return query_either(value, request, name, "false", "true", error);
}

enum dl_status query_report(struct dl_request *report, const struct http_request *request,
                            struct dl_error *error) {
    const char *level = http_parameter(request, "level");
    const char *estimand = http_parameter(request, "estimand");
    *report = (struct dl_request){.level = level ? number_in(level) : DL_LEVEL,
                                  .by = http_parameter(request, "by"),
                                  .columns = http_parameter(request, "columns")};
    if (!(report->level >= LEAST_LEVEL && report->level <= MOST_LEVEL)) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                       "level must be from %g to %g, such as 0.9 for a 90%% interval.", LEAST_LEVEL,
                       MOST_LEVEL);
    }
    while (estimand && strcasecmp(estimand, dl_estimand_names[report->estimand]) != 0) {
        if (++report->estimand == DL_ESTIMAND_COUNT) {
            return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                           "estimand must be ate, att, atc or overlap.");
        }
    }
    bool failed =
        query_count(&report->bins, request, "bins", 1, DL_MOST_BINS, error) ||
        query_count(&report->depth, request, "depth", 1, DL_MOST_POLICY_DEPTH, error) ||
        query_real(&report->cost, request, "cost", error) ||
        query_either(&report->lower_is_better, request, "better", "higher", "lower", error);
    return failed ? error->status : DL_OK;
}

enum dl_status query_wants_csv(bool *csv, const struct http_request *request,
                               struct dl_error *error) {
    *csv = http_header_mentions(request, "Accept", "text/csv") &&
           !http_header_mentions(request, "Accept", "json");
    return query_either(csv, request, "format", "json", "csv", error);
}

enum dl_status check_model_name(const char *name, struct dl_error *error) {
    if (!name) {
        return DL_OK;
    }
    bool sound =
        isalnum((unsigned char)*name) && strlen(name) <= MAX_MODEL_NAME_BYTES && !model_is_id(name);
    for (; sound && *name; name++) {
        sound = isalnum((unsigned char)*name) || strchr("._-", *name);
    }
    return sound ? DL_OK
                 : DL_FAIL(error, DL_INVALID, "invalid_name",
                           "A name goes into addresses, so it must be 1 to %d letters, digits, "
                           "dots, dashes or underscores. It must start with a letter or a digit, "
                           "and not be a model's id.",
                           MAX_MODEL_NAME_BYTES);
}
