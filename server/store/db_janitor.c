/* The thread that does the chores and erasures that were put off. */
#include "server/base/waiting.h"
#include "server/store/driver.h"

enum { SECONDS_BETWEEN_ROUNDS = 3 };

void db_put_off(struct db *db, db_chore *chore, const char *key) {
    struct db_janitor *janitor = &db->janitor;
    pthread_mutex_lock(&janitor->lock);
    if (janitor->put_off_count < DB_MAX_PUT_OFF) {
        struct db_errand *errand = &janitor->put_off[janitor->put_off_count++];
        errand->chore = chore;
        dl_text_copy(errand->key, sizeof errand->key, dl_text_of(key));
    }
    pthread_mutex_unlock(&janitor->lock);
}

static size_t count_put_off(struct db_janitor *janitor) {
    pthread_mutex_lock(&janitor->lock);
    size_t count = janitor->put_off_count;
    pthread_mutex_unlock(&janitor->lock);
    return count;
}

void db_erase_later(struct db *db) {
    atomic_store(&db->janitor.owes_erasure, true);
}

void db_erase(struct db *db) {
    struct db_janitor *janitor = &db->janitor;
    atomic_store(&janitor->owes_erasure, false);
    bool is_done = !db->driver->erase || (db->driver->erase(db) && count_put_off(janitor) == 0);
    atomic_store(&janitor->is_held_up, !is_done);
    if (!is_done) {
        db_erase_later(db);
    }
}

static void make_round(struct db *db) {
    struct db_janitor *janitor = &db->janitor;
    for (size_t left = count_put_off(janitor); left > 0 && !atomic_load(&janitor->is_stopping);
         left--) {
        pthread_mutex_lock(&janitor->lock);
        struct db_errand errand = janitor->put_off[left - 1];
        janitor->put_off[left - 1] = janitor->put_off[--janitor->put_off_count];
        pthread_mutex_unlock(&janitor->lock);
        errand.chore(db, errand.key);
    }
    if (db->driver->erase &&
        (atomic_load(&janitor->owes_erasure) || db->driver->wants_erasure(db))) {
        db_erase(db);
    }
}

static void *keep_house(void *argument) {
    struct db *db = argument;
    struct db_janitor *janitor = &db->janitor;
    pthread_setname_np(pthread_self(), "dlrce-janitor");
    pthread_mutex_lock(&janitor->lock);
    while (!atomic_load(&janitor->is_stopping)) {
        if (!wait_until(&janitor->stop, &janitor->lock, dl_clock() + SECONDS_BETWEEN_ROUNDS)) {
            pthread_mutex_unlock(&janitor->lock);
            make_round(db);
            pthread_mutex_lock(&janitor->lock);
        }
    }
    pthread_mutex_unlock(&janitor->lock);
    return NULL;
}

enum dl_status db_start_janitor(struct db *db, struct dl_error *error) {
    struct db_janitor *janitor = &db->janitor;
    db_erase_later(db); /* the last process may have died between a deletion and its erasure */
    janitor->is_started = pthread_create(&janitor->thread, NULL, keep_house, db) == 0;
    return janitor->is_started ? DL_OK : dl_fail_memory(error);
}

void db_stop_janitor(struct db *db) {
    struct db_janitor *janitor = &db->janitor;
    if (janitor->is_started) {
        pthread_mutex_lock(&janitor->lock);
        atomic_store(&janitor->is_stopping, true);
        pthread_cond_signal(&janitor->stop);
        pthread_mutex_unlock(&janitor->lock);
        pthread_join(janitor->thread, NULL);
    }
}
