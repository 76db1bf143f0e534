/* Borrowed runs of text. Nothing here keeps state, so any thread may call. */
#ifndef DL_BASE_TEXT_H
#define DL_BASE_TEXT_H

#include "core/base/common.h"

#include <string.h>

/* Need not end in NUL. */
struct dl_text {
    const char *bytes;
    size_t size;
};

static inline struct dl_text dl_text_of(const char *string) {
    return (struct dl_text){string, strlen(string)};
}

/* Removes up to `size` bytes from the front of `text`, and returns them. */
static inline struct dl_text dl_text_take(struct dl_text *text, size_t size) {
    struct dl_text taken = {text->bytes, dl_min(size, text->size)};
    *text = (struct dl_text){text->bytes + taken.size, text->size - taken.size};
    return taken;
}

/* Without spaces, tabs and no-break spaces at either end. */
/* Makes a string of as much of `text` as fits in `room` bytes, and says whether that was all. */
bool dl_text_copy(char *string, size_t room, struct dl_text text);

struct dl_text dl_text_trim(struct dl_text text);

/* Whether `text` is one of the NULL-terminated `words`, in any ASCII case. */
bool dl_text_is_one_of(struct dl_text text, const char *const *words);

/* Where `name` stands in names[count], or -1. */
int dl_text_index(const char *name, const char *const *names, size_t count);

/* Removes `affix` from that end of `text` if it is there, and says whether it was. */
bool dl_text_strip_prefix(struct dl_text *text, const char *affix);
bool dl_text_strip_suffix(struct dl_text *text, const char *affix);

/* Splits the first item off a list, and trims it. False once the list is empty. */
bool dl_text_take_item(struct dl_text *item, struct dl_text *list, char separator);

bool dl_text_is_utf8(struct dl_text text);

/* Makes a message valid UTF-8: if it is not, every byte outside ASCII becomes '?'. */
void dl_text_mend(char *message);

/* How many bytes of `text` to quote in a message, with "%.*s". Never splits a character. */
int dl_text_excerpt(struct dl_text text);

#endif
