#include "src/api/front_ends.h"

#include "src/toolchain/object.h"

/* The first that recognises a file loads it. */
static const struct front_end *const front_ends[] = {
    &saved_front_end,
    &onnx_front_end,
    &poplar_front_end,
    &elf_front_end,
    &assembly_front_end,
    &job_front_end,
    NULL,
};

bool executable_load_bytes(const char *path, const struct buffer *contents,
                           const ipusim_load_options *options, ipusim_executable **executable,
                           struct error *error) {
    return front_end_load(front_ends, path, contents, options, executable, error);
}

static bool judge_head(const char *path, const struct buffer *head, size_t *limit,
                       struct error *error) {
    struct load_request request = {.path = path, .contents = *head};
    const struct front_end *front_end = front_end_choose(front_ends, &request);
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
