#include "core/report/parts.h"

#include "core/math/linear.h"

static bool is_from(const struct dl_field *field, const int32_t *features, int32_t input) {
    return input != DL_NO_INPUT && (size_t)features[input] >= field->offset &&
           (size_t)features[input] < field->offset + field->width + field->has_missing;
}

/* `information` is [size][size], for the terms own[size]. */
static struct dl_unique_part part_of(const double *information, const size_t *own, size_t size,
                                     const struct dl_glm *glm, const double *covariance) {
    struct dl_unique_part part = {(double)size, 0, covariance ? 0 : (double)size};
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j <= i; j++) {
            double entry = (j < i ? 2 : 1) * information[i * size + j];
            part.explained +=
                entry * glm->terms[own[i]].coefficient * glm->terms[own[j]].coefficient;
            part.by_chance += covariance ? entry * covariance[own[i] * glm->count + own[j]] : 0;
        }
    }
    return part;
}

enum dl_status dl_unique_parts(struct dl_unique_part *parts, struct dl_arena *arena,
                               const struct dl_glm *glm, const struct dl_glm_summary *summary,
                               const double *covariance, const int32_t *features,
                               const struct dl_schema *schema, struct dl_error *error) {
    size_t count = glm->count;
    double *inverse = dl_arena_array(arena, count * count, sizeof *inverse);
    double *block = dl_arena_array(arena, count * count, sizeof *block);
    size_t *own = dl_arena_array(arena, count, sizeof *own);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    dl_cholesky_invert(memcpy(inverse, summary->factor, count * count * sizeof *inverse), count);
    for (size_t f = 0; f < schema->field_count; f++) {
        size_t size = 0;
        for (size_t t = 0; t < count; t++) {
            if (is_from(&schema->fields[f], features, glm->terms[t].input) ||
                is_from(&schema->fields[f], features, glm->terms[t].partner)) {
                own[size++] = t;
            }
        }
        for (size_t at = 0; at < size * size; at++) {
            block[at] = inverse[own[at / size] * count + own[at % size]];
        }
        parts[f] = (struct dl_unique_part){0};
        if (size == 0 || !dl_cholesky(block, size)) {
            continue;
        }
        /* Its inverse is the information in these terms that the others do not have. */
        dl_cholesky_invert(block, size);
        parts[f] = part_of(block, own, size, glm, covariance);
    }
    return DL_OK;
}
