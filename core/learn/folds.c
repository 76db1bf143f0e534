#include "core/learn/folds.h"

struct dl_folds dl_folds_create(struct dl_arena *arena, size_t count, const uint8_t *arm,
                                const uint32_t *cluster, size_t rows) {
    struct dl_folds folds = {count, rows, dl_arena_array(arena, rows, sizeof *folds.fold)};
    uint8_t *dealt = dl_arena_array(arena, cluster ? rows : 0, sizeof *dealt); /* fold + 1 */
    size_t turns[2] = {0, 0};
    for (size_t row = 0; folds.fold && dealt && row < rows; row++) {
        if (cluster && dealt[cluster[row]]) {
            folds.fold[row] = (uint8_t)(dealt[cluster[row]] - 1);
            continue;
        }
        folds.fold[row] = (uint8_t)(turns[arm[row]]++ % count);
        if (cluster) {
            dealt[cluster[row]] = (uint8_t)(folds.fold[row] + 1);
        }
    }
    return folds;
}

size_t dl_folds_pick(uint32_t *picked, const struct dl_folds *folds, size_t index, bool inside) {
    size_t count = 0;
    for (uint32_t row = 0; row < folds->rows; row++) {
        if ((folds->fold[row] == index) == inside) {
            picked[count++] = row;
        }
    }
    return count;
}
