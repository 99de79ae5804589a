/* Creates a training session, and runs its steps. */
#include "src/frontends/training/session.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/engine/engine.h"

static void destroy_training(struct handle *handle) {
    ipusim_training *training = (ipusim_training *)handle;
    ipusim_release(training->checked);
    ipusim_release(training->engine);
    ipusim_release(training->executable);
    ipusim_release(training->model);
    for (size_t i = 0; i < training->feeds.count; i++)
        input_rule_free(&training->feeds.items[i].rule);
    free(training->feeds.items);
    free(training->weights.items);
    free(training->constants.items);
}

const struct handle_type training_type = {"training session", destroy_training};

static bool create(ipusim_training *training, const ipusim_model *model, ipusim_device *device,
                   const ipusim_samples *samples, const ipusim_training_options *options,
                   struct error *error) {
    if (!handle_check(model, &model_type, error) || !device_check_handle(device, error))
        return false;
    if (options->flags & ~(uint32_t)IPUSIM_LOAD_HALF)
        return fail_argument(error, "the training options have unknown flags: 0x%x",
                             options->flags);
    training->model = handle_retain(model);
    training->loss = options->loss;
    training->replicas = options->replicas ? options->replicas : 1;
    return onnx_check(model, error) && choose_weights(training, options, error) &&
           training_compile(training, device_target(device), samples, options, error) &&
           engine_create(handle_retain(training->executable), &training->engine, error);
}

ipusim_status ipusim_training_create(const ipusim_model *model, ipusim_device *device,
                                     const ipusim_samples *samples,
                                     const ipusim_training_options *options,
                                     ipusim_training **training, ipusim_error **error) {
    struct error failure = {0};
    ipusim_training_options chosen;
    if (!require_pointer(training, "the pointer that should receive the session", &failure))
        return error_publish(&failure, error);
    *training = NULL;
    ipusim_training *made = handle_create(&training_type, sizeof *made);
    bool ok = (made || fail_memory(&failure)) &&
              options_copy(&chosen, sizeof chosen, options, &failure) &&
              create(made, model, device, samples, &chosen, &failure);
    ipusim_status status = ok ? ipusim_engine_load(made->engine, device, chosen.engine, error)
                              : error_publish(&failure, error);
    if (status)
        ipusim_release(made);
    else
        *training = made;
    return status;
}

ipusim_status ipusim_training_query(const ipusim_training *training, const char *name,
                                    uint64_t *value, ipusim_error **error) {
    struct error failure = {0};
    if (!handle_check(training, &training_type, &failure))
        return error_publish(&failure, error);
    uint64_t parameters = 0;
    for (size_t i = 0; i < training->weights.count; i++)
        parameters += array_elements(&training->weights.items[i]->type);
    const struct fact facts[] = {
        {"batch", training->batch},           {"replicas", training->replicas},
        {"weights", training->weights.count}, {"constants", training->constants.count},
        {"parameters", parameters},           {"steps", training->steps}};
    find_fact(facts, COUNT_OF(facts), name, value, &failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_training_engine(const ipusim_training *training, ipusim_engine **engine,
                                     ipusim_error **error) {
    struct error failure = {0};
    if (require_pointer(engine, "the pointer that should receive the engine", &failure))
        *engine = handle_check(training, &training_type, &failure) ? handle_retain(training->engine)
                                                                   : NULL;
    return error_publish(&failure, error);
}

static ipusim_status no_memory(ipusim_error **error) {
    struct error failure = {0};
    (void)fail_memory(&failure);
    return error_publish(&failure, error);
}

ipusim_status ipusim_training_set_learning_rate(ipusim_training *training, double rate,
                                                ipusim_error **error) {
    struct error failure = {0};
    if (!handle_check(training, &training_type, &failure) ||
        !((rate >= 0 && rate < FLT_MAX) ||
          fail_argument(&failure, "the learning rate must be at least 0 and a finite float")))
        return error_publish(&failure, error);
    float *rates = malloc(training->replicas * sizeof *rates);
    if (!rates)
        return no_memory(error);
    for (uint64_t i = 0; i < training->replicas; i++)
        rates[i] = (float)rate;
    ipusim_status status = ipusim_engine_write_tensor(training->engine, HOST_RATE, rates,
                                                      training->replicas * sizeof *rates, error);
    free(rates);
    return status;
}

/* The samples of a batch: those listed, or else consecutive ones that wrap round at the end. */
struct batch {
    const ipusim_samples *samples;
    uint64_t sample_count, first;
    const uint64_t *rows;
};

static ipusim_status write_feed(const ipusim_training *training, const struct feed *feed,
                                const struct batch *batch, ipusim_error **error) {
    const struct npy_array *array = samples_find(batch->samples, feed->name);
    ipusim_type given = array->type.dtype;
    uint64_t each = array_elements(&array->type) / batch->sample_count;
    uint64_t bytes = each * type_size(feed->tile_dtype);
    char *data = malloc(training->batch * bytes + 1);
    if (!data)
        return no_memory(error);
    for (uint64_t i = 0; i < training->batch && each; i++) {
        uint64_t row = batch->rows ? batch->rows[i] : (batch->first + i) % batch->sample_count;
        if (given == feed->tile_dtype)
            memcpy(data + i * bytes, array->data.data + row * bytes, bytes);
        for (uint64_t k = 0; given != feed->tile_dtype && k < each; k++)
            array_store(feed->tile_dtype, data, i * each + k,
                        array_element(given, array->data.data, row * each + k));
    }
    ipusim_status status = ipusim_engine_write_tensor(training->engine, feed->host_name, data,
                                                      training->batch * bytes, error);
    free(data);
    return status;
}

static ipusim_status run_batch(const ipusim_training *training, uint32_t program,
                               const struct batch *batch, ipusim_error **error) {
    ipusim_status status = IPUSIM_OK;
    for (size_t i = 0; !status && i < training->feeds.count; i++)
        status = write_feed(training, &training->feeds.items[i], batch, error);
    return status ? status : ipusim_engine_run(training->engine, program, error);
}

/* Adds the first `wanted` of a host tensor's `count` floats to the sum. */
static ipusim_status add_results(const ipusim_training *training, const char *name, uint64_t count,
                                 uint64_t wanted, double *sum, ipusim_error **error) {
    float *values = calloc(count, sizeof *values);
    if (!values)
        return no_memory(error);
    ipusim_status status =
        ipusim_engine_read_tensor(training->engine, name, values, count * sizeof *values, error);
    for (uint64_t i = 0; i < wanted; i++)
        *sum += values[i];
    free(values);
    return status;
}

static bool check_rows(const ipusim_training *training, const struct batch *batch, uint64_t count,
                       struct error *error) {
    if (count != training->batch)
        return fail_argument(error, "a batch has %" PRIu64 " samples, not %" PRIu64,
                             training->batch, count);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t row = batch->rows ? batch->rows[i] : i;
        if (row >= batch->sample_count)
            return fail_argument(error,
                                 "the batch takes sample %" PRIu64 ", but there are only %" PRIu64,
                                 row, batch->sample_count);
    }
    return true;
}

ipusim_status ipusim_training_step(ipusim_training *training, const ipusim_samples *samples,
                                   const uint64_t *rows, uint64_t count, double *loss,
                                   ipusim_error **error) {
    struct error failure = {0};
    struct batch batch = {samples, .rows = rows};
    if (!handle_check(training, &training_type, &failure) ||
        !training_check_samples(training, samples, &batch.sample_count, &failure) ||
        !check_rows(training, &batch, count, &failure))
        return error_publish(&failure, error);
    ipusim_status status = run_batch(training, PROGRAM_STEP, &batch, error);
    training->steps += !status;
    if (status || !loss)
        return status;
    *loss = 0;
    status = add_results(training, HOST_LOSS, training->replicas, training->replicas, loss, error);
    *loss /= (double)training->replicas;
    return status;
}

ipusim_status ipusim_training_evaluate(ipusim_training *training, const ipusim_samples *samples,
                                       double *loss, double *accuracy, ipusim_error **error) {
    struct error failure = {0};
    struct batch batch = {.samples = samples};
    if (!handle_check(training, &training_type, &failure) ||
        !training_check_samples(training, samples, &batch.sample_count, &failure))
        return error_publish(&failure, error);
    double losses = 0, accuracies = training->has_labels ? 0 : NAN;
    ipusim_status status = IPUSIM_OK;
    for (; !status && batch.first < batch.sample_count; batch.first += training->batch) {
        uint64_t fresh = min_u64(training->batch, batch.sample_count - batch.first);
        status = run_batch(training, PROGRAM_EVALUATE, &batch, error);
        if (!status)
            status =
                add_results(training, HOST_SAMPLE_LOSSES, training->batch, fresh, &losses, error);
        if (!status && training->has_labels)
            status = add_results(training, HOST_SAMPLE_ACCURACIES, training->batch, fresh,
                                 &accuracies, error);
    }
    if (!status && loss)
        *loss = losses / (double)batch.sample_count;
    if (!status && accuracy)
        *accuracy = accuracies / (double)batch.sample_count;
    return status;
}
