/* Views from runs and strides of any number, and what a tensor holds at first. */
#include <stdlib.h>

#include "src/graph/control.h"
#include "src/graph/view.h"

const struct tensor *tensor_select(const struct tensor *tensor, const ipusim_run *runs,
                                   size_t count) {
    if (!count)
        return tensor_slice(tensor_flatten(tensor), 0, 0, 0);
    const struct tensor **parts = calloc(count, sizeof *parts);
    if (!parts)
        return graph_fail_memory(tensor->graph);
    for (size_t i = 0; i < count; i++)
        parts[i] = tensor_strided(tensor, runs[i].first, 1, &runs[i].count, &runs[i].stride);
    const struct tensor *joined = tensor_concat(parts, count, 0);
    free(parts);
    return joined;
}

const struct tensor *tensor_strided_flat(const struct tensor *tensor, uint64_t first, unsigned rank,
                                         const uint64_t *shape, const int64_t *strides) {
    if (rank <= TENSOR_MAX_RANK)
        return tensor_flatten(tensor_strided(tensor, first, rank, shape, strides));
    uint64_t elements = 1;
    for (unsigned i = 0; i < rank; i++)
        if (!graph_check_shape(tensor->graph, 2, (uint64_t[]){elements, shape[i]}, &elements))
            return NULL;
    if (!elements)
        return tensor_select(tensor, NULL, 0);
    for (; rank > TENSOR_MAX_RANK && *shape == 1; rank--)
        shape++, strides++;
    if (rank == TENSOR_MAX_RANK)
        return tensor_strided_flat(tensor, first, rank, shape, strides);
    const struct tensor **parts = calloc(*shape, sizeof *parts);
    if (!parts)
        return graph_fail_memory(tensor->graph);
    for (uint64_t i = 0; i < *shape && graph_ok(tensor->graph); i++)
        parts[i] = tensor_strided_flat(tensor, first + i * (uint64_t)*strides, rank - 1, shape + 1,
                                       strides + 1);
    const struct tensor *joined = tensor_concat(parts, *shape, 0);
    free(parts);
    return joined;
}

void tensor_get_initial_value(const struct tensor *tensor, void *data) {
    size_t size = type_size(tensor->type);
    for (uint64_t at = 0; at < tensor->elements;) {
        struct run run = view_run(tensor->view, at, tensor->elements - at);
        for (uint64_t i = 0; i < run.count; i++, at++) {
            uint64_t element = run.variable->is_fill ? 0 : run.offset + i * (uint64_t)run.stride;
            if (run.variable->data)
                memcpy((char *)data + at * size, run.variable->data + element * size, size);
            else
                memset((char *)data + at * size, 0, size);
        }
    }
}
