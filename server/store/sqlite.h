/* What the two halves of the SQLite driver share. */
#ifndef SERVER_STORE_SQLITE_H
#define SERVER_STORE_SQLITE_H

#include "server/store/db.h"

#include <sqlite3.h>

enum { DB_MAX_STATEMENTS = 128 };

struct db_connection {
    sqlite3 *handle;
    struct db_connection *next_idle;
    size_t statement_count;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } statements[DB_MAX_STATEMENTS];
};

/* Turns the handle's latest result into an error. */
enum dl_status sqlite_fail(sqlite3 *handle, struct dl_error *error);

#endif
