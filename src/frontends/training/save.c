/* Reads a session's weights off the device, and puts them back into its model. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/engine/device.h"
#include "src/frontends/training/session.h"
#include "src/support/suggest.h"

const char *ipusim_training_weight_name(const ipusim_training *training, uint32_t index) {
    bool exists = handle_is(training, &training_type) && index < training->weights.count;
    return exists ? training->weights.items[index]->name : NULL;
}

const char *ipusim_training_constant_name(const ipusim_training *training, uint32_t index,
                                          const char **reason) {
    bool exists = handle_is(training, &training_type) && index < training->constants.count;
    if (reason)
        *reason = exists ? training->constants.items[index].reason : NULL;
    return exists ? training->constants.items[index].name : NULL;
}

/* Every replica's copy, which are all the same; null on failure. The caller frees them. */
static float *read_copies(const ipusim_training *training, const struct onnx_array *weight,
                          struct error *error) {
    uint64_t bytes = training->replicas * array_elements(&weight->type) * sizeof(float);
    struct buffer name = {0};
    buffer_printf(&name, HOST_WEIGHT_PREFIX "%s", weight->name);
    float *values = name.failed ? NULL : malloc(bytes + sizeof *values);
    ipusim_error *reason = NULL;
    ipusim_status status =
        values ? ipusim_engine_read_tensor(training->engine, name.data, values, bytes, &reason)
               : IPUSIM_NO_MEMORY;
    if (status) {
        error_set(error, status, "the weight '%s' cannot be read: %s", weight->name,
                  reason ? ipusim_error_message(reason) : ipusim_status_name(status));
        free(values);
    }
    ipusim_release(reason);
    buffer_free(&name);
    return status ? NULL : values;
}

static const struct onnx_array *find_weight(const ipusim_training *training, const char *name,
                                            struct error *error) {
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < training->weights.count; i++) {
        if (strcmp(training->weights.items[i]->name, name) == 0)
            return training->weights.items[i];
        suggestion_offer(&suggestion, training->weights.items[i]->name);
    }
    (void)fail_argument(error, "the session trains no weight '%s'%s", name,
                        suggestion_hint(&suggestion));
    return NULL;
}

ipusim_status ipusim_training_read_weight(const ipusim_training *training, const char *name,
                                          float *values, uint64_t count, ipusim_error **error) {
    struct error failure = {0};
    bool ok = handle_check(training, &training_type, &failure) &&
              require_pointer(name, "the name", &failure) &&
              require_pointer(values, "the place for the values", &failure);
    const struct onnx_array *weight = ok ? find_weight(training, name, &failure) : NULL;
    float *copies = NULL;
    if (weight && count != array_elements(&weight->type))
        (void)fail_argument(&failure, "the weight '%s' has %" PRIu64 " elements, not %" PRIu64,
                            name, array_elements(&weight->type), count);
    else if (weight && (copies = read_copies(training, weight, &failure)))
        memcpy(values, copies, count * sizeof *values);
    free(copies);
    return error_publish(&failure, error);
}

/* Gives the replacement data of its own, in the model's type, also if it fails. */
static bool read_trained(const ipusim_training *training, const struct onnx_array *weight,
                         struct onnx_array *replacement, struct error *error) {
    float *values = read_copies(training, weight, error);
    void *data = malloc(npy_bytes(&weight->type) + 1);
    *replacement = (struct onnx_array){weight->name, weight->type, data};
    bool ok = values && (data || fail_memory(error));
    for (uint64_t i = 0, count = array_elements(&weight->type); ok && i < count; i++) {
        array_store(weight->type.dtype, data, i, values[i]);
        /* A mask may have been infinite from the start. */
        ok = isfinite(array_element(weight->type.dtype, data, i)) ||
             values[i] == array_element(weight->type.dtype, weight->data, i);
        if (!ok) {
            error_set(error, IPUSIM_PROGRAM_FAILED,
                      "training has diverged: the weight '%s' is no longer finite; try a lower "
                      "learning rate",
                      weight->name);
            error->class_name = "training_diverged";
        }
    }
    free(values);
    return ok;
}

static bool write_model(const ipusim_training *training, struct buffer *bytes,
                        struct error *error) {
    if (!handle_check(training, &training_type, error))
        return false;
    size_t count = training->weights.count;
    struct onnx_array *replacements = calloc(count, sizeof *replacements);
    if (!replacements)
        return fail_memory(error);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_trained(training, training->weights.items[i], &replacements[i], error);
    ok = ok && onnx_model_write(training->model, replacements, count, bytes, error);
    for (size_t i = 0; i < count; i++)
        free((void *)replacements[i].data);
    free(replacements);
    return ok;
}

ipusim_status ipusim_training_model(const ipusim_training *training, ipusim_model **model,
                                    ipusim_error **error) {
    struct error failure = {0};
    struct buffer bytes = {0};
    if (!require_pointer(model, "the pointer that should receive the model", &failure))
        return error_publish(&failure, error);
    *model = NULL;
    ipusim_status status = write_model(training, &bytes, &failure)
                               ? ipusim_model_from_bytes(bytes.data, bytes.size, model, error)
                               : error_publish(&failure, error);
    buffer_free(&bytes);
    return status;
}

ipusim_status ipusim_training_save(const ipusim_training *training, const char *path,
                                   ipusim_error **error) {
    struct error failure = {0};
    struct buffer bytes = {0};
    if (require_pointer(path, "the path", &failure) && write_model(training, &bytes, &failure))
        file_write(path, bytes.data, bytes.size, &failure);
    buffer_free(&bytes);
    return error_publish(&failure, error);
}
