/* Reductions, softmax and the normalisations. */
#include "src/frontends/onnx/lowering.h"

static const struct tensor *drop_axes(const struct tensor *x, uint32_t axes) {
    struct shape shape = {0};
    for (unsigned axis = 0; x && axis < x->rank; axis++)
        if (!(axes >> axis & 1))
            shape.sizes[shape.rank++] = x->shape[axis];
    return tensor_reshape(x, shape.rank, shape.sizes);
}

/* The mean of integers is their sum divided in whole numbers. */
static const struct tensor *integer_mean(struct program *steps, const struct tensor *x,
                                         uint32_t axes) {
    const struct tensor *sum = reduce_aligned(steps, IPUSIM_REDUCE_SUM, x, axes, NULL);
    if (!sum || !x->elements)
        return sum;
    uint64_t count = x->elements / sum->elements;
    return op_evaluate(steps, expr_scalar(IPUSIM_OP_DIV, expr_tensor(sum), (double)count), NULL);
}

void lower_reduce(struct onnx_node *node) {
    const struct tensor *x = input_tensor(node, 0);
    uint32_t axes;
    if (!x || !node_axes(node, node_integers(node, 1, "axes"), x->rank, &axes))
        return;
    if (!axes && !attribute_integer(node, "noop_with_empty_axes", 0))
        axes = axes_from(0, x->rank);
    const struct tensor *result = x;
    bool sums = node->op->code == IPUSIM_REDUCE_SUM || node->op->code == IPUSIM_REDUCE_MEAN;
    if (axes && sums && x->type == IPUSIM_HALF && value_may_be_infinite(node->inputs[0]))
        result = convert_aligned(node->steps, x, IPUSIM_FLOAT);
    if (axes && node->op->code == IPUSIM_REDUCE_MEAN && !type_is_floating(x->type))
        result = integer_mean(node->steps, x, axes);
    else if (axes)
        result = reduce_aligned(node->steps, node->op->code, result, axes, NULL);
    result = convert_aligned(node->steps, result, x->type);
    node_result(node, attribute_integer(node, "keepdims", 1) ? result : drop_axes(result, axes));
}

static bool has_channels(struct onnx_node *node) {
    const struct onnx_value *x = node->inputs[0];
    if (x->shape.rank < 2)
        node_fail(node, "'%s' of shape %s is not [N, C, ...]", x->name,
                  shape_text(node->graph, &x->shape));
    return node_check_floating(node, 0) && graph_ok(node->graph);
}

void lower_global_pool(struct onnx_node *node) {
    if (has_channels(node))
        node_result(node, nn_global_pool(node->steps, node->op->code, input_tensor(node, 0)));
}

void lower_arg_extreme(struct onnx_node *node) {
    const struct tensor *x = input_tensor(node, 0);
    unsigned axis = 0;
    if (!x || !node_axis(node, attribute_integer(node, "axis", 0), x->rank, &axis))
        return;
    const struct tensor *result =
        op_arg_extreme(node->steps, node->op->code, x, axis,
                       attribute_integer(node, "select_last_index", 0), NULL);
    struct shape kept = shape_of(x, x->rank);
    kept.sizes[axis] = 1;
    if (attribute_integer(node, "keepdims", 1))
        result = tensor_reshape(result, kept.rank, kept.sizes);
    node_give(node, 0, result, IPUSIM_INT64);
}

void lower_softmax(struct onnx_node *node) {
    const struct tensor *x = node_check_floating(node, 0) ? input_tensor(node, 0) : NULL;
    bool flattens = node->opset < 13;
    unsigned axis = 0;
    if (!x || !node_axis(node, attribute_integer(node, "axis", flattens ? 1 : -1), x->rank, &axis))
        return;
    struct shape shape = shape_of(x, x->rank);
    if (flattens) {
        uint64_t rows[] = {shape_product(&shape, 0, axis), shape_product(&shape, axis, x->rank)};
        if (!(x = tensor_reshape(x, 2, rows)))
            return;
        axis = 1;
    }
    x = nn_softmax(node->steps, x, axis, node->op->code == CODE_LOGARITHM);
    node_result(node, tensor_reshape(x, shape.rank, shape.sizes));
}

static double epsilon_of(struct onnx_node *node) { return attribute_float(node, "epsilon", 1e-5); }

/* A parameter of a batch normalisation, with the axes of the tensor that it applies to. */
static const struct tensor *per_channel(struct onnx_node *node, size_t input) {
    const struct onnx_value *x = node->inputs[0], *given = node->inputs[input];
    struct shape shape = {.rank = x->shape.rank};
    bool fits = given->shape.rank > 0 && given->shape.rank < shape.rank;
    for (unsigned axis = 0; fits && axis < shape.rank; axis++) {
        bool is_given = axis > 0 && axis <= given->shape.rank;
        shape.sizes[axis] = is_given ? x->shape.sizes[axis] : 1;
        fits = !is_given || given->shape.sizes[axis - 1] == shape.sizes[axis];
    }
    if (!fits)
        return node_fail(node, "'%s' of shape %s does not match the channels of '%s', %s",
                         given->name, shape_text(node->graph, &given->shape), x->name,
                         shape_text(node->graph, &x->shape));
    return tensor_reshape(input_tensor(node, input), shape.rank, shape.sizes);
}

static void give_running(struct onnx_node *node, size_t output, const struct tensor *running,
                         const struct tensor *current) {
    if (!node_wants(node, output) || !running)
        return;
    const struct onnx_value *given = node->inputs[output + 2];
    double momentum = attribute_float(node, "momentum", 0.9);
    running = nn_running_average(node->steps, running, current, momentum);
    node_give(node, output, tensor_reshape(running, given->shape.rank, given->shape.sizes),
              given->dtype);
}

void lower_batch_normalization(struct onnx_node *node) {
    const struct tensor *x = has_channels(node) ? input_tensor(node, 0) : NULL;
    if (!x)
        return;
    struct moments moments = {per_channel(node, 3), per_channel(node, 4)};
    if (attribute_integer(node, "training_mode", 0)) {
        struct moments current = nn_moments(node->steps, x, axes_from(0, x->rank) & ~2U);
        give_running(node, 1, moments.mean, current.mean);
        give_running(node, 2, moments.variance, current.variance);
        moments = current;
    } else if (node_wants(node, 1) || node_wants(node, 2)) {
        node_fail(node, "running statistics are supported only with training_mode, from opset 14");
    }
    const struct tensor *gain =
        nn_batch_gain(node->steps, per_channel(node, 1), moments.variance, epsilon_of(node));
    node_result(node, nn_batch_norm(node->steps, x, moments.mean, gain, per_channel(node, 2)));
}

void lower_layer_normalization(struct onnx_node *node) {
    bool is_typed = node_check_floating(node, 0) && node_check_same_type(node, 0, 3);
    const struct tensor *x = is_typed ? input_tensor(node, 0) : NULL;
    unsigned axis = 0;
    if (attribute_integer(node, "stash_type", 1) != 1)
        node_fail(node, "only the stash_type float32 is supported");
    if (!x || !node_axis(node, attribute_integer(node, "axis", -1), x->rank, &axis))
        return;
    struct layer_statistics statistics =
        nn_layer_statistics(node->steps, x, axis, epsilon_of(node));
    const struct tensor *scale = input_tensor(node, 1), *bias = input_tensor(node, 2);
    node_result(node, nn_layer_norm(node->steps, x, statistics, scale, bias));
    ipusim_type stash = node_tile_type(node, IPUSIM_FLOAT);
    if (node_wants(node, 1))
        node_give(node, 1, convert_aligned(node->steps, statistics.mean, stash), IPUSIM_FLOAT);
    if (node_wants(node, 2))
        node_give(node, 2, convert_aligned(node->steps, statistics.inverse_deviation, stash),
                  IPUSIM_FLOAT);
}
