/* The operators that a model may use. docs/onnx.md lists them from ONNX's own tests. */
#include "src/frontends/onnx/operators/shared.h"

static const struct onnx_operator *const families[] = {
    elementwise_operators,   shape_operators,     slice_operators,     source_operators,
    cast_operators,          product_operators,   window_operators,    reduction_operators,
    normalisation_operators, indexing_operators,  mask_operators,      quantising_operators,
    resize_operators,        attention_operators, recurrent_operators, einsum_operators,
    loss_operators,          control_operators};

const struct onnx_operator *onnx_operator_of(const struct network_node *node) {
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct onnx_operator *op = families[i]; op->name; op++)
            if (strcmp(op->name, node->operator_name) == 0)
                return op;
    return NULL;
}
