/* The bearer tokens that a server accepts, kept only as hashes. Start from zeroes, after
 * sodium_init. One thread adds them; then any thread may look them up. */
#ifndef SERVER_HTTP_TOKENS_H
#define SERVER_HTTP_TOKENS_H

#include "core/base/error.h"
#include "core/base/text.h"

#include <sodium.h>

enum { MAX_TOKENS = 256 };

enum token_right { TOKEN_UNKNOWN, TOKEN_READ, TOKEN_WRITE };

struct tokens {
    size_t count;
    unsigned char hashes[MAX_TOKENS][crypto_generichash_BYTES];
    enum token_right rights[MAX_TOKENS];
};

/* `list` has one token or more, with commas or line breaks between. No error quotes a token: each
 * names `source` instead. */
enum dl_status tokens_add(struct tokens *tokens, const char *list, enum token_right right,
                          const char *source, struct dl_error *error);

/* Its time says nothing of the tokens' bytes or lengths, nor of which one matched. */
enum token_right tokens_look_up(const struct tokens *tokens, struct dl_text token);

#endif
