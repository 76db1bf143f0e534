#include "core/table/dialect.h"

#include "core/table/cell.h"
#include "core/table/records.h"

#include <math.h>
#include <stdio.h>

enum { SAMPLE_RECORDS = 64 };

static const char SEPARATORS[] = ",;\t|";

struct sampled_record {
    size_t line;
    size_t count;
    size_t filled;
    size_t numbers;
};

/* The first records that are not blank, as one separator splits them. */
struct sample {
    struct sampled_record records[SAMPLE_RECORDS];
    size_t count;
    size_t width;    /* the most common number of cells */
    size_t agreeing; /* records of that width */
    bool overflowed; /* a record broke a limit, which reading it for real will report */
};

enum dl_status dl_dialect_refuse_other_formats(struct dl_text head, struct dl_error *error) {
    static const struct {
        const char *signature;
        const char *name;
    } formats[] = {
        {"PK\x03\x04", "an Excel workbook (.xlsx) or a zip archive"},
        {"\xD0\xCF\x11\xE0", "an Excel workbook (.xls)"},
        {"PAR1\x15", "a Parquet file"},
        {"%PDF-", "a PDF document"},
    };
    for (size_t i = 0; i < DL_COUNT(formats); i++) {
        if (dl_text_strip_prefix(&head, formats[i].signature)) {
            return DL_FAIL(error, DL_UNSUPPORTED, "unsupported_format",
                           "This is %s. Save the table as CSV, and send that.", formats[i].name);
        }
    }
    return DL_OK;
}

static enum dl_status note_record(const struct dl_record *record, void *payload,
                                  struct dl_error *error) {
    struct sample *sample = payload;
    if (record->filled == 0) {
        return DL_OK;
    }
    struct sampled_record *noted = &sample->records[sample->count++];
    *noted = (struct sampled_record){record->line, record->count, record->filled, 0};
    for (size_t i = 0; i < record->count; i++) {
        struct dl_readings readings = dl_cell_numbers(record->cells[i]);
        noted->numbers += !isnan(readings.value[0]) || !isnan(readings.value[1]);
    }
    return sample->count < SAMPLE_RECORDS ? DL_OK
                                          : DL_FAIL(error, DL_STOPPED, "sampled", "That will do.");
}

static enum dl_status take_sample(struct sample *sample, struct dl_text head, char separator,
                                  struct dl_error *error) {
    *sample = (struct sample){0};
    struct dl_records *records =
        dl_records_create(separator, &DL_WIDEST_LIMITS, note_record, sample);
    enum dl_status status = records ? dl_records_feed(records, head, error) : DL_NO_MEMORY;
    if (status == DL_OK) {
        status = dl_records_finish(records, error);
    }
    dl_records_destroy(records);
    sample->overflowed = status == DL_TOO_LARGE;
    for (size_t i = 0; i < sample->count; i++) {
        size_t width = sample->records[i].count;
        size_t agreeing = 0;
        for (size_t j = 0; j < sample->count; j++) {
            agreeing += sample->records[j].count == width;
        }
        if (width > 1 && agreeing > sample->agreeing) {
            sample->width = width;
            sample->agreeing = agreeing;
        }
    }
    /* Any other fault only counts against this separator. */
    return status == DL_NO_MEMORY ? dl_fail_memory(error) : DL_OK;
}

/* A title is a few cells at most, above a row that fills the table's width with names. Where no
 * such row follows, the first row is the header after all. */
static size_t find_header_line(const struct sample *sample) {
    for (size_t i = 0; i < sample->count; i++) {
        const struct sampled_record *record = &sample->records[i];
        if (2 * record->filled > sample->width && record->count + 1 >= sample->width) {
            bool has_names = 2 * record->numbers < record->filled;
            return sample->records[has_names ? i : 0].line;
        }
    }
    return sample->count ? sample->records[0].line : 1;
}

enum dl_status dl_dialect_detect(struct dl_dialect *dialect, struct dl_text head,
                                 const struct dl_reading *reading, struct dl_error *error) {
    if (head.size == 0) {
        return DL_FAIL(error, DL_INVALID, "empty_table",
                       "The body is empty. Send a table with curl --data-binary @FILE.");
    }
    if (!memchr(head.bytes, '\n', head.size) && !memchr(head.bytes, '\r', head.size)) {
        return DL_FAIL(error, DL_INVALID, "no_rows",
                       "The table is a single line, so it has no rows. curl -d strips the line "
                       "ends from a file: use --data-binary @FILE.");
    }
    dl_text_strip_prefix(&head, "\xEF\xBB\xBF");
    char given[2] = {reading->separator, '\0'};
    size_t header_line = reading->header_line;
    struct dl_text hint = head; /* Excel's own way to say it */
    if (dl_text_strip_prefix(&hint, "sep=") && hint.size > 1 && dl_can_separate(*hint.bytes) &&
        (hint.bytes[1] == '\r' || hint.bytes[1] == '\n')) {
        memcpy(given, *given ? &reading->separator : hint.bytes, 1);
        header_line = header_line ? header_line : 2;
    }
    const char *candidates = *given ? given : SEPARATORS;
    size_t best = 0;
    for (const char *separator = candidates; *separator; separator++) {
        struct sample sample;
        if (take_sample(&sample, head, *separator, error) != DL_OK) {
            return error->status;
        }
        size_t score = sample.agreeing + sample.overflowed;
        if (separator == candidates || score > best) {
            best = score;
            dialect->separator = *separator;
            dialect->header_line = header_line ? header_line : find_header_line(&sample);
        }
    }
    const char *missing = reading->missing ? reading->missing : "";
    if (!dl_text_copy(dialect->missing, sizeof dialect->missing, dl_text_of(missing)) ||
        !dl_text_is_utf8(dl_text_of(missing))) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                       "missing must be UTF-8 text of under %zu bytes.", sizeof dialect->missing);
    }
    return DL_OK;
}
