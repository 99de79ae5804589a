/* Inference sessions: a model, its latest inputs, and the engine that was compiled for them. */
#include <inttypes.h>
#include <stdlib.h>

#include "ipusim/onnx.h"
#include "src/engine/engine.h"
#include "src/frontends/onnx/compile.h"
#include "src/frontends/onnx/proto.h"

struct session_input {
    const char *name; /* the model's */
    struct npy_array array;
};

struct ipusim_session {
    struct handle handle;
    ipusim_model *model;
    ipusim_device *device;
    bool half;
    ipusim_engine_options engine_options;
    ARRAY(struct session_input) inputs;
    struct compiled_model compiled;
    ipusim_engine *engine;
    bool is_stale; /* the inputs no longer suit the engine */
    bool has_results;
};

static void drop_engine(ipusim_session *session) {
    ipusim_release(session->engine);
    compiled_model_free(&session->compiled);
    session->engine = NULL;
    session->has_results = false;
}

static void destroy_session(struct handle *handle) {
    ipusim_session *session = (ipusim_session *)handle;
    drop_engine(session);
    for (size_t i = 0; i < session->inputs.count; i++)
        npy_free(&session->inputs.items[i].array);
    free(session->inputs.items);
    ipusim_release(session->device);
    ipusim_release(session->model);
}

static const struct handle_type session_type = {"session", destroy_session};

static bool create(const ipusim_model *model, ipusim_device *device,
                   const ipusim_session_options *options, ipusim_session **session,
                   struct error *error) {
    ipusim_session_options chosen;
    ipusim_engine_options engine;
    if (!handle_check(model, &model_type, error) || !device_check_handle(device, error) ||
        !options_copy(&chosen, sizeof chosen, options, error) ||
        !options_copy(&engine, sizeof engine, chosen.engine, error))
        return false;
    if (chosen.flags & ~(uint32_t)IPUSIM_LOAD_HALF)
        return fail_argument(error, "the session options have unknown flags: 0x%x", chosen.flags);
    if (!onnx_check(model, error))
        return false;
    ipusim_session *made = *session = handle_create(&session_type, sizeof *made);
    if (!made)
        return fail_memory(error);
    made->model = handle_retain(model);
    made->device = handle_retain(device);
    made->half = chosen.flags & IPUSIM_LOAD_HALF;
    made->engine_options = engine;
    made->engine_options.size = sizeof engine;
    return true;
}

ipusim_status ipusim_session_create(const ipusim_model *model, ipusim_device *device,
                                    const ipusim_session_options *options, ipusim_session **session,
                                    ipusim_error **error) {
    struct error failure = {0};
    if (require_pointer(session, "the pointer that should receive the session", &failure)) {
        *session = NULL;
        create(model, device, options, session, &failure);
    }
    return error_publish(&failure, error);
}

static struct session_input *find_input(const ipusim_session *session, const char *name) {
    for (size_t i = 0; i < session->inputs.count; i++)
        if (strcmp(session->inputs.items[i].name, name) == 0)
            return &session->inputs.items[i];
    return NULL;
}

static bool suits_engine(const ipusim_session *session, const char *name,
                         const struct npy_array *array) {
    const struct input_rule *rule = compiled_model_rule(&session->compiled, name);
    if (!rule)
        return false;
    if (rule->is_folded) {
        const struct npy_array *former = &find_input(session, name)->array;
        return same_array_type(&former->type, &array->type) &&
               memcmp(buffer_text(&former->data), buffer_text(&array->data), array->data.size) == 0;
    }
    struct error ignored = {0};
    const struct host_tensor *tensor =
        executable_tensor(session->compiled.executable, name, false, &ignored);
    error_clear(&ignored);
    return tensor && same_array_type(&tensor->type, &array->type);
}

/* Takes the array, unless it fails. */
static bool keep_input(ipusim_session *session, const char *name, struct npy_array *array,
                       struct error *error) {
    const Onnx__ValueInfoProto *info = model_find_input(session->model, name, error);
    if (!info || !check_input_type(info, &array->type, error))
        return false;
    session->is_stale |= !suits_engine(session, name, array);
    struct session_input *input = find_input(session, name);
    if (!input && !(input = ARRAY_PUSH(session->inputs)))
        return fail_memory(error);
    npy_free(&input->array);
    *input = (struct session_input){text_or_empty(info->name), *array};
    *array = (struct npy_array){0};
    return true;
}

bool onnx_array_make(const char *dtype, const uint64_t *shape, uint32_t rank, const void *data,
                     uint64_t bytes, struct npy_array *array, struct error *error) {
    if (!require_pointer(dtype, "the dtype", error) ||
        (rank && !require_pointer(shape, "the shape", error)) ||
        (bytes && !require_pointer(data, "the data", error)) ||
        !type_parse(dtype, &array->type.dtype, error))
        return false;
    if (rank > IPUSIM_MAX_RANK)
        return fail_argument(error, "the rank is %u; the most is %d", rank, IPUSIM_MAX_RANK);
    for (array->type.shape.rank = 0; array->type.shape.rank < rank; array->type.shape.rank++)
        array->type.shape.sizes[array->type.shape.rank] = shape[array->type.shape.rank];
    if (bytes != npy_bytes(&array->type) || bytes == UINT64_MAX)
        return fail_argument(error, "%" PRIu64 " bytes are not the size of that type and shape",
                             bytes);
    buffer_append(&array->data, data ? data : "", bytes);
    normalise_bools(array->type.dtype, array->data.data, array->data.size);
    return !array->data.failed || fail_memory(error);
}

static bool check_call(const ipusim_session *session, const char *name, struct error *error) {
    return handle_check(session, &session_type, error) && require_pointer(name, "the name", error);
}

ipusim_status ipusim_session_write(ipusim_session *session, const char *name, const char *dtype,
                                   const uint64_t *shape, uint32_t rank, const void *data,
                                   uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    struct npy_array array = {0};
    if (check_call(session, name, &failure) &&
        onnx_array_make(dtype, shape, rank, data, bytes, &array, &failure))
        keep_input(session, name, &array, &failure);
    npy_free(&array);
    return error_publish(&failure, error);
}

ipusim_status ipusim_session_write_file(ipusim_session *session, const char *name, const char *path,
                                        ipusim_error **error) {
    struct error failure = {0};
    struct npy_array array = {0};
    if (check_call(session, name, &failure) && require_pointer(path, "the path", &failure) &&
        onnx_array_read(path, &array, &failure))
        keep_input(session, name, &array, &failure);
    npy_free(&array);
    return error_publish(&failure, error);
}

static bool compile(ipusim_session *session, struct error *error) {
    size_t count = session->inputs.count;
    struct onnx_feed *feeds = calloc(count + 1, sizeof *feeds);
    if (!feeds)
        return fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct session_input *input = &session->inputs.items[i];
        feeds[i].array =
            (struct onnx_array){input->name, input->array.type, buffer_text(&input->array.data)};
    }
    drop_engine(session);
    struct onnx_options options = {feeds, count, .half = session->half, .barriers = true};
    bool ok = onnx_compile(session->model, device_target(session->device), &options,
                           &session->compiled, error) &&
              engine_create(handle_retain(session->compiled.executable), &session->engine, error);
    free(feeds);
    if (!ok)
        drop_engine(session);
    session->is_stale = !ok;
    return ok;
}

/* Another engine may have taken the device since, or a run may have failed. */
static bool is_loaded(ipusim_engine *engine) {
    struct error reason = {0};
    bool is_locked = engine_lock(engine, &reason);
    bool ok = is_locked && engine_check_loaded(engine, false, &reason);
    if (is_locked)
        engine_unlock(engine);
    error_clear(&reason);
    return ok;
}

ipusim_status ipusim_session_prepare(ipusim_session *session, ipusim_engine **engine,
                                     ipusim_error **error) {
    struct error failure = {0};
    if (engine)
        *engine = NULL;
    if (!handle_check(session, &session_type, &failure) ||
        ((!session->engine || session->is_stale) && !compile(session, &failure)))
        return error_publish(&failure, error);
    ipusim_status status = IPUSIM_OK;
    if (!is_loaded(session->engine)) {
        session->has_results = false;
        status =
            ipusim_engine_load(session->engine, session->device, &session->engine_options, error);
    }
    if (engine && !status)
        *engine = handle_retain(session->engine);
    return status;
}

static ipusim_status send_input(ipusim_session *session, const struct input_rule *rule,
                                ipusim_error **error) {
    struct error failure = {0};
    const struct session_input *input = find_input(session, rule->name);
    if (!input)
        fail_argument(&failure, "the input '%s' has not been written", rule->name);
    if (!input || rule->is_folded || !input_rule_check(rule, &input->array, &failure))
        return error_publish(&failure, error);
    return ipusim_engine_write_tensor(session->engine, rule->name, buffer_text(&input->array.data),
                                      input->array.data.size, error);
}

ipusim_status ipusim_session_run(ipusim_session *session, ipusim_error **error) {
    ipusim_status status = ipusim_session_prepare(session, NULL, error);
    if (status)
        return status;
    for (size_t i = 0; !status && i < session->compiled.rules.count; i++)
        status = send_input(session, &session->compiled.rules.items[i], error);
    status = status ? status : ipusim_engine_run(session->engine, 0, error);
    session->has_results = !status;
    return status;
}

ipusim_status ipusim_session_output(const ipusim_session *session, const char *name,
                                    const char **dtype, uint32_t *rank, uint64_t *shape,
                                    uint64_t *bytes, ipusim_error **error) {
    struct error failure = {0};
    if (!check_call(session, name, &failure) ||
        !(session->engine || fail_argument(&failure, "the session has not been prepared")))
        return error_publish(&failure, error);
    const uint64_t *sizes;
    uint32_t own_rank;
    ipusim_status status =
        ipusim_executable_tensor(session->compiled.executable, IPUSIM_TENSOR_OUTPUT, name, dtype,
                                 &own_rank, &sizes, bytes, error);
    if (!status && rank)
        *rank = own_rank;
    if (!status && shape)
        memcpy(shape, sizes, own_rank * sizeof *shape);
    return status;
}

ipusim_status ipusim_session_read(const ipusim_session *session, const char *name, void *data,
                                  uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    if (!check_call(session, name, &failure) ||
        !(session->has_results || fail_argument(&failure, "the session has no finished run")))
        return error_publish(&failure, error);
    return ipusim_engine_read_tensor(session->engine, name, data, bytes, error);
}
