#include "src/ops/indexing/gradients.h"

#include "src/ops/common.h"
#include "src/ops/nn/tensors.h"

enum { EXCLUSIVE = 1, REVERSED = 2 };
enum { TABLE, UPDATES, INDICES };

static const struct tensor *record(struct finish finish, struct operation operation) {
    operation.kind = OPERATION_WITH_RULE;
    operation.result = finish.result;
    operation.axis = finish.axis;
    return operation_record(finish.program, finish.steps, finish.name, operation);
}

static const struct tensor *constant_like(const struct tensor *like, double value) {
    struct shape shape = shape_of(like, like->rank);
    return filled(like->graph, like->type, &shape, value);
}

/* Each element is a part of the totals that follow it. */
static const struct tensor *prefix_sum_gradient(struct program *steps,
                                                const struct operation *operation, unsigned operand,
                                                const struct tensor *incoming) {
    (void)operand;
    return op_prefix_sum(steps, incoming, operation->axis, operation->variant & EXCLUSIVE,
                         !(operation->variant & REVERSED), NULL);
}

const struct tensor *finish_prefix_sum(struct finish finish, const struct tensor *x, bool exclusive,
                                       bool reversed) {
    return record(finish, (struct operation){.operands = {x},
                                             .variant = (exclusive ? EXCLUSIVE : 0) |
                                                        (reversed ? REVERSED : 0),
                                             .gradient = prefix_sum_gradient});
}

static const struct tensor *gather_gradient(struct program *steps,
                                            const struct operation *operation, unsigned operand,
                                            const struct tensor *incoming) {
    return op_scatter_elements(steps, IPUSIM_COMBINE_ADD,
                               constant_like(operation->operands[operand], 0),
                               operation->operands[INDICES], incoming, operation->axis, NULL);
}

const struct tensor *finish_gather_elements(struct finish finish, const struct tensor *table,
                                            const struct tensor *indices) {
    return record(finish, (struct operation){.operands = {[TABLE] = table, [INDICES] = indices},
                                             .gradient = gather_gradient});
}

/* The entries of x that the scatter's indices name. */
static const struct tensor *at_indices(struct program *steps, const struct operation *operation,
                                       const struct tensor *x) {
    const struct scattered *scattered = operation->detail;
    return (scattered->by_element ? op_gather_elements : op_gather)(steps, x, scattered->indices,
                                                                    operation->axis, NULL);
}

static const struct tensor *scatter_again(struct program *steps, const struct operation *operation,
                                          ipusim_combine combine, const struct tensor *table,
                                          const struct tensor *updates) {
    const struct scattered *scattered = operation->detail;
    return (scattered->by_element ? op_scatter_elements : op_scatter)(
        steps, combine, table, scattered->indices, updates, operation->axis, NULL);
}

static const struct tensor *map3(struct program *steps, const char *text, const struct tensor *a,
                                 const struct tensor *b, const struct tensor *c) {
    return a && b && c ? op_map(steps, text, (const struct tensor *[]){a, b, c}, 3, NULL) : NULL;
}

/* The product of an update's fellow factors. Zeros are counted apart, since no division undoes
 * them. */
static const struct tensor *other_factors(struct program *steps,
                                          const struct operation *operation) {
    const struct tensor *table = operation->operands[TABLE],
                        *updates = operation->operands[UPDATES];
    const struct tensor *factors = op_map(steps, "select(a == 0, 1, a)", &updates, 1, NULL);
    const struct tensor *is_zero = op_map(steps, "int32(a == 0)", &updates, 1, NULL);
    struct shape shape = shape_of(table, table->rank);
    const struct tensor *zeros =
        scatter_again(steps, operation, IPUSIM_COMBINE_ADD,
                      filled(table->graph, IPUSIM_INT32, &shape, 0), is_zero);
    zeros = at_indices(steps, operation, zeros);
    const struct tensor *products =
        scatter_again(steps, operation, IPUSIM_COMBINE_MUL, table, factors);
    return map3(steps, "select(c > int32(b == 0), 0, a / select(b == 0, 1, b))",
                at_indices(steps, operation, products), updates, zeros);
}

/* Updates that tie, or that replace the same entry, each get its whole gradient. */
static const struct tensor *scatter_gradient(struct program *steps,
                                             const struct operation *operation, unsigned operand,
                                             const struct tensor *incoming) {
    const struct scattered *scattered = operation->detail;
    bool is_table = operand == TABLE;
    const struct tensor *own = is_table ? incoming : at_indices(steps, operation, incoming);
    switch (scattered->combine) {
    case IPUSIM_COMBINE_ADD: return own;
    case IPUSIM_COMBINE_REPLACE:
        return is_table ? scatter_again(steps, operation, IPUSIM_COMBINE_REPLACE, own,
                                        constant_like(scattered->updates, 0))
                        : own;
    case IPUSIM_COMBINE_MUL:
        return is_table
                   ? scatter_again(steps, operation, IPUSIM_COMBINE_MUL, own, scattered->updates)
                   : op_binary(steps, IPUSIM_OP_MUL, own, other_factors(steps, operation), NULL);
    default:
        return map3(steps, "select(b == c, a, 0)", own, operation->operands[operand],
                    is_table ? operation->result : at_indices(steps, operation, operation->result));
    }
}

const struct tensor *finish_scatter(struct finish finish, struct scattered scattered) {
    struct scattered *kept = graph_allocate(scattered.table->graph, 1, sizeof *kept);
    if (!kept)
        return NULL;
    *kept = scattered;
    return record(finish, (struct operation){
                              .operands = {scattered.table, scattered.updates, scattered.indices},
                              .gradient = scatter_gradient,
                              .detail = kept});
}
