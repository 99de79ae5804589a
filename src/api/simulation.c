/* A simulation is an engine that is loaded on a machine of its own, and runs once. One thread at a
 * time uses it, and may do so from a callback, so these wrappers take no lock. */
#include "src/engine/engine.h"
#include "src/runtime/summary.h"

ipusim_engine *ipusim_simulation_engine(ipusim_simulation *simulation) {
    return handle_is(simulation, &engine_type) ? (ipusim_engine *)simulation : NULL;
}

static ipusim_engine *engine_of(const ipusim_simulation *simulation, struct error *error) {
    ipusim_engine *engine = (ipusim_engine *)simulation;
    if (!handle_check(engine, &engine_type, error))
        return NULL;
    return engine->simulation || engine_check_loaded(engine, true, error) ? engine : NULL;
}

static const struct host_tensor *find_tensor(const ipusim_engine *engine, const char *name,
                                             bool is_output, const void *argument,
                                             struct error *error) {
    if (engine && name && argument)
        return executable_tensor(engine->executable, name, is_output, error);
    fail_argument(error, "the tensor's name, data or path is null");
    return NULL;
}

ipusim_status ipusim_simulation_create(const ipusim_executable *executable,
                                       const ipusim_run_options *options,
                                       ipusim_simulation **simulation, ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *engine = NULL;
    if (require_pointer(simulation, "the pointer that should receive the simulation", &failure)) {
        engine_create_loaded(executable, options, &engine, &failure);
        *simulation = (ipusim_simulation *)engine;
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_simulation_write(ipusim_simulation *simulation, const char *name,
                                      const void *data, uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *engine = engine_of(simulation, &failure);
    const struct host_tensor *tensor = find_tensor(engine, name, false, data, &failure);
    if (tensor)
        tensors_write(engine, tensor, data, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_simulation_output_bytes(ipusim_simulation *simulation, const char *name,
                                             uint64_t *bytes, ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *engine = engine_of(simulation, &failure);
    const struct host_tensor *tensor = find_tensor(engine, name, true, bytes, &failure);
    if (tensor)
        *bytes = tensors_output_bytes(engine, tensor);
    return error_publish(&failure, error);
}

ipusim_status ipusim_simulation_read(ipusim_simulation *simulation, const char *name, void *data,
                                     uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *engine = engine_of(simulation, &failure);
    const struct host_tensor *tensor = find_tensor(engine, name, true, data, &failure);
    if (tensor)
        tensors_read(engine, tensor, data, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_simulation_save_output(ipusim_simulation *simulation, const char *name,
                                            const char *path, ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *engine = engine_of(simulation, &failure);
    const struct host_tensor *tensor = find_tensor(engine, name, true, path, &failure);
    if (tensor)
        outputs_open(engine, tensor, path, FILE_UPDATE, &failure);
    return error_publish(&failure, error);
}

static bool has_ended(const ipusim_engine *engine) {
    return simulation_outcome(engine->simulation) != OUTCOME_PAUSED;
}

ipusim_status ipusim_simulation_run(ipusim_simulation *simulation, ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *engine = engine_of(simulation, &failure);
    if (engine && has_ended(engine))
        fail_argument(&failure, "the run has already ended, with the status '%s'",
                      engine_status(engine));
    else if (engine)
        engine_run(engine, IPUSIM_DEFAULT_PROGRAM, &failure);
    return error_publish(&failure, error);
}

void ipusim_simulation_cancel(ipusim_simulation *simulation) {
    engine_interrupt((ipusim_engine *)simulation);
}

const char *ipusim_simulation_status(const ipusim_simulation *simulation) {
    return engine_status((const ipusim_engine *)simulation);
}

ipusim_status ipusim_simulation_total(const ipusim_simulation *simulation, const char *name,
                                      uint64_t *value, ipusim_error **error) {
    struct error failure = {0};
    if (!name || !value)
        fail_argument(&failure, "the name or the pointer that should receive the value is null");
    const ipusim_engine *engine = failure.status ? NULL : engine_of(simulation, &failure);
    if (engine)
        summary_total(engine->simulation, name, value, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_simulation_summary(const ipusim_simulation *simulation, int32_t form,
                                        ipusim_text **text, ipusim_error **error) {
    struct error failure = {0};
    struct buffer summary = {0};
    const ipusim_engine *engine = engine_of(simulation, &failure);
    if (engine && report_print(engine, form, &summary, &failure))
        text_publish(&summary, text, &failure);
    buffer_free(&summary);
    return error_publish(&failure, error);
}

ipusim_status ipusim_debugger_create(ipusim_simulation *simulation, ipusim_debugger **debugger,
                                     ipusim_error **error) {
    struct error failure = {0};
    ipusim_engine *engine = engine_of(simulation, &failure);
    if (engine && has_ended(engine))
        fail_argument(&failure, "the simulation has already run");
    else if (engine)
        engine_debug(engine, IPUSIM_DEFAULT_PROGRAM, debugger, &failure);
    return error_publish(&failure, error);
}
