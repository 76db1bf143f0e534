#include "server/api/reading.h"

#include "server/api/api.h"
#include "server/api/query.h"

static enum dl_status read_separator(char *separator, const struct http_request *request,
                                     struct dl_error *error) {
    static const char *const names[] = {"comma", "semicolon", "tab", "\\t", "bar", "pipe", "space"};
    const char *text = http_parameter(request, "separator");
    int named = text ? dl_text_index(text, names, DL_COUNT(names)) : -1;
    if (named >= 0) {
        *separator = ",;\t\t|| "[named];
    } else if (text && strlen(text) == 1 && dl_can_separate(*text)) {
        *separator = *text;
    } else if (text) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                       "separator must be one character, or comma, semicolon, tab, bar or space.");
    }
    return DL_OK;
}

static const char *charset_of(char charset[64], const struct http_request *request) {
    const char *type = http_header(request, "Content-Type");
    const char *declared = type ? strcasestr(type, "charset=") : NULL;
    if (http_parameter(request, "charset") || !declared) {
        return http_parameter(request, "charset");
    }
    declared += strlen("charset=");
    declared += *declared == '"';
    dl_text_copy(charset, 64, (struct dl_text){declared, strcspn(declared, "\"; ")});
    return charset;
}

bool reading_is_guided(const struct http_request *request) {
    struct dl_text names = dl_text_of(READING_PARAMETERS);
    for (struct dl_text name; dl_text_take_item(&name, &names, ' ');) {
        if (http_parameter_named(request, name)) {
            return true;
        }
    }
    return false;
}

enum dl_status reading_options(struct dl_intake_options *options, char charset[64],
                               const struct http_request *request, struct dl_error *error) {
    const struct api *api = api_of(request);
    struct dl_reading reading = {.missing = http_parameter(request, "missing"),
                                 .types = http_parameter(request, "types"),
                                 .charset = charset_of(charset, request),
                                 .limits = api->limits};
    bool comma = false;
    bool day_first = false;
    if (read_separator(&reading.separator, request, error) ||
        query_count(&reading.header_line, request, "header_row", 1, DL_MAX_ROWS, error) ||
        query_either(&comma, request, "decimal", "point", "comma", error) ||
        query_either(&day_first, request, "date_order", "month_first", "day_first", error)) {
        return error->status;
    }
    reading.decimal =
        http_parameter(request, "decimal") ? (enum dl_decimal)comma : DL_DECIMAL_UNKNOWN;
    reading.date_order =
        http_parameter(request, "date_order") ? (enum dl_date_order)day_first : DL_ORDER_UNKNOWN;
    *options =
        (struct dl_intake_options){.reading = reading,
                                   .is_json = http_header_mentions(request, "Content-Type", "json"),
                                   .converter = api->converter};
    return DL_OK;
}
