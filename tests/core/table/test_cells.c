#include "core/table/cell.h"
#include "tests/core/support.h"

#include <stdio.h>
#include <stdlib.h>

static bool same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

START_TEST(numbers_as_people_write_them) {
    const struct {
        const char *text;
        double point;
        double comma;
    } cases[] = {
        {"42", 42, 42},
        {"-.5", -0.5, NAN},
        {"+2", 2, 2},
        {"1e3", 1000, 1000},
        {"1,5E-2", NAN, 0.015},
        {"1.234", 1.234, 1234},
        {"0.234", 0.234, NAN},
        {"1,234", 1234, 1.234},
        {"1,234.5", 1234.5, NAN},
        {"1.234.567,5", NAN, 1234567.5},
        {"12,34,567", 1234567, NAN},
        {"1 234,5", NAN, 1234.5},
        {"1'234.5", 1234.5, NAN},
        {"\u22123.5", -3.5, NAN},
        {"12 %", 12, 12},
        {"-$5", -5, -5},
        {"$(1,200.50)", -1200.5, NAN},
        {"7,25 €", NAN, 7.25},
    };
    for (size_t i = 0; i < DL_COUNT(cases); i++) {
        struct dl_readings read = dl_cell_numbers(dl_text_of(cases[i].text));
        ck_assert_msg(same(read.value[DL_DECIMAL_POINT], cases[i].point) &&
                          same(read.value[DL_DECIMAL_COMMA], cases[i].comma),
                      "%s read as %g and %g", cases[i].text, read.value[0], read.value[1]);
    }
}
END_TEST

START_TEST(what_only_looks_like_a_number_is_not_one) {
    const char *const cases[] = {"",      "-",          ".",        "inf", "nan",  "0x10",
                                 "1e999", "1e",         "3+",       "<5",  "1..2", "$",
                                 "12 3",  "2020-01-02", "1.2.2020", "--1"};
    for (size_t i = 0; i < DL_COUNT(cases); i++) {
        struct dl_readings read = dl_cell_numbers(dl_text_of(cases[i]));
        ck_assert_msg(isnan(read.value[0]) && isnan(read.value[1]), "%s", cases[i]);
    }
}
END_TEST

START_TEST(the_fast_path_rounds_as_strtod_does) {
    struct dl_random random = dl_random_seed(8);
    for (int i = 0; i < 20000; i++) {
        char text[64];
        double size = pow(10, dl_random_below(&random, 16) - 6.0);
        snprintf(text, sizeof text, "%.*g", 1 + i % 17, size * dl_random_normal(&random));
        ck_assert_msg(dl_cell_numbers(dl_text_of(text)).value[0] == strtod(text, NULL), "%s", text);
    }
}
END_TEST

SUITE("cells", numbers_as_people_write_them, what_only_looks_like_a_number_is_not_one,
      the_fast_path_rounds_as_strtod_does)
