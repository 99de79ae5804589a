/* From protobuf's messages to a network. It borrows their strings and tensors. */
#include <stdlib.h>

#include "src/frontends/onnx/proto.h"

/* Tensors may share an external range, so the files' sizes are no bound. */
#define MOST_WEIGHT_BYTES ((uint64_t)1 << 33)

enum { MOST_PORTS = 10000, MOST_NESTING = 32, MOST_NAMES = 4000000, MOST_NAME_BYTES = 1 << 28 };
/* Fields that are newer than the schema that the library may have been built with. */
enum { NODE_OVERLOAD = 8, FUNCTION_DEFAULTS = 11, FUNCTION_OVERLOAD = 13 };

struct importer {
    struct ipusim_model *model;
    const char *origin;
    struct error *error;
    struct name_table functions; /* by their full names */
    uint64_t weight_bytes, nodes, names, name_bytes, calls;
    unsigned nesting;
};

/* The call of a function whose body is being read, or for the model's own nodes just the opset. */
struct call {
    int64_t opset;
    const char *prefix; /* of the body's own names; null outside functions */
    const struct network_node *caller;
    struct network_node defaults; /* only its attributes */
    struct name_table formals;    /* the caller's inputs by number, then its outputs */
    size_t formal_inputs;
};

typedef ARRAY(struct network_node) node_array;

/* Gives the block to the model. */
static void *keep(struct importer *importer, void *block) {
    void **slot = block ? ARRAY_PUSH(importer->model->blocks) : NULL;
    if (slot)
        return *slot = block;
    free(block);
    (void)fail_memory(importer->error);
    return NULL;
}

static void *allocate(struct importer *importer, size_t count, size_t size) {
    if ((importer->names += count) <= MOST_NAMES)
        return keep(importer, calloc(count + 1, size));
    fail_input(importer->error, "the model has more than %d names and attributes", MOST_NAMES);
    return NULL;
}

static bool is_ok(const struct importer *importer) { return !importer->error->status; }

/* "" on failure. */
static const char *joined(struct importer *importer, const char *head, const char *sign,
                          struct span tail) {
    struct buffer text = {0};
    if ((importer->name_bytes += strlen(head) + tail.length) > MOST_NAME_BYTES)
        fail_input(importer->error, "the model's names take more than 256 MiB");
    else
        buffer_printf(&text, "%s%s%.*s", head, sign, (int)tail.length,
                      tail.length ? tail.text : "");
    const char *kept = is_ok(importer) ? keep(importer, strdup(buffer_text(&text))) : NULL;
    if (text.failed)
        (void)fail_memory(importer->error);
    buffer_free(&text);
    return kept ? kept : "";
}

static const char *name_in(struct importer *importer, const struct call *call, const char *name) {
    name = text_or_empty(name);
    if (!call->prefix || !*name)
        return name;
    int32_t formal = names_find(&call->formals, span_of(name));
    const struct network_node *caller = call->caller;
    if (formal >= 0 && (size_t)formal < call->formal_inputs)
        return (size_t)formal < caller->own_input_count ? caller->inputs.items[formal] : "";
    if (formal >= 0)
        return caller->outputs.items[(size_t)formal - call->formal_inputs];
    return joined(importer, call->prefix, "/", span_of(name));
}

static bool is_default_domain(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static int64_t default_opset(Onnx__OperatorSetIdProto *const *imports, size_t count,
                             int64_t absent) {
    for (size_t i = 0; i < count; i++)
        if (is_default_domain(imports[i]->domain))
            absent = imports[i]->version;
    return absent;
}

static const char *full_name(struct importer *importer, const char *domain, const char *name,
                             const ProtobufCMessage *message, unsigned overload_field) {
    name = name && *name ? name : "(no operator)";
    if (!is_default_domain(domain))
        name = joined(importer, domain, ".", span_of(name));
    struct span overload;
    if (message_field(message, overload_field, 0, &overload) && overload.length)
        name = joined(importer, name, ":", overload);
    return name;
}

/* ---- Tensors and ports ---- */

static bool import_tensor(struct importer *importer, Onnx__TensorProto *tensor,
                          struct onnx_array *array) {
    if (!tensor_proto_settle(tensor, importer->origin, importer->error))
        return false;
    void *unpacked;
    if (!tensor_proto_array(tensor, array, &unpacked))
        return fail_memory(importer->error);
    importer->weight_bytes += unpacked ? npy_bytes(&array->type) : tensor->raw_data.len;
    if (unpacked && !keep(importer, unpacked))
        return false;
    return importer->weight_bytes <= MOST_WEIGHT_BYTES ||
           fail_input(importer->error, "with the tensor '%s', the weights are more than 8 GiB",
                      array->name);
}

static void import_type(struct importer *importer, const Onnx__TypeProto *type,
                        struct declared_port *port) {
    port->is_tensor = type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    if (!port->is_tensor)
        return;
    port->element = type->tensor_type->elem_type;
    const Onnx__TensorShapeProto *shape = type->tensor_type->shape;
    struct declared_axis *axes = shape ? allocate(importer, shape->n_dim, sizeof *axes) : NULL;
    port->has_shape = (port->axes = axes);
    for (; axes && port->rank < shape->n_dim; port->rank++) {
        const Onnx__TensorShapeProto__Dimension *size = shape->dim[port->rank];
        bool is_number = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        axes[port->rank].size = is_number && size->dim_value >= 0 ? size->dim_value : -1;
        if (size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM)
            axes[port->rank].symbol = size->dim_param;
    }
}

static struct port_list import_ports(struct importer *importer, const struct call *call,
                                     Onnx__ValueInfoProto *const *infos, size_t count) {
    struct declared_port *ports = allocate(importer, count, sizeof *ports);
    for (size_t i = 0; ports && i < count; i++) {
        ports[i].name = name_in(importer, call, infos[i]->name);
        import_type(importer, infos[i]->type, &ports[i]);
    }
    return (struct port_list){ports, ports ? count : 0};
}

/* ---- Attributes ---- */

static bool import_graph(struct importer *importer, const struct call *call,
                         const Onnx__GraphProto *proto, struct network *network);

static const char *const *import_texts(struct importer *importer, const ProtobufCBinaryData *texts,
                                       size_t count) {
    const char **items = allocate(importer, count, sizeof *items);
    for (size_t i = 0; items && i < count; i++)
        items[i] = joined(importer, "", "", (struct span){(char *)texts[i].data, texts[i].len});
    return items;
}

static struct attribute import_attribute(struct importer *importer, const struct call *call,
                                         const Onnx__AttributeProto *proto) {
    const char *name = text_or_empty(proto->name);
    if (proto->t) {
        struct onnx_array *array = allocate(importer, 1, sizeof *array);
        if (array)
            import_tensor(importer, proto->t, array);
        return (struct attribute){name, ATTRIBUTE_TENSOR, 1, .tensor = array};
    }
    if (proto->g) {
        struct network *graph = allocate(importer, 1, sizeof *graph);
        if (graph)
            import_graph(importer, call, proto->g, graph);
        return (struct attribute){name, ATTRIBUTE_GRAPH, 1, .graph = graph};
    }
    switch (proto->type) {
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT:
        return (struct attribute){name, ATTRIBUTE_FLOAT, 1, .floats = &proto->f};
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT:
        return (struct attribute){name, ATTRIBUTE_INTEGER, 1, .integers = &proto->i};
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING:
        return (struct attribute){name, ATTRIBUTE_TEXT, 1,
                                  .texts = import_texts(importer, &proto->s, 1)};
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS:
        return (struct attribute){name, ATTRIBUTE_FLOATS, proto->n_floats, .floats = proto->floats};
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS:
        return (struct attribute){name, ATTRIBUTE_INTEGERS, proto->n_ints, .integers = proto->ints};
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS:
        return (struct attribute){name, ATTRIBUTE_TEXTS, proto->n_strings,
                                  .texts =
                                      import_texts(importer, proto->strings, proto->n_strings)};
    default: return (struct attribute){.name = name};
    }
}

/* One that refers to an attribute which the caller leaves out is left out too. */
static void import_attributes(struct importer *importer, const struct call *call,
                              const Onnx__NodeProto *proto, struct network_node *node) {
    struct attribute *attributes = allocate(importer, proto->n_attribute, sizeof *attributes);
    node->attributes = attributes;
    for (size_t i = 0; attributes && is_ok(importer) && i < proto->n_attribute; i++) {
        const char *referred = text_or_empty(proto->attribute[i]->ref_attr_name);
        if (!*referred || !call->caller) {
            attributes[node->attribute_count++] =
                import_attribute(importer, call, proto->attribute[i]);
            continue;
        }
        const struct attribute *given = network_attribute(call->caller, referred);
        if (!given && !(given = network_attribute(&call->defaults, referred)))
            continue;
        attributes[node->attribute_count] = *given;
        attributes[node->attribute_count++].name = text_or_empty(proto->attribute[i]->name);
    }
}

/* ---- Nodes ---- */

static struct name_list import_names(struct importer *importer, const struct call *call,
                                     char *const *names, size_t count, size_t spare) {
    const char **items = allocate(importer, count + spare, sizeof *items);
    for (size_t i = 0; items && i < count; i++)
        items[i] = name_in(importer, call, names[i]);
    return (struct name_list){items, items ? count : 0};
}

static void import_inputs(struct importer *importer, const struct call *call,
                          const Onnx__NodeProto *proto, struct network_node *node) {
    size_t captured = 0;
    for (size_t i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].kind == ATTRIBUTE_GRAPH)
            captured += node->attributes[i].graph->captures.count;
    node->inputs = import_names(importer, call, proto->input, proto->n_input, captured);
    node->own_input_count = node->inputs.count;
    for (size_t i = 0; node->inputs.items && i < node->attribute_count; i++) {
        const struct attribute *attribute = &node->attributes[i];
        for (size_t k = 0;
             attribute->kind == ATTRIBUTE_GRAPH && k < attribute->graph->captures.count; k++)
            node->inputs.items[node->inputs.count++] = attribute->graph->captures.items[k];
    }
}

static bool append(struct importer *importer, node_array *nodes, struct network_node node) {
    struct network_node *slot = ARRAY_PUSH(*nodes);
    if (slot)
        *slot = node;
    return (slot || fail_memory(importer->error)) && is_ok(importer);
}

static bool import_nodes(struct importer *importer, const struct call *call,
                         Onnx__NodeProto *const *protos, size_t count, node_array *nodes);

static bool read_defaults(struct importer *importer, const Onnx__FunctionProto *function,
                          struct call *call) {
    size_t count = 0;
    struct span bytes;
    while (count < MOST_PORTS && message_field(&function->base, FUNCTION_DEFAULTS, count, &bytes))
        count++;
    struct attribute *defaults = allocate(importer, count, sizeof *defaults);
    for (size_t i = 0; defaults && is_ok(importer) && i < count; i++) {
        const Onnx__AttributeProto *proto =
            message_child(importer->model, &function->base, FUNCTION_DEFAULTS, i,
                          &onnx__attribute_proto__descriptor, importer->error);
        if (proto)
            defaults[i] = import_attribute(importer, call, proto);
    }
    call->defaults = (struct network_node){.attributes = defaults, .attribute_count = count};
    return is_ok(importer);
}

/* An output that is also an input, or an earlier output, needs an Identity. */
static bool bind_formals(struct importer *importer, const Onnx__FunctionProto *function,
                         struct call *call, node_array *nodes) {
    bool ok = true;
    for (size_t i = 0; ok && i < function->n_input; i++)
        ok = names_set(&call->formals, span_of(function->input[i]), (int32_t)i);
    for (size_t i = 0; ok && is_ok(importer) && i < call->caller->outputs.count; i++) {
        struct span formal = span_of(function->output[i]);
        if (!*call->caller->outputs.items[i])
            continue;
        if (names_find(&call->formals, formal) < 0)
            ok = names_set(&call->formals, formal, (int32_t)(function->n_input + i));
        else
            append(importer, nodes,
                   (struct network_node){
                       .name = "",
                       .operator_name = "Identity",
                       .opset = call->opset,
                       .inputs = import_names(importer, call, &function->output[i], 1, 0),
                       .own_input_count = 1,
                       .outputs = {&call->caller->outputs.items[i], 1}});
    }
    return (ok || fail_memory(importer->error)) && is_ok(importer);
}

static bool inline_call(struct importer *importer, const Onnx__FunctionProto *function,
                        const struct network_node *caller, node_array *nodes) {
    if (caller->own_input_count > function->n_input || caller->outputs.count > function->n_output)
        return fail_input(importer->error, "the function %s has only %zu inputs and %zu outputs",
                          caller->operator_name, function->n_input, function->n_output);
    char number[24];
    (void)snprintf(number, sizeof number, "%zu", (size_t)importer->calls++);
    struct call call = {
        .opset = default_opset(function->opset_import, function->n_opset_import, caller->opset),
        .prefix = joined(importer, *caller->name ? caller->name : text_or_empty(function->name),
                         "#", span_of(number)),
        .caller = caller,
        .formal_inputs = function->n_input};
    bool ok = read_defaults(importer, function, &call) &&
              bind_formals(importer, function, &call, nodes) &&
              import_nodes(importer, &call, function->node, function->n_node, nodes);
    names_free(&call.formals);
    return ok;
}

static bool import_node(struct importer *importer, const struct call *call,
                        const Onnx__NodeProto *proto, node_array *nodes) {
    if (++importer->nodes > ONNX_MOST_NODES)
        return fail_input(importer->error, "the model has more than %d nodes", ONNX_MOST_NODES);
    struct network_node node = {.name = text_or_empty(proto->name), .opset = call->opset};
    if (call->prefix && *node.name)
        node.name = joined(importer, call->prefix, ".", span_of(node.name));
    node.operator_name =
        full_name(importer, proto->domain, proto->op_type, &proto->base, NODE_OVERLOAD);
    import_attributes(importer, call, proto, &node);
    if (!is_ok(importer)) {
        if (*node.name)
            error_prefix(importer->error, "the node '%s': ", node.name);
        return false;
    }
    import_inputs(importer, call, proto, &node);
    node.outputs = import_names(importer, call, proto->output, proto->n_output, 0);
    int32_t function = names_find(&importer->functions, span_of(node.operator_name));
    if (function >= 0 && is_ok(importer))
        return inline_call(importer, importer->model->proto->functions[function], &node, nodes);
    return append(importer, nodes, node);
}

static bool import_nodes(struct importer *importer, const struct call *call,
                         Onnx__NodeProto *const *protos, size_t count, node_array *nodes) {
    if (++importer->nesting > MOST_NESTING)
        return fail_input(
            importer->error,
            "functions and graphs are nested more than %d deep; does one call itself?",
            MOST_NESTING);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = import_node(importer, call, protos[i], nodes);
    importer->nesting--;
    return ok;
}

static bool import_graph(struct importer *importer, const struct call *call,
                         const Onnx__GraphProto *proto, struct network *network) {
    if (proto->n_input > MOST_PORTS || proto->n_output > MOST_PORTS)
        return fail_input(importer->error, "the model has more than %d inputs or outputs",
                          MOST_PORTS);
    network->inputs = import_ports(importer, call, proto->input, proto->n_input);
    network->outputs = import_ports(importer, call, proto->output, proto->n_output);
    struct onnx_array *arrays = allocate(importer, proto->n_initializer, sizeof *arrays);
    network->initializers.items = arrays;
    for (size_t i = 0; arrays && is_ok(importer) && i < proto->n_initializer; i++) {
        import_tensor(importer, proto->initializer[i], &arrays[i]);
        arrays[network->initializers.count++].name =
            name_in(importer, call, proto->initializer[i]->name);
    }
    if (proto->n_sparse_initializer && proto->sparse_initializer[0]->values)
        network->sparse_name = text_or_empty(proto->sparse_initializer[0]->values->name);

    node_array nodes = {0};
    bool ok = is_ok(importer) && import_nodes(importer, call, proto->node, proto->n_node, &nodes);
    network->nodes.items = nodes.items ? keep(importer, nodes.items) : NULL;
    network->nodes.count = network->nodes.items ? nodes.count : 0;
    capture_list captures = {0};
    ok = ok && network_sort(network, importer->error) &&
         (network_find_captures(network, &captures) || fail_memory(importer->error));
    if (captures.items && keep(importer, captures.items))
        network->captures = (struct name_list){captures.items, captures.count};
    return ok && is_ok(importer);
}

bool import_model(struct ipusim_model *model, const char *origin, struct error *error) {
    const Onnx__ModelProto *proto = model->proto;
    struct importer importer = {.model = model, .origin = origin, .error = error};
    model->producer = text_or_empty(proto->producer_name);
    model->opset = default_opset(proto->opset_import, proto->n_opset_import, 0);
    for (size_t i = 0; is_ok(&importer) && i < proto->n_functions; i++) {
        const Onnx__FunctionProto *function = proto->functions[i];
        const char *name = full_name(&importer, function->domain, function->name, &function->base,
                                     FUNCTION_OVERLOAD);
        if (!names_set(&importer.functions, span_of(name), (int32_t)i))
            (void)fail_memory(error);
    }
    bool ok = is_ok(&importer) && import_graph(&importer, &(struct call){.opset = model->opset},
                                               proto->graph, &model->network);
    names_free(&importer.functions);
    return ok;
}
