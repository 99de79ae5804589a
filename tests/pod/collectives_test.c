#include "tests/pod/fixture.h"

static const struct {
    const char *settings[6];
    uint32_t replicas;
} pods[] = {
    {{"tiles=3"}, 1},
    {{"tiles=3", "pod.x=2"}, 2},
    {{"tiles=2", "pod.y=5"}, 5},
    {{"tiles=2", "pod.x=5", "pod.wrap=0"}, 5},
    {{"tiles=2", "pod.x=2", "pod.y=3", "pod.wrap=0"}, 6},
    {{"tiles=2", "pod.x=3", "pod.y=3", "pod.wrap=0"}, 9},
    {{"tiles=2", "pod.x=3", "pod.y=2", "pod.z=2"}, 12},
    {{"tiles=3", "pod.x=3", "pod.y=5"}, 15},
    {{"tiles=1", "pod.x=3", "pod.y=4", "pod.z=3"}, 36},
    {{"tiles=2", "pod.x=6"}, 3},
    {{"tiles=2", "pod.x=4", "pod.y=3", "fail.link=0-1"}, 12},
};

enum collective { ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER, BROADCAST, COLLECTIVES };

struct trial {
    enum collective kind;
    uint32_t replicas, root;
    uint64_t elements; /* of each replica's operand */
    int32_t *x;
};

static ipusim_tensor *apply(struct fixture *fixture, const struct trial *trial,
                            const ipusim_tensor *x) {
    ipusim_tensor *y;
    if (trial->kind == ALL_REDUCE)
        OK(ipusim_op_all_reduce(fixture->main, IPUSIM_OP_ADD, x, NULL, &y, &failure));
    else if (trial->kind == REDUCE_SCATTER)
        OK(ipusim_op_reduce_scatter(fixture->main, IPUSIM_OP_ADD, x, NULL, &y, &failure));
    else if (trial->kind == ALL_GATHER)
        OK(ipusim_op_all_gather(fixture->main, x, NULL, &y, &failure));
    else
        OK(ipusim_op_broadcast(fixture->main, x, trial->root, NULL, &y, &failure));
    return keep(fixture, y);
}

/* Element `at` of all the replicas' results, one after another. */
static int32_t expected(const struct trial *trial, uint64_t at) {
    if (trial->kind == ALL_GATHER)
        return trial->x[at % (trial->replicas * trial->elements)];
    if (trial->kind == BROADCAST)
        return trial->x[trial->root * trial->elements + at % trial->elements];
    int32_t sum = 0;
    for (uint32_t replica = 0; replica < trial->replicas; replica++)
        sum += trial->x[replica * trial->elements + at % trial->elements];
    return sum;
}

static void check(struct fixture *fixture, const struct trial *trial, uint64_t elements) {
    uint64_t count = trial->replicas * elements;
    int32_t *y = calloc(count, sizeof *y);
    OK(ipusim_engine_read_tensor(fixture->engine, "y", y, count * sizeof *y, &failure));
    for (uint64_t at = 0; at < count; at++)
        if (y[at] != expected(trial, at))
            ck_abort_msg("collective %d: element %d is %d, not %d", trial->kind, (int)at, y[at],
                         expected(trial, at));
    free(y);
}

START_TEST(collectives_are_right_on_every_topology) {
    bool is_large = _i % 2;
    size_t pod = (size_t)_i / 2 / COLLECTIVES;
    struct trial trial = {_i / 2 % COLLECTIVES, pods[pod].replicas, .root = pods[pod].replicas / 2};
    bool is_shared_out = trial.kind == REDUCE_SCATTER || trial.kind == ALL_GATHER;
    uint64_t shape[] = {trial.kind == REDUCE_SCATTER ? trial.replicas : 1, !is_large       ? 3
                                                                           : is_shared_out ? 101
                                                                                           : 8209};
    uint64_t seed = _i, results;
    trial.elements = shape[0] * shape[1];
    trial.x = calloc(trial.replicas * trial.elements, sizeof *trial.x);
    for (uint64_t at = 0; at < trial.replicas * trial.elements; at++)
        trial.x[at] = (int32_t)(test_random(&seed) % 1000000);

    struct fixture fixture = open_pod(pods[pod].settings);
    OK(ipusim_graph_set_replicas(fixture.graph, trial.replicas, &failure));
    ipusim_tensor *y =
        apply(&fixture, &trial, new_host_variable(&fixture, "x", IPUSIM_INT32, LINEARLY, shape, 2));
    OK(ipusim_tensor_create_host_read(y, "y", &failure));
    OK(ipusim_tensor_describe(y, NULL, NULL, NULL, &results, &failure));
    compile_and_load(&fixture);
    OK(ipusim_engine_write_tensor(fixture.engine, "x", trial.x,
                                  trial.replicas * trial.elements * sizeof *trial.x, &failure));
    OK(ipusim_engine_run(fixture.engine, 0, &failure));
    check(&fixture, &trial, results);
    close_fixture(&fixture);
    free(trial.x);
}
END_TEST

/* Rounding depends on the order of a sum, so that must be the same everywhere. */
START_TEST(every_replica_gets_the_same_bits) {
    enum { REPLICAS = 6 };
    uint64_t elements = _i ? 16411 : 7, seed = 1;
    uint16_t *halves = calloc(REPLICAS * elements, sizeof *halves);
    for (uint64_t at = 0; at < REPLICAS * elements; at++)
        halves[at] = (uint16_t)(0x2c00 + test_random(&seed) % 0x1000);
    struct fixture fixture = OPEN_POD("tiles=4", "pod.x=6");
    OK(ipusim_graph_set_replicas(fixture.graph, REPLICAS, &failure));
    ipusim_tensor *x = new_host_variable(&fixture, "x", IPUSIM_HALF, LINEARLY, &elements, 1), *sum;
    OK(ipusim_op_all_reduce(fixture.main, IPUSIM_OP_ADD, x, NULL, &sum, &failure));
    OK(ipusim_program_copy(fixture.main, keep(&fixture, sum), x, &failure));
    compile_and_load(&fixture);
    OK(ipusim_engine_write_tensor(fixture.engine, "x", halves, 2 * elements * REPLICAS, &failure));
    OK(ipusim_engine_run(fixture.engine, 0, &failure));
    uint16_t last = halves[elements - 1];
    OK(ipusim_engine_read_tensor(fixture.engine, "x", halves, 2 * elements * REPLICAS, &failure));
    ck_assert_uint_gt(halves[elements - 1], last);
    ck_assert(memcmp(halves, halves + elements, 2 * elements * (REPLICAS - 1)) == 0);
    close_fixture(&fixture);
    free(halves);
}
END_TEST

START_TEST(replicas_know_their_numbers_and_have_their_own_streams) {
    struct fixture fixture = OPEN_POD("tiles=2", "pod.x=4");
    OK(ipusim_graph_set_replicas(fixture.graph, 4, &failure));
    ipusim_tensor *x = new_variable(&fixture, "x", IPUSIM_INT32, 1, &(uint64_t){2}, 1), *index, *y,
                  *most;
    OK(ipusim_graph_replica_index(fixture.graph, &index, &failure));
    OK(ipusim_tensor_reinterpret(keep(&fixture, index), IPUSIM_INT32, &index, &failure));
    OK(ipusim_program_copy_in(fixture.main, new_fifo(&fixture, "in", IPUSIM_HOST_TO_DEVICE, 2), x,
                              NULL, &failure));
    OK(ipusim_op_all_reduce(fixture.main, IPUSIM_OP_MAX, x, NULL, &most, &failure));
    OK(ipusim_op_binary(fixture.main, IPUSIM_OP_ADD, keep(&fixture, most), keep(&fixture, index),
                        NULL, &y, &failure));
    OK(ipusim_program_copy_out(fixture.main, keep(&fixture, y),
                               new_fifo(&fixture, "out", IPUSIM_DEVICE_TO_HOST, 2), NULL,
                               &failure));
    compile_and_load(&fixture);
    int32_t in[] = {10, -5, 40, -6, 20, -2, 30, -9}, out[8],
            wanted[] = {40, -2, 41, -1, 42, 0, 43, 1};
    OK(ipusim_engine_connect_ring(fixture.engine, "in", in, sizeof in, IPUSIM_RING_FREE, &failure));
    OK(ipusim_engine_connect_ring(fixture.engine, "out", out, sizeof out, IPUSIM_RING_FREE,
                                  &failure));
    OK(ipusim_engine_run(fixture.engine, 0, &failure));
    ck_assert_mem_eq(out, wanted, sizeof out);
    close_fixture(&fixture);
}
END_TEST

START_TEST(mistakes_are_refused) {
    struct fixture fixture = OPEN_POD("tiles=2", "pod.x=4");
    ipusim_tensor *y;
    REFUSED(ipusim_graph_set_replicas(fixture.graph, 3, &failure), "invalid_option", "equally");
    OK(ipusim_graph_set_replicas(fixture.graph, 4, &failure));
    ipusim_tensor *x = new_variable(&fixture, "x", IPUSIM_FLOAT, 0, &(uint64_t){3}, 1);
    REFUSED(ipusim_graph_set_replicas(fixture.graph, 2, &failure), "invalid_option", "before");
    REFUSED(ipusim_tensor_set_tile(x, 2, &failure), "invalid_tile_mapping",
            "replica has tiles 0 to 1");
    REFUSED(ipusim_op_all_reduce(fixture.main, IPUSIM_OP_SUB, x, NULL, &y, &failure),
            "invalid_option", "ADD");
    REFUSED(ipusim_op_all_reduce(fixture.main, IPUSIM_OP_XOR, x, NULL, &y, &failure), "type_error",
            "float");
    REFUSED(ipusim_op_reduce_scatter(fixture.main, IPUSIM_OP_ADD, x, NULL, &y, &failure),
            "invalid_option", "first dimension of 4");
    REFUSED(ipusim_op_broadcast(fixture.main, x, 4, NULL, &y, &failure), "index_error",
            "no replica 4");
    close_fixture(&fixture);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, collectives_are_right_on_every_topology, 0,
                        2 * COLLECTIVES * COUNT_OF(pods));
    tcase_add_loop_test(tests, every_replica_gets_the_same_bits, 0, 2);
    tcase_add_test(tests, replicas_know_their_numbers_and_have_their_own_streams);
    tcase_add_test(tests, mistakes_are_refused);
}
