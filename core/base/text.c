#include "core/base/text.h"

#include <strings.h>

enum { EXCERPT_BYTES = 60 };

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

bool dl_text_copy(char *string, size_t room, struct dl_text text) {
    size_t size = dl_min(text.size, room - 1);
    memcpy(string, text.bytes, size);
    string[size] = '\0';
    return size == text.size;
}

struct dl_text dl_text_trim(struct dl_text text) {
    static const char no_break_space[] = "\xC2\xA0";
    while (text.size) {
        char first = text.bytes[0];
        char last = text.bytes[text.size - 1];
        if (is_blank(first)) {
            text.bytes++;
            text.size--;
        } else if (is_blank(last)) {
            text.size--;
        } else if (!(first == no_break_space[0] && dl_text_strip_prefix(&text, no_break_space)) &&
                   !(last == no_break_space[1] && dl_text_strip_suffix(&text, no_break_space))) {
            break;
        }
    }
    return text;
}

bool dl_text_is_one_of(struct dl_text text, const char *const *words) {
    for (; *words; words++) {
        if (strlen(*words) == text.size && strncasecmp(*words, text.bytes, text.size) == 0) {
            return true;
        }
    }
    return false;
}

int dl_text_index(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return (int)i;
        }
    }
    return -1;
}

bool dl_text_strip_prefix(struct dl_text *text, const char *affix) {
    size_t size = strlen(affix);
    if (text->size < size || memcmp(text->bytes, affix, size) != 0) {
        return false;
    }
    dl_text_take(text, size);
    return true;
}

bool dl_text_strip_suffix(struct dl_text *text, const char *affix) {
    size_t size = strlen(affix);
    if (text->size < size || memcmp(text->bytes + text->size - size, affix, size) != 0) {
        return false;
    }
    text->size -= size;
    return true;
}

bool dl_text_take_item(struct dl_text *item, struct dl_text *list, char separator) {
    if (list->size == 0) {
        return false;
    }
    const char *end = memchr(list->bytes, separator, list->size);
    *item = dl_text_trim(dl_text_take(list, end ? (size_t)(end - list->bytes) : list->size));
    dl_text_take(list, 1);
    return true;
}

/* The size of the character that starts with a byte outside ASCII, or 0 if it is not valid. */
static size_t multibyte_size(const uint8_t *bytes, size_t room) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t size = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    if (bytes[0] < 0xC0 || bytes[0] > 0xF7 || size > room) {
        return 0;
    }
    uint32_t point = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    bool is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point >= least[size] && point <= 0x10FFFF && !is_surrogate ? size : 0;
}

bool dl_text_is_utf8(struct dl_text text) {
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    size_t size = 1;
    for (size_t at = 0; at < text.size && size > 0; at += size) {
        size = bytes[at] < 0x80 ? 1 : multibyte_size(bytes + at, text.size - at);
    }
    return size > 0;
}

void dl_text_mend(char *message) {
    if (dl_text_is_utf8(dl_text_of(message))) {
        return;
    }
    for (; *message; message++) {
        if (*message & 0x80) {
            *message = '?';
        }
    }
}

int dl_text_excerpt(struct dl_text text) {
    size_t size = dl_min(text.size, EXCERPT_BYTES);
    while (size > 0 && size < text.size && (text.bytes[size] & 0xC0) == 0x80) {
        size--;
    }
    return (int)size;
}
