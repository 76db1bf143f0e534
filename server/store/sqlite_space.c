/* Disk space: keeping some in reserve, and getting it back.
 *
 * secure_delete zeroes a deleted row, but only in the log's newest copy of its page. Older copies
 * stay in the log and the file until a checkpoint empties the one into the other, and the file
 * shrinks only when it is vacuumed. Deleting also writes to the log, so a disk that had no room at
 * all could not be cleared through the API. */
#include "server/log.h"
#include "server/store/sqlite.h"

#include <stdio.h>
#include <sys/statvfs.h>

enum {
    RESERVE_BYTES = 64 << 20,
    LONG_LOG_BYTES = 48 << 20, /* it starts again at 16 MiB, unless readers always overlap */
    WAIT_FOR_READERS_MS = 200, /* writers wait meanwhile, and a backup may read for minutes */
    SECONDS_BETWEEN_ROUNDS = 3,
    INCREMENTAL_VACUUM = 2,
};

enum dl_status sqlite_fail_full(struct dl_error *error) {
    return DL_FAIL(error, DL_DISK_FULL, "disk_full",
                   "The disk is full. Delete a dataset or free some space, and try again.");
}

struct db_space db_measure(struct db *db) {
    struct db_space space = {.file_bytes = sqlite_file_size(db, DB_FILE),
                             .log_bytes = sqlite_file_size(db, DB_FILE "-wal"),
                             .is_erasure_held_up = atomic_load(&db->janitor.is_held_up)};
    struct statvfs disk;
    if (fstatvfs(db->directory, &disk) == 0) {
        space.disk_bytes = disk.f_blocks * disk.f_frsize;
        uint64_t free_bytes = disk.f_bavail * disk.f_frsize;
        /* All of the log may yet have to be copied into the file. */
        uint64_t reserve = dl_min(RESERVE_BYTES, space.disk_bytes / 4) + space.log_bytes;
        space.room_bytes = free_bytes - dl_min(reserve, free_bytes);
    }
    return space;
}

enum dl_status db_check_room(struct db *db, size_t bytes, struct dl_error *error) {
    struct db_space space = db_measure(db);
    /* Some file systems state no size. */
    return space.disk_bytes == 0 || bytes <= space.room_bytes ? DL_OK : sqlite_fail_full(error);
}

void db_purge(struct db *db, const char *sql, const char *key) {
    struct db_janitor *janitor = &db->janitor;
    struct dl_error error;
    enum dl_status status = DL_OK;
    for (bool more = true; more && status == DL_OK;) {
        struct db_session session = db_begin(db, DB_WRITE_LAZY, &error);
        more = db_run(&session, sql, DB_ARGS(db_text(key))) > 0;
        if (more || session.status != DL_OK) {
            atomic_store(&janitor->owes_erasure, true);
        }
        status = db_end(&session);
    }
    if (status == DL_OK) {
        return;
    }
    log_fault("discard_failed", &error);
    pthread_mutex_lock(&janitor->lock);
    if (janitor->put_off_count < DB_MAX_PUT_OFF) { /* or else the next start's sweep does it */
        struct db_purge *purge = &janitor->put_off[janitor->put_off_count++];
        purge->sql = sql;
        snprintf(purge->key, sizeof purge->key, "%s", key);
    }
    pthread_mutex_unlock(&janitor->lock);
}

static size_t count_put_off(struct db_janitor *janitor) {
    pthread_mutex_lock(&janitor->lock);
    size_t count = janitor->put_off_count;
    pthread_mutex_unlock(&janitor->lock);
    return count;
}

/* Moves up to 8 MiB from the end of the file into its holes. Returns how many holes there were, or
 * -1 after a failure. */
static int64_t vacuum_a_little(struct db *db) {
    struct dl_error error;
    struct db_session session = db_begin(db, DB_WRITE_LAZY, &error);
    sqlite3 *handle = db->writer->handle;
    int64_t holes = sqlite_ask(handle, "PRAGMA auto_vacuum") == INCREMENTAL_VACUUM
                        ? sqlite_ask(handle, "PRAGMA freelist_count")
                        : 0;
    if (session.status == DL_OK && holes > 0) {
        session.status = sqlite_run_script(handle, "PRAGMA incremental_vacuum(512)", &error);
    }
    return db_end(&session) == DL_OK ? holes : -1;
}

/* Under the writer's lock. */
static bool empty_log(sqlite3 *handle) {
    sqlite3_busy_timeout(handle, WAIT_FOR_READERS_MS);
    int result = sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(handle, DB_BUSY_TIMEOUT_MS);
    return result == SQLITE_OK;
}

void db_erase(struct db *db) {
    int64_t holes = 0;
    do {
        holes = vacuum_a_little(db);
    } while (holes > 0 && !atomic_load(&db->janitor.is_stopping));
    sqlite_lock_writer(db);
    bool is_done = empty_log(db->writer->handle) && holes == 0 && count_put_off(&db->janitor) == 0;
    atomic_store(&db->janitor.owes_erasure, !is_done);
    atomic_store(&db->janitor.is_held_up, !is_done);
    sqlite_unlock_writer(db);
}

static void make_round(struct db *db) {
    struct db_janitor *janitor = &db->janitor;
    for (size_t left = count_put_off(janitor); left > 0; left--) {
        pthread_mutex_lock(&janitor->lock);
        struct db_purge purge = janitor->put_off[left - 1];
        janitor->put_off[left - 1] = janitor->put_off[--janitor->put_off_count];
        pthread_mutex_unlock(&janitor->lock);
        db_purge(db, purge.sql, purge.key);
    }
    if (atomic_load(&janitor->owes_erasure) ||
        sqlite_file_size(db, DB_FILE "-wal") > LONG_LOG_BYTES) {
        db_erase(db);
    }
}

static void *keep_house(void *argument) {
    struct db *db = argument;
    struct db_janitor *janitor = &db->janitor;
    pthread_setname_np(pthread_self(), "dlrce-janitor");
    pthread_mutex_lock(&janitor->lock);
    while (!atomic_load(&janitor->is_stopping)) {
        struct timespec until = {.tv_sec = time(NULL) + SECONDS_BETWEEN_ROUNDS};
        if (pthread_cond_timedwait(&janitor->stop, &janitor->lock, &until) != 0) {
            pthread_mutex_unlock(&janitor->lock);
            make_round(db);
            pthread_mutex_lock(&janitor->lock);
        }
    }
    pthread_mutex_unlock(&janitor->lock);
    return NULL;
}

enum dl_status sqlite_start_janitor(struct db *db, struct dl_error *error) {
    struct db_janitor *janitor = &db->janitor;
    /* The last process may have died between a deletion and its erasure. */
    atomic_store(&janitor->owes_erasure, true);
    janitor->is_started = pthread_create(&janitor->thread, NULL, keep_house, db) == 0;
    return janitor->is_started ? DL_OK : dl_fail_memory(error);
}

void sqlite_stop_janitor(struct db *db) {
    struct db_janitor *janitor = &db->janitor;
    if (janitor->is_started) {
        pthread_mutex_lock(&janitor->lock);
        atomic_store(&janitor->is_stopping, true);
        pthread_cond_signal(&janitor->stop);
        pthread_mutex_unlock(&janitor->lock);
        pthread_join(janitor->thread, NULL);
    }
}
