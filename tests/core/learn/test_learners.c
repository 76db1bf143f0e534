#include "core/learn/folds.h"
#include "core/learn/stack.h"
#include "tests/core/support.h"

enum { ROWS = 1500, HELD = 500, WIDTH = 3 };

/* Each learner's home ground, where it must also beat a straight line. */
static float truth_for(size_t learner, float a, float b, float arm) {
    switch (learner) {
    case DL_LINEAR:
        return a - b + arm * (1 + a);
    case DL_INDEX:
        return expf(0.5F * a + 0.4F * b) + arm;
    case DL_TREES:
        return (a > 0) == (b > 0.5F) ? 2 + arm : a;
    default:
        return sinf(1.5F * a) + 0.5F * a * b + arm;
    }
}

/* The mean squared error, on rows held out, of `learner` on the home ground of `ground`. */
static double error_of(size_t learner, size_t ground, bool is_binary) {
    struct dl_random random = dl_random_seed(21);
    static float values[WIDTH][ROWS];
    static float arm[ROWS];
    static float truth[ROWS];
    static float target[ROWS];
    dl_random_normals(&random, values[0], WIDTH * ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        arm[row] = (float)(row % 2);
        truth[row] = truth_for(ground, values[0][row], values[1][row], arm[row]);
        truth[row] = is_binary ? 1 / (1 + expf(2 - 2 * truth[row])) : truth[row];
        target[row] = is_binary ? (float)(dl_random_uniform(&random) < truth[row])
                                : truth[row] + 0.3F * (float)dl_random_normal(&random);
    }
    const float *training[] = {values[0] + HELD, values[1] + HELD, values[2] + HELD};
    const float *held[] = {values[0], values[1], values[2]};
    struct dl_sample sample = {
        .frame = {.rows = ROWS - HELD, .width = WIDTH, .columns = training, .arm = arm + HELD},
        .target = target + HELD,
        .is_binary = is_binary};
    struct dl_frame frame = {.rows = HELD, .width = WIDTH, .columns = held, .arm = arm};
    float means[2][HELD];
    expect_ok(dl_learner_try((float *[]){means[0], means[1]}, dl_learners[learner], &sample, &frame,
                             random, &last_error));
    double squares = 0;
    for (size_t row = 0; row < HELD; row++) {
        squares += pow(means[row % 2][row] - truth[row], 2);
    }
    return squares / HELD;
}

START_TEST(each_learner_learns_numbers_and_chances) {
    for (size_t learner = 0; learner < DL_LEARNER_COUNT; learner++) {
        for (int is_binary = 0; is_binary <= !dl_learners[learner]->numbers_only; is_binary++) {
            double error = error_of(learner, learner, is_binary);
            double bar =
                learner == DL_LINEAR ? 0.003 : 0.5 * error_of(DL_LINEAR, learner, is_binary);
            ck_assert_msg(error < bar, "%s, binary %d: %g", dl_learners[learner]->name, is_binary,
                          error);
        }
    }
}
END_TEST

START_TEST(a_stack_blends_errors_that_cancel_and_drops_a_useless_learner) {
    float target[] = {0, 0, 0, 0};
    float means[3][4] = {{1, 1, -1, -1}, {-3, -3, 3, 3}, {5, -5, 5, 5}};
    struct dl_held_out held_out = {
        .means = {[DL_LINEAR] = {means[0]}, [DL_NET] = {means[1]}, [DL_TREES] = {means[2]}}};
    struct dl_stack stack;
    dl_stack_weigh(&stack, &held_out, &(struct dl_sample){.frame.rows = 4, .target = target});
    ck_assert_float_eq_tol(stack.weights[0][DL_LINEAR], 0.75F, 1e-3F);
    ck_assert_float_eq_tol(stack.weights[0][DL_NET], 0.25F, 1e-3F);
    ck_assert(!dl_stack_uses(&stack, DL_TREES) && !dl_stack_uses(&stack, DL_KERNEL));
}
END_TEST

START_TEST(folds_share_out_each_arm_and_keep_clusters_whole) {
    uint8_t arm[100];
    uint32_t cluster[100];
    for (uint32_t row = 0; row < 100; row++) {
        arm[row] = row % 10 == 3;
        cluster[row] = row * 7 % 23;
    }
    struct dl_arena arena = {0};
    struct dl_folds plain = dl_folds_create(&arena, 5, arm, NULL, 100);
    struct dl_folds grouped = dl_folds_create(&arena, 5, arm, cluster, 100);
    size_t counts[5][2] = {{0}};
    for (size_t row = 0; row < 100; row++) {
        counts[plain.fold[row]][arm[row]]++;
        ck_assert_uint_eq(grouped.fold[row], grouped.fold[row % 23]);
    }
    uint32_t picked[100];
    for (size_t fold = 0; fold < 5; fold++) {
        ck_assert(counts[fold][0] == 18 && counts[fold][1] == 2);
        ck_assert_uint_eq(dl_folds_pick(picked, &plain, fold, false), 80);
        ck_assert_uint_ge(dl_folds_pick(picked, &grouped, fold, true), 10);
    }
    dl_arena_release(&arena);
}
END_TEST

SUITE("learners", each_learner_learns_numbers_and_chances,
      a_stack_blends_errors_that_cancel_and_drops_a_useless_learner,
      folds_share_out_each_arm_and_keep_clusters_whole)
