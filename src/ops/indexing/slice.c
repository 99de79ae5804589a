/* Slices at offsets that the program computes, as gathers and scatters of consecutive indices. */
#include "src/ops/indexing/lookup.h"

static bool slice_suits(const struct tensor *x, const struct dynamic_slice *slice,
                        const char *name) {
    if (!operand_map(x) || !operand_map(slice->offsets) ||
        !indices_are_integers(slice->offsets, name) || !operand_fits(x, name))
        return false;
    if (slice->offsets->elements != slice->count)
        graph_fail(x->graph, "shape_error", "%s: %u axes need as many offsets, not %s", name,
                   slice->count, graph_shape_text(slice->offsets));
    uint32_t seen = 0;
    for (unsigned i = 0; i < slice->count && operand_has_axis(x, slice->axes[i], name); i++) {
        unsigned axis = slice->axes[i];
        if (seen >> axis & 1)
            graph_fail(x->graph, "shape_error", "%s: axis %u is listed twice", name, axis);
        else if (slice->sizes[i] > x->shape[axis])
            graph_fail(x->graph, "shape_error", "%s: axis %u of %s has fewer than %llu elements",
                       name, axis, graph_shape_text(x), (unsigned long long)slice->sizes[i]);
        seen |= 1U << axis;
    }
    return graph_ok(x->graph);
}

/* The entries that the slice takes of its ith axis, which has this length. Neither is empty. */
static const struct tensor *entries_of(struct program *steps, const struct dynamic_slice *slice,
                                       unsigned i, uint64_t length) {
    const struct tensor *offset = tensor_slice(tensor_flatten(slice->offsets), 0, i, i + 1);
    const struct tensor *like = tensor_broadcast(offset, 1, &slice->sizes[i]);
    if (!like)
        return NULL;
    const struct expr *first = expr_tensor(offset);
    if (type_size(offset->type) < 4)
        first = expr_cast(first, IPUSIM_INT32);
    if (slice->wraps)
        first = expr_scalar(IPUSIM_OP_MOD, first, (double)length);
    else
        first = expr_scalar(IPUSIM_OP_MIN, expr_scalar(IPUSIM_OP_MAX, first, 0),
                            (double)(length - slice->sizes[i]));
    const struct expr *entry = expr_binary(IPUSIM_OP_ADD, expr_cast(first, IPUSIM_INT32),
                                           expr_tensor(positions_along(like, 0)));
    if (slice->wraps)
        entry = expr_ternary(IPUSIM_OP_SELECT, expr_scalar(IPUSIM_OP_LESS, entry, (double)length),
                             entry, expr_scalar(IPUSIM_OP_SUB, entry, (double)length));
    /* Unsigned indices need no pass to count from the end. */
    return tensor_reinterpret(op_evaluate(steps, entry, "offsets"), IPUSIM_UINT32);
}

const struct tensor *op_dynamic_slice(struct program *program, const struct tensor *x,
                                      const struct dynamic_slice *slice, const char *name) {
    if (!slice_suits(x, slice, "dynamic_slice"))
        return NULL;
    struct program *steps = graph_add_program(x->graph);
    struct shape shape = shape_of(x, x->rank);
    for (unsigned i = 0; i < slice->count; i++)
        shape.sizes[slice->axes[i]] = slice->sizes[i];
    const struct tensor *part = x;
    if (!shape_elements(&shape))
        part = graph_add_variable(x->graph, x->type, shape.rank, shape.sizes, "slice");
    else if (!slice->count)
        part = op_cast(steps, x, x->type, NULL);
    for (unsigned i = 0; i < slice->count && shape_elements(&shape); i++)
        part = op_gather(steps, part, entries_of(steps, slice, i, x->shape[slice->axes[i]]),
                         slice->axes[i], NULL);
    return operation_finish(program, steps, name ? name : "dynamic_slice", part);
}

/* With several axes, the slice of the first is taken out, updated and put back. */
static const struct tensor *update_from(struct program *steps, const struct tensor *x,
                                        const struct tensor *update,
                                        const struct dynamic_slice *slice, unsigned i,
                                        bool in_place) {
    if (!x)
        return NULL;
    unsigned axis = slice->axes[i];
    const struct tensor *entries = entries_of(steps, slice, i, x->shape[axis]);
    if (i + 1 < slice->count)
        update = update_from(steps, op_gather(steps, x, entries, axis, NULL), update, slice, i + 1,
                             false);
    if (in_place)
        return op_scatter_in_place(steps, IPUSIM_COMBINE_REPLACE, x, entries, update, axis, NULL);
    return op_scatter(steps, IPUSIM_COMBINE_REPLACE, x, entries, update, axis, NULL);
}

const struct tensor *op_dynamic_update(struct program *program, const struct tensor *x,
                                       const struct tensor *update,
                                       const struct dynamic_slice *slice, bool in_place,
                                       const char *name) {
    if (!operand_map(x) || !operand_map(update))
        return NULL;
    struct dynamic_slice sized = *slice;
    struct shape shape = shape_of(x, x->rank), given = shape_of(update, update->rank);
    for (unsigned i = 0; i < slice->count; i++) {
        unsigned axis = slice->axes[i];
        bool has_axis = axis < x->rank && axis < update->rank;
        sized.sizes[i] = has_axis ? update->shape[axis] : 0;
        if (has_axis)
            shape.sizes[axis] = sized.sizes[i];
    }
    if (!slice_suits(x, &sized, "dynamic_update"))
        return NULL;
    if (!slice->count || !shape_equals(&shape, &given))
        return graph_fail(x->graph, "shape_error",
                          "dynamic_update: %s is not a slice of %s along the %u axes given",
                          graph_shape_text(update), graph_shape_text(x), slice->count);
    struct program *steps = graph_add_program(x->graph);
    const struct tensor *result = x;
    if (update->elements)
        result = update_from(steps, x, update, &sized, 0, in_place);
    else if (!in_place)
        result = op_cast(steps, x, x->type, NULL);
    return operation_finish(program, steps, name ? name : "dynamic_update", result);
}
