/* Fitted models. A `reference` is a model's id, or a name, which means the newest model of that
 * name. See store.h for the conventions. */
#ifndef SERVER_STORE_MODELS_H
#define SERVER_STORE_MODELS_H

#include "core/report/effects.h"
#include "server/store/blobs.h"

/* All borrowed. An imported model has no dataset and no effects, and any may lack a name. */
struct model_draft {
    const char *name;
    const char *dataset_id;
    const struct dl_model *model;
    struct dl_text checkpoint;
    const struct dl_encoded_effect *effects; /* [effect_count], by rising row */
    size_t effect_count;
    const struct dl_scores *scores; /* may be NULL */
    struct request_mark mark;       /* of an import */
    const struct dl_column *ids;    /* text, for every row of the file; or NULL */
};

/* Whether `reference` has the form of an id, which no name may. */
bool model_is_id(const char *reference);

enum dl_status model_import(json_t **model, struct db *db, struct model_draft *draft,
                            struct dl_error *error);

enum dl_status model_get(json_t **model, struct db *db, const char *reference,
                         struct dl_error *error);
enum dl_status model_get_ate(json_t **ate, struct db *db, const char *reference,
                             struct dl_error *error);
enum dl_status model_list(json_t **models, struct db *db, struct page page, struct dl_error *error);
enum dl_status model_resolve(struct id *id, struct db *db, const char *reference,
                             struct dl_error *error);

/* Appends the checkpoint of the model with this id. */
enum dl_status model_get_checkpoint(struct dl_buffer *checkpoint, struct db *db, const char *id,
                                    struct dl_error *error);

/* The caller releases both readers' chunks. */
struct stored_effects {
    /* Each chunk is an array of struct dl_encoded_effect, and its position is its last row. */
    struct blob_reader effects;
    struct blob_reader ids; /* those rows' ids, each ending in NUL; `db` is NULL without any */
    size_t last_row;
    double center;
    double scale;
};

enum dl_status model_open_effects(struct stored_effects *stored, struct db *db,
                                  const char *reference, struct dl_error *error);

/* Fills scores->rows and ->count, which the caller releases either way, for a model that has `rows`
 * of them. */
enum dl_status model_get_scores(struct dl_scores *scores, struct db *db, const char *id,
                                size_t rows, struct dl_error *error);

/* {dataset_id, settings} of a model that still has its dataset. */
enum dl_status model_get_question(json_t **question, struct db *db, const char *id,
                                  struct dl_error *error);

enum dl_status model_delete(struct db *db, const char *id, struct dl_error *error);

/* The rest is for the files of store/. */

struct model_blobs {
    struct blob_draft checkpoint;
    struct blob_draft scores;
    struct blob_draft effects;
    struct blob_draft ids;
};

/* Sets `blobs` even on failure. Unless a row then adopts them, the caller abandons them. */
enum dl_status model_put_blobs(struct model_blobs *blobs, struct db *db,
                               const struct model_draft *draft, struct dl_error *error);
void model_abandon_blobs(struct db *db, const struct model_blobs *blobs);
struct id model_insert(struct db_session *session, const struct model_draft *draft,
                       const struct model_blobs *blobs, const char *job_id);

/* Deletes the model with this id, which may be NULL. Returns an array for blob_end_and_discard. */
json_t *model_remove(struct db_session *session, const char *id);

#endif
