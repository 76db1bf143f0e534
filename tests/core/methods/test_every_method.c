/* What must hold for each row of the method table. */
#include "core/report/effects.h"
#include "core/report/report.h"
#include "tests/core/support.h"

#include <stdio.h>
#include <stdlib.h>

static const struct dl_host PLAIN_HOST = {0};

/* These keep whichever methods have them quick under sanitizers. */
static const struct {
    const char *name;
    double value;
} SMALL[] = {{"width", 16}, {"replicates", 3}, {"batch_size", 64}, {"epochs", 30},
             {"folds", 2},  {"trees", 200},    {"features", 20}};

static void ask_with(struct question *question, const struct dl_method *method,
                     const char *scenario, size_t rows) {
    bool is_paper = strncmp(scenario, "paper", 5) == 0;
    char settings[256];
    snprintf(settings, sizeof settings,
             "'method': '%s', 'proxies': ['q1', 'q2', 'q3'], 'm_bias': ['m1'%s]", method->name,
             is_paper ? "" : ", 'm2', 'm3'");
    struct dl_buffer csv = simulate(scenario, rows, 15);
    ask(question, dl_buffer_text(&csv), settings);
    dl_buffer_release(&csv);
    for (size_t i = 0; i < method->option_count; i++) {
        for (size_t k = 0; k < DL_COUNT(SMALL); k++) {
            if (strcmp(method->options[i].name, SMALL[k].name) == 0) {
                question->settings.options[i] = SMALL[k].value;
            }
        }
    }
}

static struct dl_model *open_model(const struct dl_buffer *checkpoint) {
    struct dl_model *model = NULL;
    expect_ok(dl_model_open(&model, dl_buffer_text(checkpoint), &last_error));
    return model;
}

START_TEST(a_known_effect_is_found) {
    enum { ROWS = 2000 };
    static struct dl_encoded_effect effects[ROWS];
    for (const struct dl_method *const *method = dl_methods; *method; method++) {
        struct question question;
        ask_with(&question, *method, "paper-linear", ROWS);
        struct dl_buffer checkpoint = train(&question, &PLAIN_HOST);
        struct dl_model *model = open_model(&checkpoint);
        struct dl_estimate ate = model->result.ate;
        ck_assert_msg(fabs(ate.value - 3) < 0.25, "%s gives %g", (*method)->name, ate.value);
        ck_assert(ate.low < ate.value && ate.value < ate.high && ate.std_error < 0.25);

        expect_ok(dl_effects_of_study(effects, &(struct dl_scores){0}, model, &question.study,
                                      &PLAIN_HOST, &last_error));
        double squares = 0;
        for (size_t i = 0; i < ROWS; i++) {
            ck_assert_uint_eq(effects[i].row, i + 1);
            squares += pow(
                model->schema.outcome.scale * (effects[i].outcomes[1] - effects[i].outcomes[0]) - 3,
                2);
        }
        ck_assert_double_lt(sqrt(squares / ROWS), 0.5);
        dl_model_destroy(model);
        dl_buffer_release(&checkpoint);
        question_release(&question);
    }
}
END_TEST

struct interrupter {
    atomic_bool stop;
    size_t reports;
    size_t reports_between_stops;
    struct dl_buffer snapshot;
};

static void count_report(const struct dl_progress *progress, void *payload) {
    struct interrupter *interrupter = payload;
    (void)progress;
    if (++interrupter->reports % interrupter->reports_between_stops == 0) {
        atomic_store(&interrupter->stop, true);
    }
}

static void keep_snapshot(struct dl_text snapshot, void *payload) {
    struct interrupter *interrupter = payload;
    interrupter->snapshot.size = 0;
    dl_buffer_append(&interrupter->snapshot, snapshot.bytes, snapshot.size);
}

START_TEST(stopping_and_resuming_on_more_cores_changes_no_bit) {
    for (const struct dl_method *const *method = dl_methods; *method; method++) {
        struct question question;
        ask_with(&question, *method, "both", 600);
        struct interrupter interrupter = {.reports_between_stops = SIZE_MAX,
                                          .snapshot.limit = DL_MAX_SNAPSHOT_BYTES};
        struct dl_host host = {.stop = &interrupter.stop,
                               .seconds_between_saves = INFINITY,
                               .report = count_report,
                               .save = keep_snapshot,
                               .payload = &interrupter};
        struct dl_buffer expected = train(&question, &host);

        /* Each run gets further than the last, so the stops fall all along the fit. */
        struct dl_cores cores = {.total = 3, .busy = 1};
        struct dl_buffer checkpoint = {.limit = DL_MAX_CHECKPOINT_BYTES};
        size_t stride = interrupter.reports / 6 + 1;
        host.cores = &cores;
        size_t runs = 0;
        enum dl_status status = DL_STOPPED;
        while (status == DL_STOPPED) {
            atomic_store(&interrupter.stop, false);
            interrupter.reports = 0;
            interrupter.reports_between_stops = ++runs * stride;
            host.snapshot = dl_buffer_text(&interrupter.snapshot);
            status = dl_train(&checkpoint, NULL, &question.study, &question.settings, &host,
                              &last_error);
        }
        expect_ok(status);
        ck_assert_uint_gt(runs, 1);
        ck_assert_uint_eq(checkpoint.size, expected.size);
        ck_assert(memcmp(checkpoint.bytes, expected.bytes, expected.size) == 0);
        dl_buffer_release(&checkpoint);
        dl_buffer_release(&expected);
        dl_buffer_release(&interrupter.snapshot);
        question_release(&question);
    }
}
END_TEST

/* Enough rows that sums over them are taken in parts. */
START_TEST(a_large_fit_has_the_same_bits_on_more_cores) {
    struct question question;
    ask_with(&question, dl_methods[0], "both", 17000);
    struct dl_buffer one = train(&question, &PLAIN_HOST);
    struct dl_buffer three =
        train(&question, &(struct dl_host){.cores = &(struct dl_cores){.total = 3, .busy = 1}});
    ck_assert(one.size == three.size && memcmp(one.bytes, three.bytes, one.size) == 0);
    dl_buffer_release(&one);
    dl_buffer_release(&three);
    question_release(&question);
}
END_TEST

static enum dl_status rewrite_and_open(const struct dl_model *model) {
    struct dl_buffer file = {.limit = DL_MAX_CHECKPOINT_BYTES};
    struct dl_model *opened = NULL;
    expect_ok(dl_model_write(&file, model, &last_error));
    enum dl_status status = dl_model_open(&opened, dl_buffer_text(&file), &last_error);
    status = status ? status : dl_reports_check(opened, &last_error);
    dl_model_destroy(opened);
    dl_buffer_release(&file);
    return status;
}

START_TEST(a_checkpoint_that_lies_under_a_true_checksum_is_refused) {
    for (const struct dl_method *const *method = dl_methods; *method; method++) {
        struct question question;
        ask_with(&question, *method, "both", 600);
        struct dl_buffer checkpoint = train(&question, &PLAIN_HOST);
        struct dl_model *model = open_model(&checkpoint);
        expect_ok(rewrite_and_open(model));
        for (size_t i = 0; i < model->tensors.count; i++) {
            struct dl_tensor *tensor = &model->tensors.items[i];
            if (dl_tensor_size(tensor) == 0) {
                continue;
            }
            tensor->columns--;
            expect_code(rewrite_and_open(model), "damaged_checkpoint");
            tensor->columns++;
            /* All ones is NaN as a float, and -1 as a count or a link. */
            char kept[8];
            size_t size = dl_dtype_size(tensor->dtype);
            memcpy(kept, tensor->data, size);
            memset(tensor->data, 0xFF, size);
            expect_code(rewrite_and_open(model), "damaged_checkpoint");
            memcpy(tensor->data, kept, size);
        }
        model->schema.field_count--;
        expect_code(rewrite_and_open(model), "damaged_checkpoint");
        dl_model_destroy(model);
        dl_buffer_release(&checkpoint);
        question_release(&question);
    }
}
END_TEST

SUITE("every_method", a_large_fit_has_the_same_bits_on_more_cores, a_known_effect_is_found,
      stopping_and_resuming_on_more_cores_changes_no_bit,
      a_checkpoint_that_lies_under_a_true_checksum_is_refused)
