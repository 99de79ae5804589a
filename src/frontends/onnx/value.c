/* The tensors of a model, and how known ones reach the tiles. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "isa/fpu/formats.h"
#include "src/frontends/onnx/lowering.h"

bool dtype_is_supported(ipusim_type dtype) {
    return dtype != TYPE_NONE && dtype != IPUSIM_DOUBLE && dtype != IPUSIM_UINT64;
}

ipusim_type tile_type(bool half, ipusim_type dtype) {
    if (dtype == IPUSIM_INT64)
        return IPUSIM_INT32;
    return half && dtype == IPUSIM_FLOAT ? IPUSIM_HALF : dtype;
}

uint64_t value_elements(const struct onnx_value *value) {
    return shape_product(&value->shape, 0, value->shape.rank);
}

bool value_take_array(struct graph *graph, struct onnx_value *value,
                      const struct onnx_array *array) {
    if (array->type.shape.rank > TENSOR_MAX_RANK)
        return graph_fail(graph, "invalid_model", "the tensor '%s' has %u axes; the most is %d",
                          value->name, array->type.shape.rank, TENSOR_MAX_RANK);
    value->dtype = array->type.dtype;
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
        lowering->result.clamped_name = name;
        element = element < 0 ? -HALF_MAX : HALF_MAX;
    }
    return f16_from_float(element);
}

static bool convert(struct lowering *lowering, const struct onnx_value *value, uint64_t from,
                    ipusim_type type, void *to) {
    if (value->dtype == IPUSIM_INT64) {
        int64_t wide = ((const int64_t *)value->data)[from];
        *(int32_t *)to = (int32_t)wide;
        if (wide < INT32_MIN || wide > INT32_MAX)
            return graph_fail(lowering->graph, "invalid_model",
                              "element %" PRIu64 " of the int64 tensor '%s' is %" PRId64
                              ", which does not fit the 32 bits that a tile holds",
                              from, value->name, wide);
    } else if (value->dtype == IPUSIM_FLOAT && type == IPUSIM_HALF) {
        *(uint16_t *)to = clamp_to_half(lowering, value->name, ((const float *)value->data)[from]);
    } else {
        unsigned size = type_size(value->dtype);
        memcpy(to, (const char *)value->data + from * size, size);
    }
    return true;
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
        if (!convert(lowering, value, from, type, data + to * size))
            break;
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

static const struct tensor *place(struct lowering *lowering, const struct onnx_value *value,
                                  const unsigned *order, bool is_variable) {
    static const unsigned as_given[TENSOR_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    struct graph *graph = lowering->graph;
    if (!dtype_is_supported(value->dtype))
        return graph_fail(graph, "unsupported_type",
                          "the tensor '%s' is %s, which the tiles do not "
                          "have",
                          value->name, type_name(value->dtype));
    bool narrows = lowering->options.half && value->precision == PRECISION_HALF;
    ipusim_type type = tile_type(narrows, value->dtype);
    lowering->weight_bytes += value_elements(value) * type_size(type);
    if (!check_room(graph, "the weights up to", value->name, lowering->weight_bytes))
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
    if (value && !value->tensor && graph_ok(lowering->graph))
        value->tensor = place(lowering, value, order, false);
    return value && graph_ok(lowering->graph) ? value->tensor : NULL;
}

void value_make_variable(struct lowering *lowering, struct onnx_value *value) {
    if (!value->tensor)
        value->tensor = place(lowering, value, NULL, true);
    value->data = NULL;
}
