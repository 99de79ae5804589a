/* Which of a model's initializers are trained. */
#include <stdlib.h>

#include "src/frontends/training/session.h"
#include "src/support/suggest.h"

bool is_listed(const char *const *names, const char *name) {
    for (; names && *names; names++)
        if (strcmp(*names, name) == 0)
            return true;
    return false;
}

static bool check_names(const ipusim_model *model, const char *const *names, struct error *error) {
    for (; names && *names; names++) {
        const struct onnx_array *array = onnx_model_initializer(model, *names);
        if (array && can_be_trained(array))
            continue;
        if (array)
            return fail_input(error, "'%s' is no weight: it is not float or half", *names);
        struct suggestion suggestion = {.word = *names};
        for (size_t i = 0; i < model->network.initializers.count; i++)
            suggestion_offer(&suggestion, model->network.initializers.items[i].name);
        return fail_input(error, "the model has no initializer '%s'%s", *names,
                          suggestion_hint(&suggestion));
    }
    return true;
}

static bool add_constant(ipusim_training *training, const char *name, const char *reason) {
    struct untrained *added = ARRAY_PUSH(training->constants);
    if (added)
        *added = (struct untrained){name, reason};
    return added != NULL;
}

static bool add_weight(ipusim_training *training, const struct onnx_array *array) {
    const struct onnx_array **added = ARRAY_PUSH(training->weights);
    if (added)
        *added = array;
    return added != NULL;
}

/* A model such as a * x + b has only weights that could pass for constants. */
static void settle_doubts(const ipusim_model *model, struct verdict *verdicts) {
    for (size_t i = 0; i < model->network.initializers.count; i++)
        if (can_be_trained(&model->network.initializers.items[i]) && !verdicts[i].reason)
            return;
    for (size_t i = 0; i < model->network.initializers.count; i++)
        if (verdicts[i].is_doubtful)
            verdicts[i].reason = NULL;
}

/* Null if it is trained. */
static const char *overrule(const ipusim_training_options *options, const char *name,
                            const char *reason) {
    if (is_listed(options->frozen, name))
        return "frozen";
    if (is_listed(options->unfrozen, name) || is_listed(options->weights, name))
        return NULL;
    return options->weights ? "not among the chosen weights" : reason;
}

bool choose_weights(ipusim_training *training, const ipusim_training_options *options,
                    struct error *error) {
    const ipusim_model *model = training->model;
    if (!check_names(model, options->weights, error) ||
        !check_names(model, options->frozen, error) ||
        !check_names(model, options->unfrozen, error))
        return false;
    struct verdict *verdicts = calloc(model->network.initializers.count + 1, sizeof *verdicts);
    bool ok = verdicts && judge_initializers(model, verdicts);
    if (ok)
        settle_doubts(model, verdicts);
    for (size_t i = 0; ok && i < model->network.initializers.count; i++) {
        const struct onnx_array *array = &model->network.initializers.items[i];
        if (!can_be_trained(array))
            continue;
        const char *reason = overrule(options, array->name, verdicts[i].reason);
        ok = reason ? add_constant(training, array->name, reason) : add_weight(training, array);
    }
    free(verdicts);
    return ok || fail_memory(error);
}

/* How a value leads to the output. */
struct route {
    bool is_open;                    /* a gradient comes back along some path */
    const struct onnx_node *blocker; /* a node without a gradient on some other path, or null */
};

static bool has_gradient(const struct onnx_node *node, const struct onnx_value *output) {
    return type_is_floating(output->dtype) && !(node->op->traits & IS_STEP);
}

static void route_through(const struct onnx_node *node, struct route *routes) {
    const struct onnx_value *values = node->lowering->values;
    for (size_t i = 0; node->op->folding != FOLDING_SOURCE && i < node->output_count; i++) {
        struct route route =
            node->outputs[i] ? routes[node->outputs[i] - values] : (struct route){0};
        if ((route.is_open || route.blocker) && !has_gradient(node, node->outputs[i]))
            route = (struct route){.blocker = node};
        for (size_t k = 0; k < node->input_count; k++) {
            struct route *input = node_reads(node, k) ? &routes[node->inputs[k] - values] : NULL;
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
    for (size_t i = lowering->node_count; i-- > 0;)
        route_through(&lowering->nodes[i], routes);
    for (size_t i = 0; i < training->weights.count; i++) {
        const struct onnx_array **weight = &training->weights.items[i];
        /* The initializers are the first values. */
        struct route route = routes[*weight - training->model->network.initializers.items];
        if (!route.is_open && route.blocker)
            return graph_fail(
                graph, "no_gradient",
                "the node '%s' (%s) has no gradient, and the weight '%s' reaches '%s' "
                "no other way; freeze the weight, or train on an earlier tensor",
                route.blocker->name, route.blocker->op->name, (*weight)->name, output->name);
        if (!route.is_open && are_named)
            return graph_fail(graph, "no_gradient", "'%s' does not depend on the weight '%s'",
                              output->name, (*weight)->name);
        if (route.is_open)
            continue;
        if (!add_constant(training, (*weight)->name, "the output does not depend on it"))
            return fail_memory(graph_error(graph));
        *weight = NULL;
    }
    return true;
}
