/* Operators that work element by element, each in one loop on the tiles. */
#include <math.h>

#include "src/frontends/onnx/lowering.h"
#include "src/ops/elementwise/expr.h"

enum { MOST_FUSED_OPERANDS = 8 };

static ipusim_type cast_dtype(struct onnx_node *node) {
    int64_t to = attribute_integer(node, "to", 0);
    ipusim_type dtype = dtype_from_onnx(to);
    /* What is folded never reaches the tiles. */
    if (dtype == TYPE_NONE || (node->steps && !dtype_is_supported(dtype)))
        graph_fail(node->graph, "unsupported_type", "the type %s is not supported",
                   onnx_type_name(to));
    return graph_ok(node->graph) ? dtype : TYPE_NONE;
}

ipusim_type elementwise_dtype(struct onnx_node *node) {
    int32_t code = node->op->code;
    if (code == CODE_CAST)
        return cast_dtype(node);
    size_t first = code == IPUSIM_OP_SELECT;
    if (!node_check_same_type(node, first, node->input_count))
        return TYPE_NONE;
    bool compares = code >= IPUSIM_OP_EQUAL && code <= IPUSIM_OP_GREATER_EQUAL;
    return compares ? IPUSIM_BOOL : node->inputs[first]->dtype;
}

static const struct expr *combine(const struct onnx_operator *op, const struct expr **operands,
                                  size_t count) {
    if (op->inputs.most == 1)
        return expr_unary(op->code, operands[0]);
    if (op->code == IPUSIM_OP_SELECT)
        return expr_ternary(op->code, operands[0], operands[1], operands[2]);
    const struct expr *result = operands[0];
    for (size_t i = 1; i < count; i++)
        result = expr_binary(op->code, result, operands[i]);
    return result;
}

/* These only compare and choose, or work on the sign, so in half they take infinities. */
static bool takes_half_infinities(ipusim_operator op) {
    return (op >= IPUSIM_OP_EQUAL && op <= IPUSIM_OP_GREATER_EQUAL) || op == IPUSIM_OP_SELECT ||
           op == IPUSIM_OP_MIN || op == IPUSIM_OP_MAX || op == IPUSIM_OP_RELU ||
           op == IPUSIM_OP_NEG || op == IPUSIM_OP_ABS;
}

static bool half_goes_by_float(const struct onnx_node *node, const struct tensor *x) {
    return x && x->type == IPUSIM_HALF && node_may_meet_infinity(node);
}

void lower_elementwise(struct onnx_node *node) {
    ipusim_type dtype = elementwise_dtype(node);
    const struct tensor *operands[MOST_FUSED_OPERANDS] = {input_tensor(node, 0)};
    bool by_float = !takes_half_infinities(node->op->code) && half_goes_by_float(node, operands[0]);
    size_t next = 1;
    do {
        const struct expr *aligned[MOST_FUSED_OPERANDS] = {0};
        size_t count = 1;
        while (count < MOST_FUSED_OPERANDS && next < node->input_count)
            operands[count++] = input_tensor(node, next++);
        struct axis_order order = align_operands(operands, count, aligned);
        for (size_t i = 0; by_float && i < count; i++)
            aligned[i] = expr_cast(aligned[i], IPUSIM_FLOAT);
        const struct expr *result = combine(node->op, aligned, count);
        if (by_float)
            result = expr_convert(result, IPUSIM_HALF);
        operands[0] = evaluate_aligned(node->steps, result, &order, NULL);
    } while (next < node->input_count);
    node_give(node, 0, operands[0], dtype);
}

static const struct expr *formula(const char *text, const struct expr *a, const struct expr *b) {
    return a && b ? expr_compose(a->graph, text, strlen(text), (const struct expr *[]){a, b}, 2)
                  : NULL;
}

/* A fractional power is whole only if the base is a square, so x^y becomes sqrt(x)^2y while it is
 * one. A whole exponent then gives an exact power, and any other goes through float. */
static const struct expr *integer_to_float_power(const struct expr *x, const struct expr *y) {
    enum { MOST_ROOTS = 4 }; /* 2^32 does not fit */
    ipusim_type type = x->type;
    for (int i = 0; i < MOST_ROOTS; i++) {
        const struct expr *root = expr_cast(formula("round(sqrt(float32(a)))", x, x), type);
        const struct expr *takes_root = expr_binary(IPUSIM_OP_AND, formula("a != floor(a)", y, y),
                                                    formula("a * a == b", root, x));
        x = expr_ternary(IPUSIM_OP_SELECT, takes_root, root, x);
        y = expr_ternary(IPUSIM_OP_SELECT, takes_root, expr_binary(IPUSIM_OP_ADD, y, y), y);
    }
    const struct expr *exact = expr_binary(IPUSIM_OP_POW, x, expr_cast(y, type));
    const struct expr *rough = expr_cast(formula("pow(float32(a), b)", x, y), type);
    return expr_ternary(IPUSIM_OP_SELECT, formula("a == floor(abs(a)) & a < 2147483648", y, y),
                        exact, rough);
}

/* It is formed in 32 bits, since a narrow base's type may not hold the exponent. */
static const struct expr *integer_power(const struct expr *x, const struct expr *y) {
    bool is_unsigned = x->type == IPUSIM_UINT32 && !type_is_signed(y->type);
    if (!type_is_floating(y->type)) {
        ipusim_type type = is_unsigned ? IPUSIM_UINT32 : IPUSIM_INT32;
        return expr_binary(IPUSIM_OP_POW, expr_cast(x, type), expr_cast(y, type));
    }
    x = expr_cast(x, x->type == IPUSIM_UINT32 ? IPUSIM_UINT32 : IPUSIM_INT32);
    return x ? integer_to_float_power(x, expr_cast(y, IPUSIM_FLOAT)) : NULL;
}

static const struct expr *float_power(const struct onnx_value *exponent, const struct expr *x,
                                      const struct expr *y) {
    x = expr_cast(x, IPUSIM_FLOAT);
    if (exponent->data && value_elements(exponent) == 1) {
        double known = array_element(exponent->dtype, exponent->data, 0);
        if (fabs(known) <= 0x1p24)
            return expr_scalar(IPUSIM_OP_POW, x, known);
    }
    const struct expr *power = expr_binary(IPUSIM_OP_POW, x, expr_cast(y, IPUSIM_FLOAT));
    if (type_is_floating(y->type))
        return power;
    /* Beyond 2^24, float has only even numbers. */
    return expr_ternary(IPUSIM_OP_SELECT, formula("a < 0 & (int32(b) & 1) == 1", x, y),
                        formula("-abs(a)", power, power), power);
}

void lower_pow(struct onnx_node *node) {
    const struct onnx_value *exponent = node->inputs[1];
    bool is_square = exponent->data && value_elements(exponent) == 1 &&
                     array_element(exponent->dtype, exponent->data, 0) == 2;
    const struct tensor *operands[] = {input_tensor(node, 0), input_tensor(node, 1)};
    const struct expr *aligned[2], *power;
    struct axis_order order = align_operands(operands, 2, aligned);
    if (!graph_ok(node->graph))
        return;
    ipusim_type type = operands[0]->type;
    if (type == IPUSIM_BOOL) {
        node_fail(node, "the base '%s' is bool", node->inputs[0]->name);
        return;
    }
    if (is_square && (type != IPUSIM_HALF || !value_may_be_infinite(node->inputs[0])))
        power = expr_unary(IPUSIM_OP_SQUARE, aligned[0]);
    else if (type_is_floating(type))
        power = float_power(exponent, aligned[0], aligned[1]);
    else
        power = integer_power(aligned[0], aligned[1]);
    node_result(node, evaluate_aligned(node->steps, expr_convert(power, type), &order, "pow"));
}

void lower_leaky_relu(struct onnx_node *node) {
    const struct tensor *x = input_tensor(node, 0);
    if (!x)
        return;
    const struct expr *y;
    struct axis_order order = align_operands(&x, 1, &y);
    if (half_goes_by_float(node, x))
        y = expr_cast(y, IPUSIM_FLOAT);
    y = expr_scalar(IPUSIM_OP_LEAKY_RELU, y, attribute_float(node, "alpha", 0.01));
    node_result(node, evaluate_aligned(node->steps, expr_convert(y, x->type), &order, NULL));
}

static const struct expr *bound(struct onnx_node *node, const struct expr *x, ipusim_operator op,
                                size_t input, const char *attribute) {
    const struct onnx_value *limit = node_input(node, input);
    if (limit && value_elements(limit) != 1)
        return node_fail(node, "its %s, '%s', is not a scalar", attribute, limit->name);
    if (limit)
        return expr_binary(op, x, expr_tensor(tensor_reshape(input_tensor(node, input), 0, NULL)));
    return attribute_find(node, attribute) ? expr_scalar(op, x, attribute_float(node, attribute, 0))
                                           : x;
}

void lower_clip(struct onnx_node *node) {
    const struct tensor *x = node_check_same_type(node, 0, 3) ? input_tensor(node, 0) : NULL;
    const struct expr *aligned;
    struct axis_order order = align_operands(&x, 1, &aligned);
    aligned = bound(node, bound(node, aligned, IPUSIM_OP_MAX, 1, "min"), IPUSIM_OP_MIN, 2, "max");
    node_result(node, evaluate_aligned(node->steps, aligned, &order, "clip"));
}

void lower_cast(struct onnx_node *node) {
    ipusim_type dtype = cast_dtype(node);
    const struct tensor *x = input_tensor(node, 0);
    if (!x || !node_wants(node, 0))
        return;
    ipusim_type type = node_tile_type(node, dtype);
    const struct tensor *uncast = node->inputs[0]->uncast;
    if (uncast && type_is_floating(type))
        node_give(node, 0, uncast_as_floating(node->steps, uncast, type), dtype);
    else
        node_give(node, 0, convert_aligned(node->steps, x, type), dtype);
    if (dtype == IPUSIM_INT64)
        node->outputs[0]->uncast = x->type == IPUSIM_FLOAT || x->type == IPUSIM_UINT32 ? x : uncast;
}
