/* What the suites share. Every helper fails the test itself rather than return an error. */
#ifndef TESTS_CORE_SUPPORT_H
#define TESTS_CORE_SUPPORT_H

#include "core/model/model.h"
#include "core/train/train.h"

#include <check.h>
#include <math.h>

/* Registers a file's tests as a suite, before main runs. */
#define SUITE(name, ...)                                                                           \
    __attribute__((constructor)) static void register_suite(void) {                                \
        add_suite(name, (const TTest *[]){__VA_ARGS__, NULL});                                     \
    }

void add_suite(const char *name, const TTest *const *tests);

/* For a call that is passed &last_error. */
extern struct dl_error last_error;
void expect_ok(enum dl_status status);
void expect_code(enum dl_status status, const char *code);

/* The caller releases the buffer. */
struct dl_buffer simulate(const char *scenario, size_t rows, uint64_t seed);

/* For plain delimited text, with nothing said of it. */
enum dl_status profile_text(struct dl_profile *profile, struct dl_text csv);

struct question {
    struct dl_settings settings;
    struct dl_study study;
};

/* `settings` is a job's JSON, with ' for ". The treatment is w and the outcome is y. */
enum dl_status try_to_ask(struct question *question, struct dl_text csv, const char *settings);
void ask(struct question *question, struct dl_text csv, const char *settings);
void question_release(struct question *question);

/* The caller releases the checkpoint. */
struct dl_buffer train(const struct question *question, const struct dl_host *host);

/* Checks gradient[count] against central differences of `loss` in each of values[count]. */
void expect_gradient(const float *gradient, float *values, size_t count,
                     double (*loss)(void *payload), void *payload);

#endif
