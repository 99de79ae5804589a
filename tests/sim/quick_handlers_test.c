/* Each vectorised f16 handler gives the plain one's result and state, on operands of every size. */
#include "isa/fpu/handler.h"
#include "sim/platform.h"
#include "tests/sim/pair.h"
#include "tests/support/testing.h"

#ifdef __x86_64__

#include "sim/fast/x86/quick.h"

/* As two f32, these lie around the range of a half; as four halves, they are anything. */
static uint64_t random_operand(uint64_t *seed, unsigned words) {
    uint64_t operand = test_random(seed) & 0x807fffff807fffff;
    for (unsigned word = 0; word < 2; word++)
        operand |= (test_random(seed) % 8 ? 96 + test_random(seed) % 48 : test_random(seed) % 256)
                   << (32 * word + F32_FRACTION_BITS);
    if (test_random(seed) % 2)
        operand = test_random(seed);
    return words > 1 ? operand : words ? (uint32_t)operand : 0;
}

static void compare(const struct isa_form *form, quick_handler *quick, uint64_t *seed) {
    static struct quick_cache cache;
    struct isa_fpu plain = {.prng = {test_random(seed), test_random(seed)},
                            .tas = (uint32_t)test_random(seed),
                            .ctl =
                                (uint32_t)test_random(seed) & (ISA_FP_CTL_ESR | ISA_FP_CTL_NANOO)};
    for (unsigned unit = 0; unit < 4; unit++)
        plain.even[unit] = f32_flush((uint32_t)random_operand(seed, 1));
    struct isa_fpu vector = plain;
    uint64_t s = random_operand(seed, form->s_words);
    uint64_t t = random_operand(seed, form->s_words == 4 ? 2 : form->t_words);
    uint64_t mask = form->data_words == 2 ? UINT64_MAX : form->data_words ? UINT32_MAX : 0;
    uint64_t difference = form->handler(&plain, s, t, 0) ^ quick(&vector, s, t, 0, &cache);
    if (difference & mask || plain.raised != vector.raised || plain.shortcut != vector.shortcut ||
        memcmp(plain.prng, vector.prng, sizeof plain.prng) != 0 ||
        memcmp(plain.even, vector.even, sizeof plain.even) != 0)
        ck_abort_msg("%s differs for %lx and %lx", form->mnemonic, s, t);
}

START_TEST(quick_handlers_agree_with_plain_ones) {
    if (!host_can_run(SIM_HOST_AVX2, __func__))
        return;
    uint64_t seed = 1;
    unsigned compared = 0;
    platform_float_mode mode = platform_enter_float_mode();
    for (const struct isa_form *form = isa_forms; form < isa_forms + ISA_FORM_COUNT; form++) {
        quick_handler *quick = form->broadcast ? NULL : quick_half_handler(form->op);
        for (unsigned trial = 0; quick && trial < 100000; trial++)
            compare(form, quick, &seed);
        compared += quick != NULL;
    }
    platform_leave_float_mode(mode);
    ck_assert_uint_ge(compared, 25);
}
END_TEST

#endif

void add_tests(ISA_UNUSED TCase *tests) {
#ifdef __x86_64__
    tcase_add_test(tests, quick_handlers_agree_with_plain_ones);
#endif
}
