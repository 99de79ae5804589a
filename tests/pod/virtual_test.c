/* Virtual graphs: handles onto some of a graph's tiles. */
#include "tests/pod/fixture.h"

enum { ELEMENTS = 512 };

static ipusim_graph *range_of(struct fixture *fixture, ipusim_graph *graph, uint32_t first,
                              uint32_t count) {
    ipusim_graph *part;
    OK(ipusim_graph_create_virtual(graph, first, count, &part, &failure));
    return keep(fixture, part);
}

static ipusim_graph *list_of(struct fixture *fixture, ipusim_graph *graph, const uint32_t *tiles,
                             uint32_t count) {
    ipusim_graph *part;
    OK(ipusim_graph_create_virtual_from_list(graph, tiles, count, &part, &failure));
    return keep(fixture, part);
}

static ipusim_tensor *variable_in(struct fixture *fixture, ipusim_graph *graph) {
    ipusim_tensor *tensor;
    OK(ipusim_graph_add_variable(graph, IPUSIM_INT32, &(uint64_t){ELEMENTS}, 1, "x", &tensor,
                                 &failure));
    return keep(fixture, tensor);
}

/* A bit for each tile that holds part of the tensor, as `graph` numbers them. */
static uint64_t tiles_of(struct fixture *fixture, ipusim_graph *graph,
                         const ipusim_tensor *tensor) {
    ipusim_tensor *adopted;
    uint64_t triples[3 * ELEMENTS], count, tiles = 0;
    OK(ipusim_graph_adopt_tensor(graph, tensor, &adopted, &failure));
    OK(ipusim_tensor_get_mapping(keep(fixture, adopted), triples, ELEMENTS, &count, &failure));
    for (uint64_t i = 0; i < count; i++) {
        ck_assert_uint_lt(triples[3 * i + 2], 64);
        tiles |= (uint64_t)1 << triples[3 * i + 2];
    }
    return tiles;
}

START_TEST(nested_handles_keep_their_own_numbers) {
    struct fixture fixture = OPEN_POD("tiles=16");
    ipusim_graph *upper = range_of(&fixture, fixture.graph, 8, 8);
    ipusim_graph *listed = list_of(&fixture, upper, (uint32_t[]){7, 0, 5, 2}, 4);
    ipusim_graph *graphs[] = {fixture.graph, upper, range_of(&fixture, upper, 2, 3), listed,
                              range_of(&fixture, listed, 1, 2)};
    const uint32_t counts[] = {16, 8, 3, 4, 2}, second_tiles[] = {1, 9, 11, 8, 13};
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        uint32_t count;
        OK(ipusim_graph_tile_count(graphs[i], &count, &failure));
        ck_assert_uint_eq(count, counts[i]);
        ipusim_tensor *x = variable_in(&fixture, graphs[i]);
        OK(ipusim_tensor_set_tile(x, 1, &failure));
        ck_assert_uint_eq(tiles_of(&fixture, graphs[i], x), 1U << 1);
        ck_assert_uint_eq(tiles_of(&fixture, fixture.graph, x), 1U << second_tiles[i]);
    }
    close_fixture(&fixture);
}
END_TEST

START_TEST(one_program_computes_on_several_virtual_graphs) {
    struct fixture fixture = OPEN_POD("tiles=4", "pod.x=2");
    ipusim_graph *low = range_of(&fixture, fixture.graph, 2, 2);
    ipusim_graph *odd = list_of(&fixture, fixture.graph, (uint32_t[]){7, 1, 5}, 3);
    int32_t values[ELEMENTS], result[ELEMENTS];
    for (int at = 0; at < ELEMENTS; at++)
        values[at] = at;
    ipusim_tensor *x = variable_in(&fixture, low), *table, *doubled, *squared;
    OK(ipusim_tensor_map_linearly(x, 0, 0, &failure));
    OK(ipusim_tensor_set_initial_value(x, values, sizeof values, &failure));
    OK(ipusim_graph_add_constant(odd, IPUSIM_INT32, &(uint64_t){ELEMENTS}, 1, values, sizeof values,
                                 "table", &table, &failure));
    keep(&fixture, table);
    ipusim_program *on_low, *on_odd;
    OK(ipusim_graph_adopt_program(low, fixture.main, &on_low, &failure));
    OK(ipusim_graph_adopt_program(odd, fixture.main, &on_odd, &failure));
    OK(ipusim_op_map(keep(&fixture, on_low), "a + a", &x, 1, NULL, &doubled, &failure));
    keep(&fixture, doubled);
    OK(ipusim_op_map(keep(&fixture, on_odd), "a * a", &doubled, 1, NULL, &squared, &failure));
    OK(ipusim_tensor_create_host_read(keep(&fixture, squared), "y", &failure));
    compile_and_load(&fixture);
    OK(ipusim_engine_run(fixture.engine, 0, &failure));
    OK(ipusim_engine_read_tensor(fixture.engine, "y", result, sizeof result, &failure));
    for (int at = 0; at < ELEMENTS; at++)
        ck_assert_int_eq(result[at], 4 * at * at);
    const uint64_t odd_tiles = 1U << 7 | 1U << 1 | 1U << 5;
    ck_assert_uint_eq(tiles_of(&fixture, fixture.graph, doubled), 1U << 2 | 1U << 3);
    ck_assert_uint_eq(tiles_of(&fixture, fixture.graph, squared) & ~odd_tiles, 0);
    ck_assert_uint_eq(tiles_of(&fixture, fixture.graph, table), odd_tiles);
    close_fixture(&fixture);
}
END_TEST

START_TEST(bad_virtual_graphs_are_refused) {
    struct fixture fixture = OPEN_POD("tiles=4", "pod.x=2");
    ipusim_graph *half = range_of(&fixture, fixture.graph, 4, 4), *part;
    REFUSED(ipusim_graph_create_virtual(half, 3, 2, &part, &failure), "invalid_tile_mapping",
            "no tiles 3 to 4");
    REFUSED(ipusim_graph_create_virtual(half, 0, 0, &part, &failure), "invalid_tile_mapping",
            "at least one");
    REFUSED(ipusim_graph_create_virtual_from_list(half, (uint32_t[]){1, 4}, 2, &part, &failure),
            "invalid_tile_mapping", "no tile 4");
    REFUSED(ipusim_graph_create_virtual_from_list(half, (uint32_t[]){1, 1}, 2, &part, &failure),
            "invalid_tile_mapping", "twice");
    REFUSED(ipusim_graph_set_tiles(half, 0, 1, &failure), "invalid_option", "cannot be changed");
    REFUSED(ipusim_graph_set_replicas(fixture.graph, 2, &failure), "invalid_option", "before");
    close_fixture(&fixture);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, nested_handles_keep_their_own_numbers);
    tcase_add_test(tests, one_program_computes_on_several_virtual_graphs);
    tcase_add_test(tests, bad_virtual_graphs_are_refused);
}
