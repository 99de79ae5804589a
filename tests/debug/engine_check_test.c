/* The checks on the user's own codelets in a graph. */
#include "tests/graph/fixture.h"

static const char source[] = ".text\n.worker\n.globl Tally\n.globl Leak\n"
                             "Tally: ld32 $m0, $mvertex_base, $mzero, 0\n"
                             "       ld32 $m1, $m0, $mzero, 0\n"
                             "       add $m1, $m1, 1\n"
                             "       st32 $m1, $m0, $mzero, 0\n"
                             "       exitz $mzero\n"
                             "Leak:  ld32 $m0, $mvertex_base, $mzero, 0\n"
                             "       ld32 $m1, $mworker_base, $mzero, 0\n"
                             "       st32 $m1, $m0, $mzero, 0\n"
                             "       exitz $mzero\n";

static struct fixture checked_vertex(const char *codelet, ipusim_vertex_kind kind) {
    struct fixture f = open_fixture(2);
    OK(ipusim_graph_add_codelet_source(f.graph, "bugs.s", source, &failure));
    OK(ipusim_graph_declare_codelet(f.graph, codelet, kind, NULL, "inout int32 y[] pointer",
                                    &failure));
    ipusim_tensor *y = new_variable(&f, "y", IPUSIM_INT32, 1, SHAPE(1));
    OK(ipusim_tensor_create_host_read(y, "y", &failure));
    OK(ipusim_vertex_connect(new_vertex(&f, new_set(&f, f.main, NULL), codelet, 1), "y", y,
                             &failure));
    OK(try_compile(&f, NULL));
    OK(ipusim_engine_load(
        f.engine, f.device,
        &(ipusim_engine_options){.size = sizeof(ipusim_engine_options), .check = 1}, &failure));
    return f;
}

START_TEST(one_worker_may_count_from_zero_over_several_runs) {
    struct fixture f = checked_vertex("Tally", IPUSIM_WORKER_VERTEX);
    OK(ipusim_engine_set_trace(f.engine, "/dev/null", &failure));
    OK(ipusim_engine_set_trace_detail(f.engine, "instructions", NULL, NULL, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    OK(ipusim_engine_set_trace(f.engine, NULL, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    ck_assert_int_eq(read_scalar(&f, "y"), 3);
    close_fixture(&f);
}
END_TEST

START_TEST(six_workers_race) {
    struct fixture f = checked_vertex("Tally", IPUSIM_MULTI_VERTEX);
    REFUSED(ipusim_engine_run(f.engine, 0, &failure), "check", "Tally+12 (bugs.s:8)");
    close_fixture(&f);
}
END_TEST

START_TEST(uninitialised_data_fails_the_read) {
    struct fixture f = checked_vertex("Leak", IPUSIM_WORKER_VERTEX);
    int32_t y;
    OK(ipusim_engine_run(f.engine, 0, &failure));
    REFUSED(ipusim_engine_read_tensor(f.engine, "y", &y, sizeof y, &failure), "check",
            "Leak+4 (bugs.s:11)");
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, one_worker_may_count_from_zero_over_several_runs);
    tcase_add_test(tests, six_workers_race);
    tcase_add_test(tests, uninitialised_data_fails_the_read);
}
