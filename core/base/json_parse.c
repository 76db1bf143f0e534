/* Parses JSON into jansson's values. jansson's own parser carries on when its buffer for a token
 * cannot grow, and then drops a byte from a string, aborts, or reads past the buffer. */
#include "core/base/buffer.h"
#include "core/base/json.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_DEPTH = 256, MAX_ROWS = 1000000, WRAPPERS = 8, END = -1 };

struct parser {
    struct dl_text text;
    size_t at;
    json_t *open[MAX_DEPTH]; /* the containers that `at` is within */
    size_t depth;
    struct dl_buffer key; /* for a key with escapes */
    struct dl_buffer scratch;
    struct dl_error *error;
};

static enum dl_status fail(const struct parser *parser, const char *fault) {
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < parser->at; i++) {
        char byte = parser->text.bytes[i];
        line += byte == '\n';
        column = byte == '\n' ? 1 : column + ((byte & 0xC0) != 0x80);
    }
    dl_error_set(parser->error, DL_MALFORMED, "malformed_json",
                 "This is not valid JSON: %s, at column %zu of line %zu.",
                 parser->at < parser->text.size ? fault : "it is cut short", column, line);
    dl_error_at_line(parser->error, line, column);
    return DL_MALFORMED;
}

static int peek(const struct parser *parser) {
    return parser->at < parser->text.size ? (unsigned char)parser->text.bytes[parser->at] : END;
}

static bool take(struct parser *parser, char byte) {
    bool is_next = peek(parser) == byte;
    parser->at += is_next;
    return is_next;
}

static bool take_word(struct parser *parser, const char *word) {
    struct dl_text rest = {parser->text.bytes + parser->at, parser->text.size - parser->at};
    bool is_next = dl_text_strip_prefix(&rest, word);
    parser->at = parser->text.size - rest.size;
    return is_next;
}

static void skip_blanks(struct parser *parser) {
    while (take(parser, ' ') || take(parser, '\n') || take(parser, '\r') || take(parser, '\t')) {
    }
}

static bool take_mark(struct parser *parser, char mark) {
    skip_blanks(parser);
    return take(parser, mark);
}

static bool take_digits(struct parser *parser) {
    size_t first = parser->at;
    while (isdigit(peek(parser))) {
        parser->at++;
    }
    return parser->at > first;
}

/* Four hexadecimal digits. 0 if they are not there. */
static uint32_t take_unit(struct parser *parser) {
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++) {
        if (!isxdigit(peek(parser))) {
            return 0;
        }
        digits[i] = parser->text.bytes[parser->at++];
    }
    return (uint32_t)strtoul(digits, NULL, 16);
}

/* What follows a backslash. 0 for a bad escape, and so for NUL, which C strings cannot hold. */
static uint32_t take_escape(struct parser *parser) {
    static const char letters[] = "\"\\/bfnrt";
    for (size_t i = 0; letters[i]; i++) {
        if (take(parser, letters[i])) {
            return (uint32_t) "\"\\/\b\f\n\r\t"[i];
        }
    }
    uint32_t high = take(parser, 'u') ? take_unit(parser) : 0;
    if (high < 0xD800 || high > 0xDFFF) {
        return high;
    }
    uint32_t low = high < 0xDC00 && take_word(parser, "\\u") ? take_unit(parser) : 0;
    return low >= 0xDC00 && low <= 0xDFFF ? 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF)) : 0;
}

static void append_utf8(struct dl_buffer *buffer, uint32_t point) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t last = (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    uint8_t bytes[4];
    for (size_t i = last; i > 0; i--, point >>= 6) {
        bytes[i] = (uint8_t)(0x80 | (point & 0x3F));
    }
    bytes[0] = (uint8_t)(leads[last] | point);
    dl_buffer_append(buffer, bytes, last + 1);
}

/* From after its opening quote. The string is borrowed from the text, or else from `room`. */
static enum dl_status read_string(struct dl_text *string, struct dl_buffer *room,
                                  struct parser *parser) {
    room->size = 0;
    for (bool has_escapes = false;; has_escapes = true) {
        size_t first = parser->at;
        while (peek(parser) >= ' ' && peek(parser) != '"' && peek(parser) != '\\') {
            parser->at++;
        }
        *string = (struct dl_text){parser->text.bytes + first, parser->at - first};
        if (!dl_text_is_utf8(*string)) {
            parser->at = first;
            return fail(parser, "a string is not UTF-8");
        }
        if (!has_escapes && take(parser, '"')) {
            return DL_OK;
        }
        dl_buffer_append(room, string->bytes, string->size);
        if (take(parser, '"')) {
            *string = dl_buffer_text(room);
            return dl_buffer_check(room, "A string", parser->error);
        }
        uint32_t point = take(parser, '\\') ? take_escape(parser) : 0;
        if (point == 0) {
            return fail(parser, "a string holds a line break, a control character or a bad escape");
        }
        append_utf8(room, point);
    }
}

static enum dl_status read_number(json_t **number, struct parser *parser) {
    size_t first = parser->at;
    take(parser, '-');
    bool is_sound = take(parser, '0') || take_digits(parser);
    size_t whole_end = parser->at;
    if (is_sound && take(parser, '.')) {
        is_sound = take_digits(parser);
    }
    if (is_sound && (take(parser, 'e') || take(parser, 'E'))) {
        (void)(take(parser, '+') || take(parser, '-'));
        is_sound = take_digits(parser);
    }
    if (!is_sound) {
        return fail(parser, "a value is missing or misspelt");
    }
    struct dl_buffer *digits = &parser->scratch;
    digits->size = 0;
    dl_buffer_append(digits, parser->text.bytes + first, parser->at - first);
    dl_buffer_append(digits, "", 1);
    if (dl_buffer_check(digits, "A number", parser->error) != DL_OK) {
        return parser->error->status;
    }
    bool is_whole = parser->at == whole_end;
    errno = 0;
    json_int_t whole = is_whole ? strtoll(digits->bytes, NULL, 10) : 0;
    double real = is_whole ? 0 : strtod(digits->bytes, NULL);
    if (is_whole ? errno == ERANGE : isinf(real)) {
        parser->at = first;
        return fail(parser, "a number is too large");
    }
    *number = is_whole ? json_integer(whole) : json_real(real);
    return DL_OK;
}

/* Of an object or an array, reads only the opening bracket. */
static enum dl_status read_value(json_t **value, struct parser *parser) {
    enum dl_status status = DL_OK;
    struct dl_text string;
    if (take_mark(parser, '"')) {
        status = read_string(&string, &parser->scratch, parser);
        *value = status ? NULL : json_stringn_nocheck(string.bytes, string.size);
    } else if (take(parser, '{')) {
        *value = json_object();
    } else if (take(parser, '[')) {
        *value = json_array();
    } else if (peek(parser) == 'n' && take_word(parser, "null")) {
        *value = json_null();
    } else if (peek(parser) == 't' && take_word(parser, "true")) {
        *value = json_true();
    } else if (peek(parser) == 'f' && take_word(parser, "false")) {
        *value = json_false();
    } else {
        status = read_number(value, parser);
    }
    return status == DL_OK && !*value ? dl_fail_memory(parser->error) : status;
}

static enum dl_status read_key(struct dl_text *key, const json_t *object, struct parser *parser) {
    if (!take_mark(parser, '"')) {
        return fail(parser, "a key in double quotes is missing");
    }
    size_t quote = parser->at - 1;
    if (read_string(key, &parser->key, parser) != DL_OK) {
        return parser->error->status;
    }
    if (json_object_getn(object, key->bytes, key->size)) {
        parser->at = quote;
        return fail(parser, "a key is repeated");
    }
    return take_mark(parser, ':') ? DL_OK : fail(parser, "a colon is missing");
}

static enum dl_status read_member(struct parser *parser) {
    json_t *container = parser->open[parser->depth - 1];
    struct dl_text key = {0};
    json_t *value = NULL;
    if ((json_is_object(container) && read_key(&key, container, parser)) ||
        read_value(&value, parser)) {
        return parser->error->status;
    }
    if (json_is_object(container)
            ? json_object_setn_new_nocheck(container, key.bytes, key.size, value)
            : json_array_append_new(container, value)) {
        return dl_fail_memory(parser->error);
    }
    if (json_is_object(value) || json_is_array(value)) {
        if (parser->depth == MAX_DEPTH) {
            return fail(parser, "it is nested too deeply");
        }
        parser->open[parser->depth++] = value;
    }
    return DL_OK;
}

static enum dl_status read_document(struct parser *parser) {
    skip_blanks(parser);
    if (peek(parser) != '{' && peek(parser) != '[') {
        return fail(parser, "it must start with { or [");
    }
    enum dl_status status = read_value(&parser->open[parser->depth++], parser);
    while (status == DL_OK && parser->depth > 0) {
        const json_t *container = parser->open[parser->depth - 1];
        bool is_empty = json_object_size(container) + json_array_size(container) == 0;
        if (take_mark(parser, json_is_object(container) ? '}' : ']')) {
            parser->depth--;
        } else if (is_empty || take(parser, ',')) {
            status = read_member(parser);
        } else {
            status = fail(parser, "a comma or a closing bracket is missing");
        }
    }
    skip_blanks(parser);
    return status == DL_OK && peek(parser) != END ? fail(parser, "more follows its end") : status;
}

/* Parsed, "{}" takes a hundred times its size, so a limit on bytes alone does not bound memory. */
static bool has_too_many_containers(struct dl_text text) {
    size_t count = 0;
    bool in_string = false;
    for (size_t at = 0; text.size > MAX_ROWS && at < text.size; at++) {
        char byte = text.bytes[at];
        at += byte == '\\';
        in_string ^= byte == '"';
        count += !in_string && (byte == '{' || byte == '[');
    }
    return count > MAX_ROWS + WRAPPERS;
}

enum dl_status dl_json_parse(json_t **json, struct dl_text text, struct dl_error *error) {
    *json = NULL;
    if (text.size == 0) {
        return DL_FAIL(error, DL_MALFORMED, "malformed_json", "There is no JSON: it is empty.");
    }
    dl_text_strip_prefix(&text, "\xEF\xBB\xBF"); /* Windows editors start files with this mark */
    if (has_too_many_containers(text)) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_many_rows",
                       "JSON may hold %d rows at most. Send CSV.", MAX_ROWS);
    }
    struct parser parser = {
        .text = text, .key.limit = text.size, .scratch.limit = text.size, .error = error};
    enum dl_status status = read_document(&parser);
    if (status == DL_OK) {
        *json = parser.open[0];
    } else {
        json_decref(parser.open[0]);
    }
    dl_buffer_release(&parser.key);
    dl_buffer_release(&parser.scratch);
    return status;
}
