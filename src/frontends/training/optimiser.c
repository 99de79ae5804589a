/* SGD, Adam and LAMB. Their state is float, lies on the tiles of its weight and starts as zeros. */
#include <float.h>

#include "src/frontends/training/backward.h"
#include "src/frontends/training/training.h"
#include "src/ops/collectives/collectives.h"
#include "src/support/handle.h"

bool optimiser_read(ipusim_optimiser_options *ours, const ipusim_optimiser_options *theirs,
                    struct error *error) {
    if (!options_copy(ours, sizeof *ours, theirs, error))
        return false;
    if (ours->optimiser < IPUSIM_OPTIMISER_SGD || ours->optimiser > IPUSIM_OPTIMISER_LAMB)
        return fail_argument(error, "%d is not an optimiser", ours->optimiser);
    bool is_sgd = ours->optimiser == IPUSIM_OPTIMISER_SGD;
    const struct {
        const char *name;
        double *value, usual;
        bool is_fraction, applies;
    } fields[] = {{"the learning rate", &ours->learning_rate, is_sgd ? 0.01 : 0.001, false, true},
                  {"momentum", &ours->momentum, 0, true, is_sgd},
                  {"beta1", &ours->beta1, is_sgd ? 0 : 0.9, true, !is_sgd},
                  {"beta2", &ours->beta2, is_sgd ? 0 : 0.999, true, !is_sgd},
                  {"epsilon", &ours->epsilon, is_sgd ? 0 : 1e-8, false, !is_sgd},
                  {"the weight decay", &ours->weight_decay, 0, false, true},
                  {"the loss scale", &ours->loss_scale, 1, false, true},
                  {"the most weight norm", &ours->most_weight_norm, 0, false, true}};
    if (ours->most_weight_norm != 0 && ours->optimiser != IPUSIM_OPTIMISER_LAMB)
        return fail_argument(error, "the most weight norm is an option of LAMB alone");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        double value = *fields[i].value;
        if (value != 0 && !fields[i].applies)
            return fail_argument(error, "%s is an option of %s", fields[i].name,
                                 is_sgd ? "Adam and LAMB, not of SGD" : "SGD alone");
        if (!(value >= 0 && value < (fields[i].is_fraction ? 1 : FLT_MAX)))
            return fail_argument(error, "%s must be at least 0 and %s", fields[i].name,
                                 fields[i].is_fraction ? "less than 1" : "a finite float");
        *fields[i].value = value != 0 ? value : fields[i].usual;
    }
    return true;
}

struct update {
    struct graph *graph;
    struct program *steps;
    const ipusim_optimiser_options *options;
    const struct expr *rate;
    const struct tensor *corrections[2]; /* 1 / (1 - beta^t), for both betas */
};

static const struct expr *times(const struct expr *x, double factor) {
    return factor == 1 ? x : expr_scalar(IPUSIM_OP_MUL, x, factor);
}

static const struct expr *as_float(const struct tensor *x) {
    return expr_cast(expr_tensor(x), IPUSIM_FLOAT);
}

/* A new state variable, which each step makes decay * itself + term. */
static const struct tensor *accumulate(struct update *update, const struct tensor *like,
                                       double decay, const struct expr *term, const char *name) {
    const struct tensor *state = tensor_clone(
        like, IPUSIM_FLOAT, graph_format(update->graph, "%s of %s", name, tensor_name(like)));
    op_assign(update->steps, expr_binary(IPUSIM_OP_ADD, times(expr_tensor(state), decay), term),
              state, name);
    return state;
}

static const struct expr *with_decay(const struct update *update, const struct expr *direction,
                                     const struct tensor *weight) {
    double decay = update->options->weight_decay;
    return decay == 0 ? direction
                      : expr_binary(IPUSIM_OP_ADD, direction, times(as_float(weight), decay));
}

static const struct expr *sgd_direction(struct update *update, const struct tensor *weight,
                                        const struct expr *gradient) {
    double momentum = update->options->momentum;
    gradient = with_decay(update, gradient, weight);
    return momentum == 0 ? gradient
                         : expr_tensor(accumulate(update, weight, momentum, gradient, "velocity"));
}

/* The running mean of a constant 1 is 1 - beta^t, with no step count and no cancellation. */
static void advance_corrections(struct update *update) {
    const struct tensor *place = graph_add_variable(update->graph, IPUSIM_FLOAT, 0, NULL, "steps");
    double betas[] = {update->options->beta1, update->options->beta2};
    tensor_map(place, 0);
    for (size_t i = 0; place && i < COUNT_OF(betas); i++) {
        const struct expr *term = expr_constant(update->graph, 1 - betas[i]);
        const struct tensor *mean = accumulate(update, place, betas[i], term, "correction");
        update->corrections[i] = op_unary(update->steps, IPUSIM_OP_RECIPROCAL, mean, NULL);
    }
}

static const struct expr *adam_direction(struct update *update, const struct tensor *weight,
                                         const struct expr *gradient) {
    const ipusim_optimiser_options *options = update->options;
    const struct expr *square = expr_unary(IPUSIM_OP_SQUARE, gradient);
    const struct tensor *mean =
        accumulate(update, weight, options->beta1, times(gradient, 1 - options->beta1), "mean");
    const struct tensor *variance =
        accumulate(update, weight, options->beta2, times(square, 1 - options->beta2), "variance");
    const struct expr *deviation =
        TENSOR_FORMULA(update->graph, "sqrt(a * b)", variance, update->corrections[1]);
    const struct expr *direction = expr_binary(
        IPUSIM_OP_DIV, TENSOR_FORMULA(update->graph, "a * b", mean, update->corrections[0]),
        expr_scalar(IPUSIM_OP_ADD, deviation, options->epsilon));
    return with_decay(update, direction, weight);
}

static const struct tensor *squared_norm(struct update *update, const struct tensor *x) {
    if (x && x->type != IPUSIM_FLOAT)
        x = op_cast(update->steps, x, IPUSIM_FLOAT, NULL);
    x = tensor_flatten(x);
    return op_distance(update->steps, IPUSIM_METRIC_DOT, x, x, "norm");
}

static const struct expr *lamb_direction(struct update *update, const struct tensor *weight,
                                         const struct expr *gradient) {
    const struct tensor *direction =
        op_evaluate(update->steps, adam_direction(update, weight, gradient), "direction");
    const struct tensor *of_weight = squared_norm(update, weight);
    const struct tensor *of_direction = squared_norm(update, direction);
    double most = update->options->most_weight_norm;
    if (most != 0)
        of_weight = op_evaluate(
            update->steps, expr_scalar(IPUSIM_OP_MIN, as_float(of_weight), most * most), "limit");
    const struct expr *trust = TENSOR_FORMULA(
        update->graph, "select(min(a, b) > 0, sqrt(a) / sqrt(b), 1)", of_weight, of_direction);
    return TENSOR_FORMULA(update->graph, "a * b", direction,
                          op_evaluate(update->steps, trust, "trust"));
}

static void update_weight(struct update *update, const struct tensor *weight,
                          const struct tensor *gradient) {
    const ipusim_optimiser_options *options = update->options;
    const struct expr *direction =
        times(as_float(gradient), 1 / (options->loss_scale * graph_replicas(update->graph)));
    if (options->optimiser == IPUSIM_OPTIMISER_SGD)
        direction = sgd_direction(update, weight, direction);
    else if (options->optimiser == IPUSIM_OPTIMISER_ADAM)
        direction = adam_direction(update, weight, direction);
    else
        direction = lamb_direction(update, weight, direction);
    const struct expr *change = expr_binary(IPUSIM_OP_MUL, direction, update->rate);
    const struct expr *next = expr_binary(IPUSIM_OP_SUB, as_float(weight), change);
    op_assign(update->steps, expr_cast(next, weight->type), weight, "step");
}

/* All gradients travel as one tensor, since a collective's cost is mostly latency. */
static const struct tensor *sum_over_replicas(struct update *update,
                                              const struct tensor *const *gradients, size_t count) {
    const struct tensor **parts = graph_allocate(update->graph, count, sizeof *parts);
    for (size_t i = 0; parts && i < count; i++)
        parts[i] = tensor_flatten(gradients[i]->type == IPUSIM_FLOAT
                                      ? gradients[i]
                                      : op_cast(update->steps, gradients[i], IPUSIM_FLOAT, NULL));
    return op_all_reduce(update->steps, IPUSIM_OP_ADD, tensor_concat(parts, count, 0), NULL);
}

static bool check_pair(const struct tensor *weight, const struct tensor *gradient) {
    if (!operand_prepare(weight) || !gradient)
        return false;
    if (!type_is_floating(weight->type) || !tensor_is_writable(weight))
        return graph_fail(weight->graph, "type_error",
                          "'%s' cannot be trained: it is not a variable of float or half",
                          tensor_name(weight));
    bool agrees = type_is_floating(gradient->type) && gradient->rank == weight->rank &&
                  memcmp(gradient->shape, weight->shape, weight->rank * sizeof *weight->shape) == 0;
    return agrees || graph_fail(weight->graph, "shape_error",
                                "the weight '%s' has the shape %s, but its gradient is %s%s",
                                tensor_name(weight), graph_shape_text(weight),
                                type_name(gradient->type), graph_shape_text(gradient));
}

static bool check_operands(struct graph *graph, const struct tensor *rate,
                           const struct tensor *const *weights,
                           const struct tensor *const *gradients, size_t count) {
    const struct tensor **flat = graph_allocate(graph, count + 1, sizeof *flat);
    if (rate && (rate->elements != 1 || !type_is_floating(rate->type)))
        return graph_fail(graph, "type_error", "the learning rate must be one float, not %s%s",
                          type_name(rate->type), graph_shape_text(rate));
    for (size_t i = 0; flat && i < count; i++)
        if (!check_pair(weights[i], gradients[i]))
            return false;
    for (ipusim_type type = IPUSIM_FLOAT; flat && type <= IPUSIM_HALF; type++) {
        size_t alike = 0;
        for (size_t i = 0; i < count; i++)
            if (weights[i]->type == type)
                flat[alike++] = tensor_flatten(weights[i]);
        if (alike && !tensor_is_writable(tensor_concat(flat, alike, 0)))
            graph_fail(graph, "graph_connection_error", "two of the weights share elements");
    }
    return graph_ok(graph);
}

bool op_optimise(struct program *program, const ipusim_optimiser_options *options,
                 const struct tensor *rate, const struct tensor *const *weights,
                 const struct tensor *const *gradients, size_t count, const char *name) {
    if (!program || !check_operands(program->graph, rate, weights, gradients, count))
        return false;
    struct graph *graph = program->graph;
    struct program *all_steps = graph_add_program(graph);
    struct update update = {graph, all_steps, options,
                            .rate = rate ? as_float(tensor_reshape(rate, 0, NULL))
                                         : expr_constant(graph, options->learning_rate)};
    const struct tensor *sums =
        graph_replicas(graph) > 1 ? sum_over_replicas(&update, gradients, count) : NULL;
    if (options->optimiser != IPUSIM_OPTIMISER_SGD)
        advance_corrections(&update);
    uint64_t start = 0;
    for (size_t i = 0; i < count && graph_ok(graph); start += weights[i++]->elements) {
        const struct tensor *weight = weights[i], *gradient = gradients[i];
        if (sums)
            gradient = tensor_reshape(tensor_slice(sums, 0, start, start + weight->elements),
                                      weight->rank, weight->shape);
        update.steps = graph_add_program(graph);
        update_weight(&update, weight, gradient);
        program_sequence(all_steps, update.steps, tensor_name(weight));
    }
    program_sequence(program, all_steps, name ? name : "update");
    return graph_ok(graph);
}
