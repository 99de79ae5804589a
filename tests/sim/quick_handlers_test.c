/* Each vector handler gives the plain one's result and state, on operands of every kind. */
#include "isa/operands.h"
#include "sim/fast/quick.h"
#include "sim/platform.h"
#include "sim/stepper.h"
#include "tests/sim/pair.h"
#include "tests/support/testing.h"

/* As a float it lies around the range of a half, or is special; as halves it is anything. */
static uint32_t random_word(uint64_t *seed, uint64_t rarity) {
    static const uint32_t specials[] = {0,          0x80000000, 0x7f800000, 0xff800000, 0x7fc07e00,
                                        0x7f807c01, 0x00010001, 0x807fffff, 0x7c00fc00, 0x7f7f7bff,
                                        0x80808080, 0x00800400, 0x477fe000, 0x33000001, 0x80008000};
    uint64_t bits = test_random(seed), choice = test_random(seed);
    if (choice % rarity == 0)
        return bits >> 63 ? (uint32_t)bits : specials[bits % COUNT_OF(specials)];
    uint32_t exponent = 96 + (uint32_t)(bits >> 32) % 48;
    return ((uint32_t)bits & 0x807fbfff) | exponent << F32_FRACTION_BITS;
}

static bool have_same_state(const struct isa_fpu *a, const struct isa_fpu *b) {
    return a->raised == b->raised && a->shortcut == b->shortcut && a->tas == b->tas &&
           memcmp(a->prng, b->prng, sizeof a->prng) == 0 &&
           memcmp(a->even, b->even, sizeof a->even) == 0 &&
           memcmp(a->odd, b->odd, sizeof a->odd) == 0;
}

static void compare(const struct isa_form *form, enum sim_host_isa host_isa, uint64_t *seed) {
    static struct quick_cache cache;
    uint64_t rarity = 2U << 3 * (test_random(seed) % 4);
    uint64_t weights[ISA_WEIGHT_WORDS] = {0};
    struct isa_fpu plain = {.prng = {test_random(seed), test_random(seed)},
                            .weights = weights,
                            .tas = random_word(seed, rarity),
                            .ctl = (uint32_t)test_random(seed) & ISA_FP_CTL_MASK,
                            .nfmt = test_random(seed) % 4,
                            .scl = test_random(seed) % 64};
    struct isa_insn insn = {.form = form, .t = 2};
    for (unsigned index = 0; sim_is_amp(&insn) && index < ISA_WEIGHT_WORDS; index++)
        weights[index] = word_pair(random_word(seed, rarity), random_word(seed, rarity));
    quick_follow_weights(&cache, weights);
    for (unsigned unit = 0; unit < ISA_AMP_UNITS; unit++) {
        plain.even[unit] = random_word(seed, rarity);
        plain.odd[unit] = random_word(seed, rarity);
    }
    for (unsigned trial = 0; trial < 32; trial++) {
        uint32_t a[4];
        for (size_t reg = 0; reg < COUNT_OF(a); reg++)
            a[reg] = random_word(seed, rarity);
        insn.i = form->has_immediate ? test_random(seed) % 64 : 0;
        uint64_t s = isa_broadcast(form, isa_read_a(a, 0, form->s_words));
        uint64_t t = isa_read_a(a, 2, form->s_words == 4 ? 2 : form->t_words);
        plain.raised = 0;
        struct isa_fpu vector = plain;
        uint64_t mask = form->data_words == 2 ? UINT64_MAX : form->data_words ? UINT32_MAX : 0;
        uint64_t difference = form->handler(&plain, s, t, insn.i) ^
                              quick_handler_of(&insn, host_isa)(&vector, s, t, insn.i, &cache);
        if (difference & mask || !have_same_state(&plain, &vector))
            ck_abort_msg("%s differs for %lx, %lx and %x", form->mnemonic, s, t, insn.i);
    }
}

START_TEST(quick_handlers_agree_with_plain_ones) {
    if (!host_can_run(_i, __func__))
        return;
    uint64_t seed = 1;
    unsigned compared = 0;
    platform_float_mode mode = platform_enter_float_mode();
    for (const struct isa_form *form = isa_forms; form < isa_forms + ISA_FORM_COUNT; form++) {
        bool is_quick = quick_handler_of(&(struct isa_insn){.form = form}, _i);
        for (unsigned round = 0; is_quick && round < 600; round++)
            compare(form, _i, &seed);
        compared += is_quick;
    }
    platform_leave_float_mode(mode);
    ck_assert_uint_ge(compared, 130);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, quick_handlers_agree_with_plain_ones, SIM_HOST_PORTABLE,
                        SIM_HOST_AVX512 + 1);
}
