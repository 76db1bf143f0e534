/* Waits with a deadline that a change of the date cannot move. Any thread may call. */
#ifndef SERVER_BASE_WAITING_H
#define SERVER_BASE_WAITING_H

#include "core/base/common.h"

#include <math.h>
#include <pthread.h>

/* As pthread_cond_wait, but false once `moment` on dl_clock has come. That may be infinite. */
static inline bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double moment) {
    if (isinf(moment)) {
        return pthread_cond_wait(condition, lock) == 0;
    }
    struct timespec until = {(time_t)moment, (long)(1e9 * (moment - floor(moment)))};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}

#endif
