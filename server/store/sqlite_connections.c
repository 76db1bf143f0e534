/* Opening SQLite, and lending its connections to sessions.
 *
 * Every write and checkpoint goes through one connection, and the readers are read-only. Besides
 * sparing us SQLITE_BUSY, that avoids a bug in SQLite up to 3.51.2, by which a commit that races a
 * checkpoint on another connection can be lost. */
#include "server/store/sqlite.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Only for a new file: the second writes, and a full disk must not keep the server from starting.
 */
static const char FILE_SETUP[] = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL;";

/* The log is cut back to 64 MiB after a burst. */
static const char WRITER_SETUP[] = "PRAGMA journal_mode = WAL;"
                                   "PRAGMA journal_size_limit = 67108864;"
                                   "PRAGMA foreign_keys = ON;"
                                   "PRAGMA secure_delete = ON;"
                                   "PRAGMA temp_store = MEMORY;";

/* SQLite says SQLITE_FULL only for ENOSPC in a plain write, and not for a quota, a sync, a new file
 * or the log's index. sqlite3_system_errno misses a failed commit, so errno itself must tell. */
static bool is_out_of_space(sqlite3 *handle) {
    int code = sqlite3_errcode(handle);
    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? errno : 0;
    return code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

enum dl_status sqlite_fail(sqlite3 *handle, struct dl_error *error) {
    if (sqlite3_errcode(handle) == SQLITE_NOMEM) {
        return dl_fail_memory(error);
    }
    if (is_out_of_space(handle)) {
        return sqlite_fail_full(error);
    }
    return DL_FAIL(error, DL_FAILED, "storage_failed", "The database failed: %s.",
                   sqlite3_errmsg(handle));
}

void sqlite_disconnect(struct db_connection *connection) {
    if (!connection) {
        return;
    }
    for (size_t i = 0; i < connection->statement_count; i++) {
        sqlite3_finalize(connection->statements[i].statement);
    }
    sqlite3_close(connection->handle);
    free(connection);
}

enum dl_status sqlite_connect(struct db_connection **connection, const char *path, int mode,
                              struct dl_error *error) {
    *connection = calloc(1, sizeof **connection);
    if (!*connection) {
        return dl_fail_memory(error);
    }
    sqlite3 **handle = &(*connection)->handle;
    if (sqlite3_open_v2(path, handle, mode | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        enum dl_status status = sqlite_fail(*handle, error);
        sqlite_disconnect(*connection);
        *connection = NULL;
        return status;
    }
    sqlite3_busy_timeout(*handle, DB_BUSY_TIMEOUT_MS);
    return DL_OK;
}

enum dl_status sqlite_run_script(sqlite3 *handle, const char *script, struct dl_error *error) {
    return sqlite3_exec(handle, script, NULL, NULL, NULL) == SQLITE_OK ? DL_OK
                                                                       : sqlite_fail(handle, error);
}

int64_t sqlite_ask(sqlite3 *handle, const char *sql) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(handle, sql, -1, &statement, NULL);
    int64_t answer = statement && sqlite3_step(statement) == SQLITE_ROW
                         ? sqlite3_column_int64(statement, 0)
                         : -1;
    sqlite3_finalize(statement);
    return answer;
}

static enum dl_status check_version(int *version, struct db *db, int newest,
                                    struct dl_error *error) {
    struct db_session session = {.db = db, .connection = db->writer, .error = error};
    json_t *row = db_row(&session, "PRAGMA user_version", DB_NO_ARGS);
    *version = (int)db_integer_of(row, "user_version");
    json_decref(row);
    if (session.status != DL_OK || *version <= newest) {
        return session.status;
    }
    /* Closing would otherwise fold a leftover log into the file. */
    if (sqlite_file_size(db, DB_FILE "-wal") > 0) {
        sqlite3_db_config(db->writer->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    return DL_FAIL(error, DL_CONFLICT, "database_too_new",
                   "%s is from a newer dlrce: its schema is version %d, and this dlrce knows up to "
                   "%d. It was left untouched. Upgrade dlrce.",
                   db->path, *version, newest);
}

static enum dl_status set_up_writer(struct db *db, bool is_new, struct dl_error *error) {
    sqlite3 *handle = db->writer->handle;
    if ((is_new && sqlite_run_script(handle, FILE_SETUP, error)) ||
        sqlite_run_script(handle, WRITER_SETUP, error)) {
        return error->status;
    }
    /* Where it cannot have the log, SQLite keeps the old mode and reports no error. */
    int64_t has_log = sqlite_ask(handle, "SELECT journal_mode = 'wal' FROM pragma_journal_mode");
    if (has_log == 0) {
        return DL_FAIL(error, DL_FAILED, "storage_failed",
                       "%s cannot have a write-ahead log. Put it on a local disk.", db->path);
    }
    return has_log < 0 ? sqlite_fail(handle, error) : DL_OK;
}

enum dl_status db_open(struct db **db, int *version, const char *directory, int newest_version,
                       struct dl_error *error) {
    struct db *opened = malloc(sizeof *opened);
    if (!opened) {
        return dl_fail_memory(error);
    }
    *opened = (struct db){
        .directory = -1,
        .turns_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_ended = PTHREAD_COND_INITIALIZER,
        .readers_lock = PTHREAD_MUTEX_INITIALIZER,
        .janitor = {.lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER}};
    sqlite_path(opened->path, directory, DB_FILE);
    if (sqlite_claim_directory(&opened->directory, directory, error) ||
        sqlite_connect(&opened->writer, opened->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                       error) ||
        check_version(version, opened, newest_version, error) ||
        set_up_writer(opened, *version == 0, error) || sqlite_scrub_writes(opened, error) ||
        sqlite_start_janitor(opened, error)) {
        db_close(opened);
        return error->status;
    }
    *db = opened;
    return DL_OK;
}

void db_close(struct db *db) {
    if (!db) {
        return;
    }
    sqlite_stop_janitor(db);
    while (db->idle_readers) {
        struct db_connection *reader = db->idle_readers;
        db->idle_readers = reader->next_idle;
        sqlite_disconnect(reader);
    }
    sqlite_disconnect(db->writer); /* last, so that it can fold the log into the file */
    if (db->directory >= 0) {
        close(db->directory);
    }
    free(db);
}

enum dl_status db_migrate(struct db *db, int version, const char *script, struct dl_error *error) {
    char set_version[48];
    snprintf(set_version, sizeof set_version, "PRAGMA user_version = %d", version);
    struct db_session session = db_begin(db, DB_WRITE, error);
    if (session.status == DL_OK &&
        (sqlite_run_script(db->writer->handle, script, error) != DL_OK ||
         sqlite_run_script(db->writer->handle, set_version, error) != DL_OK)) {
        session.status = error->status;
    }
    return db_end(&session);
}

void sqlite_lock_writer(struct db *db) {
    pthread_mutex_lock(&db->turns_lock);
    for (uint64_t turn = db->turns_given++; turn != db->turns_over;) {
        pthread_cond_wait(&db->turn_ended, &db->turns_lock);
    }
    pthread_mutex_unlock(&db->turns_lock);
}

void sqlite_unlock_writer(struct db *db) {
    pthread_mutex_lock(&db->turns_lock);
    db->turns_over++;
    pthread_cond_broadcast(&db->turn_ended);
    pthread_mutex_unlock(&db->turns_lock);
}

/* Whether the connection is now outside any transaction. Even this can fail for lack of memory. */
static bool roll_back(sqlite3 *handle) {
    if (!sqlite3_get_autocommit(handle)) {
        sqlite3_exec(handle, "ROLLBACK", NULL, NULL, NULL);
    }
    return sqlite3_get_autocommit(handle);
}

struct db_session db_begin(struct db *db, enum db_access access, struct dl_error *error) {
    struct db_session session = {.db = db, .error = error};
    if (access != DB_READ) {
        sqlite_lock_writer(db);
        session.connection = db->writer;
        roll_back(db->writer->handle);
        /* This pragma acts when it is prepared, so it cannot be a kept statement. */
        session.status = sqlite_run_script(db->writer->handle,
                                           access == DB_WRITE ? "PRAGMA synchronous = FULL"
                                                              : "PRAGMA synchronous = NORMAL",
                                           error);
        db_run(&session, "BEGIN IMMEDIATE", DB_NO_ARGS);
        return session;
    }
    pthread_mutex_lock(&db->readers_lock);
    session.connection = db->idle_readers;
    if (session.connection) {
        db->idle_readers = session.connection->next_idle;
    }
    pthread_mutex_unlock(&db->readers_lock);
    if (!session.connection) {
        session.status = sqlite_connect(&session.connection, db->path, SQLITE_OPEN_READONLY, error);
    }
    db_run(&session, "BEGIN", DB_NO_ARGS);
    return session;
}

enum dl_status db_end(struct db_session *session) {
    struct db *db = session->db;
    struct db_connection *connection = session->connection;
    if (!connection) {
        return session->status;
    }
    db_run(session, "COMMIT", DB_NO_ARGS);
    bool is_clean = roll_back(connection->handle);
    if (connection == db->writer) {
        sqlite_unlock_writer(db);
    } else if (!is_clean) { /* its snapshot would keep the log from ever being emptied */
        sqlite_disconnect(connection);
    } else {
        pthread_mutex_lock(&db->readers_lock);
        connection->next_idle = db->idle_readers;
        db->idle_readers = connection;
        pthread_mutex_unlock(&db->readers_lock);
    }
    session->connection = NULL;
    return session->status;
}
