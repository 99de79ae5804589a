/* The rules of docs/numerics.md, each with a result that can be checked by hand. */
#include <fenv.h>
#include <stdio.h>
#include <string.h>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "isa/fpu/formats.h"
#include "tests/isa/model.h"

enum { INV = ISA_FP_INV, DIV0 = ISA_FP_DIV0, OFLO = ISA_FP_OFLO };
enum { ESR = ISA_FP_CTL_ESR, NANOO = ISA_FP_CTL_NANOO, E4M3 = 2 };

static struct rig rig;
static void open_rig(void) { rig_open(&rig, ISA_IPU21); }
static void close_rig(void) { rig_close(&rig); }

static struct rig_outcome run(const char *code, struct rig_context context) {
    struct rig_outcome outcome;
    rig_load(&rig, RIG_ONE_WORKER, rig_assemble("%s", code));
    rig_run(&rig, &(struct rig_state){.contexts[0] = context}, &outcome);
    return outcome;
}

/* x and y start in $a0 and $a1, and the result ends in $a2. */
static const struct example {
    const char *code;
    uint32_t x, y, result, flags, ctl, nfmt, scl;
} examples[] = {
#define EXAMPLE(text, first, second, ...)                                                          \
    { .code = text, .x = first, .y = second, .result = __VA_ARGS__ }
    /* f32 denormals are zero on the way in, and after rounding on the way out. */
    EXAMPLE("f32add $a2, $a0, $a1", 0x007fffff, 0x007fffff, 0),
    EXAMPLE("f32mul $a2, $a0, $a1", 0x80800000, 0x3f000000, 0x80000000),
    EXAMPLE("f32mul $a2, $a0, $a1", 0x00ffffff, 0x3f000000, 0x00800000),
    EXAMPLE("f32div $a2, $a0, $a1", 0xbf800000, 0x00000001, 0xff800000, .flags = DIV0),
    EXAMPLE("f32add $a2, $a0, $a1", 0x7f7fffff, 0x7f7fffff, 0x7f800000, .flags = OFLO),
    /* NaNs are replaced, never passed on. */
    EXAMPLE("f32add $a2, $a0, $a1", 0xffc12345, 0x3f800000, 0x7fd9c07e),
    EXAMPLE("f32add $a2, $a0, $a1", 0x7f812345, 0x3f800000, 0x7fd9c07e, .flags = INV),
    EXAMPLE("f32sub $a2, $a0, $a1", 0x7f800000, 0x7f800000, 0x7fd9c07e, .flags = INV),
    EXAMPLE("f16v2add $a2, $a0, $a1", 0xfe013c00, 0x3c003c00, 0x7ece4000),
    EXAMPLE("f32max $a2, $a0, $a1", 0x7fc00000, 0xbf800000, 0xbf800000),
    EXAMPLE("f32max $a2, $a0, $a1", 0x7fc00001, 0xffc00002, 0x7fd9c07e),
    EXAMPLE("f32min $a2, $a0, $a1", 0x00000000, 0x80000000, 0x80000000),
    EXAMPLE("f32cmpne $a2, $a0, $a1", 0x7fc00000, 0x7fc00000, 0xffffffff, .flags = INV),
    /* f16 saturates at 65,504; 65,519 still rounds to it, and 65,520 overflows. */
    EXAMPLE("f16v2add $a2, $a0, $a1", 0x00017bff, 0x00014b80, 0x00027bff),
    EXAMPLE("f16v2add $a2, $a0, $a1", 0xfbff7bff, 0xcc004c00, 0xfbff7bff, .flags = OFLO),
    EXAMPLE("f16v2mul $a2, $a0, $a1", 0x3c007bff, 0x40004000, 0x40007ece, .flags = OFLO | INV,
            .ctl = NANOO),
    EXAMPLE("f16v2add $a2, $a0, $a1", 0x00007c00, 0x00000000, 0x00007ece, .flags = INV),
    EXAMPLE("f16v2max $a2, $a0, $a1", 0xfc007c00, 0x3c003c00, 0x3c007c00),
    EXAMPLE("f16v2ln $a2, $a0", 0x3c000000, 0, 0x0000fbff, .flags = DIV0),
    EXAMPLE("f32tof16 $a2, $a0", 0x7f800000, 0, 0x7ece7ece, .flags = INV),
    EXAMPLE("f16tof32 $a2, $a0", 0x0000fc00, 0, 0xff800000),
    EXAMPLE("f32exp $a2, $a0", 0, 0, 0x3f800000),
    /* Conversion to an integer rounds to even, and does not saturate. */
    EXAMPLE("f32toi32 $a2, $a0", 0x40200000, 0, 2),
    EXAMPLE("f32toi32 $a2, $a0", 0x4f000000, 0, 0x80000000, .flags = INV),
    EXAMPLE("f32toui32 $a2, $a0", 0x4f800000, 0, 0, .flags = INV),
    /* Overflow in an accumulator is silent until it is read. */
    EXAMPLE("f32mac $a0, $a1", 0x7f000000, 0x7f000000, 0),
    EXAMPLE("f32mac $a0, $a1\n f32v2gina $a2:3, $azeros, 0", 0x7f000000, 0x7f000000, 0x7f800000,
            .flags = OFLO),
    EXAMPLE("f32mac $a0, $a1\n f16v4gacc $a2:3", 0x7f000000, 0x7f000000, 0x7ece,
            .flags = OFLO | INV),
    /* Nothing is fused: -1 + (1 + 2^-12)^2 loses its 2^-24. */
    EXAMPLE("f32mac $a0, $a1\n or $a4, $azero, 0x3f800000\n"
            "or $a4, $a4, 0x800\n f32mac $a4, $a4\n f32v2gina $a2:3, $azeros, 0",
            0xbf800000, 0x3f800000, 0x3a000000),
    /* FP8: the largest and smallest values, the error code, no negative zero, and the scale. */
    EXAMPLE("f8v2tof16 $a2, $a0", 0x017f, 0, 0x00807b00),
    EXAMPLE("f8v2tof16 $a2, $a0", 0x017f, 0, 0x14005b80, .nfmt = E4M3),
    EXAMPLE("f8v2tof16 $a2, $a0", 0x4080, 0, 0x34007ece, .flags = INV, .scl = 62),
    EXAMPLE("f16v2tof8 $a2, $a0", 0x80005c00, 0, 0x007f007f, .flags = OFLO, .nfmt = E4M3),
    EXAMPLE("f16v2tof8 $a2, $a0", 0x3c005c00, 0, 0x48804880, .flags = OFLO | INV, .ctl = NANOO,
            .nfmt = E4M3, .scl = 1),
    /* Flags stay until each is cleared, and writing $FP_STS does nothing. */
    EXAMPLE("f32oox $a3, $azero\n f32sqrt $a3, $a0\n f32add $a3, $a0, $a0\n uput $FP_STS, $azero\n"
            "uget $a2, $FP_STS\n uput $FP_CLR, $a1",
            0xbf800000, DIV0, INV | DIV0, .flags = INV),
    /* A flag that is already set does not trap when its trap is enabled later. */
    EXAMPLE("f32oox $a3, $azero\n uput $FP_CTL, $a1\n f32add $a2, $a0, $a0", 0x3f800000, DIV0,
            0x40000000, .flags = DIV0),
    EXAMPLE("uput $PRNG_SEED, $a0\n uget $a2, $PRNG_1_0", 1, 0, 0x3fff),
};

START_TEST(example_holds) {
    const struct example *example = &examples[_i];
    struct isa_fpu fpu = {.ctl = example->ctl, .nfmt = example->nfmt, .scl = example->scl};
    struct rig_outcome outcome =
        run(example->code, (struct rig_context){.a = {example->x, example->y}, .fpu = fpu});
    const struct rig_context *after = outcome.state.contexts;
    ck_assert_int_eq(outcome.fault.kind, SIM_NO_FAULT);
    ck_assert_msg(after->a[2] == example->result && after->fpu.sts == example->flags,
                  "%s gave %08x with flags %x", example->code, after->a[2], after->fpu.sts);
}
END_TEST

START_TEST(a_trap_sets_the_flag_and_writes_no_register) {
    struct rig_outcome outcome =
        run("{setzi $m0, 5; f16v2mul $a2, $a0, $a0}",
            (struct rig_context){.a = {0x7bff, 0, 77}, .fpu = {.ctl = OFLO | ESR, .prng = {1, 2}}});
    const struct rig_context *after = outcome.state.contexts;
    ck_assert_int_eq(outcome.fault.kind, SIM_FP);
    ck_assert_uint_eq(outcome.fault.fp_flags, OFLO);
    ck_assert_uint_eq(outcome.fault.pc, RIG_CODE);
    ck_assert_uint_eq(after->fpu.sts, OFLO);
    ck_assert(after->m[0] == 0 && after->a[2] == 77);
}
END_TEST

static const char *const stochastic[] = {"f16v2mul $a2, $a0, $a0", "f16v4add $a2:3, $a0:1, $a0:1",
                                         "f32tof16 $a2, $a1",      "f16v2tof8 $a2, $a0",
                                         "f16v2gina $a2, $a0, 0",  "f16v4mix $a2:3, $a0:1, $a0:1"};

/* $a0 holds an f16 infinity, and $a1 an f32 one. */
START_TEST(a_trap_comes_after_the_draw) {
    struct rig_context start = {.a = {0x7c00, 0x7f800000},
                                .fpu = {.ctl = INV | ESR, .prng = {3, 1}}};
    struct rig_outcome drawn = run("urand64 $a2:3", start), trapped = run(stochastic[_i], start);
    ck_assert_int_eq(trapped.fault.kind, SIM_FP);
    ck_assert_mem_eq(trapped.state.contexts[0].fpu.prng, drawn.state.contexts[0].fpu.prng,
                     sizeof start.fpu.prng);
}
END_TEST

/* From (3, 1): the xor is 2 and the and is 1, so the output is 2 ^ (2 | 4). The next state is
 * (3 << 55 | 0x8002, 2 << 36), and the one after follows in the same way. */
START_TEST(a_draw_takes_two_steps) {
    struct rig_outcome outcome = run("urand64 $a0:1", (struct rig_context){.fpu.prng = {3, 1}});
    const struct rig_context *after = outcome.state.contexts;
    ck_assert(after->a[0] == 4 && after->a[1] == 0);
    ck_assert_uint_eq(after->fpu.prng[0],
                      0x0100c00000000040 ^ 0x0180002000008002 ^ 0x0008000020008000);
    ck_assert_uint_eq(after->fpu.prng[1], 0x0008002018000200);
}
END_TEST

enum { DRAWS = 4000 };

/* The mean and variance of what `body` leaves in $a2, summed on the tile. */
static void moments(const char *body, uint32_t x, uint32_t ctl, double *mean, double *variance) {
    char code[512];
    snprintf(code, sizeof code,
             "uput $PRNG_SEED, $a1\n setzi $m0, %d\n 1: %s\n f32add $a4, $a4, $a2\n"
             "f32mul $a2, $a2, $a2\n f32add $a5, $a5, $a2\n brnzdec $m0, 1b",
             DRAWS - 1, body);
    struct rig_outcome outcome = run(code, (struct rig_context){.a = {x, 12345}, .fpu.ctl = ctl});
    *mean = f32_from_bits(outcome.state.contexts[0].a[4]) / DRAWS;
    *variance = f32_from_bits(outcome.state.contexts[0].a[5]) / DRAWS - *mean * *mean;
}

/* Tolerances are about four standard errors. */
START_TEST(random_values_have_their_distributions) {
    double mean, variance;
    moments("f32v2grand $a2:3", 0, 0, &mean, &variance);
    ck_assert_double_eq_tol(mean, 0, 0.07);
    ck_assert_double_eq_tol(variance, 1, 0.09);
    moments("urand32 $a2\n f32sufromui $a2, $a2", 0, 0, &mean, &variance);
    ck_assert_double_eq_tol(mean, 0, 0.02);
    ck_assert_double_eq_tol(variance, 1.0 / 12, 0.005);
    moments("f32exp $a2, $azero\n f32v2rmask $a2:3, $a2:3, $a0", 0x4000, 0, &mean, &variance);
    ck_assert_double_eq_tol(mean, 0.25, 0.03);
}
END_TEST

/* Around 1,024 the halves are whole numbers, and the smallest one is 2^-24. */
START_TEST(stochastic_rounding_is_unbiased) {
    static const char round_trip[] = "f32tof16 $a2, $a0\n f16tof32 $a2, $a2";
    double mean, variance;
    moments(round_trip, f32_to_bits(1024.25F), 0, &mean, &variance);
    ck_assert_double_eq(mean, 1024);
    moments(round_trip, f32_to_bits(1024.25F), ESR, &mean, &variance);
    ck_assert_double_eq_tol(mean, 1024.25, 0.03);
    moments(round_trip, f32_to_bits(0x1.8p-25F), ESR, &mean, &variance);
    ck_assert_double_eq_tol(mean * 0x1p24, 0.75, 0.03);
    moments(round_trip, f32_to_bits(0x1.fp-26F), ESR, &mean, &variance);
    ck_assert_double_eq(mean, 0);
    /* 4.25 lies between the FP8 values 4 and 5. */
    moments("f16v2tof8 $a2, $a0\n f8v2tof16 $a2, $a2\n f16tof32 $a2, $a2", 0x4440, ESR, &mean,
            &variance);
    ck_assert_double_eq_tol(mean, 4.25, 0.03);
}
END_TEST

static const struct {
    const char *mnemonic;
    uint32_t special, ordinary;
    unsigned turns;
} timings[] = {{"f16v2exp", 0xfbff0000, 0x00003c00, 2},
               {"f16v2exp2", 0x7ece5000, 0x3c003c00, 2},
               {"f16v2ln", 0x0000bc00, 0x00004000, 2},
               {"f16v2log2", 0, 0x40004000, 2},
               {"f16v2sigm", 0x50000000, 0x3c00, 2},
               {"f16v2tanh", 0, 0x3c003c00, 1},
               {"f32oox", 0, 0x40400000, 3},
               {"f32exp", 0xc3000000, 0x3f800000, 3},
               {"f32exp2", 0x43000000, 0x3f800000, 3},
               {"f32oorx", 0x7f800000, 0x40400000, 4},
               {"f32sqrt", 0xbf800000, 0x40400000, 5},
               {"f32sigm", 0x41900000, 0x3f800000, 5},
               {"f32tanh", 0x41200000, 0x3f800000, 5},
               {"f32ln", 0, 0x40400000, 6},
               {"f32log2", 0x7fc00000, 0x40400000, 6}};

START_TEST(only_ordinary_arguments_take_several_turns) {
    char code[64];
    snprintf(code, sizeof code, "%s $a2, $a0", timings[_i].mnemonic);
    uint64_t one_turn = run("fnop", (struct rig_context){0}).cycles;
    ck_assert_uint_eq(run(code, (struct rig_context){.a = {timings[_i].special}}).cycles, one_turn);
    ck_assert_uint_eq(run(code, (struct rig_context){.a = {timings[_i].ordinary}}).cycles,
                      one_turn + SIM_REAL_WORKERS * (timings[_i].turns - 1));
}
END_TEST

START_TEST(the_hosts_rounding_mode_does_not_matter) {
    fesetround(FE_UPWARD);
    struct rig_outcome outcome =
        run("f32add $a2, $a0, $a1", (struct rig_context){.a = {0x3f800000, 0x30000000}});
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    ck_assert_uint_eq(outcome.state.contexts[0].a[2], 0x3f800000);
    ck_assert_int_eq(mode, FE_UPWARD);
}
END_TEST

#ifdef __SSE2__
/* Most f32 lanes are denormal, or so small that a product is. */
static uint64_t tiny_lanes(uint64_t *seed) {
    static const uint64_t masks[] = {0x807fffff807fffff, 0x80ffffff9fffffff, 0xffffffff807fffff,
                                     UINT64_MAX};
    uint64_t mask = masks[test_random(seed) % 4];
    return test_random(seed) & mask;
}

static uint64_t call_handler(const struct isa_form *form, uint64_t seed, struct isa_fpu *fpu) {
    static uint64_t weights[ISA_WEIGHT_WORDS];
    *fpu = (struct isa_fpu){.weights = weights,
                            .prng = {1, seed},
                            .ctl = seed % 2 ? ESR : 0,
                            .tas = (uint32_t)tiny_lanes(&seed)};
    for (unsigned index = 0; index < ISA_WEIGHT_WORDS; index++) {
        weights[index] = tiny_lanes(&seed);
        (index % 2 ? fpu->odd : fpu->even)[index / 4] = (uint32_t)tiny_lanes(&seed);
    }
    uint64_t s = tiny_lanes(&seed), t = tiny_lanes(&seed);
    return form->handler(fpu, s, t, form->classes ? 0 : seed % 64);
}

START_TEST(handlers_ignore_the_hosts_treatment_of_denormals) {
    enum { DENORMALS_ARE_ZERO = 0x40 };
    for (const struct isa_form *form = isa_forms; form < isa_forms + ISA_FORM_COUNT; form++) {
        for (uint64_t seed = 0; seed < 200 && form->handler; seed++) {
            struct isa_fpu plain, flushing;
            uint64_t expected = call_handler(form, seed, &plain);
            _mm_setcsr(_mm_getcsr() | DENORMALS_ARE_ZERO);
            uint64_t result = call_handler(form, seed, &flushing);
            _mm_setcsr(_mm_getcsr() & ~DENORMALS_ARE_ZERO);
            rig_require(result == expected && plain.raised == flushing.raised &&
                            plain.shortcut == flushing.shortcut &&
                            memcmp(plain.even, flushing.even, sizeof plain.even) == 0,
                        "%s differs with seed %u", form->mnemonic, (unsigned)seed);
        }
    }
}
END_TEST
#endif

/* Just above a tie between two halves, by less than an f32 can show. */
START_TEST(a_double_is_rounded_once) {
    ck_assert_uint_eq(f16_from_double(1 + 0x1p-11), 0x3c00);
    ck_assert_uint_eq(f16_from_double(1 + 0x1p-11 + 0x1p-40), 0x3c01);
    ck_assert_uint_eq(f16_from_double(-0x1.0000000001p-25), 0x8001);
    ck_assert_uint_eq(f16_from_double(1e300), 0x7c00);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, open_rig, close_rig);
    tcase_add_loop_test(tests, example_holds, 0, sizeof examples / sizeof *examples);
    tcase_add_test(tests, a_trap_sets_the_flag_and_writes_no_register);
    tcase_add_loop_test(tests, a_trap_comes_after_the_draw, 0,
                        sizeof stochastic / sizeof *stochastic);
    tcase_add_test(tests, a_draw_takes_two_steps);
    tcase_add_test(tests, random_values_have_their_distributions);
    tcase_add_test(tests, stochastic_rounding_is_unbiased);
    tcase_add_loop_test(tests, only_ordinary_arguments_take_several_turns, 0,
                        sizeof timings / sizeof *timings);
    tcase_add_test(tests, the_hosts_rounding_mode_does_not_matter);
#ifdef __SSE2__
    tcase_add_test(tests, handlers_ignore_the_hosts_treatment_of_denormals);
#endif
    tcase_add_test(tests, a_double_is_rounded_once);
}
