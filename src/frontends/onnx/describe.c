/* What `ipusim inspect` says of a model. One that cannot run is described too, with the reason. */
#include <jansson.h>

#include "src/executable/tile_memory.h"
#include "src/frontends/front_end.h"
#include "src/frontends/onnx/compile.h"
#include "src/frontends/onnx/lowering.h"
#include "src/support/document.h"

static bool add_ports(json_t *rows, const struct ipusim_model *model, const struct port_list *ports,
                      bool are_inputs) {
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < ports->count; i++) {
        const char *name = ports->items[i].name;
        if (are_inputs && onnx_model_initializer(model, name))
            continue;
        struct buffer type = {0};
        describe_declared(&ports->items[i], &type);
        ok = !type.failed &&
             !json_array_append_new(rows, json_pack("{ss ss}", "name", name, "type", type.data));
        buffer_free(&type);
    }
    return ok;
}

static bool add_operators(json_t *rows, const struct network *network) {
    struct name_table by_name = {0};
    bool ok = rows;
    for (size_t i = 0; ok && i < network->nodes.count; i++) {
        const struct network_node *node = &network->nodes.items[i];
        const char *name = node->operator_name;
        int32_t known = names_find(&by_name, span_of(name));
        json_t *row = known < 0 ? NULL : json_array_get(rows, (size_t)known);
        if (!row) {
            row = json_pack("{so sI sb}", "operator", document_text(name), "nodes", (json_int_t)0,
                            "supported", onnx_operator_of(node) != NULL);
            ok = !json_array_append_new(rows, row) &&
                 names_set(&by_name, span_of(name), (int32_t)json_array_size(rows) - 1);
        }
        json_t *nodes = ok ? json_object_get(row, "nodes") : NULL;
        ok = !json_integer_set(nodes, json_integer_value(nodes) + 1);
    }
    names_free(&by_name);
    return ok;
}

static bool add_outline(json_t *document, const struct ipusim_model *model) {
    const struct network *network = &model->network;
    uint64_t parameters = 0, bytes = 0;
    for (size_t i = 0; i < model->network.initializers.count; i++) {
        const struct npy_type *type = &model->network.initializers.items[i].type;
        if (type->dtype != TYPE_NONE) {
            bytes += npy_bytes(type);
            parameters += npy_bytes(type) / type_size(type->dtype);
        }
    }
    json_t *outline =
        json_pack("{ss ss sI sI sI sI s[] s[] s[]}", "kind", "ONNX model", "producer",
                  model->producer, "opset", (json_int_t)model->opset, "nodes",
                  (json_int_t)network->nodes.count, "parameters", (json_int_t)parameters,
                  "weight_bytes", (json_int_t)bytes, "inputs", "outputs", "operators");
    return !json_object_update_new(document, outline) &&
           add_ports(json_object_get(document, "inputs"), model, &network->inputs, true) &&
           add_ports(json_object_get(document, "outputs"), model, &network->outputs, false) &&
           add_operators(json_object_get(document, "operators"), network);
}

/* Null unless the failure comes with every tile's memory. */
static json_t *rows_of_refusal(const struct error *problem) {
    json_t *report = problem->dump ? json_loads(problem->dump, 0, NULL) : NULL;
    json_t *rows = json_incref(json_object_get(report, "memory"));
    json_decref(report);
    return rows;
}

static bool add_fit(json_t *document, const char *path, const struct buffer *contents,
                    const ipusim_load_options *options) {
    ipusim_executable *executable;
    struct error problem = {0};
    json_t *fit;
    static const struct front_end *const only_onnx[] = {&onnx_front_end, NULL};
    if (front_end_load(only_onnx, path, contents, options, &executable, &problem))
        fit = json_pack(
            "{sb so sI sI sI so}", "fits", true, "target", document_text(executable->target.name),
            "tiles", (json_int_t)executable->tiles.count, "fullest_tile",
            (json_int_t)executable->fullest_tile_bytes, "tile_bytes",
            (json_int_t)executable->target.memory_bytes, "memory", tile_memory_rows(executable));
    else
        fit = json_pack(
            "{so* so so*}", "fits", problem.status == IPUSIM_DOES_NOT_FIT ? json_false() : NULL,
            "problem", document_text(error_message(&problem)), "memory", rows_of_refusal(&problem));
    handle_release(executable);
    error_clear(&problem);
    return !json_object_update_new(document, fit);
}

bool onnx_describe(const char *path, const struct buffer *contents,
                   const ipusim_load_options *options, json_t *document, struct error *error) {
    struct load_request request = {.options = options};
    struct sim_target target;
    struct ipusim_model *model = NULL;
    bool ok = load_request_target(&request, NULL, &target, error) &&
              onnx_model_parse(path, buffer_text(contents), contents->size, &model, error) &&
              (add_outline(document, model) || fail_memory(error));
    handle_release(model);
    return ok && (add_fit(document, path, contents, options) || fail_memory(error));
}
