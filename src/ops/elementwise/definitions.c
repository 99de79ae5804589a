/* The operators that have no instructions of their own, as formulas of simpler ones. None has a
 * branch, so each fits in the loop of any expression. Halves are worked on as floats. */
#include "src/ops/elementwise/loop.h"

/* ---- The remainder of floats ---- */

/* x * y, less a multiple of the modulus that leaves it small. A float estimates the multiple, and
 * the products may wrap, since their difference does not. */
static const struct expr *reduce_product(const struct expr *x, const struct expr *y,
                                         const struct expr *modulus) {
    return FORMULA("a * b - int32(round(float32(a) * float32(b) * reciprocal(float32(c)))) * c", x,
                   y, modulus);
}

/* To within about half the modulus of zero. */
static const struct expr *reduce(const struct expr *x, const struct expr *modulus) {
    return FORMULA("a - int32(round(float32(a) * reciprocal(float32(b)))) * b", x, modulus);
}

/* Exact, as C's fmod is. With x = m * 2^(e + n) and y = k * 2^e, it is (m * 2^n mod k) * 2^e. */
static const struct expr *float_remainder(const struct expr *x, const struct expr *y) {
    static const char significand[] = "int32(to_bits(a) & 0x7fffff | 0x800000)";
    const struct expr *modulus = FORMULA(significand, y);
    const struct expr *gap =
        FORMULA("max(int32(to_bits(abs(a)) >> 23) - int32(to_bits(abs(b)) >> 23), 0)", x, y);
    const struct expr *power = FORMULA("1 << (a >> 4)", gap);
    for (int bit = 3; bit >= 0; bit--)
        power = reduce(FORMULA("a << (b & 1)", reduce_product(power, power, modulus),
                               expr_scalar(IPUSIM_OP_SHIFT_RIGHT, gap, bit)),
                       modulus);
    const struct expr *rest =
        reduce(reduce_product(power, FORMULA(significand, x), modulus), modulus);
    return FORMULA(
        "r = float32(select(c < 0, c + d, c)) / 8388608 * "
        "from_bits(to_bits(b) & 0x7f800000); "
        "select(is_finite(a) & abs(b) > 0, select(abs(a) < abs(b), a, copysign(r, a)), nan)",
        x, y, rest, modulus);
}

/* ---- Division and powers of 64 bits ---- */

struct division {
    const struct expr *quotient, *remainder;
};

static const struct expr *rough_float(const struct expr *x) {
    return FORMULA("float32(uint32(a >> 32)) * 4294967296 + float32(uint32(a))", x);
}

/* Of the magnitudes. A reciprocal that is 2^-20 too small, more than its roundings can undo, gives
 * 19 bits of the quotient from below; after four such steps at most 1 is missing. By zero the steps
 * give nothing. */
static struct division divide_sizes(const struct expr *x, const struct expr *y) {
    enum { STEPS = 4 };
    const struct expr *divisor = FORMULA("uint64(abs(a))", y);
    const struct expr *reciprocal =
        expr_scalar(IPUSIM_OP_MUL, FORMULA("reciprocal(a)", rough_float(divisor)), 1 - 0x1p-20);
    struct division result = {NULL, FORMULA("uint64(abs(a))", x)};
    for (int step = 0; step <= STEPS; step++) {
        const struct expr *more =
            step == STEPS ? FORMULA("uint64(b - 1 < a)", result.remainder, divisor)
                          : FORMULA("q = a * b; h = trunc(q / 4294967296); "
                                    "uint64(uint32(h)) << 32 | uint64(uint32(q - h * 4294967296))",
                                    rough_float(result.remainder), reciprocal);
        result.quotient = step ? FORMULA("a + b", result.quotient, more) : more;
        result.remainder = FORMULA("a - b * c", result.remainder, more, divisor);
    }
    return result;
}

static const struct expr *wide_quotient(const struct expr *x, const struct expr *y) {
    const struct expr *size = expr_cast(divide_sizes(x, y).quotient, x->type);
    return type_is_signed(x->type) ? FORMULA("s = (a ^ b) >> 63; (c ^ s) - s", x, y, size) : size;
}

static const struct expr *wide_remainder(const struct expr *x, const struct expr *y) {
    const struct expr *size = expr_cast(divide_sizes(x, y).remainder, x->type);
    return type_is_signed(x->type) ? FORMULA("s = a >> 63; (b ^ s) - s", x, size) : size;
}

static const struct expr *known_power(const struct expr *x, uint64_t exponent) {
    if (exponent < 2)
        return exponent ? x : FORMULA("(a & 0) + 1", x);
    const struct expr *square = FORMULA("a * a", known_power(x, exponent / 2));
    return exponent % 2 ? FORMULA("a * b", square, x) : square;
}

/* By squaring. After 30 squarings an even base is 0 and an odd one is 1 + t * 2^32, whose n-th
 * power is 1 + n * t * 2^32. A negative exponent gives 0, unless the base is 1 or -1. */
static const struct expr *wide_power(const struct expr *x, const struct expr *y) {
    enum { SQUARINGS = 30 };
    if (y->kind == EXPR_CONSTANT && y->constant >= 0 && y->constant <= UINT16_MAX)
        return known_power(x, (uint64_t)y->constant);
    const struct expr *result = NULL, *square = x, *bits = FORMULA("uint32(a)", y);
    for (int bit = 0; bit < SQUARINGS; bit++) {
        const struct expr *factor = FORMULA("select(bool(a & 1), b, 1)",
                                            expr_scalar(IPUSIM_OP_SHIFT_RIGHT, bits, bit), square);
        result = bit ? FORMULA("a * b", result, factor) : factor;
        square = FORMULA("a * a", square);
    }
    return FORMULA("n = shift_right_logical(b, 30); "
                   "r = c * select(n == 0, 1, select(d == 0, 0, 1 + n * (d - 1))); "
                   "select(b < 0 & abs(a) != 1, 0, r)",
                   x, y, result, square);
}

/* ---- The table ---- */

enum { FOR_FLOATS = 1, FOR_NARROW = 2, FOR_SIGNED_WIDE = 4, FOR_UNSIGNED_WIDE = 8 };
enum { FOR_WIDE = FOR_SIGNED_WIDE | FOR_UNSIGNED_WIDE, FOR_INTEGERS = FOR_NARROW | FOR_WIDE };

/* r is the remainder toward zero, and u says whether the division rounded up. */
#define ROUNDED_UP "r = rem(a, b); u = r < 0 & b > 0 | r > 0 & b < 0; "

static const struct definition {
    ipusim_operator op;
    unsigned types;
    const char *text;
    const struct expr *(*build)(const struct expr *x,
                                const struct expr *y); /* if there is no text */
} definitions[] = {
    {IPUSIM_OP_SIN, FOR_FLOATS, .build = define_sin},
    {IPUSIM_OP_COS, FOR_FLOATS, .build = define_cos},
    {IPUSIM_OP_ATAN2, FOR_FLOATS, .build = define_atan2},
    {IPUSIM_OP_TAN, FOR_FLOATS, .text = "sin(a) / cos(a)"},
    {IPUSIM_OP_ATAN, FOR_FLOATS, .text = "atan2(a, 1)"},
    {IPUSIM_OP_ASIN, FOR_FLOATS, .text = "atan2(a, sqrt((1 - a) * (1 + a)))"},
    {IPUSIM_OP_ACOS, FOR_FLOATS, .text = "atan2(sqrt((1 - a) * (1 + a)), a)"},
    /* The quotient undoes the rounding of 1 + a. */
    {IPUSIM_OP_LOG1P, FOR_FLOATS,
     .text = "u = 1 + a; select(u == 1 | u == inf, a, log(u) * (a / (u - 1)))"},
    {IPUSIM_OP_EXPM1, FOR_FLOATS,
     .text = "t = tanh(a * 0.5); select(abs(a) < 1e-9, a, "
             "select(abs(a) < 0.75, (t + t) / (1 - t), exp(a) - 1))"},
    /* These two square exp(a / 2), since exp(a) overflows before their results do. */
    {IPUSIM_OP_SINH, FOR_FLOATS,
     .text = "e = expm1(abs(a)); h = exp(abs(a) * 0.5); "
             "copysign(select(abs(a) < 20, 0.5 * (e + e / (e + 1)), 0.5 * h * h), a)"},
    {IPUSIM_OP_COSH, FOR_FLOATS, .text = "h = exp(abs(a) * 0.5); 0.5 * h * h + 0.5 / (h * h)"},
    {IPUSIM_OP_ASINH, FOR_FLOATS,
     .text = "x = abs(a); copysign(select(x > 1e9, log(x) + 0.693147181, "
             "log1p(x + x * x / (1 + sqrt(1 + x * x)))), a)"},
    {IPUSIM_OP_ACOSH, FOR_FLOATS,
     .text = "t = a - 1; select(a > 1e9, log(a) + 0.693147181, log1p(t + sqrt(t) * sqrt(t + 2)))"},
    {IPUSIM_OP_ATANH, FOR_FLOATS,
     .text = "x = abs(a); copysign(0.5 * log1p((x + x) / (1 - x)), a)"},
    /* One of Newton's steps mends what the logarithm lost. */
    {IPUSIM_OP_CBRT, FOR_FLOATS,
     .text = "r = copysign(exp2(log2(abs(a)) * 0.333333333), a); "
             "select(a == 0 | is_inf(a), a, r - (r - a / (r * r)) * 0.333333333)"},
    {IPUSIM_OP_SOFTPLUS, FOR_FLOATS, .text = "max(a, 0) + log1p(exp(-abs(a)))"},
    {IPUSIM_OP_REM, FOR_FLOATS, .build = float_remainder},
    {IPUSIM_OP_MOD, FOR_FLOATS, .text = ROUNDED_UP "copysign(select(u, r + b, r), b)"},
    {IPUSIM_OP_FLOOR_DIV, FOR_FLOATS,
     .text = ROUNDED_UP "select(b == 0, a / b, round((a - r) / b) - float32(u))"},
    {IPUSIM_OP_MOD, FOR_INTEGERS, .text = ROUNDED_UP "select(u, r + b, r)"},
    {IPUSIM_OP_FLOOR_DIV, FOR_INTEGERS, .text = ROUNDED_UP "a / b - select(u, 1, 0)"},

    {IPUSIM_OP_NEG, FOR_WIDE, .text = "0 - a"},
    {IPUSIM_OP_ABS, FOR_SIGNED_WIDE, .text = "s = a >> 63; (a ^ s) - s"},
    {IPUSIM_OP_ABS, FOR_UNSIGNED_WIDE, .text = "a"},
    {IPUSIM_OP_SIGN, FOR_SIGNED_WIDE, .text = "a >> 63 | int64(a != 0)"},
    {IPUSIM_OP_SIGN, FOR_UNSIGNED_WIDE, .text = "uint64(a != 0)"},
    {IPUSIM_OP_SQUARE, FOR_WIDE, .text = "a * a"},
    {IPUSIM_OP_RELU, FOR_WIDE, .text = "max(a, 0)"},
    {IPUSIM_OP_MIN, FOR_WIDE, .text = "select(a < b, a, b)"},
    {IPUSIM_OP_MAX, FOR_WIDE, .text = "select(a < b, b, a)"},
    {IPUSIM_OP_CLIP, FOR_WIDE, .text = "min(max(a, b), c)"},
    {IPUSIM_OP_NOT_EQUAL, FOR_WIDE, .text = "!(a == b)"},
    {IPUSIM_OP_GREATER, FOR_WIDE, .text = "b < a"},
    {IPUSIM_OP_LESS_EQUAL, FOR_WIDE, .text = "!(b < a)"},
    {IPUSIM_OP_GREATER_EQUAL, FOR_WIDE, .text = "!(a < b)"},
    {IPUSIM_OP_DIV, FOR_WIDE, .build = wide_quotient},
    {IPUSIM_OP_REM, FOR_WIDE, .build = wide_remainder},
    {IPUSIM_OP_POW, FOR_WIDE, .build = wide_power},
};

static const struct definition *find(ipusim_operator op, ipusim_type type) {
    unsigned kind = type_is_floating(type) ? FOR_FLOATS : FOR_NARROW;
    if (type_is_wide(type))
        kind = type_is_signed(type) ? FOR_SIGNED_WIDE : FOR_UNSIGNED_WIDE;
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (definitions[i].op == op && definitions[i].types & kind)
            return &definitions[i];
    return NULL;
}

bool operator_is_defined(ipusim_operator op, ipusim_type type) { return find(op, type); }

const struct expr *operator_definition(ipusim_operator op, const struct expr *x,
                                       const struct expr *y, const struct expr *z) {
    if (!x || !graph_ok(x->graph))
        return NULL;
    if (x->type == IPUSIM_HALF) {
        x = expr_cast(x, IPUSIM_FLOAT);
        return expr_convert(operator_definition(op, x, expr_cast(y, IPUSIM_FLOAT), z), IPUSIM_HALF);
    }
    const struct definition *definition = find(op, x->type);
    if (!definition->text)
        return definition->build(x, y);
    return expr_formula(definition->text, (const struct expr *[]){x, y, z},
                        operator_find(op)->operand_count);
}
