/* Operators that take tensors apart and join them. All but a Gather whose indices are not known are
 * views, and take no cycles. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

enum { MOST_GATHERED_RUNS = 64 }; /* beyond which a look-up on the tiles needs less code */

static const struct tensor **allocate_parts(struct call *call, size_t count) {
    return graph_allocate(call->graph, count + 1, sizeof(const struct tensor *));
}

void lower_concat(struct call *call) {
    unsigned axis = 0;
    const struct tensor **parts = allocate_parts(call, call->input_count);
    if (!attribute_find(call, "axis"))
        call_fail(call, "the attribute 'axis' is missing");
    if (!call_check_same_type(call, 0, call->input_count) ||
        !call_axis(call, attribute_integer(call, "axis", 0), call->inputs[0]->shape.rank, &axis))
        return;
    for (size_t i = 0; i < call->input_count; i++)
        parts[i] = input_tensor(call, i);
    call_result(call, tensor_concat(parts, call->input_count, axis));
}

void lower_split(struct call *call) {
    const struct onnx_value *x = call->inputs[0];
    struct integers sizes = call_integers(call, 1, "split");
    unsigned axis = 0;
    if (!call_axis(call, attribute_integer(call, "axis", 0), x->shape.rank, &axis))
        return;
    uint64_t length = x->shape.sizes[axis], begin = 0;
    bool fits = !sizes.count || sizes.count == call->output_count;
    for (size_t i = 0; fits && i < call->output_count; i++) {
        uint64_t size = sizes.count ? (uint64_t)sizes.items[i] : length / call->output_count;
        if ((fits = size <= length - begin))
            call_give(call, i, tensor_slice(input_tensor(call, 0), axis, begin, begin + size),
                      x->dtype);
        begin += size;
    }
    if (!fits || begin != length)
        call_fail(call, "its %zu parts do not add up to axis %u of '%s', whose size is %" PRIu64,
                  call->output_count, axis, x->name, length);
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

void lower_slice(struct call *call) {
    struct integers starts = call_integers(call, 1, "starts"),
                    ends = call_integers(call, 2, "ends");
    struct integers axes = call_integers(call, 3, "axes"), steps = call_integers(call, 4, NULL);
    unsigned rank = call->inputs[0]->shape.rank, axis = 0;
    uint32_t mask;
    if (!starts.items || ends.count != starts.count || (axes.items && axes.count != starts.count) ||
        (steps.items && steps.count != starts.count))
        call_fail(call, "its starts, ends, axes and steps are not lists of one length");
    const struct tensor *x = call_axes(call, axes, rank, &mask) ? input_tensor(call, 0) : NULL;
    for (size_t i = 0; x && i < starts.count; i++) {
        int64_t step = steps.items ? steps.items[i] : 1;
        if (!step)
            call_fail(call, "a step is 0");
        if (!step || !call_axis(call, axes.items ? axes.items[i] : (int64_t)i, rank, &axis))
            return;
        x = slice_axis(x, axis, starts.items[i], ends.items[i], step);
    }
    call_result(call, x);
}

/* ---- Gather ---- */

static int64_t known_index(const struct onnx_value *indices, uint64_t at, int64_t size) {
    int64_t index = array_integer(indices->dtype, indices->data, at);
    return index < 0 ? index + size : index;
}

static bool check_known_indices(struct call *call, int64_t size) {
    const struct onnx_value *indices = call->inputs[1];
    for (uint64_t at = 0, count = value_elements(indices); at < count; at++)
        if (known_index(indices, at, size) < 0 || known_index(indices, at, size) >= size)
            return call_fail(call,
                             "element %" PRIu64 " of '%s' is %" PRId64
                             ", but the axis that it indexes has the size %" PRId64,
                             at, indices->name, known_index(indices, at, 0), size);
    return true;
}

/* Joins a view for each run of evenly spaced indices. Null if there are too many runs. */
static const struct tensor *gather_runs(struct call *call, const struct tensor *x, unsigned axis) {
    const struct onnx_value *indices = call->inputs[1];
    uint64_t count = value_elements(indices), runs = 0;
    uint64_t most_runs = call->steps ? MOST_GATHERED_RUNS : count;
    int64_t size = (int64_t)x->shape[axis];
    const struct tensor **parts = allocate_parts(call, most_runs);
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

static const struct tensor *gather_known(struct call *call, const struct tensor *x, unsigned axis) {
    const struct shape *indices = &call->inputs[1]->shape;
    if (x->rank - 1 + indices->rank > TENSOR_MAX_RANK)
        return call_fail(call, "the result would have more than %d axes", TENSOR_MAX_RANK);
    if (!check_known_indices(call, (int64_t)x->shape[axis]))
        return NULL;
    struct shape shape = shape_of(x, axis);
    for (unsigned i = 0; i < indices->rank; i++)
        shape.sizes[shape.rank++] = indices->sizes[i];
    for (unsigned i = axis + 1; i < x->rank; i++)
        shape.sizes[shape.rank++] = x->shape[i];
    return tensor_reshape(gather_runs(call, x, axis), shape.rank, shape.sizes);
}

void lower_gather(struct call *call) {
    const struct tensor *x = input_tensor(call, 0);
    const struct onnx_value *indices = call->inputs[1];
    unsigned axis = 0;
    if (type_is_floating(indices->dtype))
        call_fail(call, "the indices '%s' are not integers", indices->name);
    if (!x || !call_axis(call, attribute_integer(call, "axis", 0), x->rank, &axis))
        return;
    uint64_t size = x->shape[axis], row = size ? x->elements / size : 0;
    const struct tensor *result = indices->data ? gather_known(call, x, axis) : NULL;
    uint64_t bytes = min_u64(row, INT32_MAX) * min_u64(value_elements(indices), INT32_MAX);
    if (!result && check_room(call->graph, "the rows chosen by", indices->name, bytes))
        result = op_gather(call->steps, x, input_tensor(call, 1), axis, NULL);
    call_result(call, result);
}

/* ---- Pad ---- */

enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE };

static const struct tensor *join_three(const struct tensor *before, const struct tensor *x,
                                       const struct tensor *after, unsigned axis) {
    return tensor_concat((const struct tensor *[]){before, x, after}, 3, axis);
}

const struct tensor *pad_with(const struct tensor *x, unsigned axis, uint64_t before,
                              uint64_t after, const struct tensor *element) {
    if (!x || (!before && !after))
        return x;
    struct shape head = shape_of(x, x->rank), tail = head;
    head.sizes[axis] = before;
    tail.sizes[axis] = after;
    return join_three(tensor_broadcast(element, head.rank, head.sizes), x,
                      tensor_broadcast(element, tail.rank, tail.sizes), axis);
}

static const struct tensor *pad_from_itself(struct call *call, const struct tensor *x,
                                            unsigned axis, uint64_t before, uint64_t after,
                                            enum pad_mode mode) {
    uint64_t size = x->shape[axis];
    if (!before && !after)
        return x;
    if (!size || (mode == PAD_REFLECT && size > 1 && max_u64(before, after) >= size))
        return call_fail(call, "axis %u, of size %" PRIu64 ", is too short for its padding", axis,
                         size);
    if (mode == PAD_EDGE || size == 1)
        return join_three(tensor_stride(x, axis, 0, before, 0), x,
                          tensor_stride(x, axis, size - 1, after, 0), axis);
    return join_three(tensor_stride(x, axis, before, before, -1), x,
                      tensor_stride(x, axis, size - 2, after, -1), axis);
}

static const struct tensor *padding_element(struct call *call, ipusim_type type) {
    const struct onnx_value *given = call_input(call, 2);
    double value = attribute_float(call, "value", 0);
    if (value != 0 && !type_is_floating(type))
        return call_fail(call, "the attribute 'value' cannot pad integers or a shape");
    if (!given || !value_elements(given))
        return filled(call->graph, type, &(struct shape){0}, value);
    if (value_elements(given) != 1)
        return call_fail(call, "its constant value, '%s', is not a scalar", given->name);
    return tensor_reshape(input_tensor(call, 2), 0, NULL);
}

void lower_pad(struct call *call) {
    static const char *const modes[] = {"constant", "reflect", "edge", NULL};
    enum pad_mode mode = (enum pad_mode)attribute_choice(call, "mode", modes);
    struct integers pads = call_integers(call, 1, "pads");
    unsigned rank = call->inputs[0]->shape.rank;
    if (pads.count != 2 * (size_t)rank)
        call_fail(call, "it has %zu pads for a tensor of rank %u", pads.count, rank);
    const struct tensor *x = input_tensor(call, 0);
    const struct tensor *element = x ? padding_element(call, x->type) : NULL;
    for (unsigned axis = 0; x && axis < rank; axis++) {
        int64_t before = pads.items[axis], after = pads.items[rank + axis];
        int64_t size = (int64_t)x->shape[axis];
        if (before < -size || after < -size || before > INT32_MAX || after > INT32_MAX) {
            call_fail(call, "the pads of axis %u are out of range", axis);
            return;
        }
        x = tensor_slice(x, axis, before < 0 ? (uint64_t)-before : 0,
                         (uint64_t)(after < 0 ? size + after : size));
        uint64_t head = before > 0 ? (uint64_t)before : 0, tail = after > 0 ? (uint64_t)after : 0;
        x = !x || mode == PAD_CONSTANT ? pad_with(x, axis, head, tail, element)
                                       : pad_from_itself(call, x, axis, head, tail, mode);
    }
    call_result(call, x);
}
