#include "core/table/order.h"
#include "core/table/relay.h"
#include "tests/core/support.h"

static struct dl_profile profile_of(const char *csv) {
    struct dl_profile profile;
    expect_ok(profile_text(&profile, dl_text_of(csv)));
    return profile;
}

START_TEST(a_column_takes_the_type_of_its_cells) {
    const struct {
        const char *csv;
        enum dl_type type;
        const char *warning;
    } cases[] = {
        {"x,n\n1,0\n#N/A,0\n2.5,0\n", DL_TYPE_NUMBER, NULL},
        {"x,n\nYes,0\nFALSE,0\n1,0\n", DL_TYPE_YES_NO, NULL},
        {"x,n\nM,0\nF,0\n", DL_TYPE_CATEGORY, NULL},
        {"x,n\na,0\nb,0\nc,0\n9,0\n", DL_TYPE_CATEGORY, NULL},
        {"x,n\n,0\nNA,0\n", DL_TYPE_EMPTY, NULL},
        {"x,n\n1,0\nlots,0\nlots,0\n", DL_TYPE_NUMBER, "not_a_number"},
        {"x,n\n1.5,0\n2.5,0\n\"3,5\",0\n", DL_TYPE_NUMBER, "not_a_number"},
        {"x,n\n\"1,234\",0\n", DL_TYPE_NUMBER, "ambiguous_number"},
        {"x,n\n\"1,234\",0.5\n", DL_TYPE_NUMBER, NULL},
        {"x,n\n12%,0\n0.3,0\n", DL_TYPE_NUMBER, "mixed_units"},
    };
    for (size_t i = 0; i < DL_COUNT(cases); i++) {
        struct dl_profile profile = profile_of(cases[i].csv);
        ck_assert_msg(profile.columns[0].type == cases[i].type, "%s", cases[i].csv);
        ck_assert_pstr_eq(profile.warnings.first ? profile.warnings.first->code : NULL,
                          cases[i].warning);
        dl_profile_release(&profile);
    }
}
END_TEST

START_TEST(columns_get_distinct_names) {
    struct dl_profile profile = profile_of(",a,a,a_2,\n1,2,3,4,\n5,6,7,8\n");
    const char *const names[] = {"column_1", "a", "a_3", "a_2"};
    ck_assert_uint_eq(profile.column_count, DL_COUNT(names));
    for (size_t i = 0; i < DL_COUNT(names); i++) {
        ck_assert_str_eq(profile.columns[i].name, names[i]);
    }
    dl_profile_release(&profile);
}
END_TEST

START_TEST(lines_are_counted_through_quoted_breaks) {
    struct dl_profile profile;
    struct dl_text csv = dl_text_of("a,b\r\n\"one\r\ntwo\nthree\",1\r\n\r\nshort\r\n");
    expect_code(profile_text(&profile, csv), "ragged_row");
    ck_assert_uint_eq(last_error.line, 6);
}
END_TEST

static enum dl_status note_record(const struct dl_record *record, void *payload,
                                  struct dl_error *error) {
    (void)error;
    dl_buffer_format(payload, "\n%zu %zu", record->line, record->filled);
    for (size_t i = 0; i < record->count; i++) {
        dl_buffer_format(payload, "[%.*s]", (int)record->cells[i].size, record->cells[i].bytes);
    }
    return DL_OK;
}

static struct dl_buffer records_of(struct dl_text text, char separator, size_t piece) {
    struct dl_buffer found = {.limit = 1 << 16};
    struct dl_limits limits = DL_WIDEST_LIMITS;
    limits.columns = text.size < 40 ? 4 : 100;
    limits.field_bytes = text.size < 40 ? 12 : 200;
    struct dl_records *records = dl_records_create(separator, &limits, note_record, &found);
    enum dl_status status = DL_OK;
    for (size_t at = 0; status == DL_OK && at < text.size; at += piece) {
        status = dl_records_feed(records, (struct dl_text){text.bytes + at, piece}, &last_error);
    }
    status = status ? status : dl_records_finish(records, &last_error);
    dl_buffer_format(&found, "%s%c", status ? last_error.detail : "", 0);
    dl_records_destroy(records);
    return found;
}

/* A byte at a time, no line is ever whole, so libcsv splits them all. */
START_TEST(plain_lines_are_cut_as_libcsv_cuts_them) {
    static const char *const parts[] = {"a",  "1",    ",",  ",",  "\t",    " ",      "\n",
                                        "\n", "\r\n", "\r", "\"", "\"x\"", "\u00A0", "\xC2"};
    struct dl_random random = dl_random_seed(2);
    for (size_t trial = 0; trial < 5000; trial++) {
        struct dl_buffer text = {.limit = 256};
        /* Now a long plain line and then some more, now lines with no quotes, and now anything. */
        for (size_t i = 0; i < (trial % 5 ? 0 : trial % 150); i++) {
            dl_buffer_append_string(&text, parts[dl_random_below(&random, 4)]);
        }
        for (size_t i = 0; i < 16; i++) {
            dl_buffer_append_string(
                &text, parts[dl_random_below(&random, DL_COUNT(parts) - (trial % 2 ? 4 : 0))]);
        }
        char separator = ",\t "[trial % 3];
        struct dl_buffer whole = records_of(dl_buffer_text(&text), separator, text.size);
        struct dl_buffer slowly = records_of(dl_buffer_text(&text), separator, 1);
        ck_assert_str_eq(whole.bytes, slowly.bytes);
        dl_buffer_release(&whole);
        dl_buffer_release(&slowly);
        dl_buffer_release(&text);
    }
}
END_TEST

enum { RELAYED_COLUMNS = 3, RELAYED_ROWS = 150000 };

static void digest(uint64_t *sum, struct dl_text cell, size_t line) {
    *sum = 31 * *sum + line + cell.size;
    for (size_t at = 0; at < cell.size; at++) {
        *sum = 31 * *sum + (uint8_t)cell.bytes[at];
    }
}

static enum dl_status digest_cell(const struct dl_cell *cell, void *sums, struct dl_error *error) {
    digest((uint64_t *)sums + cell->column, cell->text, cell->line);
    if (dl_text_is_one_of(cell->text, (const char *[]){"bad", NULL})) {
        dl_error_set(error, DL_INVALID, "bad_cell", "It is bad.");
        return dl_error_at_line(error, cell->line, cell->column + 1);
    }
    return DL_OK;
}

static enum dl_status digest_row(const struct dl_record *row, void *sums, struct dl_error *error) {
    enum dl_status status = DL_OK;
    for (size_t i = 0; status == DL_OK && i < row->count; i++) {
        status = digest_cell(&(struct dl_cell){row->cells[i], i, 0, row->line}, sums, error);
    }
    return status;
}

START_TEST(a_relay_gives_the_same_cells_and_the_same_first_error_as_reading_by_rows) {
    static const char *const middles[] = {"", "1,2,bad\nbad,2,3\n1,a\"b,\n", "1,bad,bad\n",
                                          "1,a\"b,\nbad,2,3\n", "1,2,3,4\n"};
    static const char *const codes[] = {NULL, "bad_cell", "bad_cell", "bad_quote", "ragged_row"};
    const struct dl_dialect dialect = {',', 1, "-99"};
    for (size_t trial = 0; trial < DL_COUNT(middles); trial++) {
        struct dl_buffer text = {.limit = 1 << 22};
        dl_buffer_append_string(&text, "a,b,c\n");
        for (size_t row = 0; row < RELAYED_ROWS; row++) {
            dl_buffer_format(&text, row % 5 ? "%s%zu, x ,\n" : "%s-99,\"a\nb\",%zu\r\n\n",
                             row == RELAYED_ROWS / 2 ? middles[trial] : "", row);
        }
        uint64_t by_rows[RELAYED_COLUMNS] = {0};
        struct dl_error wanted = {0};
        struct dl_csv *csv = dl_csv_create(&dialect, &DL_WIDEST_LIMITS,
                                           (struct dl_row_sink){NULL, digest_row, by_rows});
        if (dl_csv_feed(csv, dl_buffer_text(&text), &wanted) == DL_OK) {
            dl_csv_finish(csv, &wanted);
        }
        dl_csv_destroy(csv);
        ck_assert_pstr_eq(wanted.code, codes[trial]);
        for (int total = 1; total <= 3; total++) {
            uint64_t sums[RELAYED_COLUMNS] = {0};
            struct dl_cores cores = {.total = total, .busy = 1};
            struct dl_error found = {0};
            struct dl_relay *relay =
                dl_relay_create(&dialect, &DL_WIDEST_LIMITS,
                                (struct dl_cell_sink){NULL, digest_cell, sums, .cores = &cores});
            for (struct dl_text rest = dl_buffer_text(&text); rest.size > 0 && !found.status;) {
                dl_relay_feed(relay, dl_text_take(&rest, 600000 * (size_t)total), &found);
            }
            if (!found.status) {
                expect_ok(dl_relay_finish(relay, &last_error));
                ck_assert_mem_eq(sums, by_rows, sizeof sums);
            }
            ck_assert_pstr_eq(found.code, wanted.code);
            ck_assert_uint_eq(found.line, wanted.line);
            ck_assert_uint_eq(found.column, wanted.column);
            dl_relay_destroy(relay);
        }
        dl_buffer_release(&text);
    }
}
END_TEST

START_TEST(rows_are_ordered_by_their_values_through_ties_and_gaps) {
    enum { COUNT = 20000 };
    static uint32_t rows[COUNT];
    static double values[2][COUNT];
    struct dl_random random = dl_random_seed(3);
    for (uint32_t row = 0; row < COUNT; row++) {
        rows[row] = row;
        values[0][row] = dl_random_below(&random, 3);
        values[1][row] = row % 9 ? dl_random_below(&random, 1000) : (double)NAN;
    }
    struct dl_column columns[2] = {{.values = values[0]}, {.values = values[1]}};
    struct dl_cores cores = {.total = 3, .busy = 1};
    expect_ok(dl_order_rows(rows, COUNT, &(struct dl_table){.columns = columns, .column_count = 2},
                            &cores, &last_error));
    double last = -1;
    for (size_t i = 0; i < COUNT; i++) {
        double key = (values[0][rows[i]] * 2000 + fmin(values[1][rows[i]], 1000)) * COUNT + rows[i];
        ck_assert(key > last);
        last = key;
    }
}
END_TEST

enum { ROWS = 30 };

static const char *const WORDS[] = {"a,b", "c;d", "e\"f", "g\nh", "i|j\tk", "żółć"};

struct sheet {
    double numbers[ROWS];
    uint32_t words[ROWS];
    struct dl_buffer text;
};

static void write_quoted(struct dl_buffer *text, const char *word) {
    dl_buffer_append_string(text, "\"");
    for (; *word; word++) {
        dl_buffer_format(text, *word == '"' ? "\"%c" : "%c", *word);
    }
    dl_buffer_append_string(text, "\"");
}

/* Random values, in a random one of the ways to write them down. */
static void write_sheet(struct sheet *sheet, struct dl_random *random) {
    char separator = ",;\t|"[dl_random_below(random, 4)];
    const char *line_end = (const char *[]){"\n", "\r\n", "\r"}[dl_random_below(random, 3)];
    char mark = separator != ',' && dl_random_below(random, 2) ? ',' : '.';
    const char *space = dl_random_below(random, 2) ? " " : "";
    struct dl_buffer *text = &sheet->text;
    dl_buffer_append_string(text, dl_random_below(random, 2) ? "\xEF\xBB\xBF" : "");
    if (dl_random_below(random, 2)) {
        dl_buffer_format(text, "A title%s%s", line_end, line_end);
    }
    dl_buffer_format(text, "number%s%c%sword", space, separator, space);
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t cents = dl_random_below(random, 100000);
        sheet->numbers[row] = cents / 100.0;
        sheet->words[row] = dl_random_below(random, DL_COUNT(WORDS));
        dl_buffer_format(text, "%s%u%c%02u%s%c", line_end, cents / 100, mark, cents % 100, space,
                         separator);
        write_quoted(text, WORDS[sheet->words[row]]);
    }
    dl_buffer_append_string(text, dl_random_below(random, 2) ? line_end : "");
}

static enum dl_status next_few_bytes(struct dl_text *piece, void *payload, struct dl_error *error) {
    (void)error;
    struct dl_text *rest = payload;
    *piece = (struct dl_text){rest->bytes, dl_min(rest->size, 3)};
    *rest = (struct dl_text){rest->bytes + piece->size, rest->size - piece->size};
    return DL_OK;
}

START_TEST(a_table_in_any_dialect_and_any_pieces_reads_back_equal) {
    struct dl_random random = dl_random_seed(9);
    for (int trial = 0; trial < 200; trial++) {
        struct sheet sheet = {.text.limit = 1 << 16};
        write_sheet(&sheet, &random);
        struct dl_text rest = dl_buffer_text(&sheet.text);
        struct dl_profile profile;
        struct dl_table table = {0};
        expect_ok(profile_text(&profile, rest));
        expect_ok(dl_table_create(&table, 2, ROWS, &last_error));
        struct dl_column *words = &table.columns[0];
        struct dl_column *numbers = &table.columns[1];
        words->name = "word";
        words->type = DL_TYPE_CATEGORY;
        numbers->name = "number";
        expect_ok(dl_load_csv(&table, &profile,
                              (struct dl_source){.next = next_few_bytes, .payload = &rest},
                              &last_error));
        dl_table_sort_levels(&table);
        for (size_t row = 0; row < ROWS; row++) {
            ck_assert_double_eq(numbers->values[row], sheet.numbers[row]);
            ck_assert_str_eq(words->levels.labels[(size_t)words->values[row]],
                             WORDS[sheet.words[row]]);
        }
        dl_table_release(&table);
        dl_profile_release(&profile);
        dl_buffer_release(&sheet.text);
    }
}
END_TEST

START_TEST(random_bytes_give_a_profile_or_a_users_error) {
    static const char alphabet[] = "\n\n\r\",,,;\t a1.-%\xC3\xA9";
    struct dl_random random = dl_random_seed(10);
    size_t accepted = 0;
    for (int trial = 0; trial < 3000; trial++) {
        char bytes[24];
        size_t size = dl_random_below(&random, sizeof bytes);
        for (size_t i = 0; i < size; i++) {
            bytes[i] = alphabet[dl_random_below(&random, sizeof alphabet)];
        }
        struct dl_profile profile = {0};
        enum dl_status status = profile_text(&profile, (struct dl_text){bytes, size});
        ck_assert(status == DL_INVALID || (status == DL_OK && profile.rows > 0));
        accepted += status == DL_OK;
        dl_profile_release(&profile);
    }
    ck_assert_uint_gt(accepted, 0);
}
END_TEST

SUITE("reading", a_relay_gives_the_same_cells_and_the_same_first_error_as_reading_by_rows,
      rows_are_ordered_by_their_values_through_ties_and_gaps,
      plain_lines_are_cut_as_libcsv_cuts_them, a_column_takes_the_type_of_its_cells,
      columns_get_distinct_names, lines_are_counted_through_quoted_breaks,
      a_table_in_any_dialect_and_any_pieces_reads_back_equal,
      random_bytes_give_a_profile_or_a_users_error)
