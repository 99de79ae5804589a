/* Builds expressions, and checks their types and shapes. */
#include "src/ops/elementwise/expr.h"

#include <math.h>

enum { TAKES_NUMBER = TAKES_FLOATING | TAKES_INTEGER, TAKES_BITS = TAKES_INTEGER | TAKES_BOOL };
enum { TAKES_ANY = TAKES_NUMBER | TAKES_BOOL };

const struct operator_info operator_table[] = {
    {IPUSIM_OP_NEG, "neg", 1, TAKES_NUMBER, false},
    {IPUSIM_OP_ABS, "abs", 1, TAKES_NUMBER, false},
    {IPUSIM_OP_SIGN, "sign", 1, TAKES_NUMBER, false},
    {IPUSIM_OP_SQUARE, "square", 1, TAKES_NUMBER, false},
    {IPUSIM_OP_SQRT, "sqrt", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_RSQRT, "rsqrt", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_RECIPROCAL, "reciprocal", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_EXP, "exp", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_LOG, "log", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_FLOOR, "floor", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_CEIL, "ceil", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ROUND, "round", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_RELU, "relu", 1, TAKES_NUMBER, false},
    {IPUSIM_OP_SIGMOID, "sigmoid", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_TANH, "tanh", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ERF, "erf", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_GELU, "gelu", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_GELU_TANH, "gelu_tanh", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_NOT, "not", 1, TAKES_BITS, false},
    {IPUSIM_OP_IS_NAN, "is_nan", 1, TAKES_FLOATING, true},
    {IPUSIM_OP_SIN, "sin", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_COS, "cos", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_TAN, "tan", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ASIN, "asin", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ACOS, "acos", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ATAN, "atan", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_SINH, "sinh", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_COSH, "cosh", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ASINH, "asinh", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ACOSH, "acosh", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ATANH, "atanh", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_EXPM1, "expm1", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_LOG1P, "log1p", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_EXP2, "exp2", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_LOG2, "log2", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_CBRT, "cbrt", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_SOFTPLUS, "softplus", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_TRUNC, "trunc", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_ROUND_AWAY, "round_away", 1, TAKES_FLOATING, false},
    {IPUSIM_OP_IS_INF, "is_inf", 1, TAKES_FLOATING, true},
    {IPUSIM_OP_IS_FINITE, "is_finite", 1, TAKES_FLOATING, true},
    {IPUSIM_OP_POPCOUNT, "popcount", 1, TAKES_INTEGER, false},
    {IPUSIM_OP_CLZ, "clz", 1, TAKES_INTEGER, false},
    {IPUSIM_OP_ADD, "add", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_SUB, "sub", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_MUL, "mul", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_DIV, "div", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_REM, "rem", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_POW, "pow", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_MIN, "min", 2, TAKES_ANY, false},
    {IPUSIM_OP_MAX, "max", 2, TAKES_ANY, false},
    {IPUSIM_OP_LEAKY_RELU, "leaky_relu", 2, TAKES_FLOATING, false},
    {IPUSIM_OP_AND, "and", 2, TAKES_BITS, false},
    {IPUSIM_OP_OR, "or", 2, TAKES_BITS, false},
    {IPUSIM_OP_XOR, "xor", 2, TAKES_BITS, false},
    {IPUSIM_OP_SHIFT_LEFT, "shift_left", 2, TAKES_INTEGER, false},
    {IPUSIM_OP_SHIFT_RIGHT, "shift_right", 2, TAKES_INTEGER, false},
    {IPUSIM_OP_EQUAL, "equal", 2, TAKES_ANY, true},
    {IPUSIM_OP_NOT_EQUAL, "not_equal", 2, TAKES_ANY, true},
    {IPUSIM_OP_LESS, "less", 2, TAKES_ANY, true},
    {IPUSIM_OP_LESS_EQUAL, "less_equal", 2, TAKES_ANY, true},
    {IPUSIM_OP_GREATER, "greater", 2, TAKES_ANY, true},
    {IPUSIM_OP_GREATER_EQUAL, "greater_equal", 2, TAKES_ANY, true},
    {IPUSIM_OP_ATAN2, "atan2", 2, TAKES_FLOATING, false},
    {IPUSIM_OP_COPYSIGN, "copysign", 2, TAKES_FLOATING, false},
    {IPUSIM_OP_MOD, "mod", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_FLOOR_DIV, "floor_div", 2, TAKES_NUMBER, false},
    {IPUSIM_OP_SHIFT_RIGHT_LOGICAL, "shift_right_logical", 2, TAKES_INTEGER, false},
    {IPUSIM_OP_SELECT, "select", 3, TAKES_ANY | TAKES_FP8, false},
    {IPUSIM_OP_CLIP, "clip", 3, TAKES_NUMBER, false},
    {0, NULL, 0, 0, false}};

const struct operator_info *operator_find(ipusim_operator op) {
    for (const struct operator_info *info = operator_table; info->name; info++)
        if (info->op == op)
            return info;
    return NULL;
}

static const struct expr *keep(const struct expr *node) {
    if (node->depth > EXPR_MAX_DEPTH)
        return graph_fail(node->graph, "expression_too_large",
                          "the expression is more than %d operations deep", EXPR_MAX_DEPTH);
    struct expr *kept = graph_allocate(node->graph, 1, sizeof *kept);
    if (kept)
        *kept = *node;
    return kept;
}

const struct expr *expr_tensor(const struct tensor *tensor) {
    if (!tensor)
        return NULL;
    return keep(&(struct expr){.graph = tensor->graph,
                               .kind = EXPR_TENSOR,
                               .type = tensor->type,
                               .shape = shape_of(tensor, tensor->rank),
                               .tensor = tensor});
}

const struct expr *expr_constant(struct graph *graph, double value) {
    return expr_exact_constant(graph, value);
}

const struct expr *expr_exact_constant(struct graph *graph, long double value) {
    return keep(&(struct expr){
        .graph = graph, .kind = EXPR_CONSTANT, .type = EXPR_UNTYPED, .constant = value});
}

static const struct expr *settle_constant(const struct expr *constant, ipusim_type type) {
    long double value = constant->constant, values = ldexpl(1, 8 * (int)type_size(type));
    long double least = type_is_signed(type) ? -values / 2 : 0;
    long double most = type == IPUSIM_BOOL ? 1 : least + (values - 1);
    if (!type_is_floating(type) && !(value >= least && value <= most && value == floorl(value)))
        return graph_fail(constant->graph, "type_error",
                          "a constant beside an operand of type %s must be a whole number from "
                          "%.0Lf to %.0Lf; cast the operand to use another",
                          type_name(type), least, most);
    struct expr typed = *constant;
    typed.type = type;
    return keep(&typed);
}

const struct expr *expr_settle(const struct expr *expr, ipusim_type type) {
    if (!expr || expr->type != EXPR_UNTYPED)
        return expr;
    if (expr->kind == EXPR_CONSTANT)
        return settle_constant(expr, type);
    const struct expr *operands[3];
    unsigned count = 0;
    for (; count < COUNT_OF(operands) && expr->operands[count]; count++)
        operands[count] = expr_settle(expr->operands[count], type);
    return expr_apply(expr->op, operands, count);
}

static const struct expr *cast(const struct expr *x, ipusim_type type, bool keeps_infinity) {
    if (x && !type_size(type))
        return graph_fail(x->graph, "type_error", "cast: %d is not a type", type);
    if (x && !type_is_on_tiles(type))
        return graph_fail(x->graph, "type_error", "cast: the tiles have no %s", type_name(type));
    x = expr_settle(x, type_is_fp8(type) ? IPUSIM_FLOAT : type);
    if (!x || x->type == type)
        return x;
    return keep(&(struct expr){.graph = x->graph,
                               .kind = EXPR_CAST,
                               .type = type,
                               .shape = x->shape,
                               .depth = x->depth + 1,
                               .keeps_infinity = keeps_infinity,
                               .operands = {x}});
}

const struct expr *expr_cast(const struct expr *x, ipusim_type type) {
    return cast(x, type, false);
}

const struct expr *expr_convert(const struct expr *x, ipusim_type type) {
    return cast(x, type, x && x->type == IPUSIM_FLOAT && type == IPUSIM_HALF);
}

const struct expr *expr_reinterpret(const struct expr *x, ipusim_type from, ipusim_type to) {
    if (!(x = expr_settle(x, from)))
        return NULL;
    if (x->type != from)
        return graph_fail(x->graph, "type_error",
                          "the bits of %s are wanted, but the operand is %s", type_name(from),
                          type_name(x->type));
    return keep(&(struct expr){.graph = x->graph,
                               .kind = EXPR_BITS,
                               .type = to,
                               .shape = x->shape,
                               .depth = x->depth + 1,
                               .operands = {x}});
}

static bool takes_type(const struct operator_info *info, ipusim_type type) {
    if (type_is_fp8(type))
        return info->takes & TAKES_FP8;
    if (type_is_floating(type))
        return info->takes & TAKES_FLOATING;
    return info->takes & (type == IPUSIM_BOOL ? TAKES_BOOL : TAKES_INTEGER);
}

/* Finds the type that the operands share, and gives it to the untyped ones. */
static void unify_types(struct expr *node, const struct operator_info *info) {
    unsigned first = node->op == IPUSIM_OP_SELECT;
    if (first) {
        node->operands[0] = expr_settle(node->operands[0], IPUSIM_BOOL);
        if (node->operands[0] && node->operands[0]->type != IPUSIM_BOOL)
            graph_fail(node->graph, "type_error", "select: the condition is %s, not bool",
                       type_name(node->operands[0]->type));
    }
    ipusim_type type = EXPR_UNTYPED;
    for (unsigned i = first; i < info->operand_count; i++) {
        ipusim_type own = node->operands[i]->type;
        if (type == EXPR_UNTYPED)
            type = own;
        else if (own != EXPR_UNTYPED && own != type)
            graph_fail(node->graph, "type_error",
                       "%s: the operands are %s and %s; cast one of them", info->name,
                       type_name(type), type_name(own));
    }
    if (type == EXPR_UNTYPED && info->gives_bool)
        type = IPUSIM_FLOAT;
    node->type = info->gives_bool ? IPUSIM_BOOL : type;
    if (type == EXPR_UNTYPED)
        return;
    if (!takes_type(info, type))
        graph_fail(node->graph, "type_error", "%s does not take %s; cast the operand", info->name,
                   type_name(type));
    for (unsigned i = first; i < info->operand_count; i++)
        node->operands[i] = expr_settle(node->operands[i], type);
}

const struct expr *expr_apply(ipusim_operator op, const struct expr *const *operands,
                              unsigned count) {
    struct expr node = {.kind = EXPR_OPERATOR, .op = op};
    for (unsigned i = 0; i < count; i++) {
        if (!operands[i])
            return NULL;
        node.graph = operands[i]->graph;
        node.operands[i] = operands[i];
        node.depth = (unsigned)max_u64(node.depth, operands[i]->depth + 1);
    }
    const struct operator_info *info = operator_find(op);
    if (!info)
        return graph_fail(node.graph, "unknown_operator", "%d is not an operator", op);
    if (info->operand_count != count)
        return graph_fail(node.graph, "operand_count", "%s takes %u operand%s, not %u", info->name,
                          info->operand_count, info->operand_count == 1 ? "" : "s", count);
    for (unsigned i = 0; i < count; i++)
        if (!shape_broadcast(&node.shape, &operands[i]->shape))
            return graph_fail(
                node.graph, "shape_error", "%s: the shapes %s and %s do not broadcast", info->name,
                shape_text(node.graph, &node.shape), shape_text(node.graph, &operands[i]->shape));
    unify_types(&node, info);
    return keep(&node);
}

const struct expr *expr_unary(ipusim_operator op, const struct expr *x) {
    return expr_apply(op, &x, 1);
}

const struct expr *expr_binary(ipusim_operator op, const struct expr *a, const struct expr *b) {
    return expr_apply(op, (const struct expr *[]){a, b}, 2);
}

const struct expr *expr_ternary(ipusim_operator op, const struct expr *a, const struct expr *b,
                                const struct expr *c) {
    return expr_apply(op, (const struct expr *[]){a, b, c}, 3);
}

const struct expr *expr_scalar(ipusim_operator op, const struct expr *x, double value) {
    return x ? expr_binary(op, x, expr_constant(x->graph, value)) : NULL;
}
