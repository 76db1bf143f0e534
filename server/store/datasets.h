/* Uploaded tables. See store.h for the conventions. */
#ifndef SERVER_STORE_DATASETS_H
#define SERVER_STORE_DATASETS_H

#include "server/store/blobs.h"

/* What becomes of the jobs and models that depend on a dataset. */
enum dependants { DEPENDANTS_BLOCK, DEPENDANTS_DELETE, DEPENDANTS_KEEP_MODELS };

struct dataset_blobs {
    struct blob_draft source; /* the upload */
    struct blob_draft table;  /* the text that was read from it; empty if that is the same */
};

/* Adopts the blobs, unless the request is a replay. `name` may be NULL. */
enum dl_status dataset_create(json_t **dataset, struct db *db, const char *name,
                              const struct dataset_blobs *blobs, const struct dl_profile *profile,
                              struct request_mark *mark, struct dl_error *error);

enum dl_status dataset_get(json_t **dataset, struct db *db, const char *id, struct dl_error *error);
enum dl_status dataset_list(json_t **datasets, struct db *db, struct page page,
                            struct dl_error *error);

/* Fills a zeroed profile and reader. The caller releases both either way. */
enum dl_status dataset_open(struct dl_profile *profile, struct blob_reader *reader, struct db *db,
                            const char *id, struct dl_error *error);

/* For the uploaded bytes. The caller releases reader->chunk. */
enum dl_status dataset_open_source(struct blob_reader *reader, size_t *bytes, struct db *db,
                                   const char *id, struct dl_error *error);

enum dl_status dataset_delete(struct db *db, const char *id, enum dependants dependants,
                              struct dl_error *error);

#endif
