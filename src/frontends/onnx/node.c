/* A node's attributes, inputs and outputs. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

enum { MOST_SHAPE_INTEGERS = 1 << 20 };

const Onnx__AttributeProto *attribute_find(const struct onnx_node *node, const char *name) {
    for (size_t i = 0; i < node->proto->n_attribute; i++)
        if (strcmp(node->proto->attribute[i]->name, name) == 0)
            return node->proto->attribute[i];
    return NULL;
}

static const Onnx__AttributeProto *find_typed(struct onnx_node *node, const char *name,
                                              Onnx__AttributeProto__AttributeType type,
                                              const char *kind) {
    const Onnx__AttributeProto *attribute = attribute_find(node, name);
    if (attribute && attribute->type != type)
        return node_fail(node, "the attribute '%s' is not %s", name, kind);
    return attribute;
}

int64_t attribute_integer(struct onnx_node *node, const char *name, int64_t absent) {
    const Onnx__AttributeProto *attribute =
        find_typed(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT, "an integer");
    return attribute ? attribute->i : absent;
}

double attribute_float(struct onnx_node *node, const char *name, double absent) {
    const Onnx__AttributeProto *attribute =
        find_typed(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT, "a float");
    return attribute ? attribute->f : absent;
}

unsigned attribute_choice(struct onnx_node *node, const char *name, const char *const *choices) {
    const Onnx__AttributeProto *attribute =
        find_typed(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING, "a string");
    if (!attribute || !attribute->s.len)
        return 0;
    for (unsigned i = 0; choices[i]; i++)
        if (strlen(choices[i]) == attribute->s.len &&
            memcmp(choices[i], attribute->s.data, attribute->s.len) == 0)
            return i;
    node_fail(node, "the %s '%.*s' is not supported", name, (int)min_u64(attribute->s.len, 40),
              (const char *)attribute->s.data);
    return 0;
}

struct integers attribute_integers(struct onnx_node *node, const char *name) {
    static const int64_t none[1];
    const Onnx__AttributeProto *attribute =
        find_typed(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS, "a list of integers");
    if (!attribute)
        return (struct integers){0};
    return (struct integers){attribute->n_ints ? attribute->ints : none, attribute->n_ints};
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
        if (other && other->dtype != model->dtype)
            return node_fail(node, "'%s' is %s, but '%s' is %s", model->name,
                             type_name(model->dtype), other->name, type_name(other->dtype));
    }
    return true;
}

bool node_check_floating(struct onnx_node *node, size_t index) {
    const struct onnx_value *value = node->inputs[index];
    return type_is_floating(value->dtype) ||
           graph_fail(node->graph, "unsupported_type",
                      "'%s' is %s, but only float32 and float16 are supported here", value->name,
                      type_name(value->dtype));
}

ipusim_type node_tile_type(const struct onnx_node *node, ipusim_type dtype) {
    return tile_type(node->lowering->options.half && node->precision == PRECISION_HALF, dtype);
}

bool node_wants(const struct onnx_node *node, size_t output) {
    return output < node->output_count && node->outputs[output];
}

void node_give(struct onnx_node *node, size_t output, const struct tensor *tensor,
               ipusim_type dtype) {
    if (!tensor || !node_wants(node, output))
        return;
    struct onnx_value *value = node->outputs[output];
    value->dtype = dtype;
    value->shape = shape_of(tensor, tensor->rank);
    value->tensor = tensor;
    for (unsigned axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > INT32_MAX)
            node_fail(node, "axis %u of '%s' would be too long", axis, value->name);
    check_room(node->graph, "the tensor", value->name, tensor->elements * type_size(tensor->type));
}

void node_result(struct onnx_node *node, const struct tensor *tensor) {
    node_give(node, 0, tensor, node->inputs[0]->dtype);
}
