/* Threads for the work that must stay off the network threads, and a place for tasks to wait for
 * news without holding one. Any thread may call. */
#ifndef SERVER_HTTP_TASKS_H
#define SERVER_HTTP_TASKS_H

#include "core/base/error.h"

/* The caller owns a task, sets `run`, and leaves it alone from when it is handed over until it
 * runs. */
struct task {
    void (*run)(struct task *task);
    char topic[48];
    double deadline; /* on dl_clock */
    uint64_t news_seen;
    struct task *next;
};

struct task_pool;

/* NULL if its threads cannot be started. */
struct task_pool *task_pool_create(size_t threads);

void task_submit(struct task_pool *pool, struct task *task);

/* For a running task. It runs again at its deadline, or after news of its topic. News that came
 * since it started to run counts, so none is missed between looking and parking. */
void task_park(struct task_pool *pool, struct task *task);

/* NULL is news of every topic. */
void task_announce(struct task_pool *pool, const char *topic);

/* Runs what is submitted, and ends. No task may be parked. Takes NULL. */
void task_pool_destroy(struct task_pool *pool);

#endif
