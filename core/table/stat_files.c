#include "core/table/stat_files.h"

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/table/date.h"
#include "core/table/limits.h"
#include "core/table/records.h"

#include <math.h>
#include <readstat.h>

const char *dl_stat_format_of(struct dl_text head) {
    static const char sas[] = "\0\0\0\0\0\0\0\0\0\0\0\0\xC2\xEA\x81\x60";
    const unsigned char *bytes = (const unsigned char *)head.bytes;
    /* Older Stata files start with their version, their byte order and a 1. */
    bool is_old_stata = head.size > 4 && bytes[0] >= 104 && bytes[0] <= 115 &&
                        (bytes[1] == 1 || bytes[1] == 2) && bytes[2] == 1;
    if (is_old_stata || dl_text_strip_prefix(&head, "<stata_dta>")) {
        return "dta";
    }
    if (dl_text_strip_prefix(&head, "$FL2") || dl_text_strip_prefix(&head, "$FL3")) {
        return "sav";
    }
    if (head.size >= sizeof sas && memcmp(head.bytes, sas, sizeof sas - 1) == 0) {
        return "sas7bdat";
    }
    return dl_text_strip_prefix(&head, "HEADER RECORD*******LIB") ? "xpt" : NULL;
}

/* Each package stores a date as a count from its own epoch, which only the display format shows. */
struct calendar {
    const char *file_formats;
    const char *prefixes[8]; /* of the display format */
    double per_day;
    double epoch; /* in days since 1970 */
};

static const struct calendar *calendar_of(const char *file_format, const char *display) {
    static const struct calendar calendars[] = {
        {"dta", {"%td", "%-td", "%d"}, 1, -3653},
        {"dta", {"%tc", "%-tc"}, 86400e3, -3653},
        {"sav", {"DATE", "ADATE", "EDATE", "JDATE", "SDATE", "YMDHMS"}, 86400, -141428},
        {"sas7bdat xpt", {"DATETIME", "DATEAMPM", "E8601DT", "B8601DT"}, 86400, -3653},
        {"sas7bdat xpt",
         {"DATE", "YYMMDD", "MMDDYY", "DDMMYY", "E8601DA", "B8601DA", "WORDDATE"},
         1,
         -3653},
    };
    for (size_t i = 0; display && i < DL_COUNT(calendars); i++) {
        for (const char *const *prefix = calendars[i].prefixes; *prefix; prefix++) {
            if (strstr(calendars[i].file_formats, file_format) &&
                strncmp(display, *prefix, strlen(*prefix)) == 0) {
                return &calendars[i];
            }
        }
    }
    return NULL;
}

/* Labels may come after the data, so the file is read three times: for its labels, for whether they
 * cover every value, and for its rows. Where they do not, as with a lone "99: unknown" on ages, the
 * numbers stay. */
struct conversion {
    json_t *label_sets;             /* {SET: {CODE: LABEL}} */
    json_t *labels[DL_MAX_COLUMNS]; /* borrowed from those; NULL where the numbers stay */
    const struct calendar *calendars[DL_MAX_COLUMNS];
    const char *format;
    json_t *codes;
    size_t width;
    struct dl_buffer cell;
    FILE *output;
};

static const char *code_text(struct conversion *conversion, readstat_value_t value) {
    conversion->cell.size = 0;
    dl_number_append_exact(&conversion->cell, readstat_double_value(value),
                           readstat_value_type(value) == READSTAT_TYPE_FLOAT);
    dl_buffer_append(&conversion->cell, "", 1);
    return conversion->cell.status == DL_OK ? conversion->cell.bytes : "";
}

static bool is_text(readstat_value_t value) {
    return readstat_value_type_class(value) == READSTAT_TYPE_CLASS_STRING;
}

static int note_label(const char *set, readstat_value_t value, const char *label, void *payload) {
    struct conversion *conversion = payload;
    if (!json_object_get(conversion->label_sets, set)) {
        json_object_set_new_nocheck(conversion->label_sets, set, json_object());
    }
    if (!is_text(value) && !readstat_value_is_tagged_missing(value) && *label) {
        json_object_set_new(json_object_get(conversion->label_sets, set),
                            code_text(conversion, value), json_string(label));
    }
    return READSTAT_HANDLER_OK;
}

static int find_labels(int index, readstat_variable_t *variable, const char *set, void *payload) {
    struct conversion *conversion = payload;
    if (index >= DL_MAX_COLUMNS) {
        return READSTAT_HANDLER_ABORT;
    }
    conversion->width = (size_t)index + 1;
    conversion->calendars[index] =
        calendar_of(conversion->format, readstat_variable_get_format(variable));
    conversion->labels[index] = set ? json_object_get(conversion->label_sets, set) : NULL;
    return READSTAT_HANDLER_OK;
}

static int check_value(int row, readstat_variable_t *variable, readstat_value_t value,
                       void *payload) {
    struct conversion *conversion = payload;
    json_t **labels = &conversion->labels[readstat_variable_get_index(variable)];
    const char *name = readstat_variable_get_name(variable);
    (void)row;
    if (!*labels || readstat_value_is_missing(value, variable)) {
        return READSTAT_HANDLER_OK;
    }
    const char *label =
        is_text(value) ? NULL
                       : json_string_value(json_object_get(*labels, code_text(conversion, value)));
    if (!json_object_get(conversion->codes, name)) {
        json_object_set_new(conversion->codes, name, json_object());
    }
    json_t *codes = json_object_get(conversion->codes, name);
    const json_t *known = label ? json_object_get(codes, label) : NULL;
    /* Two codes with one label would be merged, so that too keeps the numbers. */
    if (!label || (known && json_real_value(known) != readstat_double_value(value))) {
        *labels = NULL;
        json_object_del(conversion->codes, name);
    } else if (!known) {
        json_object_set_new(codes, label, json_real(readstat_double_value(value)));
    }
    return READSTAT_HANDLER_OK;
}

static int write_cell(struct conversion *conversion, int index, const char *text) {
    if (text) {
        conversion->cell.size = 0;
        dl_csv_append_quoted(&conversion->cell, dl_text_of(text));
    }
    dl_buffer_append_string(&conversion->cell, (size_t)index + 1 == conversion->width ? "\n" : ",");
    bool written =
        conversion->cell.status == DL_OK &&
        fwrite(conversion->cell.bytes, conversion->cell.size, 1, conversion->output) == 1;
    return written ? READSTAT_HANDLER_OK : READSTAT_HANDLER_ABORT;
}

static int write_name(int index, readstat_variable_t *variable, const char *set, void *payload) {
    (void)set;
    const char *name = readstat_variable_get_name(variable);
    return write_cell(payload, index, name ? name : "");
}

static int write_value(int row, readstat_variable_t *variable, readstat_value_t value,
                       void *payload) {
    struct conversion *conversion = payload;
    int index = readstat_variable_get_index(variable);
    (void)row;
    if (readstat_value_is_missing(value, variable) ||
        (is_text(value) ? !readstat_string_value(value) : isnan(readstat_double_value(value)))) {
        return write_cell(conversion, index, "NA");
    }
    if (is_text(value)) {
        return write_cell(conversion, index, readstat_string_value(value));
    }
    const struct calendar *calendar = conversion->calendars[index];
    if (calendar) {
        double days = readstat_double_value(value) / calendar->per_day + calendar->epoch;
        return write_cell(conversion, index, dl_date_format(days).text);
    }
    const char *label =
        json_string_value(json_object_get(conversion->labels[index], code_text(conversion, value)));
    conversion->cell.size -= conversion->cell.size > 0; /* its NUL */
    return write_cell(conversion, index, label);
}

struct pass {
    readstat_value_label_handler on_label;
    readstat_variable_handler on_variable;
    readstat_value_handler on_value;
};

static readstat_error_t read_file(struct conversion *conversion, struct pass pass, const char *path,
                                  const char *format, const char *charset) {
    static const char *const formats[] = {"dta", "sav", "sas7bdat", "xpt"};
    readstat_error_t (*const parsers[])(readstat_parser_t *, const char *, void *) = {
        readstat_parse_dta, readstat_parse_sav, readstat_parse_sas7bdat, readstat_parse_xport};
    int which = dl_text_index(format, formats, DL_COUNT(formats));
    readstat_parser_t *parser = which < 0 ? NULL : readstat_parser_init();
    if (!parser) {
        return READSTAT_ERROR_UNSUPPORTED_FILE_FORMAT_VERSION;
    }
    readstat_set_value_label_handler(parser, pass.on_label);
    readstat_set_variable_handler(parser, pass.on_variable);
    readstat_set_value_handler(parser, pass.on_value);
    readstat_set_file_character_encoding(parser, charset);
    readstat_error_t result = parsers[which](parser, path, conversion);
    readstat_parser_free(parser);
    return result;
}

enum dl_status dl_stat_convert(FILE *output, const char *path, const char *format,
                               const char *charset, struct dl_error *error) {
    struct conversion conversion = {.label_sets = json_object(),
                                    .codes = json_object(),
                                    .format = format,
                                    .cell.limit = DL_MAX_ROW_BYTES,
                                    .output = output};
    readstat_error_t result =
        read_file(&conversion, (struct pass){.on_label = note_label}, path, format, charset);
    if (result == READSTAT_OK) {
        bool has_labels = json_object_size(conversion.label_sets) > 0;
        result = read_file(&conversion,
                           (struct pass){NULL, find_labels, has_labels ? check_value : NULL}, path,
                           format, charset);
    }
    if (result == READSTAT_OK) {
        json_dumpf(conversion.codes, output, JSON_COMPACT);
        fputc('\n', output);
        result = read_file(&conversion, (struct pass){NULL, write_name, write_value}, path, format,
                           charset);
    }
    json_decref(conversion.label_sets);
    json_decref(conversion.codes);
    dl_buffer_release(&conversion.cell);
    if (conversion.width == DL_MAX_COLUMNS && result == READSTAT_ERROR_USER_ABORT) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_many_columns", "It has more than %d columns.",
                       DL_MAX_COLUMNS);
    }
    return result == READSTAT_OK && fflush(output) == 0
               ? DL_OK
               : DL_FAIL(error, DL_INVALID, "damaged_file", "%s.", readstat_error_message(result));
}
