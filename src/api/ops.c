/* include/ipusim/ops.h, over the builders of ops.h. */
#include "src/api/graph.h"
#include "src/ops/elementwise/expr.h"
#include "src/support/handle.h"

enum { MAX_MAP_OPERANDS = 26 };

struct op_request {
    struct graph_request request;
    struct program *steps;
    const struct tensor *operands[MAX_MAP_OPERANDS];
    ipusim_tensor **result;
};

static bool begin(struct op_request *op, const ipusim_program *program,
                  const ipusim_tensor *const *operands, uint32_t count, ipusim_tensor **result) {
    *op = (struct op_request){.result = result};
    if (result)
        *result = NULL;
    op->steps = request_program(&op->request, program);
    if (count > MAX_MAP_OPERANDS)
        return fail_argument(&op->request.error, "an expression takes at most %d operands, not %u",
                             MAX_MAP_OPERANDS, count);
    if (count && !request_require(&op->request, operands, "the list of operands"))
        return false;
    for (uint32_t i = 0; i < count; i++)
        op->operands[i] = request_tensor(&op->request, operands[i]);
    return request_require(&op->request, result, "the place for the result") &&
           request_ok(&op->request);
}

static ipusim_status end(struct op_request *op, const struct tensor *result, ipusim_error **error) {
    if (result)
        request_give_tensor(&op->request, result, op->result);
    return request_end(&op->request, error);
}

/* Counts an axis of the first operand from its start. */
static bool find_axis(struct op_request *op, int32_t axis, unsigned *found) {
    const struct tensor *x = op->operands[0];
    int64_t from_start = axis < 0 ? (int64_t)axis + x->rank : axis;
    *found = (unsigned)from_start;
    if (from_start >= 0 && from_start < x->rank)
        return true;
    graph_fail(x->graph, "shape_error", "a tensor of shape %s has no axis %d", graph_shape_text(x),
               axis);
    return false;
}

static ipusim_status apply(ipusim_program *program, ipusim_operator which,
                           const ipusim_tensor *const *operands, uint32_t count, const char *name,
                           ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    if (!begin(&op, program, operands, count, result))
        return end(&op, NULL, error);
    const struct expr *nodes[3];
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = expr_tensor(op.operands[i]);
    return end(&op, op_evaluate(op.steps, expr_apply(which, nodes, count), name), error);
}

ipusim_status ipusim_op_unary(ipusim_program *program, ipusim_operator op, const ipusim_tensor *x,
                              const char *name, ipusim_tensor **result, ipusim_error **error) {
    return apply(program, op, &x, 1, name, result, error);
}

ipusim_status ipusim_op_binary(ipusim_program *program, ipusim_operator op, const ipusim_tensor *a,
                               const ipusim_tensor *b, const char *name, ipusim_tensor **result,
                               ipusim_error **error) {
    return apply(program, op, (const ipusim_tensor *[]){a, b}, 2, name, result, error);
}

ipusim_status ipusim_op_ternary(ipusim_program *program, ipusim_operator op, const ipusim_tensor *a,
                                const ipusim_tensor *b, const ipusim_tensor *c, const char *name,
                                ipusim_tensor **result, ipusim_error **error) {
    return apply(program, op, (const ipusim_tensor *[]){a, b, c}, 3, name, result, error);
}

ipusim_status ipusim_op_cast(ipusim_program *program, const ipusim_tensor *x, ipusim_type type,
                             const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    bool ready = begin(&op, program, &x, 1, result);
    return end(&op, ready ? op_cast(op.steps, op.operands[0], type, name) : NULL, error);
}

ipusim_status ipusim_op_map(ipusim_program *program, const char *expression,
                            ipusim_tensor *const *operands, uint32_t count, const char *name,
                            ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    if (!begin(&op, program, (const ipusim_tensor *const *)operands, count, result) ||
        !request_require(&op.request, expression, "the expression"))
        return end(&op, NULL, error);
    const struct expr *expr =
        expr_parse(op.request.graph, expression, strlen(expression), op.operands, count);
    return end(&op, op_evaluate(op.steps, expr, name), error);
}

static bool find_axes(struct op_request *op, const int32_t *axes, uint32_t count, uint32_t *found) {
    *found = axes ? 0 : (1U << op->operands[0]->rank) - 1;
    for (uint32_t i = 0; axes && i < count; i++) {
        unsigned axis;
        if (!find_axis(op, axes[i], &axis))
            return false;
        if (*found >> axis & 1) {
            graph_fail(op->request.graph, "shape_error", "axis %u is listed twice", axis);
            return false;
        }
        *found |= 1U << axis;
    }
    return true;
}

ipusim_status ipusim_op_reduce(ipusim_program *program, ipusim_reduction reduction,
                               const ipusim_tensor *x, const int32_t *axes, uint32_t count,
                               const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    uint32_t found;
    if (!begin(&op, program, &x, 1, result) || !find_axes(&op, axes, count, &found))
        return end(&op, NULL, error);
    return end(&op, op_reduce(op.steps, reduction, op.operands[0], found, false, name), error);
}

static ipusim_status arg_extreme(ipusim_program *program, ipusim_reduction extreme,
                                 const ipusim_tensor *x, int32_t axis, const char *name,
                                 ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    unsigned found;
    if (!begin(&op, program, &x, 1, result) || !find_axis(&op, axis, &found))
        return end(&op, NULL, error);
    return end(&op, op_arg_extreme(op.steps, extreme, op.operands[0], found, false, name), error);
}

ipusim_status ipusim_op_argmax(ipusim_program *program, const ipusim_tensor *x, int32_t axis,
                               const char *name, ipusim_tensor **result, ipusim_error **error) {
    return arg_extreme(program, IPUSIM_REDUCE_MAX, x, axis, name, result, error);
}

ipusim_status ipusim_op_argmin(ipusim_program *program, const ipusim_tensor *x, int32_t axis,
                               const char *name, ipusim_tensor **result, ipusim_error **error) {
    return arg_extreme(program, IPUSIM_REDUCE_MIN, x, axis, name, result, error);
}

static ipusim_status softmax(ipusim_program *program, const ipusim_tensor *x, int32_t axis,
                             bool logarithm, const char *name, ipusim_tensor **result,
                             ipusim_error **error) {
    struct op_request op;
    unsigned found;
    if (!begin(&op, program, &x, 1, result) || !find_axis(&op, axis, &found))
        return end(&op, NULL, error);
    return end(&op, op_softmax(op.steps, op.operands[0], found, logarithm, name), error);
}

ipusim_status ipusim_op_softmax(ipusim_program *program, const ipusim_tensor *x, int32_t axis,
                                const char *name, ipusim_tensor **result, ipusim_error **error) {
    return softmax(program, x, axis, false, name, result, error);
}

ipusim_status ipusim_op_log_softmax(ipusim_program *program, const ipusim_tensor *x, int32_t axis,
                                    const char *name, ipusim_tensor **result,
                                    ipusim_error **error) {
    return softmax(program, x, axis, true, name, result, error);
}

ipusim_status ipusim_op_distance(ipusim_program *program, ipusim_metric metric,
                                 const ipusim_tensor *a, const ipusim_tensor *b, const char *name,
                                 ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    if (!begin(&op, program, (const ipusim_tensor *[]){a, b}, 2, result))
        return end(&op, NULL, error);
    return end(&op, op_distance(op.steps, metric, op.operands[0], op.operands[1], name), error);
}

ipusim_status ipusim_op_gather(ipusim_program *program, const ipusim_tensor *table,
                               const ipusim_tensor *indices, int32_t axis, const char *name,
                               ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    unsigned found;
    if (!begin(&op, program, (const ipusim_tensor *[]){table, indices}, 2, result) ||
        !find_axis(&op, axis, &found))
        return end(&op, NULL, error);
    return end(&op, op_gather(op.steps, op.operands[0], op.operands[1], found, name), error);
}

ipusim_status ipusim_op_matmul(ipusim_program *program, const ipusim_tensor *a,
                               const ipusim_tensor *b, const ipusim_matmul_options *options,
                               const char *name, ipusim_tensor **result, ipusim_error **error) {
    struct op_request op;
    ipusim_matmul_options chosen = {0};
    if (!begin(&op, program, (const ipusim_tensor *[]){a, b}, 2, result) ||
        !options_copy(&chosen, sizeof chosen, options, &op.request.error))
        return end(&op, NULL, error);
    return end(&op, op_matmul(op.steps, op.operands[0], op.operands[1], &chosen, name), error);
}
