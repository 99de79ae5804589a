/* Loading an engine, running it, and reaching its memory between runs. */
#include "src/engine/engine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/memory.h"
#include "src/debug/check.h"
#include "src/runtime/summary.h"
#include "src/support/document.h"

enum { DEFAULT_HOST_TIMEOUT_MS = 300000, PAGE_BYTES = 4096 };

static void unload(ipusim_engine *engine) {
    checker_destroy(engine->checker);
    engine->checker = NULL;
    simulation_destroy(engine->simulation);
    host_destroy(engine->host);
    ipusim_release(engine->device);
    engine->simulation = NULL;
    engine->host = NULL;
    engine->device = NULL;
    engine->state = ENGINE_UNLOADED;
}

static void destroy_engine(struct handle *handle) {
    ipusim_engine *engine = (ipusim_engine *)handle;
    unload(engine);
    engine_clear_faults(engine);
    if (engine->has_lock) {
        uv_cond_destroy(&engine->changed);
        uv_mutex_destroy(&engine->lock);
    }
    free(engine->faults.items);
    free(engine->attachments);
    names_free(&engine->stream_names);
    free(engine->trace_path);
    free(engine->trace_level);
    free(engine->trace_tiles);
    free(engine->trace_cycles);
    buffer_free(&engine->summary_json);
    ipusim_release(engine->executable);
}

static const struct handle_type engine_type = {"engine", destroy_engine};

bool engine_create(ipusim_executable *executable, ipusim_engine **out, struct error *error) {
    ipusim_engine *engine = handle_create(&engine_type, sizeof *engine);
    if (!engine) {
        ipusim_release(executable);
        return fail_memory(error);
    }
    engine->executable = executable;
    engine->manifest = manifest_of(executable);
    engine->attachments = calloc(engine->manifest->streams.count + 1, sizeof *engine->attachments);
    engine->has_lock = uv_mutex_init(&engine->lock) == 0 && uv_cond_init(&engine->changed) == 0;
    bool ok = engine->attachments && engine->has_lock;
    for (size_t i = 0; ok && i < engine->manifest->streams.count; i++)
        ok = names_set(&engine->stream_names, span_of(engine->manifest->streams.items[i].name),
                       (int32_t)i);
    if (!ok) {
        ipusim_release(engine);
        return fail_memory(error);
    }
    *out = engine;
    return true;
}

bool fail_forked(struct error *error) {
    return fail_as(error, "engine_busy",
                   "this process was forked during a run, which goes on in its parent alone: fork "
                   "between runs, or create another engine and device");
}

bool engine_lock(const ipusim_engine *engine, struct error *error) {
    if (!handle_check(engine, &engine_type, error))
        return false;
    if (engine->unfinished_runs && engine->running_process != uv_os_getpid())
        return fail_forked(error);
    uv_mutex_lock((uv_mutex_t *)&engine->lock);
    return true;
}

void engine_unlock(const ipusim_engine *engine) { uv_mutex_unlock((uv_mutex_t *)&engine->lock); }

bool engine_lock_idle(const ipusim_engine *engine, struct error *error) {
    if (!engine_lock(engine, error))
        return false;
    if (engine->state != ENGINE_RUNNING)
        return true;
    engine_unlock(engine);
    return fail_as(error, "engine_busy", "the engine is running");
}

bool engine_check_loaded(const ipusim_engine *engine, bool for_reading, struct error *error) {
    const char *reason = NULL;
    if (engine->state == ENGINE_UNLOADED)
        reason = "the engine is not loaded: load it on a device first";
    else if (!device_holds(engine->device, engine->ticket))
        reason =
            "the engine's device has been reset, detached or given another engine: load it again";
    else if (engine->state == ENGINE_STOPPED && !for_reading)
        reason = "the engine's latest run did not finish: load it again";
    return !reason || fail_as(error, "engine_not_loaded", "%s", reason);
}

/* Rows and memory layouts hold only for the chips that they were made for. */
static bool check_same_machine(const struct sim_target *compiled, const struct sim_target *device,
                               struct error *error) {
    for (size_t i = 0; i < SIM_PARAMETER_COUNT; i++)
        if (compiled->values[i] != device->values[i])
            return fail_as(error, "invalid_machine_model",
                           "the engine was compiled for %s = %" PRIu64
                           ", but the device has %" PRIu64,
                           sim_parameters[i].name, compiled->values[i], device->values[i]);
    return true;
}

static bool wants_check(const ipusim_engine *engine) {
    const char *variable = getenv("IPUSIM_CHECK");
    return engine->options.check || (variable && strcmp(variable, "1") == 0);
}

static struct simulation *create_simulation(ipusim_engine *engine, struct error *error) {
    ipusim_run_options options = {
        .size = sizeof options,
        .engine = engine->options.reference_engine ? IPUSIM_ENGINE_REFERENCE : IPUSIM_ENGINE_FAST,
        .threads = engine->options.threads,
        .max_cycles = engine->options.max_cycles,
        .trace = engine->trace_path ? "" : NULL,
    };
    struct simulation *simulation = simulation_create(engine->executable, &options, error);
    if (simulation && wants_check(engine)) {
        struct checker *checker = checker_create(simulation, error);
        if (!checker) {
            simulation_destroy(simulation);
            return NULL;
        }
        checker_destroy(engine->checker);
        engine->checker = checker;
    }
    if (simulation) {
        host_attach(engine->host, simulation, false);
        engine->is_recording = engine->trace_path != NULL;
    }
    return simulation;
}

static bool load(ipusim_engine *engine, ipusim_device *device, const ipusim_engine_options *given,
                 struct error *error) {
    ipusim_engine_options options;
    if (!device_check_handle(device, error) ||
        !options_copy(&options, sizeof options, given, error) ||
        !check_same_machine(&engine->executable->target, device_target(device), error) ||
        !device_load(device, &engine->ticket, error))
        return false;
    /* Slots that were filled before the first load stay filled. */
    for (size_t i = 0; engine->runs && i < engine->manifest->streams.count; i++)
        engine->attachments[i].host_copies = engine->attachments[i].device_copies = 0;
    handle_retain(device);
    unload(engine);
    engine->device = device;
    engine->options = options;
    if (!options.host_timeout_ms)
        engine->options.host_timeout_ms = DEFAULT_HOST_TIMEOUT_MS;
    struct host_ends ends = engine_ends(engine);
    engine->host = host_create(engine->executable, &ends);
    if (!engine->host)
        return fail_memory(error);
    engine->simulation = create_simulation(engine, error);
    engine->state = engine->simulation ? ENGINE_READY : ENGINE_UNLOADED;
    return engine->simulation != NULL;
}

ipusim_status ipusim_engine_load(ipusim_engine *engine, ipusim_device *device,
                                 const ipusim_engine_options *options, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        load(engine, device, options, &failure);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

static void copy_memory(const struct sim_tile *from, struct sim_tile *to) {
    uint8_t *memory = sim_tile_bytes(to, SIM_MEMORY_BASE, to->target->memory_bytes);
    for (uint32_t at = 0; at < from->target->memory_bytes; at += PAGE_BYTES) {
        const uint8_t *page = sim_tile_peek(from, SIM_MEMORY_BASE + at, PAGE_BYTES);
        if (memcmp(page, memory + at, PAGE_BYTES) != 0)
            memcpy(memory + at, page, PAGE_BYTES);
    }
}

/* Whether a machine records events is fixed when it is made, so a change takes a new one. */
static bool match_recording(ipusim_engine *engine, struct error *error) {
    if (engine->is_recording == (engine->trace_path != NULL))
        return true;
    struct simulation *fresh = create_simulation(engine, error);
    if (!fresh)
        return false;
    for (size_t i = 0; i < engine->executable->tiles.count; i++) {
        uint32_t tile = engine->executable->tiles.items[i].tile;
        copy_memory(machine_tile(simulation_machine(engine->simulation), tile),
                    machine_tile(simulation_machine(fresh), tile));
    }
    simulation_destroy(engine->simulation);
    engine->simulation = fresh;
    return true;
}

static bool prepare_run(ipusim_engine *engine, uint32_t program, struct error *error) {
    if (program >= engine->manifest->programs)
        return fail_as(error, "index_error", "there is no program %u: the engine has %u", program,
                       engine->manifest->programs);
    if (!engine_check_loaded(engine, false, error) || !match_recording(engine, error))
        return false;
    simulation_rewind(engine->simulation);
    if (engine->checker)
        checker_begin_run(engine->checker);
    device_give_failures(engine->device, simulation_machine(engine->simulation));
    host_select_program(engine->host, engine->simulation, program);
    struct trace_options trace = {engine->trace_path, engine->trace_level, engine->trace_tiles,
                                  engine->trace_cycles};
    return (!trace.path || simulation_start_trace(engine->simulation, &trace, error)) &&
           device_begin_run(engine->device, engine->ticket, error);
}

bool engine_begin_run(ipusim_engine *engine, uint32_t program, uint64_t *run, struct error *error) {
    if (!engine_lock_idle(engine, error))
        return false;
    bool ok = prepare_run(engine, program, error);
    if (ok) {
        engine->state = ENGINE_RUNNING;
        *run = ++engine->runs;
        engine->running_process = uv_os_getpid();
        engine->unfinished_runs++;
    }
    engine_unlock(engine);
    return ok;
}

bool engine_finish_run(ipusim_engine *engine, struct error *error) {
    bool ok = run_with_faults(engine, error);
    ok = (!engine->checker || checker_report(engine->checker, error)) && ok;
    uv_mutex_lock(&engine->lock);
    engine->summary = simulation_summarise(engine->simulation);
    buffer_free(&engine->summary_json);
    document_print(summary_json(engine->simulation), 0, &engine->summary_json);
    engine->state = ok ? ENGINE_READY : ENGINE_STOPPED;
    device_end_run(engine->device, error);
    uv_cond_broadcast(&engine->changed);
    engine_unlock(engine);
    engine->unfinished_runs--;
    return ok;
}

ipusim_status ipusim_engine_run(ipusim_engine *engine, uint32_t program, ipusim_error **error) {
    struct error failure = {0};
    uint64_t run;
    if (engine_begin_run(engine, program, &run, &failure)) {
        /* A callback may release the caller's handle. */
        handle_retain(engine);
        engine_finish_run(engine, &failure);
        ipusim_release(engine);
    }
    return error_publish(&failure, error);
}

static void cancel(ipusim_engine *engine) {
    if (engine->state == ENGINE_RUNNING) {
        simulation_cancel(engine->simulation);
        uv_cond_broadcast(&engine->changed);
    }
}

void engine_cancel_run(ipusim_engine *engine, uint64_t run) {
    uv_mutex_lock(&engine->lock);
    if (engine->runs == run)
        cancel(engine);
    engine_unlock(engine);
}

ipusim_status ipusim_engine_cancel(ipusim_engine *engine, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock(engine, &failure)) {
        cancel(engine);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

static void replace_text(char **kept, const char *text, struct error *error) {
    free(*kept);
    *kept = text ? strdup(text) : NULL;
    if (text && !*kept)
        fail_memory(error);
}

ipusim_status ipusim_engine_set_trace_detail(ipusim_engine *engine, const char *level,
                                             const char *tiles, const char *cycles,
                                             ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        replace_text(&engine->trace_level, level, &failure);
        replace_text(&engine->trace_tiles, tiles, &failure);
        replace_text(&engine->trace_cycles, cycles, &failure);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_set_trace(ipusim_engine *engine, const char *path,
                                      ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        replace_text(&engine->trace_path, path, &failure);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_summary(const ipusim_engine *engine, ipusim_text **json,
                                    ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock(engine, &failure)) {
        struct buffer text = {.failed = engine->summary_json.failed};
        buffer_puts(&text, buffer_text(&engine->summary_json));
        if (text.size || text.failed)
            text_publish(&text, json, &failure);
        else
            fail_as(&failure, "missing_profile_data", "the engine has not run yet");
        buffer_free(&text);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

static const struct host_tensor *find_tensor(const ipusim_engine *engine, const char *name,
                                             bool is_output, const void *data, uint64_t bytes,
                                             struct error *error) {
    if (!require_pointer(name, "the tensor's name", error) ||
        (bytes && !require_pointer(data, "the data", error)) ||
        !engine_check_loaded(engine, is_output, error))
        return NULL;
    const struct host_tensor *tensor =
        executable_tensor(engine->executable, name, is_output, error);
    if (!tensor) {
        error->status = IPUSIM_INVALID_ARGUMENT;
        error->class_name = "unknown_tensor";
    } else if (tensor->is_stream) {
        fail_as(error, "unknown_tensor", "'%s' is a stream, not a host tensor", name);
    } else if (bytes != npy_bytes(&tensor->type)) {
        fail_as(error, "size_mismatch", "'%s' has %" PRIu64 " bytes, not %" PRIu64, name,
                npy_bytes(&tensor->type), bytes);
    }
    return error->status ? NULL : tensor;
}

ipusim_status ipusim_engine_write_tensor(ipusim_engine *engine, const char *name, const void *data,
                                         uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        const struct host_tensor *tensor = find_tensor(engine, name, false, data, bytes, &failure);
        if (tensor)
            simulation_write_tensor(engine->simulation, tensor, data, &failure);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_read_tensor(ipusim_engine *engine, const char *name, void *data,
                                        uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        const struct host_tensor *tensor = find_tensor(engine, name, true, data, bytes, &failure);
        if (tensor && simulation_read_tensor(engine->simulation, tensor, data, &failure) &&
            engine->checker) {
            checker_check_output(engine->checker, tensor);
            checker_report(engine->checker, &failure);
        }
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}
