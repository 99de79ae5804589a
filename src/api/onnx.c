/* The public functions of a model. */
#include "ipusim/onnx.h"
#include "src/engine/device.h"
#include "src/frontends/onnx/proto.h"

static ipusim_status publish_model(ipusim_model **model, struct error *failure,
                                   ipusim_error **error) {
    if (failure->status && model) {
        ipusim_release(*model);
        *model = NULL;
    }
    return error_publish(failure, error);
}

static bool clear_result(ipusim_model **model, struct error *error) {
    if (model)
        *model = NULL;
    return require_pointer(model, "the pointer that should receive the model", error);
}

ipusim_status ipusim_model_open(const char *path, ipusim_model **model, ipusim_error **error) {
    struct ledger files = {0};
    struct error failure = {.ledger = &files};
    if (clear_result(model, &failure) && require_pointer(path, "the path", &failure) &&
        onnx_model_read(path, model, &failure))
        handle_take_files(*model, &files);
    ledger_free(&files);
    return publish_model(model, &failure, error);
}

ipusim_status ipusim_model_from_bytes(const void *data, uint64_t bytes, ipusim_model **model,
                                      ipusim_error **error) {
    struct error failure = {0};
    if (clear_result(model, &failure) && require_pointer(data, "the data", &failure))
        onnx_model_parse(NULL, data, bytes, model, &failure);
    return publish_model(model, &failure, error);
}

/* The port with this name or, if that is null, with this index. */
static const Onnx__ValueInfoProto *find_port(const ipusim_model *model, int32_t direction,
                                             const char *name, uint32_t index) {
    const Onnx__GraphProto *graph = model->proto->graph;
    bool is_output = direction == IPUSIM_TENSOR_OUTPUT;
    for (size_t i = 0; i < (is_output ? graph->n_output : graph->n_input); i++) {
        const Onnx__ValueInfoProto *info = is_output ? graph->output[i] : graph->input[i];
        const char *own = text_or_empty(info->name);
        if (name ? strcmp(own, name) == 0
                 : (is_output || !onnx_model_initializer(model, own)) && index-- == 0)
            return info;
    }
    return NULL;
}

const char *ipusim_model_tensor_name(const ipusim_model *model, int32_t direction, uint32_t index) {
    const Onnx__ValueInfoProto *info =
        handle_is(model, &model_type) ? find_port(model, direction, NULL, index) : NULL;
    return info ? text_or_empty(info->name) : NULL;
}

static void report_declared(const Onnx__TypeProto__Tensor *type, const char **dtype, int32_t *rank,
                            int64_t *shape) {
    bool has_shape = type && type->shape && type->shape->n_dim <= IPUSIM_MAX_RANK;
    if (dtype)
        *dtype = onnx_type_name(type ? type->elem_type : 0);
    if (rank)
        *rank = has_shape ? (int32_t)type->shape->n_dim : -1;
    for (size_t axis = 0; shape && has_shape && axis < type->shape->n_dim; axis++)
        shape[axis] = declared_size(type->shape->dim[axis]);
}

ipusim_status ipusim_model_tensor(const ipusim_model *model, int32_t direction, const char *name,
                                  const char **dtype, int32_t *rank, int64_t *shape,
                                  ipusim_error **error) {
    struct error failure = {0};
    if (handle_check(model, &model_type, &failure) && require_pointer(name, "the name", &failure)) {
        const Onnx__ValueInfoProto *info = find_port(model, direction, name, 0);
        if (info)
            report_declared(declared_type(info), dtype, rank, shape);
        else
            fail_argument(&failure, "the model has no %s '%s'",
                          direction == IPUSIM_TENSOR_OUTPUT ? "output" : "input", name);
    }
    return error_publish(&failure, error);
}
