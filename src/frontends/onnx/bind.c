/* Checks what a model uses, and joins its nodes by the names of their tensors. */
#include <inttypes.h>
#include <jansson.h>

#include "src/frontends/onnx/lowering.h"

/* Counts the nodes of each operator that is missing, and keeps the first one's name. */
static bool note_missing(json_t *missing, const Onnx__NodeProto *proto) {
    struct buffer key = {0};
    describe_operator(proto, &key);
    json_t *entry = json_object_get(missing, buffer_text(&key));
    if (!entry) {
        entry = json_pack("[Is]", (json_int_t)0, text_or_empty(proto->name));
        key.failed |= json_object_set_new(missing, buffer_text(&key), entry) != 0;
    }
    bool ok = !key.failed;
    if (ok)
        json_integer_set(json_array_get(entry, 0),
                         json_integer_value(json_array_get(entry, 0)) + 1);
    buffer_free(&key);
    return ok;
}

static bool find_missing(const Onnx__GraphProto *graph, json_t *missing) {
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

static void refuse_missing(json_t *missing, struct error *error) {
    struct buffer text = {0};
    const char *key;
    json_t *entry;
    json_object_foreach(missing, key, entry) {
        json_int_t count = json_integer_value(json_array_get(entry, 0));
        const char *first = json_string_value(json_array_get(entry, 1));
        buffer_printf(&text, "\n  %s: %lld node%s", key, count, count == 1 ? "" : "s");
        if (*first)
            buffer_printf(&text, ", %s'%s'", count == 1 ? "" : "such as ", first);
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
    json_t *missing = json_object();
    if (!missing || !find_missing(graph, missing))
        (void)fail_memory(error);
    else if (json_object_size(missing))
        refuse_missing(missing, error);
    json_decref(missing);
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
    const json_t *number = json_object_get(lowering->value_numbers, text_or_empty(name));
    return number ? &lowering->values[json_integer_value(number)] : NULL;
}

static struct onnx_value *add_value(struct lowering *lowering, const char *name) {
    if (!name || !*name)
        return graph_fail(lowering->graph, "invalid_model", "an input or initializer has no name");
    if (find_value(lowering, name))
        return graph_fail(lowering->graph, "invalid_model", "the tensor '%s' is defined twice",
                          name);
    json_t *number = json_integer((json_int_t)lowering->value_count);
    if (json_object_set_new(lowering->value_numbers, name, number) != 0) {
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
    for (size_t i = 1U + op->extra_outputs; op->extra_outputs != ANY_COUNT && i < proto->n_output; i++)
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
static const char *unique_name(struct graph *graph, json_t *taken, const Onnx__NodeProto *proto,
                               size_t index) {
    const char *name = proto->name && *proto->name
                           ? proto->name
                           : graph_format(graph, "%s_%zu", proto->op_type, index);
    while (graph_ok(graph) && json_object_get(taken, name))
        name = graph_format(graph, "%s_%zu", name, index);
    if (graph_ok(graph) && json_object_set_new(taken, name, json_null()) != 0)
        (void)fail_memory(graph_error(graph));
    return graph_ok(graph) ? name : NULL;
}

static bool bind_nodes(struct lowering *lowering) {
    struct graph *graph = lowering->graph;
    json_t *taken = json_object();
    for (size_t i = 0; graph_ok(graph) && i < lowering->node_count; i++) {
        const Onnx__NodeProto *proto = lowering->model->proto->graph->node[i];
        struct onnx_node *node = &lowering->nodes[i];
        *node = (struct onnx_node){lowering,
                              proto,
                              onnx_operator_of(proto),
                              unique_name(graph, taken, proto, i),
                              .graph = graph,
                              .opset = lowering->model->opset};
        if (node->name && !bind_node(node))
            error_prefix(graph_error(graph), "the node '%s' (%s): ", node->name, node->op->name);
    }
    json_decref(taken);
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
