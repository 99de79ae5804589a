/* Checks what a model uses, and joins its nodes by the names of their tensors. */
#include <inttypes.h>
#include <jansson.h>

#include "src/frontends/onnx/lowering.h"

/* Counts the nodes of each operator that is missing, and keeps the first one's name. */
static bool note_missing(json_t *missing, const Onnx__NodeProto *node) {
    struct buffer key = {0};
    describe_operator(node, &key);
    json_t *entry = json_object_get(missing, buffer_text(&key));
    if (!entry) {
        entry = json_pack("[Is]", (json_int_t)0, text_or_empty(node->name));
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
        const Onnx__NodeProto *node = graph->node[i];
        if (!onnx_operator_of(node) && !note_missing(missing, node))
            return false;
        for (size_t k = 0; k < node->n_attribute; k++)
            if (node->attribute[k]->g && !find_missing(node->attribute[k]->g, missing))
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

static bool check_form(struct call *call) {
    const struct onnx_operator *op = call->op;
    const Onnx__NodeProto *node = call->node;
    size_t required = op->most_inputs == ANY_COUNT ? max_u64(node->n_input, 1) : op->least_inputs;
    for (size_t i = 0; i < required; i++)
        if (i >= node->n_input || !*node->input[i])
            return call_fail(call, "input %zu is missing", i);
    if (op->most_inputs != ANY_COUNT && node->n_input > op->most_inputs)
        return call_fail(call, "it has %zu inputs, but takes at most %u", node->n_input,
                         op->most_inputs);
    if (!node->n_output)
        return call_fail(call, "it has no output");
    for (size_t i = op->most_outputs; op->most_outputs != ANY_COUNT && i < node->n_output; i++)
        if (*node->output[i])
            return call_fail(call, "its output '%s' is not supported", node->output[i]);
    for (size_t i = 0; i < node->n_attribute; i++)
        if (!has_word(op->attributes, text_or_empty(node->attribute[i]->name)))
            return call_fail(call, "the attribute '%s' is not supported",
                             text_or_empty(node->attribute[i]->name));
    return true;
}

static bool bind_call(struct call *call) {
    const Onnx__NodeProto *node = call->node;
    call->input_count = node->n_input;
    call->output_count = node->n_output;
    call->inputs = graph_allocate(call->graph, node->n_input + node->n_output + 1,
                                  sizeof(struct onnx_value *));
    if (!call->inputs || !check_form(call))
        return false;
    call->outputs = call->inputs + node->n_input;
    for (size_t i = 0; i < node->n_input; i++)
        if (*node->input[i] && !(call->inputs[i] = find_value(call->lowering, node->input[i])))
            return call_fail(call, "'%s' is no input, initializer or output of an earlier node",
                             node->input[i]);
    for (size_t i = 0; i < node->n_output; i++) {
        if (*node->output[i] && !(call->outputs[i] = add_value(call->lowering, node->output[i])))
            return false;
    }
    return true;
}

/* A node with no name, or with an earlier node's, gets its position added. */
static const char *unique_name(struct graph *graph, json_t *taken, const Onnx__NodeProto *node,
                               size_t index) {
    const char *name = node->name && *node->name
                           ? node->name
                           : graph_format(graph, "%s_%zu", node->op_type, index);
    while (graph_ok(graph) && json_object_get(taken, name))
        name = graph_format(graph, "%s_%zu", name, index);
    if (graph_ok(graph) && json_object_set_new(taken, name, json_null()) != 0)
        (void)fail_memory(graph_error(graph));
    return graph_ok(graph) ? name : NULL;
}

static bool bind_calls(struct lowering *lowering) {
    struct graph *graph = lowering->graph;
    json_t *taken = json_object();
    for (size_t i = 0; graph_ok(graph) && i < lowering->call_count; i++) {
        const Onnx__NodeProto *node = lowering->model->proto->graph->node[i];
        struct call *call = &lowering->calls[i];
        *call = (struct call){lowering,
                              node,
                              onnx_operator_of(node),
                              unique_name(graph, taken, node, i),
                              .graph = graph,
                              .opset = lowering->model->opset};
        if (call->name && !bind_call(call))
            error_prefix(graph_error(graph), "the node '%s' (%s): ", call->name, call->op->name);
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
    lowering->calls = graph_allocate(graph, proto->n_node + 1, sizeof *lowering->calls);
    lowering->call_count = proto->n_node;
    for (size_t i = 0; graph_ok(graph) && i < proto->n_initializer; i++)
        add_value(lowering, proto->initializer[i]->name);
    for (size_t i = 0; graph_ok(graph) && i < proto->n_input; i++)
        if (!onnx_model_initializer(model, text_or_empty(proto->input[i]->name)))
            add_value(lowering, proto->input[i]->name);
    if (!bind_calls(lowering))
        return false;
    choose_folded(lowering);
    return true;
}
