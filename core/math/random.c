#include "core/math/random.h"

#include "core/math/simd.h"

static const uint64_t GOLDEN_GAMMA = 0x9E3779B97F4A7C15U;

DL_INLINE uint64_t scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

static uint64_t next(struct dl_random *random) {
    random->state += GOLDEN_GAMMA;
    return scramble(random->state);
}

struct dl_random dl_random_seed(uint64_t seed) {
    return (struct dl_random){scramble(seed + GOLDEN_GAMMA)};
}

struct dl_random dl_random_fork(struct dl_random parent, uint64_t branch) {
    return dl_random_seed(parent.state ^ dl_random_seed(~branch).state);
}

uint32_t dl_random_below(struct dl_random *random, uint32_t bound) {
    return (uint32_t)(__extension__(unsigned __int128) next(random) * bound >> 64);
}

double dl_random_uniform(struct dl_random *random) {
    return ((double)(next(random) >> 12) + 0.5) * 0x1p-52;
}

double dl_random_normal(struct dl_random *random) {
    double radius = sqrt(-2 * log(dl_random_uniform(random)));
    return radius * sin(2 * M_PI * dl_random_uniform(random));
}

DL_VECTORISED void dl_random_normals(struct dl_random *random, float *values, size_t count) {
    /* The state is a counter, so each lane can jump to its own draw. Box-Muller then spends 23 of
     * the draw's bits on the radius and 23 on the angle. */
    uint64_t start = random->state;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = scramble(start + (i + 1) * GOLDEN_GAMMA);
        float for_radius = ((float)(int32_t)(bits >> 41) + 0.5F) * 0x1p-23F;
        float for_angle = ((float)(int32_t)(bits & 0x7FFFFF) + 0.5F) * 0x1p-23F;
        values[i] = sqrtf(-2.0F * logf(for_radius)) * sinf((float)M_PI * (for_angle - 0.5F));
    }
    random->state = start + count * GOLDEN_GAMMA;
}

void dl_random_shuffle(struct dl_random *random, uint32_t *items, size_t count) {
    for (size_t left = count; left > 1; left--) {
        uint32_t pick = dl_random_below(random, (uint32_t)left);
        uint32_t item = items[pick];
        items[pick] = items[left - 1];
        items[left - 1] = item;
    }
}
