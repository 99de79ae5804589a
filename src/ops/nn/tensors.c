#include "src/ops/nn/tensors.h"

#include <math.h>

#include "src/ops/common.h"

const struct tensor *filled(struct graph *graph, ipusim_type type, const struct shape *shape,
                            double value) {
    if (type == IPUSIM_HALF && isfinite(value))
        value = fmin(fmax(value, -HALF_MAX), HALF_MAX);
    uint64_t bits = type_size(type) == 8 ? (uint64_t)(int64_t)value : type_encode(type, value);
    return graph_add_constant(graph, type, shape->rank, shape->sizes, &bits, true, "fill");
}

const struct tensor *pad_with(const struct tensor *x, unsigned axis, uint64_t before,
                              uint64_t after, const struct tensor *element) {
    if (!x || (!before && !after))
        return x;
    struct shape head = shape_of(x, x->rank), tail = head;
    head.sizes[axis] = before;
    tail.sizes[axis] = after;
    const struct tensor *parts[] = {tensor_broadcast(element, head.rank, head.sizes), x,
                                    tensor_broadcast(element, tail.rank, tail.sizes)};
    return tensor_concat(parts, COUNT_OF(parts), axis);
}
