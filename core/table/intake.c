/* Bytes pass through up to three stages, each chosen from the first bytes that reach it:
 * gzip; then a statistics package's format, or a charset; then JSON. */
#include "core/table/intake.h"

#include "core/table/json_rows.h"
#include "core/table/profiler.h"
#include "core/table/stat_files.h"

#include <stdlib.h>

enum stage_name { UNPACKING, DECODING, RESHAPING, STAGE_COUNT };
enum { SNIFF_BYTES = 256, MAX_LABELS_BYTES = 8 << 20 };

struct stage {
    struct dl_intake *intake;
    enum stage_name name;
    char head[SNIFF_BYTES];
    size_t bytes; /* that have reached it */
    bool is_chosen;
    struct dl_flow *flow; /* NULL passes the bytes straight on */
};

struct dl_intake {
    struct dl_intake_options options;
    struct stage stages[STAGE_COUNT];
    bool is_derived;
    bool awaits_labels; /* the converter's first line */
    struct dl_buffer labels;
    struct dl_buffer chunk;
    size_t text_bytes;
    struct dl_profiler *profiler; /* made at the first chunk, once the format is known */
};

static enum dl_status fail_size(const struct dl_intake *intake, struct dl_error *error) {
    return DL_FAIL(error, DL_TOO_LARGE, "body_too_large",
                   "Unpacked, the table is larger than the limit of %zu bytes.",
                   intake->options.reading.limits.bytes);
}

static enum dl_status flush_chunk(struct dl_intake *intake, struct dl_error *error) {
    struct dl_text chunk = dl_buffer_text(&intake->chunk);
    const struct dl_outlet *derived = &intake->options.derived;
    intake->chunk.size = 0;
    if (!intake->profiler) {
        intake->profiler = dl_profiler_create(&intake->options.reading);
    }
    if (!intake->profiler) {
        return dl_fail_memory(error);
    }
    if (dl_profiler_feed(intake->profiler, chunk, error) != DL_OK) {
        return error->status;
    }
    return intake->is_derived && chunk.size > 0 ? derived->write(chunk, derived->payload, error)
                                                : DL_OK;
}

static enum dl_status take_text(struct dl_text piece, void *payload, struct dl_error *error) {
    struct dl_intake *intake = payload;
    if (intake->awaits_labels) {
        const char *end = memchr(piece.bytes, '\n', piece.size);
        struct dl_text part =
            dl_text_take(&piece, end ? (size_t)(end + 1 - piece.bytes) : piece.size);
        dl_buffer_append(&intake->labels, part.bytes, part.size);
        intake->awaits_labels = !end;
    }
    intake->text_bytes += piece.size;
    enum dl_status status =
        intake->text_bytes > intake->options.reading.limits.bytes
            ? fail_size(intake, error)
            : dl_buffer_check(&intake->labels, "The set of value labels", error);
    while (status == DL_OK && piece.size > 0) {
        struct dl_text part = dl_text_take(&piece, DL_INTAKE_CHUNK_BYTES - intake->chunk.size);
        dl_buffer_append(&intake->chunk, part.bytes, part.size);
        status = dl_buffer_check(&intake->chunk, "A chunk", error);
        if (status == DL_OK && intake->chunk.size == DL_INTAKE_CHUNK_BYTES) {
            status = flush_chunk(intake, error);
        }
    }
    return status;
}

/* The CSV that we write ourselves needs no guessing at. */
static void expect_our_own_csv(struct dl_intake *intake) {
    struct dl_reading *reading = &intake->options.reading;
    reading->separator = ',';
    reading->header_line = 1;
    reading->decimal = reading->decimal == DL_DECIMAL_UNKNOWN ? DL_DECIMAL_POINT : reading->decimal;
}

static enum dl_status choose_flow(struct stage *stage, struct dl_text head, struct dl_outlet next,
                                  struct dl_error *error) {
    struct dl_intake *intake = stage->intake;
    const char *charset = intake->options.reading.charset;
    const char *format = dl_stat_format_of(head);
    if (stage->name == UNPACKING) {
        return dl_text_strip_prefix(&head, "\x1F\x8B") ? dl_flow_gunzip(&stage->flow, next, error)
                                                       : DL_OK;
    }
    if (stage->name == DECODING && format) {
        intake->awaits_labels = true;
        expect_our_own_csv(intake);
        return dl_flow_convert(&stage->flow, intake->options.converter, format, charset,
                               (struct dl_outlet){take_text, intake}, error);
    }
    if (stage->name == DECODING) {
        if (dl_dialect_refuse_other_formats(head, error) != DL_OK) {
            return error->status;
        }
        bool is_utf8 = !charset || dl_text_is_one_of(dl_text_of(charset),
                                                     (const char *[]){"utf-8", "utf8", NULL});
        return is_utf8 ? DL_OK : dl_flow_recode(&stage->flow, charset, next, error);
    }
    if (head.size > 0 && (intake->options.is_json || dl_looks_like_json(head))) {
        expect_our_own_csv(intake);
        return dl_flow_json(&stage->flow, next, error);
    }
    return DL_OK;
}

static enum dl_status take_bytes(struct dl_text piece, void *payload, struct dl_error *error);

static struct dl_outlet outlet_of(struct stage *stage) {
    return stage->name + 1 < STAGE_COUNT ? (struct dl_outlet){take_bytes, stage + 1}
                                         : (struct dl_outlet){take_text, stage->intake};
}

static enum dl_status forward(struct stage *stage, struct dl_text piece, struct dl_error *error) {
    struct dl_outlet next = outlet_of(stage);
    return stage->flow ? stage->flow->feed(stage->flow, piece, error)
                       : next.write(piece, next.payload, error);
}

static enum dl_status open_stage(struct stage *stage, struct dl_error *error) {
    struct dl_text head = {stage->head, dl_min(stage->bytes, SNIFF_BYTES)};
    stage->is_chosen = true;
    if (choose_flow(stage, head, outlet_of(stage), error) != DL_OK) {
        return error->status;
    }
    stage->intake->is_derived |= stage->flow != NULL;
    return forward(stage, head, error);
}

static enum dl_status take_bytes(struct dl_text piece, void *payload, struct dl_error *error) {
    struct stage *stage = payload;
    size_t sniffed = stage->is_chosen ? 0 : dl_min(piece.size, SNIFF_BYTES - stage->bytes);
    if (sniffed > 0) {
        memcpy(stage->head + stage->bytes, piece.bytes, sniffed);
    }
    stage->bytes += piece.size;
    if (stage->bytes > stage->intake->options.reading.limits.bytes) {
        return fail_size(stage->intake, error);
    }
    if (!stage->is_chosen && stage->bytes >= SNIFF_BYTES && open_stage(stage, error) != DL_OK) {
        return error->status;
    }
    dl_text_take(&piece, sniffed);
    return piece.size > 0 ? forward(stage, piece, error) : DL_OK;
}

struct dl_intake *dl_intake_create(const struct dl_intake_options *options) {
    struct dl_intake *intake = calloc(1, sizeof *intake);
    if (!intake) {
        return NULL;
    }
    intake->options = *options;
    intake->labels.limit = MAX_LABELS_BYTES;
    intake->chunk.limit = DL_INTAKE_CHUNK_BYTES;
    for (enum stage_name name = 0; name < STAGE_COUNT; name++) {
        intake->stages[name] = (struct stage){.intake = intake, .name = name};
    }
    return intake;
}

enum dl_status dl_intake_feed(struct dl_intake *intake, struct dl_text piece,
                              struct dl_error *error) {
    return take_bytes(piece, intake->stages, error);
}

enum dl_status dl_intake_finish(struct dl_profile *profile, struct dl_intake *intake,
                                struct dl_error *error) {
    for (struct stage *stage = intake->stages; stage < intake->stages + STAGE_COUNT; stage++) {
        if ((!stage->is_chosen && open_stage(stage, error)) ||
            (stage->flow && stage->flow->finish(stage->flow, error))) {
            return error->status;
        }
    }
    json_t *codes = NULL;
    bool failed = flush_chunk(intake, error) ||
                  (intake->labels.size > 0 &&
                   dl_json_parse(&codes, dl_buffer_text(&intake->labels), error)) ||
                  dl_profiler_finish(profile, intake->profiler, codes, error);
    json_decref(codes);
    return failed ? error->status : DL_OK;
}

void dl_intake_destroy(struct dl_intake *intake) {
    if (!intake) {
        return;
    }
    for (struct stage *stage = intake->stages; stage < intake->stages + STAGE_COUNT; stage++) {
        if (stage->flow) {
            stage->flow->destroy(stage->flow);
        }
    }
    dl_profiler_destroy(intake->profiler);
    dl_buffer_release(&intake->labels);
    dl_buffer_release(&intake->chunk);
    free(intake);
}
