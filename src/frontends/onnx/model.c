/* Reading and writing models. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/frontends/onnx/proto.h"
#include "src/support/suggest.h"

/* Tensors may share an external range, so the files' sizes are no bound. */
#define MOST_WEIGHT_BYTES ((uint64_t)1 << 33)

enum { MOST_NODES = 100000, MOST_PORTS = 10000 };

static void destroy_model(struct handle *handle) {
    struct ipusim_model *model = (struct ipusim_model *)handle;
    onnx__model_proto__free_unpacked(model->proto, NULL);
    names_free(&model->initializer_numbers);
    free(model->initializers.items);
    free(model->name);
}

const struct handle_type model_type = {"model", destroy_model};

bool is_default_domain(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static bool add_initializer(struct ipusim_model *model, const Onnx__TensorProto *tensor,
                            struct error *error) {
    struct onnx_array array = tensor_proto_array(tensor);
    if (onnx_model_initializer(model, array.name))
        return fail_input(error, "two initializers are named '%s'", array.name);
    struct onnx_array *slot = names_set(&model->initializer_numbers, span_of(array.name),
                                        (int32_t)model->initializers.count)
                                  ? ARRAY_PUSH(model->initializers)
                                  : NULL;
    if (slot)
        *slot = array;
    return slot || fail_memory(error);
}

static bool settle_tensor(Onnx__TensorProto *tensor, const char *origin, uint64_t *total,
                          struct error *error) {
    if (!tensor_proto_settle(tensor, origin, error))
        return false;
    *total += tensor->raw_data.len;
    return *total <= MOST_WEIGHT_BYTES ||
           fail_input(error, "with the tensor '%s', the weights are more than 8 GiB",
                      text_or_empty(tensor->name));
}

static bool settle_tensors(struct ipusim_model *model, const char *origin, struct error *error) {
    const Onnx__GraphProto *graph = model->proto->graph;
    uint64_t total = 0;
    for (size_t i = 0; i < graph->n_initializer; i++)
        if (!settle_tensor(graph->initializer[i], origin, &total, error) ||
            !add_initializer(model, graph->initializer[i], error))
            return false;
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        for (size_t k = 0; k < node->n_attribute; k++) {
            Onnx__TensorProto *tensor = node->attribute[k]->t;
            if (tensor && !settle_tensor(tensor, origin, &total, error)) {
                error_prefix(error, "node %zu ('%s'): ", i, text_or_empty(node->name));
                return false;
            }
        }
    }
    return true;
}

static bool parse(struct ipusim_model *model, const char *path, const void *bytes, size_t size,
                  struct error *error) {
    const Onnx__ModelProto *proto = model->proto =
        message_unpack(&onnx__model_proto__descriptor, bytes, size, error);
    if (!proto) {
        error_prefix(error, "not a valid ONNX model: ");
        return false;
    }
    if (!proto->graph || !proto->n_opset_import)
        return fail_input(error, "not a valid ONNX model: it has no %s",
                          proto->graph ? "opset; is the file cut short?" : "graph");
    if (proto->graph->n_node > MOST_NODES || proto->graph->n_input > MOST_PORTS ||
        proto->graph->n_output > MOST_PORTS)
        return fail_input(error, "the model has more than %d nodes, or %d inputs or outputs",
                          MOST_NODES, MOST_PORTS);
    for (size_t i = 0; i < proto->n_opset_import; i++)
        if (is_default_domain(proto->opset_import[i]->domain))
            model->opset = proto->opset_import[i]->version;
    return settle_tensors(model, path, error);
}

bool onnx_model_parse(const char *path, const void *bytes, size_t size, struct ipusim_model **model,
                      struct error *error) {
    struct ipusim_model *made = *model = handle_create(&model_type, sizeof *made);
    if (!made || !(made->name = strdup(path ? path : "model")))
        return fail_memory(error);
    bool ok = parse(made, path, bytes, size, error);
    if (!ok)
        error_prefix(error, "%s: ", made->name);
    return ok;
}

bool onnx_model_read(const char *path, struct ipusim_model **model, struct error *error) {
    struct buffer file = {0};
    *model = NULL;
    bool ok = file_read(path, ONNX_MAX_FILE_BYTES, &file, error) &&
              onnx_model_parse(path, buffer_text(&file), file.size, model, error);
    buffer_free(&file);
    return ok;
}

const struct onnx_array *onnx_model_initializer(const struct ipusim_model *model,
                                                const char *name) {
    int32_t number = names_find(&model->initializer_numbers, span_of(text_or_empty(name)));
    return number >= 0 ? &model->initializers.items[number] : NULL;
}

const Onnx__TypeProto__Tensor *declared_type(const Onnx__ValueInfoProto *info) {
    return info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE
               ? info->type->tensor_type
               : NULL;
}

int64_t declared_size(const Onnx__TensorShapeProto__Dimension *size) {
    bool is_number = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
    return is_number && size->dim_value >= 0 ? size->dim_value : -1;
}

bool check_input_type(const Onnx__ValueInfoProto *info, const struct npy_type *given,
                      struct error *error) {
    const Onnx__TypeProto__Tensor *type = declared_type(info);
    bool agrees = type && given->dtype == dtype_from_onnx(type->elem_type) &&
                  (!type->shape || type->shape->n_dim == given->shape.rank);
    for (unsigned axis = 0; agrees && type->shape && axis < given->shape.rank; axis++) {
        int64_t size = declared_size(type->shape->dim[axis]);
        agrees = size < 0 || (uint64_t)size == given->shape.sizes[axis];
    }
    if (agrees)
        return true;
    struct buffer text = {0};
    describe_declared(info, &text);
    buffer_puts(&text, ", but was given ");
    npy_describe(given, &text);
    fail_input(error, "the input '%s' is %s", text_or_empty(info->name), buffer_text(&text));
    error->class_name = "input_mismatch";
    buffer_free(&text);
    return false;
}

void describe_operator(const Onnx__NodeProto *node, struct buffer *text) {
    if (!is_default_domain(node->domain))
        buffer_printf(text, "%s.", node->domain);
    buffer_puts(text, node->op_type && *node->op_type ? node->op_type : "(no operator)");
}

void describe_declared(const Onnx__ValueInfoProto *info, struct buffer *text) {
    const Onnx__TypeProto__Tensor *type = declared_type(info);
    buffer_puts(text, type ? onnx_type_name(type->elem_type) : "not a tensor");
    if (!type || !type->shape)
        return;
    buffer_puts(text, "[");
    for (size_t axis = 0; axis < type->shape->n_dim; axis++) {
        const Onnx__TensorShapeProto__Dimension *size = type->shape->dim[axis];
        buffer_puts(text, axis ? ", " : "");
        if (size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE)
            buffer_printf(text, "%" PRId64, size->dim_value);
        else
            buffer_puts(text, size->value_case && *size->dim_param ? size->dim_param : "?");
    }
    buffer_puts(text, "]");
}

const Onnx__ValueInfoProto *model_find_input(const struct ipusim_model *model, const char *name,
                                             struct error *error) {
    enum { MOST_LISTED = 20 };
    const Onnx__GraphProto *graph = model->proto->graph;
    for (size_t i = 0; i < graph->n_input; i++)
        if (strcmp(text_or_empty(graph->input[i]->name), name) == 0)
            return graph->input[i];
    struct suggestion suggestion = {.word = name};
    struct buffer names = {0};
    for (size_t i = 0, listed = 0; i < graph->n_input && listed < MOST_LISTED; i++) {
        const char *own = text_or_empty(graph->input[i]->name);
        if (onnx_model_initializer(model, own))
            continue;
        suggestion_offer(&suggestion, own);
        buffer_printf(&names, "%s'%s'", listed++ ? ", " : "", own);
    }
    fail_input(error, "the model has no input '%s' (it has %s)%s", name,
               names.size ? names.data : "none", suggestion_hint(&suggestion));
    buffer_free(&names);
    return NULL;
}

bool same_array_type(const struct npy_type *a, const struct npy_type *b) {
    return a->dtype == b->dtype && a->dtype != TYPE_NONE && shape_equals(&a->shape, &b->shape);
}

static bool replace(const struct ipusim_model *model, const struct onnx_array *replacement,
                    Onnx__TensorProto *copy, Onnx__TensorProto **initializers,
                    struct error *error) {
    const struct onnx_array *own = onnx_model_initializer(model, replacement->name);
    if (!own || !same_array_type(&own->type, &replacement->type))
        return fail_argument(error, "the model has no initializer '%s' of that type and shape",
                             replacement->name);
    Onnx__TensorProto **slot = &initializers[own - model->initializers.items];
    *copy = **slot;
    copy->raw_data.data = (uint8_t *)replacement->data;
    *slot = copy;
    return true;
}

static bool pack(const Onnx__ModelProto *proto, struct buffer *bytes, struct error *error) {
    size_t size = onnx__model_proto__get_packed_size(proto);
    if (size > ONNX_MAX_FILE_BYTES)
        return fail_input(error, "with its weights, the model is larger than protobuf's 2 GiB");
    uint8_t *room = buffer_extend(bytes, size);
    if (room)
        onnx__model_proto__pack(proto, room);
    return room || fail_memory(error);
}

bool onnx_model_write(const struct ipusim_model *model, const struct onnx_array *replacements,
                      size_t count, struct buffer *bytes, struct error *error) {
    Onnx__ModelProto proto = *model->proto;
    Onnx__GraphProto graph = *proto.graph;
    Onnx__TensorProto *copies = calloc(count + 1, sizeof *copies);
    proto.graph = &graph;
    graph.initializer = calloc(graph.n_initializer + 1, sizeof(Onnx__TensorProto *));
    bool ok = (copies && graph.initializer) || fail_memory(error);
    for (size_t i = 0; ok && i < graph.n_initializer; i++)
        graph.initializer[i] = model->proto->graph->initializer[i];
    for (size_t i = 0; ok && i < count; i++)
        ok = replace(model, &replacements[i], &copies[i], graph.initializer, error);
    ok = ok && pack(&proto, bytes, error);
    free(graph.initializer);
    free(copies);
    return ok;
}
