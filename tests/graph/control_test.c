/* The functions of ipusim/control.h and regions.h from C, and what they refuse. tests/sdk runs them
 * through Poplar's classes. */
#include "ipusim/control.h"
#include "ipusim/regions.h"
#include "tests/graph/fixture.h"

static void start(struct fixture *f) {
    OK(ipusim_engine_compile(f->graph, &f->main, 1, NULL, &f->engine, &failure));
    OK(ipusim_engine_load(keep(f, f->engine), f->device, NULL, &failure));
}

static ipusim_program *setting(struct fixture *f, ipusim_tensor *tensor, int32_t value) {
    ipusim_program *program = new_program(f);
    ipusim_tensor *constant;
    OK(ipusim_graph_add_constant(f->graph, IPUSIM_INT32, SHAPE(1), &value, 4, NULL, &constant,
                                 &failure));
    OK(ipusim_program_copy(program, keep(f, constant), tensor, &failure));
    return program;
}

START_TEST(a_switch_may_have_more_cases_than_programs_may_nest) {
    enum { CASES = 300 };
    struct fixture f = open_fixture(4);
    ipusim_tensor *key = new_host_variable(&f, "key", IPUSIM_INT32, 1, SHAPE(1));
    ipusim_tensor *result = new_host_variable(&f, "result", IPUSIM_INT32, 2, SHAPE(1));
    int32_t values[CASES];
    ipusim_program *bodies[CASES];
    for (int i = 0; i < CASES; i++) {
        values[i] = 200 - 2 * i;
        bodies[i] = setting(&f, result, i);
    }
    REFUSED(ipusim_program_switch(f.main, key, (int32_t[]){5, 5}, bodies, 2, NULL, &failure),
            "control_program_error", "two cases for 5");
    OK(ipusim_program_switch(f.main, key, values, bodies, CASES, setting(&f, result, -1),
                             &failure));
    start(&f);
    for (int32_t value = -403, got; value < 210; value += 13) {
        OK(ipusim_engine_write_tensor(f.engine, "key", &value, 4, &failure));
        OK(ipusim_engine_run(f.engine, 0, &failure));
        OK(ipusim_engine_read_tensor(f.engine, "result", &got, 4, &failure));
        ck_assert_int_eq(got, value % 2 || value > 200 || value < -398 ? -1 : (200 - value) / 2);
    }
    close_fixture(&f);
}
END_TEST

/* Three copies from tile to tile. In the second case each reads what the one before wrote. */
START_TEST(copies_share_an_exchange_unless_they_depend_on_each_other) {
    struct fixture f = open_fixture(4);
    ipusim_tensor *on[4], *spare[4];
    for (int tile = 0; tile < 4; tile++) {
        on[tile] = new_variable(&f, NULL, IPUSIM_INT32, tile, SHAPE(2));
        spare[tile] = new_variable(&f, NULL, IPUSIM_INT32, tile, SHAPE(2));
    }
    OK(ipusim_program_copies(f.main, on, (_i ? on : spare) + 1, 3, NULL, &failure));
    start(&f);
    OK(ipusim_engine_run(f.engine, 0, &failure));
    ck_assert_uint_eq(query(&f, "supersteps"), _i ? 4 : 2);
    close_fixture(&f);
}
END_TEST

/* Each variable is read without being filled, so only a discard lets the two share memory. */
START_TEST(discarded_variables_share_memory) {
    struct fixture f = open_fixture(1);
    ipusim_tensor *sink = new_host_variable(&f, "sink", IPUSIM_INT32, 0, SHAPE(1));
    for (int i = 0; i < 2; i++) {
        ipusim_tensor *large = new_variable(&f, NULL, IPUSIM_INT32, 0, SHAPE(50000));
        if (_i)
            OK(ipusim_program_discard(f.main, large, &failure));
        OK(ipusim_program_copy(f.main, slice(&f, large, 0, 0, 1), sink, &failure));
        OK(ipusim_program_sync(f.main, IPUSIM_SYNC_INTERNAL, &failure));
    }
    start(&f);
    ck_assert_uint_eq(query(&f, "most_tile_bytes") / 200000, _i ? 1 : 2);
    close_fixture(&f);
}
END_TEST

static int32_t count_calls(void *user, const void *const *inputs, void *const *outputs) {
    (void)inputs;
    *(int32_t *)outputs[0] = ++*(int32_t *)user;
    return *(int32_t *)user > 2;
}

START_TEST(a_saved_program_calls_the_host_and_aborts) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *count = new_host_variable(&f, "count", IPUSIM_INT32, 1, SHAPE(1));
    for (int i = 0; i < 2; i++)
        OK(ipusim_program_call_host(f.main, "next", NULL, 0, &count, 1, &failure));
    REFUSED(ipusim_program_call_host(f.main, "next", NULL, 0, NULL, 0, &failure),
            "control_program_error", "number of arguments");
    OK(ipusim_program_abort(f.main, "100% done", &failure));
    start(&f);
    ipusim_text *saved;
    OK(ipusim_engine_serialize(f.engine, &saved, &failure));
    const char *bytes = ipusim_text_data(keep(&f, saved));
    REFUSED(ipusim_engine_deserialize(bytes, 100, &f.engine, &failure), "file_load_error", "");
    OK(ipusim_engine_deserialize(bytes, ipusim_text_size(saved), &f.engine, &failure));
    OK(ipusim_engine_load(keep(&f, f.engine), f.device, NULL, &failure));
    int32_t unused = 0, calls = 0, got;
    REFUSED(ipusim_engine_connect_host_function(f.engine, "other", count_calls, &calls, &failure),
            "stream_connection_error", "'other'");
    OK(ipusim_engine_connect_host_function(f.engine, "next", count_calls, &unused, &failure));
    OK(ipusim_engine_connect_host_function(f.engine, "next", count_calls, &calls, &failure));
    REFUSED(ipusim_engine_run(f.engine, 0, &failure), "abort", "aborted: 100% done");
    OK(ipusim_engine_read_tensor(f.engine, "count", &got, 4, &failure));
    ck_assert(got == 2 && unused == 0);
    OK(ipusim_engine_load(f.engine, f.device, NULL, &failure));
    REFUSED(ipusim_engine_run(f.engine, 0, &failure), "stream_callback_error", "next");
    close_fixture(&f);
}
END_TEST

START_TEST(registers_outlast_a_change_of_tracing) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *bits, *state;
    OK(ipusim_program_change_float_control(f.main, 0, 0, NULL, &bits, &failure));
    OK(ipusim_program_read_generators(f.main, NULL, &state, &failure));
    OK(ipusim_tensor_create_host_read(keep(&f, bits), "bits", &failure));
    OK(ipusim_tensor_create_host_read(keep(&f, state), "state", &failure));
    REFUSED(ipusim_program_write_generators(f.main, bits, NULL, &failure), "type_error",
            "48 of uint32");
    start(&f);
    REFUSED(ipusim_engine_set_registers(f.engine, 8, 0, &failure), "invalid_argument", "0x8");
    OK(ipusim_engine_set_registers(f.engine, IPUSIM_FLOAT_TRAP_OVERFLOW, 1, &failure));
    uint32_t control[2], words[2][48];
    for (int run = 0; run < 2; run++) {
        OK(ipusim_engine_set_trace(f.engine, run ? "/dev/null" : NULL, &failure));
        OK(ipusim_engine_run(f.engine, 0, &failure));
        OK(ipusim_engine_read_tensor(f.engine, "state", words[run], sizeof words[run], &failure));
    }
    OK(ipusim_engine_read_tensor(f.engine, "bits", control, sizeof control, &failure));
    ck_assert(control[1] == IPUSIM_FLOAT_TRAP_OVERFLOW && words[0][0] != words[0][4]);
    ck_assert_mem_eq(words[0], words[1], sizeof words[0]);
    close_fixture(&f);
}
END_TEST

static void count_elements(void *user, uint32_t variable, const ipusim_run *run) {
    ((uint64_t *)user)[variable] += run->count;
}

START_TEST(runs_make_views_and_describe_them) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *x = new_variable(&f, "x", IPUSIM_INT32, NOWHERE, SHAPE(6)), *view;
    OK(ipusim_tensor_set_initial_value(x, (int32_t[]){10, 11, 12, 13, 14, 15}, 24, &failure));
    REFUSED(ipusim_tensor_select(x, &(ipusim_run){4, 2, 2}, 1, &view, &failure), "index_error",
            "'x'");
    OK(ipusim_tensor_select(x, (ipusim_run[]){{5, 2, -3}, {1, 2, 0}}, 2, &view, &failure));
    int32_t values[4];
    OK(ipusim_tensor_get_initial_value(keep(&f, view), values, sizeof values, &failure));
    ck_assert_mem_eq(values, ((int32_t[]){15, 12, 11, 11}), sizeof values);
    uint64_t elements = 0;
    OK(ipusim_tensor_visit_runs(view, 1, 4, count_elements, &elements, &failure));
    ck_assert_uint_eq(elements, 3);
    REFUSED(ipusim_tensor_visit_runs(view, 0, 5, count_elements, &elements, &failure),
            "index_error", "[0, 5)");
    REFUSED(ipusim_graph_variable(f.graph, 1, NULL, NULL, NULL, &failure), "index_error",
            "variable 1");
    REFUSED(ipusim_tensor_set_mapping(x, (uint64_t[]){0, 6, 2}, 1, &failure),
            "invalid_tile_mapping", "tile 2");
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_switch_may_have_more_cases_than_programs_may_nest);
    tcase_add_loop_test(tests, copies_share_an_exchange_unless_they_depend_on_each_other, 0, 2);
    tcase_add_loop_test(tests, discarded_variables_share_memory, 0, 2);
    tcase_add_test(tests, a_saved_program_calls_the_host_and_aborts);
    tcase_add_test(tests, registers_outlast_a_change_of_tracing);
    tcase_add_test(tests, runs_make_views_and_describe_them);
}
