/* Operators that choose elements by comparing their positions. */
#include "src/frontends/onnx/operators/shared.h"

static void lower_trilu(struct onnx_node *node) {
    const struct tensor *x =
        node_check_rank(node, 0, 2, TENSOR_MAX_RANK) ? input_tensor(node, 0) : NULL;
    if (!x)
        return;
    const struct expr *diagonal =
        node_input(node, 1) ? expr_tensor(tensor_reshape(input_as_indices(node, 1), 0, NULL))
                            : expr_constant(node->graph, 0);
    const struct tensor *rows = counting(node->graph, IPUSIM_INT32, 0, x->shape[x->rank - 2], 2, 0);
    const struct tensor *columns =
        counting(node->graph, IPUSIM_INT32, 0, x->shape[x->rank - 1], 2, 1);
    const char *formula = attribute_integer(node, "upper", 1) ? "select(c - b >= d, a, 0)"
                                                              : "select(c - b <= d, a, 0)";
    node->fused_size = 8;
    node_give_expr(
        node, FORMULA(formula, expr_tensor(x), expr_tensor(rows), expr_tensor(columns), diagonal),
        node->inputs[0]->dtype, "trilu");
}

static void lower_one_hot(struct onnx_node *node) {
    int64_t depth = node_integer(node, 1, 0);
    unsigned rank = node->inputs[0]->shape.rank + 1, axis = 0;
    if (depth < 1 || depth > INT32_MAX)
        node_fail(node, "its depth is %" PRId64 ", which is out of range", depth);
    if (!node_check_shape(node, 2, SIZES(2)) || !node_check_rank(node, 0, 0, TENSOR_MAX_RANK - 1) ||
        !node_axis(node, attribute_integer(node, "axis", -1), rank, &axis))
        return;
    const struct tensor *indices = type_is_floating(node->inputs[0]->dtype)
                                       ? MAP(node, "int32(a)", input_tensor(node, 0))
                                       : input_as_indices(node, 0);
    const struct tensor *values = input_tensor(node, 2);
    const struct tensor *positions =
        counting(node->graph, IPUSIM_INT32, 0, (uint64_t)depth, rank, axis);
    node->fused_size = 8;
    node_give_expr(
        node,
        FORMULA("select(a == b | a == b - c, d, e)", expr_tensor(with_axis(indices, axis)),
                expr_tensor(positions), expr_constant(node->graph, (double)depth),
                expr_tensor(tensor_index(values, 0, 1)), expr_tensor(tensor_index(values, 0, 0))),
        node->inputs[2]->dtype, "one_hot");
    if (node->inputs[2]->dtype == IPUSIM_INT64 && node_wants(node, 0))
        value_set_range(node->outputs[0], value_range(node->inputs[2]));
}

const struct onnx_operator mask_operators[] = {
    {"Trilu", lower_trilu, .inputs = {1, 2}, .index_inputs = INPUT(1), .traits = CHOOSES,
     .attributes = "upper"},
    {"OneHot", lower_one_hot, .inputs = {3, 3}, .shape_inputs = INPUT(1), .index_inputs = INPUT(0),
     .traits = CHOOSES | CHANGES_TYPE, .attributes = "axis"},
    {0}};
