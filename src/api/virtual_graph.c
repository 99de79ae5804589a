/* The public side of virtual graphs. */
#include "ipusim/pod.h"
#include "src/api/graph.h"
#include "src/graph/tile_set.h"

ipusim_status ipusim_graph_create_virtual(ipusim_graph *graph, uint32_t first, uint32_t count,
                                          ipusim_graph **part, ipusim_error **error) {
    struct graph_request request = {0};
    struct graph *inner = request_graph(&request, graph);
    request_give_virtual_graph(&request, tile_set_of_range(inner, first, count), part);
    return request_end(&request, error);
}

ipusim_status ipusim_graph_create_virtual_from_list(ipusim_graph *graph, const uint32_t *tiles,
                                                    uint32_t count, ipusim_graph **part,
                                                    ipusim_error **error) {
    struct graph_request request = {0};
    const struct tile_set *set = NULL;
    if (request_graph(&request, graph) && request_require(&request, tiles, "the list of tiles"))
        set = tile_set_of_list(request.graph, tiles, count);
    request_give_virtual_graph(&request, set, part);
    return request_end(&request, error);
}

ipusim_status ipusim_graph_tile_count(const ipusim_graph *graph, uint32_t *count,
                                      ipusim_error **error) {
    struct graph_request request = {0};
    if (request_graph(&request, graph) &&
        request_require(&request, count, "the pointer that should receive the count"))
        *count = graph_tile_count(request.graph);
    return request_end(&request, error);
}

ipusim_status ipusim_graph_adopt_tensor(ipusim_graph *graph, const ipusim_tensor *tensor,
                                        ipusim_tensor **adopted, ipusim_error **error) {
    struct graph_request request = {0};
    request_graph(&request, graph);
    request_give_tensor(&request, request_tensor(&request, tensor), adopted);
    return request_end(&request, error);
}

ipusim_status ipusim_graph_adopt_program(ipusim_graph *graph, const ipusim_program *program,
                                         ipusim_program **adopted, ipusim_error **error) {
    struct graph_request request = {0};
    request_graph(&request, graph);
    request_give_program(&request, request_program(&request, program), adopted);
    return request_end(&request, error);
}

ipusim_status ipusim_graph_adopt_compute_set(ipusim_graph *graph, const ipusim_compute_set *set,
                                             ipusim_compute_set **adopted, ipusim_error **error) {
    struct graph_request request = {0};
    request_graph(&request, graph);
    request_give_compute_set(&request, request_compute_set(&request, set), adopted);
    return request_end(&request, error);
}

ipusim_status ipusim_graph_set_tiles(ipusim_graph *graph, uint32_t first, uint32_t count,
                                     ipusim_error **error) {
    struct graph_request request = {0};
    if (!request_graph(&request, graph))
        return request_end(&request, error);
    if (request_is_virtual(&request))
        graph_fail(request.graph, "invalid_option", "a virtual graph's tiles cannot be changed");
    else
        graph_switch_to_range(request.graph, first, count);
    return request_end(&request, error);
}
