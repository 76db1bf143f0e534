#include "core/base/number.h"
#include "core/base/safetensors.h"
#include "tests/core/support.h"

#include <stdio.h>
#include <stdlib.h>

START_TEST(numbers_print_as_printf_prints_them) {
    struct dl_random random = dl_random_seed(1);
    const double corners[] = {0, 1, -1, 0.1, 1e-4, 9.99999996, 999999.96, 1e7, 1e12, 0.5, 1e300};
    struct dl_buffer text = {.limit = 64};
    for (size_t i = 0; i < 20000; i++) {
        double value = i / 2 < DL_COUNT(corners) ? corners[i / 2]
                                                 : dl_random_normal(&random) *
                                                       pow(10, dl_random_below(&random, 22) - 7.0);
        int digits = i % 2 ? 7 : 10;
        char expected[64];
        snprintf(expected, sizeof expected, "%.*g", digits, value);
        text.size = 0;
        dl_number_append(&text, value, digits);
        dl_buffer_append(&text, "", 1);
        ck_assert_str_eq(text.bytes, expected);
    }
    dl_buffer_release(&text);
}
END_TEST

START_TEST(a_buffer_stops_at_its_limit_and_stays_stopped) {
    struct dl_buffer buffer = {.limit = 5};
    dl_buffer_append_string(&buffer, "abcd");
    dl_buffer_append_string(&buffer, "ef");
    dl_buffer_append_string(&buffer, "g");
    ck_assert_uint_eq(buffer.size, 4);
    expect_code(dl_buffer_check(&buffer, "It", &last_error), "too_large");
    dl_buffer_release(&buffer);
}
END_TEST

START_TEST(an_array_whose_size_overflows_is_not_allocated) {
    struct dl_arena arena = {0};
    ck_assert_ptr_null(dl_arena_array(&arena, SIZE_MAX / 4 + 2, 4));
    ck_assert(arena.failed);
}
END_TEST

START_TEST(messages_are_always_utf8_and_pointers_are_escaped) {
    dl_error_set(&last_error, DL_INVALID, "code", "caf%s", "\xE9");
    dl_error_at_index(&last_error, 2);
    dl_error_at_key(&last_error, "a/b~");
    ck_assert_str_eq(last_error.detail, "caf?");
    ck_assert_str_eq(last_error.pointer, "/a~1b~0/2");
}
END_TEST

START_TEST(tensors_read_back_equal_and_no_damage_to_them_goes_unseen) {
    const struct dl_file_kind kind = {"test", 3};
    const double wide[] = {1.5, -2, 3e200, 4, 5, 6};
    struct dl_tensors tensors = {0};
    expect_ok(dl_tensors_put(&tensors, "wide", DL_F64, wide, 2, 3, &last_error));
    expect_ok(dl_tensors_put(&tensors, "bytes", DL_U8, "xyz", 1, 3, &last_error));
    struct dl_buffer file = {.limit = 4096};
    expect_ok(dl_safetensors_write(&file, kind, "about", &tensors, &last_error));
    dl_tensors_release(&tensors);

    char *description = NULL;
    for (size_t size = 0; size < file.size; size++) {
        struct dl_text cut = {file.bytes, size};
        expect_code(dl_safetensors_read(&tensors, &description, kind, cut, &last_error),
                    "damaged_checkpoint");
    }
    /* The last round flips nothing. A flip may be harmless, as one that lowers the version is. */
    for (size_t bit = 0; file.size > 0 && bit <= 8 * file.size; bit++) {
        char mask = (char)(bit < 8 * file.size ? 1 << bit % 8 : 0);
        char *byte = &file.bytes[bit / 8 % file.size];
        *byte = (char)(*byte ^ mask);
        if (!dl_safetensors_read(&tensors, &description, kind, dl_buffer_text(&file),
                                 &last_error)) {
            ck_assert_str_eq(description, "about");
            const double *values = dl_tensors_get(&tensors, "wide", DL_F64, 2, 3);
            for (size_t i = 0; i < DL_COUNT(wide); i++) {
                ck_assert_double_eq(values[i], wide[i]);
            }
            ck_assert_mem_eq(dl_tensors_get(&tensors, "bytes", DL_U8, 1, 3), "xyz", 3);
        } else {
            ck_assert(mask != 0);
        }
        *byte = (char)(*byte ^ mask);
        free(description);
        dl_tensors_release(&tensors);
    }
    dl_buffer_release(&file);
}
END_TEST

SUITE("base", numbers_print_as_printf_prints_them, a_buffer_stops_at_its_limit_and_stays_stopped,
      an_array_whose_size_overflows_is_not_allocated,
      messages_are_always_utf8_and_pointers_are_escaped,
      tensors_read_back_equal_and_no_damage_to_them_goes_unseen)
