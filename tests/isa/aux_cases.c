/* Seeded random and special operands for each aux form, checked against the model. */
#include <string.h>

#include "isa/csr.h"
#include "tests/isa/model.h"

enum { ENCODINGS = 48, ROUNDS = 6, REPEATS = 3 };

/* How often a lane is not an ordinary number of moderate size: one in so many, or never. */
static const unsigned rarities[ROUNDS] = {0, 0, 16, 4, 2, 1};

static uint32_t special_magnitude(const struct real_format *format, uint64_t pick) {
    uint32_t unit = 1U << format->fraction_bits, top = (1U << (format->bits - 1)) - unit;
    uint32_t one = (uint32_t)format->bias * unit;
    const uint32_t any[] = {0,
                            0,
                            1,
                            unit - 1,
                            unit,
                            one,
                            one + 1,
                            one - unit,
                            one + unit / 2,
                            top - 1,
                            top - unit,
                            top,
                            top,
                            top + 1,
                            top + unit / 2,
                            top + unit - 1};
    /* Where conversions to f16 and to integers change their behaviour. */
    const uint32_t f32_only[] = {0x477fe000, 0x477fefff, 0x477ff000, 0x33000000,
                                 0x33000001, 0x33400000, 0x387fe000, 0x4f000000,
                                 0x4effffff, 0x4f800000, 0x40200000, 0x32ffffff};
    if (format->bits == 32 && pick % 3 == 0)
        return f32_only[pick / 3 % (sizeof f32_only / sizeof *f32_only)];
    return any[pick / 3 % (sizeof any / sizeof *any)];
}

static uint32_t random_lane(const struct real_format *format, unsigned rarity, uint64_t *seed) {
    uint64_t bits = test_random(seed), choice = test_random(seed);
    uint32_t sign = (uint32_t)(bits >> 63) << (format->bits - 1);
    if (rarity && choice % rarity == 0)
        return choice >> 63 ? sign | special_magnitude(format, bits)
                            : (uint32_t)bits >> (32 - format->bits);
    uint32_t exponent = (uint32_t)format->bias - 4 + (bits >> 32) % 8;
    return sign | exponent << format->fraction_bits |
           (uint32_t)bits % (1U << format->fraction_bits);
}

static void fill(void *words, size_t bytes, const struct real_format *format, unsigned rarity,
                 uint64_t *seed) {
    for (size_t at = 0; at < bytes; at += format->bits / 8) {
        uint32_t lane = random_lane(format, rarity, seed);
        memcpy((char *)words + at, &lane, format->bits / 8);
    }
}

static void randomise(struct rig_state *state, const char *mnemonic, unsigned rarity,
                      uint32_t traps, uint64_t *seed) {
    uint32_t choices = (uint32_t)test_random(seed);
    struct isa_fpu shared = {.ctl = traps | (choices & (ISA_FP_CTL_ESR | ISA_FP_CTL_NANOO)),
                             .nfmt = choices % 4,
                             .scl = (rarity ? choices >> 8 : (choices >> 8) % 8 - 4) % 64};
    const struct real_format *format = mnemonic_parts(mnemonic, shared.nfmt).format;
    format = format ? format : &REAL_F32;
    /* Dozens of weights meet in one instruction, and a single NaN would hide the rest. */
    bool uses_weights = strstr(mnemonic, "amp") || strstr(mnemonic, "slic");
    if (uses_weights)
        fill(state->weights, sizeof state->weights, format, 8 * rarity, seed);
    for (unsigned index = 0; index < SIM_REAL_WORKERS; index++) {
        struct rig_context *context = &state->contexts[index];
        context->fpu = shared;
        context->fpu.prng[0] = test_random(seed);
        context->fpu.prng[1] = test_random(seed);
        fill(context->a, 4 * ISA_A_WRITABLE, format, rarity, seed);
        fill(&context->fpu.tas, 4, format, rarity, seed);
        fill(context->fpu.even, sizeof context->fpu.even, &REAL_F32, rarity, seed);
        fill(context->fpu.odd, sizeof context->fpu.odd, &REAL_F32, rarity, seed);
    }
}

static void check_run(struct rig *rig, const struct written *insn, unsigned repeats,
                      const struct rig_state *state) {
    struct rig_state expected = *state;
    bool trapped = false;
    for (unsigned index = 0; index < (rig->runner == RIG_SIX_WORKERS ? SIM_REAL_WORKERS : 1);
         index++)
        for (unsigned repeat = 0; repeat < repeats && !trapped; repeat++)
            rig_require(model_aux(insn, state->weights, &expected.contexts[index], &trapped),
                        "%s has no model", insn->form->mnemonic);
    rig_expect(rig, state, &expected, trapped ? SIM_FP : SIM_NO_FAULT);
}

/* Each encoding runs alone or as the body of a loop, on six workers; then on one, with traps. */
void check_aux_form(struct rig *rig, const struct isa_form *form) {
    uint64_t seed = form->match;
    bool is_csr = form->classes & ISA_CLASS_SYSTEM;
    struct rig_code loop = rig_assemble("{rpt %d, 0; fnop}\n {nop; fnop}", REPEATS);
    struct rig_state state = {0};
    for (unsigned encoding = 0; encoding < ENCODINGS; encoding++) {
        struct written insn = written_at_random(form, false, &seed);
        if (is_csr)
            insn.operands['i'] = encoding % (CSR_FP_SCL + 1);
        struct rig_code code = {{written_word(&insn)}, 1};
        bool looped = !is_csr && encoding % 4 == 3;
        if (looped) {
            loop.words[3] = code.words[0] | (loop.words[3] & ISA_COISSUE_BIT);
            code = loop;
        }
        rig_load(rig, RIG_SIX_WORKERS, code);
        for (unsigned round = 0; round < ROUNDS; round++) {
            randomise(&state, form->mnemonic, rarities[round], 0, &seed);
            check_run(rig, &insn, looped ? REPEATS : 1, &state);
        }
        rig_load(rig, RIG_ONE_WORKER, code);
        randomise(&state, form->mnemonic, 1, 1 + encoding % ISA_FP_FLAGS, &seed);
        check_run(rig, &insn, looped ? REPEATS : 1, &state);
    }
}
