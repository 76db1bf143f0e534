/* Holds our parsing of JSON and UTF-8 against jansson's, which must take the same texts and give
 * the same values. */
#include "tests/fuzz/fuzz.h"

/* Ours stops at a lesser depth, which so few bytes cannot reach. */
enum { MOST_BYTES = 512 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct dl_text text = {(const char *)data, size};
    struct dl_error error;
    json_t *ours = NULL;
    if (dl_json_parse(&ours, text, &error) != DL_OK) {
        fuzz_require_refusal(&error);
    }
    dl_text_strip_prefix(&text, "\xEF\xBB\xBF");
    json_t *theirs = json_loadb(text.bytes, text.size, JSON_REJECT_DUPLICATES, NULL);
    /* jansson overlooks a NUL that follows a number or a word. */
    bool is_comparable = size <= MOST_BYTES && !memchr(data, '\0', size);
    REQUIRE(ours ? json_equal(ours, theirs) : !theirs || !is_comparable);
    json_t *string = json_stringn(text.bytes, text.size);
    REQUIRE(dl_text_is_utf8(text) == (string != NULL));
    json_decref(string);
    json_decref(ours);
    json_decref(theirs);
    return 0;
}
