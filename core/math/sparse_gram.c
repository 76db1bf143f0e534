#include "core/math/sparse_gram.h"

#include "core/math/linear.h"
#include "core/math/simd.h"

#include <string.h>

/* With more nonzeros than this, OpenBLAS multiplies a vector faster than we can skip its zeros. */
enum { MOST_NONZEROS = DL_GRAM_BLOCK / 8 };
/* With fewer vectors than this, or under a quarter of them sparse, there is too little to save. */
enum { LEAST_SIZE = 24 };
enum { WORD = 64, WORDS = DL_GRAM_BLOCK / WORD };

/* The nonzeros of the sparse vectors are chained by their place in the block. */
struct nonzero {
    double value;
    size_t vector;
    const struct nonzero *earlier;
};

struct dl_gram_room {
    size_t size;
    uint64_t (*masks)[WORDS]; /* [size]: a bit for each nonzero */
    size_t *dense;            /* [dense_count], rising: which vectors */
    size_t *sparse;           /* [size - dense_count], rising */
    size_t dense_count;
    double *across;           /* [DL_GRAM_BLOCK][dense_count]: the dense vectors, transposed */
    double *products;         /* [dense_count][dense_count] */
    struct nonzero *nonzeros; /* [size * MOST_NONZEROS] */
};

static size_t most_dense(size_t size) {
    return size - size / 4;
}

struct dl_gram_room *dl_gram_room_create(struct dl_arena *arena, size_t size) {
    struct dl_gram_room *room = dl_arena_array(arena, 1, sizeof *room);
    if (!room) {
        return NULL;
    }
    room->size = size;
    if (size >= LEAST_SIZE) {
        size_t dense = most_dense(size);
        room->masks = dl_arena_array(arena, size, sizeof *room->masks);
        room->dense = dl_arena_array(arena, size, sizeof *room->dense);
        room->sparse = dl_arena_array(arena, size, sizeof *room->sparse);
        room->across = dl_arena_array(arena, DL_GRAM_BLOCK * dense, sizeof *room->across);
        room->products = dl_arena_array(arena, dense * dense, sizeof *room->products);
        room->nonzeros = dl_arena_array(arena, size * MOST_NONZEROS, sizeof *room->nonzeros);
    }
    return room;
}

/* Sorts the vectors into dense and sparse. Gives up, with false, once too many are dense. */
DL_VECTORISED static bool separate(struct dl_gram_room *room, const double *vectors, size_t count) {
    room->dense_count = 0;
    for (size_t t = 0; t < room->size; t++, vectors += DL_GRAM_BLOCK) {
        int nonzeros = 0;
        for (size_t word = 0; word < WORDS; word++) {
            size_t first = word * WORD;
            size_t n = dl_min(count - dl_min(first, count), WORD);
            uint64_t mask = 0;
#pragma omp simd reduction(| : mask)
            for (size_t i = 0; i < n; i++) {
                mask |= (uint64_t)(vectors[first + i] != 0) << i;
            }
            room->masks[t][word] = mask;
            nonzeros += __builtin_popcountll(mask);
        }
        if (nonzeros <= MOST_NONZEROS) {
            room->sparse[t - room->dense_count] = t;
        } else if (room->dense_count < most_dense(room->size)) {
            room->dense[room->dense_count++] = t;
        } else {
            return false;
        }
    }
    return true;
}

/* Adds every product in which a sparse vector has a part. */
DL_VECTORISED static void add_sparse(double *gram, const double *vectors,
                                     const struct dl_gram_room *room) {
    size_t size = room->size;
    size_t dense_count = room->dense_count;
    const struct nonzero *latest[DL_GRAM_BLOCK] = {0};
    struct nonzero *next = room->nonzeros;
    double *with_dense = room->products;
    for (size_t s = 0; s < size - dense_count; s++) {
        size_t t = room->sparse[s];
        memset(with_dense, 0, dense_count * sizeof *with_dense);
        for (size_t word = 0; word < WORDS; word++) {
            for (uint64_t mask = room->masks[t][word]; mask != 0; mask &= mask - 1) {
                size_t i = word * WORD + (size_t)__builtin_ctzll(mask);
                double value = vectors[t * DL_GRAM_BLOCK + i];
                *next = (struct nonzero){value, t, latest[i]};
                latest[i] = next++;
                for (const struct nonzero *other = latest[i]; other; other = other->earlier) {
                    gram[t * size + other->vector] += value * other->value;
                }
                const double *across = room->across + i * dense_count;
#pragma omp simd
                for (size_t d = 0; d < dense_count; d++) {
                    with_dense[d] += value * across[d];
                }
            }
        }
        for (size_t d = 0; d < dense_count; d++) {
            gram[dl_max(t, room->dense[d]) * size + dl_min(t, room->dense[d])] += with_dense[d];
        }
    }
}

/* Moves the dense vectors to the front, and adds their products. */
static void add_dense(double *gram, double *vectors, size_t count,
                      const struct dl_gram_room *room) {
    size_t dense_count = room->dense_count;
    for (size_t d = 0; d < dense_count; d++) {
        memmove(vectors + d * DL_GRAM_BLOCK, vectors + room->dense[d] * DL_GRAM_BLOCK,
                count * sizeof *vectors);
    }
    memset(room->products, 0, dense_count * dense_count * sizeof *room->products);
    dl_gram_add(room->products, vectors, dense_count, count, DL_GRAM_BLOCK);
    for (size_t d = 0; d < dense_count; d++) {
        for (size_t e = 0; e <= d; e++) {
            gram[room->dense[d] * room->size + room->dense[e]] +=
                room->products[d * dense_count + e];
        }
    }
}

void dl_sparse_gram_add(double *gram, double *vectors, size_t count, struct dl_gram_room *room) {
    /* Every vector of a very short block would pass for sparse. */
    if (room->size < LEAST_SIZE || count < DL_GRAM_BLOCK / 2 || !separate(room, vectors, count)) {
        dl_gram_add(gram, vectors, room->size, count, DL_GRAM_BLOCK);
        return;
    }
    for (size_t d = 0; d < room->dense_count; d++) {
        for (size_t i = 0; i < count; i++) {
            room->across[i * room->dense_count + d] = vectors[room->dense[d] * DL_GRAM_BLOCK + i];
        }
    }
    add_sparse(gram, vectors, room);
    if (room->dense_count > 0) {
        add_dense(gram, vectors, count, room);
    }
}
