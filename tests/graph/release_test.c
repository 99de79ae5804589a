/* Many rounds of create, run and release in a random order. The sanitizers judge what is left. */
#include "tests/graph/fixture.h"

enum { ROUNDS = 10000 };

static void shuffle(void **handles, size_t count, uint64_t *seed) {
    for (size_t i = count; i > 1; i--) {
        size_t other = test_random(seed) % i;
        void *handle = handles[i - 1];
        handles[i - 1] = handles[other];
        handles[other] = handle;
    }
}

static void play_round(int32_t round, uint64_t *seed) {
    struct fixture f = open_fixture(2);
    ipusim_tensor *x = new_variable(&f, "x", IPUSIM_INT32, 0, SHAPE(1));
    ipusim_tensor *y = new_variable(&f, "y", IPUSIM_INT32, 1, SHAPE(1));
    OK(ipusim_tensor_set_initial_value(x, &round, 4, &failure));
    OK(ipusim_program_copy(f.main, x, y, &failure));
    OK(ipusim_program_copy_out(f.main, y, new_fifo(&f, "out", IPUSIM_DEVICE_TO_HOST, 1), NULL,
                               &failure));
    compile_and_load(&f);
    int32_t out = -1;
    ipusim_task *task = NULL;
    OK(ipusim_engine_connect_ring(f.engine, "out", &out, 4, IPUSIM_RING_FREE, &failure));
    if (round % 8)
        OK(ipusim_engine_run(f.engine, 0, &failure));
    else
        OK(ipusim_engine_run_async(f.engine, 0, NULL, NULL, &task, &failure));
    shuffle(f.handles, f.handle_count, seed);
    close_fixture(&f);
    if (task)
        OK(ipusim_task_wait(task, IPUSIM_WAIT_FOREVER, &failure));
    ipusim_release(task);
    if (out != round)
        ck_abort_msg("round %d gave %d", round, out);
}

START_TEST(handles_may_go_in_any_order) {
    uint64_t seed = 1;
    for (int32_t round = 0; round < ROUNDS; round++)
        play_round(round, &seed);
}
END_TEST

void add_tests(TCase *tests) { tcase_add_test(tests, handles_may_go_in_any_order); }
