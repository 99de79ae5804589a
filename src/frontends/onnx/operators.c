/* The operators that a model may use. docs/onnx.md lists them from ONNX's own tests. */
#include "src/frontends/onnx/lowering.h"

enum { SECOND = 1 << 1, ALL_BUT_FIRST = 0xfe, ALL = 0xff };

#define UNARY(name, code, opset, folding)                                                          \
    { name, lower_elementwise, code, 1, 1, 1, opset, 0, folding, "" }
#define BINARY(name, code)                                                                         \
    { name, lower_elementwise, code, 2, 2, 1, 7, 0, FOLDING_ELEMENTWISE, "" }
#define VARIADIC(name, code)                                                                       \
    { name, lower_elementwise, code, 1, ANY_COUNT, 1, 6, 0, FOLDING_ELEMENTWISE, "" }
#define REDUCTION(name, code)                                                                      \
    { name, lower_reduce, code, 1, 1, 1, 1, 0, FOLDING_NONE, "axes keepdims" }
#define WINDOW "auto_pad kernel_shape pads strides dilations "

static const struct onnx_operator operators[] = {
    UNARY("Abs", IPUSIM_OP_ABS, 6, FOLDING_ELEMENTWISE),
    UNARY("Ceil", IPUSIM_OP_CEIL, 6, FOLDING_ELEMENTWISE),
    UNARY("Erf", IPUSIM_OP_ERF, 7, FOLDING_NONE),
    UNARY("Exp", IPUSIM_OP_EXP, 6, FOLDING_NONE),
    UNARY("Floor", IPUSIM_OP_FLOOR, 6, FOLDING_ELEMENTWISE),
    UNARY("Log", IPUSIM_OP_LOG, 6, FOLDING_NONE),
    UNARY("Neg", IPUSIM_OP_NEG, 6, FOLDING_ELEMENTWISE),
    UNARY("Not", IPUSIM_OP_NOT, 1, FOLDING_ELEMENTWISE),
    UNARY("Reciprocal", IPUSIM_OP_RECIPROCAL, 6, FOLDING_ELEMENTWISE),
    UNARY("Relu", IPUSIM_OP_RELU, 6, FOLDING_ELEMENTWISE),
    UNARY("Sigmoid", IPUSIM_OP_SIGMOID, 6, FOLDING_NONE),
    UNARY("Sqrt", IPUSIM_OP_SQRT, 6, FOLDING_ELEMENTWISE),
    UNARY("Tanh", IPUSIM_OP_TANH, 6, FOLDING_NONE),
    BINARY("Add", IPUSIM_OP_ADD),
    BINARY("And", IPUSIM_OP_AND),
    BINARY("Div", IPUSIM_OP_DIV),
    BINARY("Equal", IPUSIM_OP_EQUAL),
    BINARY("Greater", IPUSIM_OP_GREATER),
    BINARY("GreaterOrEqual", IPUSIM_OP_GREATER_EQUAL),
    BINARY("Less", IPUSIM_OP_LESS),
    BINARY("LessOrEqual", IPUSIM_OP_LESS_EQUAL),
    BINARY("Mul", IPUSIM_OP_MUL),
    BINARY("Or", IPUSIM_OP_OR),
    BINARY("Sub", IPUSIM_OP_SUB),
    VARIADIC("Max", IPUSIM_OP_MAX),
    VARIADIC("Min", IPUSIM_OP_MIN),
    VARIADIC("Sum", IPUSIM_OP_ADD),
    {"Where", lower_elementwise, IPUSIM_OP_SELECT, 3, 3, 1, 7, 0, FOLDING_ELEMENTWISE, ""},
    {"Pow", lower_pow, IPUSIM_OP_POW, 2, 2, 1, 7, 0, FOLDING_NONE, ""},
    {"LeakyRelu", lower_leaky_relu, 0, 1, 1, 1, 6, 0, FOLDING_NONE, "alpha"},
    {"Clip", lower_clip, 0, 1, 3, 1, 6, 0, FOLDING_NONE, "min max"},
    {"Cast", lower_cast, CODE_CAST, 1, 1, 1, 6, 0, FOLDING_ELEMENTWISE, "to"},

    {"MatMul", lower_matmul, 0, 2, 2, 1, 1, 0, FOLDING_NONE, ""},
    {"Gemm", lower_gemm, 0, 2, 3, 1, 7, 0, FOLDING_NONE, "alpha beta transA transB"},
    {"Conv", lower_conv, 0, 2, 3, 1, 1, 0, FOLDING_NONE, WINDOW "group"},
    {"MaxPool", lower_max_pool, 0, 1, 1, 2, 1, 0, FOLDING_NONE, WINDOW "ceil_mode storage_order"},
    {"AveragePool", lower_average_pool, 0, 1, 1, 1, 1, 0, FOLDING_NONE,
     WINDOW "ceil_mode count_include_pad"},
    {"GlobalAveragePool", lower_global_pool, IPUSIM_REDUCE_MEAN, 1, 1, 1, 1, 0, FOLDING_NONE, ""},
    {"GlobalMaxPool", lower_global_pool, IPUSIM_REDUCE_MAX, 1, 1, 1, 1, 0, FOLDING_NONE, ""},

    REDUCTION("ReduceMax", IPUSIM_REDUCE_MAX),
    REDUCTION("ReduceMean", IPUSIM_REDUCE_MEAN),
    REDUCTION("ReduceMin", IPUSIM_REDUCE_MIN),
    {"ReduceSum", lower_reduce, IPUSIM_REDUCE_SUM, 1, 2, 1, 1, SECOND, FOLDING_NONE,
     "axes keepdims noop_with_empty_axes"},
    {"ArgMax", lower_arg_extreme, IPUSIM_REDUCE_MAX, 1, 1, 1, 1, 0, FOLDING_NONE,
     "axis keepdims select_last_index"},
    {"ArgMin", lower_arg_extreme, IPUSIM_REDUCE_MIN, 1, 1, 1, 1, 0, FOLDING_NONE,
     "axis keepdims select_last_index"},
    {"Softmax", lower_softmax, false, 1, 1, 1, 1, 0, FOLDING_NONE, "axis"},
    {"LogSoftmax", lower_softmax, true, 1, 1, 1, 1, 0, FOLDING_NONE, "axis"},
    {"BatchNormalization", lower_batch_normalization, 0, 5, 5, 3, 7, 0, FOLDING_NONE,
     "epsilon momentum spatial training_mode"},
    {"LayerNormalization", lower_layer_normalization, 0, 2, 3, 3, 7, 0, FOLDING_NONE,
     "axis epsilon stash_type"},

    {"Identity", lower_identity, 0, 1, 1, 1, 1, 0, FOLDING_VIEW, ""},
    {"Dropout", lower_dropout, 0, 1, 3, 2, 7, 1 << 2, FOLDING_NONE, "ratio seed"},
    {"Reshape", lower_reshape, 0, 2, 2, 1, 5, SECOND, FOLDING_VIEW, "allowzero"},
    {"Flatten", lower_flatten, 0, 1, 1, 1, 1, 0, FOLDING_VIEW, "axis"},
    {"Squeeze", lower_squeeze, 0, 1, 2, 1, 1, SECOND, FOLDING_VIEW, "axes"},
    {"Unsqueeze", lower_unsqueeze, 0, 1, 2, 1, 1, SECOND, FOLDING_VIEW, "axes"},
    {"Transpose", lower_transpose, 0, 1, 1, 1, 1, 0, FOLDING_VIEW, "perm"},
    {"Expand", lower_expand, 0, 2, 2, 1, 7, SECOND, FOLDING_VIEW, ""},
    {"Tile", lower_tile, 0, 2, 2, 1, 6, SECOND, FOLDING_VIEW, ""},
    {"Concat", lower_concat, 0, 1, ANY_COUNT, 1, 4, 0, FOLDING_VIEW, "axis"},
    {"Split", lower_split, 0, 1, 2, ANY_COUNT, 2, SECOND, FOLDING_VIEW, "axis split"},
    {"Slice", lower_slice, 0, 1, 5, 1, 1, ALL_BUT_FIRST, FOLDING_VIEW, "starts ends axes"},
    {"Gather", lower_gather, 0, 2, 2, 1, 1, 0, FOLDING_VIEW, "axis"},
    {"Pad", lower_pad, 0, 1, 3, 1, 2, SECOND, FOLDING_VIEW, "mode pads value"},

    {"Constant", lower_constant, 0, 0, 0, 1, 1, 0, FOLDING_SOURCE,
     "value value_float value_floats value_int value_ints"},
    {"Shape", lower_shape, 0, 1, 1, 1, 1, 0, FOLDING_SOURCE, "start end"},
    {"Size", lower_size, 0, 1, 1, 1, 1, 0, FOLDING_SOURCE, ""},
    {"Range", lower_range, 0, 3, 3, 1, 7, ALL, FOLDING_SOURCE, ""},
    {"ConstantOfShape", lower_constant_of_shape, 0, 1, 1, 1, 7, ALL, FOLDING_VIEW, "value"},
};

const struct onnx_operator *onnx_operator_of(const Onnx__NodeProto *node) {
    for (size_t i = 0; is_default_domain(node->domain) && i < COUNT_OF(operators); i++)
        if (strcmp(operators[i].name, text_or_empty(node->op_type)) == 0)
            return &operators[i];
    return NULL;
}
