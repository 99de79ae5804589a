/* A node's attributes, inputs and outputs. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

enum { MOST_SHAPE_INTEGERS = 1 << 20 };

bool node_is(const struct onnx_node *node, const char *operator_name) {
    return strcmp(node->op->name, operator_name) == 0;
}

bool node_is_cast(const struct onnx_node *node) {
    return node_is(node, "Cast") || node_is(node, "CastLike");
}

const struct attribute *attribute_find(const struct onnx_node *node, const char *name) {
    return network_attribute(node->source, name);
}

const struct attribute *attribute_of_kind(struct onnx_node *node, const char *name,
                                          enum attribute_kind kind) {
    static const char *const kinds[] = {[ATTRIBUTE_FLOAT] = "a float",
                                        [ATTRIBUTE_INTEGER] = "an integer",
                                        [ATTRIBUTE_TEXT] = "a string",
                                        [ATTRIBUTE_TENSOR] = "a tensor",
                                        [ATTRIBUTE_GRAPH] = "a graph",
                                        [ATTRIBUTE_FLOATS] = "a list of floats",
                                        [ATTRIBUTE_INTEGERS] = "a list of integers",
                                        [ATTRIBUTE_TEXTS] = "a list of strings"};
    const struct attribute *attribute = attribute_find(node, name);
    if (attribute && attribute->kind != kind)
        return node_fail(node, "the attribute '%s' is not %s", name, kinds[kind]);
    return attribute;
}

int64_t attribute_integer(struct onnx_node *node, const char *name, int64_t absent) {
    const struct attribute *attribute = attribute_of_kind(node, name, ATTRIBUTE_INTEGER);
    return attribute ? attribute->integers[0] : absent;
}

uint64_t attribute_count(struct onnx_node *node, const char *name, uint64_t absent) {
    int64_t count = attribute_integer(node, name, (int64_t)absent);
    if (count >= 1 && count <= INT32_MAX)
        return (uint64_t)count;
    if (attribute_find(node, name))
        node_fail(node, "the attribute '%s' is %" PRId64 ", which is out of range", name, count);
    else
        node_fail(node, "the attribute '%s' is missing", name);
    return 1;
}

double attribute_float(struct onnx_node *node, const char *name, double absent) {
    const struct attribute *attribute = attribute_of_kind(node, name, ATTRIBUTE_FLOAT);
    return attribute ? attribute->floats[0] : absent;
}

unsigned attribute_choice(struct onnx_node *node, const char *name, const char *const *choices) {
    const struct attribute *attribute = attribute_of_kind(node, name, ATTRIBUTE_TEXT);
    if (!attribute || !*attribute->texts[0])
        return 0;
    for (unsigned i = 0; choices[i]; i++)
        if (strcmp(choices[i], attribute->texts[0]) == 0)
            return i;
    node_fail(node, "the %s '%.40s' is not supported", name, attribute->texts[0]);
    return 0;
}

struct integers attribute_integers(struct onnx_node *node, const char *name) {
    static const int64_t none[1];
    const struct attribute *attribute = attribute_of_kind(node, name, ATTRIBUTE_INTEGERS);
    if (!attribute)
        return (struct integers){0};
    return (struct integers){attribute->count ? attribute->integers : none, attribute->count};
}

int64_t node_integer(struct onnx_node *node, size_t input, int64_t absent) {
    const struct onnx_value *value = node_input(node, input);
    if (!value)
        return absent;
    if (value_elements(value) == 1)
        return array_integer(value->dtype, value->data, 0);
    node_fail(node, "the input '%s' is not a scalar", value->name);
    return absent;
}

struct integers node_integers(struct onnx_node *node, size_t input, const char *name) {
    const struct onnx_value *value = node_input(node, input);
    if (!value)
        return name ? attribute_integers(node, name) : (struct integers){0};
    uint64_t count = value_elements(value);
    if (type_is_floating(value->dtype) || count > MOST_SHAPE_INTEGERS)
        node_fail(node, "the input '%s' is not a short list of integers", value->name);
    int64_t *items = graph_allocate(node->graph, count + 1, sizeof *items);
    for (uint64_t i = 0; items && i < count; i++)
        items[i] = array_integer(value->dtype, value->data, i);
    return (struct integers){items, items ? count : 0};
}

bool node_shape(struct onnx_node *node, size_t input, struct shape *shape) {
    struct integers sizes = node_integers(node, input, NULL);
    if (sizes.count > TENSOR_MAX_RANK)
        return node_fail(node, "the result would have more than %d axes", TENSOR_MAX_RANK);
    for (shape->rank = 0; shape->rank < sizes.count; shape->rank++) {
        int64_t size = sizes.items[shape->rank];
        if (size < 0 || size > INT32_MAX)
            return node_fail(node, "'%s' holds %" PRId64 ", which is not a size",
                             node->inputs[input]->name, size);
        shape->sizes[shape->rank] = (uint64_t)size;
    }
    return graph_ok(node->graph);
}

bool node_axis(struct onnx_node *node, int64_t axis, unsigned rank, unsigned *result) {
    if (axis < -(int64_t)rank || axis >= rank)
        return node_fail(node, "a tensor of rank %u has no axis %" PRId64, rank, axis);
    *result = (unsigned)(axis < 0 ? axis + rank : axis);
    return graph_ok(node->graph);
}

bool node_axes(struct onnx_node *node, struct integers axes, unsigned rank, uint32_t *mask) {
    *mask = 0;
    for (size_t i = 0; i < axes.count; i++) {
        unsigned axis = 0;
        if (!node_axis(node, axes.items[i], rank, &axis))
            return false;
        if (*mask >> axis & 1)
            return node_fail(node, "axis %u is listed twice", axis);
        *mask |= 1U << axis;
    }
    return graph_ok(node->graph);
}

struct onnx_value *node_input(const struct onnx_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

const struct tensor *input_tensor(struct onnx_node *node, size_t index) {
    return graph_ok(node->graph) ? value_tensor(node->lowering, node_input(node, index), NULL)
                                 : NULL;
}

bool node_check_same_type(struct onnx_node *node, size_t first, size_t end) {
    const struct onnx_value *model = node->inputs[first];
    for (size_t i = first + 1; i < min_u64(end, node->input_count); i++) {
        const struct onnx_value *other = node->inputs[i];
        if (other && (other->dtype != model->dtype || other->format != model->format))
            return node_fail(node, "'%s' is %s, but '%s' is %s", model->name,
                             value_type_name(model), other->name, value_type_name(other));
    }
    return true;
}

bool node_check_floating(struct onnx_node *node, size_t index) {
    const struct onnx_value *value = node->inputs[index];
    return type_is_floating(value->dtype) ||
           graph_fail(node->graph, "unsupported_type",
                      "'%s' is %s, which is not supported here: it must be float32 or float16",
                      value->name, value_type_name(value));
}

ipusim_type node_tile_type(const struct onnx_node *node, ipusim_type dtype) {
    return tile_type(node->lowering->options.half && node->precision == PRECISION_HALF, dtype);
}

bool node_wants(const struct onnx_node *node, size_t output) {
    return output < node->output_count && node->outputs[output];
}

bool node_describe(struct onnx_node *node, size_t output, const struct shape *shape,
                   ipusim_type type, ipusim_type dtype) {
    struct onnx_value *value = node->outputs[output];
    value->dtype = dtype;
    value->shape = *shape;
    for (unsigned axis = 0; axis < shape->rank; axis++)
        if (shape->sizes[axis] > INT32_MAX)
            node_fail(node, "axis %u of '%s' would be too long", axis, value->name);
    return check_room(node->graph, "the tensor", value->name,
                      min_u64(shape_elements(shape), INT64_MAX / 8) * type_size(type));
}

void node_give(struct onnx_node *node, size_t output, const struct tensor *tensor,
               ipusim_type dtype) {
    if (!tensor || !node_wants(node, output))
        return;
    struct shape shape = shape_of(tensor, tensor->rank);
    node_describe(node, output, &shape, tensor->type, dtype);
    node->outputs[output]->tensor = tensor;
}

void node_give_converted(struct onnx_node *node, size_t output, const struct tensor *tensor) {
    ipusim_type dtype = node->inputs[0]->dtype;
    if (node_wants(node, output))
        node_give(node, output, convert_aligned(node->steps, tensor, node_tile_type(node, dtype)),
                  dtype);
}

void node_give_positions(struct onnx_node *node, size_t output, const struct tensor *positions,
                         uint64_t count) {
    node_give(node, output, positions, IPUSIM_INT64);
    if (node_wants(node, output))
        value_set_range(node->outputs[output], (struct range){0, count});
}

void node_result(struct onnx_node *node, const struct tensor *tensor) {
    node_give(node, 0, tensor, node->inputs[0]->dtype);
}

bool node_check_integers(struct onnx_node *node, size_t index) {
    const struct onnx_value *value = node->inputs[index];
    return (!type_is_floating(value->dtype) && value->dtype != IPUSIM_BOOL) ||
           node_fail(node, "the indices '%s' are not integers", value->name);
}

bool node_check_rank(struct onnx_node *node, size_t index, unsigned least, unsigned most) {
    const struct onnx_value *value = node_input(node, index);
    if (value && (value->shape.rank < least || value->shape.rank > most))
        return node_fail(node, "'%s' of shape %s has too %s axes", value->name,
                         shape_text(node->graph, &value->shape),
                         value->shape.rank < least ? "few" : "many");
    return graph_ok(node->graph);
}

bool node_check_shape(struct onnx_node *node, size_t index, struct shape shape) {
    const struct onnx_value *value = node_input(node, index);
    if (value && !shape_equals(&value->shape, &shape))
        return node_fail(node, "'%s' has the shape %s, not %s", value->name,
                         shape_text(node->graph, &value->shape), shape_text(node->graph, &shape));
    return graph_ok(node->graph);
}

const struct tensor *input_in_float(struct onnx_node *node, size_t index) {
    return convert_aligned(node->steps, input_tensor(node, index), IPUSIM_FLOAT);
}

const struct tensor *input_as_indices(struct onnx_node *node, size_t index) {
    const struct tensor *x = node_check_integers(node, index) ? input_tensor(node, index) : NULL;
    if (!x || x->type == IPUSIM_INT32)
        return x;
    if (type_size(x->type) < sizeof(int32_t))
        return MAP(node, "int32(a)", x);
    return MAP(node,
               type_is_signed(x->type) ? "int32(clip(a, -2147483647, 2147483647))"
                                       : "int32(min(a, 2147483647))",
               x);
}
