/* Each fast path, against the plain way to do the same. */
#include "core/math/adam.h"
#include "core/math/blas.h"
#include "core/math/multiply_avx2.h"
#include "core/math/sparse_gram.h"
#include "core/math/vector.h"
#include "tests/core/support.h"

static double entry(struct dl_matrix matrix, size_t row, size_t column) {
    return matrix
        .values[matrix.transposed ? column * matrix.stride + row : row * matrix.stride + column];
}

static struct dl_matrix random_matrix(struct dl_arena *arena, struct dl_random *random, size_t rows,
                                      size_t columns) {
    bool transposed = dl_random_below(random, 2);
    size_t stored_rows = transposed ? columns : rows;
    size_t stride = (transposed ? rows : columns) + dl_random_below(random, 3);
    float *values = dl_arena_array(arena, stored_rows * stride, sizeof *values);
    dl_random_normals(random, values, stored_rows * stride);
    return (struct dl_matrix){values, stride, transposed};
}

START_TEST(products_of_any_shape_match_a_plain_loop) {
    struct dl_random random = dl_random_seed(2);
    for (size_t trial = 0; trial < 400; trial++) {
        size_t rows = 1 + dl_random_below(&random, 21);
        size_t inner = 1 + dl_random_below(&random, trial % 8 ? 30 : 400);
        size_t columns = 1 + dl_random_below(&random, 50);
        struct dl_arena arena = {0};
        struct dl_matrix left = random_matrix(&arena, &random, rows, inner);
        struct dl_matrix right = random_matrix(&arena, &random, inner, columns);
        float *product = dl_arena_array(&arena, rows * columns + 1, sizeof *product);
        dl_fill(product, NAN, rows * columns + 1);
        /* Our own kernels are tried even on a processor where OpenBLAS's would be chosen. */
        if (trial % 2 || !dl_multiply_avx2(product, left, right, rows, inner, columns)) {
            dl_multiply(product, left, right, rows, inner, columns);
        }
        size_t wrong = 0;
        for (size_t at = 0; at < rows * columns; at++) {
            double expected = 0;
            for (size_t k = 0; k < inner; k++) {
                expected += entry(left, at / columns, k) * entry(right, k, at % columns);
            }
            wrong += fabs(product[at] - expected) < 1e-4 ? 0 : 1;
        }
        ck_assert_msg(wrong == 0, "%zu x %zu x %zu", rows, inner, columns);
        ck_assert(isnan(product[rows * columns]));
        dl_arena_release(&arena);
    }
}
END_TEST

/* Each vector is full, with that chance, or else has from no nonzeros to a few too many. */
static void fill_mixed(double *vectors, struct dl_random *random, size_t size,
                       size_t percent_full) {
    for (size_t t = 0; t < size; t++) {
        size_t percent =
            dl_random_below(random, 100) < percent_full ? 100 : dl_random_below(random, 14);
        for (size_t i = 0; i < DL_GRAM_BLOCK; i++) {
            double value = (double)dl_random_below(random, 19) - 8.5;
            *vectors++ = dl_random_below(random, 100) < percent ? value : 0;
        }
    }
}

START_TEST(products_of_sparse_and_dense_vectors_match_a_plain_loop) {
    struct dl_random random = dl_random_seed(3);
    for (size_t trial = 0; trial < 60; trial++) {
        size_t size = 1 + dl_random_below(&random, 70);
        struct dl_arena arena = {0};
        double *vectors = dl_arena_array(&arena, size * DL_GRAM_BLOCK, sizeof *vectors);
        double *gram = dl_arena_array(&arena, size * size, sizeof *gram);
        double *expected = dl_arena_array(&arena, size * size, sizeof *expected);
        struct dl_gram_room *room = dl_gram_room_create(&arena, size);
        for (size_t block = 0; block < 3; block++) {
            size_t count = block == 0 ? DL_GRAM_BLOCK : 1 + dl_random_below(&random, DL_GRAM_BLOCK);
            fill_mixed(vectors, &random, size, trial % 6 * 20);
            for (size_t at = 0; at < size * size; at++) {
                for (size_t i = 0; at % size <= at / size && i < count; i++) {
                    expected[at] += vectors[at / size * DL_GRAM_BLOCK + i] *
                                    vectors[at % size * DL_GRAM_BLOCK + i];
                }
            }
            dl_sparse_gram_add(gram, vectors, count, room);
        }
        size_t wrong = 0;
        for (size_t at = 0; at < size * size; at++) {
            wrong += gram[at] != expected[at]; /* sums of quarters are exact in any order */
        }
        ck_assert_msg(wrong == 0, "%zu vectors, in trial %zu", size, trial);
        dl_arena_release(&arena);
    }
}
END_TEST

START_TEST(activations_match_libm_and_pass_nan_on) {
    enum { COUNT = 2003 };
    float inputs[COUNT] = {NAN, 1e30F, -1e30F};
    float elu[COUNT];
    float logistic[COUNT];
    for (size_t i = 3; i < COUNT; i++) {
        inputs[i] = 0.05F * ((float)i - 1000);
    }
    dl_elu_forward(memcpy(elu, inputs, sizeof inputs), COUNT);
    dl_logistic(memcpy(logistic, inputs, sizeof inputs), COUNT);
    ck_assert(isnan(elu[0]) && isnan(logistic[0]));
    for (size_t i = 1; i < COUNT; i++) {
        double x = inputs[i];
        ck_assert_double_eq_tol(elu[i], x > 0 ? x : expm1(x), 4e-7);
        ck_assert_double_eq_tol(logistic[i], 1 / (1 + exp(-x)), 4e-7);
    }
}
END_TEST

START_TEST(adam_finds_a_minimum_and_refuses_a_gradient_that_is_not_finite) {
    float values[4][2] = {{5, -3}};
    struct dl_adam adam = {values[0], values[1], values[2], values[3], 2, 0.05F};
    for (uint64_t step = 1; step <= 1000; step++) {
        float gradient[] = {2 * (adam.weights[0] - 1), 0.02F * (adam.weights[1] - 2)};
        ck_assert(dl_adam_step(&adam, gradient, step));
        if (step == 1) { /* the first step is the learning rate, whatever the slope */
            ck_assert_float_eq_tol(adam.weights[0], 4.95F, 1e-4F);
            ck_assert_float_eq_tol(adam.weights[1], -2.95F, 1e-4F);
        }
    }
    ck_assert(!dl_adam_step(&adam, (float[]){NAN, 0}, 1001));
    ck_assert_float_eq_tol(adam.averaged[0], 1, 0.01F);
    ck_assert_float_eq_tol(adam.averaged[1], 2, 0.01F);
}
END_TEST

SUITE("kernels", products_of_any_shape_match_a_plain_loop,
      products_of_sparse_and_dense_vectors_match_a_plain_loop,
      activations_match_libm_and_pass_nan_on,
      adam_finds_a_minimum_and_refuses_a_gradient_that_is_not_finite)
