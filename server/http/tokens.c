#include "server/http/tokens.h"

/* Or one secret that happens to hold commas would become several that are easy to guess. */
enum { LEAST_BYTES_BESIDE_COMMAS = 8 };

static void hash(unsigned char digest[crypto_generichash_BYTES], struct dl_text token) {
    crypto_generichash(digest, crypto_generichash_BYTES, (const unsigned char *)token.bytes,
                       token.size, NULL, 0);
}

enum token_right tokens_look_up(const struct tokens *tokens, struct dl_text token) {
    unsigned char digest[crypto_generichash_BYTES];
    hash(digest, token);
    unsigned right = TOKEN_UNKNOWN;
    for (size_t i = 0; i < tokens->count; i++) {
        /* The comparison gives 0 or -1, which serves as a mask. */
        right |=
            ~(unsigned)sodium_memcmp(digest, tokens->hashes[i], sizeof digest) & tokens->rights[i];
    }
    return (enum token_right)right;
}

/* NULL if there is nothing against adding it. */
static const char *find_fault(const struct tokens *tokens, struct dl_text token,
                              enum token_right right, size_t least_bytes) {
    for (size_t i = 0; i < token.size; i++) {
        if (token.bytes[i] <= ' ' || token.bytes[i] > '~') {
            return "A token must be visible ASCII characters, with no spaces.";
        }
    }
    if (token.size < least_bytes) {
        return "Commas separate tokens, and each must then have 8 characters or more.";
    }
    enum token_right known = tokens_look_up(tokens, token);
    if (known != TOKEN_UNKNOWN && known != right) {
        return "A token cannot be both read-write and read-only.";
    }
    return tokens->count == MAX_TOKENS ? "There are too many tokens." : NULL;
}

enum dl_status tokens_add(struct tokens *tokens, const char *list, enum token_right right,
                          const char *source, struct dl_error *error) {
    size_t count_before = tokens->count;
    size_t least_bytes = strchr(list, ',') ? LEAST_BYTES_BESIDE_COMMAS : 1;
    while (*list) {
        size_t size = strcspn(list, ",\r\n");
        struct dl_text token = dl_text_trim((struct dl_text){list, size});
        list += size + (list[size] != '\0');
        if (token.size == 0) {
            continue;
        }
        const char *fault = find_fault(tokens, token, right, least_bytes);
        if (fault) {
            return DL_FAIL(error, DL_MALFORMED, "bad_flag", "--%s: %s", source, fault);
        }
        hash(tokens->hashes[tokens->count], token);
        tokens->rights[tokens->count++] = right;
    }
    /* An empty secret must not leave the server open. */
    return tokens->count > count_before
               ? DL_OK
               : DL_FAIL(error, DL_MALFORMED, "bad_flag", "--%s holds no token.", source);
}
