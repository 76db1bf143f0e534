/* Each backward pass, against finite differences of its forward pass. */
#include "core/learn/likelihood.h"
#include "core/learn/mlp.h"
#include "tests/core/support.h"

enum { N = 11, MOST_VALUES = 4 * N };

struct net_case {
    struct dl_mlp net;
    struct dl_mlp_pass pass;
    float *weights;
};

/* A fixed mix of the outputs, whose gradient is pass.d_output. */
static double net_loss(void *payload) {
    const struct net_case *test = payload;
    dl_mlp_forward(&test->pass, &test->net, test->weights, N);
    double loss = 0;
    for (size_t i = 0; i < test->net.outputs * N; i++) {
        loss += (double)test->pass.d_output[i] * test->pass.output[i];
    }
    return loss;
}

START_TEST(an_mlp_of_any_depth) {
    struct dl_random random = dl_random_seed(5);
    for (size_t depth = 0; depth <= 3; depth++) {
        struct dl_arena arena = {0};
        struct net_case test = {.net = {3, 5, depth, 2}};
        size_t count = dl_mlp_weight_count(&test.net);
        test.pass = dl_mlp_pass_create(&arena, &test.net, N);
        test.weights = dl_arena_array(&arena, count, sizeof(float));
        float *gradient = dl_arena_array(&arena, count, sizeof(float));
        for (size_t i = 0; i < count; i++) {
            test.weights[i] = 0.3F * (float)dl_random_normal(&random);
        }
        dl_random_normals(&random, test.pass.input, test.net.inputs * N);
        dl_random_normals(&random, test.pass.d_output, test.net.outputs * N);
        for (size_t i = 0; i < test.net.outputs * N; i++) {
            test.pass.d_output[i] /= N;
        }
        net_loss(&test);
        dl_mlp_backward(gradient, &test.pass, &test.net, test.weights, test.net.inputs, N);
        expect_gradient(gradient, test.weights, count, net_loss, &test);
        expect_gradient(test.pass.d_input, test.pass.input, test.net.inputs * N, net_loss, &test);
        dl_arena_release(&arena);
    }
}
END_TEST

struct loss_case {
    enum { GAUSSIAN, SQUARED, BERNOULLI, CATEGORICAL, LATENT } kind;
    float output[MOST_VALUES];
    float d_output[MOST_VALUES];
    float target[MOST_VALUES];
    float weight[N];
};

static double loss_of(void *payload) {
    struct loss_case *test = payload;
    float scratch[2 * N];
    switch (test->kind) {
    case GAUSSIAN:
        return dl_gaussian_loss(test->d_output, test->output, test->target, test->weight, N);
    case SQUARED:
        return dl_squared_loss(test->d_output, test->output, test->target, test->weight, N);
    case BERNOULLI:
        return dl_bernoulli_loss(test->d_output, test->output, test->target, test->weight, N);
    case CATEGORICAL:
        return dl_categorical_loss(test->d_output, scratch, test->output, test->target,
                                   test->weight, 4, N);
    default: { /* the targets serve as noise, and the weights as the gradient at the latents */
        double loss = 0.5 * dl_latent_forward(scratch, test->output, test->target, N);
        for (size_t i = 0; i < N; i++) {
            loss += (double)test->weight[i] * scratch[i];
        }
        dl_latent_backward(test->d_output, test->weight, test->output, test->target, 0.5F, N);
        return loss;
    }
    }
}

START_TEST(each_likelihood_and_the_latent_draw) {
    const size_t outputs[] = {
        [GAUSSIAN] = 2, [SQUARED] = 1, [BERNOULLI] = 1, [CATEGORICAL] = 4, [LATENT] = 2};
    struct dl_random random = dl_random_seed(6);
    for (unsigned kind = GAUSSIAN; kind <= LATENT; kind++) {
        struct loss_case test = {.kind = kind};
        dl_random_normals(&random, test.output, MOST_VALUES);
        for (size_t i = 0; i < N; i++) {
            test.target[(size_t)dl_random_below(&random, kind == CATEGORICAL ? 4 : 2) * N + i] = 1;
            test.weight[i] = (float)(i % 3);
        }
        loss_of(&test);
        struct loss_case first = test;
        expect_gradient(first.d_output, test.output, outputs[kind] * N, loss_of, &test);
    }
}
END_TEST

START_TEST(losses_have_their_textbook_values) {
    float d_output[2];
    float scratch[2];
    const float one = 1;
    /* The variance is the floor of 0.01 plus 3.99. */
    ck_assert_double_eq_tol(dl_gaussian_loss(d_output, (float[]){3, logf(3.99F)}, &one, &one, 1),
                            0.5 * log(8 * M_PI) + 0.5, 1e-5);
    ck_assert_double_eq_tol(dl_bernoulli_loss(d_output, (float[]){-200}, &one, &one, 1), 200, 1e-4);
    ck_assert_double_eq_tol(
        dl_categorical_loss(d_output, scratch, (float[]){500, 501}, (float[]){1, 0}, &one, 2, 1),
        log1p(M_E), 1e-5);
    ck_assert_double_eq_tol(dl_latent_forward(scratch, (float[]){2, 0}, &one, 1), 2, 1e-5);
    ck_assert_double_eq_tol(scratch[0], 3, 1e-5);
}
END_TEST

SUITE("gradients", an_mlp_of_any_depth, each_likelihood_and_the_latent_draw,
      losses_have_their_textbook_values)
