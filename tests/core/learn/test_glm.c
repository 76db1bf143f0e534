#include "core/learn/glm/select.h"
#include "core/math/vector.h"
#include "tests/core/support.h"

enum { ROWS = 3000, WIDTH = 4 };

struct data {
    float values[WIDTH][ROWS];
    const float *columns[WIDTH];
    float arm[ROWS];
    float target[ROWS];
    float noise[ROWS];
    struct dl_sample sample;
};

static struct data *draw_data(struct dl_arena *arena) {
    struct dl_random random = dl_random_seed(20);
    struct data *data = dl_arena_array(arena, 1, sizeof *data);
    for (size_t j = 0; j < WIDTH; j++) {
        dl_random_normals(&random, data->values[j], ROWS);
        data->columns[j] = data->values[j];
    }
    dl_random_normals(&random, data->noise, ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        data->arm[row] = (float)dl_random_below(&random, 2);
    }
    data->sample = (struct dl_sample){
        .frame = {.rows = ROWS, .width = WIDTH, .columns = data->columns, .arm = data->arm},
        .target = data->target};
    return data;
}

static struct dl_glm linear_model(struct dl_arena *arena, const struct dl_sample *sample) {
    struct dl_glm glm = dl_glm_start(arena, sample, WIDTH + DL_MOST_SELECTED);
    for (int32_t input = 0; input < WIDTH; input++) {
        dl_glm_add(&glm, dl_term_of(input, false));
    }
    return glm;
}

START_TEST(slopes_match_finite_differences_under_each_link_with_hidden_inputs) {
    enum { N = 9 };
    struct dl_arena arena = {0};
    struct data *data = draw_data(&arena);
    struct dl_frame *frame = &data->sample.frame;
    dl_fill(data->target, 0.4F, ROWS);
    frame->hidden[frame->hidden_count++] = (struct dl_hidden){0, data->target, data->noise};
    frame->hidden[frame->hidden_count++] = (struct dl_hidden){2, data->target, data->target};
    struct dl_glm glm = linear_model(&arena, &data->sample);
    dl_glm_add_curve(&glm, frame, 0, 1);
    dl_glm_add_curve(&glm, frame, 1, 3);
    dl_glm_add(&glm, (struct dl_term){.input = 0, .partner = 2, .by_arm = true});
    for (size_t link = 0; link < 3; link++) {
        glm.is_logistic = link == 1;
        glm.bend = link == 2 ? 0.7 : 0;
        for (size_t t = 0; t < glm.count; t++) {
            glm.terms[t].coefficient = 0.2 * data->noise[t];
        }
        double slopes[16][DL_GLM_BLOCK];
        double means[2][N];
        dl_glm_evaluate(means[0], slopes[0], &glm, frame, DL_AS_OBSERVED, 5, N);
        for (size_t t = 0; t < glm.count; t++) {
            glm.terms[t].coefficient += 1e-7;
            dl_glm_evaluate(means[1], NULL, &glm, frame, DL_AS_OBSERVED, 5, N);
            glm.terms[t].coefficient -= 1e-7;
            for (size_t i = 0; i < N; i++) {
                ck_assert_double_eq_tol(slopes[t][i], (means[1][i] - means[0][i]) / 1e-7, 1e-4);
            }
        }
    }
    dl_arena_release(&arena);
}
END_TEST

START_TEST(a_two_class_input_is_averaged_over_exactly) {
    /* 3 with chance 0.25, and otherwise -1. */
    const float *mean = (float[]){0};
    struct dl_frame frame = {1, 1, &mean, NULL, {{0, (float[]){3}, (float[]){6}}}, 1};
    struct dl_term term = dl_term_of(0, false);
    term.coefficient = 1;
    struct dl_glm glm = {.is_logistic = true, .terms = &term, .count = 1};
    float chance = 0;
    dl_glm_predict(&chance, &glm, &frame, DL_AS_OBSERVED);
    ck_assert_double_eq_tol(chance, 0.25 / (1 + exp(-3)) + 0.75 / (1 + exp(1)), 1e-5);
}
END_TEST

START_TEST(growing_finds_a_curve_a_product_and_a_varying_effect_and_no_other) {
    struct dl_arena arena = {0};
    struct data *data = draw_data(&arena);
    float(*x)[ROWS] = data->values;
    for (size_t row = 0; row < ROWS; row++) {
        data->target[row] = sinf(2 * x[0][row]) + x[1][row] * x[2][row] +
                            data->arm[row] * (1 + x[3][row]) + 0.5F * data->noise[row];
    }
    struct dl_glm glm = linear_model(&arena, &data->sample);
    struct dl_glm_summary summary;
    expect_ok(dl_glm_grow(&summary, &arena, &glm, &data->sample, &last_error));
    ck_assert_double_eq_tol(summary.deviance / ROWS, 0.25, 0.02);
    size_t interactions = 0;
    for (size_t t = 0; t < glm.count; t++) {
        interactions += glm.terms[t].by_arm || glm.terms[t].partner != DL_NO_INPUT;
    }
    ck_assert_uint_eq(interactions, 3); /* with the arm itself */
    float means[2][ROWS];
    dl_glm_predict(means[0], &glm, &data->sample.frame, DL_UNTREATED);
    dl_glm_predict(means[1], &glm, &data->sample.frame, DL_TREATED);
    for (size_t row = 0; row < 100; row++) {
        ck_assert_float_eq_tol(means[1][row] - means[0][row], 1 + x[3][row], 0.15F);
    }
    dl_arena_release(&arena);
}
END_TEST

START_TEST(copies_within_clusters_do_not_pass_noise_off_as_terms) {
    enum { PEOPLE = 500 };
    struct dl_arena arena = {0};
    struct data *data = draw_data(&arena);
    uint32_t person[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        person[row] = row % PEOPLE;
        data->target[row] = data->values[0][row] * data->values[1][row] + data->noise[row];
    }
    data->sample.cluster = person;
    struct dl_sample copies = dl_sample_gather(&arena, &data->sample, person, ROWS);
    struct dl_glm clustered = linear_model(&arena, &copies);
    struct dl_glm naive = linear_model(&arena, &copies);
    size_t linear_terms = naive.count;
    expect_ok(dl_glm_grow(NULL, &arena, &clustered, &copies, &last_error));
    copies.cluster = NULL;
    expect_ok(dl_glm_grow(NULL, &arena, &naive, &copies, &last_error));
    size_t found = clustered.count;
    ck_assert_uint_lt(dl_glm_add(&clustered, (struct dl_term){.input = 0, .partner = 1}), found);
    ck_assert_uint_le(found, linear_terms + 4);
    ck_assert_uint_gt(naive.count, linear_terms + 8);
    dl_arena_release(&arena);
}
END_TEST

START_TEST(a_weight_of_two_is_the_row_twice) {
    struct dl_arena arena = {0};
    struct data *data = draw_data(&arena);
    uint32_t repeated[3 * ROWS / 2];
    float weights[ROWS];
    for (uint32_t i = 0; i < DL_COUNT(repeated); i++) {
        uint32_t row = repeated[i] = i % ROWS;
        weights[row] = row < ROWS / 2 ? 2 : 1;
        data->target[row] = data->values[0][row] + data->noise[row] > 0 ? 1.0F : 0.0F;
    }
    data->sample.is_binary = true;
    struct dl_sample samples[2] = {
        dl_sample_gather(&arena, &data->sample, repeated, DL_COUNT(repeated)), data->sample};
    samples[1].weight = weights;
    struct dl_glm fits[2];
    for (size_t i = 0; i < 2; i++) {
        fits[i] = linear_model(&arena, &samples[i]);
        expect_ok(dl_glm_fit(NULL, &arena, &fits[i], &samples[i], &last_error));
    }
    ck_assert_double_eq_tol(fits[0].terms[2].coefficient, 1.7, 0.2);
    for (size_t t = 0; t < fits[0].count; t++) {
        ck_assert_double_eq_tol(fits[0].terms[t].coefficient, fits[1].terms[t].coefficient, 1e-8);
    }
    dl_arena_release(&arena);
}
END_TEST

SUITE("glm", slopes_match_finite_differences_under_each_link_with_hidden_inputs,
      a_two_class_input_is_averaged_over_exactly,
      growing_finds_a_curve_a_product_and_a_varying_effect_and_no_other,
      copies_within_clusters_do_not_pass_noise_off_as_terms, a_weight_of_two_is_the_row_twice)
