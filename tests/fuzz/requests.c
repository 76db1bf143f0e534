/* Sends any request to any route, for the parsing of paths, query strings, headers, forms and rows
 * to predict.
 *
 * An input is a method and an address, lines of headers, an empty line, and the body. Framing is
 * libmicrohttpd's to parse, so inputs that would break it are dropped. */
#include "tests/fuzz/service.h"

#include <ctype.h>

/* Within libmicrohttpd's room for a request's head, however many parts it has. */
enum { MOST_HEAD_BYTES = 700 };

static bool is_word(struct dl_text text) {
    size_t size = 0;
    while (size < text.size && (isalpha((uint8_t)text.bytes[size]) || text.bytes[size] == '-')) {
        size++;
    }
    return size > 0 && size == text.size;
}

static bool is_well_framed(struct dl_text head) {
    static const char *const framing[] = {"content-length", "transfer-encoding", "connection",
                                          NULL};
    bool is_sound = head.size <= MOST_HEAD_BYTES && !memchr(head.bytes, '\r', head.size) &&
                    !memchr(head.bytes, '\0', head.size);
    struct dl_text line = fuzz_take_until(&head, "\n");
    is_sound &= is_word(fuzz_take_until(&line, " ")) && line.size > 0 &&
                !memchr(line.bytes, ' ', line.size);
    while (is_sound && head.size > 0) {
        struct dl_text value = fuzz_take_until(&head, "\n");
        struct dl_text name = fuzz_take_until(&value, ":");
        is_sound = is_word(name) && value.size > 0 && !dl_text_is_one_of(name, framing);
    }
    return is_sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct dl_text body = {(const char *)data, size};
    struct dl_text head = fuzz_take_until(&body, "\n\n");
    if (head.size < size && is_well_framed(head)) {
        head.size++; /* the last line's own end */
        struct dl_text line = fuzz_take_until(&head, "\n");
        service_try(line, head, body);
    }
    return 0;
}
