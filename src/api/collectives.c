/* The operations across replicas of include/ipusim/pod.h. */
#include "src/ops/collectives/collectives.h"
#include "ipusim/pod.h"
#include "src/api/graph.h"

ipusim_status ipusim_op_all_reduce(ipusim_program *program, ipusim_operator op,
                                   const ipusim_tensor *x, const char *name, ipusim_tensor **result,
                                   ipusim_error **error) {
    struct graph_call call = {0};
    struct program *steps = call_program(&call, program);
    call_give_tensor(&call, op_all_reduce(steps, op, call_tensor(&call, x), name), result);
    return call_end(&call, error);
}

ipusim_status ipusim_op_reduce_scatter(ipusim_program *program, ipusim_operator op,
                                       const ipusim_tensor *x, const char *name,
                                       ipusim_tensor **result, ipusim_error **error) {
    struct graph_call call = {0};
    struct program *steps = call_program(&call, program);
    call_give_tensor(&call, op_reduce_scatter(steps, op, call_tensor(&call, x), name), result);
    return call_end(&call, error);
}

ipusim_status ipusim_op_all_gather(ipusim_program *program, const ipusim_tensor *x,
                                   const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct graph_call call = {0};
    struct program *steps = call_program(&call, program);
    call_give_tensor(&call, op_all_gather(steps, call_tensor(&call, x), name), result);
    return call_end(&call, error);
}

ipusim_status ipusim_op_broadcast(ipusim_program *program, const ipusim_tensor *x, uint32_t root,
                                  const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct graph_call call = {0};
    struct program *steps = call_program(&call, program);
    call_give_tensor(&call, op_broadcast(steps, call_tensor(&call, x), root, name), result);
    return call_end(&call, error);
}
