/* What a fit found, in the user's units. Threads may share a finished result. */
#ifndef DL_MODEL_RESULT_H
#define DL_MODEL_RESULT_H

#include "core/methods/method.h"

struct dl_result {
    const struct dl_method *method;
    struct dl_estimate ate;
    size_t rows_used;
    size_t rows_treated;
    struct dl_cross_checks cross_checks;
    struct dl_warnings warnings;
};

/* In place of a level: DL_LEVEL, with what it takes to work out any other. */
#define DL_AS_STORED 0.0

/* With the method's assumptions, and intervals at that level. NULL without memory. */
json_t *dl_result_to_json(const struct dl_result *result, double level);

/* Fills a zeroed result from untrusted JSON. The caller releases its warnings even on failure. */
enum dl_status dl_result_from_json(struct dl_result *result, json_t *json, struct dl_error *error);

#endif
