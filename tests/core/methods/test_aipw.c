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
    double influence[ROWS];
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

START_TEST(either_right_model_gives_each_populations_effect) {
    const double truths[] = {
        [DL_EVERYONE] = 2, [DL_THE_TREATED] = 2.3 / 0.9, [DL_THE_UNTREATED] = 1.7 / 1.1};
    struct dl_arena arena = {0};
    struct world *world = draw_world(&arena);
    const struct dl_nuisances half_right[] = {
        {ROWS, {world->outcomes[0], world->outcomes[1]}, world->constant},
        {ROWS, {world->constant, world->constant}, world->propensity}};
    for (size_t i = 0; i < 2 * DL_COUNT(truths); i++) {
        struct dl_estimate estimate;
        expect_ok(dl_doubly_robust(&estimate, world->influence, &half_right[i % 2],
                                   (enum dl_population)(i / 2), &world->study, &last_error));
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
    struct dl_estimate estimate;
    expect_ok(dl_doubly_robust(&estimate, world->influence, &right, DL_EVERYONE, &world->study,
                               &last_error));
    double variance = 1 + (1 / 0.2 + 1 / 0.8 + 1 / 0.7 + 1 / 0.3) / 2;
    ck_assert_double_eq_tol(estimate.std_error / sqrt(variance / ROWS), 1, 0.03);
    dl_arena_release(&arena);
}
END_TEST

static struct dl_estimate fitted_ate(const struct question *question) {
    struct dl_buffer checkpoint = train(question, &(struct dl_host){0});
    struct dl_model *model = NULL;
    expect_ok(dl_model_open(&model, dl_buffer_text(&checkpoint), &last_error));
    struct dl_estimate ate = model->result.ate;
    dl_model_destroy(model);
    dl_buffer_release(&checkpoint);
    return ate;
}

START_TEST(weights_move_the_average_and_clusters_widen_the_interval) {
    enum { PEOPLE = 160, COPIES = 4 };
    struct dl_random random = dl_random_seed(26);
    struct dl_buffer csv = {.limit = 1 << 20};
    dl_buffer_append_string(&csv, "w,y,x\n");
    double weighted_effect = 0;
    for (size_t person = 0; person < PEOPLE; person++) {
        size_t w = person / 2 % 2;
        double y = (double)(w * (1 + 4 * (person % 2))) + dl_random_normal(&random);
        weighted_effect += (w ? y : -y) * (person % 2 ? 1.5 : 0.5) / (PEOPLE / 2.0);
        for (size_t copy = 0; copy < COPIES; copy++) {
            dl_buffer_format(&csv, "%zu,%g,%zu\n", w, y, person % 2);
        }
    }
    struct question question;
    ask(&question, dl_buffer_text(&csv), "'method': 'aipw', 'confounders': ['x']");
    float weights[PEOPLE * COPIES];
    uint32_t clusters[PEOPLE * COPIES];
    for (size_t row = 0; row < DL_COUNT(weights); row++) {
        clusters[row] = question.study.source_row[row] / COPIES;
        weights[row] = clusters[row] % 2 ? 1.5F : 0.5F;
    }
    struct dl_estimate plain = fitted_ate(&question);
    question.study.cluster = clusters;
    ck_assert_double_eq_tol(fitted_ate(&question).std_error / plain.std_error, sqrt(COPIES), 0.15);
    question.study.weight = weights;
    ck_assert_double_eq_tol(fitted_ate(&question).value, weighted_effect, 0.05);

    question.settings.method = dl_method_find("dlrce");
    expect_code(
        dl_train(&csv, &question.study, &question.settings, &(struct dl_host){0}, &last_error),
        "design_not_supported");
    question_release(&question);
    dl_buffer_release(&csv);
}
END_TEST

SUITE("aipw", either_right_model_gives_each_populations_effect, the_error_is_the_efficient_one,
      weights_move_the_average_and_clusters_widen_the_interval)
