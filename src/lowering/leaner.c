/* Tries leaner plans before a graph is refused. An operation chooses its plan when it is added, and
 * cannot know what else the tiles will hold. So those with the largest temporaries are built again
 * within a smaller budget, and copy into the result that the rest of the graph already reads. The
 * graph is left as it was found. */
#include <stdlib.h>

#include "src/lowering/attempt.h"
#include "src/lowering/compile.h"

enum { MOST_ATTEMPTS = 3 }; /* each has half the budget of the one before */

struct replacement {
    struct node *node;
    struct body original;
};
typedef ARRAY(struct replacement) replacements;

static bool list_candidates(const struct graph *graph, replacements *list, uint64_t *largest) {
    for (size_t i = 0; i < graph->programs.count; i++) {
        struct program *program = graph->programs.items[i];
        for (size_t k = 0; k < program->nodes.count; k++) {
            struct node *node = &program->nodes.items[k];
            if (node->kind != NODE_SEQUENCE || !node->operation || !node->operation->build_within)
                continue;
            struct replacement *added = ARRAY_PUSH(*list);
            if (!added)
                return false;
            *added = (struct replacement){node, node->sequence.body};
            *largest = max_u64(*largest, node->operation->temporary_bytes);
        }
    }
    return true;
}

static void replace(struct graph *graph, struct node *node, uint64_t budget) {
    const struct operation *operation = node->operation;
    if (operation->temporary_bytes <= budget)
        return;
    graph_switch_tiles(graph, operation->tiles);
    struct program *steps = graph_add_program(graph);
    const struct tensor *result = operation->build_within(steps, operation, budget);
    program_copy_many(steps, &result, &operation->result, 1, "result");
    graph_switch_tiles(graph, NULL);
    if (graph_ok(graph))
        node->sequence.body = body_of(steps);
}

struct graph_extent {
    size_t variables, sets, programs;
};

static void drop_additions(struct graph *graph, struct graph_extent kept) {
    while (graph->variables.count > kept.variables) {
        struct variable *variable = graph->variables.items[--graph->variables.count];
        free(variable->mapping.items);
        free(variable->marks);
    }
    while (graph->sets.count > kept.sets)
        free(graph->sets.items[--graph->sets.count]->vertices.items);
    while (graph->programs.count > kept.programs)
        free(graph->programs.items[--graph->programs.count]->nodes.items);
    graph->first_variable_since_switch =
        min_u64(graph->first_variable_since_switch, kept.variables);
}

static ipusim_executable *attempt(struct compilation *compilation, const replacements *list,
                                  uint64_t budget) {
    struct graph *graph = compilation->graph;
    struct graph_extent extent = {graph->variables.count, graph->sets.count, graph->programs.count};
    for (size_t i = 0; i < list->count; i++)
        replace(graph, list->items[i].node, budget);
    ipusim_executable *executable = compile_as_planned(compilation);
    for (size_t i = 0; i < list->count; i++)
        list->items[i].node->sequence.body = list->items[i].original;
    drop_additions(graph, extent);
    error_clear(graph_error(graph));
    return executable;
}

static ipusim_executable *compile_leaner(struct compilation *compilation) {
    struct graph *graph = compilation->graph;
    struct error refusal = {0};
    graph_take_error(graph, &refusal);
    replacements list = {0};
    uint64_t budget = 0;
    ipusim_executable *executable = NULL;
    compilation->has_replaced_steps = true;
    bool has_candidates = list_candidates(graph, &list, &budget) && budget;
    for (unsigned i = 0; has_candidates && compilation->may_fit_leaner && i < MOST_ATTEMPTS; i++) {
        budget /= 2;
        executable = attempt(compilation, &list, budget);
    }
    free(list.items);
    if (executable)
        error_clear(&refusal);
    *graph_error(graph) = refusal;
    return executable;
}

ipusim_executable *graph_compile(struct graph *graph, const struct program *const *programs,
                                 size_t count, const struct compile_options *options) {
    struct compilation compilation = {.graph = graph, .programs = programs, .program_count = count};
    if (options)
        compilation.options = *options;
    ipusim_executable *executable = compile_as_planned(&compilation);
    return compilation.may_fit_leaner ? compile_leaner(&compilation) : executable;
}
