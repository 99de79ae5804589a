#include "src/ops/nn/tensors.h"

#include <math.h>

#include "src/ops/common.h"
#include "src/support/figures.h"

bool check_room(struct graph *graph, const char *what, const char *name, uint64_t bytes) {
    uint64_t room = graph_target(graph)->memory_bytes * graph_tile_count(graph);
    if (bytes <= room || !graph_ok(graph))
        return graph_ok(graph);
    struct error *error = graph_error(graph);
    error->class_name = "graph_memory_allocation_error";
    error_set(error, IPUSIM_DOES_NOT_FIT,
              "%s '%s' would take %s bytes, but the SRAM of all %s tiles holds %s", what, name,
              figure_count(bytes).text, figure_count(graph_tile_count(graph)).text,
              figure_count(room).text);
    error_add_field(error, "bytes_needed", (int64_t)bytes);
    error_add_field(error, "bytes_available", (int64_t)room);
    return false;
}

const struct tensor *filled(struct graph *graph, ipusim_type type, const struct shape *shape,
                            double value) {
    if (type == IPUSIM_HALF && isfinite(value))
        value = fmin(fmax(value, -HALF_MAX), HALF_MAX);
    uint32_t bits = type_encode(type, value);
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
