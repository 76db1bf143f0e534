#include "server/api/model_cache.h"

#include <stdlib.h>

enum { CAPACITY = 32 };

/* What an id or a name stood for, in one of the store's epochs. */
struct resolution {
    char reference[72];
    struct id id;
    uint64_t epoch;
};

struct model_cache {
    pthread_mutex_t lock;
    struct resolution resolutions[CAPACITY];
    size_t resolution_count;               /* ever made */
    struct cached_model *recent[CAPACITY]; /* the latest first; each counts as a holder */
};

struct model_cache *model_cache_create(void) {
    struct model_cache *cache = calloc(1, sizeof *cache);
    if (cache) {
        pthread_mutex_init(&cache->lock, NULL);
    }
    return cache;
}

void model_cache_destroy(struct model_cache *cache) {
    if (!cache) {
        return;
    }
    for (size_t i = 0; i < CAPACITY; i++) {
        model_cache_release(cache->recent[i]);
    }
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

enum dl_status model_cache_resolve(struct id *id, struct model_cache *cache, struct db *db,
                                   const char *reference, struct dl_error *error) {
    struct resolution made = {.epoch =
                                  strlen(reference) < sizeof made.reference ? db_epoch(db) : 0};
    bool found = false;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; made.epoch > 0 && i < CAPACITY && !found; i++) {
        const struct resolution *known = &cache->resolutions[i];
        found = known->epoch == made.epoch && strcmp(known->reference, reference) == 0;
        if (found) {
            *id = known->id;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    if (found) {
        return DL_OK;
    }
    if (model_resolve(id, db, reference, error) != DL_OK) {
        return error->status;
    }
    made.id = *id;
    dl_text_copy(made.reference, sizeof made.reference, dl_text_of(reference));
    pthread_mutex_lock(&cache->lock);
    cache->resolutions[cache->resolution_count++ % CAPACITY] = made;
    pthread_mutex_unlock(&cache->lock);
    return DL_OK;
}

/* Puts `cached` first, in place of whatever was at `index`, and adds the caller as a holder. */
static void promote(struct model_cache *cache, size_t index, struct cached_model *cached) {
    for (; index > 0; index--) {
        cache->recent[index] = cache->recent[index - 1];
    }
    cache->recent[0] = cached;
    atomic_fetch_add(&cached->holders, 1);
}

struct cached_model *model_cache_find(struct model_cache *cache, const char *id) {
    struct cached_model *found = NULL;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < CAPACITY && cache->recent[i] && !found; i++) {
        if (strcmp(cache->recent[i]->id.text, id) == 0) {
            found = cache->recent[i];
            promote(cache, i, found);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

enum dl_status model_cache_load(struct cached_model **cached, struct model_cache *cache,
                                struct db *db, const char *id, struct dl_error *error) {
    struct cached_model *loaded = calloc(1, sizeof *loaded);
    if (!loaded) {
        return dl_fail_memory(error);
    }
    struct dl_buffer checkpoint = {.limit = DL_MAX_CHECKPOINT_BYTES};
    bool failed = model_get_checkpoint(&checkpoint, db, id, error) ||
                  dl_model_open(&loaded->model, dl_buffer_text(&checkpoint), error);
    loaded->id = id_of(id);
    loaded->checkpoint_bytes = checkpoint.size;
    loaded->holders = 1;
    dl_buffer_release(&checkpoint);
    if (failed) {
        free(loaded);
        return error->status;
    }
    /* Two threads may load one model at once. The spare copy just ages out. */
    pthread_mutex_lock(&cache->lock);
    struct cached_model *oldest = cache->recent[CAPACITY - 1];
    promote(cache, CAPACITY - 1, loaded);
    pthread_mutex_unlock(&cache->lock);
    model_cache_release(oldest);
    *cached = loaded;
    return DL_OK;
}

enum dl_status model_cache_get(struct cached_model **cached, struct model_cache *cache,
                               struct db *db, const char *reference, struct dl_error *error) {
    struct id id;
    if (model_cache_resolve(&id, cache, db, reference, error) != DL_OK) {
        return error->status;
    }
    *cached = model_cache_find(cache, id.text);
    return *cached ? DL_OK : model_cache_load(cached, cache, db, id.text, error);
}

void model_cache_release(struct cached_model *cached) {
    if (cached && atomic_fetch_sub(&cached->holders, 1) == 1) {
        dl_model_destroy(cached->model);
        free(cached);
    }
}
