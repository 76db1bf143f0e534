#include "core/base/arena.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { VECTOR_ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

/* Small arrays share blocks, except under AddressSanitizer, which must see an overrun of any. */
#if defined(__SANITIZE_ADDRESS__) || defined(__clang__)
enum { MOST_SHARING_BYTES = 0 };
#else
enum { MOST_SHARING_BYTES = 512 };
#endif
enum { SHARED_BLOCK_BYTES = 2048 };

struct dl_arena_block {
    struct dl_arena_block *next;
    char bytes[];
};

/* Huge pages spare a large job most of its page faults, and of its misses on rows in random order.
 */
void *dl_allocate(size_t count, size_t item_size) {
    char *bytes = calloc(count, item_size);
    size_t size = count * item_size;
    if (bytes && size >= 2 * (size_t)HUGE_PAGE) {
        size_t lead = -(uintptr_t)bytes % HUGE_PAGE;
        madvise(bytes + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
    return bytes;
}

static char *allocate(struct dl_arena *arena, size_t count, size_t item_size, size_t spare) {
    size_t size = 0;
    struct dl_arena_block *block = NULL;
    if (!__builtin_mul_overflow(count, item_size, &size) &&
        !__builtin_add_overflow(size, sizeof *block + spare, &size)) {
        block = dl_allocate(1, size);
    }
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

static char *allocate_aligned(struct dl_arena *arena, size_t count, size_t item_size) {
    char *bytes = allocate(arena, count, item_size, VECTOR_ALIGNMENT);
    return bytes ? bytes + VECTOR_ALIGNMENT - (uintptr_t)bytes % VECTOR_ALIGNMENT : NULL;
}

void *dl_arena_array(struct dl_arena *arena, size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size == 0 || size > MOST_SHARING_BYTES) {
        return allocate_aligned(arena, count, item_size);
    }
    size = dl_groups(size, VECTOR_ALIGNMENT) * VECTOR_ALIGNMENT;
    if (size > arena->spare_size) {
        char *block = allocate_aligned(arena, SHARED_BLOCK_BYTES, 1);
        if (!block) {
            return NULL;
        }
        arena->spare = block;
        arena->spare_size = SHARED_BLOCK_BYTES;
    }
    arena->spare_size -= size;
    return arena->spare + arena->spare_size;
}

char *dl_arena_text(struct dl_arena *arena, struct dl_text text) {
    char *copy = allocate(arena, text.size, 1, 1);
    return copy ? memcpy(copy, text.bytes, text.size) : NULL;
}

void dl_arena_release(struct dl_arena *arena) {
    struct dl_arena_block *block = arena->blocks;
    *arena = (struct dl_arena){0};
    while (block) {
        struct dl_arena_block *next = block->next;
        free(block);
        block = next;
    }
}
