/* Sliding windows as views, and pooling as their reduction. The channels lie innermost, so that a
 * row of a window is one run of memory. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

enum auto_pad { AUTO_PAD_NONE, AUTO_PAD_VALID, AUTO_PAD_UPPER, AUTO_PAD_LOWER };

/* The windows together may be this many times all the SRAM: they are fetched in parts. */
enum { MOST_PATCH_RATIO = 8 };

static bool read_list(struct call *call, const char *name, size_t count, uint64_t least,
                      uint64_t *values) {
    struct integers list = attribute_integers(call, name);
    if (list.items && list.count != count)
        return call_fail(call, "%s has %zu entries, not %zu", name, list.count, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = list.items ? (uint64_t)list.items[i] : least;
        if (values[i] < least || values[i] > INT32_MAX)
            return call_fail(call, "%s holds %" PRId64 ", which is out of range", name,
                             (int64_t)values[i]);
    }
    return true;
}

static uint64_t window_span(const struct window_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* How far the last window reaches, from the start of the padding. */
static uint64_t window_reach(const struct window_axis *axis) {
    return (axis->output - 1) * axis->stride + window_span(axis);
}

static bool fit_axis(struct window_axis *axis, enum auto_pad mode, bool rounds_up) {
    if (!axis->input || !axis->kernel)
        return false;
    if (mode != AUTO_PAD_NONE)
        axis->before = axis->after = 0;
    if (mode == AUTO_PAD_UPPER || mode == AUTO_PAD_LOWER) {
        axis->output = divide_up(axis->input, axis->stride);
        uint64_t padding = max_u64(window_reach(axis), axis->input) - axis->input;
        axis->before = (padding + (mode == AUTO_PAD_LOWER)) / 2;
        axis->after = padding - axis->before;
        return padding <= INT32_MAX;
    }
    uint64_t padded = axis->before + axis->input + axis->after;
    axis->output = 1;
    if (padded < window_span(axis))
        return rounds_up && padded + axis->stride > window_span(axis);
    uint64_t room = padded - window_span(axis);
    axis->output = room / axis->stride + 1;
    /* A window that would start beyond the tensor is left out. */
    if (rounds_up && room % axis->stride &&
        axis->output * axis->stride < axis->before + axis->input)
        axis->output++;
    return true;
}

bool window_read(struct call *call, const struct tensor *x, const uint64_t *kernel,
                 struct window *window) {
    static const char *const modes[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    if (x->rank < 3 || x->rank > 2 + MOST_SPATIAL_AXES)
        return call_fail(call, "'%s' of shape %s is not [N, C] and 1 to %d spatial axes",
                         call->inputs[0]->name, graph_shape_text(x), MOST_SPATIAL_AXES);
    size_t rank = window->rank = x->rank - 2;
    uint64_t sizes[MOST_SPATIAL_AXES] = {0}, strides[MOST_SPATIAL_AXES] = {0};
    uint64_t dilations[MOST_SPATIAL_AXES] = {0}, pads[2 * MOST_SPATIAL_AXES] = {0};
    if (!read_list(call, "kernel_shape", rank, 1, sizes) ||
        !read_list(call, "strides", rank, 1, strides) ||
        !read_list(call, "dilations", rank, 1, dilations) ||
        !read_list(call, "pads", 2 * rank, 0, pads))
        return false;
    if (attribute_find(call, "kernel_shape")
            ? kernel && memcmp(kernel, sizes, rank * sizeof *sizes) != 0
            : !kernel)
        return call_fail(call, "kernel_shape %s", kernel ? "is not the weights'" : "is missing");
    enum auto_pad mode = (enum auto_pad)attribute_choice(call, "auto_pad", modes);
    bool rounds_up = attribute_integer(call, "ceil_mode", 0);
    for (size_t i = 0; i < rank; i++) {
        window->axes[i] = (struct window_axis){
            x->shape[2 + i], 0, kernel ? kernel[i] : sizes[i], strides[i], dilations[i], pads[i],
            pads[rank + i]};
        if (!fit_axis(&window->axes[i], mode, rounds_up))
            return call_fail(call, "its window does not fit axis %zu of '%s', whose shape is %s",
                             2 + i, call->inputs[0]->name, graph_shape_text(x));
    }
    return graph_ok(call->graph);
}

static struct axis_order channels_last_order(unsigned rank) {
    struct axis_order order = {rank, {0}};
    for (unsigned axis = 1; axis < rank; axis++)
        order.axes[axis] = axis + 1 < rank ? axis + 1 : 1;
    return order;
}

const struct tensor *channels_last(struct program *steps, const struct tensor *x) {
    if (!(x = tensor_shuffle(x, channels_last_order(x->rank).axes)))
        return NULL;
    struct axis_order order = order_in_memory(x);
    unsigned innermost = order.rank - 1;
    while (innermost && x->shape[order.axes[innermost]] == 1)
        innermost--;
    bool is_ready = x->shape[x->rank - 1] == 1 || order.axes[innermost] == x->rank - 1;
    return is_ready ? x : ordered_copy(steps, x, "channels_last");
}

const struct tensor *window_patches(const struct window *window, const struct tensor *x,
                                    double padding) {
    const struct tensor *element =
        x ? filled(x->graph, x->type, &(struct shape){0}, padding) : NULL;
    unsigned rank = window->rank;
    for (unsigned i = 0; i < rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        uint64_t end = axis->before + axis->input;
        x = pad_with(x, 1 + i, axis->before, max_u64(window_reach(axis), end) - end, element);
    }
    if (!x)
        return NULL;
    struct shape padded = shape_of(x, x->rank), shape = {2 * rank + 2, {x->shape[0]}};
    int64_t strides[TENSOR_MAX_RANK] = {(int64_t)shape_product(&padded, 1, padded.rank)};
    for (unsigned i = 0; i < rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        uint64_t step = shape_product(&padded, i + 2, padded.rank);
        shape.sizes[1 + i] = axis->output;
        shape.sizes[1 + rank + i] = axis->kernel;
        strides[1 + i] = axis->output > 1 ? (int64_t)(step * axis->stride) : 0;
        strides[1 + rank + i] = axis->kernel > 1 ? (int64_t)(step * axis->dilation) : 0;
    }
    shape.sizes[2 * rank + 1] = x->shape[rank + 1];
    strides[2 * rank + 1] = 1;
    const struct tensor *patches = tensor_strided(x, 0, shape.rank, shape.sizes, strides);
    if (!patches || !check_room(x->graph, "a part of the windows", graph_shape_text(patches),
                                patches->elements * type_size(x->type) / MOST_PATCH_RATIO))
        return NULL;
    return tensor_reshape(patches, 3,
                          (uint64_t[]){shape_product(&shape, 0, 1 + rank),
                                       shape_product(&shape, 1 + rank, 1 + 2 * rank),
                                       x->shape[rank + 1]});
}

const struct tensor *window_result(const struct window *window, const struct tensor *rows,
                                   uint64_t batch, uint64_t channels) {
    struct shape shape = {1, {batch}};
    for (unsigned i = 0; i < window->rank; i++)
        shape.sizes[shape.rank++] = window->axes[i].output;
    shape.sizes[shape.rank++] = channels;
    return tensor_unshuffle(tensor_reshape(rows, shape.rank, shape.sizes),
                            channels_last_order(shape.rank).axes);
}

/* ---- Pooling ---- */

enum { TAPS = 1 << 1 }; /* the axis of the patches that a pool reduces */

/* A constant of the tensor's shape that numbers its elements, with the spatial axes in C order or
 * reversed. */
static const struct tensor *numbering(const struct tensor *x, bool column_major) {
    int32_t *numbers = graph_allocate(x->graph, x->elements + 1, sizeof *numbers);
    for (uint64_t i = 0; numbers && i < x->elements; i++)
        numbers[i] = (int32_t)i;
    unsigned order[TENSOR_MAX_RANK];
    uint64_t sizes[TENSOR_MAX_RANK];
    for (unsigned axis = 0; axis < x->rank; axis++) {
        order[axis] = column_major && axis >= 2 ? x->rank + 1 - axis : axis;
        sizes[axis] = x->shape[order[axis]];
    }
    return tensor_shuffle(
        graph_add_constant(x->graph, IPUSIM_INT32, x->rank, sizes, numbers, false, "positions"),
        order);
}

static const struct tensor *max_positions(struct call *call, const struct window *window,
                                          const struct tensor *patches, const struct tensor *best) {
    const struct tensor *x = input_tensor(call, 0), *numbers = numbering(x, false);
    const struct tensor *operands[] = {
        patches, best,
        numbers ? window_patches(window, channels_last(call->steps, numbers), INT32_MAX) : NULL};
    if (!graph_ok(call->graph))
        return NULL;
    const struct tensor *found =
        op_map(call->steps, "select(a == b, c, 2147483647)", operands, 3, "match");
    found = op_reduce(call->steps, IPUSIM_REDUCE_MIN, found, TAPS, false, "position");
    if (attribute_integer(call, "storage_order", 0))
        found = op_gather(call->steps, tensor_flatten(numbering(x, true)), found, 0, NULL);
    return found;
}

void lower_max_pool(struct call *call) {
    const struct tensor *x = input_tensor(call, 0);
    struct window window;
    if (!x || !window_read(call, x, NULL, &window))
        return;
    double least, most;
    type_range(x->type, &least, &most);
    const struct tensor *patches = window_patches(&window, channels_last(call->steps, x), least);
    const struct tensor *best =
        op_reduce(call->steps, IPUSIM_REDUCE_MAX, patches, TAPS, true, NULL);
    call_result(call, window_result(&window, best, x->shape[0], x->shape[1]));
    if (call_wants(call, 1) && graph_ok(call->graph))
        call_give(call, 1,
                  window_result(&window, max_positions(call, &window, patches, best), x->shape[0],
                                x->shape[1]),
                  IPUSIM_INT64);
}

/* The taps of a window that lie in [begin, end) of the padded axis. */
static uint64_t taps_within(const struct window_axis *axis, uint64_t position, uint64_t begin,
                            uint64_t end) {
    uint64_t start = position * axis->stride;
    uint64_t first = divide_up(max_u64(begin, start) - start, axis->dilation);
    uint64_t last = min_u64(divide_up(max_u64(end, start) - start, axis->dilation), axis->kernel);
    return max_u64(last, first) - first;
}

/* For each position, all taps over those that count. Null if that is 1 everywhere. */
static const struct tensor *mean_corrections(struct call *call, const struct window *window,
                                             uint64_t positions) {
    bool counts_padding = attribute_integer(call, "count_include_pad", 0), is_needed = false;
    float *factors = graph_allocate(call->graph, positions, sizeof *factors);
    for (uint64_t at = 0; factors && at < positions; at++) {
        double factor = 1;
        uint64_t rest = at;
        for (unsigned i = window->rank; i-- > 0; rest /= window->axes[i].output) {
            const struct window_axis *axis = &window->axes[i];
            uint64_t end = axis->before + axis->input + (counts_padding ? axis->after : 0);
            uint64_t taps =
                taps_within(axis, rest % axis->output, counts_padding ? 0 : axis->before, end);
            factor *= (double)axis->kernel / (double)max_u64(taps, 1);
        }
        factors[at] = (float)factor;
        is_needed |= factor != 1;
    }
    return is_needed ? graph_add_constant(call->graph, IPUSIM_FLOAT, 2, (uint64_t[]){positions, 1},
                                          factors, false, "window_sizes")
                     : NULL;
}

void lower_average_pool(struct call *call) {
    const struct tensor *x = call_check_floating(call, 0) ? input_tensor(call, 0) : NULL;
    struct window window;
    if (!x || !window_read(call, x, NULL, &window))
        return;
    const struct tensor *patches = window_patches(&window, channels_last(call->steps, x), 0);
    const struct tensor *mean =
        op_reduce(call->steps, IPUSIM_REDUCE_MEAN, patches, TAPS, false, NULL);
    uint64_t positions = mean && mean->elements ? mean->shape[0] / x->shape[0] : 0;
    const struct tensor *factors = positions ? mean_corrections(call, &window, positions) : NULL;
    if (factors) {
        mean = tensor_reshape(mean, 3, (uint64_t[]){x->shape[0], positions, x->shape[1]});
        const struct expr *corrected = expr_binary(
            IPUSIM_OP_MUL, expr_cast(expr_tensor(mean), IPUSIM_FLOAT), expr_tensor(factors));
        mean = op_evaluate(call->steps, expr_cast(corrected, x->type), "edges");
    }
    call_result(call, window_result(&window, mean, x->shape[0], x->shape[1]));
}
