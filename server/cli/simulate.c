/* dlrce simulate */
#include "core/simulate/scenarios.h"
#include "server/cli/flags.h"

#include <errno.h>
#include <stdio.h>

enum { ROWS, SEED, FLAG_COUNT };
enum { BLOCK_ROWS = 4096, BLOCK_BYTES = 16 << 20 };

static const struct flag flags[FLAG_COUNT] = {
    [ROWS] = {"rows", "N", FLAG_WHOLE, "10000", 1, 1e9, "how many rows"},
    [SEED] = {"seed", "N", FLAG_WHOLE, "1", 0, 0x1p53 - 1, "the same seed gives the same table"},
};

static void list_scenarios(void) {
    printf("\nNAME is one of:\n");
    for (const struct dl_scenario *scenario = dl_scenarios; scenario->name; scenario++) {
        printf("  %-18s %s\n", scenario->name, scenario->summary);
    }
    printf("\nThe columns are q1.. (proxies), m1.. (m_bias), c1.. (confounders), w (treatment),\n"
           "y (outcome) and true_cate, the answer, which is never an input.\n");
}

static enum dl_status simulate(const char *name, const struct flag_value *values,
                               struct dl_error *error) {
    const struct dl_scenario *scenario = dl_scenario_find(name);
    if (!scenario) {
        return DL_FAIL(error, DL_MALFORMED, "unknown_scenario",
                       "There is no scenario \"%s\". See: dlrce simulate --help", name);
    }
    size_t rows = (size_t)values[ROWS].number;
    struct dl_buffer csv = {.limit = BLOCK_BYTES};
    enum dl_status status = DL_OK;
    for (size_t first = 0; first < rows && status == DL_OK; first += BLOCK_ROWS) {
        csv.size = 0;
        dl_scenario_write(&csv, scenario, (uint64_t)values[SEED].number, first,
                          dl_min(first + BLOCK_ROWS, rows));
        status = dl_buffer_check(&csv, "A block of rows", error);
        if (status == DL_OK &&
            (fwrite(csv.bytes, 1, csv.size, stdout) != csv.size || fflush(stdout))) {
            status = DL_FAIL(error, DL_FAILED, "write_failed", "Cannot write the table: %s.",
                             strerrordesc_np(errno));
        }
    }
    dl_buffer_release(&csv);
    return status;
}

const struct command simulate_command = {
    .name = "simulate",
    .operand = "NAME",
    .summary = "Write a table whose true effects are known, as CSV on standard output.",
    .flags = flags,
    .flag_count = FLAG_COUNT,
    .explain = list_scenarios,
    .run = simulate,
};
