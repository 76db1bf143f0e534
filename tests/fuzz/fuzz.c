#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

void fuzz_abort(const char *file, int line, const char *promise) {
    printf("%s:%d: this does not hold: %s\n", file, line, promise);
    fflush(stdout);
    abort();
}

void fuzz_require_refusal(const struct dl_error *error) {
    REQUIRE(error->status == DL_MALFORMED || error->status == DL_INVALID ||
            error->status == DL_UNSUPPORTED || error->status == DL_TOO_LARGE ||
            error->status == DL_CONFLICT);
    REQUIRE(*error->code && *error->detail);
    REQUIRE(dl_text_is_utf8(dl_text_of(error->detail)));
    REQUIRE(dl_text_is_utf8(dl_text_of(error->pointer)));
}

struct dl_text fuzz_take_until(struct dl_text *text, const char *mark) {
    const char *found = memmem(text->bytes, text->size, mark, strlen(mark));
    struct dl_text taken = {text->bytes, found ? (size_t)(found - text->bytes) : text->size};
    size_t skipped = found ? taken.size + strlen(mark) : taken.size;
    *text = (struct dl_text){text->bytes + skipped, text->size - skipped};
    return taken;
}
