/* The public functions of an inference session. */
#include "ipusim/onnx.h"
#include "src/engine/device.h"
#include "src/frontends/onnx/model.h"
#include "src/frontends/onnx/session.h"

ipusim_status ipusim_session_create(const ipusim_model *model, ipusim_device *device,
                                    const ipusim_session_options *options, ipusim_session **session,
                                    ipusim_error **error) {
    struct error failure = {0};
    if (require_pointer(session, "the pointer that should receive the session", &failure)) {
        *session = NULL;
        session_create(model, device, options, session, &failure);
    }
    return error_publish(&failure, error);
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
        session_write(session, name, &array, &failure);
    npy_free(&array);
    return error_publish(&failure, error);
}

ipusim_status ipusim_session_write_file(ipusim_session *session, const char *name, const char *path,
                                        ipusim_error **error) {
    struct error failure = {0};
    struct npy_array array = {0};
    if (check_call(session, name, &failure) && require_pointer(path, "the path", &failure) &&
        onnx_array_read(path, &array, &failure))
        session_write(session, name, &array, &failure);
    npy_free(&array);
    return error_publish(&failure, error);
}

ipusim_status ipusim_session_prepare(ipusim_session *session, ipusim_engine **engine,
                                     ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *prepared =
        handle_check(session, &session_type, &failure) ? session_prepare(session, &failure) : NULL;
    if (engine)
        *engine = prepared ? handle_retain(prepared) : NULL;
    return error_publish(&failure, error);
}

ipusim_status ipusim_session_run(ipusim_session *session, ipusim_error **error) {
    struct error failure = {0};
    if (handle_check(session, &session_type, &failure))
        session_run(session, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_session_output(const ipusim_session *session, const char *name,
                                    const char **dtype, uint32_t *rank, uint64_t *shape,
                                    uint64_t *bytes, ipusim_error **error) {
    struct error failure = {0};
    const ipusim_executable *executable =
        check_call(session, name, &failure) ? session_executable(session, &failure) : NULL;
    if (!executable)
        return error_publish(&failure, error);
    const uint64_t *sizes;
    uint32_t own_rank;
    ipusim_status status = ipusim_executable_tensor(executable, IPUSIM_TENSOR_OUTPUT, name, dtype,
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
    if (check_call(session, name, &failure))
        session_read(session, name, data, bytes, &failure);
    return error_publish(&failure, error);
}
