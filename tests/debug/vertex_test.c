/* What the debugger and the check know of a graph's vertices, after it has been saved and opened.
 */
#include <unistd.h>

#include "ipusim/debug.h"
#include "tests/graph/fixture.h"

static const char source[] = ".text\n.worker\n.globl Fill\n"
                             "Fill: ld32 $m0, $mvertex_base, $mzero, 0\n"
                             "      setzi $m1, 7\n"
                             "      st32 $m1, $m0, $mzero, 2\n"
                             "done: exitz $mzero\n";

/* The variable and the compute set are both named "y". */
static struct fixture saved_vertex(uint64_t elements, bool checks) {
    struct fixture f = open_fixture(2);
    OK(ipusim_graph_add_codelet_source(f.graph, "fill.s", source, &failure));
    OK(ipusim_graph_declare_codelet(f.graph, "Fill", IPUSIM_WORKER_VERTEX, NULL,
                                    "inout int32 out[] pointer", &failure));
    ipusim_tensor *y = new_variable(&f, "y", IPUSIM_INT32, 1, SHAPE(elements));
    OK(ipusim_tensor_create_host_read(y, "y", &failure));
    OK(ipusim_vertex_connect(new_vertex(&f, new_set(&f, f.main, "y"), "Fill", 1), "out", y,
                             &failure));
    OK(try_compile(&f, NULL));
    char path[] = "/tmp/ipusim-vertex-XXXXXX";
    close(mkstemp(path));
    OK(ipusim_engine_save(f.engine, path, &failure));
    OK(ipusim_engine_open(path, &f.engine, &failure));
    keep(&f, f.engine);
    unlink(path);
    OK(ipusim_engine_load(
        f.engine, f.device,
        &(ipusim_engine_options){.size = sizeof(ipusim_engine_options), .check = checks},
        &failure));
    return f;
}

static void expect_shown(const ipusim_debugger *debugger, ipusim_view view, const char *expected) {
    ipusim_text *text;
    OK(ipusim_debugger_show(debugger, &view, IPUSIM_SHOW_VALUE, &text, &failure));
    ck_assert_msg(strstr(ipusim_text_data(text), expected), "%s", ipusim_text_data(text));
    ipusim_release(text);
}

START_TEST(fields_and_variables_go_by_name) {
    struct fixture f = saved_vertex(3, false);
    ipusim_debugger *debugger;
    ipusim_stop stop = {.size = sizeof stop};
    OK(ipusim_engine_debug(f.engine, 0, &debugger, &failure));
    OK(ipusim_debugger_add_point(debugger, IPUSIM_POINT_BREAK, NULL, "y", 0, NULL, &failure));
    OK(ipusim_debugger_add_point(debugger, IPUSIM_POINT_BREAK, NULL, "done", 0, NULL, &failure));
    OK(ipusim_debugger_set_condition(debugger, 2, "out[2] == 7", &failure));
    for (uint32_t point = 1; point <= 2; point++) {
        OK(ipusim_debugger_step_cycles(debugger, UINT64_MAX, &failure));
        OK(ipusim_debugger_stop(debugger, &stop, &failure));
        ck_assert_uint_eq(stop.point, point);
    }
    ipusim_view view = {.size = sizeof view, .tile = 1, .context = stop.context, .what = "out"};
    expect_shown(debugger, view, "out = {0, 0, 7}");
    view.what = "y[2]";
    expect_shown(debugger, view, "y[2] = 7");
    ipusim_text *text;
    view.what = "out[3]";
    ck_assert_int_eq(ipusim_debugger_show(debugger, &view, IPUSIM_SHOW_VALUE, &text, NULL),
                     IPUSIM_INVALID_ARGUMENT);
    ipusim_release(debugger);
    close_fixture(&f);
}
END_TEST

START_TEST(a_store_past_an_operand_is_found) {
    struct fixture f = saved_vertex(2, true);
    REFUSED(ipusim_engine_run(f.engine, 0, &failure), "check", "end of the vertex's field 'out'");
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, fields_and_variables_go_by_name);
    tcase_add_test(tests, a_store_past_an_operand_is_found);
}
