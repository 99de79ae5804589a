/* Devices, handles, and what building a graph accepts and refuses. */
#include "ipusim/target.h"
#include "tests/graph/fixture.h"

static uint64_t device_fact(const ipusim_device *device, const char *name) {
    uint64_t value;
    OK(ipusim_device_query(device, name, &value, &failure));
    return value;
}

START_TEST(devices_describe_and_check_themselves) {
    ipusim_device *device;
    ipusim_text *report;
    ck_assert_str_eq(ipusim_device_profile(0), "gc200");
    OK(ipusim_device_acquire("bow", 3, &device, &failure));
    ck_assert_uint_eq(device_fact(device, "total_tiles"), 3);
    ck_assert_uint_eq(device_fact(device, "clock_hz"), 1850000000);
    ck_assert_uint_eq(device_fact(device, "attached"), 0);
    REFUSED(ipusim_device_query(device, "clock", &(uint64_t){0}, &failure), "invalid_option",
            "clock");
    OK(ipusim_device_check(device, 100, &report, &failure));
    ck_assert_ptr_nonnull(
        strstr(ipusim_text_data(report), "\"tiles\": 3, \"bytes_per_tile\": 100"));
    REFUSED(ipusim_device_check(device, 700000, NULL, &failure), "graph_memory_allocation_error",
            "tile 0");
    REFUSED(ipusim_device_reset(device, 9, &failure), "invalid_argument", "recovery action");
    ipusim_release(report);
    ipusim_release(device);
    REFUSED(ipusim_device_acquire("gc201", 0, &device, &failure), "invalid_machine_model", "gc200");
    REFUSED(ipusim_device_acquire(NULL, 2000, &device, &failure), "invalid_machine_model", "1472");
    ck_assert_ptr_null(device);

    ipusim_target *target;
    OK(ipusim_target_open(NULL, (const char *[]){"sync.internal=50"}, 1, &target, &failure));
    OK(ipusim_device_from_target(target, &device, &failure));
    ipusim_release(target);
    ck_assert_uint_eq(device_fact(device, "sync.internal"), 50);
    ipusim_release(device);
}
END_TEST

START_TEST(bad_handles_are_errors) {
    struct fixture one = open_fixture(2), two = open_fixture(2);
    ipusim_tensor *x = new_variable(&one, "x", IPUSIM_FLOAT, 0, SHAPE(4)), *view = x;
    REFUSED(ipusim_tensor_set_tile(NULL, 0, &failure), "invalid_handle", "null");
    REFUSED(ipusim_tensor_set_tile((void *)one.main, 0, &failure), "invalid_handle", "program");
    REFUSED(ipusim_program_copy(two.main, x, x, &failure), "invalid_handle", "different graphs");
    REFUSED(ipusim_engine_run((void *)one.graph, 0, &failure), "invalid_handle", "graph");
    REFUSED(ipusim_task_wait(NULL, 0, &failure), "invalid_handle", "task");
    REFUSED(ipusim_tensor_index(x, 0, 0, NULL, &failure), "invalid_argument", "null");
    REFUSED(ipusim_graph_add_variable(one.graph, IPUSIM_FLOAT, NULL, 1, NULL, &view, &failure),
            "invalid_argument", "shape");
    ck_assert_ptr_null(view);
    ck_assert_int_eq(ipusim_graph_add_variable(NULL, 0, NULL, 0, NULL, &view, NULL),
                     IPUSIM_INVALID_ARGUMENT);
    ck_assert_int_eq(ipusim_graph_add_fifo(NULL, "s", 7, 99, 1, &(ipusim_stream *){0}, NULL),
                     IPUSIM_INVALID_ARGUMENT);
    close_fixture(&one);
    close_fixture(&two);
}
END_TEST

START_TEST(bad_views_are_refused_and_the_graph_goes_on) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *x = new_variable(&f, "x", IPUSIM_FLOAT, 0, SHAPE(2, 3)), *view;
    ipusim_tensor *h = new_variable(&f, "h", IPUSIM_HALF, 0, SHAPE(2, 3));
    REFUSED(ipusim_tensor_index(x, 0, 2, &view, &failure), "index_error", "no entry 2");
    REFUSED(ipusim_tensor_slice(x, 1, 2, 4, 1, &view, &failure), "index_error", "[2, 4)");
    REFUSED(ipusim_tensor_slice(x, 1, 0, 1, 0, &view, &failure), "index_error", "step");
    REFUSED(ipusim_tensor_reverse(x, 2, &view, &failure), "index_error", "no dimension 2");
    REFUSED(ipusim_tensor_reshape(x, SHAPE(5), &view, &failure), "tensor_creation_error", "[2, 3]");
    REFUSED(ipusim_tensor_broadcast(x, SHAPE(4, 3), &view, &failure), "tensor_creation_error",
            "[4, 3]");
    REFUSED(ipusim_tensor_transpose(x, (uint32_t[]){1, 1}, 2, &view, &failure), "index_error",
            "once");
    REFUSED(ipusim_tensor_transpose(x, (uint32_t[]){0}, 1, &view, &failure), "index_error",
            "1 entries");
    REFUSED(ipusim_tensor_concat((ipusim_tensor *[]){x, h}, 2, 0, &view, &failure), "type_error",
            "float16");
    REFUSED(
        ipusim_tensor_concat((ipusim_tensor *[]){x, slice(&f, x, 1, 0, 2)}, 2, 0, &view, &failure),
        "tensor_creation_error", "[2, 2]");
    REFUSED(ipusim_tensor_reinterpret(x, IPUSIM_HALF, &view, &failure), "type_error", "size");
    REFUSED(ipusim_tensor_set_tile(x, 2, &failure), "invalid_tile_mapping", "no tile 2");
    REFUSED(ipusim_graph_add_variable(f.graph, 99, SHAPE(1), NULL, &view, &failure), "type_error",
            "99");
    REFUSED(ipusim_graph_add_variable(f.graph, 0, SHAPE(1 << 30, 1 << 30), NULL, &view, &failure),
            "overflow_error", "2^40");
    REFUSED(ipusim_graph_add_constant(f.graph, 0, SHAPE(3), "12345678", 8, NULL, &view, &failure),
            "type_error", "12 bytes");

    uint64_t shape[IPUSIM_MAX_RANK], elements;
    uint32_t rank;
    ipusim_type type;
    OK(ipusim_tensor_index(x, 1, 2, &view, &failure));
    OK(ipusim_tensor_reinterpret(keep(&f, view), IPUSIM_UINT32, &view, &failure));
    OK(ipusim_tensor_describe(keep(&f, view), &type, &rank, shape, &elements, &failure));
    ck_assert(type == IPUSIM_UINT32 && rank == 1 && shape[0] == 2 && elements == 2);
    close_fixture(&f);
}
END_TEST

START_TEST(later_mappings_win_and_clones_follow) {
    struct fixture f = open_fixture(4);
    ipusim_tensor *x = new_variable(&f, "x", IPUSIM_FLOAT, NOWHERE, SHAPE(100)), *clone;
    OK(ipusim_tensor_map_linearly(slice(&f, x, 0, 0, 80), 40, 0, &failure));
    OK(ipusim_tensor_set_tile(slice(&f, x, 0, 30, 50), 3, &failure));
    OK(ipusim_tensor_clone(x, IPUSIM_HALF, "clone", &clone, &failure));
    uint64_t triples[12], count;
    const uint64_t expected[] = {0, 30, 0, 30, 50, 3, 50, 80, 1, 80, 100, IPUSIM_UNMAPPED};
    OK(ipusim_tensor_get_mapping(keep(&f, clone), triples, 4, &count, &failure));
    ck_assert_uint_eq(count, 4);
    ck_assert_mem_eq(triples, expected, sizeof expected);
    OK(ipusim_program_copy(f.main, slice(&f, x, 0, 90, 91), slice(&f, x, 0, 0, 1), &failure));
    REFUSED(try_compile(&f, NULL), "invalid_tile_mapping", "element 90 of 'x'");
    close_fixture(&f);
}
END_TEST

/* Work that went element by element would not finish. */
START_TEST(views_of_huge_tensors_are_cheap) {
    struct fixture f = open_fixture(0);
    ipusim_tensor *x = new_variable(&f, "x", IPUSIM_HALF, LINEARLY, SHAPE(1472, 1 << 10, 1 << 19)),
                  *view;
    OK(ipusim_tensor_transpose(x, (uint32_t[]){0, 2, 1}, 3, &view, &failure));
    OK(ipusim_tensor_set_tile(slice(&f, keep(&f, view), 0, 7, 9), 0, &failure));
    uint64_t count;
    OK(ipusim_tensor_get_mapping(x, NULL, 0, &count, &failure));
    ck_assert_uint_eq(count, 1471);
    close_fixture(&f);
}
END_TEST

START_TEST(bad_programs_are_refused) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *x = new_host_variable(&f, "x", IPUSIM_INT32, 0, SHAPE(4)), *twice, *constant;
    ipusim_tensor *real = new_variable(&f, "real", IPUSIM_FLOAT, 0, SHAPE(4)),
                  *half = slice(&f, x, 0, 0, 2);
    ipusim_stream *in = new_fifo(&f, "in", IPUSIM_HOST_TO_DEVICE, 4), *stream;
    OK(ipusim_tensor_concat((ipusim_tensor *[]){half, half}, 2, 0, &twice, &failure));
    OK(ipusim_graph_add_constant(f.graph, IPUSIM_INT32, SHAPE(4), &(int32_t){1}, 4, "one",
                                 &constant, &failure));
    REFUSED(ipusim_program_copy(f.main, x, real, &failure), "type_error", "float32");
    REFUSED(ipusim_program_copy(f.main, x, half, &failure), "control_program_error", "2 of int32");
    REFUSED(ipusim_program_copy(f.main, x, keep(&f, twice), &failure), "graph_connection_error",
            "repeats");
    REFUSED(ipusim_program_copy(f.main, x, keep(&f, constant), &failure), "graph_connection_error",
            "'one'");
    REFUSED(ipusim_tensor_create_host_write(constant, "c", &failure), "graph_connection_error",
            "'c'");
    REFUSED(ipusim_tensor_set_initial_value(twice, (int32_t[4]){0}, 16, &failure),
            "graph_connection_error", "'x'");
    REFUSED(ipusim_tensor_create_host_read(x, "x", &failure), "stream_connection_error", "already");
    REFUSED(ipusim_graph_add_fifo(f.graph, "in", IPUSIM_DEVICE_TO_HOST, 0, 1, &stream, &failure),
            "stream_connection_error", "already");
    REFUSED(ipusim_graph_add_remote_buffer(f.graph, "r", 0, 1, 0, &stream, &failure),
            "tensor_creation_error", "no repeats");
    REFUSED(ipusim_program_copy_out(f.main, x, in, NULL, &failure), "stream_connection_error",
            "other way");
    REFUSED(ipusim_program_copy_in(f.main, in, x, x, &failure), "stream_connection_error",
            "no index");
    REFUSED(ipusim_program_if(f.main, x, NULL, NULL, &failure), "type_error", "int32[4]");
    REFUSED(ipusim_program_sync(f.main, 3, &failure), "control_program_error", "sync");
    ipusim_status status = IPUSIM_OK;
    for (int i = 0; i < 40 && status == IPUSIM_OK; i++)
        status = ipusim_program_sequence(f.main, f.main, NULL, &failure);
    REFUSED(status, "control_program_error", "1000000 steps");
    REFUSED(ipusim_engine_compile(f.graph, NULL, 0, NULL, &f.engine, &failure),
            "control_program_error", "at least one");
    ipusim_compile_options options = {.size = sizeof options, .stack_bytes = 3};
    REFUSED(try_compile(&f, &options), "invalid_option", "stack_bytes");
    close_fixture(&f);
}
END_TEST

START_TEST(bad_codelets_are_refused) {
    struct fixture f = open_fixture(2);
    declare_codelets(&f);
    REFUSED(ipusim_graph_add_codelet_source(f.graph, "bad.s", "frob $m0\n", &failure),
            "graph_program_compilation_error", "bad.s:1");
    REFUSED(ipusim_graph_add_codelets(f.graph, "absent.s", &failure), "file_load_error",
            "absent.s");
    REFUSED(ipusim_graph_declare_codelet(f.graph, "Spun", 0, NULL, "", &failure), "symbol_error",
            "'Spin'");
    REFUSED(ipusim_graph_declare_codelet(f.graph, "Add", 0, NULL, "", &failure),
            "graph_object_creation_error", "already");
    static const char *const declarations[][2] = {
        {"in real x", "character 4: expected a type"}, {"in float", "name"},
        {"float a; int a", "no earlier field"},        {"in float x[3]", "']'"},
        {"in float x[] align(12)", "power of two"},    {"in float x[] apart(9)", "1 to 8"},
        {"in float x[] quickly", "one of span"},       {"float a[2] b", "';'"}};
    for (size_t i = 0; i < sizeof declarations / sizeof *declarations; i++)
        REFUSED(
            ipusim_graph_declare_codelet(f.graph, "New", 0, "Add", declarations[i][0], &failure),
            "parse_error", declarations[i][1]);
    ipusim_compute_set *set = new_set(&f, f.main, "set");
    ipusim_vertex *vertex;
    REFUSED(ipusim_compute_set_add_vertex(set, "Ad", 0, &vertex, &failure), "unknown_vertex_type",
            "'Add'");
    vertex = new_vertex(&f, set, "Add", 1);
    ipusim_tensor *real = new_variable(&f, "real", IPUSIM_FLOAT, 0, SHAPE(4));
    REFUSED(ipusim_vertex_connect(vertex, "stop", real, &failure), "unknown_field", "'step'");
    REFUSED(ipusim_vertex_connect(vertex, "step", real, &failure), "graph_connection_error",
            "value");
    REFUSED(ipusim_vertex_connect(vertex, "x", real, &failure), "type_error", "float32[4]");
    REFUSED(ipusim_vertex_set_value(vertex, "step", "ab", 2, &failure), "type_error", "4 bytes");
    REFUSED(try_compile(&f, NULL), "graph_connection_error", "'x' of a 'Add' vertex on tile 1");
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, devices_describe_and_check_themselves);
    tcase_add_test(tests, bad_handles_are_errors);
    tcase_add_test(tests, bad_views_are_refused_and_the_graph_goes_on);
    tcase_add_test(tests, later_mappings_win_and_clones_follow);
    tcase_add_test(tests, views_of_huge_tensors_are_cheap);
    tcase_add_test(tests, bad_programs_are_refused);
    tcase_add_test(tests, bad_codelets_are_refused);
}
