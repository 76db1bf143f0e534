#include "core/learn/sampling.h"
#include "tests/core/support.h"

enum { ROWS = 1000 };

static size_t count_treated(const uint8_t *arm, const uint32_t *rows, size_t count) {
    size_t treated = 0;
    for (size_t i = 0; i < count; i++) {
        treated += arm[rows[i]];
    }
    return treated;
}

static size_t count_distinct(const uint32_t *rows) {
    bool seen[ROWS] = {false};
    size_t distinct = 0;
    for (size_t i = 0; i < ROWS; i++) {
        distinct += !seen[rows[i]];
        seen[rows[i]] = true;
    }
    return distinct;
}

START_TEST(both_draws_keep_a_small_arm_in_proportion) {
    uint8_t arm[ROWS];
    uint32_t rows[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        arm[i] = i % 100 == 7;
    }
    ck_assert_uint_eq(dl_sample_hold_out(rows, arm, ROWS, 0.2), 800);
    ck_assert_uint_eq(count_treated(arm, rows, 800), 8);
    ck_assert_uint_eq(count_distinct(rows), ROWS);

    struct dl_random random = dl_random_seed(7);
    dl_sample_bootstrap(rows, arm, ROWS, &random);
    ck_assert_uint_eq(count_treated(arm, rows, ROWS), 10);
    ck_assert_double_eq_tol((double)count_distinct(rows), ROWS * (1 - 1 / M_E), 40);
}
END_TEST

SUITE("sampling", both_draws_keep_a_small_arm_in_proportion)
