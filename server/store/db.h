/* The thin driver under every query. Any thread may begin a session, and only it may use that one.
 *
 * A session is one transaction. After its first failure its statements do nothing, so a run of them
 * needs one check, in db_end. Queries number their parameters $1, $2, ..., and must be string
 * constants, because their prepared forms are kept by address. */
#ifndef SERVER_STORE_DB_H
#define SERVER_STORE_DB_H

#include "core/base/buffer.h"
#include "core/base/json.h"

struct db;

enum db_access {
    DB_READ,
    DB_WRITE,      /* on disk when db_end returns, along with every earlier write */
    DB_WRITE_LAZY, /* survives a crash of the process, but perhaps not of the machine */
};

struct db_session {
    struct db *db;
    struct db_connection *connection;
    enum dl_status status; /* a caller may set this, with the error, to roll back */
    struct dl_error *error;
};

struct db_value {
    enum { DB_END, DB_NULL, DB_INTEGER, DB_REAL, DB_TEXT, DB_BYTES, DB_JSON } type;
    int64_t integer;
    double real;
    struct dl_text text;
    const json_t *json;
};

/* Arguments are borrowed for the statement. A NULL string and a NaN are stored as NULL. */
#define DB_ARGS(...) ((const struct db_value[]){__VA_ARGS__, {.type = DB_END}})
#define DB_NO_ARGS DB_ARGS({.type = DB_END})

static inline struct db_value db_integer(int64_t integer) {
    return (struct db_value){.type = DB_INTEGER, .integer = integer};
}

static inline struct db_value db_real(double real) {
    return (struct db_value){.type = DB_REAL, .real = real};
}

static inline struct db_value db_text(const char *text) {
    return text ? (struct db_value){.type = DB_TEXT, .text = dl_text_of(text)}
                : (struct db_value){.type = DB_NULL};
}

static inline struct db_value db_bytes(struct dl_text bytes) {
    return (struct db_value){.type = DB_BYTES, .text = bytes};
}

/* NULL is taken for a document that could not be built, and fails the session. */
static inline struct db_value db_json(const json_t *json) {
    return (struct db_value){.type = DB_JSON, .json = json};
}

/* Opens or creates the database in `directory`, which no other process may then open. Refuses one
 * whose schema is past `newest_version`, without changing a byte of it. */
enum dl_status db_open(struct db **db, int *version, const char *directory, int newest_version,
                       struct dl_error *error);
void db_close(struct db *db);

/* Copies the database in `directory`, which a server may be using, as it stands at one moment.
 * `destination` becomes a data directory of its own, and must not hold a database yet. */
enum dl_status db_backup(const char *directory, const char *destination, struct dl_error *error);

/* Runs a script and sets the schema's version, both or neither. */
enum dl_status db_migrate(struct db *db, int version, const char *script, struct dl_error *error);

struct db_session db_begin(struct db *db, enum db_access access, struct dl_error *error);

/* Commits, or rolls back after a failure. */
enum dl_status db_end(struct db_session *session);

/* Returns how many rows it changed. */
int64_t db_run(struct db_session *session, const char *sql, const struct db_value *args);

/* A new array with an object for each row, or NULL after a failure. A column "x_json" is parsed
 * and becomes "x". The members of a JSON column named "fields" become the row's own. */
json_t *db_rows(struct db_session *session, const char *sql, const struct db_value *args);

/* The first such object, or NULL. */
json_t *db_row(struct db_session *session, const char *sql, const struct db_value *args);

/* For a query of (integer, bytes). Appends the first row's bytes and returns its integer, or -1. */
int64_t db_read_bytes(struct dl_buffer *bytes, struct db_session *session, const char *sql,
                      const struct db_value *args);

/* Space. Call these outside any session. */

struct db_space {
    uint64_t file_bytes;
    uint64_t log_bytes;
    uint64_t disk_bytes;
    uint64_t room_bytes; /* free, less a reserve that keeps deletions possible */
    bool is_erasure_held_up;
};

struct db_space db_measure(struct db *db);

/* DL_DISK_FULL unless so many bytes of new data fit in the room. */
enum dl_status db_check_room(struct db *db, size_t bytes, struct dl_error *error);

/* Repeats a DELETE of a few rows, whose $1 is `key`, until none is left, so that other writers get
 * their turn. A failure is logged, and tried again in the background, as is db_erase. */
void db_purge(struct db *db, const char *sql, const char *key);

/* Wipes what was purged from the files, and gives its space back to the file system. If a long
 * read or a full disk prevents that, it is done in the background as soon as it can be. */
void db_erase(struct db *db);

/* Members of a row. The string is borrowed from it, and NULL for SQL's NULL. */
static inline const char *db_string_of(const json_t *row, const char *column) {
    return json_string_value(json_object_get(row, column));
}

static inline int64_t db_integer_of(const json_t *row, const char *column) {
    return json_integer_value(json_object_get(row, column));
}

#endif
