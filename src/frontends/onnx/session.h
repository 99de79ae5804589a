/* Inference sessions: a model, its latest inputs, and the engine that was compiled for them.
 * include/ipusim/onnx.h says what the functions do. */
#pragma once

#include "ipusim/onnx.h"
#include "src/executable/executable.h"

extern const struct handle_type session_type;

bool session_create(const ipusim_model *model, ipusim_device *device,
                    const ipusim_session_options *options, ipusim_session **session,
                    struct error *error);
/* Takes the array, unless it fails. */
bool session_write(ipusim_session *session, const char *name, struct npy_array *array,
                   struct error *error);
/* Compiles and loads, as far as that is needed. The engine stays the session's; null on failure. */
ipusim_engine *session_prepare(ipusim_session *session, struct error *error);
bool session_run(ipusim_session *session, struct error *error);
/* Null, with a failure, before the session is prepared. */
const ipusim_executable *session_executable(const ipusim_session *session, struct error *error);
bool session_read(const ipusim_session *session, const char *name, void *data, uint64_t bytes,
                  struct error *error);
