/* Resize and Upsample, one axis at a time. The nearest entries are a view or a gather, and an
 * interpolation is a product with a matrix of weights. */
#include "src/frontends/onnx/operators/shared.h"

enum mode { NEAREST, LINEAR, CUBIC };
enum transformation {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    CROP,
    TF_HALF_PIXEL
};
enum rounding { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL };
enum { MOST_WEIGHTS = 1 << 26 };

struct resized_axis {
    uint64_t input, output;
    double scale, start, end; /* the region of interest, from 0 to 1 */
};

struct resizing {
    struct onnx_node *node;
    enum mode mode;
    enum transformation transformation;
    enum rounding rounding;
    struct resized_axis axes[TENSOR_MAX_RANK];
};

/* An input that is empty counts as left out. */
static const struct onnx_value *given_list(struct onnx_node *node, size_t input, size_t count) {
    const struct onnx_value *list = node_input(node, input);
    if (list && value_elements(list) && value_elements(list) != count)
        return node_fail(node, "'%s' does not have %zu entries", list->name, count);
    return list && value_elements(list) ? list : NULL;
}

static double entry(const struct onnx_value *list, size_t index) {
    return array_element(list->dtype, list->data, index);
}

/* Gives the axes one scale, if the node keeps their ratio. */
static void keep_ratio(struct resizing *work, const unsigned *axes, size_t count, double *outputs) {
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    unsigned policy = attribute_choice(work->node, "keep_aspect_ratio_policy", policies);
    double scale = policy == 1 ? INFINITY : 0;
    for (size_t i = 0; i < count; i++)
        scale = (policy == 1 ? fmin : fmax)(scale, work->axes[axes[i]].scale);
    for (size_t i = 0; policy && i < count; i++) {
        work->axes[axes[i]].scale = scale;
        outputs[i] = floor(scale * (double)work->axes[axes[i]].input + 0.5);
    }
}

static bool read_sizes(struct resizing *work, bool is_old) {
    struct onnx_node *node = work->node;
    const struct shape *shape = &node->inputs[0]->shape;
    struct integers listed = attribute_integers(node, "axes");
    uint32_t mask;
    if (!node_axes(node, listed, shape->rank, &mask))
        return false;
    size_t count = listed.items ? listed.count : shape->rank;
    const struct onnx_value *scales = given_list(node, is_old ? 1 : 2, count),
                            *sizes = given_list(node, 3, count);
    const struct onnx_value *region =
        work->transformation == CROP ? given_list(node, 1, 2 * count) : NULL;
    const struct attribute *fixed = attribute_of_kind(node, "scales", ATTRIBUTE_FLOATS);
    if (!graph_ok(node->graph) || (!sizes && !scales && (!fixed || fixed->count != count)))
        return node_fail(node, "it needs a scale or a size for each axis");
    for (unsigned axis = 0; axis < shape->rank; axis++)
        work->axes[axis] = (struct resized_axis){shape->sizes[axis], shape->sizes[axis], 1, 0, 1};
    unsigned axes[TENSOR_MAX_RANK] = {0};
    double outputs[TENSOR_MAX_RANK];
    for (size_t i = 0; i < count; i++) {
        node_axis(node, listed.items ? listed.items[i] : (int64_t)i, shape->rank, &axes[i]);
        struct resized_axis *axis = &work->axes[axes[i]];
        if (sizes)
            axis->scale = entry(sizes, i) / (double)axis->input;
        else
            axis->scale = scales ? entry(scales, i) : fixed->floats[i];
        outputs[i] = sizes ? entry(sizes, i) : floor(axis->scale * (double)axis->input);
        axis->start = region ? entry(region, i) : 0;
        axis->end = region ? entry(region, count + i) : 1;
    }
    if (sizes)
        keep_ratio(work, axes, count, outputs);
    for (size_t i = 0; i < count; i++) {
        struct resized_axis *axis = &work->axes[axes[i]];
        if (!(outputs[i] >= 1 && outputs[i] <= MOST_WEIGHTS &&
              isfinite(axis->scale + axis->start + axis->end)))
            return node_fail(node, "axis %u cannot be resized to %g", axes[i], outputs[i]);
        axis->output = (uint64_t)outputs[i];
    }
    return graph_ok(node->graph);
}

/* Where an entry of the result lies on the input's axis. */
static double source_of(const struct resizing *work, const struct resized_axis *axis,
                        uint64_t entry) {
    double at = (double)entry, input = (double)axis->input, length = axis->scale * input;
    double centred = (at + 0.5) / axis->scale - 0.5;
    switch (work->transformation) {
    case HALF_PIXEL: return centred;
    case HALF_PIXEL_SYMMETRIC: return input / 2 * (1 - (double)axis->output / length) + centred;
    case PYTORCH_HALF_PIXEL: return axis->output > 1 ? centred : 0;
    case ALIGN_CORNERS: return axis->output > 1 ? at * (input - 1) / (length - 1) : 0;
    case ASYMMETRIC: return at / axis->scale;
    case TF_HALF_PIXEL: return (at + 0.5) / axis->scale;
    default: break;
    }
    double span = (axis->end - axis->start) * (input - 1);
    return axis->start * (input - 1) + (axis->output > 1 ? at * span / (length - 1) : span / 2);
}

static int64_t clamped(double position, const struct resized_axis *axis) {
    return (int64_t)fmin(fmax(position, 0), (double)axis->input - 1);
}

static const struct tensor *take_nearest(const struct resizing *work, const struct tensor *x,
                                         unsigned number) {
    const struct resized_axis *axis = &work->axes[number];
    int64_t *indices = graph_allocate(x->graph, axis->output, sizeof *indices);
    uint64_t repeats = axis->output / axis->input;
    bool only_repeats = axis->output % axis->input == 0;
    for (uint64_t i = 0; indices && i < axis->output; i++) {
        double at = source_of(work, axis, i);
        const double rounded[] = {[PREFER_FLOOR] = ceil(at - 0.5),
                                  [PREFER_CEIL] = floor(at + 0.5),
                                  [FLOOR] = floor(at),
                                  [CEIL] = ceil(at)};
        indices[i] = clamped(rounded[work->rounding], axis);
        only_repeats = only_repeats && (uint64_t)indices[i] == i / repeats;
    }
    if (!only_repeats)
        return indices ? take_known(work->node, x, number, (struct integers){indices, axis->output})
                       : NULL;
    struct shape shape = shape_of(x, x->rank), repeated = shape;
    shape.sizes[number] = axis->output;
    for (unsigned i = repeated.rank++; i > number; i--)
        repeated.sizes[i] = i == number + 1 ? repeats : repeated.sizes[i - 1];
    return with_shape(tensor_broadcast(with_axis(x, number + 1), repeated.rank, repeated.sizes),
                      shape);
}

static double kernel(const struct resizing *work, double distance, double a) {
    double d = fabs(distance);
    if (work->mode == LINEAR)
        return fmax(1 - d, 0);
    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/* [output][input] */
static const struct tensor *weights_of(const struct resizing *work,
                                       const struct resized_axis *axis) {
    struct onnx_node *node = work->node;
    if (axis->input * axis->output > MOST_WEIGHTS)
        return node_fail(node, "an axis of %" PRIu64 " entries is too long to interpolate",
                         axis->input);
    double a = attribute_float(node, "cubic_coeff_a", -0.75);
    double shrink = attribute_integer(node, "antialias", 0) ? fmin(axis->scale, 1) : 1;
    int64_t reach = (int64_t)ceil((work->mode == LINEAR ? 1 : 2) / shrink);
    bool excludes = attribute_integer(node, "exclude_outside", 0);
    float *weights = graph_allocate(node->graph, axis->output * axis->input, sizeof *weights);
    for (uint64_t i = 0; weights && i < axis->output; i++) {
        double at = source_of(work, axis, i), total = 0;
        float *row = weights + i * axis->input;
        for (int64_t offset = -reach; offset <= reach + 1; offset++) {
            double tap = floor(at) + (double)offset, weight = kernel(work, (tap - at) * shrink, a);
            if (excludes && tap != (double)clamped(tap, axis))
                continue;
            row[clamped(tap, axis)] += (float)weight;
            total += weight;
        }
        for (uint64_t k = 0; total != 0 && k < axis->input; k++)
            row[k] = (float)(row[k] / total);
    }
    return graph_add_constant(node->graph, IPUSIM_FLOAT, 2, (uint64_t[]){axis->output, axis->input},
                              weights, false, "weights");
}

/* The product follows the tensor's order in memory. */
static const struct tensor *interpolate(const struct resizing *work, const struct tensor *x,
                                        unsigned number) {
    struct onnx_node *node = work->node;
    struct axis_order order = order_in_memory(x);
    unsigned place = 0;
    while (order.axes[place] != number)
        place++;
    const struct tensor *weights = weights_of(work, &work->axes[number]);
    const struct tensor *ordered = tensor_shuffle(x, order.axes),
                        *lines = around_axis(ordered, place);
    if (!lines)
        return NULL;
    struct shape shape = shape_of(ordered, ordered->rank);
    shape.sizes[place] = work->axes[number].output;
    if (lines->shape[2] == 1)
        x = nn_product(node->steps, RESHAPED(lines, lines->shape[0], lines->shape[1]),
                       tensor_transpose(weights), false, node->name);
    else
        x = nn_product(node->steps, weights, lines, false, node->name);
    return tensor_unshuffle(with_shape(x, shape), order.axes);
}

/* Fills what a region of interest takes from beyond the input. */
static const struct tensor *extrapolate(const struct resizing *work, const struct tensor *x,
                                        unsigned number) {
    const struct resized_axis *axis = &work->axes[number];
    struct onnx_node *node = work->node;
    uint8_t *is_outside = graph_allocate(node->graph, axis->output, 1), any = 0;
    for (uint64_t i = 0; is_outside && i < axis->output; i++) {
        double at = source_of(work, axis, i);
        any |= is_outside[i] = at < 0 || at > (double)axis->input - 1;
    }
    if (!x || !any)
        return x;
    const struct tensor *mask = graph_add_constant(node->graph, IPUSIM_BOOL, 1, &axis->output,
                                                   is_outside, false, "outside");
    const struct tensor *value = filled(node->graph, IPUSIM_FLOAT, &(struct shape){0},
                                        attribute_float(node, "extrapolation_value", 0));
    return MAP(node, "select(a, b, c)", along_axis(mask, x->rank, number),
               convert_aligned(node->steps, value, x->type), x);
}

static void lower_resize(struct onnx_node *node) {
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const transformations[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",   "align_corners",
        "asymmetric", "tf_crop_and_resize",   "tf_half_pixel_for_nn", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    struct resizing work = {node, .mode = (enum mode)attribute_choice(node, "mode", modes),
                            .transformation = ASYMMETRIC, .rounding = FLOOR};
    bool is_old = node->opset < 11 || node_is(node, "Upsample");
    if (!is_old) {
        work.transformation = (enum transformation)attribute_choice(
            node, "coordinate_transformation_mode", transformations);
        work.rounding = (enum rounding)attribute_choice(node, "nearest_mode", roundings);
    }
    if (!read_sizes(&work, is_old))
        return;
    const struct tensor *x = work.mode == NEAREST ? input_tensor(node, 0) : input_in_float(node, 0);
    for (unsigned i = 0; x && i < x->rank; i++) {
        const struct resized_axis *axis = &work.axes[i];
        if (axis->scale == 1 && axis->start == 0 && axis->end == 1)
            continue;
        x = work.mode == NEAREST ? take_nearest(&work, x, i) : interpolate(&work, x, i);
        x = work.transformation == CROP ? extrapolate(&work, x, i) : x;
    }
    ipusim_type dtype = node->inputs[0]->dtype;
    if (work.mode != NEAREST && !type_is_floating(dtype) && type_size(dtype) < 4) {
        double least, most;
        type_range(dtype, &least, &most);
        x = MAP(node, graph_format(node->graph, "clip(round(a), %.0f, %.0f)", least, most), x);
    }
    node_give_converted(node, 0, x);
}

const struct onnx_operator resize_operators[] = {
    {"Resize", lower_resize, .inputs = {1, 4}, .shape_inputs = ALL_INPUTS & ~INPUT(0),
     .attributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
                   "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
    {"Upsample", lower_resize, .inputs = {1, 2}, .least_opset = 7, .shape_inputs = INPUT(1),
     .attributes = "mode scales"},
    {0}};
