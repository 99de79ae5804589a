/* Results do not depend on the host's floating-point state, and the host keeps that state. */
#include <fenv.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "ipusim/ops.h"
#include "tests/graph/fixture.h"

enum { FLUSH_BITS = 0x8040 };

static const struct mode {
    int rounding, traps, flags;
    bool flushes;
} modes[] = {{.rounding = FE_TONEAREST},
             {.rounding = FE_DOWNWARD},
             {.rounding = FE_UPWARD, .flags = FE_DIVBYZERO},
             {.rounding = FE_TOWARDZERO, .flushes = true},
             {.rounding = FE_TONEAREST, .traps = FE_ALL_EXCEPT}};

static void set_mode(const struct mode *mode) {
    fesetenv(FE_DFL_ENV);
    fesetround(mode->rounding);
    feraiseexcept(mode->flags);
    feenableexcept(mode->traps);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | (mode->flushes ? FLUSH_BITS : 0));
#endif
}

static bool is_in_mode(const struct mode *mode) {
#ifdef __x86_64__
    if ((_mm_getcsr() & FLUSH_BITS) != (mode->flushes ? FLUSH_BITS : 0))
        return false;
#endif
    return fegetround() == mode->rounding && fegetexcept() == mode->traps &&
           fetestexcept(FE_ALL_EXCEPT) == mode->flags;
}

struct witness {
    const struct mode *mode;
    ipusim_engine *engine;
    int calls, calls_in_mode;
};

/* Also calls the library from within the callback. */
static void observe(struct witness *witness) {
    uint64_t value;
    bool was_in_mode = is_in_mode(witness->mode);
    ipusim_engine_query(witness->engine, "cycles", &value, NULL);
    witness->calls++;
    witness->calls_in_mode += was_in_mode && is_in_mode(witness->mode);
}

static int32_t on_stream(void *user, void *data, uint64_t bytes) {
    memset(data, 0, bytes);
    observe(user);
    return IPUSIM_STREAM_DONE;
}

static void on_print(void *user, const char *text) {
    (void)text;
    observe(user);
}

static void on_completion(void *user, ipusim_status status, const ipusim_error *error) {
    (void)status, (void)error;
    observe(user);
}

START_TEST(a_constant_is_rounded_to_nearest_in_every_mode) {
    static const uint32_t ones[] = {0x3f800000};
    set_mode(&modes[_i]);
    struct fixture fixture = open_fixture(4);
    ipusim_tensor *a = new_host_variable(&fixture, "a", IPUSIM_FLOAT, 0, SHAPE(1));
    ipusim_tensor *above, *below;
    OK(ipusim_op_map(fixture.main, "a * 0.1", &a, 1, "above", &above, &failure));
    OK(ipusim_op_map(fixture.main, "a * 0.7", &a, 1, "below", &below, &failure));
    OK(ipusim_tensor_create_host_read(keep(&fixture, above), "above", &failure));
    OK(ipusim_tensor_create_host_read(keep(&fixture, below), "below", &failure));
    compile_and_load(&fixture);
    OK(ipusim_engine_write_tensor(fixture.engine, "a", ones, sizeof ones, &failure));
    OK(ipusim_engine_run(fixture.engine, 0, &failure));
    int32_t tenth = read_scalar(&fixture, "above"), seven_tenths = read_scalar(&fixture, "below");
    close_fixture(&fixture);
    bool has_kept_mode = is_in_mode(&modes[_i]);
    fesetenv(FE_DFL_ENV);
    ck_assert_int_eq(tenth, 0x3dcccccd);
    ck_assert_int_eq(seven_tenths, 0x3f333333);
    ck_assert(has_kept_mode);
}
END_TEST

START_TEST(callbacks_run_in_the_hosts_state) {
    struct fixture fixture = open_fixture(4);
    ipusim_tensor *x = new_variable(&fixture, "x", IPUSIM_INT32, 0, SHAPE(1));
    ipusim_stream *in = new_fifo(&fixture, "in", IPUSIM_HOST_TO_DEVICE, 1);
    OK(ipusim_program_copy_in(fixture.main, in, x, NULL, &failure));
    OK(ipusim_program_print_tensor(fixture.main, "x", x, &failure));
    compile_and_load(&fixture);
    struct witness witness = {.mode = &modes[_i], .engine = fixture.engine};
    OK(ipusim_engine_connect_callback(fixture.engine, "in", on_stream, &witness, &failure));
    OK(ipusim_engine_set_printer(fixture.engine, on_print, &witness, &failure));
    ipusim_task *task;
    set_mode(&modes[_i]);
    OK(ipusim_engine_run(fixture.engine, 0, &failure));
    OK(ipusim_engine_run_async(fixture.engine, 0, on_completion, &witness, &task, &failure));
    OK(ipusim_task_wait(keep(&fixture, task), IPUSIM_WAIT_FOREVER, &failure));
    bool has_kept_mode = is_in_mode(&modes[_i]);
    fesetenv(FE_DFL_ENV);
    ck_assert(has_kept_mode);
    ck_assert_int_eq(witness.calls, 5);
    ck_assert_int_eq(witness.calls_in_mode, 5);
    close_fixture(&fixture);
}
END_TEST

void add_tests(TCase *tests) {
    int count = sizeof modes / sizeof modes[0];
    tcase_add_loop_test(tests, a_constant_is_rounded_to_nearest_in_every_mode, 0, count);
    tcase_add_loop_test(tests, callbacks_run_in_the_hosts_state, 0, count);
}
