#include "core/table/relay.h"

#include <stdlib.h>

/* A smaller batch is not worth a thread. Larger pieces are cut, to keep the batches small. */
enum { THREADED_BYTES = 256 << 10, STEP_BYTES = 1 << 20, MAX_BATCH_BYTES = 128 << 20 };
enum { TILE_ROWS = 128, GROUPS_PER_CORE = 3, MOST_GROUPS = 24 };

struct place {
    uint32_t start; /* among the batch's bytes */
    uint32_t size;
};

struct entry {
    size_t line;
    uint32_t first_place;
    uint32_t count; /* without the empty cells at its end */
};

/* On cache lines of its own, since one is filled while the other is read. */
struct batch {
    struct dl_buffer entries;
    struct dl_buffer places;
    struct dl_buffer bytes;
    size_t first_row;
    char gap[64];
};

struct fault {
    size_t row; /* of the batch; past its last if there is none */
    struct dl_error error;
};

struct dl_relay {
    struct dl_csv *csv;
    struct dl_cell_sink sink;
    struct dl_source source; /* zeroed once it has ended */
    struct dl_text unread;
    struct dl_error split_error; /* it waits until the cells before it have been taken */
    struct batch filling;
    struct batch filled;
    size_t group_count;
    struct fault faults[MOST_GROUPS];
};

static size_t rows_in(const struct batch *batch) {
    return batch->entries.size / sizeof(struct entry);
}

static enum dl_status take_header(const struct dl_record *header, void *payload,
                                  struct dl_error *error) {
    struct dl_cell_sink *sink = &((struct dl_relay *)payload)->sink;
    sink->column_count = sink->positions ? sink->column_count : header->count;
    return sink->header ? sink->header(header, sink->payload, error) : DL_OK;
}

static enum dl_status take_row(const struct dl_record *row, void *payload, struct dl_error *error) {
    struct batch *batch = &((struct dl_relay *)payload)->filling;
    const struct dl_text *cells = row->cells;
    size_t count = dl_record_used_width(row);
    size_t first = 0;
    while (first < count && cells[first].size == 0) {
        first++;
    }
    struct entry entry = {row->line, (uint32_t)(batch->places.size / sizeof(struct place)),
                          (uint32_t)count};
    struct place *places =
        (struct place *)dl_buffer_reserve(&batch->places, count * sizeof *places);
    for (size_t i = 0; places && i < count; i++) {
        size_t offset = cells[i].size ? (size_t)(cells[i].bytes - cells[first].bytes) : 0;
        places[i] = (struct place){(uint32_t)(batch->bytes.size + offset), (uint32_t)cells[i].size};
    }
    if (places && count > 0) {
        struct place last = places[count - 1];
        batch->places.size += count * sizeof *places;
        dl_buffer_append(&batch->bytes, cells[first].bytes,
                         last.start + last.size - batch->bytes.size);
    }
    if (!places || batch->bytes.status != DL_OK) {
        return dl_fail_memory(error);
    }
    dl_buffer_append(&batch->entries, &entry, sizeof entry);
    return dl_buffer_check(&batch->entries, "A batch of rows", error);
}

static void deliver(struct dl_relay *relay, size_t group) {
    const struct dl_cell_sink sink = relay->sink;
    const struct batch batch = relay->filled;
    const struct entry *entries = (const struct entry *)batch.entries.bytes;
    const struct place *places = (const struct place *)batch.places.bytes;
    const char *bytes = dl_buffer_text(&batch.bytes).bytes;
    size_t first_column = group * sink.column_count / relay->group_count;
    size_t end_column = (group + 1) * sink.column_count / relay->group_count;
    size_t end = rows_in(&batch); /* a fault moves it back, so that only earlier ones follow */
    for (size_t first = 0; first < end; first += TILE_ROWS) {
        for (size_t column = first_column; column < end_column; column++) {
            size_t position = sink.positions ? sink.positions[column] : column;
            for (size_t row = first; row < dl_min(first + TILE_ROWS, end); row++) {
                const struct entry *entry = &entries[row];
                struct place place = position < entry->count ? places[entry->first_place + position]
                                                             : (struct place){0, 0};
                struct dl_cell cell = {
                    {bytes + place.start, place.size}, column, batch.first_row + row, entry->line};
                if (sink.cell(&cell, sink.payload, &relay->faults[group].error) != DL_OK) {
                    end = row;
                }
            }
        }
    }
    relay->faults[group].row = end;
}

static void split(struct dl_relay *relay) {
    struct dl_source *source = &relay->source;
    if (relay->unread.size == 0 && source->next) {
        if (source->next(&relay->unread, source->payload, &relay->split_error) != DL_OK) {
            return;
        }
        source->next = relay->unread.size > 0 ? source->next : NULL;
    }
    if (relay->unread.size > 0) {
        dl_csv_feed(relay->csv, dl_text_take(&relay->unread, STEP_BYTES), &relay->split_error);
    }
}

/* Splitting is the longest task, so it goes first. */
static enum dl_status split_or_deliver(size_t index, void *payload, struct dl_error *error) {
    (void)error;
    struct dl_relay *relay = payload;
    if (index > 0) {
        deliver(relay, index - 1);
    } else if (relay->split_error.status == DL_OK) {
        split(relay);
    }
    return DL_OK;
}

/* Delivers what was split before, and meanwhile splits a little more. */
static enum dl_status step(struct dl_relay *relay, struct dl_error *error) {
    struct batch spent = relay->filled;
    spent.entries.size = spent.places.size = spent.bytes.size = 0;
    spent.first_row = relay->filling.first_row + rows_in(&relay->filling);
    relay->filled = relay->filling;
    relay->filling = spent;

    size_t rows = rows_in(&relay->filled);
    struct dl_cores *cores = relay->filled.bytes.size >= THREADED_BYTES ? relay->sink.cores : NULL;
    size_t groups = cores && cores->total > 1 ? GROUPS_PER_CORE * (size_t)cores->total : 1;
    relay->group_count = rows ? dl_min(dl_min(groups, MOST_GROUPS), relay->sink.column_count) : 0;
    dl_parallel_for(cores, 1 + relay->group_count, split_or_deliver, relay, error);
    const struct fault *earliest = &(struct fault){.row = rows};
    for (size_t group = 0; group < relay->group_count; group++) {
        earliest = relay->faults[group].row < earliest->row ? &relay->faults[group] : earliest;
    }
    return earliest->row < rows ? (*error = earliest->error).status : DL_OK;
}

/* Delivers all that was split, and then reports any fault in the splitting. */
static enum dl_status catch_up(struct dl_relay *relay, struct dl_error *error) {
    if (step(relay, error) != DL_OK) {
        return error->status;
    }
    return relay->split_error.status ? (*error = relay->split_error).status : DL_OK;
}

struct dl_relay *dl_relay_create(const struct dl_dialect *dialect, const struct dl_limits *limits,
                                 struct dl_cell_sink sink) {
    struct dl_relay *relay = malloc(sizeof *relay);
    struct dl_csv *csv =
        dl_csv_create(dialect, limits, (struct dl_row_sink){take_header, take_row, relay});
    if (!relay || !csv) {
        free(relay);
        dl_csv_destroy(csv);
        return NULL;
    }
    struct dl_buffer empty = {.limit = MAX_BATCH_BYTES};
    struct batch batch = {.entries = empty, .places = empty, .bytes = empty};
    *relay = (struct dl_relay){.csv = csv, .sink = sink, .filling = batch, .filled = batch};
    return relay;
}

enum dl_status dl_relay_feed(struct dl_relay *relay, struct dl_text piece, struct dl_error *error) {
    relay->unread = piece;
    while (relay->unread.size > 0 || relay->source.next) {
        if (step(relay, error) != DL_OK) {
            return error->status;
        }
        if (relay->split_error.status != DL_OK) {
            return catch_up(relay, error);
        }
    }
    return DL_OK;
}

enum dl_status dl_relay_finish(struct dl_relay *relay, struct dl_error *error) {
    dl_csv_finish(relay->csv, &relay->split_error);
    return catch_up(relay, error);
}

enum dl_status dl_relay_drain(struct dl_relay *relay, struct dl_source source,
                              struct dl_error *error) {
    relay->source = source;
    return dl_relay_feed(relay, dl_text_of(""), error) ? error->status
                                                       : dl_relay_finish(relay, error);
}

struct dl_csv_counts dl_relay_counts(const struct dl_relay *relay) {
    return dl_csv_counts(relay->csv);
}

static void release_batch(struct batch *batch) {
    dl_buffer_release(&batch->entries);
    dl_buffer_release(&batch->places);
    dl_buffer_release(&batch->bytes);
}

void dl_relay_destroy(struct dl_relay *relay) {
    if (relay) {
        dl_csv_destroy(relay->csv);
        release_batch(&relay->filling);
        release_batch(&relay->filled);
        free(relay);
    }
}
