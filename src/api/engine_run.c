/* The exported functions that load and run an engine. engine.c has those that compile one. */
#include "src/engine/engine.h"

ipusim_status ipusim_engine_create(const ipusim_executable *executable, ipusim_engine **engine,
                                   ipusim_error **error) {
    struct error failure = {0};
    engine_for_executable(executable, engine, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_describe(const ipusim_engine *engine, ipusim_text **json,
                                     ipusim_error **error) {
    struct error failure = {0};
    engine_describe(engine, json, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_query(const ipusim_engine *engine, const char *name, uint64_t *value,
                                  ipusim_error **error) {
    struct error failure = {0};
    engine_query(engine, name, value, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_load_with(ipusim_engine *engine, ipusim_device *device,
                                      const ipusim_run_options *options, ipusim_error **error) {
    struct error failure = {0};
    engine_load_with(engine, device, options, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_load(ipusim_engine *engine, ipusim_device *device,
                                 const ipusim_engine_options *options, ipusim_error **error) {
    struct error failure = {0};
    engine_load(engine, device, options, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_run(ipusim_engine *engine, uint32_t program, ipusim_error **error) {
    struct error failure = {0};
    engine_run(engine, program, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_set_trace(ipusim_engine *engine, const char *path,
                                      ipusim_error **error) {
    struct error failure = {0};
    engine_set_trace(engine, path, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_set_trace_detail(ipusim_engine *engine, const char *level,
                                             const char *tiles, const char *cycles,
                                             ipusim_error **error) {
    struct error failure = {0};
    engine_set_trace_detail(engine, level, tiles, cycles, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_summary(const ipusim_engine *engine, ipusim_text **json,
                                    ipusim_error **error) {
    struct error failure = {0};
    engine_summary(engine, json, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_report(const ipusim_engine *engine, int32_t form, ipusim_text **text,
                                   ipusim_error **error) {
    struct error failure = {0};
    engine_report(engine, form, text, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_write_tensor(ipusim_engine *engine, const char *name, const void *data,
                                         uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    engine_write_tensor(engine, name, data, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_read_tensor(ipusim_engine *engine, const char *name, void *data,
                                        uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    engine_read_tensor(engine, name, data, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_output_bytes(ipusim_engine *engine, const char *name, uint64_t *bytes,
                                         ipusim_error **error) {
    struct error failure = {0};
    engine_output_bytes(engine, name, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_save_output(ipusim_engine *engine, const char *name, const char *path,
                                        ipusim_error **error) {
    struct error failure = {0};
    engine_save_output(engine, name, path, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_write_remote(ipusim_engine *engine, const char *name, uint64_t repeat,
                                         const void *data, uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    engine_write_remote(engine, name, repeat, data, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_read_remote(ipusim_engine *engine, const char *name, uint64_t repeat,
                                        void *data, uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    engine_read_remote(engine, name, repeat, data, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_connect_ring(ipusim_engine *engine, const char *name, void *ring,
                                         uint64_t bytes, ipusim_ring_mode mode,
                                         ipusim_error **error) {
    struct error failure = {0};
    engine_connect_ring(engine, name, ring, bytes, mode, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_ring_wait(ipusim_engine *engine, const char *name, uint32_t timeout_ms,
                                      uint64_t *slot, ipusim_error **error) {
    struct error failure = {0};
    engine_ring_wait(engine, name, timeout_ms, slot, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_ring_advance(ipusim_engine *engine, const char *name,
                                         ipusim_error **error) {
    struct error failure = {0};
    engine_ring_advance(engine, name, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_connect_callback(ipusim_engine *engine, const char *name,
                                             ipusim_stream_callback callback, void *user,
                                             ipusim_error **error) {
    struct error failure = {0};
    engine_connect_callback(engine, name, callback, user, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_set_printer(ipusim_engine *engine, ipusim_printer printer, void *user,
                                        ipusim_error **error) {
    struct error failure = {0};
    engine_set_printer(engine, printer, user, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_run_async(ipusim_engine *engine, uint32_t program,
                                      ipusim_completion completion, void *user, ipusim_task **task,
                                      ipusim_error **error) {
    struct error failure = {0};
    engine_run_async(engine, program, completion, user, task, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_task_wait(ipusim_task *task, uint32_t timeout_ms, ipusim_error **error) {
    struct error failure = {0};
    task_wait(task, timeout_ms, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_task_cancel(ipusim_task *task, ipusim_error **error) {
    struct error failure = {0};
    task_cancel(task, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_cancel(ipusim_engine *engine, ipusim_error **error) {
    struct error failure = {0};
    engine_cancel(engine, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_inject_fault(ipusim_engine *engine, ipusim_fault_code code,
                                         uint32_t tile, const char *step, uint64_t cycle,
                                         ipusim_error **error) {
    struct error failure = {0};
    engine_inject_fault(engine, code, tile, step, cycle, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_clear_faults(ipusim_engine *engine, ipusim_error **error) {
    struct error failure = {0};
    engine_clear_faults(engine, &failure);
    return error_publish(&failure, error);
}

void ipusim_engine_interrupt(ipusim_engine *engine) { engine_interrupt(engine); }

const char *ipusim_engine_status(const ipusim_engine *engine) { return engine_status(engine); }

const char *ipusim_fault_name(ipusim_fault_code code) { return fault_name(code); }
