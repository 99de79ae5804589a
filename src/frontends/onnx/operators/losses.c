/* The losses that a model may compute itself. */
#include "src/frontends/onnx/operators/shared.h"

enum loss_reduction { LOSS_MEAN, LOSS_SUM, LOSS_NONE };

static bool check_shapes(struct onnx_node *node) {
    if (!node_check_rank(node, 0, 2, TENSOR_MAX_RANK))
        return false;
    const struct shape *scores = &node->inputs[0]->shape;
    struct shape labels = {0};
    for (unsigned axis = 0; axis < scores->rank; axis++)
        if (axis != 1)
            labels.sizes[labels.rank++] = scores->sizes[axis];
    return node_check_shape(node, 1, labels) && node_check_shape(node, 2, SIZES(scores->sizes[1]));
}

/* Whether each score is that of its label. An ignored label matches none. */
static const struct expr *find_hits(struct onnx_node *node, const struct tensor *scores) {
    const struct expr *labels = expr_tensor(with_axis(input_as_indices(node, 1), 1));
    const struct tensor *classes =
        counting(node->graph, IPUSIM_INT32, 0, scores->shape[1], scores->rank, 1);
    int64_t ignored = attribute_integer(node, "ignore_index", -1);
    if (!attribute_find(node, "ignore_index"))
        node_indexes(node, 1, scores->shape[1]);
    return FORMULA(
        "a == b & a != c", labels, expr_tensor(classes),
        expr_constant(node->graph, ignored >= 0 && ignored <= INT32_MAX ? (double)ignored : -1));
}

static const struct tensor *sum_where(struct onnx_node *node, const struct expr *hits,
                                      const struct expr *terms, uint32_t axes) {
    const struct tensor *chosen =
        evaluate_in_order(node->steps, FORMULA("select(a, float32(b), 0)", hits, terms), "choose");
    return reduce_aligned(node->steps, IPUSIM_REDUCE_SUM, chosen, axes, NULL);
}

static void lower_loss(struct onnx_node *node) {
    static const char *const reductions[] = {"mean", "sum", "none", NULL};
    enum loss_reduction reduction =
        (enum loss_reduction)attribute_choice(node, "reduction", reductions);
    const struct tensor *scores = check_shapes(node) ? input_in_float(node, 0) : NULL;
    if (node->code == CODE_LOGARITHM) {
        scores = nn_softmax(node->steps, scores, 1, true);
        node_give_converted(node, 1, scores);
    }
    if (!scores)
        return;
    const struct expr *hits = find_hits(node, scores);
    const struct expr *weights = node_input(node, 2)
                                     ? as_float(along_axis(input_tensor(node, 2), scores->rank, 1))
                                     : expr_constant(node->graph, 1);
    uint32_t axes = reduction == LOSS_NONE ? 1 << 1 : axes_from(0, scores->rank);
    const struct tensor *loss =
        sum_where(node, hits, FORMULA("-a * b", expr_tensor(scores), weights), axes);
    if (reduction == LOSS_MEAN)
        loss = MAP(node, "a / b", loss, sum_where(node, hits, weights, axes));
    node_give_converted(
        node, 0,
        with_shape(loss, reduction == LOSS_NONE ? node->inputs[1]->shape : (struct shape){0}));
}

#define LOSS                                                                                       \
    .inputs = {2, 3}, .index_inputs = INPUT(1), .traits = NEEDS_FLOATS | MAKES_INFINITY,           \
    .attributes = "ignore_index reduction"

const struct onnx_operator loss_operators[] = {
    {"NegativeLogLikelihoodLoss", lower_loss, LOSS},
    {"SoftmaxCrossEntropyLoss", lower_loss, CODE_LOGARITHM, LOSS, .extra_outputs = 1},
    {0}};
