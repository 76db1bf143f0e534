#include "core/math/vector.h"
#include "core/methods/doubly_robust.h"
#include "tests/core/support.h"

enum { ROWS = 20000 };

/* One covariate x of 0 or 1. The chance of treatment is 0.2 or 0.7, and the effect is 1 or 3. */
struct world {
    uint8_t arm[ROWS];
    float outcome[ROWS];
    float outcomes[2][ROWS];
    float propensity[ROWS];
    float constant[ROWS];

    struct dl_study study;
};

static struct world *draw_world(struct dl_arena *arena) {
    struct dl_random random = dl_random_seed(25);
    struct world *world = dl_arena_array(arena, 1, sizeof *world);
    world->study = (struct dl_study){.rows = ROWS, .arm = world->arm, .outcome = world->outcome};
    for (size_t row = 0; row < ROWS; row++) {
        float x = (float)(row % 2);
        world->propensity[row] = 0.2F + 0.5F * x;
        world->outcomes[0][row] = 2 * x;
        world->outcomes[1][row] = 1 + 4 * x;
        world->arm[row] = dl_random_uniform(&random) < world->propensity[row];
        world->outcome[row] =
            world->outcomes[world->arm[row]][row] + (float)dl_random_normal(&random);
        world->study.treated_rows += world->arm[row];
    }
    dl_fill(world->constant, 0.5F, ROWS);
    return world;
}

static struct dl_estimate effect_on(enum dl_estimand estimand, const struct dl_nuisances *nuisances,
                                    const struct world *world) {
    struct dl_scores scores;
    expect_ok(dl_scores_create(&scores, nuisances, &world->study, NULL, &last_error));
    struct dl_means means = dl_means_of(&scores, (struct dl_members){NULL, ROWS}, estimand);
    dl_scores_release(&scores);
    return dl_means_effect(&means);
}

START_TEST(either_right_model_gives_each_populations_effect) {
    const double truths[] = {[DL_ATE] = 2, [DL_ATT] = 2.3 / 0.9, [DL_ATC] = 1.7 / 1.1};
    struct dl_arena arena = {0};
    struct world *world = draw_world(&arena);
    const struct dl_nuisances half_right[] = {
        {ROWS, {world->outcomes[0], world->outcomes[1]}, world->constant},
        {ROWS, {world->constant, world->constant}, world->propensity}};
    for (size_t i = 0; i < 2 * DL_COUNT(truths); i++) {
        struct dl_estimate estimate =
            effect_on((enum dl_estimand)(i / 2), &half_right[i % 2], world);
        ck_assert_double_eq_tol(estimate.value, truths[i / 2], 3 * estimate.std_error);
        ck_assert_double_lt(estimate.std_error, 0.04);
    }
    dl_arena_release(&arena);
}
END_TEST

START_TEST(the_error_is_the_efficient_one) {
    struct dl_arena arena = {0};
    struct world *world = draw_world(&arena);
    struct dl_nuisances right = {ROWS, {world->outcomes[0], world->outcomes[1]}, world->propensity};
    struct dl_estimate estimate = effect_on(DL_ATE, &right, world);
    double variance = 1 + (1 / 0.2 + 1 / 0.8 + 1 / 0.7 + 1 / 0.3) / 2;
    ck_assert_double_eq_tol(estimate.std_error / sqrt(variance / ROWS), 1, 0.03);
    dl_arena_release(&arena);
}
END_TEST

START_TEST(levers_that_pick_a_group_give_that_groups_effect) {
    struct dl_arena arena = {0};
    struct world *world = draw_world(&arena);
    struct dl_nuisances right = {ROWS, {world->outcomes[0], world->outcomes[1]}, world->propensity};
    struct dl_scores scores;
    expect_ok(dl_scores_create(&scores, &right, &world->study, NULL, &last_error));
    uint32_t *odd = dl_arena_array(&arena, ROWS / 2, sizeof *odd);
    float *levers = dl_arena_array(&arena, ROWS, sizeof *levers);
    float *values = dl_arena_array(&arena, ROWS, sizeof *values);
    for (uint32_t row = 1; row < ROWS; row += 2) {
        odd[row / 2] = row;
        levers[row] = 2;
    }
    dl_score_values(values, &scores);
    struct dl_means means = dl_means_of(&scores, (struct dl_members){odd, ROWS / 2}, DL_ATE);
    struct dl_estimate group = dl_means_effect(&means);
    struct dl_estimate excess = dl_levered_effect(&scores, levers, values, 3);
    ck_assert_double_eq_tol(group.value, 3, 3 * group.std_error);
    ck_assert_double_eq_tol(3 + excess.value, group.value, 0.1 * group.std_error);
    ck_assert_double_eq_tol(excess.std_error / group.std_error, 1, 0.03);
    dl_scores_release(&scores);
    dl_arena_release(&arena);
}
END_TEST

START_TEST(anchored_scores_have_the_anchors_means_and_errors) {
    struct dl_arena arena = {0};
    struct world *world = draw_world(&arena);
    struct dl_nuisances right = {ROWS, {world->outcomes[0], world->outcomes[1]}, world->propensity};
    struct dl_scores scores;
    expect_ok(dl_scores_create(&scores, &right, &world->study, NULL, &last_error));
    struct dl_anchor anchor = {
        {1.25, 2.5},
        {dl_arena_array(&arena, ROWS, sizeof(float)), dl_arena_array(&arena, ROWS, sizeof(float))},
        {1e-4, 0, 4e-4}};
    double variance = 5e-4;
    for (size_t row = 0; row < ROWS; row++) {
        float residual = world->outcome[row] - world->outcomes[world->arm[row]][row];
        anchor.influences[world->arm[row]][row] = 5 * residual / ROWS;
        variance += pow(5.0 * residual / ROWS, 2);
    }
    dl_scores_anchor(&scores, &anchor);
    struct dl_means means = dl_means_of(&scores, (struct dl_members){NULL, ROWS}, DL_ATE);
    ck_assert_double_eq_tol(means.values[0], 1.25, 1e-5);
    ck_assert_double_eq_tol(means.values[1], 2.5, 1e-5);
    ck_assert_double_eq_tol(dl_means_effect(&means).std_error / sqrt(variance), 1, 1e-3);
    dl_scores_release(&scores);
    dl_arena_release(&arena);
}
END_TEST

SUITE("aipw", either_right_model_gives_each_populations_effect, the_error_is_the_efficient_one,
      levers_that_pick_a_group_give_that_groups_effect,
      anchored_scores_have_the_anchors_means_and_errors)
