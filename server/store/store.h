/* Opening the store, and what its resources have in common. Any thread may call.
 *
 * Throughout store/, a resource comes back as the JSON that the API shows, through a json_t **
 * that the caller owns on success. */
#ifndef SERVER_STORE_STORE_H
#define SERVER_STORE_STORE_H

#include "server/store/db.h"

enum { ID_DIGITS = 26 };

struct id {
    char text[DB_KEY_BYTES];
};

/* Newest first, starting below the id `after` unless that is NULL. */
struct page {
    const char *after;
    size_t limit;
};

/* What lets a retried request find what it created. A zeroed one stands for a request with no key.
 */
struct request_mark {
    char key[33];   /* both are hashes, in hex */
    char hash[33];  /* of what the request said */
    bool is_replay; /* set if the resource was there already */
};

/* What db_listen hears of, besides the id of each job that ends, or on SQLite has any event. */
#define TOPIC_READY "ready"         /* a job can be claimed */
#define TOPIC_WITHDRAWN "withdrawn" /* jobs were cancelled or deleted */

/* Applies the migrations that are due, and recovers. Close it with db_close. */
enum dl_status store_open(struct db **db, const struct db_options *options, struct dl_error *error);

/* Clears up after the processes whose leases have run out. On SQLite that would include this one,
 * so there it is only for store_open. */
enum dl_status store_recover(struct db *db, struct dl_error *error);

/* As in "job_" and ID_DIGITS hex digits. Later ids sort after earlier ones. */
struct id id_create(const char *prefix);

/* An empty id for NULL. */
struct id id_of(const char *text);

/* {datasets, models, queued, running, succeeded, failed, cancelled}: how many of each there are.
 * And {oldest_queued_at, oldest_running_at, last_failed_at}: timestamps, or null. */
enum dl_status store_count(json_t **counts, struct db *db, struct dl_error *error);

/* The rest is for the files of store/. */

/* The values of request_key and request_hash. */
#define MARK_ARGS(mark)                                                                            \
    db_text(*(mark)->key ? (mark)->key : NULL), db_text(*(mark)->key ? (mark)->hash : NULL)

/* `sql` selects the id and request_hash of the row whose request_key is $1. If there is one, this
 * sets `*id` and mark->is_replay, or fails the session if that row's request said something else.
 */
void store_find_twin(struct id *id, struct request_mark *mark, struct db_session *session,
                     const char *sql);

/* Like db_row, but the lack of a row fails the session: there is no such `kind` as `id`. */
json_t *store_require(struct db_session *session, const char *kind, const char *sql,
                      const char *id);

/* Ends the session. Hands `json` to the caller on success, and frees it otherwise. */
enum dl_status store_return(json_t **out, json_t *json, struct db_session *session);

/* `sql` lists ids below $1, and at most $2 rows. */
enum dl_status store_list(json_t **rows, struct db *db, const char *sql, struct page page,
                          struct dl_error *error);

#endif
