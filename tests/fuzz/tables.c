/* Takes a file in and loads it, once whole and once in pieces, and requires the same table of both.
 *
 * An input is a struct controls, a line for `missing`, a line for `types`, and then the file. */
#include "core/table/intake.h"
#include "core/table/load.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { MOST_BYTES = 1 << 18, BATCH_ROWS = 3, BYTE_ORDER_MARK_BYTES = 3 };
enum { COMPRESS = 1, SAY_JSON = 2, NARROW_LIMITS = 4 };

/* All zeros say nothing of the file. */
struct controls {
    uint8_t switches;
    char separator;
    uint8_t header_line;
    uint8_t decimal;
    uint8_t date_order;
    uint8_t charset;
    uint8_t piece_size; /* less one */
};

struct pieces {
    struct dl_text rest;
    size_t size;
    char *lent;
};

struct taken {
    enum dl_status status;
    struct dl_profile profile;
    struct dl_buffer derived;
};

/* Each piece is an allocation of its own, so that reading past it, or keeping it, is caught. */
static enum dl_status next_piece(struct dl_text *piece, void *payload, struct dl_error *error) {
    (void)error;
    struct pieces *pieces = payload;
    size_t size = dl_min(pieces->size, pieces->rest.size);
    free(pieces->lent);
    pieces->lent = malloc(dl_max(size, 1));
    *piece = (struct dl_text){memcpy(pieces->lent, pieces->rest.bytes, size), size};
    pieces->rest = (struct dl_text){pieces->rest.bytes + size, pieces->rest.size - size};
    return DL_OK;
}

static enum dl_status keep_derived(struct dl_text piece, void *payload, struct dl_error *error) {
    dl_buffer_append(payload, piece.bytes, piece.size);
    return dl_buffer_check(payload, "The table", error);
}

/* No mutation would get past gzip's checksum, so the file is compressed after it is mutated. */
static void append_gzip(struct dl_buffer *packed, struct dl_text file) {
    z_stream stream = {.next_in = (const Bytef *)file.bytes, .avail_in = (uInt)file.size};
    REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, file.size);
    stream.next_out = (Bytef *)dl_buffer_reserve(packed, stream.avail_out);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    packed->size = stream.total_out;
    deflateEnd(&stream);
}

static struct dl_intake_options options_of(struct controls controls, const char *missing,
                                           const char *types) {
    static const char *const charsets[] = {NULL,     "utf-8",     "windows-1252", "utf-16",
                                           "utf-32", "shift_jis", "iso-2022-jp",  "none"};
    static const enum dl_decimal marks[] = {DL_DECIMAL_UNKNOWN, DL_DECIMAL_POINT, DL_DECIMAL_COMMA};
    static const enum dl_date_order orders[] = {DL_ORDER_UNKNOWN, DL_MONTH_FIRST, DL_DAY_FIRST};
    static const struct dl_limits narrow = {600, 8, 6, 24, 3};
    static const struct dl_limits wide = {MOST_BYTES, DL_MAX_ROWS, 300, 1024, 40};
    return (struct dl_intake_options){
        .reading = {.separator =
                        (char)(dl_can_separate(controls.separator) ? controls.separator : 0),
                    .header_line = controls.header_line % 4,
                    .decimal = marks[controls.decimal % DL_COUNT(marks)],
                    .date_order = orders[controls.date_order % DL_COUNT(orders)],
                    .missing = *missing ? missing : NULL,
                    .types = *types ? types : NULL,
                    .charset = charsets[controls.charset % DL_COUNT(charsets)],
                    .limits = controls.switches & NARROW_LIMITS ? narrow : wide},
        .is_json = controls.switches & SAY_JSON,
        /* Statistics packages' files are ReadStat's to parse, in another process. */
        .converter = {"/bin/false", "."}};
}

static void take_in(struct taken *taken, struct dl_intake_options options, struct pieces pieces) {
    struct dl_error error;
    *taken = (struct taken){.derived.limit = MOST_BYTES};
    options.derived = (struct dl_outlet){keep_derived, &taken->derived};
    struct dl_intake *intake = dl_intake_create(&options);
    while (taken->status == DL_OK && pieces.rest.size > 0) {
        struct dl_text piece;
        next_piece(&piece, &pieces, &error);
        taken->status = dl_intake_feed(intake, piece, &error);
    }
    free(pieces.lent);
    if (taken->status == DL_OK) {
        taken->status = dl_intake_finish(&taken->profile, intake, &error);
    }
    if (taken->status != DL_OK) {
        fuzz_require_refusal(&error);
    }
    dl_intake_destroy(intake);
}

static enum dl_status compare_batch(const struct dl_table *batch, size_t first, size_t count,
                                    void *payload, struct dl_error *error) {
    (void)error;
    const struct dl_table *whole = payload;
    REQUIRE(first + count <= whole->rows);
    for (size_t i = 0; i < batch->column_count; i++) {
        for (size_t row = 0; row < count; row++) {
            double value = batch->columns[i].values[row];
            double expected = whole->columns[i].values[first + row];
            REQUIRE(!isinf(value) && !isnan(value) == !isnan(expected));
            REQUIRE(isnan(value) ||
                    (batch->columns[i].type == DL_TYPE_TEXT
                         ? strcmp(dl_column_text(&batch->columns[i], row),
                                  dl_column_text(&whole->columns[i], first + row)) == 0
                         : value == expected));
        }
    }
    return DL_OK;
}

/* With `whole`, loads a few rows at a time and compares them with it. */
static enum dl_status load(struct dl_table *table, const struct dl_profile *profile,
                           struct pieces pieces, struct dl_table *whole) {
    struct dl_error error;
    REQUIRE(dl_table_create(table, profile->column_count, whole ? BATCH_ROWS : profile->rows,
                            &error) == DL_OK);
    for (size_t i = 0; i < profile->column_count; i++) {
        table->columns[i].name = profile->columns[i].name;
        table->columns[i].type = profile->columns[i].type;
    }
    struct dl_source source = {.next = next_piece, .payload = &pieces};
    enum dl_status status =
        whole ? dl_load_batches(table, profile, source, compare_batch, whole, &error)
              : dl_load_csv(table, profile, source, &error);
    free(pieces.lent);
    if (status != DL_OK) {
        fuzz_require_refusal(&error);
    }
    return status;
}

/* As a job does, from the profile's stored form. */
static void load_both_ways(json_t *stored, struct dl_text text, size_t piece_size) {
    struct dl_error error;
    struct dl_profile profile = {0};
    struct dl_table whole = {0};
    struct dl_table batch = {0};
    REQUIRE(dl_profile_from_json(&profile, stored, &error) == DL_OK);
    if (load(&whole, &profile, (struct pieces){text, SIZE_MAX, NULL}, NULL) == DL_OK) {
        REQUIRE(load(&batch, &profile, (struct pieces){text, piece_size, NULL}, &whole) == DL_OK);
    }
    dl_table_release(&batch);
    dl_table_release(&whole);
    dl_profile_release(&profile);
}

static void read_both_ways(struct dl_intake_options options, struct dl_text file,
                           size_t piece_size) {
    struct taken ways[2];
    take_in(&ways[0], options, (struct pieces){file, SIZE_MAX, NULL});
    take_in(&ways[1], options, (struct pieces){file, piece_size, NULL});
    REQUIRE((ways[0].status == DL_OK) == (ways[1].status == DL_OK));
    if (ways[0].status == DL_OK) {
        json_t *stored = dl_profile_to_json(&ways[0].profile);
        json_t *other = dl_profile_to_json(&ways[1].profile);
        REQUIRE(stored && json_equal(stored, other));
        load_both_ways(stored, ways[1].derived.size ? dl_buffer_text(&ways[1].derived) : file,
                       dl_max(piece_size, BYTE_ORDER_MARK_BYTES));
        json_decref(stored);
        json_decref(other);
    }
    for (size_t i = 0; i < DL_COUNT(ways); i++) {
        dl_profile_release(&ways[i].profile);
        dl_buffer_release(&ways[i].derived);
    }
}

static char *take_line(struct dl_text *text) {
    struct dl_text line = fuzz_take_until(text, "\n");
    return strndup(line.bytes, line.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct controls controls;
    if (size < sizeof controls) {
        return 0;
    }
    memcpy(&controls, data, sizeof controls);
    struct dl_text file = {(const char *)data + sizeof controls, size - sizeof controls};
    char *missing = take_line(&file);
    char *types = take_line(&file);
    struct dl_buffer packed = {.limit = MOST_BYTES};
    if (controls.switches & COMPRESS) {
        append_gzip(&packed, file);
        file = dl_buffer_text(&packed);
    }
    read_both_ways(options_of(controls, missing, types), file, controls.piece_size + 1U);
    dl_buffer_release(&packed);
    free(missing);
    free(types);
    return 0;
}
