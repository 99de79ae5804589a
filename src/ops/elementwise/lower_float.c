/* The operators on float and half. Half ones without a good instruction of their own go by float.
 * No call has two arguments that both add values: their order would be the compiler's choice. */
#include <math.h>

#include "src/ops/elementwise/loop.h"

enum rounding { TO_NEAREST, UPWARD, DOWNWARD, TOWARD_ZERO, TIES_AWAY };

/* atanh(erf(x)) / x in powers of x * x, highest first: a minimax fit for x up to 4, through which
 * erf has a relative error of 1e-7. */
static const double erf_terms[] = {1.41852624e-07,  -5.66848303e-06, 8.76373742e-05,
                                   -6.19784812e-04, -1.91830622e-04, 1.02769054e-01,
                                   1.12837923};
static const double ERF_LARGEST_SQUARE = 16;

static value_id vector(struct loop *loop, enum isa_op op, value_id a, value_id b) {
    return loop_apply(loop, VALUE_VECTOR, op, a, b);
}

static value_id with_number(struct loop *loop, enum isa_op op, value_id x, double number) {
    return vector(loop, op, x, loop_number(loop, loop_class(loop, x), number));
}

static value_id lanewise(struct loop *loop, enum isa_op op, value_id x) {
    return loop_apply(loop, VALUE_LANEWISE, op, x, 0);
}

static value_id bitwise(struct loop *loop, enum isa_op op, value_id a, value_id b) {
    return loop_apply(loop, VALUE_BITWISE, op, a, b);
}

static value_id sign_bit(struct loop *loop, value_id like) {
    return loop_number(loop, loop_class(loop, like), -0.0);
}

static value_id magnitude(struct loop *loop, value_id x) {
    return bitwise(loop, ISA_OP_ANDC, x, sign_bit(loop, x));
}

static value_id to_whole(struct loop *loop, value_id x, enum rounding direction) {
    return loop_apply_immediate(loop, VALUE_LANEWISE, ISA_OP_F32INT, x, direction);
}

value_id float_select(struct loop *loop, value_id mask, value_id if_true, value_id if_false) {
    if (loop->values[if_true].kind == VALUE_ZERO)
        return bitwise(loop, ISA_OP_ANDC, if_false, mask);
    value_id chosen = bitwise(loop, ISA_OP_AND, if_true, mask);
    if (loop->values[if_false].kind == VALUE_ZERO)
        return chosen;
    return bitwise(loop, ISA_OP_OR, chosen, bitwise(loop, ISA_OP_ANDC, if_false, mask));
}

value_id float_widen(struct loop *loop, value_id x) {
    return loop_class(loop, x) == CLASS_HALF ? loop_convert(loop, VALUE_WIDEN, CLASS_FLOAT, x) : x;
}

value_id float_narrow(struct loop *loop, value_id x, enum value_class class) {
    return class == CLASS_HALF ? loop_convert(loop, VALUE_NARROW, CLASS_HALF, x) : x;
}

/* An infinity is narrowed as a zero of its sign. Its mask is a NaN, which gives the exponent. */
value_id float_narrow_keeping_infinity(struct loop *loop, value_id x) {
    value_id size = magnitude(loop, x),
             is_infinite = with_number(loop, ISA_OP_F32CMPEQ, size, INFINITY);
    value_id finite = bitwise(loop, ISA_OP_ANDC, x, bitwise(loop, ISA_OP_AND, size, is_infinite));
    finite = float_narrow(loop, finite, CLASS_HALF);
    value_id exponent = float_narrow(loop, is_infinite, CLASS_HALF);
    exponent = bitwise(loop, ISA_OP_AND, exponent, loop_number(loop, CLASS_HALF, INFINITY));
    return bitwise(loop, ISA_OP_OR, finite, exponent);
}

value_id float_from_integer(struct loop *loop, value_id x, bool is_unsigned) {
    return lanewise(loop, is_unsigned ? ISA_OP_F32FROMUI32 : ISA_OP_F32FROMI32,
                    loop_convert(loop, VALUE_MOVE, CLASS_FLOAT, x));
}

value_id float_to_integer(struct loop *loop, value_id x, bool is_unsigned) {
    x = lanewise(loop, is_unsigned ? ISA_OP_F32TOUI32 : ISA_OP_F32TOI32,
                 to_whole(loop, x, TOWARD_ZERO));
    return loop_convert(loop, VALUE_MOVE, CLASS_INTEGER, x);
}

value_id float_comparison(struct loop *loop, ipusim_operator op, const value_id *operands) {
    static const enum isa_op comparisons[] = {ISA_OP_F32CMPEQ, ISA_OP_F32CMPNE, ISA_OP_F32CMPLT,
                                              ISA_OP_F32CMPLE, ISA_OP_F32CMPGT, ISA_OP_F32CMPGE};
    if (op == IPUSIM_OP_IS_NAN)
        return vector(loop, ISA_OP_F32CMPNE, operands[0], operands[0]);
    if (op == IPUSIM_OP_IS_INF || op == IPUSIM_OP_IS_FINITE)
        return with_number(loop, op == IPUSIM_OP_IS_INF ? ISA_OP_F32CMPEQ : ISA_OP_F32CMPLT,
                           magnitude(loop, operands[0]), INFINITY);
    return vector(loop, comparisons[op - IPUSIM_OP_EQUAL], operands[0], operands[1]);
}

/* Half goes by bits, because its multiplication does not take infinities. */
static value_id negate(struct loop *loop, value_id x) {
    if (loop_class(loop, x) == CLASS_FLOAT)
        return with_number(loop, ISA_OP_F32MUL, x, -1);
    value_id flipped = bitwise(loop, ISA_OP_ANDC, sign_bit(loop, x), x);
    return bitwise(loop, ISA_OP_OR, flipped, magnitude(loop, x));
}

static value_id sign(struct loop *loop, value_id x) {
    value_id unit = bitwise(loop, ISA_OP_AND, x, sign_bit(loop, x));
    unit = bitwise(loop, ISA_OP_OR, unit, loop_number(loop, loop_class(loop, x), 1));
    return float_select(loop, with_number(loop, ISA_OP_F32CMPGT, magnitude(loop, x), 0), unit, x);
}

/* scale * atanh(erf(x / sqrt(shrink))). Past the fitted range it goes on as a straight line. */
static value_id erf_argument(struct loop *loop, value_id x, double shrink, double scale) {
    value_id square = with_number(loop, ISA_OP_F32MIN, vector(loop, ISA_OP_F32MUL, x, x),
                                  ERF_LARGEST_SQUARE * shrink);
    double factor = scale / sqrt(shrink);
    for (size_t i = 1; i < COUNT_OF(erf_terms); i++)
        factor /= shrink;
    value_id sum = loop_number(loop, CLASS_FLOAT, erf_terms[0] * factor);
    for (size_t i = 1; i < COUNT_OF(erf_terms); i++) {
        factor *= shrink;
        sum = with_number(loop, ISA_OP_F32ADD, vector(loop, ISA_OP_F32MUL, sum, square),
                          erf_terms[i] * factor);
    }
    return vector(loop, ISA_OP_F32MUL, sum, x);
}

/* Both GELUs are x * (1 + tanh(t)) / 2, which is x * sigmoid(2 t) without the cancellation. */
static value_id gate(struct loop *loop, value_id x, value_id twice_t) {
    return vector(loop, ISA_OP_F32MUL, x, lanewise(loop, ISA_OP_F32SIGM, twice_t));
}

static value_id gelu_tanh(struct loop *loop, value_id x) {
    double scale = 2 * sqrt(2 / M_PI);
    value_id sum =
        with_number(loop, ISA_OP_F32MUL, vector(loop, ISA_OP_F32MUL, x, x), 0.044715 * scale);
    return gate(loop, x,
                vector(loop, ISA_OP_F32MUL, with_number(loop, ISA_OP_F32ADD, sum, scale), x));
}

static value_id is_whole(struct loop *loop, value_id x) {
    return vector(loop, ISA_OP_F32CMPEQ, x, to_whole(loop, x, TO_NEAREST));
}

/* The logarithm is exact for a power of two. Any other base has an odd factor of at least 3, and
 * 3^16 does not fit a float: so an exact power is at most the 15th of at most the 8th root. */
enum { MOST_SQUARE_ROOTS = 3, EXACT_EXPONENT_BITS = 4 };

/* Forms x^y from square roots and products where that can be done, and else gives `otherwise`. */
static value_id exact_power(struct loop *loop, value_id x, value_id y, value_id otherwise) {
    for (int i = 0; i < MOST_SQUARE_ROOTS; i++) {
        value_id whole = is_whole(loop, y);
        x = float_select(loop, whole, x, lanewise(loop, ISA_OP_F32SQRT, x));
        y = float_select(loop, whole, y, vector(loop, ISA_OP_F32ADD, y, y));
    }
    value_id applies = is_whole(loop, y);
    applies = bitwise(loop, ISA_OP_AND, applies, with_number(loop, ISA_OP_F32CMPGT, y, 0));
    applies = bitwise(loop, ISA_OP_AND, applies,
                      with_number(loop, ISA_OP_F32CMPLT, y, 1 << EXACT_EXPONENT_BITS));
    value_id one = loop_number(loop, CLASS_FLOAT, 1), result = one;
    for (int bit = 0; bit < EXACT_EXPONENT_BITS; bit++) {
        value_id halved = with_number(loop, ISA_OP_F32MUL, y, 0.5);
        y = to_whole(loop, halved, DOWNWARD);
        value_id factor = float_select(loop, vector(loop, ISA_OP_F32CMPNE, y, halved), x, one);
        result = bit ? vector(loop, ISA_OP_F32MUL, result, factor) : factor;
        x = vector(loop, ISA_OP_F32MUL, x, x);
    }
    return float_select(loop, applies, result, otherwise);
}

static value_id whole_power(struct loop *loop, value_id x, unsigned exponent) {
    if (exponent == 1)
        return x;
    value_id root = whole_power(loop, x, exponent / 2),
             square = vector(loop, ISA_OP_F32MUL, root, root);
    return exponent % 2 ? vector(loop, ISA_OP_F32MUL, square, x) : square;
}

static value_id power(struct loop *loop, value_id x, value_id y) {
    value_id size = lanewise(loop, ISA_OP_F32LOG2, magnitude(loop, x));
    size = lanewise(loop, ISA_OP_F32EXP2, vector(loop, ISA_OP_F32MUL, size, y));
    value_id unit = with_number(loop, ISA_OP_F32CMPEQ, y, 0);
    unit =
        bitwise(loop, ISA_OP_OR, unit, with_number(loop, ISA_OP_F32CMPEQ, magnitude(loop, x), 1));
    size = float_select(loop, unit, loop_number(loop, CLASS_FLOAT, 1), size);
    size = exact_power(loop, magnitude(loop, x), y, size);

    value_id whole_y = is_whole(loop, y);
    value_id odd_y = bitwise(loop, ISA_OP_ANDC, whole_y,
                             is_whole(loop, with_number(loop, ISA_OP_F32MUL, y, 0.5)));
    value_id negative = bitwise(loop, ISA_OP_AND, x, sign_bit(loop, x));
    value_id result = bitwise(loop, ISA_OP_OR, size, bitwise(loop, ISA_OP_AND, negative, odd_y));
    value_id undefined =
        bitwise(loop, ISA_OP_ANDC, with_number(loop, ISA_OP_F32CMPLT, x, 0), whole_y);
    undefined =
        bitwise(loop, ISA_OP_AND, undefined, with_number(loop, ISA_OP_F32CMPGT, x, -INFINITY));
    return float_select(loop, undefined, loop_number(loop, CLASS_FLOAT, NAN), result);
}

static value_id power_by(struct loop *loop, const struct expr *exponent, value_id x, value_id y) {
    double known = exponent->kind == EXPR_CONSTANT ? (double)exponent->constant : NAN;
    if (known >= 1 && known < 1 << EXACT_EXPONENT_BITS && known == floor(known))
        return whole_power(loop, x, (unsigned)known);
    return known == 0.5 ? lanewise(loop, ISA_OP_F32SQRT, x) : power(loop, x, y);
}

static value_id in_float(struct loop *loop, const struct expr *expr, value_id x, value_id y) {
    switch (expr->op) {
    case IPUSIM_OP_SQRT: return lanewise(loop, ISA_OP_F32SQRT, x);
    case IPUSIM_OP_RSQRT: return lanewise(loop, ISA_OP_F32OORX, x);
    case IPUSIM_OP_RECIPROCAL: return lanewise(loop, ISA_OP_F32OOX, x);
    case IPUSIM_OP_FLOOR: return to_whole(loop, x, DOWNWARD);
    case IPUSIM_OP_CEIL: return to_whole(loop, x, UPWARD);
    case IPUSIM_OP_ROUND: return to_whole(loop, x, TO_NEAREST);
    case IPUSIM_OP_ROUND_AWAY: return to_whole(loop, x, TIES_AWAY);
    case IPUSIM_OP_TRUNC: return to_whole(loop, x, TOWARD_ZERO);
    case IPUSIM_OP_EXP2: return lanewise(loop, ISA_OP_F32EXP2, x);
    case IPUSIM_OP_LOG2: return lanewise(loop, ISA_OP_F32LOG2, x);
    case IPUSIM_OP_SIGMOID: return lanewise(loop, ISA_OP_F32SIGM, x);
    case IPUSIM_OP_ERF: return lanewise(loop, ISA_OP_F32TANH, erf_argument(loop, x, 1, 1));
    case IPUSIM_OP_GELU: return gate(loop, x, erf_argument(loop, x, 2, 2));
    case IPUSIM_OP_GELU_TANH: return gelu_tanh(loop, x);
    case IPUSIM_OP_DIV: return loop_apply(loop, VALUE_LANEWISE, ISA_OP_F32DIV, x, y);
    default: return power_by(loop, expr->operands[1], x, y);
    }
}

value_id float_operator(struct loop *loop, const struct expr *expr, const value_id *operands) {
    value_id x = operands[0], y = operands[1];
    switch (expr->op) {
    case IPUSIM_OP_NEG: return negate(loop, x);
    case IPUSIM_OP_ABS: return magnitude(loop, x);
    case IPUSIM_OP_SIGN: return sign(loop, x);
    case IPUSIM_OP_SQUARE: return vector(loop, ISA_OP_F32MUL, x, x);
    case IPUSIM_OP_EXP: return lanewise(loop, ISA_OP_F32EXP, x);
    case IPUSIM_OP_LOG: return lanewise(loop, ISA_OP_F32LN, x);
    case IPUSIM_OP_TANH: return lanewise(loop, ISA_OP_F32TANH, x);
    case IPUSIM_OP_RELU: return with_number(loop, ISA_OP_F32MAX, x, 0);
    case IPUSIM_OP_ADD: return vector(loop, ISA_OP_F32ADD, x, y);
    case IPUSIM_OP_SUB: return vector(loop, ISA_OP_F32SUB, x, y);
    case IPUSIM_OP_MUL: return vector(loop, ISA_OP_F32MUL, x, y);
    case IPUSIM_OP_MIN: return vector(loop, ISA_OP_F32MIN, x, y);
    case IPUSIM_OP_MAX: return vector(loop, ISA_OP_F32MAX, x, y);
    case IPUSIM_OP_CLIP:
        return vector(loop, ISA_OP_F32MIN, vector(loop, ISA_OP_F32MAX, x, y), operands[2]);
    case IPUSIM_OP_COPYSIGN: {
        value_id negative = bitwise(loop, ISA_OP_AND, y, sign_bit(loop, y));
        return bitwise(loop, ISA_OP_OR, magnitude(loop, x), negative);
    }
    case IPUSIM_OP_LEAKY_RELU: {
        value_id leaked = vector(loop, ISA_OP_F32MUL, x, y);
        return float_select(loop, with_number(loop, ISA_OP_F32CMPLT, x, 0), leaked, x);
    }
    default: {
        value_id wide_x = float_widen(loop, x), wide_y = y ? float_widen(loop, y) : 0;
        return float_narrow(loop, in_float(loop, expr, wide_x, wide_y), loop_class(loop, x));
    }
    }
}
