/* dlrce serve and dlrce worker: put the layers together, run until a signal, and take them apart.
 */
#include "core/base/version.h"
#include "core/math/blas.h"
#include "server/api/api.h"
#include "server/base/log.h"
#include "server/cli/flags.h"
#include "server/cli/machine.h"

#include <semaphore.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>

enum {
    LISTEN,
    DATABASE,
    DATABASE_CONNECTIONS,
    LEASE_SECONDS,
    TOKEN,
    TOKEN_FILE,
    READ_TOKEN,
    READ_TOKEN_FILE,
    TLS_CERT,
    TLS_KEY,
    WORKERS,
    CORES,
    CHECKPOINT_SECONDS,
    MEMORY_BUDGET,
    MAX_JOB_SECONDS,
    WORKER_FLAG_COUNT, /* a worker takes only those above */
    DATA_DIR = WORKER_FLAG_COUNT,
    CORS_ORIGINS,
    MAX_UPLOAD_BYTES,
    MAX_ROWS,
    MAX_COLUMNS,
    MAX_FIELD_BYTES,
    MAX_CATEGORIES,
    MAX_QUEUED_JOBS,
    MAX_CONNECTIONS,
    MAX_WAITERS,
    HEAVY_THREADS,
    MAX_HEAVY_REQUESTS,
    MAX_BODY_BYTES,
    MAX_BUFFERED_BYTES,
    MAX_REQUEST_SECONDS,
    MIN_BYTES_PER_SECOND,
    FLAG_COUNT
};
_Static_assert((int)FLAG_COUNT <= MAX_FLAGS, "raise MAX_FLAGS");

enum { MAX_CORES = 256, MAX_NETWORK_THREADS = 8 };

/* The rest is for reports, cached models and the error in a job's estimate. */
enum { JOB_MEMORY_PERCENT = 60, BODY_MEMORY_PERCENT = 10 };

/* For the database's connections, converters' pipes and the like. */
enum { OTHER_DESCRIPTORS = 256 };

static const struct flag flags[FLAG_COUNT] = {
    [LISTEN] = {"listen", "HOST:PORT", FLAG_TEXT,
                .help = "where to listen; any address but loopback needs a token (default: "
                        "127.0.0.1:8080, or for a worker any free port there)"},
    [DATABASE] = {"database", "URL", FLAG_TEXT,
                  .help = "keep everything in postgresql://...; best given as DLRCE_DATABASE"},
    [DATABASE_CONNECTIONS] = {"database-connections", "N", FLAG_WHOLE, "8", 1, 128,
                              "the most connections to it, besides one that listens"},
    [LEASE_SECONDS] = {"lease-seconds", "S", FLAG_NUMBER, "20", 0.5, 3600,
                       "how long this process may be silent there before others take its jobs"},
    [DATA_DIR] = DATA_DIR_FLAG,
    [TOKEN] = {"token", "SECRET,...", FLAG_TEXT,
               .help = "bearer tokens that may do anything; best given as DLRCE_TOKEN"},
    [TOKEN_FILE] = {"token-file", "FILE", FLAG_TEXT, .help = "more of those, one on each line"},
    [READ_TOKEN] = {"read-token", "SECRET,...", FLAG_TEXT,
                    .help = "bearer tokens that may only read and predict"},
    [READ_TOKEN_FILE] = {"read-token-file", "FILE", FLAG_TEXT,
                         .help = "more of those, one on each line"},
    [TLS_CERT] = {"tls-cert", "FILE", FLAG_TEXT,
                  .help = "serve HTTPS, with this PEM certificate chain"},
    [TLS_KEY] = {"tls-key", "FILE", FLAG_TEXT, .help = "its PEM private key"},
    [CORS_ORIGINS] = {"cors-origins", "ORIGIN,...", FLAG_TEXT,
                      .help = "sites whose pages may call, as in https://dash.example.com"},
    [WORKERS] = {"workers", "N", FLAG_WHOLE, NULL, 0, MAX_CORES,
                 "jobs that train at once; 0 only queues them (default: as many as --cores)"},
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
    [MAX_CONNECTIONS] = {"max-connections", "N", FLAG_WHOLE, "1000", 1, 1e5,
                         "the most open connections"},
    [MAX_WAITERS] = {"max-waiters", "N", FLAG_WHOLE, NULL, 1, 1e5,
                     "the most long polls and streams (default: half of the connections)"},
    [HEAVY_THREADS] =
        {"heavy-threads", "N", FLAG_WHOLE, NULL, 1, MAX_CORES,
         "heavy requests, such as reports, that run at once (default: one for each core)"},
    [MAX_HEAVY_REQUESTS] =
        {"max-heavy-requests", "N", FLAG_WHOLE, NULL, 1, 1e5,
         "the most that run or wait for their turn (default: a quarter of the connections)"},
    [MAX_BODY_BYTES] = {"max-body-bytes", "N", FLAG_WHOLE, "67108864", 1, 1e12,
                        "the largest body other than a dataset; a route may allow less"},
    [MAX_BUFFERED_BYTES] = {"max-buffered-bytes", "N", FLAG_WHOLE, NULL, 2 * HTTP_PIECE_BYTES, 1e15,
                            "memory for all bodies (default: 10% of what this process may use)"},
    [MAX_REQUEST_SECONDS] = {"max-request-seconds", "S", FLAG_NUMBER, "75", 0.1, 86400,
                             "a client's time to send a request and take the reply"},
    [MIN_BYTES_PER_SECOND] = {"min-bytes-per-second", "N", FLAG_WHOLE, "16384", 1, 1e12,
                              "each so many bytes of those earn it one second more"},
};

struct service {
    struct api api;
    struct listener listener;
    struct dl_cores cores;
    struct offers offers;
    struct tokens tokens;
    char *tls_certificate;
    char *tls_key;
    struct http_route routes[API_MAX_ROUTES];
};

/* Enough for probes and scrapers. */
static const struct http_limits WORKER_LIMITS = {.connections = 64,
                                                 .heavy_threads = 1,
                                                 .buffered_bytes = HTTP_PIECE_BYTES,
                                                 .request_seconds = 75,
                                                 .bytes_per_second = 16384};

static size_t count_or(const struct flag_value *value, size_t fallback) {
    return value->text ? (size_t)value->number : fallback;
}

static enum dl_status add_tokens(struct tokens *tokens, const struct flag_value *values, int list,
                                 int file, enum token_right right, struct dl_error *error) {
    char *lines = NULL;
    enum dl_status status = flags_read_file(&lines, &flags[file], &values[file], error);
    if (status == DL_OK && lines) {
        status = tokens_add(tokens, lines, right, flags[file].name, error);
    }
    if (status == DL_OK && values[list].text) {
        status = tokens_add(tokens, values[list].text, right, flags[list].name, error);
    }
    free(lines);
    return status;
}

/* A browser's Origin is matched exactly, so any other form would silently match nothing. */
static enum dl_status check_origins(const char *origins, struct dl_error *error) {
    struct dl_text list = dl_text_of(origins ? origins : "");
    for (struct dl_text host; dl_text_take_item(&host, &list, ',');) {
        if (!(dl_text_strip_prefix(&host, "https://") || dl_text_strip_prefix(&host, "http://")) ||
            host.size == 0 || strcspn(host.bytes, "/* ") < host.size) {
            return DL_FAIL(error, DL_MALFORMED, "bad_flag",
                           "--cors-origins takes origins such as https://dash.example.com:8443, "
                           "with commas between, and no path or wildcard.");
        }
    }
    return DL_OK;
}

static enum dl_status read_access(struct service *service, const struct flag_value *values,
                                  struct dl_error *error) {
    if (!values[TLS_CERT].text != !values[TLS_KEY].text) {
        return DL_FAIL(error, DL_MALFORMED, "bad_flag", "--tls-cert and --tls-key go together.");
    }
    if (sodium_init() < 0) {
        return DL_FAIL(error, DL_FAILED, "no_randomness", "libsodium cannot start.");
    }
    if (add_tokens(&service->tokens, values, TOKEN, TOKEN_FILE, TOKEN_WRITE, error) ||
        add_tokens(&service->tokens, values, READ_TOKEN, READ_TOKEN_FILE, TOKEN_READ, error) ||
        flags_read_file(&service->tls_certificate, &flags[TLS_CERT], &values[TLS_CERT], error) ||
        flags_read_file(&service->tls_key, &flags[TLS_KEY], &values[TLS_KEY], error)) {
        return error->status;
    }
    return check_origins(values[CORS_ORIGINS].text, error);
}

static struct http_limits read_http_limits(const struct flag_value *values, size_t cores) {
    /* Connections must not take the descriptors that the database needs. */
    size_t descriptors = machine_descriptors();
    size_t spare = dl_min(HTTP_SPARE_CONNECTIONS + OTHER_DESCRIPTORS, descriptors - 1);
    size_t connections = dl_min((size_t)values[MAX_CONNECTIONS].number, descriptors - spare);
    size_t buffered =
        count_or(&values[MAX_BUFFERED_BYTES], machine_memory() / 100 * BODY_MEMORY_PERCENT);
    return (struct http_limits){
        .connections = connections,
        .waiters = count_or(&values[MAX_WAITERS], dl_groups(connections, 2)),
        .heavy_threads = count_or(&values[HEAVY_THREADS], cores),
        .heavy_requests = count_or(&values[MAX_HEAVY_REQUESTS], dl_groups(connections, 4)),
        .body_bytes = dl_min((size_t)values[MAX_BODY_BYTES].number, buffered),
        .buffered_bytes = buffered,
        .request_seconds = values[MAX_REQUEST_SECONDS].number,
        .bytes_per_second = values[MIN_BYTES_PER_SECOND].number};
}

/* With PostgreSQL there is no data directory. */
static const char *spool_directory(const struct flag_value *values) {
    const char *temporary = secure_getenv("TMPDIR");
    if (!values[DATABASE].text) {
        return values[DATA_DIR].text;
    }
    return temporary && *temporary ? temporary : "/tmp";
}

static enum dl_status start(struct service *service, const struct flag_value *values,
                            bool is_worker, struct dl_error *error) {
    struct api *api = &service->api;
    const char *address = is_worker ? "127.0.0.1:0" : "127.0.0.1:8080";
    struct db_options storage = {.url = values[DATABASE].text,
                                 .directory = values[DATA_DIR].text,
                                 .connections = (size_t)values[DATABASE_CONNECTIONS].number,
                                 .lease_seconds = values[LEASE_SECONDS].number};
    if (read_access(service, values, error) || dl_blas_start(error) ||
        listener_open(&service->listener, values[LISTEN].text ? values[LISTEN].text : address,
                      service->tokens.count > 0, error) ||
        store_open(&api->db, &storage, error)) {
        return error->status;
    }
    size_t cores = dl_min(machine_cores(), MAX_CORES);
    api->limits = (struct dl_limits){
        (size_t)values[MAX_UPLOAD_BYTES].number, (size_t)values[MAX_ROWS].number,
        (size_t)values[MAX_COLUMNS].number, (size_t)values[MAX_FIELD_BYTES].number,
        (size_t)values[MAX_CATEGORIES].number};
    api->converter = (struct dl_converter){"/proc/self/exe", spool_directory(values)};
    api->max_queued_jobs = (size_t)values[MAX_QUEUED_JOBS].number;
    api->memory_budget =
        count_or(&values[MEMORY_BUDGET], machine_memory() / 100 * JOB_MEMORY_PERCENT);
    api->allowance = allowance_create(api->memory_budget / 2);
    api->models = model_cache_create();
    api->replies = reply_cache_create();
    api->server = http_server_create((struct http_options){
        .tokens = &service->tokens,
        .cors_origins = values[CORS_ORIGINS].text,
        .tls_certificate = service->tls_certificate,
        .tls_key = service->tls_key,
        .limits = is_worker ? WORKER_LIMITS : read_http_limits(values, cores),
        .routes = service->routes,
        .route_count = is_worker ? api_worker_routes(service->routes)
                                 : api_routes(service->routes, api->limits.bytes),
        .context = api,
        .network_threads = (unsigned)dl_min(cores, MAX_NETWORK_THREADS)});
    if (!api->allowance || !api->models || !api->replies || !api->server) {
        return dl_fail_memory(error);
    }
    service->cores.total = (int)count_or(&values[CORES], cores);
    api->cores = &service->cores;
    api->offers = &service->offers;
    size_t workers = count_or(&values[WORKERS], (size_t)service->cores.total);
    struct workshop workshop = {.db = api->db,
                                .cores = &service->cores,
                                .offers = &service->offers,
                                .checkpoint_seconds = values[CHECKPOINT_SECONDS].number,
                                .memory_budget = api->memory_budget,
                                .max_job_seconds = values[MAX_JOB_SECONDS].number};
    if (pool_start(&api->pool, workshop, workers, error) != DL_OK) {
        return error->status;
    }
    db_listen(api->db, api_hear, api);
    pool_nudge(api->pool); /* for a job that came before we listened */
    if (http_server_listen(api->server, &service->listener, error) != DL_OK) {
        return error->status;
    }
    log_event("info", "listening",
              json_pack("{ss+ ss ss si si sI ss}", "url", service->tls_key ? "https://" : "http://",
                        service->listener.address, "version", DL_VERSION, "database",
                        storage.url ? "postgresql" : "sqlite", "workers", (int)workers, "cores",
                        service->cores.total, "memory_budget", (json_int_t)api->memory_budget,
                        "blas", dl_blas_kernel()));
    return DL_OK;
}

static void stop(struct service *service) {
    struct api *api = &service->api;
    if (api->server) {
        http_server_drain(api->server);
    }
    if (api->db) {
        db_listen(api->db, NULL, NULL);
    }
    pool_stop(api->pool);
    http_server_destroy(api->server);
    pool_destroy(api->pool);
    model_cache_destroy(api->models);
    reply_cache_destroy(api->replies);
    allowance_destroy(api->allowance);
    db_close(api->db);
    listener_close(&service->listener);
    free(service->tls_certificate);
    free(service->tls_key);
}

/* OpenBLAS starts a thread before main, and a signal may land on it, so blocking signals in our own
 * threads would not do. A handler is safe on any of them. */
static sem_t stop_requested;

static void on_signal(int number) {
    (void)number;
    sem_post(&stop_requested);
}

static enum dl_status run(const struct flag_value *values, bool is_worker, struct dl_error *error) {
    sem_init(&stop_requested, 0, 0);
    /* A second signal of the same kind ends the process at once, which loses nothing either. */
    struct sigaction drain = {.sa_handler = on_signal,
                              .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGTERM, &drain, NULL);
    sigaction(SIGINT, &drain, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size then acts as a full disk */

    struct service service = {.listener.socket = -1, .offers = OFFERS_NONE};
    enum dl_status status = start(&service, values, is_worker, error);
    if (status == DL_OK) {
        while (sem_wait(&stop_requested) != 0) {
        }
        log_event("info", "stopping", json_object());
    }
    stop(&service);
    return status;
}

static enum dl_status serve(const char *operand, const struct flag_value *values,
                            struct dl_error *error) {
    (void)operand;
    return run(values, false, error);
}

static enum dl_status work(const char *operand, const struct flag_value *values,
                           struct dl_error *error) {
    (void)operand;
    if (!values[DATABASE].text) {
        return DL_FAIL(error, DL_MALFORMED, "bad_flag",
                       "A worker takes its jobs from PostgreSQL, so it needs --database or "
                       "DLRCE_DATABASE. On SQLite, dlrce serve does the training itself.");
    }
    if (values[WORKERS].text && values[WORKERS].number == 0) {
        return DL_FAIL(error, DL_MALFORMED, "bad_flag",
                       "With --workers or DLRCE_WORKERS at 0, a worker would do nothing.");
    }
    return run(values, true, error);
}

const struct command worker_command = {
    .name = "worker",
    .summary = "Train the jobs in a PostgreSQL database, and serve only probes and metrics.",
    .flags = flags,
    .flag_count = WORKER_FLAG_COUNT,
    .run = work,
};

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the HTTP service, until SIGTERM or Ctrl-C.",
    .flags = flags,
    .flag_count = FLAG_COUNT,
    .run = serve,
};
