/* The part of include/ipusim/training.h that builds graphs. */
#include "src/api/graph.h"

#include "src/frontends/training/training.h"

static const struct tensor **call_tensors(struct graph_call *call, ipusim_tensor *const *handles,
                                          uint32_t count, const char *what) {
    if (!call_ok(call) || (count && !call_require(call, handles, what)))
        return NULL;
    const struct tensor **tensors = graph_allocate(call->graph, (size_t)count + 1, sizeof *tensors);
    for (uint32_t i = 0; tensors && i < count && call_ok(call); i++)
        tensors[i] = call_tensor(call, handles[i]);
    return tensors;
}

ipusim_status ipusim_op_gradients(ipusim_program *program, const ipusim_tensor *loss,
                                  const ipusim_tensor *seed, ipusim_tensor *const *tensors,
                                  uint32_t count, const char *name, ipusim_tensor **gradients,
                                  ipusim_error **error) {
    struct graph_call call = {0};
    for (uint32_t i = 0; gradients && i < count; i++)
        gradients[i] = NULL;
    struct program *steps = call_program(&call, program);
    const struct tensor *result = call_tensor(&call, loss);
    const struct tensor *start = seed ? call_tensor(&call, seed) : NULL;
    const struct tensor **wanted = call_tensors(&call, tensors, count, "the list of tensors");
    const struct tensor **found =
        wanted ? graph_allocate(call.graph, (size_t)count + 1, sizeof *found) : NULL;
    if (found && call_require(&call, gradients, "the place for the gradients") && call_ok(&call) &&
        op_gradients(steps, result, start, wanted, count, name, found))
        for (uint32_t i = 0; i < count; i++)
            call_give_tensor(&call, found[i], &gradients[i]);
    for (uint32_t i = 0; gradients && i < count && !call_ok(&call); i++) {
        ipusim_release(gradients[i]);
        gradients[i] = NULL;
    }
    return call_end(&call, error);
}

static bool clear_result(struct graph_call *call, ipusim_tensor **result) {
    if (result)
        *result = NULL;
    return call_require(call, result, "the place for the result") && call_ok(call);
}

ipusim_status ipusim_op_stop_gradient(ipusim_program *program, const ipusim_tensor *x,
                                      const char *name, ipusim_tensor **result,
                                      ipusim_error **error) {
    struct graph_call call = {0};
    struct program *steps = call_program(&call, program);
    const struct tensor *operand = call_tensor(&call, x);
    if (clear_result(&call, result))
        call_give_tensor(&call, op_stop_gradient(steps, operand, name), result);
    return call_end(&call, error);
}

ipusim_status ipusim_op_loss(ipusim_program *program, ipusim_loss loss,
                             const ipusim_tensor *prediction, const ipusim_tensor *targets,
                             const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct graph_call call = {0};
    struct program *steps = call_program(&call, program);
    const struct tensor *ours = call_tensor(&call, prediction);
    const struct tensor *wanted = call_tensor(&call, targets);
    if (clear_result(&call, result))
        call_give_tensor(&call, op_loss(steps, loss, ours, wanted, name), result);
    return call_end(&call, error);
}

ipusim_status ipusim_op_optimise(ipusim_program *program, const ipusim_optimiser_options *options,
                                 const ipusim_tensor *learning_rate, ipusim_tensor *const *weights,
                                 ipusim_tensor *const *gradients, uint32_t count, const char *name,
                                 ipusim_error **error) {
    struct graph_call call = {0};
    ipusim_optimiser_options chosen;
    struct program *steps = call_program(&call, program);
    const struct tensor *rate = learning_rate ? call_tensor(&call, learning_rate) : NULL;
    const struct tensor **variables = call_tensors(&call, weights, count, "the list of weights");
    const struct tensor **slopes = call_tensors(&call, gradients, count, "the list of gradients");
    if (call_ok(&call) && optimiser_read(&chosen, options, &call.error))
        op_optimise(steps, &chosen, rate, variables, slopes, count, name);
    return call_end(&call, error);
}
