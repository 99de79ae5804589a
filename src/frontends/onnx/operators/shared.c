#include "src/frontends/onnx/operators/shared.h"

const struct tensor *along_axis(const struct tensor *vector, unsigned rank, unsigned axis) {
    struct shape shape = {.rank = rank};
    for (unsigned i = 0; vector && i < rank; i++)
        shape.sizes[i] = i == axis ? vector->elements : 1;
    return with_shape(vector, shape);
}

const struct tensor *counting(struct graph *graph, ipusim_type type, int64_t first, uint64_t count,
                              unsigned rank, unsigned axis) {
    void *data = check_room(graph, "a list of", "positions", count * type_size(type))
                     ? graph_allocate(graph, count + 1, type_size(type))
                     : NULL;
    for (uint64_t i = 0; data && i < count; i++)
        array_store_exact(type, data, i, (exact_integer)first + i);
    return along_axis(graph_add_constant(graph, type, 1, &count, data, false, "positions"), rank,
                      axis);
}

const struct tensor *with_axis(const struct tensor *x, unsigned axis) {
    if (!x)
        return NULL;
    struct shape shape = {.rank = x->rank + 1};
    for (unsigned i = 0; i < shape.rank; i++)
        shape.sizes[i] = i == axis ? 1 : x->shape[i - (i > axis)];
    return with_shape(x, shape);
}

const struct tensor *around_axis(const struct tensor *x, unsigned axis) {
    if (!x)
        return NULL;
    struct shape shape = shape_of(x, x->rank);
    return RESHAPED(x, shape_product(&shape, 0, axis), shape.sizes[axis],
                    shape_product(&shape, axis + 1, shape.rank));
}

const struct tensor *pad_or_cut(const struct tensor *x, unsigned axis, int64_t before,
                                int64_t after, double value) {
    if (!x)
        return NULL;
    if (before > 0 || after > 0)
        x = pad_with(x, axis, before > 0 ? (uint64_t)before : 0, after > 0 ? (uint64_t)after : 0,
                     filled(x->graph, x->type, &(struct shape){0}, value));
    return x ? tensor_slice(x, axis, before < 0 ? (uint64_t)-before : 0,
                            x->shape[axis] - (after < 0 ? (uint64_t)-after : 0))
             : NULL;
}

const struct tensor *sum_of(struct onnx_node *node, const struct tensor *const *terms,
                            size_t count) {
    enum { TERMS_IN_A_LOOP = 8 };
    const struct tensor *total = terms[0];
    for (size_t next = 1; total && next < count;) {
        const struct expr *sum = expr_tensor(total);
        for (size_t i = 1; i < TERMS_IN_A_LOOP && next < count; i++)
            sum = expr_binary(IPUSIM_OP_ADD, sum, expr_tensor(terms[next++]));
        total = op_evaluate(node->steps, sum, "sum");
    }
    return total;
}
