/* Each tile is linked with the code that it runs, and has its own globals and stacks. */
#include <stdio.h>
#include <unistd.h>

#include "tests/graph/fixture.h"

/* Each vertex stores $m0 in its output. Left and Right cannot both be in one tile's code memory. */
static const char source[] =
    ".worker\n.macro vertex name\n.section .text.\\name\n.globl \\name\n\\name:\n.endm\n"
    ".macro frame name, bytes\n.section .stack_sizes\n.long \\name\n.uleb128 \\bytes\n.endm\n"
    ".section .text.store\n"
    "store: ld32 $m1, $mvertex_base, $mzero, 0; st32 $m0, $m1, $mzero, 0; exitz $mzero\n"
    "vertex Left; setzi $m0, 11; bri store; .space 150000\n"
    "vertex Right; setzi $m0, 22; bri store; .space 150000\n"
    "vertex Count; setzi $m1, counter; ld32 $m0, $m1, $mzero, 0; add $m0, $m0, 1\n"
    "  st32 $m0, $m1, $mzero, 0; bri store\n"
    "vertex Shallow; setzi $m0, __worker_stack_max_growth_plus_one; bri store\n"
    "vertex Deep; bri Shallow\n"
    "vertex Huge; bri store\n"
    "frame Deep, 60000\nframe Huge, 120000\n"
    ".data\ncounter: .long 100\n";

static struct fixture open_with_codelets(uint32_t tiles) {
    static const char *const names[] = {"Left", "Right", "Count", "Shallow", "Deep", "Huge"};
    struct fixture fixture = open_fixture(tiles);
    OK(ipusim_graph_add_codelet_source(fixture.graph, "test.s", source, &failure));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        OK(ipusim_graph_declare_codelet(fixture.graph, names[i], IPUSIM_WORKER_VERTEX, NULL,
                                        "out int32 y[] pointer", &failure));
    return fixture;
}

static void add_step(struct fixture *fixture, const char *codelet, uint32_t tile,
                     const char *result) {
    ipusim_tensor *y = new_host_variable(fixture, result, IPUSIM_INT32, (int)tile, SHAPE(1));
    ipusim_compute_set *set = new_set(fixture, fixture->main, result);
    OK(ipusim_vertex_connect(new_vertex(fixture, set, codelet, tile), "y", y, &failure));
}

static void reopen(struct fixture *fixture) {
    char path[] = "/tmp/ipusim-link-XXXXXX";
    int file = mkstemp(path);
    ck_assert_int_ge(file, 0);
    close(file);
    OK(ipusim_engine_save(fixture->engine, path, &failure));
    OK(ipusim_engine_open(path, &fixture->engine, &failure));
    keep(fixture, fixture->engine);
    ck_assert_int_eq(remove(path), 0);
}

START_TEST(tiles_have_their_own_code_globals_and_stacks) {
    static const struct {
        const char *codelet, *result;
        uint32_t tile;
        int32_t expected;
    } steps[] = {{"Left", "a", 0, 11},    {"Right", "b", 1, 22},    {"Count", "c", 2, 101},
                 {"Count", "d", 2, 102},  {"Count", "e", 3, 101},   {"Count", "f", 1, 101},
                 {"Deep", "g", 4, 60001}, {"Shallow", "h", 5, 1025}};
    struct fixture fixture = open_with_codelets(6);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        add_step(&fixture, steps[i].codelet, steps[i].tile, steps[i].result);
    OK(try_compile(&fixture, NULL));
    if (_i)
        reopen(&fixture);
    load(&fixture);
    OK(ipusim_engine_run(fixture.engine, 0, &failure));
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        ck_assert_int_eq(read_scalar(&fixture, steps[i].result), steps[i].expected);
    close_fixture(&fixture);
}
END_TEST

START_TEST(a_stack_that_cannot_fit_names_its_function) {
    struct fixture fixture = open_with_codelets(1);
    add_step(&fixture, "Huge", 0, "y");
    REFUSED(try_compile(&fixture, NULL), "link_error", "'Huge' needs 120000 bytes of stack");
    close_fixture(&fixture);
}
END_TEST

START_TEST(a_stack_that_crowds_out_data_names_its_function) {
    struct fixture fixture = open_with_codelets(1);
    add_step(&fixture, "Deep", 0, "y");
    new_host_variable(&fixture, "large", IPUSIM_INT32, 0, SHAPE(100000));
    REFUSED(try_compile(&fixture, NULL), "graph_memory_allocation_error",
            "'Deep' needs 60000 bytes of stack");
    close_fixture(&fixture);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, tiles_have_their_own_code_globals_and_stacks, 0, 2);
    tcase_add_test(tests, a_stack_that_cannot_fit_names_its_function);
    tcase_add_test(tests, a_stack_that_crowds_out_data_names_its_function);
}
