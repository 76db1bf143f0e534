/* Large values, stored in chunks. Any thread may call.
 *
 * A blob is written under a new id, and becomes real when a committed row names it. Until then its
 * writer must discard it on failure; after a crash, the sweep at the next start does. */
#ifndef SERVER_STORE_BLOBS_H
#define SERVER_STORE_BLOBS_H

#include "core/table/load.h"
#include "server/store/store.h"

enum { BLOB_CHUNK_BYTES = 1 << 20 };

/* Positions start at 0 or above and rise, and may have gaps. `bytes` is not empty. */
enum dl_status blob_put_chunk(struct db *db, const char *blob, int64_t position,
                              struct dl_text bytes, struct dl_error *error);

/* A blob of plain bytes that is being written. Its chunks' positions are their offsets. */
struct blob_draft {
    struct id id;
    size_t size;
};

struct blob_draft blob_begin(void);
enum dl_status blob_append(struct db *db, struct blob_draft *draft, struct dl_text bytes,
                           struct dl_error *error);

/* Reads one chunk at a time, and holds nothing of the database in between. A blob that is being
 * discarded ends early, but never has a hole. Start from blob_reader_of; release `chunk`. */
struct blob_reader {
    struct db *db;
    struct id blob;
    int64_t position; /* the next chunk is the first beyond this */
    struct dl_buffer chunk;
};

struct blob_reader blob_reader_of(struct db *db, const char *blob);

/* Leaves reader->chunk empty at the end. */
enum dl_status blob_read(struct blob_reader *reader, struct dl_error *error);
struct dl_source blob_source(struct blob_reader *reader);

/* Appends a whole blob, as the session sees it. */
void blob_get(struct dl_buffer *bytes, struct db_session *session, const char *blob);

/* Takes NULL. It cannot fail, only be put off. The bytes leave the files a few seconds later. */
void blob_discard(struct db *db, const char *blob);

/* Ends a session that may have dropped the blobs named in `rows`, an array of objects whose every
 * string is a blob's id, and if it commits, discards those and erases them from the files.
 * Takes over `rows`. */
enum dl_status blob_end_and_discard(struct db_session *session, json_t *rows);

/* Discards every blob that no row names. Only while nothing else is running. */
enum dl_status blob_sweep(struct db *db, struct dl_error *error);

#endif
