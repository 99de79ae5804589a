/* The attributes of sliding windows, pooling, and the adding up of windows. */
#include "src/frontends/onnx/operators/shared.h"

bool window_list(struct onnx_node *node, const char *name, size_t count, uint64_t least,
                 uint64_t *values) {
    struct integers list = attribute_integers(node, name);
    if (list.items && list.count != count)
        return node_fail(node, "%s has %zu entries, not %zu", name, list.count, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = list.items ? (uint64_t)list.items[i] : least;
        if (values[i] < least || values[i] > INT32_MAX)
            return node_fail(node, "%s holds %" PRId64 ", which is out of range", name,
                             (int64_t)values[i]);
    }
    return true;
}

bool window_read(struct onnx_node *node, const struct tensor *x, const uint64_t *kernel,
                 struct window *window) {
    static const char *const modes[] = {[PADDING_GIVEN] = "NOTSET",
                                        [PADDING_NONE] = "VALID",
                                        [PADDING_SAME_AFTER] = "SAME_UPPER",
                                        [PADDING_SAME_BEFORE] = "SAME_LOWER",
                                        NULL};
    if (!x)
        return false;
    if (x->rank < 3 || x->rank > 2 + MOST_SPATIAL_AXES)
        return node_fail(node, "'%s' of shape %s is not [N, C] and 1 to %d spatial axes",
                         node->inputs[0]->name, graph_shape_text(x), MOST_SPATIAL_AXES);
    size_t rank = window->rank = x->rank - 2;
    uint64_t sizes[MOST_SPATIAL_AXES] = {0}, strides[MOST_SPATIAL_AXES] = {0};
    uint64_t dilations[MOST_SPATIAL_AXES] = {0}, pads[2 * MOST_SPATIAL_AXES] = {0};
    if (!window_list(node, "kernel_shape", rank, 1, sizes) ||
        !window_list(node, "strides", rank, 1, strides) ||
        !window_list(node, "dilations", rank, 1, dilations) ||
        !window_list(node, "pads", 2 * rank, 0, pads))
        return false;
    if (attribute_find(node, "kernel_shape")
            ? kernel && memcmp(kernel, sizes, rank * sizeof *sizes) != 0
            : !kernel)
        return node_fail(node, "kernel_shape %s", kernel ? "is not the weights'" : "is missing");
    enum padding mode = (enum padding)attribute_choice(node, "auto_pad", modes);
    bool rounds_up = attribute_integer(node, "ceil_mode", 0);
    for (size_t i = 0; i < rank; i++) {
        window->axes[i] = (struct window_axis){.input = x->shape[2 + i],
                                               .kernel = kernel ? kernel[i] : sizes[i],
                                               .stride = strides[i],
                                               .dilation = dilations[i],
                                               .before = pads[i],
                                               .after = pads[rank + i]};
        if (!window_fit(&window->axes[i], mode, rounds_up))
            return node_fail(node, "its window does not fit axis %zu of '%s', whose shape is %s",
                             2 + i, node->inputs[0]->name, graph_shape_text(x));
    }
    return graph_ok(node->graph);
}

static void lower_max_pool(struct onnx_node *node) {
    const struct tensor *x = input_tensor(node, 0);
    struct window window;
    if (!x || !window_read(node, x, NULL, &window))
        return;
    struct max_pool pool = nn_max_pool(node->steps, x, &window);
    node_result(node, pool.result);
    if (!node_wants(node, 1))
        return;
    bool column_major = attribute_integer(node, "storage_order", 0);
    node_give(node, 1, nn_max_pool_positions(node->steps, &pool, column_major), IPUSIM_INT64);
}

static void lower_average_pool(struct onnx_node *node) {
    const struct tensor *x = input_tensor(node, 0);
    struct window window;
    if (!x || !window_read(node, x, NULL, &window))
        return;
    bool counts_padding = attribute_integer(node, "count_include_pad", 0);
    node_result(node, nn_average_pool(node->steps, x, &window, counts_padding));
}

static void lower_global_pool(struct onnx_node *node) {
    if (node_check_rank(node, 0, 2, TENSOR_MAX_RANK))
        node_result(node, nn_global_pool(node->steps, node->code, input_tensor(node, 0)));
}

static void lower_lp_pool(struct onnx_node *node) {
    double p = (double)attribute_count(node, "p", 2);
    if (!node_check_rank(node, 0, 2, TENSOR_MAX_RANK))
        return;
    const struct expr *size = FORMULA("abs(a)", as_float(input_tensor(node, 0)));
    const struct tensor *x =
        evaluate_in_order(node->steps, expr_scalar(IPUSIM_OP_POW, size, p), "pow");
    struct window window;
    if (node_is(node, "GlobalLpPool")) {
        x = nn_global_pool(node->steps, IPUSIM_REDUCE_SUM, x);
    } else if (x && window_read(node, x, NULL, &window)) {
        const struct tensor *patches = window_patches(node->steps, &window, x, 0);
        x = window_result(&window,
                          op_reduce(node->steps, IPUSIM_REDUCE_SUM, patches, 1 << 1, false, NULL),
                          x->shape[0], x->shape[1]);
    }
    node_give_float(node, expr_scalar(IPUSIM_OP_POW, expr_tensor(x), 1 / p), "root");
}

/* Of [outer][position][tap][inner]. The taps are cut into groups as long as the stride, each of
 * which covers the axis once. So the sum has only a term for each group. */
static const struct tensor *overlap_axis(struct onnx_node *node, const struct tensor *x,
                                         const struct window_axis *axis) {
    uint64_t outer = x->shape[0], inner = x->shape[3], stride = axis->stride;
    uint64_t span = (axis->kernel - 1) * axis->dilation + 1, groups = divide_up(span, stride);
    if (groups > UINT16_MAX)
        return node_fail(node, "its window is too long");
    x = pad_or_cut(with_axis(x, 3), 3, 0, (int64_t)axis->dilation - 1, 0);
    x = RESHAPED(x, outer, axis->input, axis->kernel * axis->dilation, inner);
    x = pad_or_cut(x, 2, 0, (int64_t)(groups * stride) - (int64_t)(axis->kernel * axis->dilation),
                   0);
    const struct tensor **terms =
        graph_allocate(node->graph, groups, sizeof(const struct tensor *));
    for (uint64_t i = 0; terms && i < groups; i++)
        terms[i] = pad_or_cut(tensor_slice(x, 2, i * stride, (i + 1) * stride), 1, (int64_t)i,
                              (int64_t)(groups - 1 - i), 0);
    uint64_t length = (axis->input + groups - 1) * stride;
    x = RESHAPED(terms ? sum_of(node, terms, groups) : NULL, outer, length, inner);
    return pad_or_cut(x, 1, -(int64_t)axis->before,
                      (int64_t)(axis->before + axis->output) - (int64_t)length, 0);
}

const struct tensor *overlap_windows(struct onnx_node *node, const struct window *window,
                                     const struct tensor *taps) {
    if (!taps)
        return NULL;
    struct shape given = shape_of(taps, taps->rank), made = {1, {taps->shape[0]}};
    for (unsigned i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        taps = RESHAPED(taps, shape_elements(&made), axis->input, axis->kernel,
                        shape_product(&given, 3 + 2 * i, given.rank));
        taps = taps ? overlap_axis(node, taps, axis) : NULL;
        made.sizes[made.rank++] = axis->output;
    }
    made.sizes[made.rank++] = given.sizes[given.rank - 1];
    return with_shape(taps, made);
}

/* [N][C * taps][positions] back into an image. */
static void lower_col2im(struct onnx_node *node) {
    struct shape image = {0}, block = {0};
    if (!node_check_rank(node, 0, 3, 3) || !node_shape(node, 1, &image) ||
        !node_shape(node, 2, &block))
        return;
    unsigned rank = image.rank;
    if (rank != block.rank || rank > MOST_SPATIAL_AXES || !shape_elements(&block)) {
        node_fail(node, "its image and its block do not have the same few axes");
        return;
    }
    const uint64_t *given = node->inputs[0]->shape.sizes;
    struct shape whole = SIZES(given[0], given[1] / shape_elements(&block));
    for (unsigned i = 0; i < rank; i++)
        whole.sizes[whole.rank++] = image.sizes[i];
    struct window window;
    if (!window_read(node, filled(node->graph, IPUSIM_FLOAT, &whole, 0), block.sizes, &window))
        return;
    struct shape columns = {2 + 2 * rank, {whole.sizes[0], whole.sizes[1]}};
    unsigned order[TENSOR_MAX_RANK] = {0};
    for (unsigned i = 0; i < rank; i++) {
        struct window_axis *axis = &window.axes[i];
        columns.sizes[order[2 + 2 * i] = 2 + i] = axis->kernel;
        columns.sizes[order[1 + 2 * i] = 2 + rank + i] = axis->input = axis->output;
        axis->output = image.sizes[i];
    }
    order[1 + 2 * rank] = 1;
    const struct tensor *taps = tensor_shuffle(with_shape(input_in_float(node, 0), columns), order);
    node_give_converted(
        node, 0,
        tensor_unshuffle(overlap_windows(node, &window, taps), channels_last_order(rank + 2).axes));
}

const struct onnx_operator window_operators[] = {
    {"MaxPool", lower_max_pool, .inputs = {1, 1}, .extra_outputs = 1,
     .attributes = WINDOW "ceil_mode storage_order"},
    {"AveragePool", lower_average_pool, .inputs = {1, 1}, .traits = NEEDS_FLOATS,
     .attributes = WINDOW "ceil_mode count_include_pad"},
    {"LpPool", lower_lp_pool, .inputs = {1, 1}, .least_opset = 2, .traits = NEEDS_FLOATS,
     .attributes = WINDOW "ceil_mode p"},
    {"GlobalAveragePool", lower_global_pool, IPUSIM_REDUCE_MEAN, .inputs = {1, 1},
     .traits = NEEDS_FLOATS},
    {"GlobalMaxPool", lower_global_pool, IPUSIM_REDUCE_MAX, .inputs = {1, 1},
     .traits = NEEDS_FLOATS},
    {"GlobalLpPool", lower_lp_pool, .inputs = {1, 1}, .least_opset = 2, .traits = NEEDS_FLOATS,
     .attributes = "p"},
    {"Col2Im", lower_col2im, .inputs = {3, 3}, .shape_inputs = INPUT(1) | INPUT(2),
     .traits = NEEDS_FLOATS, .attributes = "pads strides dilations"},
    {0}};
