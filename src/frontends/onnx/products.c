/* Matrix products and convolution. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

static bool check_types(struct onnx_node *node) {
    return node_check_floating(node, 0) && node_check_same_type(node, 0, 3);
}

static const struct tensor *multiply(struct onnx_node *node, const struct tensor *a,
                                     const struct tensor *b, bool is_final) {
    return nn_product(node->steps, a, b, !is_final, node->proto->output[0]);
}

void lower_matmul(struct onnx_node *node) {
    const struct tensor *a = check_types(node) ? input_tensor(node, 0) : NULL;
    node_result(node, multiply(node, a, input_tensor(node, 1), true));
}

static const struct tensor *matrix(struct onnx_node *node, size_t input, const char *transposed) {
    const struct tensor *tensor = input_tensor(node, input);
    if (tensor && tensor->rank != 2)
        return node_fail(node, "'%s' of shape %s is not a matrix", node->inputs[input]->name,
                         graph_shape_text(tensor));
    return attribute_integer(node, transposed, 0) ? tensor_transpose(tensor) : tensor;
}

static const struct expr *scaled(const struct tensor *x, double factor) {
    const struct expr *wide = expr_cast(expr_tensor(x), IPUSIM_FLOAT);
    return factor == 1 ? wide : expr_scalar(IPUSIM_OP_MUL, wide, factor);
}

void lower_gemm(struct onnx_node *node) {
    double alpha = attribute_float(node, "alpha", 1), beta = attribute_float(node, "beta", 1);
    bool has_bias = node_input(node, 2) && beta != 0;
    const struct tensor *a = check_types(node) ? matrix(node, 0, "transA") : NULL;
    const struct tensor *y = multiply(node, a, matrix(node, 1, "transB"), !has_bias && alpha == 1);
    if (y && has_bias) {
        const struct tensor *bias = input_tensor(node, 2);
        if (bias && bias->elements > 1)
            bias = tensor_broadcast(bias, 2, y->shape);
        y = nn_add_bias(node->steps, scaled(y, alpha), scaled(bias, beta), a->type,
                        value_may_be_infinite(node->inputs[2]));
    } else if (y && alpha != 1) {
        y = op_evaluate(node->steps, expr_cast(scaled(y, alpha), a->type), "scale");
    }
    node_result(node, y);
}

static bool check_weights(struct onnx_node *node, int64_t groups) {
    const struct onnx_value *x = node->inputs[0], *w = node->inputs[1], *bias = node_input(node, 2);
    if (x->shape.rank < 3 || w->shape.rank != x->shape.rank || groups < 1 || groups > INT32_MAX ||
        w->shape.sizes[1] * (uint64_t)groups != x->shape.sizes[1] ||
        w->shape.sizes[0] % (uint64_t)groups)
        return node_fail(
            node,
            "'%s' of shape %s and the weights '%s' of shape %s are not [N, C, ...] and "
            "[M, C / group, ...] for the group %" PRId64,
            x->name, shape_text(node->graph, &x->shape), w->name,
            shape_text(node->graph, &w->shape), groups);
    if (bias && (bias->shape.rank != 1 || bias->shape.sizes[0] != w->shape.sizes[0]))
        return node_fail(node, "the bias '%s' of shape %s does not match %" PRIu64 " channels",
                         bias->name, shape_text(node->graph, &bias->shape), w->shape.sizes[0]);
    return graph_ok(node->graph);
}

void lower_conv(struct onnx_node *node) {
    int64_t groups = attribute_integer(node, "group", 1);
    const struct shape *weights = &node->inputs[1]->shape;
    const struct tensor *x =
        check_types(node) && check_weights(node, groups) ? input_tensor(node, 0) : NULL;
    struct window window;
    if (!x || !window_read(node, x, weights->sizes + 2, &window))
        return;
    struct convolution convolution = {.x = x,
                                      .window = &window,
                                      .groups = (uint64_t)groups,
                                      .has_bias = node_input(node, 2),
                                      .label = node->proto->output[0]};
    nn_convolution_gather(node->steps, &convolution);
    struct axis_order order = channels_last_order(weights->rank);
    nn_convolution_filter(node->steps, &convolution,
                          value_tensor(node->lowering, node->inputs[1], order.axes));
    const struct tensor *bias = input_tensor(node, 2);
    bool is_mask = bias && value_may_be_infinite(node->inputs[2]);
    node_result(node, nn_convolution_finish(node->steps, &convolution, bias, is_mask));
}
