#include "core/table/date.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

enum { DAY_SECONDS = 86400, SHORTEST = 6, LONGEST = 64, LAST_SHORT_YEAR = 39 };

/* One of a date's three parts. */
struct part {
    int value;
    size_t digits; /* 0 for the name of a month */
};

static size_t take_while(struct dl_text *text, int (*belongs)(int), struct dl_text *run) {
    *run = (struct dl_text){text->bytes, 0};
    for (; text->size && belongs((unsigned char)*text->bytes); text->bytes++, text->size--) {
        run->size++;
    }
    return run->size;
}

static struct part take_number(struct dl_text *text) {
    struct dl_text run;
    struct part part = {0, take_while(text, isdigit, &run)};
    for (size_t i = 0; i < dl_min(run.size, 6); i++) {
        part.value = 10 * part.value + (run.bytes[i] - '0');
    }
    return part;
}

static int is_between_parts(int byte) {
    return byte == '-' || byte == '/' || byte == '.' || byte == ',' || byte == ' ';
}

/* The number, from 1, of the name that `word` spells or shortens to three letters or more; or 0. */
static int number_of_name(struct dl_text word, const char *const *names, size_t count) {
    for (size_t i = 0; word.size >= 3 && i < count; i++) {
        if (strncasecmp(names[i], word.bytes, word.size) == 0) {
            return (int)i + 1;
        }
    }
    return 0;
}

static bool take_parts(struct part parts[3], struct dl_text *text) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    static const char *const fillers[] = {"st", "nd", "rd", "th", "of", NULL};
    for (size_t count = 0; count < 3;) {
        struct dl_text run;
        if (take_while(text, isalpha, &run)) {
            int month = number_of_name(run, months, DL_COUNT(months));
            if (month) {
                parts[count++] = (struct part){month, 0};
            } else if (count ? !dl_text_is_one_of(run, fillers)
                             : !number_of_name(run, weekdays, DL_COUNT(weekdays))) {
                return false;
            }
        } else if (text->size && isdigit((unsigned char)*text->bytes)) {
            parts[count++] = take_number(text);
        } else if (!take_while(text, is_between_parts, &run)) {
            return false;
        }
    }
    return true;
}

/* What follows the seconds, as seconds to add; or NaN. */
static double take_suffix(struct dl_text text, int hour) {
    static const char *const utc[] = {"", "Z", "UTC", "GMT", NULL};
    text = dl_text_trim(text);
    for (int is_pm = 0; is_pm < 2 && hour >= 1 && hour <= 12; is_pm++) {
        if (dl_text_is_one_of(text, (const char *[]){is_pm ? "pm" : "am", NULL})) {
            return 3600 * (12 * is_pm - (hour == 12 ? 12 : 0));
        }
    }
    bool is_east = dl_text_strip_prefix(&text, "+");
    if (!is_east && !dl_text_strip_prefix(&text, "-")) {
        return dl_text_is_one_of(text, utc) ? 0 : NAN;
    }
    struct part first = take_number(&text);
    int minutes = first.digits == 4 ? first.value / 100 * 60 + first.value % 100 : first.value * 60;
    minutes += dl_text_strip_prefix(&text, ":") ? take_number(&text).value : 0;
    return text.size == 0 && first.digits > 0 ? (is_east ? -60.0 : 60.0) * minutes : NAN;
}

/* The seconds into the day of what follows a date; 0 for nothing, and NaN for anything but a time.
 */
static double seconds_of(struct dl_text text) {
    struct dl_text run;
    if (text.size == 0) {
        return 0;
    }
    if (!dl_text_strip_prefix(&text, "T") && !dl_text_strip_prefix(&text, ":")) {
        take_while(&text, is_between_parts, &run);
    }
    struct part hour = take_number(&text);
    struct part minute = dl_text_strip_prefix(&text, ":") ? take_number(&text) : (struct part){0};
    struct part second = dl_text_strip_prefix(&text, ":") ? take_number(&text) : (struct part){0};
    if (dl_text_strip_prefix(&text, ".")) {
        take_number(&text); /* fractions of a second are dropped */
    }
    if (hour.digits == 0 || hour.value > 24 || minute.digits != 2 || minute.value > 59 ||
        second.value > 60) {
        return NAN;
    }
    return 3600 * hour.value + 60 * minute.value + second.value + take_suffix(text, hour.value);
}

static double days_of(struct part year, struct part month, struct part day) {
    if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits == 0 ||
        day.digits > 2) {
        return NAN;
    }
    int century = year.value <= LAST_SHORT_YEAR ? 2000 : 1900;
    struct tm calendar = {.tm_year = year.value + (year.digits == 2 ? century : 0) - 1900,
                          .tm_mon = month.value - 1,
                          .tm_mday = day.value};
    time_t seconds = timegm(&calendar); /* it carries a 30th of February into March */
    return calendar.tm_mon == month.value - 1 && calendar.tm_mday == day.value
               ? (double)seconds / DAY_SECONDS
               : NAN;
}

struct dl_readings dl_cell_dates(struct dl_text cell) {
    struct dl_readings readings = {{NAN, NAN}, false};
    struct part parts[3];
    struct dl_text rest = cell;
    if (cell.size < SHORTEST || cell.size > LONGEST || !isalnum((unsigned char)*cell.bytes) ||
        !take_parts(parts, &rest)) {
        return readings;
    }
    double month_first = days_of(parts[2], parts[0], parts[1]);
    double day_first = days_of(parts[2], parts[1], parts[0]);
    if (parts[0].digits == 4) {
        month_first = day_first = days_of(parts[0], parts[1], parts[2]);
    } else if (parts[0].digits == 0) {
        day_first = month_first;
    } else if (parts[1].digits == 0) {
        month_first = day_first;
    }
    double time = seconds_of(rest) / DAY_SECONDS;
    readings.value[DL_MONTH_FIRST] = month_first + time;
    readings.value[DL_DAY_FIRST] = day_first + time;
    return readings;
}

struct dl_date_text dl_date_format(double days) {
    struct dl_date_text date = {""};
    time_t seconds = (time_t)llround(days * DAY_SECONDS);
    struct tm calendar;
    if (gmtime_r(&seconds, &calendar) && seconds % DAY_SECONDS == 0) {
        strftime(date.text, sizeof date.text, "%Y-%m-%d", &calendar);
    } else if (gmtime_r(&seconds, &calendar)) {
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &calendar);
    }
    return date;
}
