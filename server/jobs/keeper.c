#include "server/jobs/keeper.h"

#include "server/base/log.h"
#include "server/base/waiting.h"

#include <math.h>
#include <stdlib.h>

enum { RENEWALS_PER_LEASE = 4 };

struct slot {
    struct claim claim; /* attempt 0 while idle */
    atomic_bool stop;
};

struct keeper {
    struct db *db;
    pthread_t thread;
    double recovers_from; /* on dl_clock; the thread's own */
    size_t slot_count;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t woken;
    bool is_ending;
    bool stops_workers;
    bool owes_check;
    struct slot slots[];
};

static void check_claims(struct keeper *keeper, bool renews) {
    for (struct slot *slot = keeper->slots; slot < keeper->slots + keeper->slot_count; slot++) {
        pthread_mutex_lock(&keeper->lock);
        struct claim claim = slot->claim;
        pthread_mutex_unlock(&keeper->lock);
        struct dl_error error;
        if (claim.attempt == 0 ||
            (renews ? queue_renew : queue_check)(keeper->db, &claim, &error) == DL_OK ||
            !queue_is_lost(&error)) {
            continue;
        }
        pthread_mutex_lock(&keeper->lock);
        if (strcmp(slot->claim.token.text, claim.token.text) == 0) {
            atomic_store(&slot->stop, true);
        }
        pthread_mutex_unlock(&keeper->lock);
    }
}

static void make_round(struct keeper *keeper) {
    struct dl_error error;
    check_claims(keeper, true);
    if (blob_renew_drafts(keeper->db, &error) == DL_OK &&
        (dl_clock() < keeper->recovers_from || store_recover(keeper->db, &error) == DL_OK)) {
        return;
    }
    /* The others could not renew either, and are owed the time to. */
    keeper->recovers_from = dl_clock() + db_lease_seconds(keeper->db);
    if (!db_is_away(&error)) {
        log_fault("upkeep_failed", &error);
    }
}

static void *keep(void *argument) {
    struct keeper *keeper = argument;
    pthread_setname_np(pthread_self(), "dlrce-keeper");
    double period =
        db_is_shared(keeper->db) ? db_lease_seconds(keeper->db) / RENEWALS_PER_LEASE : HUGE_VAL;
    double round_at = dl_clock() + period;
    pthread_mutex_lock(&keeper->lock);
    while (!keeper->is_ending) {
        bool is_due = dl_clock() >= round_at;
        if (!is_due && !keeper->owes_check) {
            wait_until(&keeper->woken, &keeper->lock, round_at);
            continue;
        }
        keeper->owes_check = false;
        pthread_mutex_unlock(&keeper->lock);
        if (is_due) {
            round_at = dl_clock() + period;
            make_round(keeper);
        } else {
            check_claims(keeper, false);
        }
        pthread_mutex_lock(&keeper->lock);
    }
    pthread_mutex_unlock(&keeper->lock);
    return NULL;
}

enum dl_status keeper_start(struct keeper **keeper, struct db *db, size_t workers,
                            struct dl_error *error) {
    struct keeper *started = calloc(1, sizeof *started + workers * sizeof(struct slot));
    if (!started) {
        return dl_fail_memory(error);
    }
    started->db = db;
    started->slot_count = workers;
    pthread_mutex_init(&started->lock, NULL);
    pthread_cond_init(&started->woken, NULL);
    if (pthread_create(&started->thread, NULL, keep, started) != 0) {
        free(started);
        return dl_fail_memory(error);
    }
    *keeper = started;
    return DL_OK;
}

atomic_bool *keeper_hold(struct keeper *keeper, size_t slot, const struct claim *claim) {
    pthread_mutex_lock(&keeper->lock);
    keeper->slots[slot].claim = claim ? *claim : (struct claim){0};
    atomic_store(&keeper->slots[slot].stop, keeper->stops_workers);
    pthread_mutex_unlock(&keeper->lock);
    return &keeper->slots[slot].stop;
}

static void wake_for(struct keeper *keeper, bool *reason) {
    pthread_mutex_lock(&keeper->lock);
    *reason = true;
    pthread_cond_signal(&keeper->woken);
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_check_claims(struct keeper *keeper) {
    wake_for(keeper, &keeper->owes_check);
}

void keeper_stop_workers(struct keeper *keeper) {
    pthread_mutex_lock(&keeper->lock);
    keeper->stops_workers = true;
    for (size_t i = 0; i < keeper->slot_count; i++) {
        atomic_store(&keeper->slots[i].stop, true);
    }
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_destroy(struct keeper *keeper) {
    if (keeper) {
        wake_for(keeper, &keeper->is_ending);
        pthread_join(keeper->thread, NULL);
        pthread_cond_destroy(&keeper->woken);
        pthread_mutex_destroy(&keeper->lock);
        free(keeper);
    }
}
