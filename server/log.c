#include "server/log.h"

#include "core/base/json.h"

#include <stdio.h>

static const char TO_THE_SECOND[] = "%Y-%m-%dT%H:%M:%S";

struct timestamp timestamp_now(void) {
    struct timestamp stamp;
    struct timespec now;
    struct tm calendar;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size =
        strftime(stamp.text, sizeof stamp.text, TO_THE_SECOND, gmtime_r(&now.tv_sec, &calendar));
    snprintf(stamp.text + size, sizeof stamp.text - size, ".%03dZ", (int)(now.tv_nsec / 1000000));
    return stamp;
}

time_t timestamp_to_unix(const char *text) {
    struct tm calendar = {0};
    return text && strptime(text, TO_THE_SECOND, &calendar) ? timegm(&calendar) : 0;
}

void log_event(const char *level, const char *event, json_t *fields) {
    struct timestamp now = timestamp_now();
    json_t *entry = json_pack("{ss ss ss}", "time", now.text, "level", level, "event", event);
    dl_json_merge(&entry, fields);
    /* One write for each line, so that lines from several threads never mix. */
    char line[8192];
    size_t size = json_dumpb(entry, line, sizeof line - 1, JSON_COMPACT | JSON_REAL_PRECISION(6));
    if (size > 0 && size < sizeof line) {
        line[size] = '\n';
        fwrite(line, 1, size + 1, stderr);
    }
    json_decref(entry);
}

void log_fault(const char *event, const struct dl_error *error) {
    log_event("error", event, json_pack("{ss ss}", "code", error->code, "detail", error->detail));
}
