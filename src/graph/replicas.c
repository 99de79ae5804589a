/* What a graph says about its replicas. */
#include "src/graph/control.h"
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

const char *const collective_algorithm_names[COLLECTIVE_ALGORITHMS] = {
    [COLLECTIVE_AUTO] = "auto",
    [COLLECTIVE_DIRECT] = "direct",
    [COLLECTIVE_RING] = "ring",
    [COLLECTIVE_TORUS] = "torus",
    [COLLECTIVE_TREES] = "trees"};

void graph_set_collective_algorithm(struct graph *graph, const char *name) {
    for (unsigned algorithm = 0; algorithm < COLLECTIVE_ALGORITHMS; algorithm++) {
        if (!name || strcmp(name, collective_algorithm_names[algorithm]) == 0) {
            graph->collective_algorithm = algorithm;
            return;
        }
    }
    graph_fail(graph, "invalid_option",
               "the algorithm '%s' is not auto, direct, ring, torus or trees", name);
}

enum collective_algorithm graph_collective_algorithm(const struct graph *graph) {
    return graph->collective_algorithm;
}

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

static bool check_pairs(struct graph *graph, const uint32_t *senders, const uint32_t *receivers,
                        uint32_t count) {
    bool *receives = graph_allocate(graph, graph->replicas, sizeof *receives);
    for (uint32_t i = 0; i < count && graph_ok(graph); i++) {
        if (senders[i] >= graph->replicas || receivers[i] >= graph->replicas)
            return graph_fail(graph, "graph_replication_error",
                              "cannot copy from replica %u to %u: the graph has %u", senders[i],
                              receivers[i], graph->replicas);
        if (receives[receivers[i]])
            return graph_fail(graph, "graph_replication_error", "replica %u would receive twice",
                              receivers[i]);
        receives[receivers[i]] = true;
    }
    return graph_ok(graph);
}

/* Whole words that are spread over the tiles, with room for the tensor's elements. */
static const struct tensor *add_words_for(const struct tensor *tensor, const char *name) {
    uint64_t padded = round_up(tensor->elements, sizeof(uint64_t) / type_size(tensor->type));
    const struct tensor *words = graph_add_variable(tensor->graph, tensor->type, 1, &padded, name);
    tensor_map_linearly(words, 0, 0, 0, 0);
    return words;
}

void program_copy_across_replicas(struct program *program, const struct tensor *from,
                                  const struct tensor *to, const uint32_t *senders,
                                  const uint32_t *receivers, uint32_t count) {
    struct graph *graph = program->graph;
    uint32_t *ends = graph_allocate(graph, 2 * (size_t)count + 1, sizeof *ends), others = 0;
    uint32_t *is_own = graph_allocate(graph, graph->replicas, sizeof *is_own);
    struct program *steps = graph_add_program(graph), *direct = graph_add_program(graph);
    program_copy(direct, from, to); /* only for its checks */
    if (!check_pairs(graph, senders, receivers, count) || !from->elements)
        return;
    for (uint32_t i = 0; i < count; i++) {
        is_own[receivers[i]] = senders[i] == receivers[i];
        ends[others] = senders[i];
        ends[count + others] = receivers[i];
        others += senders[i] != receivers[i];
    }
    const struct tensor *outbox = add_words_for(from, "replica outbox"),
                        *inbox = add_words_for(to, "replica inbox");
    const struct tensor *sent = tensor_slice(outbox, 0, 0, from->elements),
                        *received = tensor_slice(inbox, 0, 0, to->elements);
    program_copy(steps, from, sent);
    program_copy(steps, to, received);
    if (others < count) {
        struct program *own = graph_add_program(graph);
        program_copy(own, outbox, inbox);
        const struct tensor *flags = graph_add_replica_values(graph, is_own, 1, "sends to itself");
        program_if(steps, tensor_index(flags, 0, 0), own, NULL);
    }
    struct replica_copy copy = {outbox, inbox,
                                graph_pair_replicas(graph, ends, ends + count, others)};
    program_copy_between_replicas(steps, &copy, others ? 1 : 0, "copy across replicas");
    program_copy(steps, received, to);
    program_sequence(program, steps, NULL);
}
