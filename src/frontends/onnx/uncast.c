/* The tiles hold int64 in 32 bits, which a float or a uint32 that is cast to it may not fit. So
 * such a value keeps what it was cast from, and an output or a cast to float is made from that. */
#include "src/frontends/onnx/lowering.h"

/* Whether the node's results hold nothing but elements of its first input, at known places. */
static bool only_rearranges(const struct onnx_operator *op) {
    return op->folding == FOLDING_VIEW && op->lower != lower_concat && op->lower != lower_gather &&
           op->lower != lower_pad && op->lower != lower_constant_of_shape;
}

void uncast_follow_view(struct onnx_node *node) {
    if (!graph_ok(node->graph) || !only_rearranges(node->op) || !node->inputs[0]->uncast)
        return;
    struct onnx_value *source = node->inputs[0];
    struct onnx_value stand_in = *source;
    struct onnx_value *results = graph_allocate(node->graph, node->output_count, sizeof *results);
    struct onnx_node again = *node;
    again.outputs = graph_allocate(node->graph, node->output_count, sizeof(struct onnx_value *));
    if (!results || !again.outputs)
        return;
    for (size_t i = 0; i < node->output_count; i++) {
        results[i].name = source->name;
        again.outputs[i] = &results[i];
    }
    stand_in.tensor = source->uncast;
    node->inputs[0] = &stand_in;
    node->op->lower(&again);
    node->inputs[0] = source;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->uncast = results[i].tensor;
}

const struct tensor *uncast_as_floating(struct program *steps, const struct tensor *uncast,
                                        ipusim_type type) {
    const struct expr *x;
    struct axis_order order = align_operands(&uncast, 1, &x);
    x = expr_cast(x, IPUSIM_FLOAT);
    const struct expr *upward = expr_scalar(IPUSIM_OP_ADD, expr_unary(IPUSIM_OP_CEIL, x), 0);
    const struct expr *whole = expr_ternary(IPUSIM_OP_SELECT, expr_scalar(IPUSIM_OP_GREATER, x, 0),
                                            expr_unary(IPUSIM_OP_FLOOR, x), upward);
    return evaluate_aligned(steps, expr_cast(whole, type), &order, NULL);
}

const struct tensor *uncast_as_words(struct program *steps, const struct tensor *uncast) {
    const struct tensor *x = tensor_reshape(uncast, 2, (uint64_t[]){uncast->elements, 1});
    if (!x)
        return NULL;
    if (!type_is_floating(x->type)) {
        struct shape shape = shape_of(x, x->rank);
        return tensor_concat((const struct tensor *[]){x, filled(x->graph, x->type, &shape, 0)}, 2,
                             1);
    }
    const struct tensor *parts[3] = {x};
    parts[1] = op_map(steps, "floor(abs(float32(a)) / 4294967296)", parts, 1, "high");
    parts[2] = op_map(steps, "uint32(abs(float32(a)) - b * 4294967296)", parts, 2, "low");
    const struct tensor *words[2];
    words[0] = op_map(steps, "select(a < 0, 0 - c, c)", parts, 3, "low");
    words[1] =
        op_map(steps, "select(a < 0, ~uint32(b) + uint32(c == 0), uint32(b))", parts, 3, "high");
    return tensor_concat(words, 2, 1);
}
