#include "server/base/log.h"

#include "core/base/json.h"
#include "core/base/number.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 8192 };
static const char TO_THE_SECOND[] = "%Y-%m-%dT%H:%M:%S";

struct timestamp timestamp_now(void) {
    struct timestamp stamp;
    struct timespec now;
    struct tm calendar;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size =
        strftime(stamp.text, sizeof stamp.text, TO_THE_SECOND, gmtime_r(&now.tv_sec, &calendar));
    long milliseconds = now.tv_nsec / 1000000;
    memcpy(stamp.text + size,
           (char[]){'.', (char)('0' + milliseconds / 100), (char)('0' + milliseconds / 10 % 10),
                    (char)('0' + milliseconds % 10), 'Z', '\0'},
           6);
    return stamp;
}

time_t timestamp_to_unix(const char *text) {
    struct tm calendar = {0};
    return text && strptime(text, TO_THE_SECOND, &calendar) ? timegm(&calendar) : 0;
}

/* One write keeps the lines of several threads apart, up to 4 KiB even in a pipe. Through stdio,
 * threads would sleep on its lock for as long as another's write takes. */
static void write_line(const char *line, size_t size) {
    ssize_t ignored = TEMP_FAILURE_RETRY(write(STDERR_FILENO, line, size));
    (void)ignored;
}

void log_event(const char *level, const char *event, json_t *fields) {
    struct timestamp now = timestamp_now();
    json_t *entry = json_pack("{ss ss ss}", "time", now.text, "level", level, "event", event);
    dl_json_merge(&entry, fields);
    char line[MAX_LINE_BYTES];
    size_t size = json_dumpb(entry, line, sizeof line - 1, JSON_COMPACT | JSON_REAL_PRECISION(6));
    if (size > 0 && size < sizeof line) {
        line[size] = '\n';
        write_line(line, size + 1);
    }
    json_decref(entry);
}

static void add_text(struct dl_buffer *line, const char *lead, const char *text) {
    dl_buffer_append_string(line, lead);
    dl_json_write_string(line, dl_text_of(text));
}

static void add_number(struct dl_buffer *line, const char *lead, double number, int digits) {
    dl_buffer_append_string(line, lead);
    dl_number_append(line, number, digits);
}

void log_request(const struct logged_request *request) {
    struct timestamp now = timestamp_now();
    struct dl_buffer line = {.limit = MAX_LINE_BYTES};
    add_text(&line, "{\"time\":", now.text);
    add_text(&line, ",\"level\":\"info\",\"event\":\"request\",\"method\":", request->method);
    add_text(&line, ",\"path\":", request->path);
    add_number(&line, ",\"status\":", request->status, 3);
    if (request->code) {
        add_text(&line, ",\"code\":", request->code);
    }
    dl_buffer_append_string(&line,
                            request->completed ? ",\"completed\":true" : ",\"completed\":false");
    add_number(&line, ",\"bytes_in\":", (double)request->bytes_in, 15);
    add_number(&line, ",\"ms\":", 1e3 * request->seconds, 6);
    dl_buffer_append_string(&line, "}\n");
    if (line.status == DL_OK) {
        write_line(line.bytes, line.size);
    }
    dl_buffer_release(&line);
}

void log_fault(const char *event, const struct dl_error *error) {
    log_event("error", event, json_pack("{ss ss}", "code", error->code, "detail", error->detail));
}
