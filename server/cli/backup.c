/* dlrce backup */
#include "server/cli/flags.h"
#include "server/store/db.h"

#include <stdio.h>

enum { DATA_DIR, FLAG_COUNT };

static const struct flag flags[FLAG_COUNT] = {[DATA_DIR] = DATA_DIR_FLAG};

static void explain(void) {
    printf("\nThe copy is a data directory. To restore it: dlrce serve --data-dir DESTINATION\n");
}

static enum dl_status back_up(const char *destination, const struct flag_value *values,
                              struct dl_error *error) {
    return db_backup(values[DATA_DIR].text, destination, error);
}

const struct command backup_command = {
    .name = "backup",
    .operand = "DESTINATION",
    .summary = "Copy the data directory as it stands, even while a server uses it.",
    .flags = flags,
    .flag_count = FLAG_COUNT,
    .explain = explain,
    .run = back_up,
};
