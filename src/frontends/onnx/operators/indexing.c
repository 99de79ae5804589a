/* Sorting, running totals, and the gathers and scatters whose indices the tiles read. */
#include "src/ops/indexing/indexing.h"

#include "src/frontends/onnx/operators/shared.h"

static void lower_top_k(struct onnx_node *node) {
    const struct tensor *x = input_tensor(node, 0);
    int64_t k = node_integer(node, 1, attribute_integer(node, "k", -1));
    unsigned axis = 0;
    if (!x || !node_axis(node, attribute_integer(node, "axis", -1), x->rank, &axis))
        return;
    if (k < 0 || (uint64_t)k > x->shape[axis]) {
        node_fail(node, "k is %" PRId64 ", but its axis has the size %" PRIu64, k, x->shape[axis]);
        return;
    }
    struct sorted best =
        op_sort(node->steps, x, axis, (uint64_t)k, attribute_integer(node, "largest", 1), "top_k");
    node_result(node, best.keys);
    node_give_positions(node, 1, best.positions, x->shape[axis]);
}

/* Each round multiplies by the products that end twice as far back. */
static const struct tensor *running_product(struct onnx_node *node, const struct tensor *x,
                                            unsigned axis, bool is_exclusive, bool is_reversed) {
    int64_t length = (int64_t)x->shape[axis], forward = is_reversed ? -1 : 1;
    if (is_exclusive && length)
        x = pad_or_cut(x, axis, forward, -forward, 1);
    for (int64_t distance = 1; x && distance < length; distance *= 2)
        x = MAP(node, "a * b", x, pad_or_cut(x, axis, forward * distance, -forward * distance, 1));
    return x;
}

static void lower_cumulative(struct onnx_node *node) {
    struct onnx_value *value = node->inputs[0];
    unsigned axis = 0;
    if (!node_axis(node, node_integer(node, 1, 0), value->shape.rank, &axis))
        return;
    bool is_exclusive = attribute_integer(node, "exclusive", 0),
         is_reversed = attribute_integer(node, "reverse", 0);
    bool is_sum = node->code != CODE_PRODUCT;
    struct range range = sum_range(value, value->shape.sizes[axis]);
    bool is_narrow = is_sum && value->dtype == IPUSIM_INT64 && range_is_narrow(range);
    const struct tensor *x =
        type_is_floating(value->dtype)
            ? input_in_float(node, 0)
            : value_tensor(node->lowering, is_narrow ? value : value_widened(node, value), NULL);
    if (!x)
        return;
    x = is_sum ? op_prefix_sum(node->steps, x, axis, is_exclusive, is_reversed, NULL)
               : running_product(node, x, axis, is_exclusive, is_reversed);
    if (is_narrow)
        node_result(node, x);
    else
        node_give_converted(node, 0, x);
    if (is_narrow && node_wants(node, 0))
        value_set_range(node->outputs[0], range);
}

/* ---- An index for each element ---- */

static const struct tensor *element_indices(struct onnx_node *node, unsigned *axis) {
    const struct shape *shape = &node->inputs[0]->shape;
    if (!node_axis(node, attribute_integer(node, "axis", 0), shape->rank, axis))
        return NULL;
    node_indexes(node, 1, shape->sizes[*axis]);
    return input_as_indices(node, 1);
}

static ipusim_combine combine_of(struct onnx_node *node) {
    static const char *const names[] = {
        [IPUSIM_COMBINE_REPLACE] = "none", [IPUSIM_COMBINE_ADD] = "add",
        [IPUSIM_COMBINE_MUL] = "mul",      [IPUSIM_COMBINE_MIN] = "min",
        [IPUSIM_COMBINE_MAX] = "max",      NULL};
    return (ipusim_combine)attribute_choice(node, "reduction", names);
}

static void lower_gather_elements(struct onnx_node *node) {
    unsigned axis = 0;
    const struct tensor *x = input_tensor(node, 0), *indices = element_indices(node, &axis);
    node_result(node, op_gather_elements(node->steps, x, indices, axis, NULL));
}

static void lower_scatter_elements(struct onnx_node *node) {
    unsigned axis = 0;
    const struct tensor *x = input_tensor(node, 0), *indices = element_indices(node, &axis);
    const struct tensor *updates = input_tensor(node, 2);
    node_result(
        node, op_scatter_elements(node->steps, combine_of(node), x, indices, updates, axis, NULL));
}

static void lower_reverse_sequence(struct onnx_node *node) {
    const struct tensor *x =
        node_check_rank(node, 0, 2, TENSOR_MAX_RANK) ? input_tensor(node, 0) : NULL;
    unsigned batch = 0, time = 0;
    if (!x || !node_axis(node, attribute_integer(node, "batch_axis", 1), 2, &batch) ||
        !node_axis(node, attribute_integer(node, "time_axis", 0), 2, &time) ||
        !node_check_shape(node, 1, SIZES(x->shape[batch])))
        return;
    const struct tensor *indices = MAP(
        node, "select(b < a, a - 1 - b, b)", along_axis(input_as_indices(node, 1), x->rank, batch),
        counting(node->graph, IPUSIM_INT32, 0, x->shape[time], x->rank, time));
    node_result(node, op_gather_elements(node->steps, x,
                                         tensor_broadcast(indices, x->rank, x->shape), time, NULL));
}

/* Writes new entries into a cache, from a position for each batch. */
static void lower_tensor_scatter(struct onnx_node *node) {
    static const char *const modes[] = {"linear", "circular", NULL};
    const struct tensor *cache = input_tensor(node, 0), *update = input_tensor(node, 1);
    unsigned axis = 0;
    if (!cache || !update ||
        !node_axis(node, attribute_integer(node, "axis", -2), cache->rank, &axis) ||
        !node_check_rank(node, 1, cache->rank, cache->rank) ||
        !node_check_shape(node, 2, SIZES(cache->shape[0])))
        return;
    const struct expr *places =
        expr_tensor(counting(node->graph, IPUSIM_INT32, 0, update->shape[axis], cache->rank, axis));
    if (node_input(node, 2))
        places = FORMULA("a + b", places,
                         expr_tensor(along_axis(input_as_indices(node, 2), cache->rank, 0)));
    if (attribute_choice(node, "mode", modes))
        places = expr_scalar(IPUSIM_OP_MOD, places, (double)cache->shape[axis]);
    const struct tensor *indices =
        tensor_broadcast(op_evaluate(node->steps, places, "places"), update->rank, update->shape);
    node_result(node, op_scatter_elements(node->steps, IPUSIM_COMBINE_REPLACE, cache, indices,
                                          update, axis, NULL));
}

/* ---- Tuples of indices ---- */

/* The table as rows, one for each tuple, and the row of each tuple of the indices. */
struct tuples {
    const struct tensor *table, *rows;
    struct shape gathered;
};

/* A tuple that is out of range gives a row that is. */
static struct tuples read_tuples(struct onnx_node *node) {
    const struct shape *table = &node->inputs[0]->shape, *given = &node->inputs[1]->shape;
    uint64_t batch = (uint64_t)attribute_integer(node, "batch_dims", 0);
    uint64_t length = given->rank ? given->sizes[given->rank - 1] : 0, end = batch + length;
    struct tuples tuples = {0};
    if (!length || batch >= given->rank || end > table->rank ||
        given->rank - 1 + table->rank - end > TENSOR_MAX_RANK ||
        memcmp(given->sizes, table->sizes, batch * sizeof *given->sizes) != 0 ||
        shape_product(table, 0, (unsigned)end) > INT32_MAX) {
        node_fail(node, "indices of shape %s do not suit a tensor of shape %s",
                  shape_text(node->graph, given), shape_text(node->graph, table));
        return tuples;
    }
    uint64_t batches = shape_product(table, 0, (unsigned)batch),
             each = shape_product(given, (unsigned)batch, given->rank - 1);
    const struct tensor *indices = RESHAPED(input_as_indices(node, 1), batches, each, length);
    const struct expr *row = expr_tensor(counting(node->graph, IPUSIM_INT32, 0, batches, 2, 0));
    for (uint64_t i = 0; i < length; i++)
        row = FORMULA("i = select(b < 0, b + c, b); select(a < 0 | i < 0 | i >= c, -1, a * c + i)",
                      row, expr_tensor(tensor_index(indices, 2, i)),
                      expr_constant(node->graph, (double)table->sizes[batch + i]));
    tuples.rows = tensor_flatten(
        op_evaluate(node->steps, FORMULA("select(a < 0, 2147483647, a)", row), "rows"));
    tuples.table = RESHAPED(input_tensor(node, 0), shape_product(table, 0, (unsigned)end),
                            shape_product(table, (unsigned)end, table->rank));
    tuples.gathered = shape_from(given->rank - 1, given->sizes);
    for (uint64_t axis = end; axis < table->rank; axis++)
        tuples.gathered.sizes[tuples.gathered.rank++] = table->sizes[axis];
    return tuples;
}

static void lower_gather_nd(struct onnx_node *node) {
    struct tuples tuples = read_tuples(node);
    node_result(node, with_shape(op_gather(node->steps, tuples.table, tuples.rows, 0, NULL),
                                 tuples.gathered));
}

static void lower_scatter_nd(struct onnx_node *node) {
    struct tuples tuples = read_tuples(node);
    if (!tuples.rows || !tuples.table || !node_check_shape(node, 2, tuples.gathered))
        return;
    const struct tensor *updates =
        RESHAPED(input_tensor(node, 2), tuples.rows->elements, tuples.table->shape[1]);
    const struct tensor *result =
        op_scatter(node->steps, combine_of(node), tuples.table, tuples.rows, updates, 0, NULL);
    node_result(node, with_shape(result, node->inputs[0]->shape));
}

/* The indices count the elements of the shape that the pool would have had as its input. */
static void lower_max_unpool(struct onnx_node *node) {
    struct shape shape = node->inputs[0]->shape, wanted = {0};
    uint64_t kernel[MOST_SPATIAL_AXES], strides[MOST_SPATIAL_AXES], pads[2 * MOST_SPATIAL_AXES];
    size_t rank = shape.rank - 2;
    if (!node_check_rank(node, 0, 3, 2 + MOST_SPATIAL_AXES) || !node_check_shape(node, 1, shape) ||
        !window_list(node, "kernel_shape", rank, 1, kernel) ||
        !window_list(node, "strides", rank, 1, strides) ||
        !window_list(node, "pads", 2 * rank, 0, pads) ||
        !node_check_shape(node, 2, SIZES(shape.rank)) || !node_shape(node, 2, &wanted))
        return;
    for (size_t i = 0; i < rank; i++)
        shape.sizes[2 + i] =
            (shape.sizes[2 + i] - 1) * strides[i] + kernel[i] - pads[i] - pads[rank + i];
    const struct tensor *x = tensor_flatten(input_tensor(node, 0)),
                        *indices = tensor_flatten(input_as_indices(node, 1));
    if (!x || !check_room(node->graph, "the result of", node->name, shape_elements(&shape)))
        return;
    const struct tensor *zeros = filled(node->graph, x->type, &SIZES(shape_elements(&shape)), 0);
    x = with_shape(op_scatter(node->steps, IPUSIM_COMBINE_REPLACE, zeros, indices, x, 0, NULL),
                   shape);
    for (unsigned axis = 0; axis < wanted.rank; axis++)
        x = pad_or_cut(x, axis, 0, (int64_t)wanted.sizes[axis] - (int64_t)shape.sizes[axis], 0);
    node_result(node, x);
}

#define CUMULATIVE                                                                                 \
    .inputs = {2, 2}, .shape_inputs = INPUT(1), .traits = OWN_RANGES,                              \
    .attributes = "exclusive reverse"
#define GATHER .inputs = {2, 2}, .index_inputs = INPUT(1), .traits = CHOOSES
#define SCATTER .inputs = {3, 3}, .index_inputs = INPUT(1)

const struct onnx_operator indexing_operators[] = {
    {"TopK", lower_top_k, .inputs = {1, 2}, .extra_outputs = 1, .shape_inputs = INPUT(1),
     .traits = CHOOSES, .attributes = "axis k largest sorted"},
    {"CumSum", lower_cumulative, CUMULATIVE},
    {"CumProd", lower_cumulative, CODE_PRODUCT, CUMULATIVE},
    {"GatherElements", lower_gather_elements, GATHER, .attributes = "axis"},
    {"GatherND", lower_gather_nd, GATHER, .attributes = "batch_dims"},
    {"ReverseSequence", lower_reverse_sequence, GATHER, .attributes = "batch_axis time_axis"},
    {"Scatter", lower_scatter_elements, SCATTER, .attributes = "axis"},
    {"ScatterElements", lower_scatter_elements, SCATTER, .attributes = "axis reduction"},
    {"ScatterND", lower_scatter_nd, SCATTER, .attributes = "reduction"},
    {"TensorScatter", lower_tensor_scatter, .inputs = {2, 3}, .index_inputs = INPUT(2),
     .traits = CHOOSES, .attributes = "axis mode"},
    {"MaxUnpool", lower_max_unpool, .inputs = {2, 3}, .shape_inputs = INPUT(2),
     .index_inputs = INPUT(1), .traits = NEEDS_FLOATS, .attributes = "kernel_shape pads strides"},
    {0}};
