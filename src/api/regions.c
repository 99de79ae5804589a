/* The public functions of include/ipusim/regions.h. */
#include <inttypes.h>

#include "src/api/graph.h"
#include "src/graph/control.h"
#include "src/graph/model.h"

ipusim_status ipusim_tensor_strided(const ipusim_tensor *tensor, uint64_t first, const uint64_t *shape,
                                    const int64_t *strides, uint32_t rank, ipusim_tensor **view,
                                    ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *inner = call_tensor(&call, tensor), *result = NULL;
    if (inner && (!rank || (call_require(&call, shape, "the shape") &&
                            call_require(&call, strides, "the list of strides"))))
        result = rank <= TENSOR_MAX_RANK ? tensor_strided(inner, first, rank, shape, strides)
                                         : tensor_strided_flat(inner, first, rank, shape, strides);
    call_give_tensor(&call, result, view);
    return call_end(&call, error);
}

ipusim_status ipusim_tensor_select(const ipusim_tensor *tensor, const ipusim_run *runs, uint64_t count,
                                   ipusim_tensor **view, ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *inner = call_tensor(&call, tensor);
    bool ok = inner && (!count || call_require(&call, runs, "the list of runs"));
    call_give_tensor(&call, ok ? tensor_select(inner, runs, count) : NULL, view);
    return call_end(&call, error);
}

ipusim_status ipusim_tensor_visit_runs(const ipusim_tensor *tensor, uint64_t begin, uint64_t end,
                                       ipusim_run_visitor visitor, void *user, ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *inner = call_tensor(&call, tensor);
    if (inner && !visitor)
        (void)fail_argument(&call.error, "the visitor is null");
    else if (inner && (begin > end || end > inner->elements))
        graph_fail(call.graph, "index_error", "[%" PRIu64 ", %" PRIu64 ") is not within '%s' of shape %s",
                   begin, end, tensor_name(inner), graph_shape_text(inner));
    while (inner && visitor && begin < end && call_ok(&call)) {
        struct run run = view_run(inner->view, begin, end - begin);
        visitor(user, run.variable->id, &(ipusim_run){run.offset, run.count, run.stride});
        begin += run.count;
    }
    return call_end(&call, error);
}

ipusim_status ipusim_graph_variable(ipusim_graph *graph, uint32_t variable, ipusim_tensor **tensor,
                                    const char **name, uint32_t *is_constant, ipusim_error **error) {
    struct graph_call call = {0};
    const struct variable *found = NULL;
    if (call_graph(&call, graph) && variable < call.graph->variables.count)
        found = call.graph->variables.items[variable];
    else
        graph_fail(call.graph, "index_error", "the graph has no variable %u", variable);
    if (found && name)
        *name = found->name;
    if (found && is_constant)
        *is_constant = found->is_constant;
    if (tensor)
        call_give_tensor(&call, found ? found->whole : NULL, tensor);
    return call_end(&call, error);
}

ipusim_status ipusim_tensor_is_writable(const ipusim_tensor *tensor, uint32_t *is_writable,
                                        ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *inner = call_tensor(&call, tensor);
    if (inner && call_require(&call, is_writable, "the pointer that should receive the answer"))
        *is_writable = tensor_is_writable(inner);
    return call_end(&call, error);
}

ipusim_status ipusim_tensor_get_initial_value(const ipusim_tensor *tensor, void *data, uint64_t bytes,
                                              ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *inner = call_tensor(&call, tensor);
    if (inner && bytes != inner->elements * type_size(inner->type))
        graph_fail(call.graph, "type_error", "the tensor has %" PRIu64 " bytes, not %" PRIu64,
                   inner->elements * type_size(inner->type), bytes);
    else if (inner && bytes && call_require(&call, data, "the data"))
        tensor_get_initial_value(inner, data);
    return call_end(&call, error);
}

ipusim_status ipusim_tensor_set_mapping(const ipusim_tensor *tensor, const uint64_t *triples,
                                        uint64_t count, ipusim_error **error) {
    struct graph_call call = {0};
    const struct tensor *inner = call_tensor(&call, tensor);
    if (count)
        call_require(&call, triples, "the array of triples");
    for (uint64_t i = 0; i < count && call_ok(&call); i++, triples += 3)
        if (triples[2] != IPUSIM_UNMAPPED)
            tensor_map_range(inner, triples[0], triples[1], (unsigned)min_u64(triples[2], UINT32_MAX));
    return call_end(&call, error);
}

ipusim_status ipusim_vertex_set_tile(ipusim_vertex *vertex, uint32_t tile, ipusim_error **error) {
    struct graph_call call = {0};
    struct vertex *inner = call_vertex(&call, vertex);
    if (inner && graph_check_tile(call.graph, tile))
        inner->tile = graph_whole_tile(call.graph, tile);
    return call_end(&call, error);
}
