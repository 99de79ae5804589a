/* Pooling, as a reduction of the windows. */
#include "src/ops/common.h"
#include "src/ops/nn/nn.h"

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

struct max_pool nn_max_pool(struct program *steps, const struct tensor *x,
                            const struct window *window) {
    struct max_pool pool = {.x = x, .window = window};
    if (!x)
        return pool;
    double least, most;
    type_range(x->type, &least, &most);
    pool.patches = window_patches(steps, window, x, least);
    pool.maxima = op_reduce(steps, IPUSIM_REDUCE_MAX, pool.patches, TAPS, true, NULL);
    pool.result = window_result(window, pool.maxima, x->shape[0], x->shape[1]);
    return pool;
}

const struct tensor *nn_max_pool_positions(struct program *steps, const struct max_pool *pool,
                                           bool column_major) {
    const struct tensor *x = pool->x;
    if (!pool->result)
        return NULL;
    const struct tensor *numbers =
        window_patches(steps, pool->window, numbering(x, false), INT32_MAX);
    if (!numbers)
        return NULL;
    const struct tensor *operands[] = {pool->patches, pool->maxima, numbers};
    const struct tensor *found =
        op_map(steps, "select(a == b, c, 2147483647)", operands, COUNT_OF(operands), "match");
    found = op_reduce(steps, IPUSIM_REDUCE_MIN, found, TAPS, false, "position");
    if (column_major)
        found = op_gather(steps, tensor_flatten(numbering(x, true)), found, 0, NULL);
    return window_result(pool->window, found, x->shape[0], x->shape[1]);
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
static const struct tensor *mean_corrections(struct graph *graph, const struct window *window,
                                             uint64_t positions, bool counts_padding) {
    bool is_needed = false;
    float *factors = graph_allocate(graph, positions, sizeof *factors);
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
    return is_needed ? graph_add_constant(graph, IPUSIM_FLOAT, 2, (uint64_t[]){positions, 1},
                                          factors, false, "window_sizes")
                     : NULL;
}

const struct tensor *nn_average_pool(struct program *steps, const struct tensor *x,
                                     const struct window *window, bool counts_padding) {
    const struct tensor *patches = window_patches(steps, window, x, 0);
    const struct tensor *mean = op_reduce(steps, IPUSIM_REDUCE_MEAN, patches, TAPS, false, NULL);
    if (!mean)
        return NULL;
    uint64_t positions = mean->elements ? mean->shape[0] / x->shape[0] : 0;
    const struct tensor *factors =
        positions ? mean_corrections(x->graph, window, positions, counts_padding) : NULL;
    if (factors) {
        mean = tensor_reshape(mean, 3, (uint64_t[]){x->shape[0], positions, x->shape[1]});
        const struct expr *corrected = expr_binary(
            IPUSIM_OP_MUL, expr_cast(expr_tensor(mean), IPUSIM_FLOAT), expr_tensor(factors));
        mean = op_evaluate(steps, expr_cast(corrected, x->type), "edges");
    }
    return window_result(window, mean, x->shape[0], x->shape[1]);
}

const struct tensor *nn_global_pool(struct program *steps, ipusim_reduction reduction,
                                    const struct tensor *x) {
    return x ? reduce_aligned(steps, reduction, x, axes_from(2, x->rank), NULL) : NULL;
}
