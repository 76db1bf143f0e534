/* Accepting a job reads all its rows. If a worker of this process starts on it at once, it takes
 * those over, and need not read them again. Any thread may call. */
#ifndef SERVER_JOBS_OFFERS_H
#define SERVER_JOBS_OFFERS_H

#include "core/table/study.h"
#include "server/store/store.h"

#include <pthread.h>
#include <sys/queue.h>

/* Its maker sets the first two. Taking it leaves the study zeroed. */
struct offer {
    struct id job;
    struct dl_study *study;
    bool is_taken;
    LIST_ENTRY(offer) link;
};

/* Start from OFFERS_NONE. */
struct offers {
    pthread_mutex_t lock; /* guards the list, and the offers in it */
    pthread_cond_t taken;
    LIST_HEAD(, offer) open;
};

#define OFFERS_NONE                                                                                \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .taken = PTHREAD_COND_INITIALIZER }

/* Before the job is stored. Once it is, its maker leaves the study alone until the withdrawal. */
void offer_make(struct offers *offers, struct offer *offer);

/* Waits up to `seconds` for a taker first. */
void offer_withdraw(struct offers *offers, struct offer *offer, double seconds);

/* Moves the study that is on offer for `job` into an empty one. False if there is none. */
bool offer_take(struct dl_study *study, struct offers *offers, const char *job);

#endif
