/* The public side of virtual graphs. */
#include "ipusim/pod.h"
#include "src/api/graph.h"
#include "src/graph/tile_set.h"

ipusim_status ipusim_graph_create_virtual(ipusim_graph *graph, uint32_t first, uint32_t count,
                                          ipusim_graph **part, ipusim_error **error) {
    struct graph_call call = {0};
    struct graph *inner = call_graph(&call, graph);
    call_give_virtual_graph(&call, tile_set_of_range(inner, first, count), part);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_create_virtual_from_list(ipusim_graph *graph, const uint32_t *tiles,
                                                    uint32_t count, ipusim_graph **part,
                                                    ipusim_error **error) {
    struct graph_call call = {0};
    const struct tile_set *set = NULL;
    if (call_graph(&call, graph) && call_require(&call, tiles, "the list of tiles"))
        set = tile_set_of_list(call.graph, tiles, count);
    call_give_virtual_graph(&call, set, part);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_tile_count(const ipusim_graph *graph, uint32_t *count,
                                      ipusim_error **error) {
    struct graph_call call = {0};
    if (call_graph(&call, graph) &&
        call_require(&call, count, "the pointer that should receive the count"))
        *count = graph_tile_count(call.graph);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_adopt_tensor(ipusim_graph *graph, const ipusim_tensor *tensor,
                                        ipusim_tensor **adopted, ipusim_error **error) {
    struct graph_call call = {0};
    call_graph(&call, graph);
    call_give_tensor(&call, call_tensor(&call, tensor), adopted);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_adopt_program(ipusim_graph *graph, const ipusim_program *program,
                                         ipusim_program **adopted, ipusim_error **error) {
    struct graph_call call = {0};
    call_graph(&call, graph);
    call_give_program(&call, call_program(&call, program), adopted);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_adopt_compute_set(ipusim_graph *graph, const ipusim_compute_set *set,
                                             ipusim_compute_set **adopted, ipusim_error **error) {
    struct graph_call call = {0};
    call_graph(&call, graph);
    call_give_compute_set(&call, call_compute_set(&call, set), adopted);
    return call_end(&call, error);
}

ipusim_status ipusim_graph_set_tiles(ipusim_graph *graph, uint32_t first, uint32_t count,
                                     ipusim_error **error) {
    struct graph_call call = {0};
    if (!call_graph(&call, graph))
        return call_end(&call, error);
    if (call_is_virtual(&call))
        graph_fail(call.graph, "invalid_option", "a virtual graph's tiles cannot be changed");
    else
        graph_switch_to_range(call.graph, first, count);
    return call_end(&call, error);
}
