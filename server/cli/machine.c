#include "server/cli/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Reads one group's limit from its folder. NaN if it has none. */
typedef double limit_reader(const char *folder);

/* The number at `position`, from 0, in a file's first line. NaN for "max", -1 or no such file. */
static double read_number(const char *folder, const char *name, int position) {
    char path[PATH_MAX + 32];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) {
        return NAN;
    }
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    double number = 0;
    for (int i = 0; rest && i <= position; i++) {
        number = strtod(rest, &rest);
    }
    return number > 0 ? number : NAN;
}

/* In these two, version 2's files come first. fmin passes over a NaN. */
static double read_cores(const char *folder) {
    return fmin(read_number(folder, "cpu.max", 0) / read_number(folder, "cpu.max", 1),
                read_number(folder, "cpu.cfs_quota_us", 0) /
                    read_number(folder, "cpu.cfs_period_us", 0));
}

static double read_memory(const char *folder) {
    return fmin(read_number(folder, "memory.max", 0),
                read_number(folder, "memory.limit_in_bytes", 0));
}

/* A limit on any ancestor binds too. Walking up also serves a container that sees the host's name
 * for its group, but has that group mounted as the root. */
static double least_in_lineage(const char *controllers, const char *group, limit_reader *read) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s/", controllers, group);
    double least = NAN;
    for (char *slash = strrchr(folder, '/'); slash >= folder + strlen("/sys/fs/cgroup");
         slash = strrchr(folder, '/')) {
        *slash = '\0';
        least = fmin(least, read(folder));
    }
    return least;
}

/* Each line is ID:CONTROLLERS:GROUP. Version 1 mounts a hierarchy under its controllers' names,
 * and version 2 has none. */
static double least_limit(limit_reader *read) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) {
        return NAN;
    }
    double least = NAN;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (group) {
            least = fmin(least, least_in_lineage(controllers, group, read));
        }
    }
    fclose(groups);
    return least;
}

size_t machine_cores(void) {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return (size_t)fmin(cores, ceil(least_limit(read_cores)));
}

size_t machine_memory(void) {
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)fmin(physical, least_limit(read_memory));
}

size_t machine_descriptors(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    bool raised = setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0;
    return raised ? limit.rlim_max : limit.rlim_cur;
}
