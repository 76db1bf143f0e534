/* /v1/simulations/{id}: a table whose true effects are known, to try things on. */
#include "core/simulate/scenarios.h"
#include "server/api/api.h"
#include "server/api/query.h"

enum { USUAL_ROWS = 10000, MOST_ROWS = 100000 };

enum dl_status simulations_get(struct http_request *request, struct dl_error *error) {
    const struct dl_scenario *scenario = dl_scenario_find(http_path_id(request));
    if (!scenario) {
        return DL_FAIL(error, DL_NOT_FOUND, "not_found",
                       "There is no such scenario. Try both-varied, or see: dlrce simulate --help");
    }
    size_t rows = USUAL_ROWS;
    size_t seed = 1;
    if (query_count(&rows, request, "rows", 1, MOST_ROWS, error) ||
        query_count(&seed, request, "seed", 0, UINT32_MAX, error)) {
        return error->status;
    }
    dl_scenario_write(http_output(request), scenario, seed, 0, rows);
    return http_reply(request, 200, "text/csv; charset=utf-8", error);
}
