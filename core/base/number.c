#include "core/base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 32 };

static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

/* Writes scaled / 10^decimals so that it ends at `end`, and returns where it starts. */
static char *write_backwards(char *end, uint64_t scaled, int decimals) {
    for (; decimals > 0 && scaled % 10 == 0; decimals--) {
        scaled /= 10;
    }
    do {
        *--end = (char)('0' + scaled % 10);
        scaled /= 10;
        if (--decimals == 0) {
            *--end = '.';
        }
    } while (scaled > 0 || decimals >= 0);
    return end;
}

void dl_number_append(struct dl_buffer *buffer, double value, int digits) {
    char text[ROOM];
    double size = fabs(value);
    if (!isfinite(value)) {
        return;
    }
    /* Outside this range printf turns to an exponent, which is rare enough to leave to it. */
    if (size != 0 && (size < 1e-4 || size >= powers[digits] - 0.5)) {
        dl_buffer_append(buffer, text, (size_t)snprintf(text, ROOM, "%.*g", digits, value));
        return;
    }
    int decimals = digits + 3;
    while (decimals > 0 && size * powers[decimals] >= powers[digits]) {
        decimals--;
    }
    char *start = write_backwards(text + ROOM, (uint64_t)llrint(size * powers[decimals]), decimals);
    if (value < 0) {
        *--start = '-';
    }
    dl_buffer_append(buffer, start, (size_t)(text + ROOM - start));
}

void dl_number_append_exact(struct dl_buffer *buffer, double value, bool is_single) {
    size_t start = buffer->size;
    bool is_whole = value == floor(value) && fabs(value) < 1e14;
    for (int digits = is_single && !is_whole ? 6 : 15; digits <= 17; digits++) {
        buffer->size = start;
        if (digits <= 15) {
            dl_number_append(buffer, value, digits);
        } else {
            dl_buffer_format(buffer, "%.*g", digits, value);
        }
        char *end = dl_buffer_reserve(buffer, 1);
        if (!end || is_whole) {
            return;
        }
        *end = '\0';
        const char *text = buffer->bytes + start;
        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == value) {
            return;
        }
    }
}
