/* Joins a graph's nodes by the names of their tensors. */
#include "src/frontends/onnx/lowering.h"

struct onnx_value *find_value(const struct lowering *lowering, const char *name) {
    int32_t number = names_find(&lowering->value_numbers, span_of(name));
    return number >= 0 ? &lowering->values[number] : NULL;
}

static struct onnx_value *add_value(struct lowering *lowering, const char *name) {
    if (!*name)
        return graph_fail(lowering->graph, "invalid_model", "an input or initializer has no name");
    if (find_value(lowering, name))
        return graph_fail(lowering->graph, "invalid_model", "the tensor '%s' is defined twice",
                          name);
    if (!names_set(&lowering->value_numbers, span_of(name), (int32_t)lowering->value_count)) {
        (void)fail_memory(graph_error(lowering->graph));
        return NULL;
    }
    struct onnx_value *value = &lowering->values[lowering->value_count++];
    value->name = name;
    return value;
}

static bool has_word(const char *list, const char *word) {
    size_t length = strlen(word);
    for (; *list; list += strcspn(list, " "), list += *list == ' ')
        if (length && strcspn(list, " ") == length && memcmp(list, word, length) == 0)
            return true;
    return false;
}

static bool check_form(struct onnx_node *node) {
    const struct onnx_operator *op = node->op;
    const struct network_node *source = node->source;
    size_t count = source->own_input_count;
    bool needs_all = op->inputs.most == ANY_COUNT && op->inputs.least;
    for (size_t i = 0; i < (needs_all ? max_u64(count, 1) : op->inputs.least); i++)
        if (i >= count || !*source->inputs.items[i])
            return node_fail(node, "input %zu is missing", i);
    if (op->inputs.most != ANY_COUNT && count > op->inputs.most)
        return node_fail(node, "it has %zu inputs, but takes at most %u", count, op->inputs.most);
    if (!source->outputs.count)
        return node_fail(node, "it has no output");
    for (size_t i = 1U + op->extra_outputs;
         op->extra_outputs != ANY_COUNT && i < source->outputs.count; i++)
        if (*source->outputs.items[i])
            return node_fail(node, "its output '%s' is not supported", source->outputs.items[i]);
    for (size_t i = 0; i < source->attribute_count; i++) {
        const struct attribute *attribute = &source->attributes[i];
        if (!op->attributes || !has_word(op->attributes, attribute->name) ||
            (attribute->kind == ATTRIBUTE_GRAPH && !(op->traits & HAS_GRAPHS)))
            return node_fail(node, "the attribute '%s' is not supported", attribute->name);
    }
    return true;
}

static struct lowering *bind_body(struct onnx_node *node, const char *name) {
    const struct attribute *given = attribute_of_kind(node, name, ATTRIBUTE_GRAPH);
    if (!given)
        return node_fail(node, "the attribute '%s' is missing", name);
    const struct lowering *outer = node->lowering;
    struct lowering *body = graph_allocate(node->graph, 1, sizeof *body);
    if (!body)
        return NULL;
    *body = (struct lowering){
        outer->model, given->graph, outer->graph,
        .options = {.half = outer->options.half, .differentiable = outer->options.differentiable},
        .root = outer->root};
    bind_names(body);
    names_free(&body->value_numbers);
    body->value_numbers = (struct name_table){0};
    for (size_t i = 0; graph_ok(node->graph) && i < given->graph->initializers.count; i++)
        value_take_array(node->graph, &body->values[i], &given->graph->initializers.items[i]);
    return graph_ok(node->graph) ? body : NULL;
}

/* The marking of what is folded relies on these counts. */
static bool bind_bodies(struct onnx_node *node) {
    bool is_if = node_is(node, "If");
    node->bodies[0] = bind_body(node, is_if ? "then_branch" : "body");
    node->bodies[1] = is_if ? bind_body(node, "else_branch") : NULL;
    size_t own = node->source->own_input_count, inputs = is_if ? 0 : own;
    size_t outputs = node->output_count + node_is(node, "Loop");
    if (node_is(node, "Loop") && (own < 2 || own - 2 > node->output_count))
        return node_fail(
            node,
            "its %zu inputs are not a count, a condition and one for each of its first outputs",
            own);
    for (size_t i = node_is(node, "Loop") ? 2 : 0; i < own; i++)
        if (!node->inputs[i])
            return node_fail(node, "input %zu is missing", i);
    for (size_t i = 0; i < MOST_BODIES && graph_ok(node->graph) && node->bodies[i]; i++) {
        const struct network *network = node->bodies[i]->network;
        if (network->inputs.count != inputs || network->outputs.count != outputs)
            return node_fail(node, "its graph has %zu inputs and %zu outputs, not %zu and %zu",
                             network->inputs.count, network->outputs.count, inputs, outputs);
    }
    return graph_ok(node->graph);
}

size_t first_capture(const struct onnx_node *node, const struct lowering *body) {
    size_t first = node->source->own_input_count;
    for (const struct attribute *attribute = node->source->attributes;; attribute++) {
        if (attribute->kind != ATTRIBUTE_GRAPH)
            continue;
        if (attribute->graph == body->network)
            return first;
        first += attribute->graph->captures.count;
    }
}

static bool bind_node(struct onnx_node *node) {
    const struct name_list *inputs = &node->source->inputs, *outputs = &node->source->outputs;
    node->input_count = inputs->count;
    node->output_count = outputs->count;
    node->inputs = graph_allocate(node->graph, inputs->count + outputs->count + 1,
                                  sizeof(struct onnx_value *));
    if (!node->inputs || !check_form(node))
        return false;
    node->outputs = node->inputs + inputs->count;
    for (size_t i = 0; i < inputs->count; i++)
        if (*inputs->items[i] && !(node->inputs[i] = find_value(node->lowering, inputs->items[i])))
            return node_fail(node, "'%s' is no input, initializer or output of a node",
                             inputs->items[i]);
    for (size_t i = 0; i < outputs->count; i++)
        if (*outputs->items[i] &&
            !(node->outputs[i] = add_value(node->lowering, outputs->items[i])))
            return false;
    return !(node->op->traits & HAS_GRAPHS) || bind_bodies(node);
}

/* A node with no name, or with an earlier node's, gets its position added. */
static const char *unique_name(struct graph *graph, struct name_table *taken,
                               const struct network_node *source, size_t index) {
    const char *name =
        *source->name ? source->name : graph_format(graph, "%s_%zu", source->operator_name, index);
    while (graph_ok(graph) && names_find(taken, span_of(name)) >= 0)
        name = graph_format(graph, "%s_%zu", name, index);
    if (graph_ok(graph) && !names_set(taken, span_of(name), 0))
        (void)fail_memory(graph_error(graph));
    return graph_ok(graph) ? name : NULL;
}

static bool bind_nodes(struct lowering *lowering) {
    struct graph *graph = lowering->graph;
    struct name_table taken = {0};
    for (size_t i = 0; graph_ok(graph) && i < lowering->node_count; i++) {
        const struct network_node *source = &lowering->network->nodes.items[i];
        struct onnx_node *node = &lowering->nodes[i];
        *node = (struct onnx_node){.lowering = lowering,
                                   .source = source,
                                   .op = onnx_operator_of(source),
                                   .name = unique_name(graph, &taken, source, i),
                                   .graph = graph,
                                   .opset = source->opset};
        if (node->name && !bind_node(node))
            error_prefix(graph_error(graph), "the node '%s' (%s): ", node->name, node->op->name);
    }
    names_free(&taken);
    return graph_ok(graph);
}

static struct onnx_value **allocate_list(struct lowering *lowering, size_t count) {
    return graph_allocate(lowering->graph, count + 1, sizeof(struct onnx_value *));
}

/* The main graph may list an initializer as an input too, and captures nothing. */
static void bind_sources(struct lowering *lowering) {
    const struct network *network = lowering->network;
    struct graph *graph = lowering->graph;
    bool is_main = lowering == lowering->root;
    lowering->inputs = allocate_list(lowering, network->inputs.count);
    lowering->captures = allocate_list(lowering, network->captures.count);
    for (size_t i = 0; graph_ok(graph) && i < network->initializers.count; i++)
        add_value(lowering, network->initializers.items[i].name);
    for (size_t i = 0; graph_ok(graph) && i < network->inputs.count; i++)
        if (!is_main || !onnx_model_initializer(lowering->model, network->inputs.items[i].name))
            lowering->inputs[i] = add_value(lowering, network->inputs.items[i].name);
    for (size_t i = 0; graph_ok(graph) && !is_main && i < network->captures.count; i++)
        lowering->captures[i] = add_value(lowering, network->captures.items[i]);
}

bool bind_names(struct lowering *lowering) {
    const struct network *network = lowering->network;
    struct graph *graph = lowering->graph;
    size_t values = network->inputs.count + network->initializers.count + network->captures.count;
    for (size_t i = 0; i < network->nodes.count; i++)
        values += network->nodes.items[i].outputs.count;
    lowering->values = graph_allocate(graph, values + 1, sizeof *lowering->values);
    lowering->nodes = graph_allocate(graph, network->nodes.count + 1, sizeof *lowering->nodes);
    lowering->node_count = network->nodes.count;
    lowering->outputs = allocate_list(lowering, network->outputs.count);
    bind_sources(lowering);
    if (!bind_nodes(lowering))
        return false;
    for (size_t i = 0; i < network->outputs.count; i++)
        if (!(lowering->outputs[i] = find_value(lowering, network->outputs.items[i].name)))
            return graph_fail(graph, "invalid_model", "no node gives the output '%s'",
                              network->outputs.items[i].name);
    return choose_fused(lowering);
}
