/* 64-bit integers and FP8, which graphs hold and move but do not compute with. */
#include <stdio.h>

#include "ipusim/ops.h"
#include "tests/graph/fixture.h"

static const struct {
    ipusim_type type;
    const char *name;
    size_t size;
} types[] = {{IPUSIM_INT64, "int64", 8},
             {IPUSIM_UINT64, "uint64", 8},
             {IPUSIM_FP8_143, "float8_143", 1},
             {IPUSIM_FP8_152, "float8_152", 1}};
static const struct {
    uint64_t rows, columns;
    uint32_t tiles;
} layouts[] = {{3, 5, 1}, {3, 5, 4}, {1, 9, 3}, {17, 13, 5}, {40, 33, 3}};

enum {
    TYPES = sizeof types / sizeof *types,
    LAYOUTS = sizeof layouts / sizeof *layouts,
    MOST_BYTES = 40 * 33 * 8
};
enum route { HOST_WRITE, CONSTANT, STREAM, ROUTES };

static uint8_t given[MOST_BYTES], taken[MOST_BYTES];

static void make_up_data(void) {
    uint32_t state = 1;
    for (size_t i = 0; i < MOST_BYTES; i++) {
        state = state * 1664525 + 1013904223;
        given[i] = (uint8_t)(state >> 24);
    }
}

static ipusim_stream *add_fifo(struct fixture *f, const char *name, ipusim_direction direction,
                               ipusim_type type, uint64_t elements) {
    ipusim_stream *stream;
    OK(ipusim_graph_add_fifo(f->graph, name, direction, type, elements, &stream, &failure));
    return keep(f, stream);
}

static ipusim_tensor *add_source(struct fixture *f, enum route route, ipusim_type type,
                                 uint64_t rows, uint64_t columns) {
    ipusim_tensor *x;
    if (route == CONSTANT) {
        OK(ipusim_graph_add_constant(f->graph, type, SHAPE(rows, columns), given,
                                     rows * columns * ipusim_type_size(type), "x", &x, &failure));
        return keep(f, x);
    }
    x = new_host_variable(f, "x", type, LINEARLY, SHAPE(rows, columns));
    if (route == STREAM) {
        ipusim_stream *in = add_fifo(f, "in", IPUSIM_HOST_TO_DEVICE, type, rows * columns);
        OK(ipusim_program_copy_in(f->main, in, x, NULL, &failure));
    }
    return x;
}

START_TEST(elements_survive_views_copies_and_streams) {
    enum route route = _i % ROUTES;
    ipusim_type type = types[_i / ROUTES % TYPES].type;
    size_t size = types[_i / ROUTES % TYPES].size;
    int layout = _i / ROUTES / TYPES;
    uint64_t rows = layouts[layout].rows, columns = layouts[layout].columns;
    uint64_t bytes = rows * columns * size;
    make_up_data();

    struct fixture f = open_fixture(layouts[layout].tiles);
    ipusim_tensor *x = add_source(&f, route, type, rows, columns), *turned, *mirrored;
    ipusim_tensor *gathered = new_variable(&f, "gathered", type, 0, SHAPE(rows, columns));
    ipusim_tensor *y = new_host_variable(&f, "y", type, LINEARLY, SHAPE(columns, rows));
    OK(ipusim_program_copy(f.main, x, gathered, &failure));
    OK(ipusim_tensor_transpose(route == STREAM ? x : gathered, (uint32_t[]){1, 0}, 2, &turned,
                               &failure));
    OK(ipusim_tensor_reverse(y, 1, &mirrored, &failure));
    OK(ipusim_program_copy(f.main, keep(&f, turned), keep(&f, mirrored), &failure));
    ipusim_stream *out = add_fifo(&f, "out", IPUSIM_DEVICE_TO_HOST, type, rows * columns);
    OK(ipusim_program_copy_out(f.main, y, out, NULL, &failure));
    compile_and_load(&f);
    if (route == HOST_WRITE)
        OK(ipusim_engine_write_tensor(f.engine, "x", given, bytes, &failure));
    if (route == STREAM)
        OK(ipusim_engine_connect_ring(f.engine, "in", given, bytes, IPUSIM_RING_FREE, &failure));
    OK(ipusim_engine_connect_ring(f.engine, "out", taken, bytes, IPUSIM_RING_FREE, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));

    static uint8_t expected[MOST_BYTES];
    for (uint64_t row = 0; row < rows; row++)
        for (uint64_t column = 0; column < columns; column++)
            memcpy(expected + (column * rows + rows - 1 - row) * size,
                   given + (row * columns + column) * size, size);
    ck_assert_mem_eq(taken, expected, bytes);
    memset(taken, 0, bytes);
    OK(ipusim_engine_read_tensor(f.engine, "y", taken, bytes, &failure));
    ck_assert_mem_eq(taken, expected, bytes);
    close_fixture(&f);
}
END_TEST

START_TEST(operations_refuse_them_by_name) {
    struct fixture f = open_fixture(2);
    const char *name = types[_i].name;
    ck_assert_str_eq(ipusim_type_name(types[_i].type), name);
    ipusim_tensor *x = new_variable(&f, "x", types[_i].type, 0, SHAPE(2, 2)), *y;
    ipusim_tensor *one = new_variable(&f, "one", types[_i].type, 0, SHAPE(1));
    REFUSED(ipusim_op_softmax(f.main, x, 0, NULL, &y, &failure), "type_error", name);
    REFUSED(ipusim_program_if(f.main, one, new_program(&f), NULL, &failure), "type_error", name);
    close_fixture(&f);
}
END_TEST

START_TEST(double_stays_on_the_host) {
    struct fixture f = open_fixture(1);
    ipusim_tensor *x;
    ck_assert_uint_eq(ipusim_type_size(IPUSIM_DOUBLE), sizeof(double));
    REFUSED(ipusim_graph_add_variable(f.graph, IPUSIM_DOUBLE, SHAPE(1), "x", &x, &failure),
            "type_error", "tiles have no float64");
    close_fixture(&f);
}
END_TEST

enum { PRINTED_BYTES = 64 };

static void keep_text(void *user, const char *text) { snprintf(user, PRINTED_BYTES, "%s", text); }

START_TEST(they_print_as_numbers) {
    /* The FP8 formats have the biases 8 and 16, so 0x40 is 1 in both. */
    static const struct {
        uint64_t bits;
        const char *text;
    } cases[TYPES] = {{(uint64_t)-5000000000, "[-5000000000]"},
                      {UINT64_MAX, "[18446744073709551615]"},
                      {0x44, "[1.5]"},
                      {0xc4, "[-2]"}};
    struct fixture f = open_fixture(1);
    char printed[PRINTED_BYTES] = "";
    ipusim_tensor *x = new_host_variable(&f, "x", types[_i].type, 0, SHAPE(1));
    OK(ipusim_program_print_tensor(f.main, "x", x, &failure));
    compile_and_load(&f);
    OK(ipusim_engine_set_printer(f.engine, keep_text, printed, &failure));
    OK(ipusim_engine_write_tensor(f.engine, "x", &cases[_i].bits, types[_i].size, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    ck_assert_msg(strstr(printed, cases[_i].text), "printed %s", printed);
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, elements_survive_views_copies_and_streams, 0,
                        ROUTES * TYPES * LAYOUTS);
    tcase_add_loop_test(tests, operations_refuse_them_by_name, 0, TYPES);
    tcase_add_test(tests, double_stays_on_the_host);
    tcase_add_loop_test(tests, they_print_as_numbers, 0, TYPES);
}
