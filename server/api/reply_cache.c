#include "server/api/reply_cache.h"

#include <pthread.h>
#include <stdlib.h>

enum { CAPACITY = 256, MOST_BYTES = 32 << 10 };

struct entry {
    size_t key_size;
    size_t body_size;
    struct reply_note note;
    char bytes[]; /* the key, and then the body */
};

struct reply_cache {
    pthread_mutex_t lock; /* guards the rest */
    struct entry *entries[CAPACITY];
    size_t next; /* the oldest, which the next one replaces */
};

struct reply_cache *reply_cache_create(void) {
    struct reply_cache *cache = calloc(1, sizeof *cache);
    if (cache) {
        pthread_mutex_init(&cache->lock, NULL);
    }
    return cache;
}

void reply_cache_destroy(struct reply_cache *cache) {
    if (!cache) {
        return;
    }
    for (size_t i = 0; i < CAPACITY; i++) {
        free(cache->entries[i]);
    }
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

bool reply_cache_find(struct dl_buffer *body, struct reply_note *note, struct reply_cache *cache,
                      struct dl_text key) {
    bool found = false;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < CAPACITY && cache->entries[i] && !found; i++) {
        const struct entry *entry = cache->entries[i];
        found = entry->key_size == key.size && memcmp(entry->bytes, key.bytes, key.size) == 0;
        if (found) {
            dl_buffer_append(body, entry->bytes + key.size, entry->body_size);
            *note = entry->note;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void reply_cache_keep(struct reply_cache *cache, struct dl_text key, struct dl_text body,
                      const struct reply_note *note) {
    size_t size = key.size + body.size;
    struct entry *entry = size <= MOST_BYTES ? malloc(sizeof *entry + size) : NULL;
    if (!entry) {
        return;
    }
    *entry = (struct entry){key.size, body.size, *note};
    memcpy(entry->bytes, key.bytes, key.size);
    memcpy(entry->bytes + key.size, body.bytes, body.size);
    pthread_mutex_lock(&cache->lock);
    struct entry *oldest = cache->entries[cache->next];
    cache->entries[cache->next] = entry;
    cache->next = (cache->next + 1) % CAPACITY;
    pthread_mutex_unlock(&cache->lock);
    free(oldest);
}
