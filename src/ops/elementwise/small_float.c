#include "src/ops/elementwise/small_float.h"

#include <math.h>

enum { FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };

const struct small_float *small_float_of(ipusim_type type) {
    static const struct small_float f143 = {3, 8, 0x80, 0x7f, SMALL_FLOAT_NAN_AT_SIGN};
    static const struct small_float f152 = {2, 16, 0x80, 0x7f, SMALL_FLOAT_NAN_AT_SIGN};
    return type == IPUSIM_FP8_143 ? &f143 : &f152;
}

/* The step between denormals. */
static double least_step(const struct small_float *format) {
    return ldexp(1, 1 - format->bias - format->fraction_bits);
}

/* A normal float's leading bits exceed its code by this. */
static double code_offset(const struct small_float *format) {
    return (FLOAT_BIAS - format->bias) << format->fraction_bits;
}

const struct expr *small_float_decode(const struct small_float *format, const struct expr *codes) {
    if (!(codes = expr_cast(codes, IPUSIM_UINT32)))
        return NULL;
    struct graph *graph = codes->graph;
    const struct expr *code = expr_scalar(IPUSIM_OP_AND, codes, format->sign_bit - 1);
    const struct expr *size =
        FORMULA("select(a < b, float32(a) * c, from_bits(a + d << e))", code,
                expr_constant(graph, 1 << format->fraction_bits),
                expr_constant(graph, least_step(format)), expr_constant(graph, code_offset(format)),
                expr_constant(graph, FLOAT_FRACTION_BITS - format->fraction_bits));
    const struct expr *largest = expr_constant(graph, format->largest);
    if (format->specials == SMALL_FLOAT_NAN_AT_SIGN)
        size = FORMULA("select(b == 128, nan, a)", size, codes);
    else if (format->specials == SMALL_FLOAT_NAN_AT_TOP)
        size = FORMULA("select(b > c, nan, a)", size, code, largest);
    else if (format->specials == SMALL_FLOAT_IEEE)
        size = FORMULA("select(b > c, select(b - c == 1, inf, nan), a)", size, code, largest);
    return FORMULA("select(b == c, a, -a)", size, code, codes);
}

/* The code of the magnitude, which may be beyond the largest. */
static const struct expr *rounded_code(const struct small_float *format, const struct expr *x) {
    struct graph *graph = x->graph;
    int dropped = FLOAT_FRACTION_BITS - format->fraction_bits;
    return FORMULA("u = to_bits(abs(a)); "
                   "select(abs(a) < b, uint32(round(abs(a) * c)), (u + (u >> d & 1) + e >> d) - f)",
                   x, expr_constant(graph, ldexp(1, 1 - format->bias)),
                   expr_constant(graph, 1 / least_step(format)), expr_constant(graph, dropped),
                   expr_constant(graph, (1 << (dropped - 1)) - 1),
                   expr_constant(graph, code_offset(format)));
}

const struct expr *small_float_encode(const struct small_float *format, const struct expr *x,
                                      enum small_float_overflow overflow) {
    if (!(x = expr_cast(x, IPUSIM_FLOAT)))
        return NULL;
    /* The code after the largest is infinity or NaN, also where it is the sign's bit. */
    static const char *const limits[] = {[SMALL_FLOAT_OVERFLOWS] = "min(a, b + 1)",
                                         [SMALL_FLOAT_SATURATES_FINITE] =
                                             "min(a, b + uint32(is_inf(c)))",
                                         [SMALL_FLOAT_SATURATES] = "min(a, b)"};
    bool is_finite = format->specials == SMALL_FLOAT_ALL_FINITE;
    const struct expr *code =
        FORMULA(limits[is_finite ? SMALL_FLOAT_SATURATES : overflow], rounded_code(format, x),
                expr_constant(x->graph, format->largest), x);
    const struct expr *sign = expr_constant(x->graph, format->sign_bit);
    if (format->specials == SMALL_FLOAT_NAN_AT_SIGN)
        return FORMULA("uint8(select(is_nan(a), c, b | select(a < 0 & b != 0, c, 0)))", x, code,
                       sign);
    return FORMULA("uint8(select(is_nan(a), c - 1, b) | select(bool(to_bits(a) >> 31), c, 0))", x,
                   code, sign);
}
