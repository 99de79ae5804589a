/* Checks what a model uses, and joins its nodes by the names of their tensors. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/frontends/onnx/lowering.h"

struct missing_operator {
    char *name;
    const char *first_node;
    size_t node_count;
};

struct missing {
    ARRAY(struct missing_operator) operators;
    struct name_table numbers;
};

static bool add_missing(struct missing *missing, const char *name, const char *first_node) {
    struct missing_operator *added = ARRAY_PUSH(missing->operators);
    if (!added)
        return false;
    *added = (struct missing_operator){strdup(name), first_node, 1};
    return added->name && names_set(&missing->numbers, span_of(added->name),
                                    (int32_t)missing->operators.count - 1);
}

static bool note_missing(struct missing *missing, const Onnx__NodeProto *proto) {
    struct buffer name = {0};
    describe_operator(proto, &name);
    int32_t number = names_find(&missing->numbers, span_of(buffer_text(&name)));
    bool ok = !name.failed;
    if (number >= 0)
        missing->operators.items[number].node_count++;
    else
        ok = ok && add_missing(missing, buffer_text(&name), text_or_empty(proto->name));
    buffer_free(&name);
    return ok;
}

static bool find_missing(const Onnx__GraphProto *graph, struct missing *missing) {
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *proto = graph->node[i];
        if (!onnx_operator_of(proto) && !note_missing(missing, proto))
            return false;
        for (size_t k = 0; k < proto->n_attribute; k++)
            if (proto->attribute[k]->g && !find_missing(proto->attribute[k]->g, missing))
                return false;
    }
    return true;
}

static void refuse_missing(struct missing *missing, struct error *error) {
    struct buffer text = {0};
    for (size_t i = 0; i < missing->operators.count; i++) {
        const struct missing_operator *op = &missing->operators.items[i];
        bool is_one = op->node_count == 1;
        buffer_printf(&text, "\n  %s: %zu node%s", op->name, op->node_count, is_one ? "" : "s");
        if (*op->first_node)
            buffer_printf(&text, ", %s'%s'", is_one ? "" : "such as ", op->first_node);
    }
    fail_input(error, "the model uses operators that are not supported:%s", buffer_text(&text));
    error->class_name = "unsupported_operator";
    buffer_free(&text);
}

static bool check_input_types(const struct ipusim_model *model, struct error *error) {
    const Onnx__GraphProto *graph = model->proto->graph;
    for (size_t i = 0; i < graph->n_input; i++) {
        const Onnx__ValueInfoProto *info = graph->input[i];
        const Onnx__TypeProto__Tensor *type = declared_type(info);
        if (type && (dtype_is_supported(dtype_from_onnx(type->elem_type)) ||
                     onnx_model_initializer(model, text_or_empty(info->name))))
            continue;
        error->class_name = "unsupported_type";
        return fail_input(error, "the input '%s' is %s, which is not supported",
                          text_or_empty(info->name),
                          type ? onnx_type_name(type->elem_type) : "not a tensor");
    }
    return true;
}

bool check_support(const struct ipusim_model *model, struct error *error) {
    const Onnx__GraphProto *graph = model->proto->graph;
    struct missing missing = {0};
    if (!find_missing(graph, &missing))
        (void)fail_memory(error);
    else if (missing.operators.count)
        refuse_missing(&missing, error);
    for (size_t i = 0; i < missing.operators.count; i++)
        free(missing.operators.items[i].name);
    free(missing.operators.items);
    names_free(&missing.numbers);
    if (error->status || !check_input_types(model, error))
        return false;
    /* An older model runs too if none of its operators has changed since. */
    bool is_known = model->opset <= ONNX_MOST_OPSET;
    for (size_t i = 0; i < graph->n_node; i++)
        is_known &= model->opset >= onnx_operator_of(graph->node[i])->least_opset;
    if (!is_known) {
        error->class_name = "unsupported_opset";
        return fail_input(error,
                          "the model has opset %" PRId64 ", but opsets %d to %d are supported; "
                          "export it with one of those, or use onnx.version_converter",
                          model->opset, ONNX_LEAST_OPSET, ONNX_MOST_OPSET);
    }
    const Onnx__TensorProto *sparse =
        graph->n_sparse_initializer ? graph->sparse_initializer[0]->values : NULL;
    return !sparse || fail_input(error, "the initializer '%s' is sparse, which is not supported",
                                 text_or_empty(sparse->name));
}

struct onnx_value *find_value(const struct lowering *lowering, const char *name) {
    int32_t number = names_find(&lowering->value_numbers, span_of(text_or_empty(name)));
    return number >= 0 ? &lowering->values[number] : NULL;
}

static struct onnx_value *add_value(struct lowering *lowering, const char *name) {
    if (!name || !*name)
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
    const Onnx__NodeProto *proto = node->proto;
    size_t required = op->inputs.most == ANY_COUNT ? max_u64(proto->n_input, 1) : op->inputs.least;
    for (size_t i = 0; i < required; i++)
        if (i >= proto->n_input || !*proto->input[i])
            return node_fail(node, "input %zu is missing", i);
    if (op->inputs.most != ANY_COUNT && proto->n_input > op->inputs.most)
        return node_fail(node, "it has %zu inputs, but takes at most %u", proto->n_input,
                         op->inputs.most);
    if (!proto->n_output)
        return node_fail(node, "it has no output");
    for (size_t i = 1U + op->extra_outputs; op->extra_outputs != ANY_COUNT && i < proto->n_output;
         i++)
        if (*proto->output[i])
            return node_fail(node, "its output '%s' is not supported", proto->output[i]);
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (!has_word(text_or_empty(op->attributes), text_or_empty(proto->attribute[i]->name)))
            return node_fail(node, "the attribute '%s' is not supported",
                             text_or_empty(proto->attribute[i]->name));
    return true;
}

static bool bind_node(struct onnx_node *node) {
    const Onnx__NodeProto *proto = node->proto;
    node->input_count = proto->n_input;
    node->output_count = proto->n_output;
    node->inputs = graph_allocate(node->graph, proto->n_input + proto->n_output + 1,
                                  sizeof(struct onnx_value *));
    if (!node->inputs || !check_form(node))
        return false;
    node->outputs = node->inputs + proto->n_input;
    for (size_t i = 0; i < proto->n_input; i++)
        if (*proto->input[i] && !(node->inputs[i] = find_value(node->lowering, proto->input[i])))
            return node_fail(node, "'%s' is no input, initializer or output of an earlier node",
                             proto->input[i]);
    for (size_t i = 0; i < proto->n_output; i++) {
        if (*proto->output[i] && !(node->outputs[i] = add_value(node->lowering, proto->output[i])))
            return false;
    }
    return true;
}

/* A node with no name, or with an earlier node's, gets its position added. */
static const char *unique_name(struct graph *graph, struct name_table *taken,
                               const Onnx__NodeProto *proto, size_t index) {
    const char *name = proto->name && *proto->name
                           ? proto->name
                           : graph_format(graph, "%s_%zu", proto->op_type, index);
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
        const Onnx__NodeProto *proto = lowering->model->proto->graph->node[i];
        struct onnx_node *node = &lowering->nodes[i];
        *node = (struct onnx_node){.lowering = lowering,
                                   .proto = proto,
                                   .op = onnx_operator_of(proto),
                                   .name = unique_name(graph, &taken, proto, i),
                                   .graph = graph,
                                   .opset = lowering->model->opset};
        if (node->name && !bind_node(node))
            error_prefix(graph_error(graph), "the node '%s' (%s): ", node->name, node->op->name);
    }
    names_free(&taken);
    return graph_ok(graph);
}

bool bind_names(struct lowering *lowering) {
    const struct ipusim_model *model = lowering->model;
    const Onnx__GraphProto *proto = model->proto->graph;
    struct graph *graph = lowering->graph;
    size_t values = proto->n_input + proto->n_initializer;
    for (size_t i = 0; i < proto->n_node; i++)
        values += proto->node[i]->n_output;
    lowering->values = graph_allocate(graph, values + 1, sizeof *lowering->values);
    lowering->nodes = graph_allocate(graph, proto->n_node + 1, sizeof *lowering->nodes);
    lowering->node_count = proto->n_node;
    for (size_t i = 0; graph_ok(graph) && i < proto->n_initializer; i++)
        add_value(lowering, proto->initializer[i]->name);
    for (size_t i = 0; graph_ok(graph) && i < proto->n_input; i++)
        if (!onnx_model_initializer(model, text_or_empty(proto->input[i]->name)))
            add_value(lowering, proto->input[i]->name);
    if (!bind_nodes(lowering))
        return false;
    choose_folded(lowering);
    return true;
}
