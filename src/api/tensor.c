/* The public functions for variables, views and mappings. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/api/graph.h"
#include "src/graph/model.h"

static ipusim_status end_with(struct graph_request *request, const struct tensor *tensor,
                              ipusim_tensor **out, ipusim_error **error) {
    request_give_tensor(request, tensor, out);
    return request_end(request, error);
}

ipusim_status ipusim_graph_add_variable(ipusim_graph *graph, ipusim_type type,
                                        const uint64_t *shape, uint32_t rank, const char *name,
                                        ipusim_tensor **tensor, ipusim_error **error) {
    struct graph_request request = {0};
    return end_with(&request,
                    graph_add_variable(request_graph(&request, graph), type, rank, shape, name),
                    tensor, error);
}

static bool check_data(struct graph_request *request, const void *data, uint64_t bytes,
                       uint64_t wanted) {
    if (bytes != wanted)
        graph_fail(request->graph, "type_error", "the tensor takes %" PRIu64 " bytes, not %" PRIu64,
                   wanted, bytes);
    return request_ok(request) && (!bytes || request_require(request, data, "the data"));
}

ipusim_status ipusim_graph_add_constant(ipusim_graph *graph, ipusim_type type,
                                        const uint64_t *shape, uint32_t rank, const void *data,
                                        uint64_t bytes, const char *name, ipusim_tensor **tensor,
                                        ipusim_error **error) {
    struct graph_request request = {0};
    struct graph *inner = request_graph(&request, graph);
    uint64_t elements = 0, size = ipusim_type_size(type);
    const struct tensor *constant = NULL;
    if (graph_check_type(inner, type) && graph_check_shape(inner, rank, shape, &elements) &&
        check_data(&request, data, bytes, bytes == size ? size : elements * size))
        constant = graph_add_constant(inner, type, rank, shape, data, bytes == size, name);
    return end_with(&request, constant, tensor, error);
}

ipusim_status ipusim_tensor_clone(const ipusim_tensor *tensor, ipusim_type type, const char *name,
                                  ipusim_tensor **clone, ipusim_error **error) {
    struct graph_request request = {0};
    return end_with(&request, tensor_clone(request_tensor(&request, tensor), type, name), clone,
                    error);
}

ipusim_status ipusim_tensor_set_initial_value(const ipusim_tensor *tensor, const void *data,
                                              uint64_t bytes, ipusim_error **error) {
    struct graph_request request = {0};
    const struct tensor *inner = request_tensor(&request, tensor);
    if (inner && check_data(&request, data, bytes, inner->elements * ipusim_type_size(inner->type)))
        tensor_set_initial_value(inner, data);
    return request_end(&request, error);
}

ipusim_status ipusim_tensor_create_host_read(const ipusim_tensor *tensor, const char *name,
                                             ipusim_error **error) {
    struct graph_request request = {0};
    tensor_expose(request_tensor(&request, tensor), name, IPUSIM_DEVICE_TO_HOST);
    return request_end(&request, error);
}

ipusim_status ipusim_tensor_create_host_write(const ipusim_tensor *tensor, const char *name,
                                              ipusim_error **error) {
    struct graph_request request = {0};
    tensor_expose(request_tensor(&request, tensor), name, IPUSIM_HOST_TO_DEVICE);
    return request_end(&request, error);
}

ipusim_status ipusim_tensor_describe(const ipusim_tensor *tensor, ipusim_type *type, uint32_t *rank,
                                     uint64_t *shape, uint64_t *elements, ipusim_error **error) {
    struct graph_request request = {0};
    const struct tensor *inner = request_tensor(&request, tensor);
    if (inner && type)
        *type = inner->type;
    if (inner && rank)
        *rank = inner->rank;
    if (inner && shape)
        memcpy(shape, inner->shape, inner->rank * sizeof *shape);
    if (inner && elements)
        *elements = inner->elements;
    return request_end(&request, error);
}

ipusim_status ipusim_tensor_index(const ipusim_tensor *tensor, uint32_t dimension, uint64_t index,
                                  ipusim_tensor **view, ipusim_error **error) {
    struct graph_request request = {0};
    return end_with(&request, tensor_index(request_tensor(&request, tensor), dimension, index),
                    view, error);
}

ipusim_status ipusim_tensor_slice(const ipusim_tensor *tensor, uint32_t dimension, uint64_t begin,
                                  uint64_t end, uint64_t step, ipusim_tensor **view,
                                  ipusim_error **error) {
    struct graph_request request = {0};
    const struct tensor *slice =
        tensor_slice(request_tensor(&request, tensor), dimension, begin, end);
    step = min_u64(step, GRAPH_MAX_ELEMENTS);
    if (!step)
        graph_fail(request.graph, "index_error", "the step of a slice must be at least 1");
    else
        slice = tensor_stride(slice, dimension, 0, divide_up(end - begin, step), (int64_t)step);
    return end_with(&request, slice, view, error);
}

ipusim_status ipusim_tensor_reverse(const ipusim_tensor *tensor, uint32_t dimension,
                                    ipusim_tensor **view, ipusim_error **error) {
    struct graph_request request = {0};
    const struct tensor *inner = request_tensor(&request, tensor);
    uint64_t count = inner && dimension < inner->rank ? inner->shape[dimension] : 0;
    return end_with(&request, tensor_stride(inner, dimension, count ? count - 1 : 0, count, -1),
                    view, error);
}

ipusim_status ipusim_tensor_reshape(const ipusim_tensor *tensor, const uint64_t *shape,
                                    uint32_t rank, ipusim_tensor **view, ipusim_error **error) {
    struct graph_request request = {0};
    return end_with(&request, tensor_reshape(request_tensor(&request, tensor), rank, shape), view,
                    error);
}

ipusim_status ipusim_tensor_transpose(const ipusim_tensor *tensor, const uint32_t *order,
                                      uint32_t rank, ipusim_tensor **view, ipusim_error **error) {
    struct graph_request request = {0};
    const struct tensor *inner = request_tensor(&request, tensor);
    unsigned dimensions[TENSOR_MAX_RANK];
    if (inner && order && rank != inner->rank)
        inner = graph_fail(request.graph, "index_error",
                           "the order has %u entries, but '%s' has %u dimensions", rank,
                           tensor_name(inner), inner->rank);
    for (unsigned i = 0; inner && i < inner->rank; i++)
        dimensions[i] = order ? order[i] : inner->rank - 1 - i;
    return end_with(&request, tensor_shuffle(inner, dimensions), view, error);
}

ipusim_status ipusim_tensor_broadcast(const ipusim_tensor *tensor, const uint64_t *shape,
                                      uint32_t rank, ipusim_tensor **view, ipusim_error **error) {
    struct graph_request request = {0};
    return end_with(&request, tensor_broadcast(request_tensor(&request, tensor), rank, shape), view,
                    error);
}

ipusim_status ipusim_tensor_concat(ipusim_tensor *const *tensors, uint32_t count,
                                   uint32_t dimension, ipusim_tensor **view, ipusim_error **error) {
    struct graph_request request = {0};
    const struct tensor **parts = NULL;
    if (!tensors || !count)
        fail_argument(&request.error, "there are no tensors to join");
    else if (!(parts = calloc(count, sizeof *parts)))
        fail_memory(&request.error);
    for (uint32_t i = 0; parts && i < count; i++)
        parts[i] = request_tensor(&request, tensors[i]);
    const struct tensor *joined = tensor_concat(parts, count, dimension);
    free(parts);
    return end_with(&request, joined, view, error);
}

ipusim_status ipusim_tensor_reinterpret(const ipusim_tensor *tensor, ipusim_type type,
                                        ipusim_tensor **view, ipusim_error **error) {
    struct graph_request request = {0};
    return end_with(&request, tensor_reinterpret(request_tensor(&request, tensor), type), view,
                    error);
}

ipusim_status ipusim_tensor_set_tile(const ipusim_tensor *tensor, uint32_t tile,
                                     ipusim_error **error) {
    struct graph_request request = {0};
    tensor_map(request_tensor(&request, tensor), tile);
    return request_end(&request, error);
}

ipusim_status ipusim_tensor_map_linearly(const ipusim_tensor *tensor, uint64_t least_per_tile,
                                         uint64_t grain, ipusim_error **error) {
    struct graph_request request = {0};
    tensor_map_linearly(request_tensor(&request, tensor), 0, 0, least_per_tile, grain);
    return request_end(&request, error);
}

ipusim_status ipusim_tensor_get_mapping(const ipusim_tensor *tensor, uint64_t *triples,
                                        uint64_t capacity, uint64_t *count, ipusim_error **error) {
    struct graph_request request = {0};
    const struct tensor *inner = request_tensor(&request, tensor);
    tile_ranges ranges = {0};
    if (request_require(&request, count, "the pointer that should receive the count") &&
        (!capacity || request_require(&request, triples, "the array of triples")) &&
        tensor_mapping(inner, &ranges)) {
        *count = ranges.count;
        for (size_t i = 0; i < ranges.count && i < capacity; i++) {
            triples[3 * i] = ranges.items[i].begin;
            triples[3 * i + 1] = ranges.items[i].end;
            triples[3 * i + 2] = ranges.items[i].tile;
        }
    }
    free(ranges.items);
    return request_end(&request, error);
}

uint32_t ipusim_type_size(ipusim_type type) { return type_size(type); }

const char *ipusim_type_name(ipusim_type type) { return type_name(type); }
