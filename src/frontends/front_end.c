#include "src/frontends/front_end.h"

#include <stdlib.h>
#include <string.h>

#include "src/target/target.h"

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

const struct front_end *front_end_choose(const struct front_end *const *front_ends,
                                         const struct load_request *request) {
    while (*front_ends && !(*front_ends)->recognises(request))
        front_ends++;
    return *front_ends;
}

static bool fail_unrecognised(const struct front_end *const *front_ends, const char *path,
                              struct error *error) {
    struct buffer kinds = {0};
    for (; *front_ends; front_ends++)
        buffer_printf(&kinds, "\n  %s", (*front_ends)->name);
    fail_input(error, "%s: the file is not a program. These can run:%s", path, buffer_text(&kinds));
    buffer_free(&kinds);
    return false;
}

static bool load(const struct front_end *const *front_ends, struct load_request *request,
                 ipusim_executable **executable, struct error *error) {
    const ipusim_load_options *options = request->options;
    if (options->flags & ~(uint32_t)IPUSIM_LOAD_HALF)
        return fail_argument(error, "the load options have unknown flags: 0x%x", options->flags);
    for (const char *const *binding = options->inputs; binding && *binding; binding++)
        if (!add_input(request, *binding, error))
            return false;
    const struct front_end *front_end = front_end_choose(front_ends, request);
    if (!front_end)
        return fail_unrecognised(front_ends, request->path, error);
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

bool front_end_load(const struct front_end *const *front_ends, const char *path,
                    const struct buffer *contents, const ipusim_load_options *options,
                    ipusim_executable **executable, struct error *error) {
    ipusim_load_options ours;
    struct load_request request = {.path = path, .contents = *contents, .options = &ours};
    *executable = NULL;
    bool ok = options_copy(&ours, sizeof ours, options, error) &&
              load(front_ends, &request, executable, error);
    for (size_t index = 0; index < request.inputs.count; index++)
        free(request.inputs.items[index].name);
    free(request.inputs.items);
    names_free(&request.input_names);
    if (!ok) {
        handle_release(*executable);
        *executable = NULL;
    }
    return ok;
}
