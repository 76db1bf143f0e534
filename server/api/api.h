/* The resources of the API. openapi.yaml is their contract. */
#ifndef SERVER_API_API_H
#define SERVER_API_API_H

#include "core/table/flow.h"
#include "server/api/allowance.h"
#include "server/api/model_cache.h"
#include "server/api/reply_cache.h"
#include "server/http/server.h"
#include "server/jobs/pool.h"
#include "server/store/jobs.h"

/* Every request's context. Set before the server listens, and constant from then on. */
struct api {
    struct db *db;
    struct pool *pool;
    struct offers *offers;
    struct model_cache *models;
    struct reply_cache *replies;
    struct http_server *server;
    struct dl_limits limits;
    struct dl_converter converter;
    struct allowance *allowance;
    struct dl_cores *cores; /* that jobs, and the reading of their rows, spread over */
    size_t max_queued_jobs;
    size_t memory_budget; /* bytes, for all running jobs together */
};

enum { API_MAX_ROUTES = 64 };

/* Fills routes[API_MAX_ROUTES], and returns how many there are. */
size_t api_routes(struct http_route *routes, size_t max_upload_bytes);

/* The same for a process that only trains: its probes and its own metrics. */
size_t api_worker_routes(struct http_route *routes);

static inline const struct api *api_of(const struct http_request *request) {
    return http_context(request);
}

/* Whether a quick route may ask the store for one row on the thread that it is on. */
static inline bool api_may_look_up(const struct http_request *request) {
    return http_may_block(request) || !db_is_shared(api_of(request)->db);
}

/* A db_listener, whose payload is the api. Wakes the workers and the requests that wait. */
void api_hear(const char *topic, void *api);

/* Until when, on dl_clock, the parameter `wait` lets a request wait. */
enum dl_status api_deadline_of(double *deadline, const struct http_request *request,
                               struct dl_error *error);

http_handler datasets_receive, datasets_create, datasets_list, datasets_get, datasets_delete;
http_handler datasets_rows, datasets_source;
http_handler jobs_create, jobs_list, jobs_get, jobs_cancel, jobs_delete;
http_handler events_list;
http_handler comparisons_create, comparisons_list, comparisons_get, comparisons_cancel;
http_handler comparisons_delete, methods_list;
http_handler models_import, models_list, models_get, models_ate, models_checkpoint, models_delete;
http_handler cate_list, histogram_get;
http_handler predict_rows;
http_handler refits_create, refits_list;
http_handler reports_get;
http_handler service_health, service_ready, service_metrics, service_worker_metrics;
http_handler pages_get, simulations_get;

#endif
