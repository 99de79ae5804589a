/* What a forked child can do with its parent's engine. */
#include <sys/wait.h>
#include <unistd.h>

#include "tests/graph/fixture.h"

enum { TILES = 16, EACH = 4096, PATIENCE_S = 60 };

static void in_child(bool (*check)(struct fixture *fixture), struct fixture *fixture) {
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_S);
        _exit(check(fixture) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static bool counts_to(struct fixture *fixture, int32_t count) {
    static int32_t values[TILES * EACH];
    return ipusim_engine_run(fixture->engine, 0, NULL) == IPUSIM_OK &&
           ipusim_engine_read_tensor(fixture->engine, "x", values, sizeof values, NULL) ==
               IPUSIM_OK &&
           values[0] == count && values[TILES * EACH - 1] == count;
}

static bool releases(struct fixture *fixture) {
    close_fixture(fixture);
    return true;
}

static bool runs_on(struct fixture *fixture) { return counts_to(fixture, 2) && releases(fixture); }

START_TEST(an_engine_that_ran_on_threads_works_in_a_child) {
    struct fixture fixture = open_fixture(TILES);
    declare_codelets(&fixture);
    ipusim_tensor *x = new_host_variable(&fixture, "x", IPUSIM_INT32, NOWHERE, SHAPE(TILES * EACH));
    ipusim_compute_set *set = new_set(&fixture, fixture.main, "count");
    for (uint64_t tile = 0; tile < TILES; tile++) {
        ipusim_tensor *part = slice(&fixture, x, 0, tile * EACH, (tile + 1) * EACH);
        OK(ipusim_tensor_set_tile(part, (uint32_t)tile, &failure));
        add_vertex(&fixture, set, (uint32_t)tile, part, 1, part);
    }
    OK(try_compile(&fixture, NULL));
    /* The reference engine is slow enough that the other threads are sure to be started. */
    ipusim_engine_options options = {.size = sizeof options, .threads = 4, .reference_engine = 1};
    OK(ipusim_engine_load(fixture.engine, fixture.device, &options, &failure));
    ck_assert(counts_to(&fixture, 1));
    in_child(releases, &fixture);
    in_child(runs_on, &fixture);
    ck_assert(runs_on(&fixture));
}
END_TEST

static ipusim_task *task;

static bool is_refused(ipusim_status status) {
    bool names_fork =
        status == IPUSIM_INVALID_ARGUMENT && strstr(ipusim_error_message(failure), "forked");
    drop_failure();
    return names_fork;
}

static bool is_told_of_the_fork(struct fixture *fixture) {
    return is_refused(ipusim_task_wait(task, IPUSIM_WAIT_FOREVER, &failure)) &&
           is_refused(ipusim_task_cancel(task, &failure)) &&
           is_refused(ipusim_engine_run(fixture->engine, 0, &failure)) && releases(fixture);
}

START_TEST(a_run_in_progress_stays_with_the_parent) {
    struct fixture fixture = open_fixture(4);
    declare_codelets(&fixture);
    new_vertex(&fixture, new_set(&fixture, fixture.main, "spin"), "Spin", 0);
    compile_and_load(&fixture);
    OK(ipusim_engine_run_async(fixture.engine, 0, NULL, NULL, &task, &failure));
    keep(&fixture, task);
    in_child(is_told_of_the_fork, &fixture);
    OK(ipusim_task_cancel(task, &failure));
    ck_assert_int_eq(ipusim_task_wait(task, IPUSIM_WAIT_FOREVER, NULL), IPUSIM_CANCELLED);
    close_fixture(&fixture);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_engine_that_ran_on_threads_works_in_a_child);
    tcase_add_test(tests, a_run_in_progress_stays_with_the_parent);
}
