/* Asynchronous runs, back-pressure, cancellation, and engines and handles on several threads. */
#include <stdatomic.h>
#include <uv.h>

#include "tests/graph/fixture.h"

enum { THREADS = 4, COPIES = 50 };

/* Program 0 passes COPIES numbers from "in" to "out", adding 1; program 1 never ends. */
static struct fixture open_machine(void) {
    struct fixture f = open_fixture(4);
    ipusim_tensor *x = new_host_variable(&f, "x", IPUSIM_INT32, 0, SHAPE(1));
    ipusim_program *body = new_program(&f), *programs[] = {f.main, new_program(&f)};
    declare_codelets(&f);
    OK(ipusim_program_copy_in(body, new_fifo(&f, "in", IPUSIM_HOST_TO_DEVICE, 1), x, NULL,
                              &failure));
    add_vertex(&f, new_set(&f, body, NULL), 1, x, 1, x);
    OK(ipusim_program_copy_out(body, x, new_fifo(&f, "out", IPUSIM_DEVICE_TO_HOST, 1), NULL,
                               &failure));
    OK(ipusim_program_repeat(f.main, COPIES, body, &failure));
    ipusim_compute_set *spin = new_set(&f, programs[1], NULL);
    for (uint32_t tile = 0; tile < 4; tile++)
        new_vertex(&f, spin, "Spin", tile);
    OK(ipusim_engine_compile(f.graph, programs, 2, NULL, &f.engine, &failure));
    ipusim_engine_options options = {.size = sizeof options, .threads = 2};
    OK(ipusim_engine_load(keep(&f, f.engine), f.device, &options, &failure));
    return f;
}

struct rings {
    ipusim_engine *engine;
    int32_t in[2], out[3];
};

static void connect_rings(struct rings *rings) {
    OK(ipusim_engine_connect_ring(rings->engine, "in", rings->in, sizeof rings->in,
                                  IPUSIM_RING_FLOWING, &failure));
    OK(ipusim_engine_connect_ring(rings->engine, "out", rings->out, sizeof rings->out,
                                  IPUSIM_RING_FLOWING, &failure));
}

static void produce(void *argument) {
    struct rings *rings = argument;
    for (int32_t i = 0; i < COPIES; i++) {
        uint64_t slot;
        OK(ipusim_engine_ring_wait(rings->engine, "in", IPUSIM_WAIT_FOREVER, &slot, &failure));
        rings->in[slot] = i * i;
        OK(ipusim_engine_ring_advance(rings->engine, "in", &failure));
    }
}

static void count_completion(void *user, ipusim_status status, const ipusim_error *error) {
    if ((status == IPUSIM_OK) == (error == NULL))
        atomic_fetch_add((atomic_int *)user, 100 + status);
}

static void stream_through(void *argument) {
    (void)argument;
    struct fixture f = open_machine();
    struct rings rings = {.engine = f.engine};
    atomic_int completions = 0;
    ipusim_task *task;
    uv_thread_t producer;
    connect_rings(&rings);
    OK(ipusim_engine_run_async(f.engine, 0, count_completion, &completions, &task, &failure));
    uv_thread_create(&producer, produce, &rings);
    for (int32_t i = 0; i < COPIES; i++) {
        uint64_t slot;
        OK(ipusim_engine_ring_wait(f.engine, "out", IPUSIM_WAIT_FOREVER, &slot, &failure));
        ck_assert_int_eq(rings.out[slot], i * i + 1);
        OK(ipusim_engine_ring_advance(f.engine, "out", &failure));
    }
    OK(ipusim_task_wait(keep(&f, task), IPUSIM_WAIT_FOREVER, &failure));
    ck_assert_int_eq(completions, 100);
    uv_thread_join(&producer);
    close_fixture(&f);
}

START_TEST(independent_engines_stream_at_once) {
    uv_thread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        uv_thread_create(&threads[i], stream_through, NULL);
    for (int i = 0; i < THREADS; i++)
        uv_thread_join(&threads[i]);
}
END_TEST

static void cancel_task(void *task) { OK(ipusim_task_cancel(task, &failure)); }

/* In the first case the device waits for a ring, and in the second the tiles loop for ever. */
START_TEST(a_cancelled_engine_can_be_loaded_again) {
    struct fixture f = open_machine();
    struct rings rings = {.engine = f.engine};
    atomic_int completions = 0;
    ipusim_task *task, *second;
    uv_thread_t thread;
    connect_rings(&rings);
    OK(ipusim_engine_run_async(f.engine, _i, count_completion, &completions, &task, &failure));
    REFUSED(ipusim_task_wait(keep(&f, task), 10, &failure), "wait_timeout", "10 ms");
    REFUSED(ipusim_engine_ring_wait(f.engine, "out", 1, NULL, &failure), "wait_timeout", "'out'");
    REFUSED(ipusim_engine_run_async(f.engine, 0, count_completion, &completions, &second, &failure),
            "engine_busy", "running");
    REFUSED(ipusim_engine_load(f.engine, f.device, NULL, &failure), "engine_busy", "running");
    REFUSED(ipusim_device_detach(f.device, &failure), "device_busy", "running");
    uv_thread_create(&thread, cancel_task, task);
    REFUSED(ipusim_engine_ring_wait(f.engine, "out", IPUSIM_WAIT_FOREVER, NULL, &failure),
            "engine_not_loaded", "did not finish");
    REFUSED(ipusim_task_wait(task, IPUSIM_WAIT_FOREVER, &failure), "cancelled", "cancelled");
    ck_assert_int_eq(completions, 100 + IPUSIM_CANCELLED);
    uv_thread_join(&thread);

    load(&f);
    OK(ipusim_engine_connect_ring(f.engine, "in", &(int32_t){6}, 4, IPUSIM_RING_FREE, &failure));
    OK(ipusim_engine_connect_ring(f.engine, "out", rings.out, 4, IPUSIM_RING_FREE, &failure));
    OK(ipusim_engine_cancel(f.engine, &failure));
    OK(ipusim_engine_run_async(f.engine, 0, NULL, NULL, &second, &failure));
    OK(ipusim_task_cancel(task, &failure));
    OK(ipusim_task_wait(keep(&f, second), IPUSIM_WAIT_FOREVER, &failure));
    ck_assert_int_eq(rings.out[0], 7);
    close_fixture(&f);
}
END_TEST

static int32_t cancel_own_engine(void *engine, void *data, uint64_t bytes) {
    memset(data, 0, bytes);
    OK(ipusim_engine_cancel(engine, &failure));
    return IPUSIM_STREAM_NOT_READY;
}

START_TEST(a_callback_may_cancel_a_blocking_run) {
    struct fixture f = open_machine();
    OK(ipusim_engine_connect_callback(f.engine, "in", cancel_own_engine, f.engine, &failure));
    REFUSED(ipusim_engine_run(f.engine, 0, &failure), "cancelled", "cancelled");
    close_fixture(&f);
}
END_TEST

struct share {
    struct fixture *fixture;
    size_t first;
};

static void release_share(void *argument) {
    const struct share *share = argument;
    for (size_t i = share->first; i < share->fixture->handle_count; i += THREADS)
        ipusim_release(share->fixture->handles[i]);
}

START_TEST(a_run_outlives_handles_released_on_other_threads) {
    struct fixture f = open_machine();
    struct share shares[THREADS];
    uv_thread_t threads[THREADS];
    ipusim_task *task;
    OK(ipusim_engine_run_async(f.engine, 1, NULL, NULL, &task, &failure));
    for (size_t i = 0; i < THREADS; i++) {
        shares[i] = (struct share){&f, i};
        uv_thread_create(&threads[i], release_share, &shares[i]);
    }
    for (int i = 0; i < THREADS; i++)
        uv_thread_join(&threads[i]);
    free(f.handles);
    OK(ipusim_task_cancel(task, &failure));
    REFUSED(ipusim_task_wait(task, IPUSIM_WAIT_FOREVER, &failure), "cancelled", "cancelled");
    ipusim_release(task);
}
END_TEST

static void build_and_compile(void *shared) {
    struct fixture f = *(struct fixture *)shared;
    f.handles = NULL;
    f.handle_count = 0;
    f.main = new_program(&f);
    for (int i = 0; i < 20; i++)
        OK(ipusim_program_copy(f.main, new_variable(&f, NULL, IPUSIM_INT8, 0, SHAPE(9)),
                               new_variable(&f, NULL, IPUSIM_INT8, 1, SHAPE(9)), &failure));
    OK(try_compile(&f, NULL));
    ck_assert_uint_eq(query(&f, "tiles_used"), 2);
    close_fixture(&f);
}

START_TEST(threads_may_share_a_graph) {
    struct fixture f = open_fixture(2);
    uv_thread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        uv_thread_create(&threads[i], build_and_compile, &f);
    for (int i = 0; i < THREADS; i++)
        uv_thread_join(&threads[i]);
    close_fixture(&f);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, independent_engines_stream_at_once);
    tcase_add_loop_test(tests, a_cancelled_engine_can_be_loaded_again, 0, 2);
    tcase_add_test(tests, a_callback_may_cancel_a_blocking_run);
    tcase_add_test(tests, a_run_outlives_handles_released_on_other_threads);
    tcase_add_test(tests, threads_may_share_a_graph);
}
