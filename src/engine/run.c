#include "src/engine/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "src/debug/check.h"
#include "src/runtime/diagnosis.h"
#include "src/runtime/host.h"
#include "src/runtime/summary.h"
#include "src/support/document.h"

enum { MOST_OPEN_OUTPUTS = 64 };

static const ipusim_executable *executable_of(const ipusim_simulation *run) {
    return simulation_executable(run->simulation);
}

static struct run_tensor *state_of(const ipusim_simulation *run, const struct host_tensor *tensor) {
    return &run->tensors[tensor - executable_of(run)->tensors.items];
}

static void destroy_run(struct handle *handle) {
    ipusim_simulation *run = (ipusim_simulation *)handle;
    for (size_t index = 0; run->tensors && index < executable_of(run)->tensors.count; index++) {
        output_discard(&run->tensors[index].file);
        buffer_free(&run->tensors[index].written);
    }
    free(run->tensors);
    checker_destroy(run->checker);
    simulation_destroy(run->simulation);
}

const struct handle_type simulation_type = {"simulation", destroy_run};

static bool prepare(ipusim_simulation *run, const ipusim_executable *executable,
                    const ipusim_run_options *given, struct error *error) {
    ipusim_run_options options;
    if (!handle_check(executable, &executable_type, error) ||
        !options_copy(&options, sizeof options, given, error))
        return false;
    if (options.flags & ~(uint32_t)IPUSIM_RUN_CHECK || options.reserved)
        return fail_argument(error, "the run options have unknown flags");
    if (options.flags & IPUSIM_RUN_CHECK && options.ranks)
        return fail_input(error, "a run can be checked only in one process");
    if (options.trace && !options.trace[0])
        return fail_input(error, "the name of the trace's file is empty");
    error->ledger = &run->handle.files;
    if (!handle_include_files(executable, error))
        return false;
    run->simulation = simulation_create(executable, &options, error);
    if (!run->simulation)
        return false;
    run->is_traced = options.trace != NULL;
    if (options.flags & IPUSIM_RUN_CHECK &&
        !(run->checker = checker_create(run->simulation, error)))
        return false;
    run->tensors = calloc(executable->tensors.count + 1, sizeof *run->tensors);
    return (run->tensors || fail_memory(error)) && host_attach_stored(run->simulation, error);
}

ipusim_status ipusim_simulation_create(const ipusim_executable *executable,
                                       const ipusim_run_options *options,
                                       ipusim_simulation **simulation, ipusim_error **error) {
    struct error failure = {0};
    if (!simulation) {
        fail_argument(&failure, "the pointer that should receive the simulation is null");
    } else if (!(*simulation = handle_create(&simulation_type, sizeof **simulation))) {
        fail_memory(&failure);
    } else if (!prepare(*simulation, executable, options, &failure)) {
        ipusim_release(*simulation);
        *simulation = NULL;
    }
    return error_publish(&failure, error);
}

static const struct host_tensor *find_tensor(const ipusim_simulation *run, const char *name,
                                             bool is_output, const void *argument,
                                             struct error *error) {
    if (!handle_check(run, &simulation_type, error))
        return NULL;
    if (name && argument)
        return executable_tensor(executable_of(run), name, is_output, error);
    fail_argument(error, "the tensor's name, data or path is null");
    return NULL;
}

static bool check_size(const struct host_tensor *tensor, uint64_t wanted, uint64_t given,
                       struct error *error) {
    return given == wanted || fail_argument(error, "'%s' has %" PRIu64 " bytes, not %" PRIu64,
                                            tensor->name, wanted, given);
}

static bool load_input(ipusim_simulation *run, const struct host_tensor *tensor,
                       struct error *error) {
    const struct buffer *written = &state_of(run, tensor)->written;
    if (!tensor->is_stream)
        return simulation_write_tensor(run->simulation, tensor, written->data, error);
    struct buffer *stream = simulation_stream(run->simulation, tensor);
    buffer_free(stream);
    buffer_append(stream, written->data, written->size);
    return !stream->failed || fail_memory(error);
}

static bool write_input(ipusim_simulation *run, const struct host_tensor *tensor, const void *data,
                        uint64_t bytes, struct error *error) {
    uint64_t wanted = npy_bytes(&tensor->type);
    bool whole_transfers = tensor->is_stream && wanted && bytes % wanted == 0;
    if (!whole_transfers && !check_size(tensor, wanted, bytes, error))
        return false;
    struct buffer *written = &state_of(run, tensor)->written;
    buffer_free(written);
    buffer_append(written, data, bytes);
    return (!written->failed || fail_memory(error)) && load_input(run, tensor, error);
}

ipusim_status ipusim_simulation_write(ipusim_simulation *simulation, const char *name,
                                      const void *data, uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    const struct host_tensor *tensor = find_tensor(simulation, name, false, data, &failure);
    if (tensor)
        write_input(simulation, tensor, data, bytes, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_simulation_output_bytes(ipusim_simulation *simulation, const char *name,
                                             uint64_t *bytes, ipusim_error **error) {
    struct error failure = {0};
    const struct host_tensor *tensor = find_tensor(simulation, name, true, bytes, &failure);
    if (tensor)
        *bytes = tensor->is_stream ? simulation_stream(simulation->simulation, tensor)->size
                                   : npy_bytes(&tensor->type);
    return error_publish(&failure, error);
}

static bool read_output(ipusim_simulation *run, const struct host_tensor *tensor, void *data,
                        uint64_t bytes, struct error *error) {
    if (!tensor->is_stream)
        return check_size(tensor, npy_bytes(&tensor->type), bytes, error) &&
               simulation_read_tensor(run->simulation, tensor, data, error);
    const struct buffer *stream = simulation_stream(run->simulation, tensor);
    if (!check_size(tensor, stream->size, bytes, error))
        return false;
    memcpy(data, buffer_text(stream), bytes);
    return true;
}

ipusim_status ipusim_simulation_read(ipusim_simulation *simulation, const char *name, void *data,
                                     uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    const struct host_tensor *tensor = find_tensor(simulation, name, true, data, &failure);
    if (tensor)
        read_output(simulation, tensor, data, bytes, &failure);
    return error_publish(&failure, error);
}

static bool open_output(ipusim_simulation *run, const struct host_tensor *tensor, const char *path,
                        enum file_use use, struct error *error) {
    struct output *file = &state_of(run, tensor)->file;
    simulation_collect(run->simulation, tensor);
    if (simulation_ranks(run->simulation)->own)
        return true;
    if (file->path)
        return fail_input(error, "the output '%s' is given two files", tensor->name);
    error->ledger = &run->handle.files;
    if (!output_open_for(file, path, use, error))
        return false;
    if (++run->opened_outputs > MOST_OPEN_OUTPUTS)
        output_suspend(file);
    return true;
}

ipusim_status ipusim_simulation_save_output(ipusim_simulation *simulation, const char *name,
                                            const char *path, ipusim_error **error) {
    struct error failure = {0};
    const struct host_tensor *tensor = find_tensor(simulation, name, true, path, &failure);
    if (tensor)
        open_output(simulation, tensor, path, FILE_UPDATE, &failure);
    return error_publish(&failure, error);
}

/* A stream's transfers make a first axis, unless there was just one. */
static struct npy_type type_of_transfers(const struct host_tensor *tensor, uint64_t bytes) {
    struct npy_type type = tensor->type;
    uint64_t each = npy_bytes(&type);
    if (bytes == each)
        return type;
    if (each == 0 || bytes % each || type.shape.rank == SHAPE_MAX_RANK)
        return (struct npy_type){type.dtype, {1, {bytes / type_size(type.dtype)}}};
    memmove(type.shape.sizes + 1, type.shape.sizes, type.shape.rank++ * sizeof *type.shape.sizes);
    type.shape.sizes[0] = bytes / each;
    return type;
}

static bool write_output(ipusim_simulation *run, const struct host_tensor *tensor,
                         struct output *file, struct error *error) {
    if (tensor->is_stream) {
        const struct buffer *stream = simulation_stream(run->simulation, tensor);
        struct npy_type type = type_of_transfers(tensor, stream->size);
        return stream->failed ? fail_memory(error) : npy_write(file, &type, stream->data, error);
    }
    if (simulation_ranks(run->simulation)->count > 1 && !tensor->is_narrowed)
        return npy_write(file, &tensor->type, simulation_stream(run->simulation, tensor)->data,
                         error);
    void *data = calloc(npy_bytes(&tensor->type) + 1, 1);
    bool ok = (data || fail_memory(error)) &&
              simulation_read_tensor(run->simulation, tensor, data, error) &&
              npy_write(file, &tensor->type, data, error);
    free(data);
    return ok;
}

static bool write_outputs(ipusim_simulation *run, struct error *error) {
    const ipusim_executable *executable = executable_of(run);
    for (size_t index = 0; index < executable->tensors.count; index++) {
        struct output *file = &run->tensors[index].file;
        if (file->stream && !write_output(run, &executable->tensors.items[index], file, error))
            return false;
    }
    for (size_t index = 0; index < executable->tensors.count; index++) {
        struct output *file = &run->tensors[index].file;
        bool is_suspended = file->path && !file->stream;
        if (is_suspended && !(output_resume(file, error) &&
                              write_output(run, &executable->tensors.items[index], file, error)))
            return false;
        if (file->stream && !output_commit(file, error))
            return false;
    }
    return true;
}

static bool open_default_outputs(ipusim_simulation *run, struct error *error) {
    for (size_t index = 0; index < executable_of(run)->tensors.count; index++) {
        const struct host_tensor *tensor = &executable_of(run)->tensors.items[index];
        if (tensor->path && !run->tensors[index].file.path &&
            !open_output(run, tensor, tensor->path, FILE_OUTPUT, error))
            return false;
    }
    return true;
}

bool run_check_inputs(const ipusim_simulation *run, struct error *error) {
    for (size_t index = 0; index < executable_of(run)->tensors.count; index++) {
        const struct host_tensor *tensor = &executable_of(run)->tensors.items[index];
        if (!tensor->is_output && !tensor->is_optional && !tensor_has_contents(tensor) &&
            !run->tensors[index].written.data && npy_bytes(&tensor->type))
            return fail_input(error, "the input '%s' has no contents; give them with --in %s=FILE",
                              tensor->name, tensor->name);
    }
    return true;
}

bool run_restart(ipusim_simulation *run, struct error *error) {
    if (!simulation_reload(run->simulation, error))
        return false;
    for (size_t index = 0; index < executable_of(run)->tensors.count; index++)
        if (run->tensors[index].written.data &&
            !load_input(run, &executable_of(run)->tensors.items[index], error))
            return false;
    return host_attach_stored(run->simulation, error);
}

static void check_outputs(const ipusim_simulation *run) {
    for (size_t index = 0; index < executable_of(run)->tensors.count; index++) {
        const struct host_tensor *tensor = &executable_of(run)->tensors.items[index];
        if (tensor->is_output && (!tensor->is_incidental || run->tensors[index].file.path))
            checker_check_output(run->checker, tensor);
    }
}

static bool run_to_end(ipusim_simulation *run, struct error *error) {
    bool is_paused = simulation_outcome(run->simulation) == OUTCOME_PAUSED;
    if (!run_check_inputs(run, error))
        return false;
    if (is_paused && !open_default_outputs(run, error)) {
        /* The other ranks have no files, and are about to run. */
        if (simulation_ranks(run->simulation)->count > 1) {
            simulation_cancel(run->simulation);
            simulation_run(run->simulation, error);
        }
        return false;
    }
    if (is_paused && run->checker)
        checker_begin_run(run->checker);
    uint64_t start = uv_hrtime();
    bool ok = simulation_run(run->simulation, error);
    run->nanoseconds += uv_hrtime() - start;
    if (ok && run->checker)
        check_outputs(run);
    ok = ok && write_outputs(run, error);
    return (!is_paused || !run->checker || checker_report(run->checker, error)) && ok;
}

ipusim_status ipusim_simulation_run(ipusim_simulation *simulation, ipusim_error **error) {
    struct error failure = {0};
    if (handle_check(simulation, &simulation_type, &failure))
        run_to_end(simulation, &failure);
    return error_publish(&failure, error);
}

void ipusim_simulation_cancel(ipusim_simulation *simulation) {
    if (handle_is(simulation, &simulation_type))
        simulation_cancel(simulation->simulation);
}

const char *ipusim_simulation_status(const ipusim_simulation *simulation) {
    return outcome_name(handle_is(simulation, &simulation_type)
                            ? simulation_outcome(simulation->simulation)
                            : OUTCOME_ERROR);
}

ipusim_status ipusim_simulation_total(const ipusim_simulation *simulation, const char *name,
                                      uint64_t *value, ipusim_error **error) {
    struct error failure = {0};
    if (!name || !value)
        fail_argument(&failure, "the name or the pointer that should receive the value is null");
    else if (handle_check(simulation, &simulation_type, &failure))
        summary_total(simulation->simulation, name, value, &failure);
    return error_publish(&failure, error);
}

static json_t *summary_with_findings(const ipusim_simulation *run) {
    json_t *summary = summary_json(run->simulation);
    if (!run->checker || json_object_set_new(summary, "findings", checker_json(run->checker)) == 0)
        return summary;
    json_decref(summary);
    return NULL;
}

static bool summarise(const ipusim_simulation *run, int32_t form, struct buffer *text,
                      struct error *error) {
    switch (form) {
    case IPUSIM_SUMMARY_TEXT:
        summary_print(run->simulation, (double)run->nanoseconds / 1e9, text);
        if (run->checker && simulation_outcome(run->simulation) == OUTCOME_OK &&
            checker_found_nothing(run->checker))
            buffer_puts(text, "the check found nothing\n");
        return true;
    case IPUSIM_SUMMARY_JSON: document_print(summary_with_findings(run), 0, text); return true;
    case IPUSIM_SUMMARY_WARNINGS:
        buffer_puts(text, buffer_text(&executable_of(run)->warnings));
        diagnose_warnings(executable_of(run), simulation_machine(run->simulation), text);
        return true;
    default: return fail_argument(error, "unknown form of summary: %d", form);
    }
}

ipusim_status ipusim_simulation_summary(const ipusim_simulation *simulation, int32_t form,
                                        ipusim_text **text, ipusim_error **error) {
    struct error failure = {0};
    struct buffer summary = {0};
    if (handle_check(simulation, &simulation_type, &failure) &&
        summarise(simulation, form, &summary, &failure))
        text_publish(&summary, text, &failure);
    buffer_free(&summary);
    return error_publish(&failure, error);
}
