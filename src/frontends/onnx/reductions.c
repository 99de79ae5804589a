/* Reductions, softmax and the normalisations. */
#include "src/frontends/onnx/lowering.h"

static uint32_t axes_from(unsigned first, unsigned rank) { return (1U << rank) - (1U << first); }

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

void lower_reduce(struct call *call) {
    const struct tensor *x = input_tensor(call, 0);
    uint32_t axes;
    if (!x || !call_axes(call, call_integers(call, 1, "axes"), x->rank, &axes))
        return;
    if (!axes && !attribute_integer(call, "noop_with_empty_axes", 0))
        axes = axes_from(0, x->rank);
    const struct tensor *result = x;
    bool sums = call->op->code == IPUSIM_REDUCE_SUM || call->op->code == IPUSIM_REDUCE_MEAN;
    if (axes && sums && x->type == IPUSIM_HALF && value_may_be_infinite(call->inputs[0]))
        result = convert_aligned(call->steps, x, IPUSIM_FLOAT);
    if (axes && call->op->code == IPUSIM_REDUCE_MEAN && !type_is_floating(x->type))
        result = integer_mean(call->steps, x, axes);
    else if (axes)
        result = reduce_aligned(call->steps, call->op->code, result, axes, NULL);
    result = convert_aligned(call->steps, result, x->type);
    call_result(call, attribute_integer(call, "keepdims", 1) ? result : drop_axes(result, axes));
}

static bool has_channels(struct call *call) {
    const struct onnx_value *x = call->inputs[0];
    if (x->shape.rank < 2)
        call_fail(call, "'%s' of shape %s is not [N, C, ...]", x->name,
                  shape_text(call->graph, &x->shape));
    return call_check_floating(call, 0) && graph_ok(call->graph);
}

void lower_global_pool(struct call *call) {
    if (has_channels(call))
        call_result(call, reduce_aligned(call->steps, call->op->code, input_tensor(call, 0),
                                         axes_from(2, call->inputs[0]->shape.rank), NULL));
}

void lower_arg_extreme(struct call *call) {
    const struct tensor *x = input_tensor(call, 0);
    unsigned axis = 0;
    if (!x || !call_axis(call, attribute_integer(call, "axis", 0), x->rank, &axis))
        return;
    const struct tensor *result =
        op_arg_extreme(call->steps, call->op->code, x, axis,
                       attribute_integer(call, "select_last_index", 0), NULL);
    struct shape kept = shape_of(x, x->rank);
    kept.sizes[axis] = 1;
    if (attribute_integer(call, "keepdims", 1))
        result = tensor_reshape(result, kept.rank, kept.sizes);
    call_give(call, 0, result, IPUSIM_INT64);
}

void lower_softmax(struct call *call) {
    const struct tensor *x = call_check_floating(call, 0) ? input_tensor(call, 0) : NULL;
    bool flattens = call->opset < 13;
    unsigned axis = 0;
    if (!x || !call_axis(call, attribute_integer(call, "axis", flattens ? 1 : -1), x->rank, &axis))
        return;
    struct shape shape = shape_of(x, x->rank);
    if (flattens) {
        uint64_t rows[] = {shape_product(&shape, 0, axis), shape_product(&shape, axis, x->rank)};
        if (!(x = tensor_reshape(x, 2, rows)))
            return;
        axis = 1;
    }
    struct axis_order order = order_in_memory(x);
    unsigned place = 0;
    while (order.axes[place] != axis)
        place++;
    x = op_softmax(call->steps, tensor_shuffle(x, order.axes), place, call->op->code, NULL);
    call_result(call, tensor_reshape(tensor_unshuffle(x, order.axes), shape.rank, shape.sizes));
}

/* ---- Normalisations. Their statistics are float, whatever the tensor's type. ---- */

enum { MOST_OPERANDS = 5 };

struct formula {
    size_t count;
    const struct tensor *tensors[MOST_OPERANDS];
    const struct expr *operands[MOST_OPERANDS]; /* in float */
    struct axis_order order;
};

static void formula_align(struct formula *formula) {
    formula->order = align_operands(formula->tensors, formula->count, formula->operands);
    for (size_t i = 0; i < formula->count; i++)
        formula->operands[i] = expr_cast(formula->operands[i], IPUSIM_FLOAT);
}

static const struct expr *subtract(const struct expr *a, const struct expr *b) {
    return expr_binary(IPUSIM_OP_SUB, a, b);
}

static const struct expr *multiply(const struct expr *a, const struct expr *b) {
    return expr_binary(IPUSIM_OP_MUL, a, b);
}

struct moments {
    const struct tensor *mean, *variance;
};

static struct moments moments_of(struct program *steps, const struct tensor *x, uint32_t axes) {
    x = convert_aligned(steps, x, IPUSIM_FLOAT);
    const struct tensor *mean = reduce_aligned(steps, IPUSIM_REDUCE_MEAN, x, axes, "mean");
    struct formula terms = {2, .tensors = {x, mean}};
    formula_align(&terms);
    const struct tensor *squares = evaluate_aligned(
        steps, expr_unary(IPUSIM_OP_SQUARE, subtract(terms.operands[0], terms.operands[1])),
        &terms.order, "deviations");
    return (struct moments){mean,
                            reduce_aligned(steps, IPUSIM_REDUCE_MEAN, squares, axes, "variance")};
}

static const struct expr *inverse_deviation(struct call *call, const struct tensor *variance) {
    const struct expr *wide = expr_cast(expr_tensor(variance), IPUSIM_FLOAT);
    return expr_unary(IPUSIM_OP_RSQRT,
                      expr_scalar(IPUSIM_OP_ADD, wide, attribute_float(call, "epsilon", 1e-5)));
}

/* A parameter of a batch normalisation, with the axes of the tensor that it applies to. */
static const struct tensor *per_channel(struct call *call, size_t input) {
    const struct onnx_value *x = call->inputs[0], *given = call->inputs[input];
    struct shape shape = {.rank = x->shape.rank};
    bool fits = given->shape.rank > 0 && given->shape.rank < shape.rank;
    for (unsigned axis = 0; fits && axis < shape.rank; axis++) {
        bool is_given = axis > 0 && axis <= given->shape.rank;
        shape.sizes[axis] = is_given ? x->shape.sizes[axis] : 1;
        fits = !is_given || given->shape.sizes[axis - 1] == shape.sizes[axis];
    }
    if (!fits)
        return call_fail(call, "'%s' of shape %s does not match the channels of '%s', %s",
                         given->name, shape_text(call->graph, &given->shape), x->name,
                         shape_text(call->graph, &x->shape));
    return tensor_reshape(input_tensor(call, input), shape.rank, shape.sizes);
}

static void give_running(struct call *call, size_t output, const struct tensor *running,
                         const struct tensor *current) {
    if (!call_wants(call, output) || !running)
        return;
    const struct onnx_value *given = call->inputs[output + 2];
    double momentum = attribute_float(call, "momentum", 0.9);
    const struct expr *blend = expr_binary(
        IPUSIM_OP_ADD,
        expr_scalar(IPUSIM_OP_MUL, expr_cast(expr_tensor(running), IPUSIM_FLOAT), momentum),
        expr_scalar(IPUSIM_OP_MUL, expr_tensor(current), 1 - momentum));
    running = op_evaluate(call->steps, expr_cast(blend, running->type), "running");
    call_give(call, output, tensor_reshape(running, given->shape.rank, given->shape.sizes),
              given->dtype);
}

void lower_batch_normalization(struct call *call) {
    const struct tensor *x = has_channels(call) ? input_tensor(call, 0) : NULL;
    if (!x)
        return;
    struct moments moments = {per_channel(call, 3), per_channel(call, 4)};
    if (attribute_integer(call, "training_mode", 0)) {
        struct moments current = moments_of(call->steps, x, axes_from(0, x->rank) & ~2U);
        give_running(call, 1, moments.mean, current.mean);
        give_running(call, 2, moments.variance, current.variance);
        moments = current;
    } else if (call_wants(call, 1) || call_wants(call, 2)) {
        call_fail(call, "running statistics are supported only with training_mode, from opset 14");
    }
    const struct expr *scale = multiply(expr_cast(expr_tensor(per_channel(call, 1)), IPUSIM_FLOAT),
                                        inverse_deviation(call, moments.variance));
    struct formula terms = {4,
                            .tensors = {x, moments.mean, op_evaluate(call->steps, scale, "scale"),
                                        per_channel(call, 2)}};
    formula_align(&terms);
    const struct expr *const *operands = terms.operands;
    const struct expr *y = expr_binary(
        IPUSIM_OP_ADD, multiply(subtract(operands[0], operands[1]), operands[2]), operands[3]);
    call_result(call,
                evaluate_aligned(call->steps, expr_cast(y, x->type), &terms.order, "normalise"));
}

void lower_layer_normalization(struct call *call) {
    bool is_typed = call_check_floating(call, 0) && call_check_same_type(call, 0, 3);
    const struct tensor *x = is_typed ? input_tensor(call, 0) : NULL;
    unsigned axis = 0;
    if (attribute_integer(call, "stash_type", 1) != 1)
        call_fail(call, "only the stash_type float32 is supported");
    if (!x || !call_axis(call, attribute_integer(call, "axis", -1), x->rank, &axis))
        return;
    struct moments moments = moments_of(call->steps, x, axes_from(axis, x->rank));
    const struct tensor *inverse =
        op_evaluate(call->steps, inverse_deviation(call, moments.variance), "rsqrt");
    bool has_bias = call_input(call, 2);
    struct formula terms = {
        4 + has_bias,
        .tensors = {x, moments.mean, inverse, input_tensor(call, 1), input_tensor(call, 2)}};
    formula_align(&terms);
    const struct expr *const *operands = terms.operands;
    const struct expr *y =
        multiply(multiply(subtract(operands[0], operands[1]), operands[2]), operands[3]);
    y = has_bias ? expr_binary(IPUSIM_OP_ADD, y, operands[4]) : y;
    call_result(call,
                evaluate_aligned(call->steps, expr_cast(y, x->type), &terms.order, "normalise"));
    ipusim_type stash = call_tile_type(call, IPUSIM_FLOAT);
    if (call_wants(call, 1))
        call_give(call, 1, convert_aligned(call->steps, moments.mean, stash), IPUSIM_FLOAT);
    if (call_wants(call, 2))
        call_give(call, 2, convert_aligned(call->steps, inverse, stash), IPUSIM_FLOAT);
}
