/* Operators that work element by element, each in one loop on the tiles. */
#include "src/onnx/lowering.h"

enum { MOST_FUSED_OPERANDS = 8 };

static enum dtype cast_dtype(struct call *call) {
    int64_t to = attribute_integer(call, "to", 0);
    enum dtype dtype = dtype_from_onnx(to);
    /* What is folded never reaches the tiles. */
    if (dtype == DTYPE_COUNT || (call->steps && !dtype_is_supported(dtype)))
        graph_fail(call->graph, "unsupported_type", "the type %s is not supported",
                   onnx_type_name(to));
    return graph_ok(call->graph) ? dtype : DTYPE_COUNT;
}

enum dtype elementwise_dtype(struct call *call) {
    int32_t code = call->op->code;
    if (code == CODE_CAST)
        return cast_dtype(call);
    size_t first = code == IPUSIM_OP_SELECT;
    if (!call_check_same_type(call, first, call->input_count))
        return DTYPE_COUNT;
    bool compares = code >= IPUSIM_OP_EQUAL && code <= IPUSIM_OP_GREATER_EQUAL;
    return compares ? DTYPE_BOOL : call->inputs[first]->dtype;
}

static const struct expr *combine(const struct onnx_operator *op, const struct expr **operands,
                                  size_t count) {
    if (op->most_inputs == 1)
        return expr_unary(op->code, operands[0]);
    if (op->code == IPUSIM_OP_SELECT)
        return expr_ternary(op->code, operands[0], operands[1], operands[2]);
    const struct expr *result = operands[0];
    for (size_t i = 1; i < count; i++)
        result = expr_binary(op->code, result, operands[i]);
    return result;
}

void lower_elementwise(struct call *call) {
    enum dtype dtype = elementwise_dtype(call);
    const struct tensor *operands[MOST_FUSED_OPERANDS] = {input_tensor(call, 0)};
    size_t next = 1;
    do {
        const struct expr *aligned[MOST_FUSED_OPERANDS] = {0};
        size_t count = 1;
        while (count < MOST_FUSED_OPERANDS && next < call->input_count)
            operands[count++] = input_tensor(call, next++);
        struct axis_order order = align_operands(operands, count, aligned);
        operands[0] =
            evaluate_aligned(call->steps, combine(call->op, aligned, count), &order, NULL);
    } while (next < call->input_count);
    call_give(call, 0, operands[0], dtype);
}

/* A whole exponent gives an exact power; any other goes through float. */
static const struct expr *integer_power(const struct expr *x, const struct expr *y,
                                        ipusim_type type) {
    y = expr_cast(y, IPUSIM_FLOAT);
    const struct expr *is_whole =
        expr_binary(IPUSIM_OP_EQUAL, y, expr_unary(IPUSIM_OP_FLOOR, expr_unary(IPUSIM_OP_ABS, y)));
    return expr_ternary(IPUSIM_OP_SELECT, is_whole,
                        expr_binary(IPUSIM_OP_POW, x, expr_cast(y, type)),
                        expr_cast(expr_binary(IPUSIM_OP_POW, expr_cast(x, IPUSIM_FLOAT), y), type));
}

void lower_pow(struct call *call) {
    const struct onnx_value *base = call->inputs[0], *exponent = call->inputs[1];
    bool is_square = exponent->data && value_elements(exponent) == 1 &&
                     array_element(exponent->dtype, exponent->data, 0) == 2;
    const struct tensor *operands[] = {input_tensor(call, 0), input_tensor(call, 1)};
    const struct expr *aligned[2], *power;
    struct axis_order order = align_operands(operands, 2, aligned);
    if (!graph_ok(call->graph))
        return;
    ipusim_type type = operands[0]->type;
    if (is_square)
        power = expr_unary(IPUSIM_OP_SQUARE, aligned[0]);
    else if (!dtype_is_floating(base->dtype) && dtype_is_floating(exponent->dtype))
        power = integer_power(aligned[0], aligned[1], type);
    else
        power = expr_binary(IPUSIM_OP_POW, aligned[0], expr_cast(aligned[1], type));
    call_result(call, evaluate_aligned(call->steps, power, &order, "pow"));
}

void lower_leaky_relu(struct call *call) {
    const struct tensor *x = input_tensor(call, 0);
    const struct expr *aligned;
    struct axis_order order = align_operands(&x, 1, &aligned);
    aligned = expr_scalar(IPUSIM_OP_LEAKY_RELU, aligned, attribute_float(call, "alpha", 0.01));
    call_result(call, evaluate_aligned(call->steps, aligned, &order, NULL));
}

static const struct expr *bound(struct call *call, const struct expr *x, ipusim_operator op,
                                size_t input, const char *attribute) {
    const struct onnx_value *limit = call_input(call, input);
    if (limit && value_elements(limit) != 1)
        return call_fail(call, "its %s, '%s', is not a scalar", attribute, limit->name);
    if (limit)
        return expr_binary(op, x, expr_tensor(tensor_reshape(input_tensor(call, input), 0, NULL)));
    return attribute_find(call, attribute) ? expr_scalar(op, x, attribute_float(call, attribute, 0))
                                           : x;
}

void lower_clip(struct call *call) {
    const struct tensor *x = call_check_same_type(call, 0, 3) ? input_tensor(call, 0) : NULL;
    const struct expr *aligned;
    struct axis_order order = align_operands(&x, 1, &aligned);
    aligned = bound(call, bound(call, aligned, IPUSIM_OP_MAX, 1, "min"), IPUSIM_OP_MIN, 2, "max");
    call_result(call, evaluate_aligned(call->steps, aligned, &order, "clip"));
}

void lower_cast(struct call *call) {
    enum dtype dtype = cast_dtype(call);
    const struct tensor *x = input_tensor(call, 0);
    if (!x)
        return;
    ipusim_type type = tile_type(call->lowering->options.half, dtype);
    if (type != x->type) {
        const struct expr *aligned;
        struct axis_order order = align_operands(&x, 1, &aligned);
        x = evaluate_aligned(call->steps, expr_cast(aligned, type), &order, NULL);
    }
    call_give(call, 0, x, dtype);
}
