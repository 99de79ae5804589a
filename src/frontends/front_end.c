#include "src/frontends/front_end.h"

#include <stdlib.h>
#include <string.h>

#include "src/target/target.h"
#include "src/toolchain/object.h"

/* The first that recognises a file loads it. */
static const struct front_end *const front_ends[] = {
    &saved_front_end, &onnx_front_end,     &poplar_front_end,
    &elf_front_end,   &assembly_front_end, &job_front_end,
};

bool load_request_target(const struct load_request *request, const struct sim_target *preferred,
                         struct sim_target *target, struct error *error) {
    if (preferred && !request->options->target)
        *target = *preferred;
    else if (!target_open(request->options->target, target, error))
        return false;
    for (const char *const *setting = request->options->settings; setting && *setting; setting++)
        if (!target_set(target, *setting, error))
            return false;
    return target_check(target, error);
}

struct input_file *load_request_input(const struct load_request *request, const char *name) {
    int32_t index = names_find(&request->input_names, span_of(name));
    return index < 0 ? NULL : &request->inputs.items[index];
}

static bool add_input(struct load_request *request, const char *binding, struct error *error) {
    const char *equals = strchr(binding, '=');
    if (!equals || equals == binding || !equals[1])
        return fail_input(error, "the input '%s' is not of the form NAME=FILE", binding);
    char *name = strndup(binding, (size_t)(equals - binding));
    bool repeated = name && load_request_input(request, name);
    struct input_file *input = name ? ARRAY_PUSH(request->inputs) : NULL;
    if (!input) {
        free(name);
        return fail_memory(error);
    }
    *input = (struct input_file){.name = name, .path = equals + 1};
    if (!names_set(&request->input_names, span_of(name), (int32_t)request->inputs.count - 1))
        return fail_memory(error);
    return !repeated || fail_input(error, "the input '%s' is given twice", name);
}

static bool bind_input(const ipusim_executable *executable, const struct input_file *input,
                       struct error *error) {
    struct host_tensor *tensor = executable_tensor(executable, input->name, false, error);
    struct npy_array array = {0};
    if (!tensor || !npy_read(input->path, &array, error))
        return false;
    bool ok = tensor_bind(tensor, &array, error);
    if (!ok)
        error_prefix(error, "%s: ", input->path);
    npy_free(&array);
    return ok;
}

static const struct front_end *choose_front_end(const struct load_request *request,
                                                struct error *error) {
    for (size_t index = 0; index < COUNT_OF(front_ends); index++)
        if (front_ends[index]->recognises(request))
            return front_ends[index];
    struct buffer kinds = {0};
    for (size_t index = 0; index < COUNT_OF(front_ends); index++)
        buffer_printf(&kinds, "\n  %s", front_ends[index]->name);
    fail_input(error, "%s: the file is not a program. These can run:%s", request->path,
               buffer_text(&kinds));
    buffer_free(&kinds);
    return NULL;
}

static bool load(struct load_request *request, ipusim_executable **executable,
                 struct error *error) {
    const ipusim_load_options *options = request->options;
    if (options->flags & ~(uint32_t)IPUSIM_LOAD_HALF)
        return fail_argument(error, "the load options have unknown flags: 0x%x", options->flags);
    for (const char *const *binding = options->inputs; binding && *binding; binding++)
        if (!add_input(request, *binding, error))
            return false;
    const struct front_end *front_end = choose_front_end(request, error);
    if (!front_end)
        return false;
    if (options->flags & IPUSIM_LOAD_HALF && !front_end->takes_half)
        return fail_input(error, "%s: only a model can be converted to half, not %s", request->path,
                          front_end->name);
    if (!front_end->load(request, executable, error))
        return false;
    for (size_t index = 0; index < request->inputs.count; index++) {
        const struct input_file *input = &request->inputs.items[index];
        if (!input->taken && !bind_input(*executable, input, error))
            return false;
    }
    return handle_keep_files(*executable, error);
}

bool executable_load_bytes(const char *path, const struct buffer *contents,
                           const ipusim_load_options *options, ipusim_executable **executable,
                           struct error *error) {
    ipusim_load_options ours;
    struct load_request request = {.path = path, .contents = *contents, .options = &ours};
    *executable = NULL;
    bool ok = options_copy(&ours, sizeof ours, options, error) && load(&request, executable, error);
    for (size_t index = 0; index < request.inputs.count; index++)
        free(request.inputs.items[index].name);
    free(request.inputs.items);
    names_free(&request.input_names);
    if (!ok) {
        ipusim_release(*executable);
        *executable = NULL;
    }
    return ok;
}

static bool judge_head(const char *path, const struct buffer *head, size_t *limit,
                       struct error *error) {
    struct load_request request = {.path = path, .contents = *head};
    struct error unknown = {0};
    const struct front_end *front_end = choose_front_end(&request, &unknown);
    error_clear(&unknown);
    (void)error;
    *limit = front_end && front_end->max_bytes ? front_end->max_bytes : OBJECT_MAX_FILE_BYTES;
    return true;
}

bool program_read(const char *path, struct buffer *contents, struct error *error) {
    return file_read_judged(path, FILE_SOURCE, PROGRAM_MAX_BYTES, judge_head, contents, error);
}

ipusim_status executable_load(const char *path, const ipusim_load_options *options,
                              struct ledger *files, ipusim_executable **executable,
                              ipusim_error **error) {
    struct error failure = {.ledger = files};
    struct buffer contents = {0};
    if (!path || !executable)
        fail_argument(&failure,
                      "the path or the pointer that should receive the executable is null");
    else if (program_read(path, &contents, &failure))
        executable_load_bytes(path, &contents, options, executable, &failure);
    buffer_free(&contents);
    return error_publish(&failure, error);
}

ipusim_status ipusim_executable_load(const char *path, const ipusim_load_options *options,
                                     ipusim_executable **executable, ipusim_error **error) {
    struct ledger files = {0};
    ipusim_status status = executable_load(path, options, &files, executable, error);
    ledger_free(&files);
    return status;
}

const char *ipusim_executable_tensor_name(const ipusim_executable *executable, int32_t direction,
                                          uint32_t index) {
    if (!handle_is(executable, &executable_type))
        return NULL;
    const struct tensor_directory *directory =
        &executable->directories[direction == IPUSIM_TENSOR_OUTPUT];
    return index < directory->names.count ? directory->names.items[index] : NULL;
}

ipusim_status ipusim_executable_tensor(const ipusim_executable *executable, int32_t direction,
                                       const char *name, const char **dtype, uint32_t *rank,
                                       const uint64_t **shape, uint64_t *bytes,
                                       ipusim_error **error) {
    struct error failure = {0};
    const struct host_tensor *tensor = NULL;
    if (!name)
        fail_argument(&failure, "the tensor's name is null");
    else if (handle_check(executable, &executable_type, &failure))
        tensor = executable_tensor(executable, name, direction == IPUSIM_TENSOR_OUTPUT, &failure);
    if (tensor && dtype)
        *dtype = type_name(tensor->type.dtype);
    if (tensor && rank)
        *rank = tensor->type.shape.rank;
    if (tensor && shape)
        *shape = tensor->type.shape.sizes;
    if (tensor && bytes)
        *bytes = npy_bytes(&tensor->type);
    return error_publish(&failure, error);
}
