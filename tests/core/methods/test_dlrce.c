#include "core/methods/dlrce/objective.h"
#include "core/methods/dlrce/predictor.h"
#include "tests/core/support.h"

enum { ROWS = 24 };

/* Each role gets a number, a two-valued column and a category, with some values missing. */
static void ask_of_mixed_table(struct question *question, bool binary_outcome) {
    struct dl_random random = dl_random_seed(11);
    struct dl_buffer csv = {.limit = 1 << 16};
    dl_buffer_append_string(&csv, "w,y,q1,q2,q3,m1,m2,m3,c1,c2,c3");
    for (size_t row = 0; row < ROWS; row++) {
        dl_buffer_format(&csv, "\n%zu,%u", row % 2,
                         dl_random_below(&random, binary_outcome ? 2 : 99));
        for (size_t column = 0; column < 9; column++) {
            uint32_t value = dl_random_below(&random, (uint32_t[]){99, 2, 3}[column % 3]);
            dl_buffer_append_string(&csv, ",");
            if (dl_random_below(&random, 8)) {
                dl_buffer_format(&csv, "%s%u", column % 3 == 2 ? "k" : "", value);
            }
        }
    }
    ask(question, dl_buffer_text(&csv),
        "'method': 'dlrce', 'proxies': ['q1', 'q2', 'q3'], 'm_bias': ['m1', 'm2', 'm3'],"
        "'confounders': ['c1', 'c2', 'c3']");
    dl_buffer_release(&csv);
}

struct objective_case {
    struct dlrce_objective *objective;
    float *weights;
    float *gradient;
    uint32_t rows[ROWS];
    size_t count;
};

static double evaluate(const struct objective_case *test, float *gradient) {
    struct dl_random same_noise = dl_random_seed(12);
    return dlrce_objective_evaluate(gradient, test->objective, test->weights, test->rows,
                                    test->count, &same_noise)
               .total /
           ROWS;
}

static double objective_loss(void *payload) {
    return evaluate(payload, NULL);
}

static struct objective_case objective_case_of(struct dl_arena *arena, const struct dl_study *study,
                                               const struct dlrce_network *network,
                                               struct dlrce_balance balance) {
    struct objective_case test = {
        .objective = dlrce_objective_create(arena, network, study, balance, ROWS),
        .weights = dl_arena_array(arena, network->weight_count, sizeof(float)),
        .gradient = dl_arena_array(arena, network->weight_count, sizeof(float)),
        .count = ROWS};
    struct dl_random random = dl_random_seed(13);
    for (size_t i = 0; i < network->weight_count; i++) {
        test.weights[i] = 0.25F * (float)dl_random_normal(&random);
        test.gradient[i] = NAN; /* so that a part left unwritten shows */
    }
    for (uint32_t row = 0; row < ROWS; row++) {
        test.rows[row] = row;
    }
    return test;
}

START_TEST(the_whole_objective_matches_finite_differences) {
    const struct {
        struct dlrce_shape shape;
        struct dlrce_balance balance;
        bool binary_outcome;
        size_t rows; /* with 1, an arm is absent from the batch */
    } cases[] = {
        {{4, 2, {1, 1, 1}}, {1, 1, 1}, false, ROWS}, {{3, 1, {2, 3, 2}}, {0.5F, 2, 3}, true, ROWS},
        {{3, 1, {0, 1, 1}}, {0, 1, 1}, false, 17},   {{3, 1, {1, 0, 1}}, {1, 0, 1}, false, ROWS},
        {{3, 0, {1, 1, 0}}, {1, 1, 1}, true, ROWS},  {{3, 1, {0, 0, 0}}, {1, 1, 1}, false, ROWS},
        {{3, 1, {1, 1, 1}}, {1, 1, 1}, false, 1},
    };
    for (size_t i = 0; i < DL_COUNT(cases); i++) {
        struct question question;
        struct dl_arena arena = {0};
        ask_of_mixed_table(&question, cases[i].binary_outcome);
        struct dlrce_network network = dlrce_network_of(&question.study.schema, cases[i].shape);
        struct objective_case test =
            objective_case_of(&arena, &question.study, &network, cases[i].balance);
        test.count = cases[i].rows;
        evaluate(&test, test.gradient);
        expect_gradient(test.gradient, test.weights, network.weight_count, objective_loss, &test);
        dl_arena_release(&arena);
        question_release(&question);
    }
}
END_TEST

START_TEST(with_gamma_0_the_outcome_nets_learn_but_do_not_shape_the_latents) {
    struct question question;
    struct dl_arena arena = {0};
    ask_of_mixed_table(&question, false);
    struct dlrce_network network =
        dlrce_network_of(&question.study.schema, (struct dlrce_shape){3, 1, {1, 1, 1}});
    struct objective_case tests[3];
    for (size_t gamma = 0; gamma < 3; gamma++) {
        tests[gamma] = objective_case_of(&arena, &question.study, &network,
                                         (struct dlrce_balance){1, 1, (float)gamma});
        evaluate(&tests[gamma], tests[gamma].gradient);
    }
    for (size_t i = 0; i < network.weight_count; i++) {
        float at_1 = tests[1].gradient[i];
        bool is_outcome = i >= network.offsets[DLRCE_OUTCOME_UNTREATED];
        float expected = is_outcome ? at_1 : 2 * at_1 - tests[2].gradient[i];
        ck_assert_float_eq_tol(tests[0].gradient[i], expected, 1e-4F);
    }
    dl_arena_release(&arena);
    question_release(&question);
}
END_TEST

START_TEST(the_stored_draws_have_the_moments_of_the_prior) {
    float draws[3][DLRCE_DRAWS];
    dlrce_make_draws(draws[0], 3, dl_random_seed(14));
    for (size_t latent = 0; latent < 3; latent++) {
        double sum = 0;
        double squares = 0;
        for (size_t i = 0; i < DLRCE_DRAWS; i++) {
            sum += draws[latent][i];
            squares += draws[latent][i] * draws[latent][i];
        }
        ck_assert_double_eq_tol(sum, 0, 1e-6);
        ck_assert_double_eq_tol(squares, DLRCE_DRAWS, 1e-4);
    }
}
END_TEST

SUITE("dlrce", the_whole_objective_matches_finite_differences,
      with_gamma_0_the_outcome_nets_learn_but_do_not_shape_the_latents,
      the_stored_draws_have_the_moments_of_the_prior)
