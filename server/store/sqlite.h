/* What the files of the SQLite driver share. */
#ifndef SERVER_STORE_SQLITE_H
#define SERVER_STORE_SQLITE_H

#include "server/store/db.h"

#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>

#define DB_FILE "dlrce.db"

enum { DB_PAGE_BYTES = 16384 }; /* as a new file is set up */
enum { DB_MAX_STATEMENTS = 256, DB_MAX_PUT_OFF = 256, DB_BUSY_TIMEOUT_MS = 10000 };

struct db_connection {
    sqlite3 *handle;
    struct db_connection *next_idle;
    size_t statement_count;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } statements[DB_MAX_STATEMENTS];
};

struct db_purge {
    const char *sql;
    char key[64];
};

/* The thread that finishes what deletions leave undone. */
struct db_janitor {
    pthread_t thread;
    bool is_started;
    atomic_bool is_stopping;
    atomic_bool owes_erasure; /* changed under the writer's lock */
    atomic_bool is_held_up;   /* the last erasure could not finish */
    pthread_mutex_t lock;     /* guards the rest */
    pthread_cond_t stop;
    size_t put_off_count;
    struct db_purge put_off[DB_MAX_PUT_OFF];
};

struct db_scrubber {
    sqlite3_io_methods methods; /* first, so that a file's methods are its scrubber */
    const sqlite3_io_methods *plain;
};

struct db {
    char path[PATH_MAX];
    int directory;              /* held open for its lock */
    pthread_mutex_t turns_lock; /* guards the next two fields */
    uint64_t turns_given;
    uint64_t turns_over;
    pthread_cond_t turn_ended;
    struct db_connection *writer;
    pthread_mutex_t readers_lock;
    struct db_connection *idle_readers;
    struct db_janitor janitor;
    struct db_scrubber scrubber;
};

/* sqlite_connections.c */

/* In the order of asking. A plain mutex would let a long deletion take it back again and again. */
void sqlite_lock_writer(struct db *db);
void sqlite_unlock_writer(struct db *db);

/* Turns the handle's latest result into an error. */
enum dl_status sqlite_fail(sqlite3 *handle, struct dl_error *error);
enum dl_status sqlite_run_script(sqlite3 *handle, const char *script, struct dl_error *error);

/* The first value of a query, or -1 after a failure. */
int64_t sqlite_ask(sqlite3 *handle, const char *sql);

enum dl_status sqlite_connect(struct db_connection **connection, const char *path, int mode,
                              struct dl_error *error);
void sqlite_disconnect(struct db_connection *connection);

/* sqlite_directory.c */

/* Creates the directory if need be, and locks it until `*descriptor` is closed. That is -1 if it
 * could not be opened. */
enum dl_status sqlite_claim_directory(int *descriptor, const char *directory,
                                      struct dl_error *error);

/* The path of a file there, in a form that SQLite cannot take for a URI. */
void sqlite_path(char path[PATH_MAX], const char *directory, const char *name);

/* 0 if there is no such file. */
uint64_t sqlite_file_size(const struct db *db, const char *name);

/* sqlite_scrub.c */

enum dl_status sqlite_scrub_writes(struct db *db, struct dl_error *error);

/* sqlite_space.c */

enum dl_status sqlite_fail_full(struct dl_error *error);
enum dl_status sqlite_start_janitor(struct db *db, struct dl_error *error);
void sqlite_stop_janitor(struct db *db);

#endif
