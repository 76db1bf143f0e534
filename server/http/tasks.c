#include "server/http/tasks.h"
#include "server/base/waiting.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct sleeper {
    pthread_cond_t woken;
    struct sleeper *next;
};

struct task_pool {
    pthread_mutex_t lock; /* guards all but the threads */
    /* The latest first, so that light traffic keeps to a few threads, with their warm memory. */
    struct sleeper *sleepers;
    bool stopping;
    uint64_t news;
    struct task *first;
    struct task *last;
    struct task *parked;
    double next_deadline; /* of the parked tasks */
    size_t thread_count;
    pthread_t threads[];
};

static bool wake_one(struct task_pool *pool) {
    struct sleeper *sleeper = pool->sleepers;
    if (sleeper) {
        pool->sleepers = sleeper->next;
        pthread_cond_signal(&sleeper->woken);
    }
    return sleeper;
}

static void wake_all(struct task_pool *pool) {
    while (wake_one(pool)) {
    }
}

static void sleep_until_needed(struct task_pool *pool) {
    struct sleeper self = {PTHREAD_COND_INITIALIZER, pool->sleepers};
    pool->sleepers = &self;
    wait_until(&self.woken, &pool->lock, pool->next_deadline);
    for (struct sleeper **link = &pool->sleepers; *link; link = &(*link)->next) {
        if (*link == &self) {
            *link = self.next;
            break;
        }
    }
    pthread_cond_destroy(&self.woken);
}

static void enqueue(struct task_pool *pool, struct task *task) {
    task->next = NULL;
    *(pool->first ? &pool->last->next : &pool->first) = task;
    pool->last = task;
    wake_one(pool);
}

/* Queues the parked tasks that are due by `now`, or whose topic is `topic`. */
static void unpark(struct task_pool *pool, double now, const char *topic) {
    pool->next_deadline = INFINITY;
    for (struct task **link = &pool->parked; *link;) {
        struct task *task = *link;
        if (task->deadline <= now || (topic && strcmp(task->topic, topic) == 0)) {
            *link = task->next;
            enqueue(pool, task);
        } else {
            pool->next_deadline = fmin(pool->next_deadline, task->deadline);
            link = &task->next;
        }
    }
}

static void *serve(void *argument) {
    struct task_pool *pool = argument;
    pthread_setname_np(pthread_self(), "dlrce-task");
    pthread_mutex_lock(&pool->lock);
    while (pool->first || !pool->stopping) {
        double now = dl_clock();
        if (now >= pool->next_deadline) {
            unpark(pool, now, NULL);
        }
        struct task *task = pool->first;
        if (task) {
            pool->first = task->next;
            task->news_seen = pool->news;
            pthread_mutex_unlock(&pool->lock);
            task->run(task);
            pthread_mutex_lock(&pool->lock);
        } else {
            sleep_until_needed(pool);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct task_pool *task_pool_create(size_t threads) {
    struct task_pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool) {
        return NULL;
    }
    pthread_mutex_init(&pool->lock, NULL);
    pool->next_deadline = INFINITY;
    for (; pool->thread_count < threads; pool->thread_count++) {
        if (pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) != 0) {
            task_pool_destroy(pool);
            return NULL;
        }
    }
    return pool;
}

void task_submit(struct task_pool *pool, struct task *task) {
    pthread_mutex_lock(&pool->lock);
    enqueue(pool, task);
    pthread_mutex_unlock(&pool->lock);
}

void task_park(struct task_pool *pool, struct task *task) {
    pthread_mutex_lock(&pool->lock);
    if (task->news_seen != pool->news) {
        enqueue(pool, task);
    } else {
        task->next = pool->parked;
        pool->parked = task;
        if (task->deadline < pool->next_deadline) {
            /* Every idle thread must learn the deadline, since any of them may soon be busy. */
            pool->next_deadline = task->deadline;
            wake_all(pool);
        }
    }
    pthread_mutex_unlock(&pool->lock);
}

void task_announce(struct task_pool *pool, const char *topic) {
    pthread_mutex_lock(&pool->lock);
    pool->news++;
    unpark(pool, topic ? -INFINITY : INFINITY, topic);
    pthread_mutex_unlock(&pool->lock);
}

void task_pool_destroy(struct task_pool *pool) {
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    wake_all(pool);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++) {
        pthread_join(pool->threads[i], NULL);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
