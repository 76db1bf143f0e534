/* Running statements on a SQLite connection, and turning their rows into JSON. */
#include "server/store/sqlite.h"

#include <assert.h>
#include <stdlib.h>

static int bind(sqlite3_stmt *statement, int index, const struct db_value *value) {
    switch (value->type) {
    case DB_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case DB_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case DB_TEXT:
        return sqlite3_bind_text64(statement, index, value->text.bytes, value->text.size,
                                   SQLITE_STATIC, SQLITE_UTF8);
    case DB_BYTES:
        return sqlite3_bind_blob64(statement, index, value->text.bytes, value->text.size,
                                   SQLITE_STATIC);
    case DB_JSON: {
        char *text = dl_json_text(value->json);
        return text ? sqlite3_bind_text(statement, index, text, -1, free) : SQLITE_NOMEM;
    }
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static sqlite3_stmt *prepared(struct db_session *session, const char *sql) {
    struct db_connection *connection = session->connection;
    for (size_t i = 0; i < connection->statement_count; i++) {
        if (connection->statements[i].sql == sql) {
            return connection->statements[i].statement;
        }
    }
    assert(connection->statement_count < DB_MAX_STATEMENTS);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v3(connection->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           NULL) != SQLITE_OK) {
        session->status = sqlite_fail(connection->handle, session->error);
        return NULL;
    }
    connection->statements[connection->statement_count].sql = sql;
    connection->statements[connection->statement_count++].statement = statement;
    return statement;
}

static sqlite3_stmt *start(struct db_session *session, const char *sql,
                           const struct db_value *args) {
    sqlite3_stmt *statement = session->status == DL_OK ? prepared(session, sql) : NULL;
    /* SQLite takes $2 for a name, and numbers names as it meets them. */
    for (int index = 1; statement && index <= sqlite3_bind_parameter_count(statement); index++) {
        long number = strtol(sqlite3_bind_parameter_name(statement, index) + 1, NULL, 10);
        if (bind(statement, index, &args[number - 1]) != SQLITE_OK) {
            session->status = dl_fail_memory(session->error);
        }
    }
    return statement;
}

/* Whether there is another row. */
static bool step(struct db_session *session, sqlite3_stmt *statement) {
    int result = session->status == DL_OK ? sqlite3_step(statement) : SQLITE_DONE;
    if (result != SQLITE_ROW && result != SQLITE_DONE) {
        session->status = sqlite_fail(session->connection->handle, session->error);
    }
    return result == SQLITE_ROW;
}

static void finish(sqlite3_stmt *statement) {
    if (statement) {
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
    }
}

int64_t db_run(struct db_session *session, const char *sql, const struct db_value *args) {
    sqlite3_stmt *statement = start(session, sql, args);
    step(session, statement);
    finish(statement);
    return session->status == DL_OK ? sqlite3_changes64(session->connection->handle) : 0;
}

static json_t *value_of(sqlite3_stmt *statement, int column, bool is_json) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return dl_json_number(sqlite3_column_double(statement, column));
    case SQLITE_NULL:
        return json_null();
    default: {
        const char *text = (const char *)sqlite3_column_text(statement, column);
        if (!text || !is_json) {
            return json_string(text);
        }
        json_t *json = NULL;
        struct dl_error error;
        dl_json_parse(&json, dl_text_of(text), &error);
        return json;
    }
    }
}

static json_t *object_of(sqlite3_stmt *statement) {
    json_t *row = json_object();
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *name = sqlite3_column_name(statement, column);
        if (name && strcmp(name, "fields") == 0) {
            dl_json_merge(&row, value_of(statement, column, true));
            continue;
        }
        struct dl_text key = dl_text_of(name ? name : "");
        bool is_json = dl_text_strip_suffix(&key, "_json");
        if (json_object_setn_new(row, name, key.size, value_of(statement, column, is_json)) != 0) {
            json_decref(row);
            return NULL;
        }
    }
    return row;
}

json_t *db_rows(struct db_session *session, const char *sql, const struct db_value *args) {
    sqlite3_stmt *statement = start(session, sql, args);
    json_t *rows = json_array();
    while (rows && step(session, statement)) {
        dl_json_append(&rows, object_of(statement));
    }
    finish(statement);
    if (session->status == DL_OK && !rows) {
        session->status = dl_fail_memory(session->error);
    }
    if (session->status != DL_OK) {
        json_decref(rows);
        return NULL;
    }
    return rows;
}

json_t *db_row(struct db_session *session, const char *sql, const struct db_value *args) {
    json_t *rows = db_rows(session, sql, args);
    json_t *row = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    return row;
}

int64_t db_read_bytes(struct dl_buffer *bytes, struct db_session *session, const char *sql,
                      const struct db_value *args) {
    sqlite3_stmt *statement = start(session, sql, args);
    int64_t number = -1;
    if (step(session, statement)) {
        number = sqlite3_column_int64(statement, 0);
        const void *content = sqlite3_column_blob(statement, 1);
        dl_buffer_append(bytes, content, (size_t)sqlite3_column_bytes(statement, 1));
        session->status = content ? dl_buffer_check(bytes, "A stored value", session->error)
                                  : dl_fail_memory(session->error);
    }
    finish(statement);
    return number;
}
