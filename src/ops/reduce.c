/* Reductions over any axes, and the operations that are made of them. */
#include "src/ops/reduce.h"

#include <math.h>
#include <stdlib.h>

#include "src/ops/layout.h"

static bool has_axis(const struct tensor *x, unsigned axis, const char *operation) {
    if (axis >= x->rank)
        graph_fail(x->graph, "shape_error", "%s: a tensor of shape %s has no axis %u", operation,
                   graph_shape_text(x), axis);
    return axis < x->rank;
}

static bool is_floating(const struct tensor *x, const char *operation) {
    if (!type_is_floating(x->type))
        graph_fail(x->graph, "type_error", "%s does not take %s; cast the operand", operation,
                   type_name(x->type));
    return type_is_floating(x->type);
}

static struct shape shape_without(const struct tensor *x, uint32_t axes, bool keep) {
    struct shape shape = {0};
    for (unsigned axis = 0; axis < x->rank; axis++)
        if (keep || !(axes >> axis & 1))
            shape.sizes[shape.rank++] = axes >> axis & 1 ? 1 : x->shape[axis];
    return shape;
}

/* Reduces each run of neighbouring axes, the last first, into a flat tensor of the fold's type. */
static const struct tensor *fold_axes(struct program *steps, enum fold fold, const struct tensor *x,
                                      uint32_t axes) {
    struct shape shape = shape_of(x, x->rank);
    const struct tensor *folded = x;
    for (unsigned end = shape.rank; end > 0; end--) {
        if (!(axes >> (end - 1) & 1) || shape.sizes[end - 1] == 1)
            continue;
        struct extent extent = {.length = 1, .inner = shape_product(&shape, end, shape.rank)};
        unsigned begin = end;
        for (; begin > 0 && (axes >> (begin - 1) & 1 || shape.sizes[begin - 1] == 1); begin--) {
            extent.length *= shape.sizes[begin - 1];
            shape.sizes[begin - 1] = 1;
        }
        extent.outer = shape_product(&shape, 0, begin);
        folded = reduce_middle(steps, fold, extent, folded, NULL);
    }
    return folded == x ? op_cast(steps, tensor_flatten(x), fold_result_type(x->type), NULL)
                       : folded;
}

static ipusim_type reduction_type(ipusim_reduction reduction, ipusim_type type) {
    switch (reduction) {
    case IPUSIM_REDUCE_COUNT: return IPUSIM_INT32;
    case IPUSIM_REDUCE_SUM: return type_is_floating(type) ? type : fold_result_type(type);
    case IPUSIM_REDUCE_MEAN: return type_is_floating(type) ? type : IPUSIM_FLOAT;
    default: return type;
    }
}

static const struct tensor *finish_reduction(struct program *steps, ipusim_reduction reduction,
                                             const struct tensor *folded, ipusim_type type,
                                             uint64_t length) {
    if (!folded || (folded->type == type && reduction != IPUSIM_REDUCE_MEAN))
        return folded;
    const struct expr *value = expr_tensor(folded);
    if (reduction == IPUSIM_REDUCE_MEAN)
        value = expr_scalar(IPUSIM_OP_DIV, value, (double)length);
    else if (reduction != IPUSIM_REDUCE_SUM && type == IPUSIM_HALF)
        /* The tile's own conversion would make a NaN of an infinite extreme. */
        return op_map(steps, "select(a == inf, inf, select(a == -inf, -inf, float16(a)))", &folded,
                      1, "finish");
    return op_evaluate(steps, expr_cast(value, type), "finish");
}

const struct tensor *op_reduce(struct program *program, ipusim_reduction reduction,
                               const struct tensor *x, uint32_t axes, bool keep, const char *name) {
    static const char *const names[] = {"sum", "mean", "min", "max", "count"};
    static const enum fold folds[] = {FOLD_ADD, FOLD_ADD, FOLD_MIN, FOLD_MAX, FOLD_ADD};
    if (!operand_prepare(x))
        return NULL;
    if (reduction < 0 || (size_t)reduction >= COUNT_OF(names))
        return graph_fail(x->graph, "unknown_operator", "%d is not a reduction", reduction);
    if (axes && !has_axis(x, 31 - __builtin_clz(axes), names[reduction]))
        return NULL;

    struct program *steps = graph_add_program(x->graph);
    struct shape shape = shape_without(x, axes, keep);
    ipusim_type type = reduction_type(reduction, x->type);
    const struct tensor *result = x;
    if (!x->elements) {
        double empty =
            reduction == IPUSIM_REDUCE_MEAN ? NAN : fold_identity(folds[reduction], type);
        result = operation_fill(steps, x->graph, type, shape.rank, shape.sizes, empty);
    } else {
        if (reduction == IPUSIM_REDUCE_COUNT && x->type != IPUSIM_BOOL)
            result = op_cast(steps, x, IPUSIM_BOOL, NULL);
        else if (reduction == IPUSIM_REDUCE_MEAN && !type_is_floating(x->type))
            result = op_cast(steps, x, IPUSIM_FLOAT, NULL);
        else
            result = operand_in_order(steps, x);
        result = result ? fold_axes(steps, folds[reduction], result, axes) : NULL;
        uint64_t length = x->elements / shape_product(&shape, 0, shape.rank);
        result = finish_reduction(steps, reduction, result, type, length);
    }
    struct operation operation = {OPERATION_REDUCE,
                                  tensor_reshape(result, shape.rank, shape.sizes),
                                  {x},
                                  .variant = reduction,
                                  .axis = axes};
    return operation_record(program, steps, name ? name : names[reduction], operation);
}

const struct tensor *positions_along(const struct tensor *x, unsigned axis) {
    struct shape shape = shape_without(x, ~(1U << axis), true);
    int32_t *positions = malloc(x->shape[axis] * sizeof *positions);
    if (!positions) {
        (void)fail_memory(graph_error(x->graph));
        return NULL;
    }
    for (uint64_t i = 0; i < x->shape[axis]; i++)
        positions[i] = (int32_t)i;
    const struct tensor *constant = graph_add_constant(x->graph, IPUSIM_INT32, shape.rank,
                                                       shape.sizes, positions, false, "positions");
    free(positions);
    return constant;
}

const struct tensor *op_arg_extreme(struct program *program, ipusim_reduction extreme,
                                    const struct tensor *x, unsigned axis, bool last,
                                    const char *name) {
    const char *own_name = extreme == IPUSIM_REDUCE_MIN ? "argmin" : "argmax";
    if (!operand_prepare(x) || !has_axis(x, axis, own_name))
        return NULL;
    if (!x->shape[axis] || x->shape[axis] > INT32_MAX)
        return graph_fail(x->graph, "shape_error", "%s: axis %u of %s is %s", own_name, axis,
                          graph_shape_text(x), x->shape[axis] ? "too long" : "empty");
    struct program *steps = graph_add_program(x->graph);
    if (!(x = operand_in_order(steps, x)))
        return NULL;
    const struct tensor *best = op_reduce(steps, extreme, x, 1U << axis, true, NULL);
    const struct expr *is_best = expr_binary(IPUSIM_OP_EQUAL, expr_tensor(x), expr_tensor(best));
    const struct expr *position = expr_tensor(positions_along(x, axis));
    const struct expr *never = expr_constant(x->graph, last ? 0 : (double)x->shape[axis] - 1);
    const struct tensor *candidates =
        op_evaluate(steps, expr_ternary(IPUSIM_OP_SELECT, is_best, position, never), "match");
    const struct tensor *result = op_reduce(steps, last ? IPUSIM_REDUCE_MAX : IPUSIM_REDUCE_MIN,
                                            candidates, 1U << axis, false, "position");
    return operation_finish(program, steps, name ? name : own_name, result);
}

/* A fold of one axis, which stays with size 1, in the fold's own type. */
static const struct tensor *fold_keeping(struct program *steps, enum fold fold,
                                         const struct tensor *x, unsigned axis, const char *name) {
    if (!x)
        return NULL;
    struct shape shape = shape_without(x, 1U << axis, true);
    struct program *own = graph_add_program(x->graph);
    const struct tensor *folded = fold_axes(own, fold, x, 1U << axis);
    return operation_finish(steps, own, name, tensor_reshape(folded, shape.rank, shape.sizes));
}

const struct tensor *op_softmax(struct program *program, const struct tensor *x, unsigned axis,
                                bool logarithm, const char *name) {
    const char *own_name = logarithm ? "log_softmax" : "softmax";
    if (!operand_prepare(x) || !has_axis(x, axis, own_name) || !is_floating(x, own_name))
        return NULL;
    name = name ? name : own_name;
    if (!x->elements)
        return op_cast(program, x, x->type, name);

    struct operation operation = {logarithm ? OPERATION_LOG_SOFTMAX : OPERATION_SOFTMAX,
                                  .operands = {x}, .axis = axis};
    struct program *steps = graph_add_program(x->graph);
    if (!(x = operand_in_order(steps, x)))
        return NULL;
    const struct expr *largest = expr_tensor(fold_keeping(steps, FOLD_MAX, x, axis, "max"));
    const struct expr *shifted =
        expr_binary(IPUSIM_OP_SUB, expr_cast(expr_tensor(x), IPUSIM_FLOAT), largest);
    const struct tensor *powers = op_evaluate(steps, expr_unary(IPUSIM_OP_EXP, shifted), "exp");
    const struct tensor *sum = fold_keeping(steps, FOLD_ADD, powers, axis, "sum");
    const struct expr *scale =
        expr_tensor(op_unary(steps, logarithm ? IPUSIM_OP_LOG : IPUSIM_OP_RECIPROCAL, sum, NULL));
    const struct expr *value = logarithm ? expr_binary(IPUSIM_OP_SUB, shifted, scale)
                                         : expr_binary(IPUSIM_OP_MUL, expr_tensor(powers), scale);
    if (logarithm && x->type == IPUSIM_HALF) /* a masked element's -inf would become NaN */
        value = expr_ternary(IPUSIM_OP_SELECT, expr_scalar(IPUSIM_OP_EQUAL, value, -INFINITY),
                             expr_constant(x->graph, -65504), value);
    operation.result = op_evaluate(steps, expr_cast(value, x->type), "normalise");
    return operation_record(program, steps, name, operation);
}

/* ---- Distances ---- */

/* Folds the rows of two operands whose other axes broadcast. */
static const struct tensor *fold_rows(struct program *steps, enum fold fold, const struct tensor *a,
                                      const struct tensor *b) {
    struct shape shape = shape_of(a, a->rank), other = shape_of(b, b->rank);
    shape_broadcast(&shape, &other);
    unsigned last = shape.rank - 1;
    struct extent extent = {shape_product(&shape, 0, last), shape.sizes[last], 1};
    if (!extent.outer || !extent.length)
        return operation_fill(steps, a->graph, IPUSIM_FLOAT, last, shape.sizes, 0);
    const struct tensor *many = a->elements < b->elements ? b : a, *few = many == a ? b : a;
    many = tensor_broadcast(many, shape.rank, shape.sizes);
    if (few->elements != extent.length)
        few = tensor_broadcast(few, shape.rank, shape.sizes);
    return tensor_reshape(reduce_middle(steps, fold, extent, many, few), last, shape.sizes);
}

static const struct expr *cosine_distance(struct program *steps, const struct tensor *a,
                                          const struct tensor *b) {
    const struct tensor *sums[3];
    sums[0] = fold_rows(steps, FOLD_PRODUCTS, a, b);
    sums[1] = fold_rows(steps, FOLD_PRODUCTS, a, a);
    sums[2] = fold_rows(steps, FOLD_PRODUCTS, b, b);
    static const char text[] = "select(b == 0 | c == 0, 1, 1 - a * rsqrt(b) * rsqrt(c))";
    return expr_parse(a->graph, text, sizeof text - 1, sums, COUNT_OF(sums));
}

static bool rows_match(const struct tensor *a, const struct tensor *b, const char *name) {
    struct shape shape = shape_of(a, a->rank), other = shape_of(b, b->rank);
    if (a->type != b->type)
        graph_fail(a->graph, "type_error", "%s: the operands are %s and %s; cast one of them", name,
                   type_name(a->type), type_name(b->type));
    else if (!a->rank || !b->rank || a->shape[a->rank - 1] != b->shape[b->rank - 1] ||
             !shape_broadcast(&shape, &other))
        graph_fail(a->graph, "shape_error",
                   "%s: %s and %s need rows of one length, and other axes that broadcast", name,
                   graph_shape_text(a), graph_shape_text(b));
    return graph_ok(a->graph) && is_floating(a, name);
}

const struct tensor *op_distance(struct program *program, ipusim_metric metric,
                                 const struct tensor *a, const struct tensor *b, const char *name) {
    static const char *const names[] = {"dot", "l2", "squared_l2", "cosine"};
    if (!operand_prepare(a) || !operand_prepare(b))
        return NULL;
    if (metric < 0 || (size_t)metric >= COUNT_OF(names))
        return graph_fail(a->graph, "unknown_operator", "%d is not a metric", metric);
    if (!rows_match(a, b, names[metric]))
        return NULL;
    struct operation operation = {OPERATION_DISTANCE, .operands = {a, b}, .variant = metric};
    struct program *steps = graph_add_program(a->graph);
    if (!(a = operand_in_order(steps, a)) || !(b = operand_in_order(steps, b)))
        return NULL;
    enum fold fold = metric == IPUSIM_METRIC_DOT ? FOLD_PRODUCTS : FOLD_SQUARED_DIFFERENCES;
    const struct expr *value = metric == IPUSIM_METRIC_COSINE
                                   ? cosine_distance(steps, a, b)
                                   : expr_tensor(fold_rows(steps, fold, a, b));
    if (metric == IPUSIM_METRIC_L2)
        value = expr_unary(IPUSIM_OP_SQRT, value);
    operation.result = op_evaluate(steps, expr_cast(value, a->type), "finish");
    return operation_record(program, steps, name ? name : names[metric], operation);
}
