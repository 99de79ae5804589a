/* 64-bit integers, as pairs of words. In these formulas a and b are the low and the high word of
 * the first operand, and c and d those of the second. definitions.c has the other operators. */
#include "src/ops/elementwise/loop.h"

struct word_formulas {
    ipusim_operator op;
    const char *low, *high; /* a comparison has no high word */
};

#define SHIFTED_DOWN "s = c & 31; t = a >> s | b << 1 << 31 - s; "

/* The tile's product has only the low word, so its high word is made from halves of words. */
static const char PRODUCT_HIGH[] = "p = a & 0xffff; q = a >> 16; r = c & 0xffff; s = c >> 16; "
                                   "t = q * r + (p * r >> 16); u = p * s + (t & 0xffff); "
                                   "q * s + (t >> 16) + (u >> 16) + a * d + b * c";

static const struct word_formulas any_sign[] = {
    {IPUSIM_OP_ADD, "a + c", "b + d + uint32(a + c < a)"},
    {IPUSIM_OP_SUB, "a - c", "b - d - uint32(a < c)"},
    {IPUSIM_OP_MUL, "a * c", PRODUCT_HIGH},
    {IPUSIM_OP_NOT, "~a", "~b"},
    {IPUSIM_OP_AND, "a & c", "b & d"},
    {IPUSIM_OP_OR, "a | c", "b | d"},
    {IPUSIM_OP_XOR, "a ^ c", "b ^ d"},
    {IPUSIM_OP_POPCOUNT, "popcount(a) + popcount(b)", "a & 0"},
    {IPUSIM_OP_CLZ, "clz(b) + select(b == 0, clz(a), 0)", "a & 0"},
    {IPUSIM_OP_SHIFT_LEFT, "select(bool(c & 32), 0, a << c)",
     "s = c & 31; select(bool(c & 32), a << s, b << s | a >> 1 >> 31 - s)"},
    {IPUSIM_OP_SHIFT_RIGHT_LOGICAL, SHIFTED_DOWN "select(bool(c & 32), b >> s, t)",
     "select(bool(c & 32), 0, b >> c)"},
    {IPUSIM_OP_EQUAL, "a == c & b == d", NULL},
    {IPUSIM_OP_LESS, "b < d | b == d & a < c", NULL},
};

static const struct word_formulas with_sign[] = {
    {IPUSIM_OP_SHIFT_RIGHT, SHIFTED_DOWN "select(bool(c & 32), uint32(int32(b) >> int32(s)), t)",
     "uint32(int32(b) >> int32(select(bool(c & 32), 31, c)))"},
    {IPUSIM_OP_LESS, "int32(b) < int32(d) | b == d & a < c", NULL},
};

static const struct word_formulas *formulas_of(ipusim_operator op, bool is_signed) {
    for (size_t i = 0; is_signed && i < COUNT_OF(with_sign); i++)
        if (with_sign[i].op == op)
            return &with_sign[i];
    const struct word_formulas *row = any_sign;
    while (row->op != (op == IPUSIM_OP_SHIFT_RIGHT ? IPUSIM_OP_SHIFT_RIGHT_LOGICAL : op))
        row++;
    return row;
}

static const struct expr *word(struct loop *loop, value_id value) {
    return loop_leaf(loop, IPUSIM_UINT32, (struct words){value, 0});
}

struct words wide_operator(struct loop *loop, ipusim_operator op, ipusim_type type,
                           const struct words *operands) {
    struct words result;
    if (op == IPUSIM_OP_SELECT) {
        value_id lows[] = {operands[0].low, operands[1].low, operands[2].low};
        value_id highs[] = {operands[0].low, operands[1].high, operands[2].high};
        result.low = integer_operator(loop, op, IPUSIM_UINT32, lows);
        result.high = integer_operator(loop, op, IPUSIM_UINT32, highs);
        return result;
    }
    const struct word_formulas *row = formulas_of(op, type_is_signed(type));
    const struct expr *words[] = {word(loop, operands[0].low), word(loop, operands[0].high),
                                  word(loop, operands[1].low), word(loop, operands[1].high)};
    result.low = loop_evaluate(loop, expr_formula(row->low, words, COUNT_OF(words))).low;
    result.high = loop_evaluate(loop, expr_formula(row->high, words, COUNT_OF(words))).low;
    return result;
}

/* The top 32 bits are rounded, with a last bit that tells whether anything lies below them. */
static const char UNSIGNED_TO_FLOAT[] =
    "s = 32 - clz(uint32(a >> 32)); t = a >> uint64(s); "
    "float32(uint32(t) | uint32(t << uint64(s) != a)) * from_bits(s + 127 << 23)";

static const struct expr *to_float(const struct expr *x) {
    if (!x || !type_is_signed(x->type))
        return FORMULA(UNSIGNED_TO_FLOAT, x);
    const struct expr *size = FORMULA(UNSIGNED_TO_FLOAT, FORMULA("uint64(abs(a))", x));
    return FORMULA("from_bits(to_bits(a) | uint32(b >> 32) & 0x80000000)", size, x);
}

/* As for 32 bits, what is out of range gives the type's lowest value. */
static const struct expr *from_float(const struct expr *x, ipusim_type type) {
    const struct expr *size =
        FORMULA("h = trunc(abs(a) / 4294967296); "
                "uint64(uint32(h)) << 32 | uint64(uint32(abs(a) - h * 4294967296))",
                x);
    if (type == IPUSIM_UINT64)
        return FORMULA("select(a > 0 & a < 18446744073709551616, b, 0)", x, size);
    return FORMULA("select(abs(a) < 9223372036854775808, select(a < 0, -int64(b), int64(b)), "
                   "-9223372036854775808)",
                   x, size);
}

struct words wide_cast(struct loop *loop, ipusim_type from, ipusim_type to, struct words x) {
    const struct expr *leaf = loop_leaf(loop, from, x);
    if (type_is_floating(from))
        return loop_evaluate(loop, from_float(expr_cast(leaf, IPUSIM_FLOAT), to));
    if (type_is_floating(to))
        return loop_evaluate(loop, expr_cast(to_float(leaf), to));
    if (to == IPUSIM_BOOL)
        return loop_evaluate(loop, FORMULA("a != 0", leaf));
    if (!type_is_wide(to))
        return (struct words){integer_wrap(loop, x.low, to), 0};
    if (type_is_wide(from))
        return x;
    x.high = type_is_signed(from)
                 ? loop_apply_immediate(loop, VALUE_INTEGER, ISA_OP_SHRS, x.low, 31)
                 : loop_bits(loop, CLASS_INTEGER, 0);
    return x;
}
