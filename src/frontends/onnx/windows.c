/* The attributes of sliding windows, and the pooling operators. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

static bool read_list(struct onnx_node *node, const char *name, size_t count, uint64_t least,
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
    if (x->rank < 3 || x->rank > 2 + MOST_SPATIAL_AXES)
        return node_fail(node, "'%s' of shape %s is not [N, C] and 1 to %d spatial axes",
                         node->inputs[0]->name, graph_shape_text(x), MOST_SPATIAL_AXES);
    size_t rank = window->rank = x->rank - 2;
    uint64_t sizes[MOST_SPATIAL_AXES] = {0}, strides[MOST_SPATIAL_AXES] = {0};
    uint64_t dilations[MOST_SPATIAL_AXES] = {0}, pads[2 * MOST_SPATIAL_AXES] = {0};
    if (!read_list(node, "kernel_shape", rank, 1, sizes) ||
        !read_list(node, "strides", rank, 1, strides) ||
        !read_list(node, "dilations", rank, 1, dilations) ||
        !read_list(node, "pads", 2 * rank, 0, pads))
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

void lower_max_pool(struct onnx_node *node) {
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

void lower_average_pool(struct onnx_node *node) {
    const struct tensor *x = node_check_floating(node, 0) ? input_tensor(node, 0) : NULL;
    struct window window;
    if (!x || !window_read(node, x, NULL, &window))
        return;
    bool counts_padding = attribute_integer(node, "count_include_pad", 0);
    node_result(node, nn_average_pool(node->steps, x, &window, counts_padding));
}
