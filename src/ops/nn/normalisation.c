/* Softmax and the normalisations. Their statistics are float, whatever the tensor's type. */
#include "src/ops/nn/nn.h"

const struct tensor *nn_softmax(struct program *steps, const struct tensor *x, unsigned axis,
                                bool logarithm) {
    if (!x)
        return NULL;
    struct axis_order order = order_in_memory(x);
    unsigned place = 0;
    while (place < order.rank && order.axes[place] != axis)
        place++;
    x = op_softmax(steps, tensor_shuffle(x, order.axes), place, logarithm, NULL);
    return tensor_unshuffle(x, order.axes);
}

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

struct moments nn_moments(struct program *steps, const struct tensor *x, uint32_t axes) {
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

static const struct expr *widened(const struct tensor *x) {
    return expr_cast(expr_tensor(x), IPUSIM_FLOAT);
}

static const struct expr *inverse_deviation(const struct tensor *variance, double epsilon) {
    return expr_unary(IPUSIM_OP_RSQRT, expr_scalar(IPUSIM_OP_ADD, widened(variance), epsilon));
}

const struct tensor *nn_running_average(struct program *steps, const struct tensor *running,
                                        const struct tensor *current, double momentum) {
    if (!running)
        return NULL;
    const struct expr *blend =
        expr_binary(IPUSIM_OP_ADD, expr_scalar(IPUSIM_OP_MUL, widened(running), momentum),
                    expr_scalar(IPUSIM_OP_MUL, expr_tensor(current), 1 - momentum));
    return op_evaluate(steps, expr_cast(blend, running->type), "running");
}

const struct tensor *nn_batch_gain(struct program *steps, const struct tensor *scale,
                                   const struct tensor *variance, double epsilon) {
    return op_evaluate(steps, multiply(widened(scale), inverse_deviation(variance, epsilon)),
                       "scale");
}

const struct tensor *nn_batch_norm(struct program *steps, const struct tensor *x,
                                   const struct tensor *mean, const struct tensor *gain,
                                   const struct tensor *bias) {
    if (!x)
        return NULL;
    struct formula terms = {.count = 4, .tensors = {x, mean, gain, bias}};
    formula_align(&terms);
    const struct expr *centred = subtract(terms.operands[0], terms.operands[1]);
    const struct expr *y =
        expr_binary(IPUSIM_OP_ADD, multiply(centred, terms.operands[2]), terms.operands[3]);
    return evaluate_aligned(steps, expr_cast(y, x->type), &terms.order, "normalise");
}

struct layer_statistics nn_layer_statistics(struct program *steps, const struct tensor *x,
                                            unsigned first_axis, double epsilon) {
    if (!x)
        return (struct layer_statistics){0};
    struct moments moments = nn_moments(steps, x, axes_from(first_axis, x->rank));
    return (struct layer_statistics){
        moments.mean, op_evaluate(steps, inverse_deviation(moments.variance, epsilon), "rsqrt")};
}

const struct tensor *nn_layer_norm(struct program *steps, const struct tensor *x,
                                   struct layer_statistics statistics, const struct tensor *scale,
                                   const struct tensor *bias) {
    if (!x)
        return NULL;
    struct formula terms = {
        .count = bias ? 5 : 4,
        .tensors = {x, statistics.mean, statistics.inverse_deviation, scale, bias}};
    formula_align(&terms);
    const struct expr *centred = subtract(terms.operands[0], terms.operands[1]);
    const struct expr *y = multiply(multiply(centred, terms.operands[2]), terms.operands[3]);
    if (bias)
        y = expr_binary(IPUSIM_OP_ADD, y, terms.operands[4]);
    return evaluate_aligned(steps, expr_cast(y, x->type), &terms.order, "normalise");
}
