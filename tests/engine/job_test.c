/* A job on an engine, with all that a graph has there. */
#include <stdio.h>

#include "ipusim/debug.h"
#include "tests/graph/fixture.h"

struct traffic {
    int32_t given, taken; /* copies */
    int32_t y[2];
};

static int32_t give(void *user, void *data, uint64_t bytes) {
    struct traffic *traffic = user;
    traffic->given++;
    ck_assert_uint_eq(bytes, 8);
    memcpy(data, (int32_t[]){traffic->given, -traffic->given}, bytes);
    return IPUSIM_STREAM_DONE;
}

static int32_t take(void *user, void *data, uint64_t bytes) {
    struct traffic *traffic = user;
    traffic->taken++;
    ck_assert_uint_eq(bytes, sizeof traffic->y);
    memcpy(traffic->y, data, bytes);
    return IPUSIM_STREAM_DONE;
}

/* The job is loaded on the fixture's device, and connected unless `traffic` is null. */
static struct fixture open_job(struct traffic *traffic) {
    struct fixture f = open_fixture(0);
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/engine/add.json", getenv("IPUSIM_SOURCE"));
    ipusim_executable *executable;
    OK(ipusim_executable_load(path, NULL, &executable, &failure));
    OK(ipusim_engine_create(keep(&f, executable), &f.engine, &failure));
    keep(&f, f.engine);
    if (traffic) {
        OK(ipusim_engine_connect_callback(f.engine, "x", give, traffic, &failure));
        OK(ipusim_engine_connect_callback(f.engine, "y", take, traffic, &failure));
    }
    load(&f);
    return f;
}

START_TEST(each_run_calls_the_callbacks_and_keeps_memory) {
    struct traffic traffic = {0};
    struct fixture f = open_job(&traffic);
    for (int32_t run = 1; run <= 3; run++) {
        OK(ipusim_engine_set_trace(f.engine, run == 2 ? "/dev/null" : NULL, &failure));
        OK(ipusim_engine_run(f.engine, 0, &failure));
        ck_assert_int_eq(traffic.taken, run);
        ck_assert_int_eq(traffic.y[0], 100 + run);
        ck_assert_int_eq(traffic.y[1], 100 - run);
        ck_assert_int_eq(read_scalar(&f, "runs"), run);
        ck_assert_uint_eq(query(&f, "instructions"), 2 * 8);
    }
    ck_assert_str_eq(ipusim_engine_status(f.engine), "ok");
    ck_assert_uint_eq(query(&f, "compute_cycles"), 2 * query(&f, "cycles"));
    close_fixture(&f);
}
END_TEST

START_TEST(a_planted_fault_fails_the_device_once) {
    struct traffic traffic = {0};
    struct fixture f = open_job(&traffic);
    const char *label = _i ? "store" : NULL;
    OK(ipusim_engine_inject_fault(f.engine, IPUSIM_FAULT_LINK_DOWN, 1, label, 2, &failure));
    ck_assert_int_eq(ipusim_engine_run(f.engine, 0, &failure), IPUSIM_DEVICE_FAILED);
    ck_assert_int_eq(failure_field("tile"), 1);
    REFUSED(IPUSIM_DEVICE_FAILED, "link_down", label ? "store" : "planted");
    ck_assert_int_eq(traffic.taken, 0);
    REFUSED(ipusim_engine_load(f.engine, f.device, NULL, &failure), "link_down", "reset it");
    OK(ipusim_device_reset(f.device, IPUSIM_RECOVERY_LINK_RESET, &failure));
    load(&f);
    OK(ipusim_engine_run(f.engine, 0, &failure));
    ck_assert_int_eq(traffic.y[1], 98);
    close_fixture(&f);
}
END_TEST

START_TEST(mistakes_are_named) {
    struct fixture f = open_job(NULL);
    REFUSED(ipusim_engine_run(f.engine, 0, &failure), "invalid_input", "'x' has no contents");
    REFUSED(ipusim_engine_run(f.engine, 1, &failure), "index_error", "no program 1");
    REFUSED(ipusim_engine_connect_callback(f.engine, "z", give, NULL, &failure),
            "stream_connection_error", "no input or output 'z'");
    REFUSED(ipusim_engine_inject_fault(f.engine, IPUSIM_FAULT_TRAP, 0, "x", 0, &failure),
            "unknown_step", "'x'");
    REFUSED(ipusim_engine_save(f.engine, "/dev/null", &failure), "invalid_argument", "a graph");
    ipusim_text *text;
    OK(ipusim_engine_describe(f.engine, &text, &failure));
    ck_assert_ptr_nonnull(strstr(ipusim_text_data(keep(&f, text)), "\"runs\""));
    close_fixture(&f);
}
END_TEST

START_TEST(an_interrupt_ends_the_next_run_alone) {
    struct traffic traffic = {0};
    struct fixture f = open_job(&traffic);
    ipusim_engine_interrupt(f.engine);
    ck_assert_int_eq(ipusim_engine_run(f.engine, 0, NULL), IPUSIM_CANCELLED);
    ck_assert_str_eq(ipusim_engine_status(f.engine), "cancelled");
    OK(ipusim_engine_load_with(f.engine, NULL, NULL, &failure));
    ipusim_task *task;
    OK(ipusim_engine_run_async(f.engine, IPUSIM_DEFAULT_PROGRAM, NULL, NULL, &task, &failure));
    OK(ipusim_task_wait(keep(&f, task), IPUSIM_WAIT_FOREVER, &failure));
    ck_assert_int_eq(traffic.y[0], 102);
    close_fixture(&f);
}
END_TEST

START_TEST(a_debugger_asks_for_the_input_once) {
    struct traffic traffic = {0};
    struct fixture f = open_job(&traffic);
    ipusim_debugger *debugger;
    OK(ipusim_engine_debug(f.engine, 0, &debugger, &failure));
    keep(&f, debugger);
    for (int pass = 0; pass < 2; pass++) {
        int32_t y[2];
        OK(ipusim_debugger_step_cycles(debugger, UINT64_MAX, &failure));
        OK(ipusim_engine_read_tensor(f.engine, "y", y, sizeof y, &failure));
        ck_assert(y[0] == 101 && y[1] == 99 && read_scalar(&f, "runs") == 1);
        OK(ipusim_debugger_go_to(debugger, 0, &failure));
    }
    ck_assert(traffic.given == 1 && traffic.taken == 1);
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_run_calls_the_callbacks_and_keeps_memory);
    tcase_add_loop_test(tests, a_planted_fault_fails_the_device_once, 0, 2);
    tcase_add_test(tests, mistakes_are_named);
    tcase_add_test(tests, an_interrupt_ends_the_next_run_alone);
    tcase_add_test(tests, a_debugger_asks_for_the_input_once);
}
