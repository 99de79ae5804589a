/* Any byte but 0 is true, however it reaches the tiles. */
#include "ipusim/ops.h"
#include "tests/graph/fixture.h"

enum { COUNT = 8 };
enum route { HOST_WRITE, CONSTANT, INITIAL_VALUE, STREAM, ROUTE_COUNT };

static uint8_t bytes[COUNT] = {255, 0, 2, 128, 1, 0, 0, 7};

static ipusim_tensor *add_bools(struct fixture *f, enum route route) {
    ipusim_tensor *x;
    ipusim_stream *stream;
    if (route == CONSTANT) {
        OK(ipusim_graph_add_constant(f->graph, IPUSIM_BOOL, SHAPE(COUNT), bytes, COUNT, "x", &x,
                                     &failure));
        return keep(f, x);
    }
    x = new_host_variable(f, "x", IPUSIM_BOOL, LINEARLY, SHAPE(COUNT));
    if (route == INITIAL_VALUE)
        OK(ipusim_tensor_set_initial_value(x, bytes, COUNT, &failure));
    if (route == STREAM) {
        OK(ipusim_graph_add_fifo(f->graph, "in", IPUSIM_HOST_TO_DEVICE, IPUSIM_BOOL, COUNT, &stream,
                                 &failure));
        OK(ipusim_program_copy_in(f->main, keep(f, stream), x, NULL, &failure));
    }
    return x;
}

START_TEST(any_byte_but_zero_counts_as_one) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *numbers;
    OK(ipusim_op_cast(f.main, add_bools(&f, _i), IPUSIM_INT32, NULL, &numbers, &failure));
    OK(ipusim_tensor_create_host_read(keep(&f, numbers), "numbers", &failure));
    compile_and_load(&f);
    if (_i == HOST_WRITE)
        OK(ipusim_engine_write_tensor(f.engine, "x", bytes, COUNT, &failure));
    if (_i == STREAM)
        OK(ipusim_engine_connect_ring(f.engine, "in", bytes, COUNT, IPUSIM_RING_FREE, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    int32_t actual[COUNT];
    OK(ipusim_engine_read_tensor(f.engine, "numbers", actual, sizeof actual, &failure));
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(actual[i], bytes[i] != 0);
    ck_assert_uint_eq(bytes[0], 255); /* the caller's own memory stays as it is */
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, any_byte_but_zero_counts_as_one, 0, ROUTE_COUNT);
}
