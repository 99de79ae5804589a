/* The debugger's public interface. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/testing.h"

#include "ipusim/debug.h"
#include "sim/array.h"

static ipusim_simulation *load_hello(uint32_t flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/docs/examples/hello/job.json", getenv("IPUSIM_SOURCE"));
    ipusim_executable *executable;
    ipusim_simulation *simulation;
    ipusim_run_options options = {.size = sizeof options, .flags = flags};
    ck_assert_int_eq(ipusim_executable_load(path, NULL, &executable, NULL), IPUSIM_OK);
    ck_assert_int_eq(ipusim_simulation_create(executable, &options, &simulation, NULL), IPUSIM_OK);
    ipusim_release(executable);
    return simulation;
}

static ipusim_stop stop_of(const ipusim_debugger *debugger) {
    ipusim_stop stop = {.size = sizeof stop};
    ck_assert_int_eq(ipusim_debugger_stop(debugger, &stop, NULL), IPUSIM_OK);
    return stop;
}

START_TEST(a_changed_register_reaches_the_output) {
    ipusim_simulation *simulation = load_hello(0);
    ipusim_debugger *debugger;
    uint32_t squares;
    uint32_t point;
    uint64_t value;
    int32_t words[6];
    ck_assert(!ipusim_debugger_create(simulation, &debugger, NULL));
    ck_assert(!ipusim_debugger_resolve(debugger, 0, IPUSIM_SUPERVISOR, "squares", &squares, NULL));
    ck_assert(!ipusim_debugger_add_point(debugger, IPUSIM_POINT_WRITE, "0", "squares+12", 0, &point,
                                         NULL));
    ck_assert(!ipusim_debugger_step_cycles(debugger, UINT64_MAX, NULL));
    ipusim_stop stop = stop_of(debugger);
    ck_assert(stop.reason == IPUSIM_STOP_WATCHPOINT && stop.point == point);
    ck_assert(stop.context == 3 && stop.address == squares + 12 && stop.cycle % 6 == 4);
    ck_assert(!ipusim_debugger_read_memory(debugger, 0, squares, words, sizeof words, NULL));
    ck_assert_int_eq(words[3], 9);

    ck_assert(!ipusim_debugger_go_to(debugger, stop.cycle - 1, NULL));
    ck_assert(!ipusim_debugger_read_memory(debugger, 0, squares, words, sizeof words, NULL));
    ck_assert_int_eq(words[3], 0);
    ck_assert(!ipusim_debugger_read_register(debugger, 0, 3, "pc", &value, NULL));
    ck_assert_uint_eq(value, stop.pc);
    ck_assert(!ipusim_debugger_write_register(debugger, 0, 3, "$m1", 77, NULL));
    ipusim_release(debugger);
    ck_assert(!ipusim_simulation_run(simulation, NULL));
    ck_assert(!ipusim_simulation_read(simulation, "squares", words, sizeof words, NULL));
    ck_assert(words[3] == 77 && words[5] == 25);
    ipusim_release(simulation);
}
END_TEST

START_TEST(misuse_is_an_error) {
    ipusim_simulation *checked = load_hello(IPUSIM_RUN_CHECK);
    ipusim_simulation *simulation = load_hello(0);
    ipusim_debugger *debugger;
    ipusim_debugger *other;
    ipusim_text *text;
    uint64_t value;
    ck_assert(!ipusim_debugger_create(simulation, &debugger, NULL));
    const ipusim_status statuses[] = {
        ipusim_debugger_create(checked, &other, NULL),
        ipusim_debugger_create(simulation, &other, NULL),
        ipusim_debugger_create(simulation, NULL, NULL),
        ipusim_debugger_step_cycles(NULL, 1, NULL),
        ipusim_debugger_step_superstep(NULL, NULL),
        ipusim_debugger_step_instruction(debugger, 0, 7, NULL),
        ipusim_debugger_go_to((ipusim_debugger *)simulation, 0, NULL),
        ipusim_debugger_reverse(NULL, NULL),
        ipusim_debugger_stop(debugger, NULL, NULL),
        ipusim_debugger_add_point(debugger, 4, NULL, "work", 0, NULL, NULL),
        ipusim_debugger_read_register(debugger, 0, 0, NULL, &value, NULL),
        ipusim_debugger_show_register(debugger, 0, 0, NULL, &text, NULL),
        ipusim_debugger_write_memory(debugger, 0, 0xe7ffc, &value, 8, NULL),
        ipusim_debugger_describe(debugger, 9, 0, 0, &text, NULL),
        ipusim_debugger_parse_value("int8", NULL, &value, NULL, NULL),
    };
    for (size_t index = 0; index < COUNT_OF(statuses); index++)
        ck_assert_msg(statuses[index] == IPUSIM_INVALID_ARGUMENT, "call %zu", index);
    ipusim_release(simulation);
    ipusim_release(checked);
    ck_assert(!ipusim_debugger_step_superstep(debugger, NULL));
    ck_assert_int_eq(stop_of(debugger).reason, IPUSIM_STOP_ENDED);
    ipusim_release(debugger);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_changed_register_reaches_the_output);
    tcase_add_test(tests, misuse_is_an_error);
}
