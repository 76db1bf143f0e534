/* Opening either database, and its sessions and news. */
#include "server/store/driver.h"

#include <sodium.h>

enum { MAX_SQL_BYTES = 1 << 20 };

static const char AWAY[] = "database_unavailable";

enum dl_status db_fail_away(struct dl_error *error) {
    return DL_FAIL(error, DL_STOPPED, AWAY, "The database is not answering. Try again shortly.");
}

bool db_is_away(const struct dl_error *error) {
    return strcmp(error->code, AWAY) == 0;
}

enum dl_status db_fail_full(struct dl_error *error) {
    return DL_FAIL(error, DL_DISK_FULL, "disk_full",
                   "The disk is full. Delete a dataset or free some space, and try again.");
}

enum dl_status db_fail_too_new(size_t version, size_t newest, struct dl_error *error) {
    return DL_FAIL(error, DL_CONFLICT, "database_too_new",
                   "The database is from a newer dlrce: its schema is version %zu, and this dlrce "
                   "knows up to %zu. It was left untouched. Upgrade dlrce.",
                   version, newest);
}

void db_init(struct db *db, const struct db_driver *driver, const struct db_options *options) {
    *db = (struct db){
        .driver = driver,
        .options = *options,
        .janitor = {.lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER},
        .listener_lock = PTHREAD_MUTEX_INITIALIZER};
    unsigned char chance[16];
    randombytes_buf(chance, sizeof chance);
    sodium_bin2hex(db->owner, sizeof db->owner, chance, sizeof chance);
}

/* Processes that start together take turns, and the later ones find nothing to do. */
static enum dl_status migrate(struct db *db, struct db_schema schema, struct dl_error *error) {
    struct db_session session = db_begin(db, DB_WRITE_BULK, error);
    size_t version = session.status == DL_OK ? db->driver->read_version(&session) : 0;
    if (version > schema.count) {
        session.status = db_fail_too_new(version, schema.count, error);
    }
    for (; version < schema.count && session.status == DL_OK; version++) {
        db->driver->migrate(&session, version + 1, schema.scripts[version]);
    }
    return db_end(&session);
}

enum dl_status db_open(struct db **db, const struct db_options *options, struct db_schema schema,
                       struct dl_error *error) {
    struct db *opened = NULL;
    if ((options->url ? postgres_open(&opened, options, error)
                      : sqlite_open(&opened, options, schema.count, error)) ||
        migrate(opened, schema, error) || db_start_janitor(opened, error)) {
        db_close(opened);
        return error->status;
    }
    *db = opened;
    return DL_OK;
}

void db_close(struct db *db) {
    if (db) {
        db_stop_janitor(db);
        db->driver->close(db);
    }
}

bool db_is_shared(const struct db *db) {
    return db->driver->is_shared;
}

uint64_t db_epoch(const struct db *db) {
    uint64_t ended = db->commits_ended;
    return db_is_shared(db) || db->commits_begun != ended ? 0 : ended + 1;
}

const char *db_owner(const struct db *db) {
    return db->owner;
}

double db_lease_seconds(const struct db *db) {
    return db_is_shared(db) ? db->options.lease_seconds : 0;
}

struct db_session db_begin(struct db *db, enum db_access access, struct dl_error *error) {
    struct db_session session = {
        .db = db, .error = error, .ends_epoch = access != DB_READ && access != DB_WRITE_LAZY};
    db->driver->begin(&session, access);
    return session;
}

enum dl_status db_end(struct db_session *session) {
    if (session->connection) {
        struct db *db = session->db;
        if (session->ends_epoch) {
            db->commits_begun++;
        }
        db->driver->end(session);
        if (session->ends_epoch) {
            db->commits_ended++;
        }
        session->connection = NULL;
    }
    return session->status;
}

void db_announce(struct db_session *session, const char *topic) {
    for (size_t i = 0; i < dl_min(session->topic_count, DB_MAX_TOPICS); i++) {
        if (strcmp(session->topics[i], topic) == 0) {
            return;
        }
    }
    if (session->topic_count < DB_MAX_TOPICS) {
        dl_text_copy(session->topics[session->topic_count], DB_KEY_BYTES, dl_text_of(topic));
    }
    session->topic_count++;
}

size_t db_news_count(const struct db_session *session) {
    return session->topic_count > DB_MAX_TOPICS ? 1 : session->topic_count;
}

const char *db_news(const struct db_session *session, size_t index) {
    return session->topic_count > DB_MAX_TOPICS ? "" : session->topics[index];
}

void db_listen(struct db *db, db_listener *listener, void *payload) {
    pthread_mutex_lock(&db->listener_lock);
    db->listener = listener;
    db->payload = payload;
    pthread_mutex_unlock(&db->listener_lock);
}

void db_deliver(struct db *db, const char *topic) {
    pthread_mutex_lock(&db->listener_lock);
    if (db->listener) {
        db->listener(*topic ? topic : NULL, db->payload);
    }
    pthread_mutex_unlock(&db->listener_lock);
}

struct db_space db_measure(struct db *db) {
    struct db_space space = db->driver->measure(db);
    space.is_erasure_held_up = atomic_load(&db->janitor.is_held_up);
    return space;
}

enum dl_status db_check_room(struct db *db, size_t bytes, struct dl_error *error) {
    struct db_space space = db_is_shared(db) ? (struct db_space){0} : db_measure(db);
    /* Some file systems state no size either. */
    return space.disk_bytes == 0 || bytes <= space.room_bytes ? DL_OK : db_fail_full(error);
}

char *db_translate(const char *sql, const struct db_phrase *dialect) {
    struct dl_buffer text = {.limit = MAX_SQL_BYTES};
    for (struct dl_text rest = dl_text_of(sql); rest.size > 0;) {
        const struct db_phrase *phrase = dialect;
        while (phrase->ours && !dl_text_strip_prefix(&rest, phrase->ours)) {
            phrase++;
        }
        if (phrase->ours) {
            dl_buffer_append_string(&text, phrase->theirs);
        } else {
            dl_buffer_append(&text, rest.bytes++, 1);
            rest.size--;
        }
    }
    dl_buffer_append(&text, "", 1);
    if (text.status != DL_OK) {
        dl_buffer_release(&text);
    }
    return text.bytes;
}
