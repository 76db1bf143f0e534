#include "tests/core/support.h"

#include <sched.h>

enum { TASKS = 200 };

struct visits {
    int counts[TASKS];
    size_t failing_from;
    atomic_int arrived;
    int to_meet; /* the first tasks wait until this many run at once */
};

static enum dl_status visit(size_t index, void *payload, struct dl_error *error) {
    struct visits *visits = payload;
    visits->counts[index]++;
    atomic_fetch_add(&visits->arrived, 1);
    while (atomic_load(&visits->arrived) < visits->to_meet) {
        sched_yield();
    }
    return index < visits->failing_from ? DL_OK : DL_FAIL(error, DL_FAILED, "task", "%zu", index);
}

START_TEST(each_task_runs_once_on_the_idle_cores_which_are_then_given_back) {
    struct dl_cores cores = {.total = 4, .busy = 2};
    struct visits visits = {.failing_from = TASKS, .to_meet = 3};
    expect_ok(dl_parallel_for(&cores, TASKS, visit, &visits, &last_error));
    for (size_t i = 0; i < TASKS; i++) {
        ck_assert_int_eq(visits.counts[i], 1);
    }
    ck_assert_int_eq(atomic_load(&cores.busy), 2);
}
END_TEST

START_TEST(the_lowest_failure_is_the_one_reported) {
    struct dl_cores cores = {.total = 4, .busy = 1};
    struct visits visits = {.failing_from = 17};
    expect_code(dl_parallel_for(&cores, TASKS, visit, &visits, &last_error), "task");
    ck_assert_str_eq(last_error.detail, "17");
    ck_assert_int_eq(visits.counts[TASKS - 1], 0);
}
END_TEST

SUITE("parallel", each_task_runs_once_on_the_idle_cores_which_are_then_given_back,
      the_lowest_failure_is_the_one_reported)
