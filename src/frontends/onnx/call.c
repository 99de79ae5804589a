/* A node's attributes, inputs and outputs. */
#include <inttypes.h>
#include <math.h>

#include "src/frontends/onnx/lowering.h"

enum { MOST_SHAPE_INTEGERS = 1 << 20 };

const Onnx__AttributeProto *attribute_find(const struct call *call, const char *name) {
    for (size_t i = 0; i < call->node->n_attribute; i++)
        if (strcmp(call->node->attribute[i]->name, name) == 0)
            return call->node->attribute[i];
    return NULL;
}

static const Onnx__AttributeProto *find_typed(struct call *call, const char *name,
                                              Onnx__AttributeProto__AttributeType type,
                                              const char *kind) {
    const Onnx__AttributeProto *attribute = attribute_find(call, name);
    if (attribute && attribute->type != type)
        return call_fail(call, "the attribute '%s' is not %s", name, kind);
    return attribute;
}

int64_t attribute_integer(struct call *call, const char *name, int64_t absent) {
    const Onnx__AttributeProto *attribute =
        find_typed(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT, "an integer");
    return attribute ? attribute->i : absent;
}

double attribute_float(struct call *call, const char *name, double absent) {
    const Onnx__AttributeProto *attribute =
        find_typed(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT, "a float");
    return attribute ? attribute->f : absent;
}

unsigned attribute_choice(struct call *call, const char *name, const char *const *choices) {
    const Onnx__AttributeProto *attribute =
        find_typed(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING, "a string");
    if (!attribute || !attribute->s.len)
        return 0;
    for (unsigned i = 0; choices[i]; i++)
        if (strlen(choices[i]) == attribute->s.len &&
            memcmp(choices[i], attribute->s.data, attribute->s.len) == 0)
            return i;
    call_fail(call, "the %s '%.*s' is not supported", name, (int)min_u64(attribute->s.len, 40),
              (const char *)attribute->s.data);
    return 0;
}

struct integers attribute_integers(struct call *call, const char *name) {
    static const int64_t none[1];
    const Onnx__AttributeProto *attribute =
        find_typed(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS, "a list of integers");
    if (!attribute)
        return (struct integers){0};
    return (struct integers){attribute->n_ints ? attribute->ints : none, attribute->n_ints};
}

struct integers call_integers(struct call *call, size_t input, const char *name) {
    const struct onnx_value *value = call_input(call, input);
    if (!value)
        return name ? attribute_integers(call, name) : (struct integers){0};
    uint64_t count = value_elements(value);
    if (type_is_floating(value->dtype) || count > MOST_SHAPE_INTEGERS)
        call_fail(call, "the input '%s' is not a short list of integers", value->name);
    int64_t *items = graph_allocate(call->graph, count + 1, sizeof *items);
    for (uint64_t i = 0; items && i < count; i++)
        items[i] = array_integer(value->dtype, value->data, i);
    return (struct integers){items, items ? count : 0};
}

bool call_shape(struct call *call, size_t input, struct shape *shape) {
    struct integers sizes = call_integers(call, input, NULL);
    if (sizes.count > TENSOR_MAX_RANK)
        return call_fail(call, "the result would have more than %d axes", TENSOR_MAX_RANK);
    for (shape->rank = 0; shape->rank < sizes.count; shape->rank++) {
        int64_t size = sizes.items[shape->rank];
        if (size < 0 || size > INT32_MAX)
            return call_fail(call, "'%s' holds %" PRId64 ", which is not a size",
                             call->inputs[input]->name, size);
        shape->sizes[shape->rank] = (uint64_t)size;
    }
    return graph_ok(call->graph);
}

bool call_axis(struct call *call, int64_t axis, unsigned rank, unsigned *result) {
    if (axis < -(int64_t)rank || axis >= rank)
        return call_fail(call, "a tensor of rank %u has no axis %" PRId64, rank, axis);
    *result = (unsigned)(axis < 0 ? axis + rank : axis);
    return graph_ok(call->graph);
}

bool call_axes(struct call *call, struct integers axes, unsigned rank, uint32_t *mask) {
    *mask = 0;
    for (size_t i = 0; i < axes.count; i++) {
        unsigned axis = 0;
        if (!call_axis(call, axes.items[i], rank, &axis))
            return false;
        if (*mask >> axis & 1)
            return call_fail(call, "axis %u is listed twice", axis);
        *mask |= 1U << axis;
    }
    return graph_ok(call->graph);
}

struct onnx_value *call_input(const struct call *call, size_t index) {
    return index < call->input_count ? call->inputs[index] : NULL;
}

const struct tensor *input_tensor(struct call *call, size_t index) {
    return graph_ok(call->graph) ? value_tensor(call->lowering, call_input(call, index), NULL)
                                 : NULL;
}

bool call_check_same_type(struct call *call, size_t first, size_t end) {
    const struct onnx_value *model = call->inputs[first];
    for (size_t i = first + 1; i < min_u64(end, call->input_count); i++) {
        const struct onnx_value *other = call->inputs[i];
        if (other && other->dtype != model->dtype)
            return call_fail(call, "'%s' is %s, but '%s' is %s", model->name,
                             type_name(model->dtype), other->name, type_name(other->dtype));
    }
    return true;
}

bool call_check_floating(struct call *call, size_t index) {
    const struct onnx_value *value = call->inputs[index];
    return type_is_floating(value->dtype) ||
           graph_fail(call->graph, "unsupported_type",
                      "'%s' is %s, but only float32 and float16 are supported here", value->name,
                      type_name(value->dtype));
}

ipusim_type call_tile_type(const struct call *call, ipusim_type dtype) {
    return tile_type(call->lowering->options.half && call->precision == PRECISION_HALF, dtype);
}

bool call_wants(const struct call *call, size_t output) {
    return output < call->output_count && call->outputs[output];
}

void call_give(struct call *call, size_t output, const struct tensor *tensor, ipusim_type dtype) {
    if (!tensor || !call_wants(call, output))
        return;
    struct onnx_value *value = call->outputs[output];
    value->dtype = dtype;
    value->shape = shape_of(tensor, tensor->rank);
    value->tensor = tensor;
    for (unsigned axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > INT32_MAX)
            call_fail(call, "axis %u of '%s' would be too long", axis, value->name);
    check_room(call->graph, "the tensor", value->name, tensor->elements * type_size(tensor->type));
}

void call_result(struct call *call, const struct tensor *tensor) {
    call_give(call, 0, tensor, call->inputs[0]->dtype);
}

const struct tensor *filled(struct graph *graph, ipusim_type type, const struct shape *shape,
                            double value) {
    if (type == IPUSIM_HALF && isfinite(value))
        value = fmin(fmax(value, -HALF_MAX), HALF_MAX);
    uint32_t bits = type_encode(type, value);
    return graph_add_constant(graph, type, shape->rank, shape->sizes, &bits, true, "fill");
}
