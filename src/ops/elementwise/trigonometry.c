/* Sine, cosine and arc tangent of floats: a reduction of the range, then Taylor's series. */
#include "src/ops/elementwise/loop.h"

enum { WINDOW_WORDS = 3, WINDOW_PLACES = 5 };

/* The bits of 2 / pi, after a word of zeros. */
static const uint32_t two_over_pi[WINDOW_PLACES + WINDOW_WORDS] = {
    0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};

static const struct expr *table_word(const struct expr *place, unsigned offset) {
    const struct expr *word = expr_constant(place->graph, two_over_pi[offset]);
    for (unsigned i = 1; i < WINDOW_PLACES; i++)
        word = expr_ternary(IPUSIM_OP_SELECT, expr_scalar(IPUSIM_OP_EQUAL, place, i),
                            expr_constant(place->graph, two_over_pi[offset + i]), word);
    return expr_settle(word, IPUSIM_UINT32);
}

/* |x| in quarter turns modulo 4, with 62 bits after the point. The exponent chooses the bits of
 * 2 / pi that matter, so that the largest float is reduced as exactly as the smallest. */
static const struct expr *quarter_turns(const struct expr *x) {
    const struct expr *first_bit = FORMULA("(to_bits(abs(a)) >> 23) - 120", x);
    const struct expr *place = FORMULA("a >> 5", first_bit), *window[WINDOW_WORDS];
    if (!place)
        return NULL;
    for (unsigned i = 0; i < WINDOW_WORDS; i++)
        window[i] = FORMULA("uint64(a << c | b >> 1 >> 31 - (c & 31))", table_word(place, i),
                            table_word(place, i + 1), first_bit);
    return FORMULA("m = uint64(to_bits(abs(a)) & 0x7fffff | 0x800000); "
                   "m * (b << 32 | c) + (m * d >> 32)",
                   x, window[0], window[1], window[2]);
}

/* sin(|x| + quarters * pi / 2) */
static const struct expr *shifted_sine(const struct expr *x, unsigned quarters) {
    const struct expr *turns = quarter_turns(x);
    const struct expr *quadrant = expr_scalar(
        IPUSIM_OP_ADD,
        FORMULA("select(abs(a) < 0.5, 0, uint32(b >> 32) + 0x20000000 >> 30)", x, turns), quarters);
    /* The factor is pi / 2^65. */
    const struct expr *rest = FORMULA(
        "select(abs(a) < 0.5, abs(a), float32(int64(b << 2)) * 8.515303950216387e-20)", x, turns);
    return FORMULA("q = a * a; "
                   "s = a + a * q * (-0.166666667 + q * (8.33333333e-3 + q * (-1.98412698e-4 + "
                   "q * 2.75573192e-6))); "
                   "k = 1 + q * (-0.5 + q * (4.16666667e-2 + q * (-1.38888889e-3 + "
                   "q * (2.48015873e-5 - q * 2.75573192e-7)))); "
                   "y = from_bits(to_bits(select(bool(b & 1), k, s)) ^ b >> 1 << 31); "
                   "select(is_finite(c), y, nan)",
                   rest, quadrant, x);
}

const struct expr *define_sin(const struct expr *x, const struct expr *unused) {
    (void)unused;
    return FORMULA("a * copysign(1, b)", shifted_sine(x, 0), x);
}

const struct expr *define_cos(const struct expr *x, const struct expr *unused) {
    (void)unused;
    return shifted_sine(x, 1);
}

/* Of a ratio from 0 to 1. Beyond tan(pi / 8), the angle is measured from pi / 4. */
static const struct expr *small_arc_tangent(const struct expr *ratio) {
    enum { TERMS = 9 };
    const struct expr *is_large = FORMULA("a > 0.414213562", ratio);
    const struct expr *t = FORMULA("select(b, (a - 1) / (a + 1), a)", ratio, is_large);
    const struct expr *step = FORMULA("-(a * a)", t);
    const struct expr *sum = expr_scalar(IPUSIM_OP_MUL, step, 1.0 / (2 * TERMS + 1));
    for (int term = TERMS - 1; term > 0; term--)
        sum =
            expr_binary(IPUSIM_OP_MUL, expr_scalar(IPUSIM_OP_ADD, sum, 1.0 / (2 * term + 1)), step);
    return FORMULA("a + a * b + select(c, 0.785398163, 0)", t, sum, is_large);
}

const struct expr *define_atan2(const struct expr *y, const struct expr *x) {
    const struct expr *ratio = FORMULA("p = min(abs(a), abs(b)); q = max(abs(a), abs(b)); "
                                       "select(q == 0, 0, select(p == q, 1, p / q))",
                                       y, x);
    return FORMULA("t = select(abs(a) > abs(b), 1.57079633 - c, c); "
                   "t = select(copysign(1, b) < 0, 3.14159265 - t, t); "
                   "select(is_nan(a) | is_nan(b), nan, copysign(t, a))",
                   y, x, small_arc_tangent(ratio));
}
