/* Losses, made of built-in operations, from which their gradients follow. */
#include "src/frontends/training/backward.h"
#include "src/frontends/training/training.h"
#include "src/ops/reduce.h"

static bool has_shape(const struct tensor *tensor, unsigned rank, const uint64_t *shape) {
    return tensor->rank == rank && memcmp(tensor->shape, shape, rank * sizeof *shape) == 0;
}

/* Targets are not broadcast: [N] against [N, 1] is always a mistake. */
static bool check_targets(ipusim_loss loss, const struct tensor *prediction,
                          const struct tensor *targets) {
    struct graph *graph = prediction->graph;
    bool takes_labels = loss == IPUSIM_LOSS_CROSS_ENTROPY;
    if (!takes_labels && loss != IPUSIM_LOSS_MEAN_SQUARED)
        return graph_fail(graph, "unknown_operator", "%d is not a loss", loss);
    if (!type_is_floating(prediction->type) || !prediction->elements ||
        prediction->rank < takes_labels)
        return graph_fail(graph, "type_error", "there is no such loss of '%s', which is %s%s",
                          tensor_name(prediction), type_name(prediction->type),
                          graph_shape_text(prediction));
    bool are_labels = takes_labels && !type_is_floating(targets->type);
    struct shape wanted = shape_of(prediction, prediction->rank - are_labels);
    return has_shape(targets, wanted.rank, wanted.sizes) ||
           graph_fail(graph, "shape_error",
                      "a prediction of shape %s needs %s of shape %s, but the targets are %s%s",
                      graph_shape_text(prediction), are_labels ? "labels" : "values",
                      shape_text(graph, &wanted), type_name(targets->type),
                      graph_shape_text(targets));
}

static const struct tensor *cross_entropy(struct program *steps, const struct tensor *logits,
                                          const struct tensor *targets) {
    struct graph *graph = logits->graph;
    unsigned last = logits->rank - 1;
    struct shape column = shape_of(logits, logits->rank);
    column.sizes[last] = 1;
    if (logits->type != IPUSIM_FLOAT)
        logits = op_cast(steps, logits, IPUSIM_FLOAT, NULL);
    const struct tensor *logs = op_softmax(steps, logits, last, true, NULL);
    if (!logs)
        return NULL;
    /* The selections keep a masked class, whose logarithm is -inf, out of the sum. */
    const struct expr *term =
        type_is_floating(targets->type)
            ? TENSOR_FORMULA(graph, "-select(a == -inf, select(b == 0, 0, a), a) * float32(b)",
                             logs, targets)
            : TENSOR_FORMULA(graph, "select(int32(b) == c, -a, 0)", logs,
                             tensor_reshape(targets, column.rank, column.sizes),
                             positions_along(logs, last));
    return op_reduce(steps, IPUSIM_REDUCE_SUM, op_evaluate(steps, term, "pick"), 1U << last, false,
                     NULL);
}

const struct tensor *op_loss_terms(struct program *program, ipusim_loss loss,
                                   const struct tensor *prediction, const struct tensor *targets,
                                   const char *name) {
    if (!tensor_ok(prediction) || !targets || !check_targets(loss, prediction, targets))
        return NULL;
    struct graph *graph = prediction->graph;
    struct program *steps = graph_add_program(graph);
    const struct tensor *terms =
        loss == IPUSIM_LOSS_CROSS_ENTROPY
            ? cross_entropy(steps, prediction, targets)
            : op_evaluate(
                  steps,
                  TENSOR_FORMULA(graph, "square(float32(a) - float32(b))", prediction, targets),
                  "square");
    return operation_finish(program, steps, name, terms);
}

const struct tensor *op_loss(struct program *program, ipusim_loss loss,
                             const struct tensor *prediction, const struct tensor *targets,
                             const char *name) {
    struct program *steps = prediction ? graph_add_program(prediction->graph) : NULL;
    const struct tensor *terms = op_loss_terms(steps, loss, prediction, targets, NULL);
    if (!terms)
        return NULL;
    return operation_finish(
        program, steps, name ? name : "loss",
        op_reduce(steps, IPUSIM_REDUCE_MEAN, terms, (1U << terms->rank) - 1, false, NULL));
}
