#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/testing.h"

const char *test_data_path(const char *relative) {
    static char path[PATH_MAX];
    const char *folder = getenv("IPUSIM_TEST_DATA");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "../shared", relative);
    if (access(path, R_OK) == 0)
        return path;
    printf("SKIPPED: %s is absent\n", path);
    return NULL;
}

int main(int argc, char **argv) {
    (void)argc;
    Suite *suite = suite_create(argv[0]);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 300);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    /* A process for each test is slow under the sanitizers. CK_FORK=yes isolates a crash. */
    if (!getenv("CK_FORK"))
        srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
