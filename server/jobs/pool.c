#include "server/jobs/pool.h"

#include "server/base/log.h"
#include "server/base/waiting.h"
#include "server/jobs/keeper.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Training yields to requests. Threads that a worker starts inherit this. */
enum { WORKER_NICENESS = 5 };
/* An idle worker looks again after this long, in case a claim failed. */
enum { POLL_SECONDS = 5 };

struct worker {
    pthread_t thread;
    struct pool *pool;
};

struct pool {
    struct workshop workshop;
    struct keeper *keeper;
    atomic_size_t busy;
    pthread_mutex_t lock; /* guards the next two fields */
    bool stopping;
    uint64_t nudges;
    pthread_cond_t nudged;
    pthread_mutex_t claiming; /* guards the next field, and is held across a claim */
    size_t reserved;          /* of the memory budget, by the jobs that are running */
    size_t worker_count;
    struct worker workers[];
};

/* NULL if the queue has no job that there is room for. */
static json_t *claim_job(struct claim *claim, struct pool *pool) {
    size_t budget = pool->workshop.memory_budget;
    json_t *job = NULL;
    struct dl_error error;
    pthread_mutex_lock(&pool->claiming);
    if (queue_claim(&job, claim, pool->workshop.db, budget - pool->reserved, budget, &error) &&
        !db_is_away(&error)) {
        log_fault("claim_failed", &error);
    }
    pool->reserved += (size_t)db_integer_of(job, "memory_bytes");
    pthread_mutex_unlock(&pool->claiming);
    return job;
}

static void give_back_memory(struct pool *pool, const json_t *job) {
    malloc_trim(0); /* or each thread's heap would keep its own largest job */
    pthread_mutex_lock(&pool->claiming);
    pool->reserved -= (size_t)db_integer_of(job, "memory_bytes");
    pthread_mutex_unlock(&pool->claiming);
}

/* False if there was none to run. */
static bool run_next_job(struct worker *worker) {
    struct pool *pool = worker->pool;
    struct claim claim = {0};
    json_t *job = claim_job(&claim, pool);
    if (!job) {
        return false;
    }
    pool_nudge(pool); /* others may have waited behind this one */
    size_t slot = (size_t)(worker - pool->workers);
    atomic_fetch_add(&pool->busy, 1);
    atomic_fetch_add(&pool->workshop.cores->busy, 1);
    runner_run(&pool->workshop, &claim, job, keeper_hold(pool->keeper, slot, &claim));
    atomic_fetch_sub(&pool->workshop.cores->busy, 1);
    atomic_fetch_sub(&pool->busy, 1);
    keeper_hold(pool->keeper, slot, NULL);
    give_back_memory(pool, job);
    json_decref(job);
    return true;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    pthread_setname_np(pthread_self(), "dlrce-worker");
    id_t self = (id_t)gettid();
    setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + WORKER_NICENESS);

    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        uint64_t nudges = pool->nudges;
        pthread_mutex_unlock(&pool->lock);
        bool ran = run_next_job(worker);
        pthread_mutex_lock(&pool->lock);
        if (!ran && !pool->stopping && nudges == pool->nudges) {
            wait_until(&pool->nudged, &pool->lock, dl_clock() + POLL_SECONDS);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

enum dl_status pool_start(struct pool **pool, struct workshop workshop, size_t workers,
                          struct dl_error *error) {
    struct pool *started = calloc(1, sizeof *started + workers * sizeof(struct worker));
    if (!started) {
        return dl_fail_memory(error);
    }
    started->workshop = workshop;
    pthread_mutex_init(&started->lock, NULL);
    pthread_mutex_init(&started->claiming, NULL);
    pthread_cond_init(&started->nudged, NULL);
    if (keeper_start(&started->keeper, workshop.db, workers, error) != DL_OK) {
        pool_destroy(started);
        return error->status;
    }
    for (; started->worker_count < workers; started->worker_count++) {
        struct worker *worker = &started->workers[started->worker_count];
        worker->pool = started;
        if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
            pool_stop(started);
            pool_destroy(started);
            return DL_FAIL(error, DL_FAILED, "no_threads", "Cannot start %zu workers.", workers);
        }
    }
    *pool = started;
    return DL_OK;
}

void pool_nudge(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->nudges++;
    pthread_cond_signal(&pool->nudged);
    pthread_mutex_unlock(&pool->lock);
}

void pool_drop_lost_jobs(struct pool *pool) {
    keeper_check_claims(pool->keeper);
}

struct pool_use pool_measure(struct pool *pool) {
    return (struct pool_use){pool->worker_count, atomic_load(&pool->busy)};
}

void pool_stop(struct pool *pool) {
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->nudged);
    pthread_mutex_unlock(&pool->lock);
    keeper_stop_workers(pool->keeper);
    for (size_t i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i].thread, NULL);
    }
}

void pool_destroy(struct pool *pool) {
    if (pool) {
        keeper_destroy(pool->keeper);
        pthread_cond_destroy(&pool->nudged);
        pthread_mutex_destroy(&pool->claiming);
        pthread_mutex_destroy(&pool->lock);
        free(pool);
    }
}
