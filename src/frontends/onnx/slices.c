/* Operators that take tensors apart and join them. All but a Gather whose indices are not known are
 * views, and take no cycles. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

enum { MOST_GATHERED_RUNS = 64 }; /* beyond which a look-up on the tiles needs less code */

static const struct tensor **allocate_parts(struct onnx_node *node, size_t count) {
    return graph_allocate(node->graph, count + 1, sizeof(const struct tensor *));
}

void lower_concat(struct onnx_node *node) {
    unsigned axis = 0;
    const struct tensor **parts = allocate_parts(node, node->input_count);
    if (!attribute_find(node, "axis"))
        node_fail(node, "the attribute 'axis' is missing");
    if (!node_check_same_type(node, 0, node->input_count) ||
        !node_axis(node, attribute_integer(node, "axis", 0), node->inputs[0]->shape.rank, &axis))
        return;
    for (size_t i = 0; i < node->input_count; i++)
        parts[i] = input_tensor(node, i);
    node_result(node, tensor_concat(parts, node->input_count, axis));
}

void lower_split(struct onnx_node *node) {
    const struct onnx_value *x = node->inputs[0];
    struct integers sizes = node_integers(node, 1, "split");
    unsigned axis = 0;
    if (!node_axis(node, attribute_integer(node, "axis", 0), x->shape.rank, &axis))
        return;
    uint64_t length = x->shape.sizes[axis], begin = 0;
    bool fits = !sizes.count || sizes.count == node->output_count;
    for (size_t i = 0; fits && i < node->output_count; i++) {
        uint64_t size = sizes.count ? (uint64_t)sizes.items[i] : length / node->output_count;
        if ((fits = size <= length - begin))
            node_give(node, i, tensor_slice(input_tensor(node, 0), axis, begin, begin + size),
                      x->dtype);
        begin += size;
    }
    if (!fits || begin != length)
        node_fail(node, "its %zu parts do not add up to axis %u of '%s', whose size is %" PRIu64,
                  node->output_count, axis, x->name, length);
}

static int64_t clamp_index(int64_t index, int64_t size, int64_t least, int64_t most) {
    index += index < 0 ? size : 0;
    return index < least ? least : index > most ? most : index;
}

static const struct tensor *slice_axis(const struct tensor *x, unsigned axis, int64_t start,
                                       int64_t end, int64_t step) {
    int64_t size = (int64_t)x->shape[axis], backward = step < 0;
    if (!size)
        return x;
    step = step > size ? size : step < -size ? -size : step;
    start = clamp_index(start, size, 0, size - backward);
    end = clamp_index(end, size, -backward, size - backward);
    int64_t count = (end - start + step + (backward ? 1 : -1)) / step;
    return count > 0 ? tensor_stride(x, axis, (uint64_t)start, (uint64_t)count, step)
                     : tensor_slice(x, axis, 0, 0);
}

void lower_slice(struct onnx_node *node) {
    struct integers starts = node_integers(node, 1, "starts"),
                    ends = node_integers(node, 2, "ends");
    struct integers axes = node_integers(node, 3, "axes"), steps = node_integers(node, 4, NULL);
    unsigned rank = node->inputs[0]->shape.rank, axis = 0;
    uint32_t mask;
    if (!starts.items || ends.count != starts.count || (axes.items && axes.count != starts.count) ||
        (steps.items && steps.count != starts.count))
        node_fail(node, "its starts, ends, axes and steps are not lists of one length");
    const struct tensor *x = node_axes(node, axes, rank, &mask) ? input_tensor(node, 0) : NULL;
    for (size_t i = 0; x && i < starts.count; i++) {
        int64_t step = steps.items ? steps.items[i] : 1;
        if (!step)
            node_fail(node, "a step is 0");
        if (!step || !node_axis(node, axes.items ? axes.items[i] : (int64_t)i, rank, &axis))
            return;
        x = slice_axis(x, axis, starts.items[i], ends.items[i], step);
    }
    node_result(node, x);
}

/* ---- Gather ---- */

static int64_t known_index(const struct onnx_value *indices, uint64_t at, int64_t size) {
    int64_t index = array_integer(indices->dtype, indices->data, at);
    return index < 0 ? index + size : index;
}

static bool check_known_indices(struct onnx_node *node, int64_t size) {
    const struct onnx_value *indices = node->inputs[1];
    for (uint64_t at = 0, count = value_elements(indices); at < count; at++)
        if (known_index(indices, at, size) < 0 || known_index(indices, at, size) >= size)
            return node_fail(node,
                             "element %" PRIu64 " of '%s' is %" PRId64
                             ", but the axis that it indexes has the size %" PRId64,
                             at, indices->name, known_index(indices, at, 0), size);
    return true;
}

/* Joins a view for each run of evenly spaced indices. Null if there are too many runs. */
static const struct tensor *gather_runs(struct onnx_node *node, const struct tensor *x,
                                        unsigned axis) {
    const struct onnx_value *indices = node->inputs[1];
    uint64_t count = value_elements(indices), runs = 0;
    uint64_t most_runs = node->steps ? MOST_GATHERED_RUNS : count;
    int64_t size = (int64_t)x->shape[axis];
    const struct tensor **parts = allocate_parts(node, most_runs);
    if (!count || !parts)
        return tensor_slice(x, axis, 0, 0);
    for (uint64_t begin = 0, end; begin < count; begin = end) {
        if (runs == most_runs)
            return NULL;
        int64_t first = known_index(indices, begin, size);
        int64_t step = begin + 1 < count ? known_index(indices, begin + 1, size) - first : 1;
        for (end = begin + 1; end < count; end++)
            if (known_index(indices, end, size) != first + (int64_t)(end - begin) * step)
                break;
        parts[runs++] = tensor_stride(x, axis, (uint64_t)first, end - begin, step);
    }
    return tensor_concat(parts, runs, axis);
}

static const struct tensor *gather_known(struct onnx_node *node, const struct tensor *x,
                                         unsigned axis) {
    const struct shape *indices = &node->inputs[1]->shape;
    if (x->rank - 1 + indices->rank > TENSOR_MAX_RANK)
        return node_fail(node, "the result would have more than %d axes", TENSOR_MAX_RANK);
    if (!check_known_indices(node, (int64_t)x->shape[axis]))
        return NULL;
    struct shape shape = shape_of(x, axis);
    for (unsigned i = 0; i < indices->rank; i++)
        shape.sizes[shape.rank++] = indices->sizes[i];
    for (unsigned i = axis + 1; i < x->rank; i++)
        shape.sizes[shape.rank++] = x->shape[i];
    return tensor_reshape(gather_runs(node, x, axis), shape.rank, shape.sizes);
}

void lower_gather(struct onnx_node *node) {
    const struct tensor *x = input_tensor(node, 0);
    const struct onnx_value *indices = node->inputs[1];
    unsigned axis = 0;
    if (type_is_floating(indices->dtype))
        node_fail(node, "the indices '%s' are not integers", indices->name);
    if (!x || !node_axis(node, attribute_integer(node, "axis", 0), x->rank, &axis))
        return;
    uint64_t size = x->shape[axis], row = size ? x->elements / size : 0;
    const struct tensor *result = indices->data ? gather_known(node, x, axis) : NULL;
    uint64_t bytes = min_u64(row, INT32_MAX) * min_u64(value_elements(indices), INT32_MAX);
    if (!result && check_room(node->graph, "the rows chosen by", indices->name, bytes))
        result = op_gather(node->steps, x, input_tensor(node, 1), axis, NULL);
    node_result(node, result);
}

/* ---- Pad ---- */

enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE };

static const struct tensor *join_three(const struct tensor *before, const struct tensor *x,
                                       const struct tensor *after, unsigned axis) {
    return tensor_concat((const struct tensor *[]){before, x, after}, 3, axis);
}

static const struct tensor *pad_from_itself(struct onnx_node *node, const struct tensor *x,
                                            unsigned axis, uint64_t before, uint64_t after,
                                            enum pad_mode mode) {
    uint64_t size = x->shape[axis];
    if (!before && !after)
        return x;
    if (!size || (mode == PAD_REFLECT && size > 1 && max_u64(before, after) >= size))
        return node_fail(node, "axis %u, of size %" PRIu64 ", is too short for its padding", axis,
                         size);
    if (mode == PAD_EDGE || size == 1)
        return join_three(tensor_stride(x, axis, 0, before, 0), x,
                          tensor_stride(x, axis, size - 1, after, 0), axis);
    return join_three(tensor_stride(x, axis, before, before, -1), x,
                      tensor_stride(x, axis, size - 2, after, -1), axis);
}

static const struct tensor *padding_element(struct onnx_node *node, ipusim_type type) {
    const struct onnx_value *given = node_input(node, 2);
    double value = attribute_float(node, "value", 0);
    if (value != 0 && !type_is_floating(type))
        return node_fail(node, "the attribute 'value' cannot pad integers or a shape");
    if (!given || !value_elements(given))
        return filled(node->graph, type, &(struct shape){0}, value);
    if (value_elements(given) != 1)
        return node_fail(node, "its constant value, '%s', is not a scalar", given->name);
    return tensor_reshape(input_tensor(node, 2), 0, NULL);
}

void lower_pad(struct onnx_node *node) {
    static const char *const modes[] = {"constant", "reflect", "edge", NULL};
    enum pad_mode mode = (enum pad_mode)attribute_choice(node, "mode", modes);
    struct integers pads = node_integers(node, 1, "pads");
    unsigned rank = node->inputs[0]->shape.rank;
    if (pads.count != 2 * (size_t)rank)
        node_fail(node, "it has %zu pads for a tensor of rank %u", pads.count, rank);
    const struct tensor *x = input_tensor(node, 0);
    const struct tensor *element = x ? padding_element(node, x->type) : NULL;
    for (unsigned axis = 0; x && axis < rank; axis++) {
        int64_t before = pads.items[axis], after = pads.items[rank + axis];
        int64_t size = (int64_t)x->shape[axis];
        if (before < -size || after < -size || before > INT32_MAX || after > INT32_MAX) {
            node_fail(node, "the pads of axis %u are out of range", axis);
            return;
        }
        x = tensor_slice(x, axis, before < 0 ? (uint64_t)-before : 0,
                         (uint64_t)(after < 0 ? size + after : size));
        uint64_t head = before > 0 ? (uint64_t)before : 0, tail = after > 0 ? (uint64_t)after : 0;
        x = !x || mode == PAD_CONSTANT ? pad_with(x, axis, head, tail, element)
                                       : pad_from_itself(node, x, axis, head, tail, mode);
    }
    node_result(node, x);
}
