/* Where engines come from: the compiler, its caches and saved files. And what they can tell. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/api/front_ends.h"
#include "src/api/graph.h"
#include "src/engine/engine.h"
#include "src/executable/saved.h"
#include "src/support/document.h"

static ipusim_executable *read_executable(const char *path, struct error *error) {
    struct buffer bytes = {0};
    ipusim_executable *executable = NULL;
    if (!program_read(path, &bytes, error) ||
        !manifest_load(path, bytes.data, bytes.size, &executable, error)) {
        ipusim_release(executable);
        executable = NULL;
        error->class_name = "file_load_error";
    }
    buffer_free(&bytes);
    return executable;
}

static bool write_executable(const ipusim_executable *executable, const char *path,
                             struct error *error) {
    struct buffer bytes = {0};
    bool ok =
        manifest_save(executable, &bytes, error) && file_write(path, bytes.data, bytes.size, error);
    buffer_free(&bytes);
    return ok;
}

/* A cache that cannot be read or written only costs time, so its failures are dropped. */
static ipusim_executable *compile_with_caches(struct graph_call *call,
                                              const struct program *const *programs, size_t count,
                                              const struct compile_options *options,
                                              const char *directory, bool *is_from_cache) {
    struct digest key = graph_fingerprint(call->graph, programs, count, options);
    ipusim_executable *executable = device_find_executable(call_device(call), key);
    bool is_on_device = executable != NULL;
    struct error dropped = {0};
    struct buffer path = {.failed = !directory};
    buffer_printf(&path, "%s/%016" PRIx64 "%016" PRIx64 ".ipuexe", directory ? directory : "",
                  key.high, key.low);
    if (!executable && !path.failed)
        executable = read_executable(path.data, &dropped);
    *is_from_cache = executable != NULL;
    if (!executable)
        executable = graph_compile(call->graph, programs, count, options);
    if (executable && !is_on_device)
        device_keep_executable(call_device(call), key, executable);
    struct stat status;
    if (executable && !path.failed && (!*is_from_cache || stat(path.data, &status) != 0)) {
        (void)mkdir(directory, 0777);
        write_executable(executable, path.data, &dropped);
    }
    error_clear(&dropped);
    buffer_free(&path);
    return executable;
}

static void compile(struct graph_call *call, const struct program *const *programs, size_t count,
                    const ipusim_compile_options *given, ipusim_engine **engine) {
    ipusim_compile_options options;
    if (!options_copy(&options, sizeof options, given, &call->error))
        return;
    struct compile_options inner = {options.no_memory_reuse != 0, options.stack_bytes};
    bool is_from_cache = false;
    ipusim_executable *executable =
        options.no_cache ? graph_compile(call->graph, programs, count, &inner)
                         : compile_with_caches(call, programs, count, &inner,
                                               options.cache_directory, &is_from_cache);
    if (!call_ok(call))
        ipusim_release(executable);
    else if (engine_create(executable, engine, &call->error))
        (*engine)->is_from_cache = is_from_cache;
}

ipusim_status ipusim_engine_compile(ipusim_graph *graph, ipusim_program *const *programs,
                                    uint32_t count, const ipusim_compile_options *options,
                                    ipusim_engine **engine, ipusim_error **error) {
    struct graph_call call = {0};
    const struct program **inner = NULL;
    if (engine)
        *engine = NULL;
    if (call_graph(&call, graph) &&
        (!count || call_require(&call, programs, "the list of programs")) &&
        call_require(&call, engine, "the pointer that should receive the engine") &&
        !(inner = calloc((size_t)count + 1, sizeof *inner)))
        fail_memory(&call.error);
    for (uint32_t i = 0; inner && i < count; i++)
        inner[i] = call_program(&call, programs[i]);
    if (call_ok(&call))
        compile(&call, inner, count, options, engine);
    free(inner);
    return call_end(&call, error);
}

ipusim_status ipusim_engine_save(const ipusim_engine *engine, const char *path,
                                 ipusim_error **error) {
    struct error failure = {0};
    if (require_pointer(path, "the path", &failure) && engine_lock(engine, &failure)) {
        engine_unlock(engine);
        write_executable(engine->executable, path, &failure);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_open(const char *path, ipusim_engine **engine, ipusim_error **error) {
    struct error failure = {0};
    if (require_pointer(engine, "the pointer that should receive the engine", &failure)) {
        *engine = NULL;
        ipusim_executable *executable =
            require_pointer(path, "the path", &failure) ? read_executable(path, &failure) : NULL;
        if (executable)
            engine_create(executable, engine, &failure);
    }
    return error_publish(&failure, error);
}

static bool query(const ipusim_engine *engine, const char *name, uint64_t *value,
                  struct error *error) {
    uint64_t most = 0;
    for (size_t i = 0; i < engine->manifest->tile_bytes.count; i++)
        most = max_u64(most, engine->manifest->tile_bytes.items[i]);
    bool is_loaded = (engine->state == ENGINE_READY || engine->state == ENGINE_RUNNING) &&
                     device_holds(engine->device, engine->ticket);
    const struct fact facts[] = {{"programs", engine->manifest->programs},
                                 {"tiles_used", engine->executable->tiles.count},
                                 {"most_tile_bytes", most},
                                 {"from_cache", engine->is_from_cache},
                                 {"loaded", is_loaded},
                                 {"cycles", engine->summary.cycles},
                                 {"instructions", engine->summary.instructions},
                                 {"supersteps", engine->summary.supersteps}};
    return find_fact(facts, COUNT_OF(facts), name, value, error);
}

ipusim_status ipusim_engine_query(const ipusim_engine *engine, const char *name, uint64_t *value,
                                  ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock(engine, &failure)) {
        query(engine, name, value, &failure);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

/* Each of these gives null if memory runs out. */
static json_t *extend(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

/* Names need not be UTF-8, but JSON must be. */
static json_t *name_json(const char *name) {
    json_t *text = json_string(name);
    return text ? text : json_string("?");
}

static json_t *streams_json(const struct manifest *manifest) {
    static const char *const kinds[] = {"host_to_device", "device_to_host", "remote_buffer"};
    json_t *list = json_array();
    for (size_t i = 0; i < manifest->streams.count; i++) {
        const struct stream *stream = &manifest->streams.items[i];
        list = extend(list, json_pack("{sosssssIsI}", "name", name_json(stream->name), "kind",
                                      kinds[stream->kind], "dtype", ipusim_type_name(stream->type),
                                      "elements", (json_int_t)stream->elements, "repeats",
                                      (json_int_t)stream->repeats));
    }
    return list;
}

static json_t *tensors_json(const ipusim_executable *executable) {
    json_t *list = json_array();
    for (size_t i = 0; i < executable->tensors.count; i++) {
        const struct host_tensor *tensor = &executable->tensors.items[i];
        if (tensor->is_stream)
            continue;
        json_t *shape = json_array();
        for (unsigned k = 0; k < tensor->type.shape.rank; k++)
            shape = extend(shape, json_integer((json_int_t)tensor->type.shape.sizes[k]));
        list = extend(list, json_pack("{sossssso}", "name", name_json(tensor->name), "access",
                                      tensor->is_output ? "read" : "write", "dtype",
                                      type_name(tensor->type.dtype), "shape", shape));
    }
    return list;
}

static json_t *steps_json(const ipusim_executable *executable) {
    json_t *list = json_array(), *seen = json_object();
    for (size_t i = 0; i < executable->tiles.count; i++) {
        const struct tile_program *program = &executable->tiles.items[i];
        for (size_t k = 0; k < program->symbols.count; k++) {
            const struct tile_symbol *symbol = &program->symbols.items[k];
            if (symbol->is_code && !json_object_get(seen, symbol->name) &&
                json_object_set_new_nocheck(seen, symbol->name, json_null()) == 0)
                list = extend(list, name_json(symbol->name));
        }
    }
    json_decref(seen);
    return list;
}

static json_t *tiles_json(const ipusim_executable *executable, const struct manifest *manifest) {
    json_t *list = json_array();
    for (size_t i = 0; i < executable->tiles.count; i++)
        list = extend(list, json_pack("{sIsI}", "tile", (json_int_t)executable->tiles.items[i].tile,
                                      "bytes", (json_int_t)manifest->tile_bytes.items[i]));
    return list;
}

ipusim_status ipusim_engine_describe(const ipusim_engine *engine, ipusim_text **json,
                                     ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock(engine, &failure)) {
        engine_unlock(engine);
        const ipusim_executable *executable = engine->executable;
        struct buffer text = {0};
        document_print(json_pack("{sssosIsosososo}", "format", "ipusim-engine/1", "target",
                                 name_json(executable->target.name), "programs",
                                 (json_int_t)engine->manifest->programs, "steps",
                                 steps_json(executable), "streams", streams_json(engine->manifest),
                                 "tensors", tensors_json(executable), "tiles",
                                 tiles_json(executable, engine->manifest)),
                       0, &text);
        text_publish(&text, json, &failure);
    }
    return error_publish(&failure, error);
}
