/* Fails one allocation or one write, as faults.py directs. Linked only into dlrce-faulty.
 *
 * An operation is known by its call stack, and by how often that stack has come up in this trial.
 * Each trial fails the first operation that no earlier trial has failed. The record of those is in
 * a file that both processes map, so it outlasts a restart. */
#include "core/base/common.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FRAMES = 48, MOST_STACKS = 1 << 16, PAGE_BYTES = 4096 };
enum kind { NONE, OURS, JANSSON, SQLITE, WRITE };

struct stack {
    uint64_t hash;
    uint32_t trial;
    uint32_t seen;        /* in that trial */
    uint32_t last_failed; /* in any */
};

/* injector.py has the same fields. */
struct plan {
    atomic_uint trial;   /* 0 fails nothing */
    atomic_uint fired;   /* enum kind */
    uint32_t in_workers; /* whether it is they that fail, or all other threads */
    uint32_t dense;      /* up to this many occurrences all fail; after that, the powers of 16 */
    uint32_t one_in;     /* of the stacks */
    uint32_t stack_count;
    struct stack stacks[MOST_STACKS];
};

static struct plan *plan;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sqlite3_mem_methods sqlite_memory;

static bool is_worker(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "dlrce-worker") == 0;
}

/* Of each address, only the place in its page is the same from one process to the next. */
static uint64_t hash_of(void *const *frames, int count) {
    uint64_t hash = 1;
    for (int i = 0; i < count; i++) {
        hash = (hash ^ (uintptr_t)frames[i] % PAGE_BYTES) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 32;
    }
    return hash;
}

static struct stack *stack_of(uint64_t hash) {
    size_t at = hash % MOST_STACKS;
    while (plan->stacks[at].hash && plan->stacks[at].hash != hash) {
        at = (at + 1) % MOST_STACKS;
    }
    plan->stacks[at].hash = hash;
    return &plan->stacks[at];
}

static bool is_due(struct stack *stack, uint32_t trial) {
    uint32_t seen = stack->seen = stack->trial == trial ? stack->seen + 1 : 1;
    stack->trial = trial;
    bool is_power_of_16 = (seen & (seen - 1)) == 0 && (seen & 0x11111111) != 0;
    if (seen <= stack->last_failed || (seen > plan->dense && !is_power_of_16)) {
        return false;
    }
    plan->stack_count += stack->last_failed == 0;
    stack->last_failed = seen;
    return true;
}

static bool fails(enum kind kind) {
    uint32_t trial = plan ? plan->trial : 0;
    if (trial == 0 || plan->fired || is_worker() != plan->in_workers) {
        return false;
    }
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    uint64_t hash = hash_of(frames, count);
    pthread_mutex_lock(&lock);
    bool is_chosen = (hash >> 32) % plan->one_in == 0 && plan->trial == trial && !plan->fired &&
                     is_due(stack_of(hash), trial);
    if (is_chosen) {
        plan->fired = kind;
        backtrace_symbols_fd(frames, count, STDERR_FILENO);
        errno = kind == WRITE ? ENOSPC : ENOMEM;
    }
    pthread_mutex_unlock(&lock);
    return is_chosen;
}

/* The linker sends our own code's calls of `name` here. The Makefile lists the same names. */
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fails(OURS) ? (failure) : __real_##name arguments;                                  \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list rest), (text, format, rest))
WRAP(double *, lbfgs_malloc, NULL, (int count), (count))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *payload),
     (thread, attributes, run, payload))

static void *jansson_malloc(size_t size) {
    return fails(JANSSON) ? NULL : __real_malloc(size);
}

static void *sqlite_malloc(int size) {
    return fails(SQLITE) ? NULL : sqlite_memory.xMalloc(size);
}

static void *sqlite_realloc(void *old, int size) {
    return fails(SQLITE) ? NULL : sqlite_memory.xRealloc(old, size);
}

/* These take the place of the C library's, for SQLite too. */

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset) {
    return fails(WRITE) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}

int ftruncate64(int fd, off64_t length) {
    return fails(WRITE) ? -1 : (int)syscall(SYS_ftruncate, fd, length);
}

/* No test here cuts the power, so a sync that succeeds need not wait for the disk. */
int fdatasync(int fildes) {
    (void)fildes;
    return fails(WRITE) ? -1 : 0;
}

int fsync(int fd) {
    return fdatasync(fd);
}

__attribute__((constructor)) static void install(void) {
    const char *path = secure_getenv("FAULT_PLAN");
    if (!path) {
        return;
    }
    int file = open(path, O_RDWR | O_CLOEXEC);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    json_set_alloc_funcs(jansson_malloc, free);
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods fallible = sqlite_memory;
    fallible.xMalloc = sqlite_malloc;
    fallible.xRealloc = sqlite_realloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &fallible);
}
