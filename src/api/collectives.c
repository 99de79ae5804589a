/* The operations across replicas of include/ipusim/pod.h. */
#include "src/ops/collectives/collectives.h"
#include "ipusim/pod.h"
#include "src/api/graph.h"

ipusim_status ipusim_op_all_reduce(ipusim_program *program, ipusim_operator op,
                                   const ipusim_tensor *x, const char *name, ipusim_tensor **result,
                                   ipusim_error **error) {
    struct graph_request request = {0};
    struct program *steps = request_program(&request, program);
    request_give_tensor(&request, op_all_reduce(steps, op, request_tensor(&request, x), name),
                        result);
    return request_end(&request, error);
}

ipusim_status ipusim_op_reduce_scatter(ipusim_program *program, ipusim_operator op,
                                       const ipusim_tensor *x, const char *name,
                                       ipusim_tensor **result, ipusim_error **error) {
    struct graph_request request = {0};
    struct program *steps = request_program(&request, program);
    request_give_tensor(&request, op_reduce_scatter(steps, op, request_tensor(&request, x), name),
                        result);
    return request_end(&request, error);
}

ipusim_status ipusim_op_all_gather(ipusim_program *program, const ipusim_tensor *x,
                                   const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct graph_request request = {0};
    struct program *steps = request_program(&request, program);
    request_give_tensor(&request, op_all_gather(steps, request_tensor(&request, x), name), result);
    return request_end(&request, error);
}

ipusim_status ipusim_op_broadcast(ipusim_program *program, const ipusim_tensor *x, uint32_t root,
                                  const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct graph_request request = {0};
    struct program *steps = request_program(&request, program);
    request_give_tensor(&request, op_broadcast(steps, request_tensor(&request, x), root, name),
                        result);
    return request_end(&request, error);
}
