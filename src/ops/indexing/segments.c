/* GROUP BY: reductions of the rows that share a number. */
#include "src/ops/indexing/lookup.h"
#include "src/ops/layout.h"

static ipusim_type totals_type(ipusim_reduction reduction, ipusim_type type) {
    type = fold_result_type(type);
    if (reduction == IPUSIM_REDUCE_MIN || reduction == IPUSIM_REDUCE_MAX || type == IPUSIM_FLOAT)
        return type;
    return type_is_signed(type) ? IPUSIM_INT64 : IPUSIM_UINT64;
}

/* Gives [count][columns]. `rows` is null to count. */
static const struct tensor *fold_groups(struct program *steps, enum fold fold, ipusim_type type,
                                        const struct tensor *rows, const struct tensor *groups,
                                        uint64_t count) {
    uint64_t shape[] = {count, rows ? rows->shape[1] : 1}, bits = fold_identity(fold, type);
    if (!groups->elements || !shape[0] || !shape[1])
        return op_cast(steps,
                       graph_add_constant(groups->graph, type, 2, shape, &bits, true, "fill"), type,
                       NULL);
    if (rows) {
        ipusim_type wide = fold_result_type(rows->type);
        rows =
            wide == rows->type ? operand_in_order(steps, rows) : op_cast(steps, rows, wide, NULL);
    }
    return accumulate_rows(steps, &(struct accumulation){fold, type, rows, groups, count, 1});
}

static const struct tensor *reduce_groups(struct program *steps, ipusim_reduction reduction,
                                          const struct tensor *rows, const struct tensor *groups,
                                          uint64_t count) {
    if (!groups || !graph_ok(groups->graph))
        return NULL;
    const struct tensor *sizes = NULL;
    if (reduction == IPUSIM_REDUCE_COUNT || reduction == IPUSIM_REDUCE_MEAN)
        sizes = fold_groups(steps, FOLD_ADD, IPUSIM_INT32, NULL, groups, count);
    if (reduction == IPUSIM_REDUCE_COUNT)
        return op_cast(steps, sizes, IPUSIM_INT64, NULL);

    ipusim_type type = totals_type(reduction, rows->type);
    if (reduction == IPUSIM_REDUCE_MIN || reduction == IPUSIM_REDUCE_MAX) {
        enum fold fold = reduction == IPUSIM_REDUCE_MIN ? FOLD_MIN : FOLD_MAX;
        const struct tensor *extremes = fold_groups(steps, fold, type, rows, groups, count);
        if (type == rows->type)
            return extremes;
        /* An empty group gives the narrow type's own extreme. */
        const struct expr *value = expr_tensor(extremes);
        double least, most;
        type_range(rows->type, &least, &most);
        value = expr_scalar(IPUSIM_OP_MIN, expr_scalar(IPUSIM_OP_MAX, value, least), most);
        return op_evaluate(steps, expr_convert(value, rows->type), "narrow");
    }
    const struct tensor *sums = fold_groups(steps, FOLD_ADD, type, rows, groups, count);
    if (reduction == IPUSIM_REDUCE_SUM)
        return sums;
    return op_map(steps, "float32(a) / float32(b)", (const struct tensor *[]){sums, sizes}, 2,
                  "mean");
}

static const struct tensor *gradient_of_segments(struct program *steps,
                                                 const struct operation *operation,
                                                 unsigned operand, const struct tensor *incoming) {
    (void)operand;
    const struct tensor *x = operation->operands[0], *result = operation->result;
    uint64_t count = result->shape[0];
    const struct tensor *groups = tensor_reinterpret(
        indices_as_rows(steps, operation->operands[1], count, false), IPUSIM_UINT32);
    const struct expr *share =
        expr_tensor(op_gather(steps, axes_as_rows(incoming, 0, 1), groups, 0, NULL));
    const struct tensor *members = groups;
    if (operation->variant == IPUSIM_REDUCE_MIN || operation->variant == IPUSIM_REDUCE_MAX) {
        /* Equal extremes share the gradient. */
        const struct tensor *compared[] = {
            axes_as_rows(x, 0, 1), op_gather(steps, axes_as_rows(result, 0, 1), groups, 0, NULL)};
        members = op_map(steps, "float32(a == b)", compared, 2, "match");
        share = expr_binary(IPUSIM_OP_MUL, expr_cast(share, IPUSIM_FLOAT), expr_tensor(members));
    }
    if (operation->variant != IPUSIM_REDUCE_SUM) {
        const struct tensor *sizes =
            op_segment_reduce(steps, members == groups ? IPUSIM_REDUCE_COUNT : IPUSIM_REDUCE_SUM,
                              members, groups, count, NULL);
        sizes = op_gather(steps, axes_as_rows(sizes, 0, 1), groups, 0, NULL);
        share =
            expr_binary(IPUSIM_OP_DIV, share,
                        expr_scalar(IPUSIM_OP_MAX, expr_cast(expr_tensor(sizes), IPUSIM_FLOAT), 1));
    }
    return tensor_reshape(op_evaluate(steps, expr_cast(share, x->type), "share"), x->rank,
                          x->shape);
}

const struct tensor *op_segment_reduce(struct program *program, ipusim_reduction reduction,
                                       const struct tensor *x, const struct tensor *groups,
                                       uint64_t count, const char *name) {
    static const char own_name[] = "segment_reduce";
    if (!operand_map(groups) || !indices_are_integers(groups, own_name) ||
        !operand_fits(groups, own_name))
        return NULL;
    struct graph *graph = groups->graph;
    if (reduction < 0 || reduction > IPUSIM_REDUCE_COUNT)
        return graph_fail(graph, "unknown_operator", "%s: %d is not SUM, MEAN, MIN, MAX or COUNT",
                          own_name, reduction);
    if (reduction == IPUSIM_REDUCE_COUNT)
        x = groups;
    if (!operand_map(x) || !operand_is_number(x, own_name) || !operand_fits(x, own_name))
        return NULL;
    if (groups->rank != 1 || !x->rank || x->shape[0] != groups->elements)
        return graph_fail(graph, "shape_error", "%s: %s does not give a group to each row of %s",
                          own_name, graph_shape_text(groups), graph_shape_text(x));
    struct shape shape = shape_of(x, x->rank);
    shape.sizes[0] = count;
    if (!check_room(graph, "the result of", own_name, shape_bytes(&shape, IPUSIM_INT64)))
        return NULL;
    struct program *steps = graph_add_program(graph);
    const struct tensor *result =
        reduce_groups(steps, reduction, axes_as_rows(x, 0, 1),
                      indices_as_rows(steps, groups, count, false), count);
    struct operation operation = {OPERATION_WITH_RULE,
                                  tensor_reshape(result, shape.rank, shape.sizes),
                                  {x, groups},
                                  .variant = reduction,
                                  .gradient = gradient_of_segments};
    return operation_record(program, steps, name ? name : own_name, operation);
}
