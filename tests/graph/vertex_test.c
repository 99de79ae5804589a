/* The state that a graph's vertex finds. */
#include "tests/graph/fixture.h"

enum { WORDS = 12 };

/* Copies words 1 to 8 of its state, then x[1][2], the count of x[1], and v[1]. */
static const char source[] =
    ".text\n.worker\n.globl V\nV: ld32 $m0, $mvertex_base, $mzero, 0\n"
    ".irp i, 1, 2, 3, 4, 5, 6, 7, 8\n"
    "ld32 $m1, $mvertex_base, $mzero, \\i\nst32 $m1, $m0, $mzero, \\i\n.endr\n"
    "ld32 $m1, $mvertex_base, $mzero, 1\nld32 $m2, $mvertex_base, $mzero, 2\n"
    "shl $m2, $m2, 8\nshr $m2, $m2, 8\nld32 $m2, $m2, $mzero, 1\nshr $m3, $m2, 19\n"
    "shl $m2, $m2, 13\nshr $m2, $m2, 11\nld32 $m2, $m1, $m2, 2\n"
    "st32 $m2, $m0, $mzero, 9\nst32 $m3, $m0, $mzero, 10\n"
    "ld32 $m1, $mvertex_base, $mzero, 3\nld32 $m1, $m1, $mzero, 1\nst32 $m1, $m0, $mzero, 11\n"
    "exitz $mzero\n";

static const char classes[] =
    "ipusim-vertices/1 Vertex \"V\" { Output<Vector<int, ONE_PTR>> out; Input<VectorList<int>> x;"
    "Vector<int> v; Input<int> a; Input<int> b; Input<int> c;"
    "Input<Vector<int, SCALED_PTR64>> d; short n; elem(*a) != elem(*b); region(*a) != region(*c) }";

START_TEST(lists_values_and_constraints_reach_the_vertex) {
    struct fixture f = open_fixture(2);
    OK(ipusim_graph_add_codelet_source(f.graph, "v.s", source, &failure));
    OK(ipusim_graph_declare_codelets(f.graph, classes, &failure));
    uint64_t most;
    OK(ipusim_graph_codelet_field_max_size(f.graph, "V", "x", 1, &most, &failure));
    ck_assert_uint_eq(most, 8191);
    ipusim_field_info info = {.size = sizeof info};
    OK(ipusim_graph_codelet_field(f.graph, "V", 7, &info, &failure));
    ck_assert(strcmp(info.name, "n") == 0 && info.offset == 34 && info.element_bytes == 2);

    ipusim_tensor *out = new_host_variable(&f, "out", IPUSIM_INT32, 1, SHAPE(WORDS));
    ipusim_tensor *x = new_variable(&f, "x", IPUSIM_INT32, 1, SHAPE(4));
    OK(ipusim_tensor_set_initial_value(x, (int32_t[]){5, 6, 7, 8}, 16, &failure));
    ipusim_tensor *first = slice(&f, x, 0, 0, 1);
    ipusim_vertex *vertex = new_vertex(&f, new_set(&f, f.main, "set"), "V", 1);
    OK(ipusim_vertex_connect(vertex, "out", out, &failure));
    for (const char *const *name = (const char *[]){"a", "b", "c", "d", NULL}; *name; name++)
        OK(ipusim_vertex_connect(vertex, *name, first, &failure));
    OK(ipusim_vertex_set_size(vertex, "x", NULL, 0, 2, &failure));
    REFUSED(ipusim_vertex_connect_at(vertex, "x", SHAPE(2), x, &failure), "index_error", "x[2]");
    OK(ipusim_vertex_connect_at(vertex, "x", SHAPE(1), slice(&f, x, 0, 1, 4), &failure));
    REFUSED(try_compile(&f, NULL), "graph_connection_error", "'x[0]' of a 'V' vertex");
    OK(ipusim_vertex_connect_at(vertex, "x", SHAPE(0), first, &failure));
    OK(ipusim_vertex_set_size(vertex, "v", NULL, 0, 3, &failure));
    OK(ipusim_vertex_set_value_at(vertex, "v", SHAPE(1), &(int32_t){42}, 4, &failure));
    OK(ipusim_vertex_set_value(vertex, "n", &(int16_t){77}, 2, &failure));
    compile_and_load(&f);
    OK(ipusim_engine_run(f.engine, 0, &failure));

    uint32_t words[WORDS];
    OK(ipusim_engine_read_tensor(f.engine, "out", words, sizeof words, &failure));
    ck_assert(words[2] >> 24 == 2 && words[4] == 3 && words[8] >> 16 == 77);
    ck_assert_uint_ne(words[5] / 16384, words[6] / 16384);
    ck_assert((words[5] < 0x80000) != (words[7] < 0x80000));
    ck_assert_uint_eq((words[8] & 0xffff) * 8, words[5]);
    ck_assert(words[9] == 8 && words[10] == 3 && words[11] == 42);
    close_fixture(&f);
}
END_TEST

START_TEST(a_description_reads_back_the_same) {
    ipusim_text *texts[2];
    for (int i = 0; i < 2; i++) {
        struct fixture f = open_fixture(1);
        OK(ipusim_graph_add_codelet_source(f.graph, "v.s", source, &failure));
        REFUSED(ipusim_graph_declare_codelets(f.graph, "ipusim-vertices/2", &failure),
                "parse_error", "newer ipusim");
        OK(ipusim_graph_declare_codelets(f.graph, i ? ipusim_text_data(texts[0]) : classes,
                                         &failure));
        OK(ipusim_graph_describe_codelets(f.graph, NULL, &texts[i], &failure));
        close_fixture(&f);
    }
    ck_assert(strstr(ipusim_text_data(texts[0]), "region(*a) != region(*c);"));
    ck_assert_str_eq(ipusim_text_data(texts[0]), ipusim_text_data(texts[1]));
    ipusim_release(texts[0]);
    ipusim_release(texts[1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, lists_values_and_constraints_reach_the_vertex);
    tcase_add_test(tests, a_description_reads_back_the_same);
}
