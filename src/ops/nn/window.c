#include "src/ops/nn/window.h"

#include "src/ops/common.h"
#include "src/ops/nn/tensors.h"

/* The windows together may be this many times all the SRAM: they are fetched in parts. */
enum { MOST_PATCH_RATIO = 8 };

static uint64_t window_span(const struct window_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* How far the last window reaches, from the start of the padding. */
static uint64_t window_reach(const struct window_axis *axis) {
    return (axis->output - 1) * axis->stride + window_span(axis);
}

bool window_fit(struct window_axis *axis, enum padding padding, bool rounds_up) {
    if (!axis->input || !axis->kernel)
        return false;
    if (padding != PADDING_GIVEN)
        axis->before = axis->after = 0;
    if (padding == PADDING_SAME_AFTER || padding == PADDING_SAME_BEFORE) {
        axis->output = divide_up(axis->input, axis->stride);
        uint64_t total = max_u64(window_reach(axis), axis->input) - axis->input;
        axis->before = (total + (padding == PADDING_SAME_BEFORE)) / 2;
        axis->after = total - axis->before;
        return total <= INT32_MAX;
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

struct axis_order channels_last_order(unsigned rank) {
    struct axis_order order = {rank, {0}};
    for (unsigned axis = 1; axis < rank; axis++)
        order.axes[axis] = axis + 1 < rank ? axis + 1 : 1;
    return order;
}

static const struct tensor *channels_last(struct program *steps, const struct tensor *x) {
    if (!x || !(x = tensor_shuffle(x, channels_last_order(x->rank).axes)))
        return NULL;
    struct axis_order order = order_in_memory(x);
    unsigned innermost = order.rank - 1;
    while (innermost && x->shape[order.axes[innermost]] == 1)
        innermost--;
    bool is_ready = x->shape[x->rank - 1] == 1 || order.axes[innermost] == x->rank - 1;
    return is_ready ? x : ordered_copy(steps, x, "channels_last");
}

const struct tensor *window_patches(struct program *steps, const struct window *window,
                                    const struct tensor *x, double padding) {
    x = channels_last(steps, x);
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
