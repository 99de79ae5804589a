/* One-operand instructions against MPFR and real arithmetic: on every f16 or FP8 input, and on
 * many f32 inputs. */
#include <string.h>

#include "tests/isa/model.h"

#ifdef __SANITIZE_ADDRESS__
enum { STRIDE = 17 };
#else
enum { STRIDE = 1 };
#endif

enum { BATCH = 4096, INPUTS = 0xb0000, RESULTS = 0xd0000, F32_INPUTS = 32768 };

static struct rig rig;
static void open_rig(void) { rig_open(&rig, ISA_IPU21); }
static void close_rig(void) { rig_close(&rig); }

struct sweep {
    struct written insn; /* reads $a0 onwards and writes $a4 onwards */
    struct rig_state state;
    uint32_t inputs[BATCH][4], results[BATCH][2], flags;
    unsigned count;
};

static void begin(struct sweep *sweep, const char *mnemonic, struct isa_fpu fpu) {
    const struct isa_form *form = isa_forms;
    while (strcmp(form->mnemonic, mnemonic) != 0)
        form++;
    sweep->insn = (struct written){.form = form, .operands['d'] = 4};
    sweep->state = (struct rig_state){.contexts[0] = {.m = {0, INPUTS, RESULTS}, .fpu = fpu}};
    sweep->count = sweep->flags = 0;
    struct rig_code code = rig_assemble("{rpt $m0, 2; fnop}\n"
                                        "{ld128step $a0:3, $mzero, $m1+=, 1; fnop}\n {nop; fnop}\n"
                                        "{st64step $a4:5, $mzero, $m2+=, 1; fnop}");
    code.words[5] = written_word(&sweep->insn) | (code.words[5] & ISA_COISSUE_BIT);
    rig_load(&rig, RIG_ONE_WORKER, code);
}

static void run_batch(struct sweep *sweep) {
    sweep->state.contexts[0].m[0] = sweep->count;
    for (unsigned engine = 0; engine < RIG_ENGINES; engine++)
        memcpy(sim_tile_bytes(rig.tiles[engine], INPUTS, sizeof sweep->inputs), sweep->inputs,
               16 * sweep->count);
    struct rig_outcome outcome;
    rig_run(&rig, &sweep->state, &outcome);
    ck_assert_uint_eq(outcome.state.contexts[0].fpu.sts, sweep->flags);
    for (unsigned engine = 0; engine < RIG_ENGINES; engine++) {
        const uint8_t *results = sim_tile_peek(rig.tiles[engine], RESULTS, sizeof sweep->results);
        for (unsigned index = 0; index < sweep->count; index++)
            rig_require(memcmp(results + 8 * index, sweep->results[index], 8) == 0,
                        "%s of %08x in engine %u is not %08x", sweep->insn.form->mnemonic,
                        sweep->inputs[index][0], engine, sweep->results[index][0]);
    }
    sweep->count = sweep->flags = 0;
}

/* A loop on the tile only shows the union of its flags, so each input's own come from the handler.
 */
static void add_input(struct sweep *sweep, const uint64_t input[2]) {
    struct rig_context expected = sweep->state.contexts[0];
    struct isa_fpu fpu = expected.fpu;
    bool trapped;
    memcpy(expected.a, input, 16);
    rig_require(model_aux(&sweep->insn, NULL, &expected, &trapped), "no model");
    sweep->insn.form->handler(&fpu, input[0], input[1], 0);
    rig_require(fpu.raised == expected.fpu.sts, "%s of %08x raises %x, not %x",
                sweep->insn.form->mnemonic, expected.a[0], fpu.raised, expected.fpu.sts);
    memcpy(sweep->inputs[sweep->count], input, 16);
    memcpy(sweep->results[sweep->count], expected.a + 4, 8);
    sweep->flags |= expected.fpu.sts;
    if (++sweep->count == BATCH)
        run_batch(sweep);
}

static struct sweep sweep;

static void sweep_all_codes(const char *mnemonic, struct isa_fpu fpu) {
    struct mnemonic parts = mnemonic_parts(mnemonic, 0);
    unsigned bits = parts.format->bits;
    begin(&sweep, mnemonic, fpu);
    for (uint64_t first = 0; first < 1U << bits; first += parts.lanes * STRIDE) {
        uint64_t input[2] = {0};
        for (unsigned lane = 0; lane < parts.lanes; lane++)
            input[lane * bits / 64] |= (first + lane) << lane * bits % 64;
        add_input(&sweep, input);
    }
    run_batch(&sweep);
}

static const char *const f16_operations[] = {
    "f16v2exp", "f16v2exp2",  "f16v2ln",    "f16v2log2",  "f16v2tanh",     "f16v2sigm",
    "f16tof32", "f16v2tof32", "f16v2class", "f16v4class", "f16v2sufromui", "f16v4sufromui"};

START_TEST(f16_operation_on_every_input) {
    sweep_all_codes(f16_operations[_i], (struct isa_fpu){0});
}
END_TEST

START_TEST(every_f16_to_fp8) {
    uint32_t nfmt = 2 * (uint32_t)_i;
    sweep_all_codes("f16v2tof8", (struct isa_fpu){.nfmt = nfmt});
    sweep_all_codes("f16v8tof8", (struct isa_fpu){.nfmt = nfmt, .scl = 59});
    sweep_all_codes("f16v8tof8", (struct isa_fpu){.nfmt = nfmt, .scl = 3, .ctl = ISA_FP_CTL_NANOO});
}
END_TEST

START_TEST(every_fp8_at_every_scale) {
    uint32_t nfmt = 2 * (uint32_t)_i;
    sweep_all_codes("f8v4class", (struct isa_fpu){.nfmt = nfmt});
    for (uint32_t scale = 0; scale < 64; scale++) {
        sweep_all_codes("f8v2tof16", (struct isa_fpu){.nfmt = nfmt, .scl = scale});
        sweep_all_codes("f8v4tof16",
                        (struct isa_fpu){.nfmt = nfmt, .scl = scale, .ctl = ISA_FP_CTL_NANOO});
    }
}
END_TEST

static const char *const f32_operations[] = {"f32exp",  "f32exp2", "f32ln",   "f32log2",
                                             "f32tanh", "f32sigm", "f32sqrt", "f32oorx",
                                             "f32oox",  "f32tof16"};

/* Most magnitudes lie between 2^-26 and 2^8, where the functions vary. Half have few set bits,
 * which brings results close to ties. */
START_TEST(f32_operation_is_correctly_rounded) {
    uint64_t seed = (uint64_t)_i;
    begin(&sweep, f32_operations[_i], (struct isa_fpu){0});
    for (unsigned index = 0; index < F32_INPUTS; index += STRIDE) {
        uint64_t bits = test_random(&seed);
        uint64_t exponent = index % 4 ? 101 + (bits >> 32) % 34 : bits >> 56;
        uint64_t kept = bits >> 40 & 1 ? 0x807fffff : 0x80780000;
        add_input(&sweep, (uint64_t[]){(bits & kept) | exponent << 23, 0});
    }
    run_batch(&sweep);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, open_rig, close_rig);
    tcase_add_loop_test(tests, f16_operation_on_every_input, 0,
                        sizeof f16_operations / sizeof *f16_operations);
    tcase_add_loop_test(tests, every_f16_to_fp8, 0, 2);
    tcase_add_loop_test(tests, every_fp8_at_every_scale, 0, 2);
    tcase_add_loop_test(tests, f32_operation_is_correctly_rounded, 0,
                        sizeof f32_operations / sizeof *f32_operations);
}
