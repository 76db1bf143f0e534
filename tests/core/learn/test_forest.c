/* The honest forest, on a lever that is random and a slope that is known. */
#include "core/learn/forest/tree.h"
#include "tests/core/support.h"

#include <float.h>

enum { ROWS = 600, WIDTH = 2 };

struct world {
    float inputs[WIDTH][ROWS];
    const float *columns[WIDTH];
    float lever[ROWS];
    float target[ROWS];
    struct dl_sample sample;
    struct dl_forest_plan plan;
    float slopes[ROWS];
    float errors[ROWS];
};

/* The inputs are the same for every seed. The slope is `step` where the first is above 0. */
static void draw(struct world *world, uint64_t seed, double step, size_t trees) {
    struct dl_random fixed = dl_random_seed(0);
    struct dl_random random = dl_random_seed(seed);
    for (size_t j = 0; j < WIDTH; j++) {
        dl_random_normals(&fixed, world->inputs[j], ROWS);
        world->columns[j] = world->inputs[j];
    }
    for (size_t i = 0; i < ROWS; i++) {
        world->lever[i] = (float)dl_random_below(&random, 2) - 0.5F;
        world->target[i] =
            (float)(world->lever[i] * step * (world->inputs[0][i] > 0) + dl_random_normal(&random));
    }
    world->sample =
        (struct dl_sample){.frame = {.rows = ROWS, .width = WIDTH, .columns = world->columns},
                           .target = world->target};
    world->plan = (struct dl_forest_plan){.trees = trees, .min_leaf = 5, .random = random};
}

static void estimate(struct world *world, size_t rows, bool out_of_bag) {
    struct dl_tensors tensors = {0};
    struct dl_arena arena = {0};
    const void *forest = NULL;
    expect_ok(dl_honest_forest_grow(&tensors, &world->plan, &world->sample, world->lever, NULL,
                                    &last_error));
    expect_ok(dl_honest_forest_open(&forest, &arena, &tensors, WIDTH, &last_error));
    expect_ok(dl_honest_forest_predict(world->slopes, out_of_bag ? NULL : world->errors, &arena,
                                       forest, &world->sample.frame, 0, rows,
                                       out_of_bag ? &world->plan : NULL, &last_error));
    dl_arena_release(&arena);
    dl_tensors_release(&tensors);
}

START_TEST(a_step_in_the_slope_is_found) {
    static struct world world;
    draw(&world, 1, 5, 200);
    estimate(&world, ROWS, true);
    double squares = 0;
    for (size_t i = 0; i < ROWS; i++) {
        squares += pow(world.slopes[i] - 5.0 * (world.inputs[0][i] > 0), 2);
    }
    ck_assert_double_lt(sqrt(squares / ROWS), 0.8); /* a constant would be off by 2.5 */
}
END_TEST

START_TEST(the_variance_is_that_of_repeated_samples) {
    enum { SAMPLES = 20, POINTS = 100 };
    static struct world world;
    double actual = 0;
    double claimed = 0;
    for (uint64_t seed = 1; seed <= SAMPLES; seed++) {
        draw(&world, seed, 0, 600);
        estimate(&world, POINTS, false);
        for (size_t i = 0; i < POINTS; i++) {
            actual += world.slopes[i] * world.slopes[i];
            claimed += world.errors[i] * world.errors[i];
        }
    }
    /* Half-samples err on the wide side. */
    ck_assert_double_gt(claimed, 0.9 * actual);
    ck_assert_double_lt(claimed, 2.5 * actual);
}
END_TEST

START_TEST(out_of_bag_a_cluster_has_no_say_in_its_own_slopes) {
    static struct world world;
    static uint32_t cluster[ROWS];
    float before[ROWS];
    for (uint32_t i = 0; i < ROWS; i++) {
        cluster[i] = i / 3;
    }
    draw(&world, 1, 1, 100);
    world.plan.cluster = cluster;
    estimate(&world, ROWS, true);
    memcpy(before, world.slopes, sizeof before);
    world.target[1] += 100;
    estimate(&world, ROWS, true);
    for (size_t i = 0; i < 6; i++) {
        ck_assert((world.slopes[i] == before[i]) == (i < 3));
    }
}
END_TEST

START_TEST(edges_rise_and_set_rare_values_apart) {
    enum { MANY = 4000 };
    struct dl_random random = dl_random_seed(1);
    for (uint32_t trial = 0; trial < 200; trial++) {
        float values[MANY];
        float edges[DL_EDGES];
        size_t count = 2 + dl_random_below(&random, MANY - 1);
        for (size_t i = 0; i < count; i++) {
            values[i] = (float)dl_random_below(&random, 1 + trial);
        }
        dl_find_edges(edges, values, count);
        for (size_t k = 1; k < DL_EDGES; k++) {
            ck_assert(edges[k - 1] < edges[k] || edges[k] == FLT_MAX);
        }
        memset(values, 0, sizeof values);
        values[count - 1] = trial % 2 ? 1 : -1;
        dl_find_edges(edges, values, count);
        uint8_t bins[MANY];
        dl_bin(bins, values, count, edges);
        ck_assert_uint_ne(bins[0], bins[count - 1]);
    }
}
END_TEST

SUITE("forest", a_step_in_the_slope_is_found, the_variance_is_that_of_repeated_samples,
      out_of_bag_a_cluster_has_no_say_in_its_own_slopes, edges_rise_and_set_rare_values_apart)
