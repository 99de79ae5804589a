/* Which of a model's initializers are trained. */
#include <jansson.h>

#include "src/support/suggest.h"
#include "src/training/session.h"

/* From this input on, an operator takes settings or statistics. */
static const struct {
    const char *name;
    size_t first;
} settings[] = {{"BatchNormalization", 3}, {"Clip", 1}, {"Dropout", 1}, {"Pad", 1}, {"Pow", 1}};

/* Gives a set of names; null without memory. */
static json_t *list_settings(const Onnx__GraphProto *graph) {
    json_t *names = json_object();
    for (size_t i = 0; names && i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        for (size_t k = 0; k < COUNT_OF(settings); k++) {
            bool matches = strcmp(text_or_empty(node->op_type), settings[k].name) == 0;
            for (size_t input = settings[k].first; matches && input < node->n_input; input++) {
                if (json_object_set_new_nocheck(names, node->input[input], json_null()) != 0) {
                    json_decref(names);
                    return NULL;
                }
            }
        }
    }
    return names;
}

static bool is_listed(const char *const *names, const char *name) {
    for (; names && *names; names++)
        if (strcmp(*names, name) == 0)
            return true;
    return false;
}

static bool check_names(const ipusim_model *model, const char *const *names, struct error *error) {
    for (; names && *names; names++) {
        const struct onnx_array *array = onnx_model_initializer(model, *names);
        if (array && dtype_is_floating(array->type.dtype))
            continue;
        if (array)
            return fail_input(error, "'%s' is no weight: it is not float or half", *names);
        struct suggestion suggestion = {.word = *names};
        for (size_t i = 0; i < model->initializers.count; i++)
            suggestion_offer(&suggestion, model->initializers.items[i].name);
        return fail_input(error, "the model has no initializer '%s'%s", *names,
                          suggestion_hint(&suggestion));
    }
    return true;
}

bool choose_weights(ipusim_training *training, const ipusim_training_options *options,
                    struct error *error) {
    const ipusim_model *model = training->model;
    if (!check_names(model, options->weights, error) || !check_names(model, options->frozen, error))
        return false;
    json_t *fixed = list_settings(model->proto->graph);
    bool ok = fixed != NULL;
    for (size_t i = 0; ok && i < model->initializers.count; i++) {
        const struct onnx_array *array = &model->initializers.items[i];
        bool is_wanted = options->weights
                             ? is_listed(options->weights, array->name)
                             : array->type.rank && !json_object_get(fixed, array->name);
        if (!is_wanted || !dtype_is_floating(array->type.dtype) ||
            !dtype_is_supported(array->type.dtype) || is_listed(options->frozen, array->name))
            continue;
        const struct onnx_array **slot = ARRAY_PUSH(training->weights);
        if ((ok = slot != NULL))
            *slot = array;
    }
    json_decref(fixed);
    return ok || fail_memory(error);
}

/* How a value leads to the output. */
struct route {
    bool is_open;               /* a gradient comes back along some path */
    const struct call *blocker; /* a node without a gradient on some other path, or null */
};

static bool has_gradient(const struct call *call, const struct onnx_value *output) {
    static const char *const steps[] = {"Ceil", "Floor", "Round", "Sign", NULL};
    return dtype_is_floating(output->dtype) && !is_listed(steps, call->op->name);
}

static void route_through(const struct call *call, struct route *routes) {
    const struct onnx_value *values = call->lowering->values;
    for (size_t i = 0; call->op->folding != FOLDING_SOURCE && i < call->output_count; i++) {
        struct route route =
            call->outputs[i] ? routes[call->outputs[i] - values] : (struct route){0};
        if ((route.is_open || route.blocker) && !has_gradient(call, call->outputs[i]))
            route = (struct route){.blocker = call};
        for (size_t k = 0; k < call->input_count; k++) {
            struct route *input = call->inputs[k] ? &routes[call->inputs[k] - values] : NULL;
            if (input)
                *input = (struct route){input->is_open || route.is_open,
                                        route.blocker ? route.blocker : input->blocker};
        }
    }
}

bool check_weights_reach(ipusim_training *training, struct lowering *lowering,
                         const struct onnx_value *output, bool are_named) {
    struct graph *graph = lowering->graph;
    struct route *routes = graph_allocate(graph, lowering->value_count, sizeof *routes);
    if (!routes)
        return false;
    routes[output - lowering->values].is_open = true;
    for (size_t i = lowering->call_count; i-- > 0;)
        route_through(&lowering->calls[i], routes);
    for (size_t i = 0; i < training->weights.count; i++) {
        const struct onnx_array **weight = &training->weights.items[i];
        /* The initializers are the first values. */
        struct route route = routes[*weight - training->model->initializers.items];
        if (!route.is_open && route.blocker)
            return graph_fail(
                graph, "no_gradient",
                "the node '%s' (%s) has no gradient, and the weight '%s' reaches '%s' "
                "no other way; freeze the weight, or train on an earlier tensor",
                route.blocker->name, route.blocker->op->name, (*weight)->name, output->name);
        if (!route.is_open && are_named)
            return graph_fail(graph, "no_gradient", "'%s' does not depend on the weight '%s'",
                              output->name, (*weight)->name);
        if (!route.is_open)
            *weight = NULL;
    }
    return true;
}
