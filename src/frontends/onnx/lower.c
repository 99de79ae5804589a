/* Takes a model's nodes in order. */

#include "src/frontends/onnx/lowering.h"
#include "src/graph/model.h"

struct node_builder node_begin(struct graph *graph) {
    return (struct node_builder){graph, graph_add_program(graph), graph->variables.count};
}

/* Reports take what is before a name's last slash as its node. */
static const char *name_under(struct graph *graph, const char *node, const char *own) {
    char *name = (char *)graph_format(graph, "%s/%s", node, own);
    if (!graph_ok(graph))
        return own;
    for (char *at = name + strlen(node) + 1; (at = strchr(at, '/'));)
        *at = '.';
    return name;
}

void node_end(const struct node_builder *builder, struct program *program, const char *name,
              bool has_barrier) {
    struct graph *graph = builder->graph;
    for (size_t i = builder->first_variable; i < graph->variables.count; i++)
        graph->variables.items[i]->name = name_under(graph, name, graph->variables.items[i]->name);
    if (graph_ok(graph) && builder->steps->nodes.count)
        (has_barrier ? program_node : program_sequence)(program, builder->steps, name);
}

static void build_node(struct onnx_node *node, struct program *program) {
    struct node_builder builder = node_begin(node->graph);
    struct onnx_value **own_inputs = node->inputs;
    if ((node->steps = builder.steps))
        precision_widen_inputs(node);
    if (graph_ok(node->graph))
        node->op->lower(node);
    uncast_follow_view(node);
    precision_finish(node);
    node->inputs = own_inputs;
    node_end(&builder, program, node->name, node->lowering->options.barriers);
}

static bool lower_node(struct onnx_node *node, struct program *program) {
    precision_choose(node);
    if (node->is_folded) {
        fold_node(node);
        precision_finish(node);
    } else {
        build_node(node, program);
    }
    if (!graph_ok(node->graph))
        error_prefix(graph_error(node->graph), "the node '%s' (%s): ", node->name, node->op->name);
    return graph_ok(node->graph);
}

static bool list_outputs(struct lowering *lowering) {
    const Onnx__GraphProto *proto = lowering->model->proto->graph;
    struct onnx_lowered *result = &lowering->result;
    if (!proto->n_output)
        return graph_fail(lowering->graph, "invalid_model", "the model has no outputs");
    result->outputs = graph_allocate(lowering->graph, proto->n_output, sizeof *result->outputs);
    for (size_t i = 0; graph_ok(lowering->graph) && i < proto->n_output; i++) {
        struct onnx_value *value = find_value(lowering, proto->output[i]->name);
        if (!value)
            return graph_fail(lowering->graph, "invalid_model", "no node gives the output '%s'",
                              text_or_empty(proto->output[i]->name));
        result->outputs[result->output_count++] = (struct onnx_port){
            value->name, value->dtype, .tensor = value_tensor(lowering, value, NULL),
            .uncast = value->uncast};
    }
    return graph_ok(lowering->graph);
}

const struct onnx_lowered *onnx_lower(const struct ipusim_model *model, struct graph *graph,
                                      struct program *program, const struct onnx_options *options) {
    struct lowering *lowering = graph_allocate(graph, 1, sizeof *lowering);
    if (!lowering)
        return NULL;
    *lowering = (struct lowering){model, graph, *options, .result = {.lowering = lowering}};
    bool ok = check_support(model, graph_error(graph)) && bind_names(lowering) &&
              lower_inputs(lowering, program) && precision_plan(lowering);
    for (size_t i = 0; ok && i < lowering->node_count; i++)
        ok = lower_node(&lowering->nodes[i], program);
    ok = ok && trace_indices(lowering) && list_outputs(lowering);
    names_free(&lowering->value_numbers);
    lowering->value_numbers = (struct name_table){0};
    return ok ? &lowering->result : NULL;
}

const struct tensor *onnx_lowered_tensor(const struct onnx_lowered *lowered, const char *name) {
    if (!lowered)
        return NULL;
    struct lowering *lowering = lowered->lowering;
    for (size_t i = 0; i < lowering->value_count; i++)
        if (strcmp(lowering->values[i].name, name) == 0)
            return value_tensor(lowering, &lowering->values[i], NULL);
    return graph_fail(lowering->graph, "unknown_tensor", "the model has no tensor '%s'", name);
}
