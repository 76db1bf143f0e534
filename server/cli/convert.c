/* dlrce convert: the process that a server runs to read a statistics package's file. */
#include "core/table/stat_files.h"
#include "server/cli/flags.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHARSET, FLAG_COUNT };
enum { EXTRA_MEMORY = 1 << 30, LEAST_SECONDS = 20, BYTES_PER_SECOND = 1 << 20 };

static const struct flag flags[FLAG_COUNT] = {
    [CHARSET] = {"charset", "NAME", FLAG_TEXT,
                 .help = "the file's encoding, if it does not state it rightly"},
};

/* The address space in use, much of which libraries reserve as they load. */
static rlim_t mapped_bytes(void) {
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (file) {
        if (!fgets(pages, sizeof pages, file)) {
            *pages = '\0';
        }
        fclose(file);
    }
    return strtoul(pages, NULL, 10) * (rlim_t)getpagesize();
}

static enum dl_status convert(const char *format, const struct flag_value *values,
                              struct dl_error *error) {
    struct stat input;
    rlim_t memory = mapped_bytes() + EXTRA_MEMORY;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISREG(input.st_mode)) {
        return DL_FAIL(error, DL_MALFORMED, "bad_input",
                       "Standard input must be a file, as in: dlrce convert dta < survey.dta");
    }
    /* No core file either, since it would hold the user's data. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) != 0) {
        return DL_FAIL(error, DL_FAILED, "no_limits", "Cannot limit this process.");
    }
    /* This fails only under a tighter limit. */
    setrlimit(RLIMIT_AS, &(struct rlimit){memory, memory});
    alarm(LEAST_SECONDS + (unsigned)(input.st_size / BYTES_PER_SECOND));
    return dl_stat_convert(stdout, "/proc/self/fd/0", format, values[CHARSET].text, error);
}

const struct command convert_command = {
    .name = "convert",
    .operand = "FORMAT",
    .summary = "Read a dta, sav, sas7bdat or xpt file on standard input, as the server does for an "
               "upload.",
    .flags = flags,
    .flag_count = FLAG_COUNT,
    .run = convert,
};
