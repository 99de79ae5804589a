/* The operators on integers and bools, without branches so that they fit in an rpt loop.
 * No call has two arguments that both add values: their order would be the compiler's choice. */
#include "src/ops/elementwise/loop.h"

struct division {
    value_id quotient, remainder;
};

static value_id with_immediate(struct loop *loop, enum isa_op op, value_id x, int32_t immediate) {
    return loop_apply_immediate(loop, VALUE_INTEGER, op, x, immediate);
}

static value_id number(struct loop *loop, uint32_t bits) {
    return loop_bits(loop, CLASS_INTEGER, bits);
}

static bool is_known(const struct loop *loop, value_id x, uint32_t *bits) {
    const struct value *value = &loop->values[x];
    *bits = value->kind == VALUE_CONSTANT ? loop->constants[value->number] : 0;
    return value->kind == VALUE_CONSTANT || value->kind == VALUE_ZERO;
}

static bool is_shift(enum isa_op op) {
    return op == ISA_OP_SHL || op == ISA_OP_SHR || op == ISA_OP_SHRS;
}

static bool takes_immediate(enum isa_op op, uint32_t bits) {
    enum { MOST_IMMEDIATE = 4095 };
    return bits <= MOST_IMMEDIATE &&
           (is_shift(op) || op == ISA_OP_ADD || op == ISA_OP_AND || op == ISA_OP_OR ||
            op == ISA_OP_MUL || op == ISA_OP_CMPEQ || op == ISA_OP_CMPULT || op == ISA_OP_CMPSLT);
}

/* The words of 64-bit formulas are often zeros or constants, so those cases are made cheaper. */
static value_id apply(struct loop *loop, enum isa_op op, value_id a, value_id b) {
    uint32_t left, right;
    bool knows_left = is_known(loop, a, &left), knows_right = is_known(loop, b, &right);
    bool keeps_other = op == ISA_OP_ADD || op == ISA_OP_OR || op == ISA_OP_XOR;
    bool gives_zero = op == ISA_OP_MUL || op == ISA_OP_AND;
    if (knows_left && !left && (keeps_other || gives_zero || is_shift(op)))
        return keeps_other ? b : a;
    if (knows_right && !right && (keeps_other || gives_zero || is_shift(op) || op == ISA_OP_SUB))
        return gives_zero ? b : a;
    if (knows_left && knows_right && op == ISA_OP_AND)
        return number(loop, left & right);
    if (knows_left && knows_right && op == ISA_OP_SUB)
        return number(loop, left - right);
    if (knows_left && knows_right && op == ISA_OP_CMPNE)
        return number(loop, left != right);
    if (knows_right && takes_immediate(op, right))
        return with_immediate(loop, op, a, (int32_t)(is_shift(op) ? right % 32 : right));
    return loop_apply(loop, VALUE_INTEGER, op, a, b);
}

static value_id is_zero(struct loop *loop, value_id x) {
    return with_immediate(loop, ISA_OP_CMPEQ, x, 0);
}

static value_id negate(struct loop *loop, value_id x) {
    return apply(loop, ISA_OP_SUB, number(loop, 0), x);
}

value_id integer_mask(struct loop *loop, value_id truth) { return negate(loop, truth); }

value_id integer_truth(struct loop *loop, value_id float_mask) {
    return with_immediate(loop, ISA_OP_AND,
                          loop_convert(loop, VALUE_MOVE, CLASS_INTEGER, float_mask), 1);
}

value_id integer_wrap(struct loop *loop, value_id x, ipusim_type type) {
    if (type_size(type) == 4)
        return x;
    int32_t spare_bits = type_size(type) == 2 ? 16 : 24;
    return with_immediate(loop, type_is_signed(type) ? ISA_OP_SHRS : ISA_OP_SHR,
                          with_immediate(loop, ISA_OP_SHL, x, spare_bits), spare_bits);
}

static value_id choose(struct loop *loop, value_id truth, value_id if_true, value_id if_false) {
    uint32_t known;
    if (is_known(loop, truth, &known))
        return known ? if_true : if_false;
    if (loop->values[if_false].kind == VALUE_ZERO)
        return apply(loop, ISA_OP_MUL, if_true, truth);
    value_id change = apply(loop, ISA_OP_MUL, apply(loop, ISA_OP_SUB, if_true, if_false), truth);
    return apply(loop, ISA_OP_ADD, if_false, change);
}

static value_id less(struct loop *loop, ipusim_type type, value_id a, value_id b) {
    return apply(loop, type == IPUSIM_UINT32 ? ISA_OP_CMPULT : ISA_OP_CMPSLT, a, b);
}

static value_id least(struct loop *loop, ipusim_type type, value_id a, value_id b) {
    return type == IPUSIM_UINT32 ? choose(loop, less(loop, type, a, b), a, b)
                                 : apply(loop, ISA_OP_MIN, a, b);
}

static value_id most(struct loop *loop, ipusim_type type, value_id a, value_id b) {
    return type == IPUSIM_UINT32 ? choose(loop, less(loop, type, a, b), b, a)
                                 : apply(loop, ISA_OP_MAX, a, b);
}

/* The tile has no integer divide. A reciprocal that is 2^-21 too small, more than five roundings
 * can undo, gives 20 bits of the quotient from below; after two such steps at most 1 is missing. */
static struct division divide_unsigned(struct loop *loop, value_id dividend, value_id divisor) {
    value_id reciprocal =
        loop_apply(loop, VALUE_LANEWISE, ISA_OP_F32OOX, float_from_integer(loop, divisor, true), 0);
    reciprocal = loop_apply(loop, VALUE_VECTOR, ISA_OP_F32MUL, reciprocal,
                            loop_number(loop, CLASS_FLOAT, 1 - 0x1p-21));
    struct division result = {number(loop, 0), dividend};
    for (int step = 0; step < 3; step++) {
        value_id more;
        if (step < 2) {
            more = float_from_integer(loop, result.remainder, true);
            more = float_to_integer(
                loop, loop_apply(loop, VALUE_VECTOR, ISA_OP_F32MUL, more, reciprocal), true);
        } else {
            /* By zero the earlier steps gave nothing, and so must this one. */
            more = apply(loop, ISA_OP_CMPULT, with_immediate(loop, ISA_OP_ADD, divisor, -1),
                         result.remainder);
        }
        result.quotient = step ? apply(loop, ISA_OP_ADD, result.quotient, more) : more;
        result.remainder =
            apply(loop, ISA_OP_SUB, result.remainder, apply(loop, ISA_OP_MUL, more, divisor));
    }
    return result;
}

static value_id with_sign_of(struct loop *loop, value_id size, value_id signed_value) {
    value_id mask = with_immediate(loop, ISA_OP_SHRS, signed_value, 31);
    return apply(loop, ISA_OP_SUB, apply(loop, ISA_OP_XOR, size, mask), mask);
}

static value_id divide(struct loop *loop, ipusim_operator op, ipusim_type type, value_id a,
                       value_id b) {
    bool is_signed = type_is_signed(type);
    value_id dividend = is_signed ? with_sign_of(loop, a, a) : a;
    struct division sizes =
        divide_unsigned(loop, dividend, is_signed ? with_sign_of(loop, b, b) : b);
    if (op == IPUSIM_OP_REM)
        return is_signed ? with_sign_of(loop, sizes.remainder, a) : sizes.remainder;
    return is_signed ? with_sign_of(loop, sizes.quotient, apply(loop, ISA_OP_XOR, a, b))
                     : sizes.quotient;
}

/* By squaring. A negative exponent gives 0, unless the base is 1 or -1. */
static value_id power(struct loop *loop, ipusim_type type, value_id base, value_id exponent) {
    value_id one = number(loop, 1), result = one, square = base, rest = exponent;
    for (unsigned bit = 0; bit < 8 * type_size(type); bit++) {
        value_id factor = choose(loop, with_immediate(loop, ISA_OP_AND, rest, 1), square, one);
        result = apply(loop, ISA_OP_MUL, result, factor);
        square = apply(loop, ISA_OP_MUL, square, square);
        rest = with_immediate(loop, ISA_OP_SHR, rest, 1);
    }
    if (!type_is_signed(type))
        return result;
    value_id is_unit = with_immediate(loop, ISA_OP_CMPEQ, apply(loop, ISA_OP_ABS, base, 0), 1);
    value_id kept = is_zero(loop, with_immediate(loop, ISA_OP_CMPSLT, exponent, 0));
    return apply(loop, ISA_OP_MUL, result, apply(loop, ISA_OP_OR, kept, is_unit));
}

/* The type's own bits, with zeros above them. */
static value_id own_bits(struct loop *loop, value_id x, ipusim_type type) {
    if (!type_is_signed(type) || type_size(type) == 4)
        return x;
    return integer_wrap(loop, x, type_size(type) == 2 ? IPUSIM_UINT16 : IPUSIM_UINT8);
}

static value_id leading_zeros(struct loop *loop, value_id x, ipusim_type type) {
    value_id count = apply(loop, ISA_OP_CLZ, own_bits(loop, x, type), 0);
    return apply(loop, ISA_OP_SUB, count, number(loop, 32 - 8 * type_size(type)));
}

/* Those whose result may need wrapping to a narrow type. */
static value_id arithmetic(struct loop *loop, ipusim_operator op, ipusim_type type, value_id a,
                           value_id b) {
    switch (op) {
    case IPUSIM_OP_NEG: return negate(loop, a);
    case IPUSIM_OP_ABS: return type_is_signed(type) ? with_sign_of(loop, a, a) : a;
    case IPUSIM_OP_SQUARE: return apply(loop, ISA_OP_MUL, a, a);
    case IPUSIM_OP_NOT: return apply(loop, ISA_OP_XNOR, a, number(loop, 0));
    case IPUSIM_OP_ADD: return apply(loop, ISA_OP_ADD, a, b);
    case IPUSIM_OP_SUB: return apply(loop, ISA_OP_SUB, a, b);
    case IPUSIM_OP_MUL: return apply(loop, ISA_OP_MUL, a, b);
    case IPUSIM_OP_POW: return power(loop, type, a, b);
    case IPUSIM_OP_SHIFT_LEFT: return apply(loop, ISA_OP_SHL, a, b);
    case IPUSIM_OP_SHIFT_RIGHT_LOGICAL: return apply(loop, ISA_OP_SHR, own_bits(loop, a, type), b);
    default: return divide(loop, op, type, a, b);
    }
}

value_id integer_operator(struct loop *loop, ipusim_operator op, ipusim_type type,
                          const value_id *operands) {
    value_id a = operands[0], b = operands[1];
    if (op == IPUSIM_OP_NOT && type == IPUSIM_BOOL)
        return is_zero(loop, a);
    switch (op) {
    case IPUSIM_OP_SIGN:
        a = least(loop, type, a, number(loop, 1));
        return type_is_signed(type) ? with_immediate(loop, ISA_OP_MAX, a, -1) : a;
    case IPUSIM_OP_RELU: return most(loop, type, a, number(loop, 0));
    case IPUSIM_OP_MIN: return least(loop, type, a, b);
    case IPUSIM_OP_MAX: return most(loop, type, a, b);
    case IPUSIM_OP_CLIP: return least(loop, type, most(loop, type, a, b), operands[2]);
    case IPUSIM_OP_AND: return apply(loop, ISA_OP_AND, a, b);
    case IPUSIM_OP_OR: return apply(loop, ISA_OP_OR, a, b);
    case IPUSIM_OP_XOR: return apply(loop, ISA_OP_XOR, a, b);
    case IPUSIM_OP_SHIFT_RIGHT:
        return apply(loop, type_is_signed(type) ? ISA_OP_SHRS : ISA_OP_SHR, a, b);
    case IPUSIM_OP_EQUAL: return apply(loop, ISA_OP_CMPEQ, a, b);
    case IPUSIM_OP_NOT_EQUAL: return apply(loop, ISA_OP_CMPNE, a, b);
    case IPUSIM_OP_LESS: return less(loop, type, a, b);
    case IPUSIM_OP_GREATER: return less(loop, type, b, a);
    case IPUSIM_OP_LESS_EQUAL: return is_zero(loop, less(loop, type, b, a));
    case IPUSIM_OP_GREATER_EQUAL: return is_zero(loop, less(loop, type, a, b));
    case IPUSIM_OP_POPCOUNT: return apply(loop, ISA_OP_POPC, own_bits(loop, a, type), 0);
    case IPUSIM_OP_CLZ: return leading_zeros(loop, a, type);
    case IPUSIM_OP_SELECT: return choose(loop, a, b, operands[2]);
    default: return integer_wrap(loop, arithmetic(loop, op, type, a, b), type);
    }
}
