/* dlrce serve: puts the layers together, runs until a signal, and takes them apart. */
#include "core/base/version.h"
#include "core/math/blas.h"
#include "server/api/api.h"
#include "server/cli/flags.h"
#include "server/cli/machine.h"
#include "server/log.h"

#include <semaphore.h>
#include <signal.h>
#include <sodium.h>
#include <sys/stat.h>

enum {
    LISTEN,
    DATA_DIR,
    TOKEN,
    WORKERS,
    CORES,
    MAX_UPLOAD_BYTES,
    MAX_ROWS,
    MAX_COLUMNS,
    MAX_FIELD_BYTES,
    MAX_CATEGORIES,
    CHECKPOINT_SECONDS,
    MEMORY_BUDGET,
    MAX_QUEUED_JOBS,
    MAX_JOB_SECONDS,
    FLAG_COUNT
};
enum { MAX_CORES = 256, MAX_NETWORK_THREADS = 8 };

/* The rest is for uploads, reports, cached models and the error in a job's estimate. */
enum { JOB_MEMORY_PERCENT = 60 };

static const struct flag flags[FLAG_COUNT] = {
    [LISTEN] = {"listen", "HOST:PORT", FLAG_TEXT, "127.0.0.1:8080",
                .help = "where to listen; any address but loopback needs a token"},
    [DATA_DIR] = {"data-dir", "DIR", FLAG_TEXT, "dlrce-data", .help = "where the database is kept"},
    [TOKEN] = {"token", "SECRET", FLAG_TEXT,
               .help = "what clients send as a bearer token; best given as DLRCE_TOKEN"},
    [WORKERS] = {"workers", "N", FLAG_WHOLE, NULL, 0, MAX_CORES,
                 "jobs that train at once; 0 only queues them (default: one for each core)"},
    [CORES] = {"cores", "N", FLAG_WHOLE, NULL, 1, MAX_CORES,
               "cores that jobs spread over when they are idle (default: all)"},
    [MAX_UPLOAD_BYTES] = {"max-upload-bytes", "N", FLAG_WHOLE, "2147483648", 1, 1e12,
                          "the largest dataset, once unpacked"},
    [MAX_ROWS] = {"max-rows", "N", FLAG_WHOLE, "10000000", 1, DL_MAX_ROWS,
                  "the most rows in a table"},
    [MAX_COLUMNS] = {"max-columns", "N", FLAG_WHOLE, "1000", 1, DL_MAX_COLUMNS,
                     "the most columns in a table"},
    [MAX_FIELD_BYTES] = {"max-field-bytes", "N", FLAG_WHOLE, "262144", 1, DL_MAX_FIELD_BYTES,
                         "the longest field"},
    [MAX_CATEGORIES] = {"max-categories", "N", FLAG_WHOLE, "1000", 2, DL_MAX_CATEGORIES,
                        "the most categories in a column; with more it is text"},
    [CHECKPOINT_SECONDS] = {"checkpoint-seconds", "S", FLAG_NUMBER, "2", 0, 86400,
                            "how often a job saves the state that it would resume from"},
    [MEMORY_BUDGET] = {"memory-budget", "BYTES", FLAG_WHOLE, NULL, 1, 1e15,
                       "memory for all running jobs (default: 60% of what this process may use)"},
    [MAX_QUEUED_JOBS] = {"max-queued-jobs", "N", FLAG_WHOLE, "10000", 1, 1e9,
                         "the most jobs that wait for a worker"},
    [MAX_JOB_SECONDS] = {"max-job-seconds", "S", FLAG_NUMBER, "86400", 0.001, 1e9,
                         "how long a job may run"},
};

struct service {
    struct api api;
    struct listener listener;
    struct dl_cores cores;
    struct http_route routes[API_MAX_ROUTES];
};

static void on_job_change(const char *job_id, void *server) {
    http_server_announce(server, job_id);
}

static enum dl_status start(struct service *service, const struct flag_value *values,
                            struct dl_error *error) {
    struct api *api = &service->api;
    const char *token = values[TOKEN].text;
    if (token && strpbrk(token, " \t\r\n")) {
        return DL_FAIL(error, DL_MALFORMED, "bad_flag",
                       "The token must not hold spaces or line breaks.");
    }
    if (sodium_init() < 0) {
        return DL_FAIL(error, DL_FAILED, "no_randomness", "libsodium cannot start.");
    }
    if (dl_blas_start(error) ||
        listener_open(&service->listener, values[LISTEN].text, token != NULL, error) ||
        store_open(&api->db, values[DATA_DIR].text, error)) {
        return error->status;
    }
    api->limits = (struct dl_limits){
        (size_t)values[MAX_UPLOAD_BYTES].number, (size_t)values[MAX_ROWS].number,
        (size_t)values[MAX_COLUMNS].number, (size_t)values[MAX_FIELD_BYTES].number,
        (size_t)values[MAX_CATEGORIES].number};
    api->converter = (struct dl_converter){"/proc/self/exe", values[DATA_DIR].text};
    size_t cores = dl_min(machine_cores(), MAX_CORES);
    api->max_queued_jobs = (size_t)values[MAX_QUEUED_JOBS].number;
    api->memory_budget = values[MEMORY_BUDGET].text ? (size_t)values[MEMORY_BUDGET].number
                                                    : machine_memory() / 100 * JOB_MEMORY_PERCENT;
    api->models = model_cache_create();
    api->server = http_server_create(
        (struct http_options){.token = token,
                              .routes = service->routes,
                              .route_count = api_routes(service->routes, api->limits.bytes),
                              .context = api,
                              .network_threads = (unsigned)dl_min(cores, MAX_NETWORK_THREADS)});
    if (!api->models || !api->server) {
        return dl_fail_memory(error);
    }
    service->cores.total = values[CORES].text ? (int)values[CORES].number : (int)cores;
    int workers = values[WORKERS].text ? (int)values[WORKERS].number : service->cores.total;
    struct workshop workshop = {.db = api->db,
                                .cores = &service->cores,
                                .checkpoint_seconds = values[CHECKPOINT_SECONDS].number,
                                .on_change = on_job_change,
                                .payload = api->server,
                                .memory_budget = api->memory_budget,
                                .max_job_seconds = values[MAX_JOB_SECONDS].number};
    if (pool_start(&api->pool, workshop, (size_t)workers, error) ||
        http_server_listen(api->server, &service->listener, error)) {
        return error->status;
    }
    log_event("info", "listening",
              json_pack("{ss ss si si sI ss}", "url", service->listener.url, "version", DL_VERSION,
                        "workers", workers, "cores", service->cores.total, "memory_budget",
                        (json_int_t)api->memory_budget, "blas", dl_blas_kernel()));
    return DL_OK;
}

static void stop(struct service *service) {
    struct api *api = &service->api;
    if (api->server) {
        http_server_drain(api->server);
    }
    pool_stop(api->pool);
    http_server_destroy(api->server);
    pool_destroy(api->pool);
    model_cache_destroy(api->models);
    db_close(api->db);
    listener_close(&service->listener);
}

/* OpenBLAS starts a thread before main, and a signal may land on it, so blocking signals in our own
 * threads would not do. A handler is safe on any of them. */
static sem_t stop_requested;

static void on_signal(int number) {
    (void)number;
    sem_post(&stop_requested);
}

static enum dl_status serve(const char *operand, const struct flag_value *values,
                            struct dl_error *error) {
    (void)operand;
    umask(S_IRWXG | S_IRWXO);
    sem_init(&stop_requested, 0, 0);
    /* A second signal of the same kind ends the process at once, which loses nothing either. */
    struct sigaction drain = {.sa_handler = on_signal,
                              .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGTERM, &drain, NULL);
    sigaction(SIGINT, &drain, NULL);
    signal(SIGPIPE, SIG_IGN);

    struct service service = {.listener.socket = -1};
    enum dl_status status = start(&service, values, error);
    if (status == DL_OK) {
        while (sem_wait(&stop_requested) != 0) {
        }
        log_event("info", "stopping", json_object());
    }
    stop(&service);
    return status;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the HTTP service, until SIGTERM or Ctrl-C.",
    .flags = flags,
    .flag_count = FLAG_COUNT,
    .run = serve,
};
