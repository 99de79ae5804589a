/* ONNX models and inference sessions (docs/onnx.md).
 *
 * Types have NumPy's names, such as "float32" and "int64". Data is little-endian and in C order. */
#ifndef IPUSIM_ONNX_H
#define IPUSIM_ONNX_H

#include "ipusim/engine.h"
#include "ipusim/run.h"

/* A model that has been read. It does not change, and sessions and threads may share it. */
typedef struct ipusim_model ipusim_model;

/* Reads a model and its external weights, which must lie in its folder or below. */
IPUSIM_API ipusim_status ipusim_model_open(const char *path, ipusim_model **model,
                                           ipusim_error **error);
/* The same from memory, which is copied. Such a model can have no external weights. */
IPUSIM_API ipusim_status ipusim_model_from_bytes(const void *data, uint64_t bytes,
                                                 ipusim_model **model, ipusim_error **error);

/* The names of the inputs (IPUSIM_TENSOR_INPUT) or of the outputs, from index 0 until null. Inputs
 * that have an initializer are left out. The strings live as long as the model. */
IPUSIM_API const char *ipusim_model_tensor_name(const ipusim_model *model, int32_t direction,
                                                uint32_t index);

/* What the model declares of an input or output. `shape` has room for IPUSIM_MAX_RANK sizes. A
 * symbolic size is -1, and so is an unknown rank. Any result pointer may be null. */
IPUSIM_API ipusim_status ipusim_model_tensor(const ipusim_model *model, int32_t direction,
                                             const char *name, const char **dtype, int32_t *rank,
                                             int64_t *shape, ipusim_error **error);

/* A model on a device. One thread at a time may use it. */
typedef struct ipusim_session ipusim_session;

typedef struct ipusim_session_options {
    uint32_t size;
    uint32_t flags;                      /* IPUSIM_LOAD_HALF */
    const ipusim_engine_options *engine; /* threads, cycle limit and so on; may be null */
} ipusim_session_options;

/* Refuses a model with unsupported operators, and lists them all. Compiles nothing yet. */
IPUSIM_API ipusim_status ipusim_session_create(const ipusim_model *model, ipusim_device *device,
                                               const ipusim_session_options *options,
                                               ipusim_session **session, ipusim_error **error);

/* Copies an input, which holds for all later runs. Its shape fixes the model's symbolic sizes. */
IPUSIM_API ipusim_status ipusim_session_write(ipusim_session *session, const char *name,
                                              const char *dtype, const uint64_t *shape,
                                              uint32_t rank, const void *data, uint64_t bytes,
                                              ipusim_error **error);
/* The same from a .npy or TensorProto file. */
IPUSIM_API ipusim_status ipusim_session_write_file(ipusim_session *session, const char *name,
                                                   const char *path, ipusim_error **error);

/* Compiles for the inputs so far and loads the device, which must be attached; a run does this for
 * itself. It compiles again only after an input has changed its shape, or has changed a value that
 * determines a shape. A model that is too large gives IPUSIM_DOES_NOT_FIT.
 * `engine` may be null. It receives the engine, for its trace, summary, cycles and faults, and for
 * cancelling a run; the caller releases it. */
IPUSIM_API ipusim_status ipusim_session_prepare(ipusim_session *session, ipusim_engine **engine,
                                                ipusim_error **error);

/* Runs the model. Every input must have been written. */
IPUSIM_API ipusim_status ipusim_session_run(ipusim_session *session, ipusim_error **error);

/* An output's type, shape and size, once the session is prepared. `shape` has room for
 * IPUSIM_MAX_RANK sizes. Any result pointer may be null. */
IPUSIM_API ipusim_status ipusim_session_output(const ipusim_session *session, const char *name,
                                               const char **dtype, uint32_t *rank, uint64_t *shape,
                                               uint64_t *bytes, ipusim_error **error);
/* Copies an output of the latest run. `bytes` must be its whole size. */
IPUSIM_API ipusim_status ipusim_session_read(const ipusim_session *session, const char *name,
                                             void *data, uint64_t bytes, ipusim_error **error);

#endif
