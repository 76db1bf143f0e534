#include "server/jobs/offers.h"

#include "server/base/waiting.h"

void offer_make(struct offers *offers, struct offer *offer) {
    pthread_mutex_lock(&offers->lock);
    LIST_INSERT_HEAD(&offers->open, offer, link);
    pthread_mutex_unlock(&offers->lock);
}

void offer_withdraw(struct offers *offers, struct offer *offer, double seconds) {
    double deadline = dl_clock() + seconds;
    pthread_mutex_lock(&offers->lock);
    while (!offer->is_taken && wait_until(&offers->taken, &offers->lock, deadline)) {
    }
    LIST_REMOVE(offer, link);
    pthread_mutex_unlock(&offers->lock);
}

bool offer_take(struct dl_study *study, struct offers *offers, const char *job) {
    struct offer *offer = NULL;
    pthread_mutex_lock(&offers->lock);
    LIST_FOREACH(offer, &offers->open, link) {
        if (!offer->is_taken && strcmp(offer->job.text, job) == 0) {
            *study = *offer->study;
            *offer->study = (struct dl_study){0};
            offer->is_taken = true;
            pthread_cond_broadcast(&offers->taken);
            break;
        }
    }
    pthread_mutex_unlock(&offers->lock);
    return offer != NULL;
}
