/* The tensors of a model, and how known ones reach the tiles. */
#include <math.h>
#include <stdlib.h>

#include "isa/fpu/formats.h"
#include "src/frontends/onnx/lowering.h"

ipusim_type tile_type(bool half, ipusim_type dtype) {
    return half && dtype == IPUSIM_FLOAT ? IPUSIM_HALF : dtype;
}

const char *value_type_name(const struct onnx_value *value) {
    return value->format ? onnx_type_name(value->format) : type_name(value->dtype);
}

ipusim_type value_tile_type(const struct lowering *lowering, const struct onnx_value *value) {
    if (value->tensor || value->pending)
        return value->tensor ? value->tensor->type : value->pending->type;
    if (value->dtype == IPUSIM_INT64 && !value->stays_wide && range_is_narrow(value_range(value)))
        return IPUSIM_INT32;
    return tile_type(lowering->options.half && value->precision == PRECISION_HALF, value->dtype);
}

static const unsigned as_given[TENSOR_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

uint64_t value_elements(const struct onnx_value *value) {
    return shape_product(&value->shape, 0, value->shape.rank);
}

bool value_take_array(struct graph *graph, struct onnx_value *value,
                      const struct onnx_array *array) {
    if (array->type.dtype == TYPE_NONE)
        return graph_fail(graph, "unsupported_type",
                          "the tensor '%s' is %s, which is not supported", value->name,
                          onnx_type_name(array->format));
    if (array->type.shape.rank > TENSOR_MAX_RANK)
        return graph_fail(graph, "invalid_model", "the tensor '%s' has %u axes; the most is %d",
                          value->name, array->type.shape.rank, TENSOR_MAX_RANK);
    value->dtype = array->type.dtype;
    value->format = array->format;
    value->data = array->data;
    value->shape.rank = array->type.shape.rank;
    for (unsigned axis = 0; axis < array->type.shape.rank; axis++)
        if ((value->shape.sizes[axis] = array->type.shape.sizes[axis]) > INT32_MAX)
            return graph_fail(graph, "invalid_model", "axis %u of the tensor '%s' is too long",
                              axis, value->name);
    return true;
}

static uint16_t clamp_to_half(struct lowering *lowering, const char *name, float element) {
    if (isfinite(element) && fabsf(element) > HALF_MAX) {
        lowering->root->result.clamped_name = name;
        element = element < 0 ? -HALF_MAX : HALF_MAX;
    }
    return f16_from_float(element);
}

static void convert(struct lowering *lowering, const struct onnx_value *value, uint64_t from,
                    ipusim_type type, void *to) {
    if (value->dtype == IPUSIM_FLOAT && type == IPUSIM_HALF)
        *(uint16_t *)to = clamp_to_half(lowering, value->name, ((const float *)value->data)[from]);
    else /* A narrowed int64 is its low word. */
        memcpy(to, (const char *)value->data + from * type_size(value->dtype), type_size(type));
}

/* The elements as the tiles hold them, with the axes in this order. The caller frees them. */
static void *arrange(struct lowering *lowering, const struct onnx_value *value, ipusim_type type,
                     const unsigned *order) {
    const struct shape *shape = &value->shape;
    uint64_t count = value_elements(value), size = type_size(type), from = 0;
    uint64_t position[TENSOR_MAX_RANK] = {0}, strides[TENSOR_MAX_RANK];
    for (unsigned i = 0; i < shape->rank; i++)
        strides[i] = shape_product(shape, order[i] + 1, shape->rank);
    char *data = malloc(count * size + 1);
    if (!data)
        (void)fail_memory(graph_error(lowering->graph));
    for (uint64_t to = 0; data && to < count; to++) {
        convert(lowering, value, from, type, data + to * size);
        for (unsigned i = shape->rank; i-- > 0;) {
            from += strides[i];
            if (++position[i] < shape->sizes[order[i]])
                break;
            from -= position[i] * strides[i];
            position[i] = 0;
        }
    }
    return data;
}

static bool count_weight(struct lowering *lowering, const struct onnx_value *value,
                         ipusim_type type) {
    lowering->root->weight_bytes += value_elements(value) * type_size(type);
    return check_room(lowering->graph, "the weights up to", value->name,
                      lowering->root->weight_bytes);
}

static const struct tensor *place(struct lowering *lowering, const struct onnx_value *value,
                                  const unsigned *order, bool is_variable) {
    struct graph *graph = lowering->graph;
    if (!type_is_on_tiles(value->dtype))
        return graph_fail(graph, "unsupported_type",
                          "the tensor '%s' is %s, which is not supported on the tiles", value->name,
                          type_name(value->dtype));
    ipusim_type type = value_tile_type(lowering, value);
    if (!count_weight(lowering, value, type))
        return NULL;
    order = order ? order : as_given;
    uint64_t sizes[TENSOR_MAX_RANK];
    for (unsigned i = 0; i < value->shape.rank; i++)
        sizes[i] = value->shape.sizes[order[i]];
    void *data = arrange(lowering, value, type, order);
    const struct tensor *tensor =
        is_variable
            ? graph_add_variable(graph, type, value->shape.rank, sizes, value->name)
            : graph_add_constant(graph, type, value->shape.rank, sizes, data, false, value->name);
    if (is_variable) {
        tensor_map_linearly(tensor, 0, 0, 0, 0);
        tensor_set_initial_value(tensor, data);
    }
    free(data);
    return order == as_given ? tensor : tensor_unshuffle(tensor, order);
}

const struct tensor *value_tensor(struct lowering *lowering, struct onnx_value *value,
                                  const unsigned *order) {
    if (!value || !graph_ok(lowering->graph))
        return NULL;
    if (!value->tensor && value->pending)
        value->tensor = evaluate_in_order(lowering->steps, value->pending, NULL);
    else if (!value->tensor && value->original)
        value->tensor = value_tensor(lowering, value->original, order);
    else if (!value->tensor)
        value->tensor = place(lowering, value, order, false);
    return graph_ok(lowering->graph) ? value->tensor : NULL;
}

bool value_can_be_placed(const struct onnx_node *node, const struct onnx_value *value) {
    return value->data && !value->tensor && value->plan.sole_reader == node &&
           node->lowering == node->lowering->root && value_elements(value);
}

void value_place_in(struct lowering *lowering, struct onnx_value *value,
                    const struct tensor *variable) {
    if (!variable || !count_weight(lowering, value, variable->type))
        return;
    void *data = arrange(lowering, value, variable->type, as_given);
    tensor_set_initial_value(variable, data);
    free(data);
    value->tensor = variable;
}

void value_make_variable(struct lowering *lowering, struct onnx_value *value) {
    value->stays_wide = true;
    if (!value->tensor)
        value->tensor = place(lowering, value, NULL, true);
    value->data = NULL;
}

void value_take(struct onnx_value *value, struct onnx_value *from) {
    struct onnx_value taken = *from;
    taken.name = value->name;
    taken.plan = value->plan;
    taken.input = NULL;
    taken.original = from;
    *value = taken;
}

struct onnx_value *value_copy(struct graph *graph, const struct onnx_value *value) {
    struct onnx_value *copy = value ? graph_allocate(graph, 1, sizeof *copy) : NULL;
    if (copy)
        *copy = *value;
    return copy;
}
