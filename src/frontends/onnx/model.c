/* Reading and writing models. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/frontends/onnx/proto.h"
#include "src/support/suggest.h"

static void destroy_model(struct handle *handle) {
    struct ipusim_model *model = (struct ipusim_model *)handle;
    onnx__model_proto__free_unpacked(model->proto, NULL);
    names_free(&model->initializer_numbers);
    for (size_t i = 0; i < model->messages.count; i++)
        protobuf_c_message_free_unpacked(model->messages.items[i], NULL);
    for (size_t i = 0; i < model->blocks.count; i++)
        free(model->blocks.items[i]);
    free(model->messages.items);
    free(model->blocks.items);
    free(model->name);
}

const struct handle_type model_type = {"model", destroy_model};

static bool number_initializers(struct ipusim_model *model, struct error *error) {
    for (size_t i = 0; i < model->network.initializers.count; i++) {
        const char *name = model->network.initializers.items[i].name;
        if (onnx_model_initializer(model, name))
            return fail_input(error, "two initializers are named '%s'", name);
        if (!names_set(&model->initializer_numbers, span_of(name), (int32_t)i))
            return fail_memory(error);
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
    return import_model(model, path, error) && number_initializers(model, error);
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
    return number >= 0 ? &model->network.initializers.items[number] : NULL;
}

bool check_input_type(const struct declared_port *port, const struct npy_type *given,
                      struct error *error) {
    bool agrees = port->is_tensor && given->dtype == dtype_from_onnx(port->element) &&
                  (!port->has_shape || port->rank == given->shape.rank);
    for (unsigned axis = 0; agrees && axis < port->rank; axis++) {
        int64_t size = port->axes[axis].size;
        agrees = size < 0 || (uint64_t)size == given->shape.sizes[axis];
    }
    if (agrees)
        return true;
    struct buffer text = {0};
    describe_declared(port, &text);
    buffer_puts(&text, ", but was given ");
    npy_describe(given, &text);
    fail_input(error, "the input '%s' is %s", port->name, buffer_text(&text));
    error->class_name = "input_mismatch";
    buffer_free(&text);
    return false;
}

void describe_declared(const struct declared_port *port, struct buffer *text) {
    buffer_puts(text, port->is_tensor ? onnx_type_name(port->element) : "not a tensor");
    if (!port->has_shape)
        return;
    buffer_puts(text, "[");
    for (size_t i = 0; i < port->rank; i++) {
        const struct declared_axis *axis = &port->axes[i];
        buffer_puts(text, i ? ", " : "");
        if (axis->size >= 0)
            buffer_printf(text, "%" PRId64, axis->size);
        else
            buffer_puts(text, axis->symbol && *axis->symbol ? axis->symbol : "?");
    }
    buffer_puts(text, "]");
}

const struct declared_port *model_find_input(const struct ipusim_model *model, const char *name,
                                             struct error *error) {
    enum { MOST_LISTED = 20 };
    const struct port_list *inputs = &model->network.inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (strcmp(inputs->items[i].name, name) == 0)
            return &inputs->items[i];
    struct suggestion suggestion = {.word = name};
    struct buffer names = {0};
    for (size_t i = 0, listed = 0; i < inputs->count && listed < MOST_LISTED; i++) {
        const char *own = inputs->items[i].name;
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
    Onnx__TensorProto **slot = &initializers[own - model->network.initializers.items];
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
