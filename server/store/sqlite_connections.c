/* Opening SQLite, and lending its connections to sessions.
 *
 * Every write and checkpoint goes through one connection, and the readers are read-only. Besides
 * sparing us SQLITE_BUSY, that avoids a bug in SQLite up to 3.51.2, by which a commit that races a
 * checkpoint on another connection can be lost. */
#include "server/store/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 10000 };

/* The page size takes effect only in a new file. The log is cut back to 64 MiB after a burst. */
static const char WRITER_SETUP[] = "PRAGMA page_size = 16384;"
                                   "PRAGMA journal_mode = WAL;"
                                   "PRAGMA journal_size_limit = 67108864;"
                                   "PRAGMA foreign_keys = ON;"
                                   "PRAGMA secure_delete = ON;"
                                   "PRAGMA temp_store = MEMORY;";

struct db {
    char path[PATH_MAX];
    int directory; /* held open for its lock */
    pthread_mutex_t writer_lock;
    struct db_connection *writer;
    pthread_mutex_t readers_lock;
    struct db_connection *idle_readers;
};

enum dl_status sqlite_fail(sqlite3 *handle, struct dl_error *error) {
    switch (sqlite3_errcode(handle)) {
    case SQLITE_NOMEM:
        return dl_fail_memory(error);
    case SQLITE_FULL:
        return DL_FAIL(error, DL_DISK_FULL, "disk_full",
                       "The server's disk is full. Free some space, and try again.");
    default:
        return DL_FAIL(error, DL_FAILED, "storage_failed", "The database failed: %s.",
                       sqlite3_errmsg(handle));
    }
}

static void disconnect(struct db_connection *connection) {
    if (!connection) {
        return;
    }
    for (size_t i = 0; i < connection->statement_count; i++) {
        sqlite3_finalize(connection->statements[i].statement);
    }
    sqlite3_close(connection->handle);
    free(connection);
}

static enum dl_status connect_to(struct db_connection **connection, const char *path, int mode,
                                 struct dl_error *error) {
    *connection = calloc(1, sizeof **connection);
    if (!*connection) {
        return dl_fail_memory(error);
    }
    sqlite3 **handle = &(*connection)->handle;
    if (sqlite3_open_v2(path, handle, mode | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        enum dl_status status = sqlite_fail(*handle, error);
        disconnect(*connection);
        *connection = NULL;
        return status;
    }
    sqlite3_busy_timeout(*handle, BUSY_TIMEOUT_MS);
    return DL_OK;
}

static enum dl_status run_script(sqlite3 *handle, const char *script, struct dl_error *error) {
    return sqlite3_exec(handle, script, NULL, NULL, NULL) == SQLITE_OK ? DL_OK
                                                                       : sqlite_fail(handle, error);
}

/* Like mkdir -p. A failure shows when the directory is opened. */
static void make_directories(const char *directory) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/", directory);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static enum dl_status claim_directory(struct db *db, const char *directory,
                                      struct dl_error *error) {
    make_directories(directory);
    db->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (db->directory < 0 || access(directory, W_OK) != 0) {
        return DL_FAIL(error, DL_FAILED, "storage_failed",
                       "Cannot write to the data directory %s: %s.", directory,
                       strerrordesc_np(errno));
    }
    if (flock(db->directory, LOCK_EX | LOCK_NB) != 0) {
        return DL_FAIL(error, DL_CONFLICT, "directory_in_use",
                       "Another dlrce is using %s. Stop it, or choose another --data-dir.",
                       directory);
    }
    snprintf(db->path, sizeof db->path, "%s/dlrce.db", directory);
    return DL_OK;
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
    struct stat log;
    if (fstatat(db->directory, "dlrce.db-wal", &log, 0) == 0 && log.st_size > 0) {
        sqlite3_db_config(db->writer->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    return DL_FAIL(error, DL_CONFLICT, "database_too_new",
                   "%s is from a newer dlrce: its schema is version %d, and this dlrce knows up to "
                   "%d. It was left untouched. Upgrade dlrce.",
                   db->path, *version, newest);
}

enum dl_status db_open(struct db **db, int *version, const char *directory, int newest_version,
                       struct dl_error *error) {
    struct db *opened = malloc(sizeof *opened);
    if (!opened) {
        return dl_fail_memory(error);
    }
    *opened = (struct db){.directory = -1,
                          .writer_lock = PTHREAD_MUTEX_INITIALIZER,
                          .readers_lock = PTHREAD_MUTEX_INITIALIZER};
    if (claim_directory(opened, directory, error) ||
        connect_to(&opened->writer, opened->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                   error) ||
        check_version(version, opened, newest_version, error) ||
        run_script(opened->writer->handle, WRITER_SETUP, error)) {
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
    while (db->idle_readers) {
        struct db_connection *reader = db->idle_readers;
        db->idle_readers = reader->next_idle;
        disconnect(reader);
    }
    disconnect(db->writer); /* last, so that it can fold the log into the file */
    if (db->directory >= 0) {
        close(db->directory);
    }
    free(db);
}

enum dl_status db_migrate(struct db *db, int version, const char *script, struct dl_error *error) {
    char set_version[48];
    snprintf(set_version, sizeof set_version, "PRAGMA user_version = %d", version);
    struct db_session session = db_begin(db, DB_WRITE, error);
    if (session.status == DL_OK && (run_script(db->writer->handle, script, error) != DL_OK ||
                                    run_script(db->writer->handle, set_version, error) != DL_OK)) {
        session.status = error->status;
    }
    return db_end(&session);
}

struct db_session db_begin(struct db *db, enum db_access access, struct dl_error *error) {
    struct db_session session = {.db = db, .error = error};
    if (access != DB_READ) {
        pthread_mutex_lock(&db->writer_lock);
        session.connection = db->writer;
        /* This pragma acts when it is prepared, so it cannot be a kept statement. */
        session.status = run_script(db->writer->handle,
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
        session.status = connect_to(&session.connection, db->path, SQLITE_OPEN_READONLY, error);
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
    if (!sqlite3_get_autocommit(connection->handle)) {
        sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL);
    }
    if (connection == db->writer) {
        pthread_mutex_unlock(&db->writer_lock);
    } else {
        pthread_mutex_lock(&db->readers_lock);
        connection->next_idle = db->idle_readers;
        db->idle_readers = connection;
        pthread_mutex_unlock(&db->readers_lock);
    }
    session->connection = NULL;
    return session->status;
}
