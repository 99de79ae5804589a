/* The public side of replicas and pipelines. */
#include "ipusim/pod.h"
#include "src/api/graph.h"
#include "src/graph/pod.h"
#include "src/support/handle.h"

ipusim_status ipusim_graph_set_replicas(ipusim_graph *graph, uint32_t replicas,
                                        ipusim_error **error) {
    struct graph_call call = {0};
    if (call_graph(&call, graph))
        graph_set_replicas(call.graph, replicas);
    return call_end(&call, error);
}

static const struct tensor *replica_index(struct graph *graph) {
    uint32_t *numbers = graph_allocate(graph, graph_replicas(graph), sizeof *numbers);
    for (uint32_t replica = 0; numbers && replica < graph_replicas(graph); replica++)
        numbers[replica] = replica;
    return tensor_index(graph_add_replica_values(graph, numbers, 1, "replica index"), 0, 0);
}

ipusim_status ipusim_graph_replica_index(ipusim_graph *graph, ipusim_tensor **index,
                                         ipusim_error **error) {
    struct graph_call call = {0};
    call_give_tensor(&call, call_graph(&call, graph) ? replica_index(call.graph) : NULL, index);
    return call_end(&call, error);
}

static void read_stage(struct graph_call *call, const ipusim_stage *given, struct stage *stage) {
    ipusim_stage own;
    if (!call_require(call, given, "a stage") ||
        !options_copy(&own, sizeof own, given, &call->error))
        return;
    *stage = (struct stage){own.name,
                            {own.first_tile, own.tile_count},
                            call_program(call, own.body),
                            own.input ? call_tensor(call, own.input) : NULL,
                            own.output ? call_tensor(call, own.output) : NULL};
}

ipusim_status ipusim_program_pipeline(ipusim_program *program, const ipusim_stage *const *stages,
                                      uint32_t count, uint32_t batches, const char *name,
                                      ipusim_error **error) {
    struct graph_call call = {0};
    struct program *steps = call_program(&call, program);
    struct stage *own = NULL;
    if (steps && call_require(&call, stages, "the list of stages"))
        own = graph_allocate(call.graph, count, sizeof *own);
    for (uint32_t i = 0; own && i < count && call_ok(&call); i++)
        read_stage(&call, stages[i], &own[i]);
    if (own && call_ok(&call))
        program_pipeline(steps, own, count, batches, name);
    return call_end(&call, error);
}
