/* Reductions. */
#include "src/frontends/onnx/operators/shared.h"

bool reduction_axes(struct onnx_node *node, uint32_t *axes) {
    unsigned rank = node->inputs[0]->shape.rank;
    if (!node_axes(node, node_integers(node, 1, "axes"), rank, axes))
        return false;
    if (!*axes && !attribute_integer(node, "noop_with_empty_axes", 0))
        *axes = axes_from(0, rank);
    return true;
}

struct shape reduced_shape(struct onnx_node *node, uint32_t axes) {
    const struct shape *own = &node->inputs[0]->shape;
    bool keeps = attribute_integer(node, "keepdims", 1);
    struct shape shape = {0};
    for (unsigned axis = 0; axis < own->rank; axis++)
        if (keeps || !(axes >> axis & 1))
            shape.sizes[shape.rank++] = axes >> axis & 1 ? 1 : own->sizes[axis];
    return shape;
}

const struct tensor *rows_to_reduce(const struct tensor *x, uint32_t axes) {
    unsigned order[TENSOR_MAX_RANK] = {0}, count = 0;
    uint64_t sizes[] = {1, 1};
    for (unsigned is_reduced = 0; x && is_reduced < 2; is_reduced++)
        for (unsigned axis = 0; axis < x->rank; axis++)
            if ((axes >> axis & 1) == is_reduced) {
                order[count++] = axis;
                sizes[is_reduced] *= x->shape[axis];
            }
    return tensor_reshape(tensor_shuffle(x, order), 2, sizes);
}

static uint64_t reduced_count(const struct onnx_node *node, uint32_t axes) {
    uint64_t count = 1;
    for (unsigned axis = 0; axis < node->inputs[0]->shape.rank; axis++)
        count *= axes >> axis & 1 ? node->inputs[0]->shape.sizes[axis] : 1;
    return count;
}

/* In the result's shape. */
static const struct tensor *reduce(struct onnx_node *node, ipusim_reduction reduction,
                                   const struct tensor *x, uint32_t axes) {
    if (axes)
        x = reduce_aligned(node->steps, reduction, x, axes, NULL);
    return with_shape(x, reduced_shape(node, axes));
}

static void lower_extreme(struct onnx_node *node) {
    uint32_t axes;
    if (!reduction_axes(node, &axes))
        return;
    /* The extreme of nothing is that of the model's type, not of a narrowed one. */
    struct onnx_value *x = node->inputs[0];
    x = value_elements(x) ? x : value_widened(node, x);
    node_result(node, reduce(node, node->code, value_tensor(node->lowering, x, NULL), axes));
}

/* The mean of integers is their sum divided in whole numbers. */
static void sum_integers(struct onnx_node *node, uint32_t axes) {
    struct onnx_value *x = node->inputs[0];
    uint64_t count = reduced_count(node, axes);
    struct range range = sum_range(x, count);
    if (!range_is_narrow(range))
        x = value_widened(node, x);
    const struct expr *sum =
        expr_tensor(reduce(node, IPUSIM_REDUCE_SUM, value_tensor(node->lowering, x, NULL), axes));
    if (node->code == IPUSIM_REDUCE_MEAN && count)
        sum = expr_scalar(IPUSIM_OP_DIV, sum, (double)count);
    node_give_expr(node, expr_cast(sum, value_tile_type(node->lowering, x)), x->dtype, NULL);
    if (x->dtype == IPUSIM_INT64 && node_wants(node, 0))
        value_set_range(node->outputs[0], range);
}

static void lower_sum(struct onnx_node *node) {
    uint32_t axes;
    if (!reduction_axes(node, &axes))
        return;
    if (!type_is_floating(node->inputs[0]->dtype)) {
        sum_integers(node, axes);
        return;
    }
    bool is_mask = value_tile_type(node->lowering, node->inputs[0]) == IPUSIM_HALF &&
                   value_may_be_infinite(node->inputs[0]);
    const struct tensor *x = is_mask ? input_in_float(node, 0) : input_tensor(node, 0);
    node_give_converted(node, 0, reduce(node, node->code, x, axes));
}

/* Halves the rows until one column is left. */
static void lower_product(struct onnx_node *node) {
    uint32_t axes;
    if (!reduction_axes(node, &axes))
        return;
    bool is_real = type_is_floating(node->inputs[0]->dtype);
    const struct tensor *rows =
        rows_to_reduce(is_real ? input_in_float(node, 0) : input_tensor(node, 0), axes);
    while (rows && rows->shape[1] != 1) {
        uint64_t length = rows->shape[1], half = max_u64(divide_up(length, 2), 1);
        rows = pad_or_cut(rows, 1, 0, (int64_t)(2 * half - length), 1);
        rows = op_binary(node->steps, IPUSIM_OP_MUL, tensor_slice(rows, 1, 0, half),
                         tensor_slice(rows, 1, half, 2 * half), NULL);
    }
    node_give_converted(node, 0, with_shape(rows, reduced_shape(node, axes)));
}

enum { SUM_L1, SUM_L2, SUM_SQUARE, SUM_LOG };

static void lower_mapped_sum(struct onnx_node *node) {
    static const struct {
        const char *term, *total;
        bool is_real;
    } kinds[] = {[SUM_L1] = {"abs(a)", "a", false},
                 [SUM_L2] = {"a * a", "sqrt(a)", true},
                 [SUM_SQUARE] = {"a * a", "a", false},
                 [SUM_LOG] = {"a", "log(a)", true}};
    uint32_t axes;
    if (!reduction_axes(node, &axes))
        return;
    const struct tensor *x = input_tensor(node, 0);
    bool is_real = kinds[node->code].is_real || type_is_floating(node->inputs[0]->dtype);
    const struct expr *term =
        FORMULA(kinds[node->code].term, is_real ? as_float(x) : expr_tensor(x));
    x = reduce(node, IPUSIM_REDUCE_SUM, evaluate_in_order(node->steps, term, NULL), axes);
    node_give_float(node, FORMULA(kinds[node->code].total, expr_tensor(x)), NULL);
}

/* The largest element is taken out first, unless it is infinite. */
static void lower_log_sum_exp(struct onnx_node *node) {
    uint32_t axes;
    if (!reduction_axes(node, &axes))
        return;
    const struct tensor *x = input_in_float(node, 0);
    const struct tensor *shift =
        MAP(node, "select(is_finite(a), floor(a), 0)",
            axes ? reduce_aligned(node->steps, IPUSIM_REDUCE_MAX, x, axes, NULL) : x);
    const struct tensor *sum =
        reduce(node, IPUSIM_REDUCE_SUM, MAP(node, "exp(a - b)", x, shift), axes);
    shift = with_shape(shift, reduced_shape(node, axes));
    node_give_float(node, FORMULA("log(a) + b", expr_tensor(sum), expr_tensor(shift)), NULL);
}

static void lower_arg_extreme(struct onnx_node *node) {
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
    node_give_positions(node, 0, result, x->shape[axis]);
}

#define REDUCE                                                                                     \
    .inputs = {1, 2}, .shape_inputs = INPUT(1), .attributes = "axes keepdims noop_with_empty_axes"
#define FOLDS .folding = FOLDING_REDUCTION
#define ARGUMENT                                                                                   \
    .inputs = {1, 1}, .traits = OWN_RANGES | CHANGES_TYPE,                                         \
    .attributes = "axis keepdims select_last_index"

const struct onnx_operator reduction_operators[] = {
    {"ReduceMax", lower_extreme, IPUSIM_REDUCE_MAX, REDUCE, FOLDS,
     .traits = CHOOSES | MAKES_INFINITY},
    {"ReduceMin", lower_extreme, IPUSIM_REDUCE_MIN, REDUCE, FOLDS,
     .traits = CHOOSES | MAKES_INFINITY},
    {"ReduceSum", lower_sum, IPUSIM_REDUCE_SUM, REDUCE, FOLDS,
     .traits = OWN_RANGES | MAKES_INFINITY},
    {"ReduceMean", lower_sum, IPUSIM_REDUCE_MEAN, REDUCE, .traits = OWN_RANGES | MAKES_INFINITY},
    {"ReduceProd", lower_product, CODE_PRODUCT, REDUCE, FOLDS, .traits = MAKES_INFINITY},
    {"ReduceL1", lower_mapped_sum, SUM_L1, REDUCE},
    {"ReduceL2", lower_mapped_sum, SUM_L2, REDUCE},
    {"ReduceSumSquare", lower_mapped_sum, SUM_SQUARE, REDUCE},
    {"ReduceLogSum", lower_mapped_sum, SUM_LOG, REDUCE, .traits = MAKES_INFINITY},
    {"ReduceLogSumExp", lower_log_sum_exp, REDUCE, .traits = MAKES_INFINITY},
    {"ArgMax", lower_arg_extreme, IPUSIM_REDUCE_MAX, ARGUMENT},
    {"ArgMin", lower_arg_extreme, IPUSIM_REDUCE_MIN, ARGUMENT},
    {0}};
