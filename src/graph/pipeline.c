/* Pipelines: in each tick the stages that have a batch run side by side, and then hand over. */

#include "src/graph/model.h"

/* Stages share their barriers, so each must be a straight list of steps. */
static void straighten(struct program *straight, struct body body, const char *stage) {
    struct graph *graph = straight->graph;
    for (size_t i = 0; i < body.count && graph_ok(graph); i++) {
        struct node node = body.program->nodes.items[i];
        if (node.kind == NODE_SEQUENCE || node.kind == NODE_SUBROUTINE ||
            node.kind == NODE_REPEAT) {
            struct program *inner = graph_add_program(graph);
            if (inner)
                straighten(inner, node_bodies(&node).first, stage);
            uint32_t times = node.kind == NODE_REPEAT ? node.repeat.times : 1;
            for (; times > 0 && graph_ok(graph); times--)
                program_sequence(straight, inner, node.name);
        } else if (node.kind == NODE_WHILE || node.kind == NODE_IF ||
                   node.kind == NODE_REPLICA_COPY || node.kind == NODE_SIDE_BY_SIDE) {
            graph_fail(graph, "control_program_error",
                       "the stage '%s' has a branch, a while loop, a collective or a pipeline",
                       stage);
        } else {
            program_add_node(straight, node);
        }
    }
}

static bool check_stage(struct graph *graph, const struct stage *stages, size_t index,
                        size_t count) {
    const struct stage *stage = &stages[index];
    struct tile_group own = stage->tiles;
    if (!own.count ||
        (uint64_t)own.first + own.count > sim_pod_tiles(&graph->target) / graph->replicas)
        return graph_fail(graph, "invalid_tile_mapping",
                          "the stage '%s' needs tiles that the graph has", stage->name);
    for (size_t other = 0; other < index; other++)
        if (own.first < stages[other].tiles.first + stages[other].tiles.count &&
            stages[other].tiles.first < own.first + own.count)
            return graph_fail(graph, "invalid_tile_mapping", "the stages '%s' and '%s' share tiles",
                              stages[other].name, stage->name);
    if (!stage->body || (index > 0 && !stage->input) || (index + 1 < count && !stage->output))
        return graph_fail(graph, "control_program_error",
                          "the stage '%s' lacks its body, input or output", stage->name);
    return true;
}

static struct stage *keep_stages(struct graph *graph, const struct stage *stages, size_t count) {
    struct stage *kept = graph_allocate(graph, count, sizeof *kept);
    for (size_t i = 0; kept && i < count; i++) {
        kept[i] = stages[i];
        kept[i].name = stages[i].name ? graph_format(graph, "%s", stages[i].name)
                                      : graph_format(graph, "stage%zu", i);
        struct program *straight =
            check_stage(graph, kept, i, count) ? graph_add_program(graph) : NULL;
        if (!straight)
            return NULL;
        straighten(straight, body_of(stages[i].body), kept[i].name);
        kept[i].body = straight;
    }
    return graph_ok(graph) ? kept : NULL;
}

/* In a tick, stage s has batch tick - s. */
static void add_tick(struct program *program, const struct stage *stages, size_t count,
                     uint64_t batches, uint64_t tick) {
    size_t first = tick < batches ? 0 : tick - batches + 1, end = min_u64(tick + 1, count);
    program_add_node(
        program, (struct node){NODE_SIDE_BY_SIDE, .side_by_side = {stages + first, end - first}});
    const struct tensor *from[MOST_STAGES], *to[MOST_STAGES];
    size_t copies = 0;
    for (size_t stage = first; stage < end && stage + 1 < count; stage++, copies++) {
        from[copies] = stages[stage].output;
        to[copies] = stages[stage + 1].input;
    }
    program_copy_many(program, from, to, copies, "hand-over");
}

void program_pipeline(struct program *program, const struct stage *given, size_t count,
                      uint32_t batches, const char *name) {
    if (!program)
        return;
    struct graph *graph = program->graph;
    if (!count || count > MOST_STAGES)
        graph_fail(graph, "control_program_error", "a pipeline has 1 to %d stages, not %zu",
                   MOST_STAGES, count);
    const struct stage *stages = keep_stages(graph, given, count);
    struct program *whole = graph_add_program(graph), *fill = graph_add_program(graph);
    struct program *tick = graph_add_program(graph), *steady = graph_add_program(graph);
    struct program *drain = graph_add_program(graph);
    if (!stages || !batches)
        return;
    uint64_t filling = count - 1, steady_ticks = batches - min_u64(batches, filling);
    for (uint64_t at = 0; at < filling; at++)
        add_tick(fill, stages, count, batches, at);
    add_tick(tick, stages, count, count, filling);
    program_repeat(steady, (uint32_t)steady_ticks, tick);
    for (uint64_t at = filling + steady_ticks; at < batches + filling; at++)
        add_tick(drain, stages, count, batches, at);
    program_sequence(whole, fill, "fill");
    program_sequence(whole, steady, "steady");
    program_sequence(whole, drain, "drain");
    program_sequence(program, whole, name ? name : "pipeline");
}
