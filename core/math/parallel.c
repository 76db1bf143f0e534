#include "core/math/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

enum { MAX_HELPERS = 255 };

struct helper {
    pthread_t thread;
    struct loop *loop;
    bool joinable;
    atomic_bool working;
};

struct loop {
    struct dl_cores *cores;
    size_t count;
    dl_task *task;
    void *payload;
    atomic_size_t next;
    pthread_mutex_t lock; /* guards the two fields below */
    size_t failed_index;
    struct dl_error *error;
    cpu_set_t allowed;      /* the processors of the calling thread; none until it first recruits */
    struct helper *helpers; /* started and joined by the calling thread alone */
};

/* False when no task is left. */
static bool run_next_task(struct loop *loop) {
    size_t index = atomic_fetch_add(&loop->next, 1);
    if (index >= loop->count) {
        return false;
    }
    struct dl_error error;
    if (loop->task(index, loop->payload, &error) != DL_OK) {
        atomic_store(&loop->next, loop->count);
        pthread_mutex_lock(&loop->lock);
        if (index < loop->failed_index) {
            loop->failed_index = index;
            *loop->error = error;
        }
        pthread_mutex_unlock(&loop->lock);
    }
    return true;
}

static void *help(void *argument) {
    struct helper *helper = argument;
    struct dl_cores *cores = helper->loop->cores;
    sched_setaffinity(0, sizeof(cpu_set_t), &helper->loop->allowed);
    while (atomic_load(&cores->busy) <= cores->total && run_next_task(helper->loop)) {
    }
    atomic_fetch_sub(&cores->busy, 1);
    atomic_store(&helper->working, false);
    return NULL;
}

static bool borrow_core(struct dl_cores *cores) {
    int busy = atomic_load(&cores->busy);
    while (busy < cores->total) {
        if (atomic_compare_exchange_weak(&cores->busy, &busy, busy + 1)) {
            return true;
        }
    }
    return false;
}

static void join(struct helper *helper) {
    if (helper->joinable) {
        pthread_join(helper->thread, NULL);
        helper->joinable = false;
    }
}

/* Linux often queues a new thread behind its maker, for milliseconds, while another processor
 * idles. So a helper starts on any but this one, and then frees itself. */
static bool start(struct helper *helper, struct loop *loop) {
    if (CPU_COUNT(&loop->allowed) == 0) {
        sched_getaffinity(0, sizeof loop->allowed, &loop->allowed);
    }
    cpu_set_t others = loop->allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (CPU_COUNT(&others) > 0) {
        pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    }
    helper->loop = loop;
    bool is_started = pthread_create(&helper->thread, &attributes, help, helper) == 0;
    pthread_attr_destroy(&attributes);
    return is_started;
}

/* While the calling thread only waits, a loop within a helper's last task may have its core. */
static void await_helpers(struct loop *loop, size_t most) {
    for (size_t i = 0; i < most; i++) {
        if (loop->helpers[i].joinable) {
            atomic_fetch_sub(&loop->cores->busy, 1);
            join(&loop->helpers[i]);
            atomic_fetch_add(&loop->cores->busy, 1);
        }
    }
}

static void recruit(struct loop *loop, size_t most) {
    for (size_t i = 0; i < most && atomic_load(&loop->next) + 1 < loop->count; i++) {
        struct helper *helper = &loop->helpers[i];
        if (atomic_load(&helper->working)) {
            continue;
        }
        if (!borrow_core(loop->cores)) {
            return;
        }
        join(helper);
        atomic_store(&helper->working, true);
        helper->joinable = start(helper, loop);
        if (!helper->joinable) { /* the calling thread can do it all */
            atomic_store(&helper->working, false);
            atomic_fetch_sub(&loop->cores->busy, 1);
            return;
        }
    }
}

enum dl_status dl_parallel_for(struct dl_cores *cores, size_t count, dl_task *task, void *payload,
                               struct dl_error *error) {
    size_t most = cores && cores->total > 1 ? dl_min((size_t)cores->total - 1, MAX_HELPERS) : 0;
    struct helper helpers[MAX_HELPERS];
    memset(helpers, 0, most * sizeof *helpers);
    struct loop loop = {.cores = cores,
                        .count = count,
                        .task = task,
                        .payload = payload,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .failed_index = SIZE_MAX,
                        .error = error,
                        .helpers = helpers};
    do {
        recruit(&loop, most);
    } while (run_next_task(&loop));
    await_helpers(&loop, most);
    pthread_mutex_destroy(&loop.lock);
    return loop.failed_index == SIZE_MAX ? DL_OK : error->status;
}

enum { PAGE_BYTES = 4096, CLAIM_BYTES = 4 << 20 };

struct blocks {
    size_t rows;
    size_t block_rows;
    dl_block_task *task;
    void *payload;
};

static enum dl_status run_block(size_t index, void *payload, struct dl_error *error) {
    const struct blocks *blocks = payload;
    size_t first = index * blocks->block_rows;
    struct dl_span rows = {first, dl_min(blocks->block_rows, blocks->rows - first)};
    return blocks->task(rows, blocks->payload, error);
}

enum dl_status dl_parallel_blocks(struct dl_cores *cores, size_t rows, size_t block_rows,
                                  dl_block_task *task, void *payload, struct dl_error *error) {
    return dl_parallel_for(cores, dl_groups(rows, block_rows), run_block,
                           &(struct blocks){rows, block_rows, task, payload}, error);
}

static enum dl_status claim_block(struct dl_span bytes, void *payload, struct dl_error *error) {
    (void)error;
    for (size_t at = bytes.first; at < bytes.first + bytes.count; at += PAGE_BYTES) {
        ((char *)payload)[at] = 0;
    }
    return DL_OK;
}

void dl_parallel_claim(struct dl_cores *cores, void *zeros, size_t size) {
    struct dl_error never;
    dl_parallel_blocks(cores, zeros ? size : 0, CLAIM_BYTES, claim_block, zeros, &never);
}
