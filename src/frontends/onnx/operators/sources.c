/* Operators whose results are known at compile time, whatever the tiles compute. */
#include "src/frontends/onnx/operators/shared.h"

static void lower_constant(struct onnx_node *node) {
    if (node->source->attribute_count != 1) {
        node_fail(node, "it needs exactly one attribute");
        return;
    }
    const struct attribute *given = &node->source->attributes[0];
    bool is_list = given->kind == ATTRIBUTE_FLOATS || given->kind == ATTRIBUTE_INTEGERS;
    struct onnx_array array = {.type.shape = {is_list, {given->count}}, .data = ""};
    if (given->kind == ATTRIBUTE_TENSOR) {
        array = *given->tensor;
    } else if (given->kind == ATTRIBUTE_FLOAT || given->kind == ATTRIBUTE_FLOATS) {
        array.type.dtype = IPUSIM_FLOAT;
        array.data = given->count ? given->floats : array.data;
    } else if (given->kind == ATTRIBUTE_INTEGER || given->kind == ATTRIBUTE_INTEGERS) {
        array.type.dtype = IPUSIM_INT64;
        array.data = given->count ? given->integers : array.data;
    } else {
        node_fail(node, "the attribute '%s' holds no numbers", given->name);
    }
    if (graph_ok(node->graph) && node_wants(node, 0))
        value_take_array(node->graph, node->outputs[0], &array);
}

static unsigned clamp_axis(int64_t axis, unsigned rank) {
    axis += axis < 0 ? rank : 0;
    return axis < 0 ? 0 : (unsigned)min_u64((uint64_t)axis, rank);
}

static void lower_shape(struct onnx_node *node) {
    const struct shape *shape = &node->inputs[0]->shape;
    unsigned start = clamp_axis(attribute_integer(node, "start", 0), shape->rank);
    unsigned end = clamp_axis(attribute_integer(node, "end", shape->rank), shape->rank);
    int64_t *sizes =
        give_known(node, 0, IPUSIM_INT64, (struct shape){1, {end > start ? end - start : 0}});
    for (unsigned axis = start; sizes && axis < end; axis++)
        sizes[axis - start] = (int64_t)shape->sizes[axis];
}

static void lower_size(struct onnx_node *node) {
    int64_t *size = give_known(node, 0, IPUSIM_INT64, (struct shape){0});
    if (size)
        *size = (int64_t)value_elements(node->inputs[0]);
}

/* The start, the limit and the step. */
enum { RANGE_INPUTS = 3 };

static void *give_range(struct onnx_node *node, bool is_finite, uint64_t count) {
    if (!is_finite)
        return node_fail(node, "it needs three scalars that give a finite range");
    return give_known(node, 0, node->inputs[0]->dtype, (struct shape){1, {count}});
}

static void integer_range(struct onnx_node *node, ipusim_type dtype) {
    exact_integer start = array_exact(dtype, node->inputs[0]->data, 0);
    exact_integer limit = array_exact(dtype, node->inputs[1]->data, 0);
    exact_integer step = array_exact(dtype, node->inputs[2]->data, 0);
    exact_integer count = step ? (limit - start + step - (step > 0 ? 1 : -1)) / step : 0;
    void *data = give_range(node, step && count <= INT32_MAX, count > 0 ? (uint64_t)count : 0);
    for (uint64_t i = 0; data && i < count; i++)
        array_store_exact(dtype, data, i, start + i * step);
}

static void real_range(struct onnx_node *node, ipusim_type dtype) {
    double start = array_element(dtype, node->inputs[0]->data, 0);
    double limit = array_element(dtype, node->inputs[1]->data, 0);
    double step = array_element(dtype, node->inputs[2]->data, 0);
    double count = ceil((limit - start) / step);
    bool is_finite = isfinite(count) && count <= INT32_MAX;
    void *data = give_range(node, is_finite, is_finite && count > 0 ? (uint64_t)count : 0);
    for (uint64_t i = 0; data && (double)i < count; i++)
        array_store(dtype, data, i, start + (double)i * step);
}

static void lower_range(struct onnx_node *node) {
    bool are_scalars = node_check_same_type(node, 0, RANGE_INPUTS);
    for (size_t i = 0; i < RANGE_INPUTS; i++)
        are_scalars &= value_elements(node->inputs[i]) == 1;
    ipusim_type dtype = node->inputs[0]->dtype;
    if (!are_scalars)
        give_range(node, false, 0);
    else if (type_is_floating(dtype))
        real_range(node, dtype);
    else
        integer_range(node, dtype);
}

static void lower_eye_like(struct onnx_node *node) {
    const struct onnx_value *like = node->inputs[0];
    int64_t element = attribute_integer(node, "dtype", 0), offset = attribute_integer(node, "k", 0);
    if (element ? format_from_onnx(element) : like->format)
        node_fail(node, "its type is not supported");
    if (!node_check_rank(node, 0, 2, 2))
        return;
    ipusim_type dtype = element ? dtype_from_onnx(element) : like->dtype;
    void *data = give_known(node, 0, dtype, like->shape);
    for (uint64_t row = 0; data && row < like->shape.sizes[0]; row++) {
        uint64_t column = row + (uint64_t)offset;
        if (column < like->shape.sizes[1])
            array_store(dtype, data, row * like->shape.sizes[1] + column, 1);
    }
}

/* Its result's shape depends on the elements, so they must be known. */
static void lower_non_zero(struct onnx_node *node) {
    const struct onnx_value *x = node->inputs[0];
    uint64_t elements = value_elements(x), count = 0, found = 0;
    for (uint64_t i = 0; i < elements; i++)
        count += array_element(x->dtype, x->data, i) != 0;
    int64_t *places = give_known(node, 0, IPUSIM_INT64, SIZES(x->shape.rank, count));
    for (uint64_t i = 0; places && i < elements; i++) {
        if (array_element(x->dtype, x->data, i) == 0)
            continue;
        uint64_t rest = i;
        for (unsigned axis = x->shape.rank; axis-- > 0; rest /= x->shape.sizes[axis])
            places[axis * count + found] = (int64_t)(rest % x->shape.sizes[axis]);
        found++;
    }
}

#define SOURCE .folding = FOLDING_SOURCE

const struct onnx_operator source_operators[] = {
    {"Constant", lower_constant, SOURCE,
     .attributes = "value value_float value_floats value_int value_ints"},
    {"Shape", lower_shape, SOURCE, .inputs = {1, 1}, .type_inputs = INPUT(0),
     .attributes = "start end"},
    {"Size", lower_size, SOURCE, .inputs = {1, 1}, .type_inputs = INPUT(0)},
    {"Range", lower_range, SOURCE, .inputs = {3, 3}, .least_opset = 7, .shape_inputs = ALL_INPUTS},
    {"EyeLike", lower_eye_like, SOURCE, .inputs = {1, 1}, .type_inputs = INPUT(0),
     .attributes = "dtype k"},
    {"NonZero", lower_non_zero, SOURCE, .inputs = {1, 1}, .shape_inputs = ALL_INPUTS},
    {0}};
