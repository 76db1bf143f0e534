#include "core/table/flow.h"

#include "core/table/json_rows.h"
#include "core/table/limits.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_BYTES = 64 << 10, GZIP_WINDOW = 16 + MAX_WBITS };

static enum dl_status pass_on(const struct dl_flow *flow, const char *bytes, size_t size,
                              struct dl_error *error) {
    return flow->outlet.write((struct dl_text){bytes, size}, flow->outlet.payload, error);
}

struct gunzip {
    struct dl_flow flow;
    z_stream stream;
    bool is_between_members; /* a gzip file may be several, end to end */
};

static enum dl_status fail_gzip(struct dl_error *error, const char *fault) {
    return DL_FAIL(error, DL_INVALID, "damaged_file",
                   "The gzip file is %s. Compress and send it again.", fault);
}

static enum dl_status gunzip_feed(struct dl_flow *flow, struct dl_text piece,
                                  struct dl_error *error) {
    struct gunzip *gunzip = (struct gunzip *)flow;
    z_stream *stream = &gunzip->stream;
    stream->next_in = (const Bytef *)piece.bytes;
    stream->avail_in = (uInt)piece.size;
    for (bool is_full = false; stream->avail_in > 0 || is_full;) {
        char block[BLOCK_BYTES];
        stream->next_out = (Bytef *)block;
        stream->avail_out = sizeof block;
        int result = inflate(stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
            return result == Z_MEM_ERROR ? dl_fail_memory(error) : fail_gzip(error, "damaged");
        }
        if (pass_on(flow, block, sizeof block - stream->avail_out, error) != DL_OK) {
            return error->status;
        }
        gunzip->is_between_members = result == Z_STREAM_END && inflateReset(stream) == Z_OK;
        is_full = stream->avail_out == 0 && result == Z_OK;
    }
    return DL_OK;
}

static enum dl_status gunzip_finish(struct dl_flow *flow, struct dl_error *error) {
    return ((struct gunzip *)flow)->is_between_members ? DL_OK : fail_gzip(error, "cut short");
}

static void gunzip_destroy(struct dl_flow *flow) {
    inflateEnd(&((struct gunzip *)flow)->stream);
    free(flow);
}

enum dl_status dl_flow_gunzip(struct dl_flow **flow, struct dl_outlet outlet,
                              struct dl_error *error) {
    struct gunzip *gunzip = calloc(1, sizeof *gunzip);
    if (!gunzip || inflateInit2(&gunzip->stream, GZIP_WINDOW) != Z_OK) {
        free(gunzip);
        return dl_fail_memory(error);
    }
    gunzip->flow = (struct dl_flow){gunzip_feed, gunzip_finish, gunzip_destroy, outlet};
    *flow = &gunzip->flow;
    return DL_OK;
}

/* For the two stages that hold bytes back. */
struct gathering {
    struct dl_flow flow;
    struct dl_buffer held;
    iconv_t converter; /* NULL for JSON */
};

static void gathering_destroy(struct dl_flow *flow) {
    struct gathering *gathering = (struct gathering *)flow;
    if (gathering->converter) {
        iconv_close(gathering->converter);
    }
    dl_buffer_release(&gathering->held);
    free(flow);
}

static enum dl_status fail_charset(struct dl_error *error) {
    return DL_FAIL(error, DL_INVALID, "wrong_charset",
                   "The table has bytes that are not in the charset given.");
}

static enum dl_status recode_feed(struct dl_flow *flow, struct dl_text piece,
                                  struct dl_error *error) {
    struct gathering *gathering = (struct gathering *)flow;
    struct dl_buffer *held = &gathering->held;
    dl_buffer_append(held, piece.bytes, piece.size);
    enum dl_status status = dl_buffer_check(held, "A piece of the table", error);
    char *rest = held->bytes;
    for (int fault = E2BIG; status == DL_OK && fault == E2BIG;) {
        char block[BLOCK_BYTES];
        char *end = block;
        size_t room = sizeof block;
        fault =
            iconv(gathering->converter, &rest, &held->size, &end, &room) == (size_t)-1 ? errno : 0;
        status = fault == EILSEQ ? fail_charset(error)
                                 : pass_on(flow, block, (size_t)(end - block), error);
    }
    if (status == DL_OK) {
        /* What is left is the start of a character that the next piece ends. */
        memmove(held->bytes, rest, held->size);
    }
    return status;
}

static enum dl_status recode_finish(struct dl_flow *flow, struct dl_error *error) {
    return ((struct gathering *)flow)->held.size == 0 ? DL_OK : fail_charset(error);
}

enum dl_status dl_flow_recode(struct dl_flow **flow, const char *charset, struct dl_outlet outlet,
                              struct dl_error *error) {
    /* After a slash, iconv takes orders such as to drop what it cannot read. */
    iconv_t converter = *charset && !strchr(charset, '/') ? iconv_open("UTF-8", charset) : NULL;
    if (!converter || (intptr_t)converter == -1) {
        return DL_FAIL(
            error, DL_INVALID, "invalid_parameter",
            "There is no charset \"%.40s\". Usual ones are windows-1252, iso-8859-1 and utf-16.",
            charset);
    }
    struct gathering *gathering = malloc(sizeof *gathering);
    if (!gathering) {
        iconv_close(converter);
        return dl_fail_memory(error);
    }
    *gathering = (struct gathering){{recode_feed, recode_finish, gathering_destroy, outlet},
                                    {.limit = SIZE_MAX / 2},
                                    converter};
    *flow = &gathering->flow;
    return DL_OK;
}

static enum dl_status json_feed(struct dl_flow *flow, struct dl_text piece,
                                struct dl_error *error) {
    struct dl_buffer *held = &((struct gathering *)flow)->held;
    dl_buffer_append(held, piece.bytes, piece.size);
    return dl_buffer_check(held, "A table sent as JSON, not CSV,", error);
}

static enum dl_status json_finish(struct dl_flow *flow, struct dl_error *error) {
    json_t *json = NULL;
    json_t *rows = NULL;
    const char *key = NULL;
    struct dl_buffer csv = {.limit = 8 * (size_t)DL_MAX_JSON_BYTES};
    enum dl_status status =
        dl_json_parse(&json, dl_buffer_text(&((struct gathering *)flow)->held), error);
    status = status ? status : dl_json_rows_of(&rows, &key, json, error);
    if (status == DL_OK) {
        status = dl_json_rows_to_csv(&csv, rows, error);
        status = status && key && *error->pointer ? dl_error_at_key(error, key) : status;
        json_decref(rows);
    }
    json_decref(json);
    status = status ? status : pass_on(flow, csv.bytes, csv.size, error);
    dl_buffer_release(&csv);
    return status;
}

enum dl_status dl_flow_json(struct dl_flow **flow, struct dl_outlet outlet,
                            struct dl_error *error) {
    struct gathering *gathering = malloc(sizeof *gathering);
    if (!gathering) {
        return dl_fail_memory(error);
    }
    *gathering = (struct gathering){
        {json_feed, json_finish, gathering_destroy, outlet}, {.limit = DL_MAX_JSON_BYTES}, NULL};
    *flow = &gathering->flow;
    return DL_OK;
}
