#include "core/math/statistics.h"
#include "tests/core/support.h"

enum { ROWS = 60 };

static const char ROLES[] = "'confounders': ['size', 'kind', 'flag']";

/* Outcomes tie often, so that the order must also depend on the covariates. */
static struct dl_buffer mixed_table(bool reversed) {
    static const char *const kinds[] = {"Red", "green", "RED", "", "blue"};
    struct dl_buffer csv = {.limit = 1 << 16};
    dl_buffer_append_string(&csv, "w,y,size,kind,flag\n");
    for (size_t i = 0; i < ROWS; i++) {
        size_t n = reversed ? ROWS - 1 - i : i;
        dl_buffer_format(&csv, "%zu,%zu,", n % 2, n % 3);
        dl_buffer_format(&csv, n % 7 ? "%zu" : "NA", 1000 + n * n);
        dl_buffer_format(&csv, ",%s,%d\n", kinds[n % 5], n % 11 < 4 ? 5 : 7);
    }
    return csv;
}

START_TEST(columns_are_encoded_by_their_kinds) {
    struct dl_buffer csv = mixed_table(false);
    struct question question;
    ask(&question, dl_buffer_text(&csv), ROLES);
    const struct dl_study *study = &question.study;
    enum { FLAG, BLUE, GREEN, RED, NO_KIND, SIZE, NO_SIZE, FEATURES };
    ck_assert_uint_eq(study->schema.feature_count, FEATURES);
    struct dl_moments sizes = {0};
    for (size_t row = 0; row < ROWS; row++) {
        const float *features = study->features + row * FEATURES;
        size_t n = study->source_row[row];
        ck_assert_uint_eq(study->arm[row], n % 2);
        ck_assert_float_eq(features[FLAG], n % 11 >= 4);
        ck_assert_float_eq(features[NO_KIND], n % 5 == 3);
        ck_assert_float_eq(features[RED], n % 5 == 3 ? 0.5F : n % 5 == 0 || n % 5 == 2);
        ck_assert_float_eq(features[NO_SIZE], n % 7 == 0);
        if (n % 7) {
            dl_moments_add(&sizes, features[SIZE]);
        } else {
            ck_assert_float_eq(features[SIZE], 0);
        }
    }
    ck_assert_double_eq_tol(sizes.mean, 0, 1e-6);
    ck_assert_double_eq_tol(dl_moments_variance(&sizes), 1, 1e-6);
    question_release(&question);
    dl_buffer_release(&csv);
}
END_TEST

START_TEST(the_order_of_rows_and_of_names_changes_no_bit) {
    struct dl_buffer files[] = {mixed_table(false), mixed_table(true)};
    struct question questions[2];
    ask(&questions[0], dl_buffer_text(&files[0]), ROLES);
    ask(&questions[1], dl_buffer_text(&files[1]), "'confounders': ['flag', 'size', 'kind']");
    const struct dl_study *a = &questions[0].study;
    const struct dl_study *b = &questions[1].study;
    ck_assert_mem_eq(a->features, b->features, ROWS * a->schema.feature_count * sizeof(float));
    ck_assert_mem_eq(a->outcome, b->outcome, ROWS * sizeof(float));
    ck_assert_mem_eq(a->arm, b->arm, ROWS);
    for (size_t i = 0; i < 2; i++) {
        question_release(&questions[i]);
        dl_buffer_release(&files[i]);
    }
}
END_TEST

START_TEST(an_identifier_and_an_absurd_value_are_refused) {
    struct dl_buffer csv = {.limit = 1 << 16};
    dl_buffer_append_string(&csv, "w,y,id,huge\n");
    for (size_t n = 0; n < ROWS; n++) {
        dl_buffer_format(&csv, "%zu,%zu,p%zu,%zue300\n", n % 2, n, n, n % 3);
    }
    const char *const cases[][2] = {{"'proxies': ['id']", "covariate_reveals_treatment"},
                                    {"'proxies': ['huge']", "extreme_values"}};
    for (size_t i = 0; i < DL_COUNT(cases); i++) {
        struct question question;
        expect_code(try_to_ask(&question, dl_buffer_text(&csv), cases[i][0]), cases[i][1]);
        ck_assert_str_eq(last_error.pointer, "/proxies/0");
        question_release(&question);
    }
    dl_buffer_release(&csv);
}
END_TEST

SUITE("study", columns_are_encoded_by_their_kinds, the_order_of_rows_and_of_names_changes_no_bit,
      an_identifier_and_an_absurd_value_are_refused)
