#include "core/table/sketch.h"

#include <math.h>
#include <stdlib.h>

enum { SLOTS = 8192, MOST_HASHES = 6000, MOST_SAMPLED = 5120 };

static uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9U;
    return bits ^ bits >> 32;
}

static bool is_kept(const struct dl_sketch *sketch, uint64_t hash) {
    return sketch->level == 0 || hash >> (64 - sketch->level) == 0;
}

static size_t slot_of(uint64_t hash) {
    return hash / 2 % SLOTS;
}

static void insert(struct dl_sketch *sketch, uint64_t hash) {
    size_t slot = slot_of(hash);
    while (sketch->hashes[slot] && sketch->hashes[slot] != hash) {
        slot = (slot + 1) % SLOTS;
    }
    sketch->hash_count += !sketch->hashes[slot];
    sketch->hashes[slot] = hash;
}

/* Wegman's adaptive sampling: when the table fills, keep half as many of all possible hashes. */
static void admit(struct dl_sketch *sketch, uint64_t hash) {
    if (!is_kept(sketch, hash)) {
        return;
    }
    insert(sketch, hash | 1); /* 0 marks an empty slot */
    if (sketch->hash_count > MOST_HASHES && sketch->level < 32) {
        uint64_t before[SLOTS];
        memcpy(before, sketch->hashes, sizeof before);
        memset(sketch->hashes, 0, sizeof before);
        sketch->hash_count = 0;
        sketch->level++;
        for (size_t slot = 0; slot < SLOTS; slot++) {
            if (before[slot] && is_kept(sketch, before[slot])) {
                insert(sketch, before[slot]);
            }
        }
    }
}

/* A wide table's hashes are in no cache, and fetching many slots takes hardly longer than one. */
static void admit_waiting(struct dl_sketch *sketch) {
    if (!sketch->hashes && sketch->waiting_count > 0) {
        sketch->hashes = dl_arena_array(&sketch->arena, SLOTS, sizeof *sketch->hashes);
    }
    size_t count = sketch->hashes ? sketch->waiting_count : 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(sketch->hashes + slot_of(sketch->waiting[i]));
    }
    for (size_t i = 0; i < count; i++) {
        admit(sketch, sketch->waiting[i]);
    }
    sketch->waiting_count = 0;
}

static void add_hash(struct dl_sketch *sketch, uint64_t hash) {
    sketch->waiting[sketch->waiting_count] = hash;
    sketch->waiting_count += is_kept(sketch, hash);
    if (sketch->waiting_count == DL_MOST_WAITING_HASHES) {
        admit_waiting(sketch);
    }
}

size_t dl_sketch_distinct(struct dl_sketch *sketch) {
    admit_waiting(sketch);
    return sketch->hash_count << sketch->level;
}

void dl_sketch_add_word(struct dl_sketch *sketch, struct dl_text word) {
    uint64_t hash = word.size;
    for (size_t i = 0; i < word.size; i++) {
        hash = (hash ^ (unsigned char)word.bytes[i]) * 0x100000001B3U;
    }
    add_hash(sketch, mixed(hash));
}

/* The pick within each run is random, so that no period in the rows can bias the sample. */
static void add_to_sample(struct dl_sketch *sketch, const double values[2]) {
    if (!sketch->sample) {
        sketch->sample = dl_arena_array(&sketch->arena, MOST_SAMPLED, sizeof *sketch->sample);
    }
    if (!sketch->sample) {
        return;
    }
    memcpy(sketch->sample[sketch->sample_count++], values, sizeof *sketch->sample);
    if (sketch->sample_count == MOST_SAMPLED) {
        sketch->sample_count /= 2;
        sketch->halvings++;
        for (size_t i = 0; i < sketch->sample_count; i++) {
            memmove(sketch->sample[i], sketch->sample[2 * i + dl_random_below(&sketch->random, 2)],
                    sizeof *sketch->sample);
        }
    }
    sketch->next_pick = (sketch->sample_count << sketch->halvings) +
                        dl_random_below(&sketch->random, 1U << sketch->halvings);
}

void dl_sketch_add_number(struct dl_sketch *sketch, const struct dl_readings *readings) {
    const double *values = readings->value;
    for (size_t i = 0; i < 2; i++) {
        sketch->low[i] = sketch->seen == 0 ? INFINITY : sketch->low[i];
        sketch->high[i] = sketch->seen == 0 ? -INFINITY : sketch->high[i];
        sketch->low[i] = values[i] < sketch->low[i] ? values[i] : sketch->low[i];
        sketch->high[i] = values[i] > sketch->high[i] ? values[i] : sketch->high[i];
    }
    uint64_t bits = 0;
    memcpy(&bits, &values[isnan(values[0]) != 0], sizeof bits);
    add_hash(sketch, mixed(bits + 1));
    if (sketch->seen++ == sketch->next_pick) {
        add_to_sample(sketch, values);
    }
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void dl_sketch_quantiles(double quantiles[DL_QUANTILE_COUNT], struct dl_sketch *sketch,
                         size_t reading) {
    double *sorted = (double *)sketch->sample;
    size_t count = 0;
    for (size_t i = 0; i < sketch->sample_count; i++) {
        sorted[count] = sorted[2 * i + reading];
        count += isnan(sorted[count]) ? 0 : 1;
    }
    for (size_t i = 0; i < DL_QUANTILE_COUNT; i++) {
        quantiles[i] = NAN;
    }
    if (count == 0) {
        return;
    }
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    for (size_t i = 1; i + 1 < DL_QUANTILE_COUNT; i++) { /* interpolated, as in R and pandas */
        double place = DL_QUANTILES[i] * (double)(count - 1);
        size_t below = (size_t)place;
        quantiles[i] = sorted[below] + (place - (double)below) *
                                           (sorted[dl_min(below + 1, count - 1)] - sorted[below]);
    }
    quantiles[0] = sketch->low[reading];
    quantiles[DL_QUANTILE_COUNT - 1] = sketch->high[reading];
}
