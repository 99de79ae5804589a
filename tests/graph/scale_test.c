/* Graphs with very many parts. Each takes a second or two, but would outlast the test's time limit
 * if its cost grew with the square of its size. */
#include <stdio.h>

#include "tests/graph/fixture.h"

enum { MANY = 400000, TILES = 16 };

struct name {
    char text[32];
};

static struct name name_of(int32_t number) {
    struct name name;
    snprintf(name.text, sizeof name.text, "entry %07d", number);
    return name;
}

/* Its elements start as 0, 1, 2, ... */
static ipusim_tensor *new_counting(struct fixture *f, int32_t count) {
    ipusim_tensor *x = new_variable(f, "x", IPUSIM_INT32, LINEARLY, SHAPE(count));
    int32_t *values = malloc(count * sizeof *values);
    for (int32_t i = 0; i < count; i++)
        values[i] = i;
    OK(ipusim_tensor_set_initial_value(x, values, count * sizeof *values, &failure));
    free(values);
    return x;
}

/* The caller releases the result. */
static ipusim_tensor *cut(const ipusim_tensor *x, uint32_t dimension, uint64_t begin,
                          uint64_t end) {
    ipusim_tensor *view;
    OK(ipusim_tensor_slice(x, dimension, begin, end, 1, &view, &failure));
    return view;
}

/* Releases both parts. */
static ipusim_tensor *join(ipusim_tensor *a, ipusim_tensor *b, uint32_t dimension) {
    ipusim_tensor *both;
    OK(ipusim_tensor_concat((ipusim_tensor *[]){a, b}, 2, dimension, &both, &failure));
    ipusim_release(a);
    ipusim_release(b);
    return both;
}

/* Check records each assertion that passes, which is too slow for each of so many values. */
static void expect_counting(const struct fixture *f, const char *name, int32_t count) {
    int32_t *values = malloc(count * sizeof *values), right = 0;
    OK(ipusim_engine_read_tensor(f->engine, name, values, count * sizeof *values, &failure));
    while (right < count && values[right] == right)
        right++;
    free(values);
    ck_assert_int_eq(right, count);
}

START_TEST(a_chain_of_joins_grows_at_both_ends) {
    struct fixture f = open_fixture(TILES);
    ipusim_tensor *x = new_counting(&f, MANY), *chain = cut(x, 0, 0, 0);
    for (int32_t i = 0; i < MANY / 2; i++) {
        chain = join(chain, cut(x, 0, MANY / 2 + i, MANY / 2 + i + 1), 0);
        chain = join(cut(x, 0, MANY / 2 - i - 1, MANY / 2 - i), chain, 0);
    }
    OK(ipusim_tensor_create_host_read(keep(&f, chain), "chain", &failure));
    compile_and_load(&f);
    expect_counting(&f, "chain", MANY);
    close_fixture(&f);
}
END_TEST

START_TEST(a_window_slides_by_slices_and_joins) {
    enum { LENGTH = MANY / 2 };
    struct fixture f = open_fixture(TILES);
    ipusim_tensor *x = new_counting(&f, LENGTH), *window = cut(x, 0, 0, LENGTH);
    for (int32_t i = 0; i < LENGTH; i++) {
        ipusim_tensor *rest = cut(window, 0, 1, LENGTH);
        ipusim_release(window);
        window = join(rest, cut(x, 0, i, i + 1), 0);
    }
    OK(ipusim_tensor_create_host_read(keep(&f, window), "window", &failure));
    compile_and_load(&f);
    expect_counting(&f, "window", LENGTH);
    close_fixture(&f);
}
END_TEST

enum { ROWS = 3, MOST_COLUMNS = 1024, CHANGES = 200 };

/* A view, and the numbers of the elements that it should hold. */
struct modelled {
    ipusim_tensor *view;
    int32_t columns, values[ROWS][MOST_COLUMNS];
};

static void add_columns(struct modelled *chain, const ipusim_tensor *x, int32_t first,
                        int32_t count, bool in_front) {
    ipusim_tensor *part = cut(x, 1, first, first + count);
    chain->view = in_front ? join(part, chain->view, 1) : join(chain->view, part, 1);
    for (int32_t row = 0; row < ROWS; row++) {
        int32_t *values = chain->values[row];
        if (in_front)
            memmove(values + count, values, chain->columns * sizeof *values);
        for (int32_t i = 0; i < count; i++)
            values[in_front ? i : chain->columns + i] = row * MOST_COLUMNS + first + i;
    }
    chain->columns += count;
}

static void drop_columns(struct modelled *chain, int32_t front, int32_t back) {
    ipusim_tensor *rest = cut(chain->view, 1, front, chain->columns - back);
    ipusim_release(chain->view);
    chain->view = rest;
    chain->columns -= front + back;
    for (int32_t row = 0; row < ROWS; row++)
        memmove(chain->values[row], chain->values[row] + front, chain->columns * sizeof(int32_t));
}

START_TEST(random_chains_hold_the_right_elements) {
    for (unsigned round = 0; round < 20; round++) {
        unsigned seed = round;
        struct fixture f = open_fixture(2);
        ipusim_tensor *x, *across, *backwards;
        OK(ipusim_tensor_reshape(new_counting(&f, ROWS * MOST_COLUMNS), SHAPE(ROWS, MOST_COLUMNS),
                                 &x, &failure));
        struct modelled chain = {.view = cut(keep(&f, x), 1, 0, 0)};
        for (unsigned i = 0; i < CHANGES; i++) {
            int32_t first = rand_r(&seed) % 1000, count = 1 + rand_r(&seed) % 4;
            if (chain.columns > 8 && rand_r(&seed) % 3 == 0)
                drop_columns(&chain, first % 3, count % 3);
            else
                add_columns(&chain, x, first, count, rand_r(&seed) % 2);
        }
        OK(ipusim_tensor_transpose(keep(&f, chain.view), NULL, 2, &across, &failure));
        OK(ipusim_tensor_reverse(chain.view, 1, &backwards, &failure));
        OK(ipusim_tensor_create_host_read(keep(&f, across), "across", &failure));
        OK(ipusim_tensor_create_host_read(keep(&f, backwards), "backwards", &failure));
        compile_and_load(&f);
        int32_t turned[ROWS * MOST_COLUMNS], reversed[ROWS * MOST_COLUMNS], wrong = 0;
        uint64_t bytes = ROWS * sizeof(int32_t) * chain.columns;
        OK(ipusim_engine_read_tensor(f.engine, "across", turned, bytes, &failure));
        OK(ipusim_engine_read_tensor(f.engine, "backwards", reversed, bytes, &failure));
        for (int32_t row = 0; row < ROWS; row++)
            for (int32_t i = 0; i < chain.columns; i++)
                wrong += turned[i * ROWS + row] != chain.values[row][i] ||
                         reversed[(row + 1) * chain.columns - 1 - i] != chain.values[row][i];
        ck_assert_int_eq(wrong, 0);
        close_fixture(&f);
    }
}
END_TEST

START_TEST(many_host_tensors_are_found_by_name) {
    struct fixture f = open_fixture(TILES);
    ipusim_tensor *x = new_counting(&f, MANY);
    for (int32_t i = 0; i < MANY; i++) {
        ipusim_tensor *element = cut(x, 0, i, i + 1);
        OK(ipusim_tensor_create_host_read(element, name_of(i).text, &failure));
        ipusim_release(element);
    }
    REFUSED(ipusim_tensor_create_host_read(x, name_of(7).text, &failure), "stream_connection_error",
            "already");
    compile_and_load(&f);
    ck_assert_int_eq(read_scalar(&f, name_of(MANY - 1).text), MANY - 1);
    close_fixture(&f);
}
END_TEST

START_TEST(many_streams_are_found_by_name) {
    enum { COPIED = 200 };
    struct fixture f = open_fixture(TILES);
    ipusim_tensor *x = new_counting(&f, COPIED);
    for (int32_t i = 0; i < MANY; i++) {
        ipusim_stream *stream;
        OK(ipusim_graph_add_fifo(f.graph, name_of(i).text, IPUSIM_DEVICE_TO_HOST, IPUSIM_INT32, 1,
                                 &stream, &failure));
        if (i < COPIED)
            OK(ipusim_program_copy_out(f.main, slice(&f, x, 0, i, i + 1), stream, NULL, &failure));
        ipusim_release(stream);
    }
    compile_and_load(&f);
    int32_t *slots = calloc(MANY, sizeof *slots), right = 0;
    for (int32_t i = 0; i < MANY; i++)
        OK(ipusim_engine_connect_ring(f.engine, name_of(i).text, &slots[i], sizeof *slots,
                                      IPUSIM_RING_FREE, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    while (right < COPIED && slots[right] == right)
        right++;
    ck_assert_int_eq(right, COPIED);
    close_fixture(&f);
    free(slots);
}
END_TEST

START_TEST(a_mapping_is_changed_and_read_by_turns) {
    enum { STEP = 7919 };
    struct fixture f = open_fixture(TILES);
    ipusim_tensor *x = new_variable(&f, "x", IPUSIM_INT32, TILES - 1, SHAPE(MANY));
    uint64_t wrong = 0;
    for (uint64_t i = 0; i < MANY; i++) {
        uint64_t at = i * STEP % MANY, triple[3], count;
        ipusim_tensor *element = cut(x, 0, at, at + 1);
        OK(ipusim_tensor_set_tile(element, at % 3, &failure));
        OK(ipusim_tensor_get_mapping(element, triple, 1, &count, &failure));
        wrong += count != 1 || triple[2] != at % 3;
        ipusim_release(element);
    }
    ck_assert_uint_eq(wrong, 0);
    close_fixture(&f);
}
END_TEST

START_TEST(joins_of_many_variables_are_written) {
    struct fixture f = open_fixture(TILES);
    ipusim_tensor *pair = new_variable(&f, "pair", IPUSIM_INT32, 0, SHAPE(2));
    for (int32_t i = 0; i < MANY; i++) {
        ipusim_tensor *a, *b;
        OK(ipusim_graph_add_variable(f.graph, IPUSIM_INT32, SHAPE(1), "a", &a, &failure));
        OK(ipusim_graph_add_variable(f.graph, IPUSIM_INT32, SHAPE(1), "b", &b, &failure));
        ipusim_tensor *both = join(a, b, 0);
        OK(ipusim_tensor_set_initial_value(both, (int32_t[]){i, i}, 8, &failure));
        ipusim_release(both);
    }
    ipusim_tensor *twice = keep(&f, join(cut(pair, 0, 1, 2), cut(pair, 0, 1, 2), 0));
    REFUSED(ipusim_program_copy(f.main, pair, twice, &failure), "graph_connection_error",
            "repeats");
    ipusim_tensor *swapped = keep(&f, join(cut(pair, 0, 1, 2), cut(pair, 0, 0, 1), 0));
    OK(ipusim_program_copy(f.main, pair, swapped, &failure));
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_chain_of_joins_grows_at_both_ends);
    tcase_add_test(tests, a_window_slides_by_slices_and_joins);
    tcase_add_test(tests, random_chains_hold_the_right_elements);
    tcase_add_test(tests, many_host_tensors_are_found_by_name);
    tcase_add_test(tests, many_streams_are_found_by_name);
    tcase_add_test(tests, a_mapping_is_changed_and_read_by_turns);
    tcase_add_test(tests, joins_of_many_variables_are_written);
}
