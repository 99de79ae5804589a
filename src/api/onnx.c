/* The public functions of a model. */
#include "ipusim/onnx.h"
#include "src/engine/device.h"
#include "src/frontends/onnx/elements.h"
#include "src/frontends/onnx/model.h"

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
static const struct declared_port *find_port(const ipusim_model *model, int32_t direction,
                                             const char *name, uint32_t index) {
    bool is_output = direction == IPUSIM_TENSOR_OUTPUT;
    const struct port_list *ports = is_output ? &model->network.outputs : &model->network.inputs;
    for (size_t i = 0; i < ports->count; i++) {
        const char *own = ports->items[i].name;
        if (name ? strcmp(own, name) == 0
                 : (is_output || !onnx_model_initializer(model, own)) && index-- == 0)
            return &ports->items[i];
    }
    return NULL;
}

const char *ipusim_model_tensor_name(const ipusim_model *model, int32_t direction, uint32_t index) {
    const struct declared_port *port =
        handle_is(model, &model_type) ? find_port(model, direction, NULL, index) : NULL;
    return port ? port->name : NULL;
}

static void report_declared(const struct declared_port *port, const char **dtype, int32_t *rank,
                            int64_t *shape) {
    bool has_shape = port->has_shape && port->rank <= IPUSIM_MAX_RANK;
    if (dtype)
        *dtype = onnx_type_name(port->element);
    if (rank)
        *rank = has_shape ? (int32_t)port->rank : -1;
    for (size_t axis = 0; shape && has_shape && axis < port->rank; axis++)
        shape[axis] = port->axes[axis].size;
}

ipusim_status ipusim_model_tensor(const ipusim_model *model, int32_t direction, const char *name,
                                  const char **dtype, int32_t *rank, int64_t *shape,
                                  ipusim_error **error) {
    struct error failure = {0};
    if (handle_check(model, &model_type, &failure) && require_pointer(name, "the name", &failure)) {
        const struct declared_port *info = find_port(model, direction, name, 0);
        if (info)
            report_declared(info, dtype, rank, shape);
        else
            fail_argument(&failure, "the model has no %s '%s'",
                          direction == IPUSIM_TENSOR_OUTPUT ? "output" : "input", name);
    }
    return error_publish(&failure, error);
}
