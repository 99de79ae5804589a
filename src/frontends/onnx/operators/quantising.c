/* Quantising, and products of quantised integers. */
#include "src/frontends/onnx/operators/shared.h"

/* A scale or a zero point, in a shape that broadcasts to the first input. */
static const struct tensor *parameter(struct onnx_node *node, size_t input) {
    const struct shape *shape = &node->inputs[0]->shape;
    const struct tensor *given = input_tensor(node, input);
    unsigned axis = 0;
    if (!given || given->elements == 1)
        return tensor_reshape(given, 0, NULL);
    if (!node_axis(node, attribute_integer(node, "axis", 1), shape->rank, &axis))
        return NULL;
    if (!attribute_integer(node, "block_size", 0))
        return node_check_shape(node, input, SIZES(shape->sizes[axis]))
                   ? along_axis(given, shape->rank, axis)
                   : NULL;
    uint64_t block = attribute_count(node, "block_size", 0);
    struct shape blocks = *shape;
    blocks.sizes[axis] = divide_up(shape->sizes[axis], block);
    if (!node_check_shape(node, input, blocks) || !(given = with_axis(around_axis(given, axis), 2)))
        return NULL;
    given = tensor_broadcast(given, 4,
                             SIZES(given->shape[0], given->shape[1], block, given->shape[3]).sizes);
    blocks.sizes[axis] *= block;
    return tensor_slice(with_shape(given, blocks), axis, 0, shape->sizes[axis]);
}

static const struct expr *decoded(struct onnx_node *node, size_t input) {
    const struct onnx_value *value = node_input(node, input);
    if (!value)
        return expr_constant(node->graph, 0);
    return format_decode(value->format, expr_tensor(parameter(node, input)));
}

static bool is_real_format(int32_t format) {
    return (format >= FORMAT_BFLOAT16 && format <= FORMAT_E5M2FNUZ) || format == FORMAT_E2M1 ||
           format == FORMAT_E8M0;
}

/* Rounds, shifts and saturates a float. */
static const struct expr *to_integers(const struct expr *x, const struct expr *zero,
                                      ipusim_type type, unsigned bits) {
    if (!x)
        return NULL;
    double least = type_is_signed(type) ? -ldexp(1, (int)bits - 1) : 0;
    return expr_cast(FORMULA("clip(round(a) + float32(b), c, d)", x, zero,
                             expr_constant(x->graph, least),
                             expr_constant(x->graph, least + ldexp(1, (int)bits) - 1)),
                     type);
}

static void lower_quantize(struct onnx_node *node) {
    enum { ELEMENT_UINT8 = 2, ELEMENT_HALF = 10 };
    const struct onnx_value *zero = node_input(node, 2);
    int64_t element = attribute_integer(node, "output_dtype", 0);
    element = element ? element : ELEMENT_UINT8;
    ipusim_type dtype = zero ? zero->dtype : dtype_from_onnx(element);
    int32_t format = zero ? zero->format : format_from_onnx(element);
    if (dtype == TYPE_NONE || type_is_floating(dtype) || type_size(dtype) > 2)
        node_fail(node, "the type of its result is not supported");
    const struct expr *x = format_decode(node->inputs[0]->format, input_expr(node, 0));
    x = FORMULA("float32(a) / float32(b)", x, decoded(node, 1));
    int64_t precision = attribute_integer(node, "precision", 0);
    if (precision ? precision == ELEMENT_HALF : node->inputs[1]->dtype == IPUSIM_HALF)
        x = expr_cast(expr_convert(x, IPUSIM_HALF), IPUSIM_FLOAT);
    if (!is_real_format(format))
        x = to_integers(x, decoded(node, 2), dtype,
                        format ? onnx_type_bits(format) : 8 * type_size(dtype));
    else
        x = format_encode(node, format, zero ? FORMULA("a + b", x, decoded(node, 2)) : x);
    node->fused_size += 8;
    node_give_expr(node, x, dtype, "quantise");
    if (node_wants(node, 0))
        node->outputs[0]->format = format;
}

/* A C600 multiplies FP8 codes as they are, if they have one known scale and no zero point. */
static void note_fp8(struct onnx_node *node) {
    const struct onnx_value *scale = node->inputs[1], *zero = node_input(node, 2);
    int32_t format = node->inputs[0]->format;
    if (format < FORMAT_E4M3FN || format > FORMAT_E5M2FNUZ ||
        graph_target(node->graph)->arch != ISA_IPU21 || node->lowering->options.differentiable ||
        !node_wants(node, 0) || !scale->data || scale->format || value_elements(scale) != 1 ||
        (zero && (!zero->data || value_elements(zero) != 1 || *(const uint8_t *)zero->data)))
        return;
    node->outputs[0]->quantised =
        (struct quantised){node->inputs[0], array_element(scale->dtype, scale->data, 0)};
}

static void lower_dequantize(struct onnx_node *node) {
    const struct onnx_value *codes = node->inputs[0], *scale = node->inputs[1];
    int64_t element = attribute_integer(node, "output_dtype", 0);
    ipusim_type dtype = element ? dtype_from_onnx(element) : scale->dtype;
    if (dtype != IPUSIM_FLOAT && dtype != IPUSIM_HALF)
        node_fail(node, "a result other than float32 or float16 is not supported");
    const struct expr *x = format_decode(codes->format, input_expr(node, 0));
    const char *formula = is_real_format(codes->format)
                              ? "(a - float32(b)) * float32(c)"
                              : "float32(int32(a) - int32(b)) * float32(c)";
    x = FORMULA(formula, x, decoded(node, 2), decoded(node, 1));
    note_fp8(node);
    node->fused_size += 8;
    node_give_expr(node, expr_convert(x, node_tile_type(node, dtype)), dtype, "dequantise");
}

static void lower_dynamic_quantize(struct onnx_node *node) {
    const struct tensor *x = input_in_float(node, 0), *flat = tensor_flatten(x);
    const struct tensor *least = op_reduce(node->steps, IPUSIM_REDUCE_MIN, flat, 1, false, NULL);
    const struct tensor *most = op_reduce(node->steps, IPUSIM_REDUCE_MAX, flat, 1, false, NULL);
    const struct tensor *scale =
        MAP(node, "r = max(b, 0) - min(a, 0); select(r == 0, 1, r) / 255", least, most);
    const struct tensor *zero =
        MAP(node, "uint8(round(clip(-min(a, 0) / b, 0, 255)))", least, scale);
    const struct expr *scaled = FORMULA("a / b", expr_tensor(x), expr_tensor(scale));
    node_give_expr(node, to_integers(scaled, expr_tensor(zero), IPUSIM_UINT8, 8), IPUSIM_UINT8,
                   "quantise");
    node_give(node, 1, scale, IPUSIM_FLOAT);
    node_give(node, 2, zero, IPUSIM_UINT8);
}

/* ---- Products of bytes ---- */

/* A parameter of one element, or one for each entry of this axis of a tensor of this rank. */
static const struct tensor *per_axis(struct onnx_node *node, size_t input, unsigned rank,
                                     unsigned axis) {
    const struct tensor *given = input_tensor(node, input);
    if (given && given->elements == 1)
        return tensor_reshape(given, 0, NULL);
    return given && given->rank == 1 ? along_axis(given, rank, axis) : given;
}

/* The bytes less their zero point, as floats. */
static const struct tensor *centred(struct onnx_node *node, size_t input, size_t zero,
                                    unsigned axis) {
    const struct onnx_value *bytes = node->inputs[input];
    if (bytes->dtype != IPUSIM_INT8 && bytes->dtype != IPUSIM_UINT8)
        return node_fail(node, "'%s' is %s, which is not supported here", bytes->name,
                         value_type_name(bytes));
    if (!node_input(node, zero))
        return input_in_float(node, input);
    return MAP(node, "float32(a) - float32(b)", input_tensor(node, input),
               per_axis(node, zero, bytes->shape.rank, axis));
}

/* As int32. The AMP has no integers, but a float holds the sum of 256 products of bytes exactly. */
static const struct tensor *exact_product(struct onnx_node *node, const struct tensor *a,
                                          const struct tensor *b) {
    enum { EXACT_DEPTH = 256 };
    if (!a || !b)
        return NULL;
    uint64_t depth = a->shape[a->rank - 1], begin = 0;
    if (b->shape[b->rank - 2] != depth)
        return node_fail(node, "it cannot multiply %s by %s", graph_shape_text(a),
                         graph_shape_text(b));
    const struct tensor *total = NULL;
    do {
        uint64_t end = min_u64(begin + EXACT_DEPTH, depth);
        const struct tensor *part =
            nn_product(node->steps, tensor_slice(a, a->rank - 1, begin, end),
                       tensor_slice(b, b->rank - 2, begin, end), false, node->name);
        total = begin ? MAP(node, "int32(a) + b", part, total) : MAP(node, "int32(a)", part);
        begin = end;
    } while (total && begin < depth);
    return total;
}

/* Where the operators have their operands and zero points. A scale comes before its zero point. */
struct byte_inputs {
    size_t right, left_zero, right_zero;
};

static struct byte_inputs byte_inputs_of(const struct onnx_node *node) {
    return node->op->inputs.least == 2 ? (struct byte_inputs){1, 2, 3}
                                       : (struct byte_inputs){3, 2, 5};
}

static void give_product(struct onnx_node *node, const struct tensor *sums, unsigned left_axis,
                         unsigned right_axis) {
    if (!sums || node->op->inputs.least == 2) {
        node_give(node, 0, sums, IPUSIM_INT32);
        return;
    }
    ipusim_type dtype = node->inputs[7]->dtype;
    if (type_size(dtype) != 1)
        node_fail(node, "the type of its result is not supported");
    const struct tensor *factor =
        MAP(node, "float32(a) * float32(b) / float32(c)", per_axis(node, 1, sums->rank, left_axis),
            per_axis(node, 4, sums->rank, right_axis), per_axis(node, 6, sums->rank, left_axis));
    const struct expr *scaled = FORMULA("a * b", as_float(sums), expr_tensor(factor));
    node_give_expr(
        node, to_integers(scaled, expr_tensor(per_axis(node, 7, sums->rank, left_axis)), dtype, 8),
        dtype, "quantise");
}

static void lower_byte_matmul(struct onnx_node *node) {
    if (node_input(node, 7) && node->inputs[7]->dtype == IPUSIM_INT8)
        node_fail(node,
                  "an int8 result is not supported: ONNX's text saturates it, but its tests wrap");
    struct byte_inputs at = byte_inputs_of(node);
    if (!node_check_rank(node, 0, 2, TENSOR_MAX_RANK) ||
        !node_check_rank(node, at.right, 2, TENSOR_MAX_RANK))
        return;
    const struct tensor *a = centred(node, 0, at.left_zero, node->inputs[0]->shape.rank - 2);
    const struct tensor *b =
        centred(node, at.right, at.right_zero, node->inputs[at.right]->shape.rank - 1);
    const struct tensor *sums = exact_product(node, a, b);
    if (sums)
        give_product(node, sums, sums->rank - 2, sums->rank - 1);
}

static void lower_byte_conv(struct onnx_node *node) {
    enum { BIAS = 8 };
    struct byte_inputs at = byte_inputs_of(node);
    const struct shape *filters = &node->inputs[at.right]->shape;
    const struct tensor *x =
        check_convolution(node, at.right, BIAS) ? centred(node, 0, at.left_zero, 1) : NULL;
    struct window window;
    if (!window_read(node, x, filters->sizes + 2, &window))
        return;
    const struct tensor *patches = window_patches(node->steps, &window, x, 0);
    const struct tensor *weights = centred(node, at.right, at.right_zero, 0);
    if (!patches)
        return;
    uint64_t groups = attribute_count(node, "group", 1), positions = patches->shape[0];
    uint64_t depth = shape_product(filters, 1, filters->rank);
    patches = SHUFFLED(RESHAPED(patches, positions, patches->shape[1], groups, filters->sizes[1]),
                       2, 0, 1, 3);
    weights = tensor_shuffle(weights, channels_last_order(filters->rank).axes);
    const struct tensor *sums = exact_product(
        node, RESHAPED(patches, groups, positions, depth),
        tensor_transpose(RESHAPED(weights, groups, filters->sizes[0] / groups, depth)));
    sums = window_result(&window, SHUFFLED(sums, 1, 0, 2), x->shape[0], filters->sizes[0]);
    if (node_input(node, BIAS))
        sums = MAP(node, "a + b", sums, along_axis(input_tensor(node, BIAS), x->rank, 1));
    give_product(node, sums, 1, 1);
}

enum { CODED = FUSES | TAKES_FORMATS | FLOAT_PARAMETERS, BYTES = QUANTISES | FLOAT_PARAMETERS };

const struct onnx_operator quantising_operators[] = {
    {"QuantizeLinear", lower_quantize, .inputs = {2, 3}, .traits = CODED | QUANTISES,
     .attributes = "axis block_size output_dtype precision saturate"},
    {"DequantizeLinear", lower_dequantize, .inputs = {2, 3},
     .traits = CODED | CHANGES_TYPE | MAKES_INFINITY, .attributes = "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", lower_dynamic_quantize, .inputs = {1, 1}, .extra_outputs = 2,
     .traits = NEEDS_FLOATS | QUANTISES},
    {"MatMulInteger", lower_byte_matmul, .inputs = {2, 4}, .traits = BYTES},
    {"QLinearMatMul", lower_byte_matmul, .inputs = {8, 8}, .traits = BYTES},
    {"ConvInteger", lower_byte_conv, .inputs = {2, 4}, .traits = BYTES,
     .attributes = WINDOW "group"},
    {"QLinearConv", lower_byte_conv, .inputs = {8, 9}, .traits = BYTES,
     .attributes = WINDOW "group"},
    {0}};
