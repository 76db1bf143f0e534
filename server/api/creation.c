#include "server/api/creation.h"

enum { MAX_KEY_BYTES = 255, HASH_BYTES = 16 };

/* With its end, so that "a", "bc" is not "ab", "c". */
static void add_word(struct marker *marker, const char *word) {
    marker_add(marker, (struct dl_text){word, strlen(word) + 1});
}

enum dl_status marker_begin(struct marker *marker, const struct http_request *request,
                            const char *parameters, struct dl_error *error) {
    const char *key = http_header(request, "Idempotency-Key");
    if (!key) {
        return DL_OK;
    }
    if (!*key || strlen(key) > MAX_KEY_BYTES) {
        return DL_FAIL(error, DL_MALFORMED, "invalid_idempotency_key",
                       "Idempotency-Key must be 1 to %d bytes, such as a UUID.", MAX_KEY_BYTES);
    }
    marker->state = dl_arena_array(&marker->arena, 1, sizeof *marker->state);
    if (!marker->state) {
        return dl_fail_memory(error);
    }
    unsigned char hash[HASH_BYTES];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)key, strlen(key), NULL, 0);
    sodium_bin2hex(marker->mark.key, sizeof marker->mark.key, hash, sizeof hash);
    crypto_generichash_init(marker->state, NULL, 0, HASH_BYTES);
    add_word(marker, http_path_id(request));
    struct dl_text names = dl_text_of(parameters);
    for (struct dl_text name; dl_text_take_item(&name, &names, ' ');) {
        const char *value = http_parameter_named(request, name);
        marker_add(marker, name);
        add_word(marker, "");
        add_word(marker, value ? value : "");
    }
    return DL_OK;
}

void marker_add(struct marker *marker, struct dl_text body) {
    if (marker->state) {
        crypto_generichash_update(marker->state, (const unsigned char *)body.bytes, body.size);
    }
}

struct request_mark marker_end(struct marker *marker) {
    if (marker->state) {
        unsigned char hash[HASH_BYTES];
        crypto_generichash_final(marker->state, hash, sizeof hash);
        sodium_bin2hex(marker->mark.hash, sizeof marker->mark.hash, hash, sizeof hash);
    }
    return marker->mark;
}

void marker_release(struct marker *marker) {
    dl_arena_release(&marker->arena);
}

enum dl_status mark_request(struct request_mark *mark, const struct http_request *request,
                            const char *parameters, struct dl_error *error) {
    struct marker marker = {0};
    enum dl_status status = marker_begin(&marker, request, parameters, error);
    marker_add(&marker, http_body(request));
    *mark = marker_end(&marker);
    marker_release(&marker);
    return status;
}

enum dl_status reply_created(struct http_request *request, unsigned status, const char *collection,
                             json_t *resource, const struct request_mark *mark,
                             struct dl_error *error) {
    http_set_header(request, "Location", "/v1/%s/%s", collection, db_string_of(resource, "id"));
    if (mark->is_replay) {
        http_set_header(request, "Idempotent-Replayed", "true");
    }
    return http_reply_json(request, status, resource, error);
}
