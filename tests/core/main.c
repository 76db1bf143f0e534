/* Runs every suite. CK_RUN_SUITE=NAME picks one. */
#include "core/math/blas.h"
#include "tests/core/support.h"

#include <stdlib.h>

static SRunner *runner;

void add_suite(const char *name, const TTest *const *tests) {
    Suite *suite = suite_create(name);
    TCase *group = tcase_create(name);
    tcase_set_timeout(group, 600);
    for (; *tests; tests++) {
        tcase_add_test(group, *tests);
    }
    suite_add_tcase(suite, group);
    runner = runner ? runner : srunner_create(NULL);
    srunner_add_suite(runner, suite);
}

int main(void) {
    if (dl_blas_start(&last_error) != DL_OK) {
        return EXIT_FAILURE;
    }
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
