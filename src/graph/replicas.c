/* What a graph says about its replicas. */
#include "src/graph/model.h"

void graph_set_replicas(struct graph *graph, unsigned replicas) {
    unsigned chips = sim_pod_chips(&graph->target);
    if (graph->variables.count || graph->sets.count || graph->streams.count || graph->tiles ||
        graph->has_virtual_graphs)
        graph_fail(graph, "invalid_option", "set the replicas before adding anything to the graph");
    else if (!replicas || chips % replicas)
        graph_fail(graph, "invalid_option",
                   "%u replicas cannot share the device's %u chip%s equally", replicas, chips,
                   chips == 1 ? "" : "s");
    else
        graph->replicas = replicas;
}

unsigned graph_replicas(const struct graph *graph) { return graph->replicas; }

const struct tensor *graph_add_replica_values(struct graph *graph, const uint32_t *values,
                                              unsigned count, const char *name) {
    const uint32_t *zeros = values ? graph_allocate(graph, count, sizeof *zeros) : NULL;
    const struct tensor *tensor =
        zeros ? graph_add_constant(graph, IPUSIM_UINT32, 1, &(uint64_t){count}, zeros, false, name)
              : NULL;
    for (unsigned tile = 0; tile < count; tile++)
        tensor_map_range(tensor, tile, tile + 1, tile);
    if (tensor)
        tensor->view->variable->replica_values = values;
    return tensor;
}

const struct replica_pairs *graph_pair_replicas(struct graph *graph, const uint32_t *senders,
                                                const uint32_t *receivers, uint32_t count) {
    struct replica_pairs *pairs = graph_allocate(graph, 1, sizeof *pairs);
    if (!pairs)
        return NULL;
    *pairs = (struct replica_pairs){senders, receivers, count, {0}};
    digest_add_bytes(&pairs->digest, senders, count * sizeof *senders);
    digest_add_bytes(&pairs->digest, receivers, count * sizeof *receivers);
    return pairs;
}

void program_copy_between_replicas(struct program *program, const struct replica_copy *copies,
                                   size_t count, const char *name) {
    struct replica_copy *kept =
        program ? graph_allocate(program->graph, count, sizeof *kept) : NULL;
    if (!kept || !count)
        return;
    memcpy(kept, copies, count * sizeof *kept);
    program_add_node(program,
                     (struct node){NODE_REPLICA_COPY, .name = name, .replica_copy = {kept, count}});
}
