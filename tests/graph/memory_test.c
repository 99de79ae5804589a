/* Graphs that fit only just, and what a refusal says. */
#include <jansson.h>
#include <stdio.h>

#include "ipusim/ops.h"
#include "tests/graph/fixture.h"

static struct fixture open_with_memory(uint32_t tiles, uint32_t kib) {
    char path[] = "/tmp/ipusim-target-XXXXXX.json";
    FILE *file = fdopen(mkstemps(path, 5), "w");
    fprintf(file, "{\"format\": \"ipusim-target/1\", \"parameters\": {\"memory.bytes\": %u}}",
            kib * 1024);
    fclose(file);
    struct fixture f = open_fixture_on(path, tiles);
    remove(path);
    return f;
}

/* Tile 0 receives 39,600 messages. Their rows are far shorter than a guess from their number. */
START_TEST(room_for_code_that_is_not_needed_goes_to_data) {
    enum { TILES = 100, STEPS = 400 };
    struct fixture f = open_fixture(TILES);
    ipusim_tensor *spread = new_host_variable(&f, "in", IPUSIM_INT32, NOWHERE, SHAPE(TILES, 16));
    for (uint32_t tile = 0; tile < TILES; tile++)
        OK(ipusim_tensor_set_tile(slice(&f, spread, 0, tile, tile + 1), tile, &failure));
    ipusim_tensor *all = new_host_variable(&f, "out", IPUSIM_INT32, 0, SHAPE(TILES, 16));
    for (int i = 0; i < STEPS; i++)
        OK(ipusim_program_copy(f.main, spread, all, &failure));
    compile_and_load(&f);
    int32_t in[TILES * 16], out[TILES * 16];
    for (int i = 0; i < TILES * 16; i++)
        in[i] = 7 * i;
    OK(ipusim_engine_write_tensor(f.engine, "in", in, sizeof in, &failure));
    OK(ipusim_engine_run(f.engine, 0, &failure));
    OK(ipusim_engine_read_tensor(f.engine, "out", out, sizeof out, &failure));
    ck_assert_mem_eq(in, out, sizeof in);
    close_fixture(&f);
}
END_TEST

static json_int_t figure(const json_t *row, const char *key) {
    return json_integer_value(json_object_get(row, key));
}

/* Gives the row of the tile in a refusal's report; the caller releases it. */
static json_t *reported_row(uint32_t tile) {
    json_t *report = json_loads(ipusim_error_dump(failure), 0, NULL), *row, *found = NULL;
    size_t i;
    json_array_foreach(json_object_get(report, "memory"), i, row) {
        if (figure(row, "first_tile") <= tile && tile <= figure(row, "last_tile"))
            found = json_incref(row);
    }
    json_decref(report);
    ck_assert_ptr_nonnull(found);
    return found;
}

static struct fixture open_with_two_tensors(uint64_t words) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *large = new_host_variable(&f, "large", IPUSIM_INT32, 1, SHAPE(words));
    ipusim_tensor *small = new_host_variable(&f, "small", IPUSIM_INT32, 0, SHAPE(100));
    OK(ipusim_program_copy(f.main, slice(&f, large, 0, 0, 100), small, &failure));
    return f;
}

START_TEST(a_refusal_counts_as_a_graph_that_fits_does) {
    struct fixture fits = open_with_two_tensors(100000), over = open_with_two_tensors(154000);
    OK(try_compile(&fits, NULL));
    uint64_t smaller = query(&fits, "most_tile_bytes");
    ipusim_status status = try_compile(&over, NULL);
    ck_assert_int_eq(failure_field("bytes_needed"), smaller + 4 * 54000);
    json_t *full = reported_row(1), *other = reported_row(0);
    ck_assert_int_eq(figure(full, "used_bytes"), failure_field("bytes_needed"));
    ck_assert_int_eq(figure(full, "data_bytes"), 4 * 154000);
    ck_assert_int_eq(figure(other, "data_bytes"), 400);
    ck_assert(figure(full, "code_bytes") > 0 && figure(full, "code_bytes") < 1000);
    json_decref(full);
    json_decref(other);
    REFUSED(status, "graph_memory_allocation_error", "To make it fit, spread");
    close_fixture(&fits);
    close_fixture(&over);
}
END_TEST

/* Both where the tensor alone is larger than the tile, and where it is not. */
START_TEST(a_refusal_names_the_stream_or_step_behind_a_tensor) {
    uint64_t words = _i ? 200000 : 159000;
    struct fixture f = open_fixture(4);
    ipusim_tensor *x = new_variable(&f, NULL, IPUSIM_INT32, 2, SHAPE(words));
    ipusim_stream *batch = new_fifo(&f, "batch", IPUSIM_HOST_TO_DEVICE, words);
    OK(ipusim_program_copy_in(f.main, batch, x, NULL, &failure));
    ipusim_status status = try_compile(&f, NULL);
    ck_assert_ptr_null(strstr(ipusim_error_message(failure), "variable0"));
    REFUSED(status, "graph_memory_allocation_error", "a tensor, for the stream 'batch'");
    close_fixture(&f);

    f = open_fixture(4);
    declare_codelets(&f);
    x = new_variable(&f, NULL, IPUSIM_INT32, 2, SHAPE(words));
    add_vertex(&f, new_set(&f, f.main, "increment"), 2, x, 1, x);
    REFUSED(try_compile(&f, NULL), "graph_memory_allocation_error", ", for the step 'increment'");
    close_fixture(&f);
}
END_TEST

enum { SIDE = 192 };

static void check_product(struct fixture *f) {
    static float a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE];
    ipusim_tensor *left = new_host_variable(f, "a", IPUSIM_FLOAT, LINEARLY, SHAPE(SIDE, SIDE));
    ipusim_tensor *right = new_host_variable(f, "b", IPUSIM_FLOAT, LINEARLY, SHAPE(SIDE, SIDE));
    ipusim_tensor *product;
    OK(ipusim_op_matmul(f->main, left, right, NULL, NULL, &product, &failure));
    OK(ipusim_tensor_create_host_read(keep(f, product), "c", &failure));
    OK(try_compile(f, NULL));
    compile_and_load(f);
    ck_assert_uint_eq(query(f, "from_cache"), 1); /* so compiling left the graph as it was */
    for (int i = 0; i < SIDE * SIDE; i++) {
        a[i / SIDE][i % SIDE] = (float)(i % 7 - 3);
        b[i / SIDE][i % SIDE] = (float)(i % 11 - 5);
    }
    OK(ipusim_engine_write_tensor(f->engine, "a", a, sizeof a, &failure));
    OK(ipusim_engine_write_tensor(f->engine, "b", b, sizeof b, &failure));
    OK(ipusim_engine_run(f->engine, 0, &failure));
    OK(ipusim_engine_read_tensor(f->engine, "c", c, sizeof c, &failure));
    int wrong = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        float sum = 0;
        for (int k = 0; k < SIDE; k++)
            sum += a[i / SIDE][k] * b[k][i % SIDE];
        wrong += c[i / SIDE][i % SIDE] != sum;
    }
    ck_assert_int_eq(wrong, 0);
    close_fixture(f);
}

/* Tiles of 240 KiB have only 32 KiB of interleaved memory for weights, partial sums and stacks. */
START_TEST(a_product_is_planned_for_the_interleaved_memory) {
    struct fixture f = open_with_memory(16, 240);
    check_product(&f);
}
END_TEST

START_TEST(a_product_is_planned_again_if_other_data_leaves_too_little) {
    struct fixture f = open_fixture(4);
    new_host_variable(&f, "ballast", IPUSIM_INT32, LINEARLY, SHAPE(4, 90000));
    check_product(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, room_for_code_that_is_not_needed_goes_to_data);
    tcase_add_test(tests, a_refusal_counts_as_a_graph_that_fits_does);
    tcase_add_loop_test(tests, a_refusal_names_the_stream_or_step_behind_a_tensor, 0, 2);
    tcase_add_test(tests, a_product_is_planned_for_the_interleaved_memory);
    tcase_add_test(tests, a_product_is_planned_again_if_other_data_leaves_too_little);
}
