/* Samples on the host, and the checks of them against a session. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/engine/device.h"
#include "src/frontends/training/session.h"

/* How far from 1 a row of probabilities may sum. */
static const double SUM_TOLERANCE = 0.01;

static void destroy_samples(struct handle *handle) {
    ipusim_samples *samples = (ipusim_samples *)handle;
    for (size_t i = 0; i < samples->arrays.count; i++) {
        free(samples->arrays.items[i].name);
        npy_free(&samples->arrays.items[i].array);
    }
    free(samples->arrays.items);
}

const struct handle_type samples_type = {"set of samples", destroy_samples};

const struct npy_array *samples_find(const ipusim_samples *samples, const char *name) {
    for (size_t i = 0; i < samples->arrays.count; i++) {
        const char *own = samples->arrays.items[i].name;
        if (own && name ? strcmp(own, name) == 0 : own == name)
            return &samples->arrays.items[i].array;
    }
    return NULL;
}

static bool name_array(const char *name, struct error *error) {
    if (name)
        error_prefix(error, "the input '%s': ", name);
    else
        error_prefix(error, "the targets: ");
    return false;
}

bool samples_write(ipusim_samples *samples, const char *name, struct npy_array *array,
                   struct error *error) {
    if (!array->type.shape.rank || !array->type.shape.sizes[0]) {
        (void)fail_input(error, "there are no samples along the first axis");
        return name_array(name, error);
    }
    struct npy_array *place = (struct npy_array *)samples_find(samples, name);
    if (!place) {
        char *copy = name ? strdup(name) : NULL;
        struct sample_array *added = copy || !name ? ARRAY_PUSH(samples->arrays) : NULL;
        if (!added) {
            free(copy);
            return fail_memory(error);
        }
        added->name = copy;
        place = &added->array;
    }
    npy_free(place);
    *place = *array;
    *array = (struct npy_array){0};
    samples->revision++;
    return true;
}

bool samples_count(const ipusim_samples *samples, uint64_t *count, struct error *error) {
    if (!handle_check(samples, &samples_type, error))
        return false;
    const struct npy_array *targets = samples_find(samples, NULL);
    if (!targets)
        return fail_argument(error, "the samples have no targets");
    *count = targets->type.shape.sizes[0];
    for (size_t i = 0; i < samples->arrays.count; i++) {
        const struct sample_array *input = &samples->arrays.items[i];
        if (input->array.type.shape.sizes[0] != *count)
            return fail_input(
                error, "the input '%s' has %" PRIu64 " samples, but the targets have %" PRIu64,
                input->name, input->array.type.shape.sizes[0], *count);
    }
    return true;
}

/* ---- Checks against a session ---- */

static bool check_type(const struct feed *feed, const struct npy_array *array,
                       struct error *error) {
    if (!array)
        return fail_input(error, "the samples lack it");
    struct npy_type wanted = feed->type;
    wanted.shape.sizes[0] = array->type.shape.sizes[0];
    if (same_array_type(&wanted, &array->type))
        return true;
    struct buffer text = {0};
    npy_describe(&wanted, &text);
    buffer_puts(&text, ", not ");
    npy_describe(&array->type, &text);
    (void)fail_input(error, "the session was compiled for samples such as %s", buffer_text(&text));
    buffer_free(&text);
    return false;
}

static bool check_labels(const struct npy_array *labels, uint64_t classes, struct error *error) {
    uint64_t count = array_elements(&labels->type), each = count / labels->type.shape.sizes[0];
    for (uint64_t i = 0; i < count; i++) {
        int64_t label = array_integer(labels->type.dtype, labels->data.data, i);
        if ((uint64_t)label >= classes)
            return fail_input(error,
                              "sample %" PRIu64 " has the label %" PRId64
                              ", but the model's classes are 0 to %" PRIu64,
                              i / each, label, classes - 1);
    }
    return true;
}

static bool check_probabilities(const struct npy_array *targets, uint64_t classes,
                                struct error *error) {
    uint64_t count = array_elements(&targets->type), each = count / targets->type.shape.sizes[0];
    for (uint64_t row = 0; row < count; row += classes) {
        double sum = 0;
        for (uint64_t i = row; i < row + classes; i++) {
            double share = array_element(targets->type.dtype, targets->data.data, i);
            sum += share >= 0 ? share : NAN;
        }
        if (!(fabs(sum - 1) <= SUM_TOLERANCE))
            return fail_input(error,
                              "those of sample %" PRIu64 " are not probabilities that sum to 1, as "
                              "cross-entropy needs; for a regression choose the mean-squared loss",
                              row / each);
    }
    return true;
}

static bool check_feed(const ipusim_training *training, const struct feed *feed,
                       const struct npy_array *array, struct error *error) {
    if (!check_type(feed, array, error))
        return name_array(feed->name, error);
    if (feed->name)
        return input_rule_check(&feed->rule, array, error);
    return !training->classes ||
           (training->has_labels ? check_labels : check_probabilities)(array, training->classes,
                                                                       error) ||
           name_array(NULL, error);
}

bool training_check_samples(ipusim_training *training, const ipusim_samples *samples,
                            uint64_t *count, struct error *error) {
    if (!samples_count(samples, count, error))
        return false;
    if (samples == training->checked && samples->revision == training->checked_revision)
        return true;
    for (size_t i = 0; i < training->feeds.count; i++) {
        const struct feed *feed = &training->feeds.items[i];
        if (!check_feed(training, feed, samples_find(samples, feed->name), error))
            return false;
    }
    ipusim_samples *former = training->checked;
    training->checked = handle_retain(samples);
    training->checked_revision = samples->revision;
    handle_release(former);
    return true;
}
