/* The stage that hands a file to the converter's process. */
#include "core/table/flow.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 << 10 };

struct converting {
    struct dl_flow flow;
    struct dl_converter converter;
    const char *format;
    const char *charset;
    int spool;
    int complaints; /* the converter's standard error */
};

static enum dl_status fail_system(struct dl_error *error, const char *what, int number) {
    if (number == ENOSPC) {
        return DL_FAIL(error, DL_DISK_FULL, "disk_full", "The server's disk is full.");
    }
    return DL_FAIL(error, DL_FAILED, "conversion_failed", "Cannot %s: %s.", what,
                   strerrordesc_np(number));
}

static enum dl_status feed(struct dl_flow *flow, struct dl_text piece, struct dl_error *error) {
    while (piece.size > 0) {
        ssize_t written = write(((struct converting *)flow)->spool, piece.bytes, piece.size);
        if (written < 0) {
            return fail_system(error, "spool the file", errno);
        }
        dl_text_take(&piece, (size_t)written);
    }
    return DL_OK;
}

/* Returns 0 or an errno. The child gets no other descriptor, and none of our environment's secrets.
 */
static int start_child(pid_t *child, const struct converting *converting, int output) {
    const char *words[] = {"dlrce",     "convert",           converting->format,
                           "--charset", converting->charset, NULL};
    words[3] = converting->charset ? words[3] : NULL;
    const char *environment[] = {"OPENBLAS_NUM_THREADS=1", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool failed =
        posix_spawn_file_actions_adddup2(&actions, converting->spool, STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, converting->complaints, STDERR_FILENO) ||
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    int result = failed ? ENOMEM
                        : posix_spawn(child, converting->converter.program, &actions, NULL,
                                      (char *const *)words, (char *const *)environment);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

static enum dl_status fail_conversion(const struct converting *converting, int ending,
                                      struct dl_error *error) {
    char complaint[200] = "";
    if (WIFEXITED(ending) &&
        pread(converting->complaints, complaint, sizeof complaint - 1, 0) > 0) {
        complaint[strcspn(complaint, "\n")] = '\0';
    }
    struct dl_text cause = dl_text_of(complaint);
    bool is_ours = dl_text_strip_prefix(&cause, "dlrce: ");
    return DL_FAIL(error, DL_INVALID, "damaged_file",
                   "This .%s file cannot be read. %s Save it again, or as CSV.", converting->format,
                   is_ours ? cause.bytes
                           : "Reading it crashed, or passed the limits on memory and time.");
}

static enum dl_status finish(struct dl_flow *flow, struct dl_error *error) {
    const struct converting *converting = (const struct converting *)flow;
    int ends[2];
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_system(error, "start the converter", errno);
    }
    int result = start_child(&child, converting, ends[1]);
    close(ends[1]);
    enum dl_status status = result ? fail_system(error, "start the converter", result) : DL_OK;
    char block[BLOCK_BYTES];
    for (ssize_t size = 0; status == DL_OK && (size = read(ends[0], block, sizeof block)) > 0;) {
        status =
            flow->outlet.write((struct dl_text){block, (size_t)size}, flow->outlet.payload, error);
    }
    close(ends[0]);
    if (result == 0 && status != DL_OK) {
        kill(child, SIGKILL);
    }
    int ending = -1;
    if (result == 0) {
        waitpid(child, &ending, 0);
    }
    return status == DL_OK && ending != 0 ? fail_conversion(converting, ending, error) : status;
}

static void destroy(struct dl_flow *flow) {
    const struct converting *converting = (const struct converting *)flow;
    const int descriptors[] = {converting->spool, converting->complaints};
    for (size_t i = 0; i < DL_COUNT(descriptors); i++) {
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
    free(flow);
}

enum dl_status dl_flow_convert(struct dl_flow **flow, struct dl_converter converter,
                               const char *format, const char *charset, struct dl_outlet outlet,
                               struct dl_error *error) {
    struct converting *converting = malloc(sizeof *converting);
    if (!converting) {
        return dl_fail_memory(error);
    }
    *converting =
        (struct converting){{feed, finish, destroy, outlet}, converter, format, charset, -1, -1};
    *flow = &converting->flow;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/upload-XXXXXX", converter.spool_directory);
    converting->spool = mkostemp(path, O_CLOEXEC);
    if (converting->spool >= 0 && unlink(path) == 0) {
        converting->complaints = memfd_create("complaints", MFD_CLOEXEC);
    }
    return converting->complaints >= 0 ? DL_OK : fail_system(error, "spool the file", errno);
}
