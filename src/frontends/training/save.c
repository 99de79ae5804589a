/* Reads a session's weights off the device, and puts them back into its model. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/frontends/training/session.h"
#include "src/support/suggest.h"

/* Every replica's copy, which are all the same; null on failure. The caller frees them. */
static float *read_copies(const ipusim_training *training, const struct onnx_array *weight,
                          struct error *error) {
    uint64_t bytes = training->replicas * array_elements(&weight->type) * sizeof(float);
    struct buffer name = {0};
    buffer_printf(&name, HOST_WEIGHT_PREFIX "%s", weight->name);
    float *values = name.failed ? NULL : malloc(bytes + sizeof *values);
    struct error reason = {0};
    bool ok = values ? engine_read_tensor(training->engine, name.data, values, bytes, &reason)
                     : fail_memory(&reason);
    if (!ok) {
        error_prefix(&reason, "the weight '%s' cannot be read: ", weight->name);
        error_move(error, &reason);
        free(values);
    }
    buffer_free(&name);
    return ok ? values : NULL;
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

bool training_read_weight(const ipusim_training *training, const char *name, float *values,
                          uint64_t count, struct error *error) {
    const struct onnx_array *weight = find_weight(training, name, error);
    if (!weight)
        return false;
    if (count != array_elements(&weight->type))
        return fail_argument(error, "the weight '%s' has %" PRIu64 " elements, not %" PRIu64, name,
                             array_elements(&weight->type), count);
    float *copies = read_copies(training, weight, error);
    if (!copies)
        return false;
    memcpy(values, copies, count * sizeof *values);
    free(copies);
    return true;
}

/* Gives the replacement data of its own, in the model's type, also if it fails. */
static bool read_trained(const ipusim_training *training, const struct onnx_array *weight,
                         struct onnx_array *replacement, struct error *error) {
    float *values = read_copies(training, weight, error);
    void *data = malloc(npy_bytes(&weight->type) + 1);
    *replacement = (struct onnx_array){weight->name, weight->type, .data = data};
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

bool training_write_model(const ipusim_training *training, struct buffer *bytes,
                          struct error *error) {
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
