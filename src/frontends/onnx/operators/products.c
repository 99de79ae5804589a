/* Matrix products and convolution. */
#include "src/frontends/onnx/operators/shared.h"

static bool check_types(struct onnx_node *node) { return node_check_same_type(node, 0, 3); }

static const struct tensor *multiply(struct onnx_node *node, const struct tensor *a,
                                     const struct tensor *b, bool is_final) {
    return nn_product(node->steps, a, b, !is_final, node->source->outputs.items[0]);
}

static void lower_matmul(struct onnx_node *node) {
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

/* A bias that is a mask may be infinite. */
static void give_biased(struct onnx_node *node, const struct expr *product,
                        const struct expr *bias) {
    ipusim_type dtype = node->inputs[0]->dtype, type = node_tile_type(node, dtype);
    const struct expr *sum = bias ? expr_binary(IPUSIM_OP_ADD, product, bias) : product;
    bool is_mask = type == IPUSIM_HALF && value_may_be_infinite(node_input(node, 2));
    node->fused_size = 3;
    node_give_expr(node, is_mask ? expr_convert(sum, type) : expr_cast(sum, type), dtype, "bias");
}

static void lower_gemm(struct onnx_node *node) {
    double alpha = attribute_float(node, "alpha", 1), beta = attribute_float(node, "beta", 1);
    bool has_bias = node_input(node, 2) && beta != 0, is_final = !has_bias && alpha == 1;
    const struct tensor *a = check_types(node) ? matrix(node, 0, "transA") : NULL;
    const struct tensor *y = multiply(node, a, matrix(node, 1, "transB"), is_final);
    if (!y || is_final) {
        node_result(node, y);
        return;
    }
    const struct tensor *bias = has_bias ? input_tensor(node, 2) : NULL;
    if (bias)
        bias = bias->elements == 1 ? tensor_reshape(bias, 0, NULL)
                                   : tensor_broadcast(bias, 2, y->shape);
    give_biased(node, scaled(y, alpha), scaled(bias, beta));
}

static bool check_bias(struct onnx_node *node, size_t input, uint64_t channels) {
    const struct onnx_value *bias = node_input(node, input);
    if (bias && (bias->shape.rank != 1 || bias->shape.sizes[0] != channels))
        return node_fail(node, "the bias '%s' of shape %s does not match %" PRIu64 " channels",
                         bias->name, shape_text(node->graph, &bias->shape), channels);
    return graph_ok(node->graph);
}

bool check_convolution(struct onnx_node *node, size_t weights, size_t bias) {
    const struct onnx_value *x = node->inputs[0], *w = node->inputs[weights];
    uint64_t groups = attribute_count(node, "group", 1);
    bool is_transposed = node_is(node, "ConvTranspose");
    uint64_t channels = is_transposed ? w->shape.sizes[0] : w->shape.sizes[1] * groups;
    if (x->shape.rank < 3 || w->shape.rank != x->shape.rank || channels != x->shape.sizes[1] ||
        w->shape.sizes[0] % groups)
        return node_fail(
            node,
            "'%s' of shape %s and the weights '%s' of shape %s are not [N, C, ...] and "
            "%s for the group %" PRIu64,
            x->name, shape_text(node->graph, &x->shape), w->name,
            shape_text(node->graph, &w->shape),
            is_transposed ? "[C, M / group, ...]" : "[M, C / group, ...]", groups);
    return check_bias(node, bias, is_transposed ? w->shape.sizes[1] * groups : w->shape.sizes[0]);
}

static void lower_conv(struct onnx_node *node) {
    int64_t groups = attribute_integer(node, "group", 1);
    const struct shape *weights = &node->inputs[1]->shape;
    const struct tensor *x =
        check_types(node) && check_convolution(node, 1, 2) ? input_tensor(node, 0) : NULL;
    struct window window;
    if (!x || !window_read(node, x, weights->sizes + 2, &window))
        return;
    struct convolution convolution = {.x = x,
                                      .window = &window,
                                      .groups = (uint64_t)groups,
                                      .has_bias = node_input(node, 2),
                                      .label = node->source->outputs.items[0]};
    nn_convolution_gather(node->steps, &convolution);
    struct axis_order order = channels_last_order(weights->rank);
    nn_convolution_filter(node->steps, &convolution,
                          value_tensor(node->lowering, node->inputs[1], order.axes));
    const struct tensor *bias = input_tensor(node, 2);
    bool is_mask = bias && value_may_be_infinite(node->inputs[2]);
    node_result(node, nn_convolution_finish(node->steps, &convolution, bias, is_mask));
}

/* ---- ConvTranspose: a product gives each position's taps, which are added where they overlap.
 * ---- */

static bool read_transposed_window(struct onnx_node *node, struct window *window) {
    static const char *const modes[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    enum { GIVEN, VALID, SAME_UPPER };
    const struct shape *x = &node->inputs[0]->shape, *weights = &node->inputs[1]->shape;
    uint64_t strides[MOST_SPATIAL_AXES], dilations[MOST_SPATIAL_AXES], pads[2 * MOST_SPATIAL_AXES];
    uint64_t extra[MOST_SPATIAL_AXES];
    size_t rank = window->rank = x->rank - 2;
    if (!node_check_rank(node, 0, 3, 2 + MOST_SPATIAL_AXES) ||
        !window_list(node, "strides", rank, 1, strides) ||
        !window_list(node, "dilations", rank, 1, dilations) ||
        !window_list(node, "pads", 2 * rank, 0, pads) ||
        !window_list(node, "output_padding", rank, 0, extra))
        return false;
    struct integers wanted = attribute_integers(node, "output_shape");
    unsigned mode = attribute_choice(node, "auto_pad", modes);
    if (wanted.items && wanted.count != rank && wanted.count != x->rank)
        return node_fail(node, "output_shape has %zu entries, not %zu", wanted.count, rank);
    for (size_t i = 0; i < rank; i++) {
        int64_t input = (int64_t)x->sizes[2 + i], kernel = (int64_t)weights->sizes[2 + i];
        int64_t full = (input - 1) * (int64_t)strides[i] + (kernel - 1) * (int64_t)dilations[i] +
                       1 + (int64_t)extra[i];
        int64_t before = mode == GIVEN ? (int64_t)pads[i] : 0;
        int64_t output = full - before - (mode == GIVEN ? (int64_t)pads[rank + i] : 0);
        if (wanted.items || mode >= SAME_UPPER)
            output =
                wanted.items ? wanted.items[wanted.count - rank + i] : input * (int64_t)strides[i];
        if (!input || !kernel || output < 1 || output > INT32_MAX || full > INT32_MAX)
            return node_fail(node, "its window does not fit axis %zu of '%s'", 2 + i,
                             node->inputs[0]->name);
        if (wanted.items || mode >= SAME_UPPER)
            before = full > output ? (full - output + (mode != SAME_UPPER)) / 2 : 0;
        window->axes[i] = (struct window_axis){.input = (uint64_t)input,
                                               .output = (uint64_t)output,
                                               .kernel = (uint64_t)kernel,
                                               .stride = strides[i],
                                               .dilation = dilations[i],
                                               .before = (uint64_t)before};
    }
    return graph_ok(node->graph);
}

static void lower_conv_transpose(struct onnx_node *node) {
    struct window window;
    if (!check_types(node) || !check_convolution(node, 1, 2) ||
        !read_transposed_window(node, &window))
        return;
    const struct shape *image = &node->inputs[0]->shape, *filters = &node->inputs[1]->shape;
    uint64_t groups = attribute_count(node, "group", 1), depth = image->sizes[1] / groups;
    uint64_t positions = image->sizes[0] * shape_product(image, 2, image->rank);
    uint64_t taps = shape_product(filters, 2, filters->rank), width = filters->sizes[1];
    struct axis_order last = channels_last_order(image->rank);
    const struct tensor *x = tensor_shuffle(input_tensor(node, 0), last.axes);
    const struct tensor *weights =
        tensor_shuffle(value_tensor(node->lowering, node->inputs[1], last.axes), last.axes);
    const struct tensor *y =
        multiply(node, SHUFFLED(RESHAPED(x, positions, groups, depth), 1, 0, 2),
                 RESHAPED(weights, groups, depth, taps * width), false);
    y = SHUFFLED(RESHAPED(y, groups, positions, taps, width), 1, 2, 0, 3);

    unsigned rank = window.rank, order[TENSOR_MAX_RANK] = {0};
    struct shape spread = {2 + 2 * rank, {image->sizes[0]}};
    for (unsigned i = 0; i < rank; i++) {
        spread.sizes[order[1 + 2 * i] = 1 + i] = window.axes[i].input;
        spread.sizes[order[2 + 2 * i] = 1 + rank + i] = window.axes[i].kernel;
    }
    spread.sizes[order[1 + 2 * rank] = 1 + 2 * rank] = groups * width;
    y = overlap_windows(node, &window, tensor_shuffle(with_shape(y, spread), order));
    const struct tensor *bias = along_axis(input_tensor(node, 2), image->rank, 1);
    give_biased(node, expr_tensor(tensor_unshuffle(y, last.axes)), as_float(bias));
}

#define PRODUCT .traits = NEEDS_FLOATS | IS_PRODUCT | HAS_WEIGHTS

const struct onnx_operator product_operators[] = {
    {"MatMul", lower_matmul, PRODUCT, .inputs = {2, 2}},
    {"Gemm", lower_gemm, PRODUCT, .inputs = {2, 3}, .least_opset = 7,
     .attributes = "alpha beta transA transB"},
    {"Conv", lower_conv, PRODUCT, .inputs = {2, 3}, .attributes = WINDOW "group"},
    {"ConvTranspose", lower_conv_transpose, PRODUCT, .inputs = {2, 3},
     .attributes = WINDOW "group output_padding output_shape"},
    {0}};
