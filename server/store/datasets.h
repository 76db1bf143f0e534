/* Uploaded tables. See store.h for the conventions. */
#ifndef SERVER_STORE_DATASETS_H
#define SERVER_STORE_DATASETS_H

#include "server/store/blobs.h"

/* What becomes of the jobs and models that depend on a dataset. */
enum dependants { DEPENDANTS_BLOCK, DEPENDANTS_DELETE, DEPENDANTS_KEEP_MODELS };

/* Adopts `blob`, which holds the upload's `bytes`. `name` may be NULL. */
enum dl_status dataset_create(json_t **dataset, struct db *db, const char *name, const char *blob,
                              size_t bytes, const struct dl_profile *profile,
                              struct dl_error *error);

enum dl_status dataset_get(json_t **dataset, struct db *db, const char *id, struct dl_error *error);
enum dl_status dataset_list(json_t **datasets, struct db *db, struct page page,
                            struct dl_error *error);

/* Fills a zeroed profile and reader. The caller releases both either way. */
enum dl_status dataset_open(struct dl_profile *profile, struct blob_reader *reader, struct db *db,
                            const char *id, struct dl_error *error);

enum dl_status dataset_delete(struct db *db, const char *id, enum dependants dependants,
                              struct dl_error *error);

#endif
