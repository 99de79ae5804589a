/* The operators that a model may use. docs/onnx.md lists them from ONNX's own tests. */
#include "src/frontends/onnx/lowering.h"

#define INPUT(index) (1 << (index))
enum { ALL_INPUTS = 0xff };

#define UNARY .lower = lower_elementwise, .inputs = {1, 1}
#define BINARY .lower = lower_elementwise, .inputs = {2, 2}, .least_opset = 7
#define VARIADIC .lower = lower_elementwise, .inputs = {1, ANY_COUNT}, .least_opset = 6
#define WINDOW "auto_pad kernel_shape pads strides dilations "

static const struct onnx_operator operators[] = {
    /* Element by element */
    {.name = "Abs", UNARY, .code = IPUSIM_OP_ABS, .least_opset = 6, .folding = FOLDING_ELEMENTWISE},
    {.name = "Ceil", UNARY, .code = IPUSIM_OP_CEIL, .least_opset = 6, .folding = FOLDING_ELEMENTWISE},
    {.name = "Erf", UNARY, .code = IPUSIM_OP_ERF, .least_opset = 7},
    {.name = "Exp", UNARY, .code = IPUSIM_OP_EXP, .least_opset = 6},
    {.name = "Floor", UNARY, .code = IPUSIM_OP_FLOOR, .least_opset = 6, .folding = FOLDING_ELEMENTWISE},
    {.name = "Log", UNARY, .code = IPUSIM_OP_LOG, .least_opset = 6},
    {.name = "Neg", UNARY, .code = IPUSIM_OP_NEG, .least_opset = 6, .folding = FOLDING_ELEMENTWISE},
    {.name = "Not", UNARY, .code = IPUSIM_OP_NOT, .folding = FOLDING_ELEMENTWISE},
    {.name = "Reciprocal", UNARY, .code = IPUSIM_OP_RECIPROCAL, .least_opset = 6, .folding = FOLDING_ELEMENTWISE},
    {.name = "Relu", UNARY, .code = IPUSIM_OP_RELU, .least_opset = 6, .folding = FOLDING_ELEMENTWISE},
    {.name = "Sigmoid", UNARY, .code = IPUSIM_OP_SIGMOID, .least_opset = 6},
    {.name = "Sqrt", UNARY, .code = IPUSIM_OP_SQRT, .least_opset = 6, .folding = FOLDING_ELEMENTWISE},
    {.name = "Tanh", UNARY, .code = IPUSIM_OP_TANH, .least_opset = 6},
    {.name = "Add", BINARY, .code = IPUSIM_OP_ADD, .folding = FOLDING_ELEMENTWISE},
    {.name = "And", BINARY, .code = IPUSIM_OP_AND, .folding = FOLDING_ELEMENTWISE},
    {.name = "Div", BINARY, .code = IPUSIM_OP_DIV, .folding = FOLDING_ELEMENTWISE},
    {.name = "Equal", BINARY, .code = IPUSIM_OP_EQUAL, .folding = FOLDING_ELEMENTWISE},
    {.name = "Greater", BINARY, .code = IPUSIM_OP_GREATER, .folding = FOLDING_ELEMENTWISE},
    {.name = "GreaterOrEqual", BINARY, .code = IPUSIM_OP_GREATER_EQUAL, .folding = FOLDING_ELEMENTWISE},
    {.name = "Less", BINARY, .code = IPUSIM_OP_LESS, .folding = FOLDING_ELEMENTWISE},
    {.name = "LessOrEqual", BINARY, .code = IPUSIM_OP_LESS_EQUAL, .folding = FOLDING_ELEMENTWISE},
    {.name = "Mul", BINARY, .code = IPUSIM_OP_MUL, .folding = FOLDING_ELEMENTWISE},
    {.name = "Or", BINARY, .code = IPUSIM_OP_OR, .folding = FOLDING_ELEMENTWISE},
    {.name = "Sub", BINARY, .code = IPUSIM_OP_SUB, .folding = FOLDING_ELEMENTWISE},
    {.name = "Max", VARIADIC, .code = IPUSIM_OP_MAX, .folding = FOLDING_ELEMENTWISE},
    {.name = "Min", VARIADIC, .code = IPUSIM_OP_MIN, .folding = FOLDING_ELEMENTWISE},
    {.name = "Sum", VARIADIC, .code = IPUSIM_OP_ADD, .folding = FOLDING_ELEMENTWISE},
    {.name = "Where", .lower = lower_elementwise, .code = IPUSIM_OP_SELECT, .inputs = {3, 3}, .least_opset = 7, .folding = FOLDING_ELEMENTWISE},
    {.name = "Pow", .lower = lower_pow, .code = IPUSIM_OP_POW, .inputs = {2, 2}, .least_opset = 7},
    {.name = "LeakyRelu", .lower = lower_leaky_relu, .inputs = {1, 1}, .least_opset = 6, .attributes = "alpha"},
    {.name = "Clip", .lower = lower_clip, .inputs = {1, 3}, .least_opset = 6, .attributes = "min max"},
    {.name = "Cast", .lower = lower_cast, .code = CODE_CAST, .inputs = {1, 1}, .least_opset = 6, .folding = FOLDING_ELEMENTWISE, .attributes = "to"},

    /* Products, convolution and pooling */
    {.name = "MatMul", .lower = lower_matmul, .inputs = {2, 2}},
    {.name = "Gemm", .lower = lower_gemm, .inputs = {2, 3}, .least_opset = 7, .attributes = "alpha beta transA transB"},
    {.name = "Conv", .lower = lower_conv, .inputs = {2, 3}, .attributes = WINDOW "group"},
    {.name = "MaxPool", .lower = lower_max_pool, .inputs = {1, 1}, .extra_outputs = 1, .attributes = WINDOW "ceil_mode storage_order"},
    {.name = "AveragePool", .lower = lower_average_pool, .inputs = {1, 1}, .attributes = WINDOW "ceil_mode count_include_pad"},
    {.name = "GlobalAveragePool", .lower = lower_global_pool, .code = IPUSIM_REDUCE_MEAN, .inputs = {1, 1}},
    {.name = "GlobalMaxPool", .lower = lower_global_pool, .code = IPUSIM_REDUCE_MAX, .inputs = {1, 1}},

    /* Reductions and normalisations */
    {.name = "ReduceMax", .lower = lower_reduce, .code = IPUSIM_REDUCE_MAX, .inputs = {1, 1}, .attributes = "axes keepdims"},
    {.name = "ReduceMean", .lower = lower_reduce, .code = IPUSIM_REDUCE_MEAN, .inputs = {1, 1}, .attributes = "axes keepdims"},
    {.name = "ReduceMin", .lower = lower_reduce, .code = IPUSIM_REDUCE_MIN, .inputs = {1, 1}, .attributes = "axes keepdims"},
    {.name = "ReduceSum", .lower = lower_reduce, .code = IPUSIM_REDUCE_SUM, .inputs = {1, 2}, .shape_inputs = INPUT(1), .attributes = "axes keepdims noop_with_empty_axes"},
    {.name = "ArgMax", .lower = lower_arg_extreme, .code = IPUSIM_REDUCE_MAX, .inputs = {1, 1}, .attributes = "axis keepdims select_last_index"},
    {.name = "ArgMin", .lower = lower_arg_extreme, .code = IPUSIM_REDUCE_MIN, .inputs = {1, 1}, .attributes = "axis keepdims select_last_index"},
    {.name = "Softmax", .lower = lower_softmax, .inputs = {1, 1}, .attributes = "axis"},
    {.name = "LogSoftmax", .lower = lower_softmax, .code = CODE_LOGARITHM, .inputs = {1, 1}, .attributes = "axis"},
    {.name = "BatchNormalization", .lower = lower_batch_normalization, .inputs = {5, 5}, .extra_outputs = 2, .least_opset = 7, .attributes = "epsilon momentum spatial training_mode"},
    {.name = "LayerNormalization", .lower = lower_layer_normalization, .inputs = {2, 3}, .extra_outputs = 2, .least_opset = 7, .attributes = "axis epsilon stash_type"},

    /* Views and indexing */
    {.name = "Identity", .lower = lower_identity, .inputs = {1, 1}, .folding = FOLDING_VIEW},
    {.name = "Dropout", .lower = lower_dropout, .inputs = {1, 3}, .extra_outputs = 1, .least_opset = 7, .shape_inputs = INPUT(2), .attributes = "ratio seed"},
    {.name = "Reshape", .lower = lower_reshape, .inputs = {2, 2}, .least_opset = 5, .shape_inputs = INPUT(1), .folding = FOLDING_VIEW, .attributes = "allowzero"},
    {.name = "Flatten", .lower = lower_flatten, .inputs = {1, 1}, .folding = FOLDING_VIEW, .attributes = "axis"},
    {.name = "Squeeze", .lower = lower_squeeze, .inputs = {1, 2}, .shape_inputs = INPUT(1), .folding = FOLDING_VIEW, .attributes = "axes"},
    {.name = "Unsqueeze", .lower = lower_unsqueeze, .inputs = {1, 2}, .shape_inputs = INPUT(1), .folding = FOLDING_VIEW, .attributes = "axes"},
    {.name = "Transpose", .lower = lower_transpose, .inputs = {1, 1}, .folding = FOLDING_VIEW, .attributes = "perm"},
    {.name = "Expand", .lower = lower_expand, .inputs = {2, 2}, .least_opset = 7, .shape_inputs = INPUT(1), .folding = FOLDING_VIEW},
    {.name = "Tile", .lower = lower_tile, .inputs = {2, 2}, .least_opset = 6, .shape_inputs = INPUT(1), .folding = FOLDING_VIEW},
    {.name = "Concat", .lower = lower_concat, .inputs = {1, ANY_COUNT}, .least_opset = 4, .folding = FOLDING_VIEW, .attributes = "axis"},
    {.name = "Split", .lower = lower_split, .inputs = {1, 2}, .extra_outputs = ANY_COUNT, .least_opset = 2, .shape_inputs = INPUT(1), .folding = FOLDING_VIEW, .attributes = "axis split"},
    {.name = "Slice", .lower = lower_slice, .inputs = {1, 5}, .shape_inputs = ALL_INPUTS & ~INPUT(0), .folding = FOLDING_VIEW, .attributes = "starts ends axes"},
    {.name = "Gather", .lower = lower_gather, .inputs = {2, 2}, .folding = FOLDING_VIEW, .attributes = "axis"},
    {.name = "Pad", .lower = lower_pad, .inputs = {1, 3}, .least_opset = 2, .shape_inputs = INPUT(1), .folding = FOLDING_VIEW, .attributes = "mode pads value"},

    /* Constants and shapes */
    {.name = "Constant", .lower = lower_constant, .inputs = {0, 0}, .folding = FOLDING_SOURCE, .attributes = "value value_float value_floats value_int value_ints"},
    {.name = "Shape", .lower = lower_shape, .inputs = {1, 1}, .folding = FOLDING_SOURCE, .attributes = "start end"},
    {.name = "Size", .lower = lower_size, .inputs = {1, 1}, .folding = FOLDING_SOURCE},
    {.name = "Range", .lower = lower_range, .inputs = {3, 3}, .least_opset = 7, .shape_inputs = ALL_INPUTS, .folding = FOLDING_SOURCE},
    {.name = "ConstantOfShape", .lower = lower_constant_of_shape, .inputs = {1, 1}, .least_opset = 7, .shape_inputs = ALL_INPUTS, .folding = FOLDING_VIEW, .attributes = "value"},
};

const struct onnx_operator *onnx_operator_of(const Onnx__NodeProto *node) {
    for (size_t i = 0; is_default_domain(node->domain) && i < COUNT_OF(operators); i++)
        if (strcmp(operators[i].name, text_or_empty(node->op_type)) == 0)
            return &operators[i];
    return NULL;
}
