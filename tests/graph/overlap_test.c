/* Views that share elements: as the outputs of vertices, and as unmapped operands. */
#include "ipusim/ops.h"
#include "tests/graph/fixture.h"

/* "Count" adds one to n; "Pair" has two outputs; "Byte" stores a value in the word at y. */
static struct fixture open_with_writers(void) {
    static const char source[] = ".text\n.worker\n.globl Pair\n.globl Byte\n.globl Count\n"
                                 "Pair: exitz $mzero\n"
                                 "Byte: ld32 $m0, $mvertex_base, $mzero, 0\n"
                                 "      ld32 $m1, $mvertex_base, $mzero, 1\n"
                                 "      st32 $m1, $m0, $mzero, 0\n"
                                 "      exitz $mzero\n"
                                 ".supervisor\n"
                                 "Count: ld32 $m0, $m0, $mzero, 0\n"
                                 "      ld32 $m1, $m0, $mzero, 0\n"
                                 "      add $m1, $m1, 1\n"
                                 "      st32 $m1, $m0, $mzero, 0\n"
                                 "      br $lr\n";
    struct fixture f = open_fixture(4);
    declare_codelets(&f);
    OK(ipusim_graph_add_codelet_source(f.graph, "writers.s", source, &failure));
    OK(ipusim_graph_declare_codelet(f.graph, "Count", IPUSIM_SUPERVISOR_VERTEX, NULL,
                                    "inout int32 n", &failure));
    OK(ipusim_graph_declare_codelet(f.graph, "Pair", IPUSIM_WORKER_VERTEX, NULL,
                                    "out int32 a[]; inout int32 b[]", &failure));
    OK(ipusim_graph_declare_codelet(f.graph, "Byte", IPUSIM_WORKER_VERTEX, NULL,
                                    "out uint8 y; int32 value", &failure));
    return f;
}

static ipusim_tensor *stepped(struct fixture *f, const ipusim_tensor *x, uint64_t begin,
                              uint64_t end, uint64_t step) {
    ipusim_tensor *view;
    OK(ipusim_tensor_slice(x, 0, begin, end, step, &view, &failure));
    return keep(f, view);
}

static ipusim_tensor *join(struct fixture *f, ipusim_tensor *a, ipusim_tensor *b) {
    ipusim_tensor *both;
    OK(ipusim_tensor_concat((ipusim_tensor *[]){a, b}, 2, 0, &both, &failure));
    return keep(f, both);
}

static void count_on(struct fixture *f, uint32_t first_tile, uint32_t second_tile) {
    ipusim_tensor *total = new_host_variable(f, "total", IPUSIM_INT32, 0, SHAPE(1));
    ipusim_compute_set *set = new_set(f, f->main, "tally");
    OK(ipusim_vertex_connect(new_vertex(f, set, "Count", first_tile), "n", total, &failure));
    OK(ipusim_vertex_connect(new_vertex(f, set, "Count", second_tile), "n", total, &failure));
}

START_TEST(a_write_that_a_copy_would_lose_is_refused) {
    static const struct {
        uint32_t first_tile, second_tile;
        const char *words;
    } cases[] = {
        {0, 1, "vertex 0 ('Count' on tile 0, field 'n', in place) and vertex 1 ('Count' on tile 1"},
        {1, 0, "vertex 0 ('Count' on tile 1, field 'n', through a copy) and vertex 1"},
        {1, 1, "two vertices of the compute set 'tally' write element 0 of 'total'"},
        {2, 3, "vertex 1 ('Count' on tile 3, field 'n', through a copy)"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct fixture f = open_with_writers();
        count_on(&f, cases[i].first_tile, cases[i].second_tile);
        REFUSED(try_compile(&f, NULL), "graph_connection_error", cases[i].words);
        close_fixture(&f);
    }
}
END_TEST

START_TEST(vertices_share_a_tensor_in_place) {
    struct fixture f = open_with_writers();
    count_on(&f, 0, 0);
    ipusim_tensor *other = new_host_variable(&f, "other", IPUSIM_INT32, 0, SHAPE(3));
    ipusim_compute_set *set = new_set(&f, f.main, "beside a copy");
    for (uint32_t i = 0; i < 3; i++)
        OK(ipusim_vertex_connect(new_vertex(&f, set, "Count", i / 2), "n",
                                 slice(&f, other, 0, i / 2, i / 2 + 1), &failure));
    compile_and_load(&f);
    OK(ipusim_engine_run(f.engine, 0, &failure));
    ck_assert_int_eq(read_scalar(&f, "total"), 2);
    int32_t counts[3];
    OK(ipusim_engine_read_tensor(f.engine, "other", counts, sizeof counts, &failure));
    ck_assert_mem_eq(counts, ((int32_t[]){2, 1, 0}), sizeof counts);
    close_fixture(&f);
}
END_TEST

/* Random strided outputs, some reversed, against a count of the writes of each element. */
START_TEST(just_the_outputs_that_meet_are_refused) {
    enum { ELEMENTS = 300, ROUNDS = 60 };
    unsigned seed = 1, refusals = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct fixture f = open_with_writers();
        ipusim_tensor *y = new_variable(&f, "y", IPUSIM_INT32, 0, SHAPE(ELEMENTS));
        OK(ipusim_tensor_set_tile(slice(&f, y, 0, 70, 170), 1, &failure));
        ipusim_compute_set *set = new_set(&f, f.main, NULL);
        unsigned writes[ELEMENTS] = {0};
        bool meet = false;
        for (uint32_t tile = 1; tile < 3; tile++) {
            uint64_t begin = rand_r(&seed) % 200, end = begin + 1 + rand_r(&seed) % 100;
            uint64_t step = 1 + rand_r(&seed) % 4;
            ipusim_tensor *part = stepped(&f, y, begin, end, step);
            if (rand_r(&seed) % 2) {
                OK(ipusim_tensor_reverse(part, 0, &part, &failure));
                keep(&f, part);
            }
            add_vertex(&f, set, tile, part, 1, part);
            for (uint64_t at = begin; at < end; at += step)
                meet |= ++writes[at] > 1;
        }
        ck_assert_int_eq(try_compile(&f, NULL) != IPUSIM_OK, meet);
        if (meet)
            ck_assert_uint_eq(writes[failure_field("element")], 2);
        refusals += meet;
        drop_failure();
        close_fixture(&f);
    }
    ck_assert(refusals > 5 && refusals < ROUNDS - 5);
}
END_TEST

START_TEST(one_vertex_or_copy_cannot_write_an_element_twice) {
    struct fixture f = open_with_writers();
    ipusim_tensor *y = new_variable(&f, "y", IPUSIM_INT32, 0, SHAPE(8));
    ipusim_tensor *twice = join(&f, slice(&f, y, 0, 0, 2), slice(&f, y, 0, 1, 3));
    ipusim_vertex *vertex = new_vertex(&f, new_set(&f, f.main, "both"), "Pair", 0);
    REFUSED(ipusim_vertex_connect(vertex, "a", twice, &failure), "graph_connection_error",
            "repeats");
    REFUSED(ipusim_program_copy(f.main, slice(&f, y, 0, 4, 8), twice, &failure),
            "graph_connection_error", "repeats");
    OK(ipusim_vertex_connect(vertex, "a", slice(&f, y, 0, 5, 8), &failure));
    OK(ipusim_vertex_connect(vertex, "b", stepped(&f, y, 0, 8, 2), &failure));
    REFUSED(try_compile(&f, NULL), "graph_connection_error",
            "two fields of a vertex of the compute set 'both' write element 6 of 'y'");
    close_fixture(&f);
}
END_TEST

START_TEST(neighbours_within_a_word_keep_their_writes) {
    enum { BYTES = 29 };
    struct fixture f = open_with_writers();
    ipusim_tensor *y = new_host_variable(&f, "y", IPUSIM_UINT8, 0, SHAPE(BYTES));
    ipusim_compute_set *set = new_set(&f, f.main, NULL);
    uint8_t expected[BYTES], found[BYTES];
    for (uint32_t i = 0; i < BYTES; i++) {
        ipusim_vertex *vertex = new_vertex(&f, set, "Byte", i % 7 % 4);
        int32_t value = expected[i] = (uint8_t)(100 + i);
        OK(ipusim_vertex_connect(vertex, "y", slice(&f, y, 0, i, i + 1), &failure));
        OK(ipusim_vertex_set_value(vertex, "value", &value, sizeof value, &failure));
    }
    compile_and_load(&f);
    OK(ipusim_engine_run(f.engine, 0, &failure));
    OK(ipusim_engine_read_tensor(f.engine, "y", found, sizeof found, &failure));
    ck_assert_mem_eq(found, expected, BYTES);
    close_fixture(&f);
}
END_TEST

enum operation { NEGATE, SUM, ARGMAX, PRODUCT, GATHER, OPERATION_COUNT };
enum { ROWS = 5, COLUMNS = 24 };

static void apply(struct fixture *f, enum operation operation, ipusim_tensor *x, const char *name) {
    ipusim_tensor *result, *other = NULL;
    switch (operation) {
    case NEGATE: OK(ipusim_op_map(f->main, "-a", &x, 1, NULL, &result, &failure)); break;
    case SUM:
        OK(ipusim_op_reduce(f->main, IPUSIM_REDUCE_SUM, x, (int32_t[]){0}, 1, NULL, &result,
                            &failure));
        break;
    case ARGMAX: OK(ipusim_op_argmax(f->main, x, 0, NULL, &result, &failure)); break;
    case PRODUCT:
        OK(ipusim_tensor_transpose(x, NULL, 2, &other, &failure));
        OK(ipusim_op_matmul(f->main, x, other, NULL, NULL, &result, &failure));
        break;
    default:
        OK(ipusim_graph_add_constant(f->graph, IPUSIM_INT32, SHAPE(1), &(int32_t){1}, 4, NULL,
                                     &other, &failure));
        OK(ipusim_op_gather(f->main, x, other, 0, NULL, &result, &failure));
    }
    keep(f, other);
    OK(ipusim_tensor_create_host_read(keep(f, result), name, &failure));
}

/* The result for rows 1 and 2, after the same for rows 0 and 1. The host writes unused rows too. */
static void run_on_slices(enum operation operation, int tile, float *result) {
    static const uint64_t elements[] = {[NEGATE] = 2 * COLUMNS,
                                        [SUM] = COLUMNS,
                                        [ARGMAX] = COLUMNS,
                                        [PRODUCT] = 4,
                                        [GATHER] = COLUMNS};
    struct fixture f = open_fixture(4);
    ipusim_tensor *x = new_host_variable(&f, "x", IPUSIM_FLOAT, tile, SHAPE(ROWS, COLUMNS));
    apply(&f, operation, slice(&f, x, 0, 0, 2), "first");
    apply(&f, operation, slice(&f, x, 0, 1, 3), "second");
    compile_and_load(&f);
    float data[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        data[i] = (float)(i * 7 % 11);
    OK(ipusim_engine_write_tensor(f.engine, "x", data, sizeof data, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    OK(ipusim_engine_read_tensor(f.engine, "second", result, 4 * elements[operation], &failure));
    close_fixture(&f);
}

START_TEST(operations_map_overlapping_slices) {
    for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
        float mapped[2 * COLUMNS] = {0}, unmapped[2 * COLUMNS] = {0};
        run_on_slices(operation, 1, mapped);
        run_on_slices(operation, NOWHERE, unmapped);
        ck_assert_mem_eq(unmapped, mapped, sizeof mapped);
        for (int i = 0; operation == NEGATE && i < 2 * COLUMNS; i++)
            ck_assert(unmapped[i] == (float)-((i + COLUMNS) * 7 % 11));
    }
}
END_TEST

START_TEST(an_operand_may_join_unmapped_and_mapped_parts) {
    struct fixture f = open_fixture(4);
    ipusim_tensor *mapped = new_variable(&f, "mapped", IPUSIM_FLOAT, 3, SHAPE(8));
    ipusim_tensor *unmapped = new_variable(&f, "unmapped", IPUSIM_FLOAT, NOWHERE, SHAPE(2));
    apply(&f, NEGATE, join(&f, unmapped, mapped), "result");
    OK(try_compile(&f, NULL));
    uint64_t triple[3], count;
    OK(ipusim_tensor_get_mapping(mapped, triple, 1, &count, &failure));
    ck_assert(count == 1 && triple[2] == 3);
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_write_that_a_copy_would_lose_is_refused);
    tcase_add_test(tests, vertices_share_a_tensor_in_place);
    tcase_add_test(tests, just_the_outputs_that_meet_are_refused);
    tcase_add_test(tests, one_vertex_or_copy_cannot_write_an_element_twice);
    tcase_add_test(tests, neighbours_within_a_word_keep_their_writes);
    tcase_add_test(tests, operations_map_overlapping_slices);
    tcase_add_test(tests, an_operand_may_join_unmapped_and_mapped_parts);
}
