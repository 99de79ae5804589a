/* Matrix products, and convolution as the product of a view of its windows. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

static bool check_types(struct call *call) {
    return call_check_floating(call, 0) && call_check_same_type(call, 0, 3);
}

/* The size of a product, were its leading axes to broadcast. */
static uint64_t product_elements(const struct tensor *a, const struct tensor *b) {
    struct shape left = shape_of(a, a->rank), right = shape_of(b, b->rank);
    if (left.rank < 2 || right.rank < 2)
        return 0;
    left.sizes[left.rank - 1] = right.sizes[right.rank - 2] = 1;
    return shape_broadcast(&left, &right) ? shape_product(&left, 0, left.rank) : 0;
}

/* Half products are summed in float: a long sum in half loses most of its digits. One that is
 * yet to be scaled or shifted stays float, since it may be beyond half's range until then. */
static const struct tensor *multiply(struct call *call, const struct tensor *a,
                                     const struct tensor *b, bool is_final) {
    ipusim_matmul_options options = {sizeof options, .float_partials = 1,
                                     .float_result = !is_final};
    if (!a || !b ||
        !check_room(call->graph, "the product", call->node->output[0],
                    min_u64(product_elements(a, b), INT64_MAX / 4) * type_size(a->type)))
        return NULL;
    return op_matmul(call->steps, a, b, &options, NULL);
}

void lower_matmul(struct call *call) {
    const struct tensor *a = check_types(call) ? input_tensor(call, 0) : NULL;
    call_result(call, multiply(call, a, input_tensor(call, 1), true));
}

static const struct tensor *matrix(struct call *call, size_t input, const char *transposed) {
    const struct tensor *tensor = input_tensor(call, input);
    if (tensor && tensor->rank != 2)
        return call_fail(call, "'%s' of shape %s is not a matrix", call->inputs[input]->name,
                         graph_shape_text(tensor));
    return attribute_integer(call, transposed, 0) ? tensor_transpose(tensor) : tensor;
}

static const struct expr *scaled(const struct tensor *x, double factor) {
    const struct expr *wide = expr_cast(expr_tensor(x), IPUSIM_FLOAT);
    return factor == 1 ? wide : expr_scalar(IPUSIM_OP_MUL, wide, factor);
}

/* The bias, which is the node's third input, may be a mask. */
static const struct tensor *add_bias(struct call *call, const struct expr *product,
                                     const struct expr *bias, ipusim_type type) {
    const struct expr *sum = expr_binary(IPUSIM_OP_ADD, product, bias);
    bool is_mask = type == IPUSIM_HALF && value_may_be_infinite(call->inputs[2]);
    return op_evaluate(call->steps, is_mask ? expr_convert(sum, type) : expr_cast(sum, type),
                       "bias");
}

void lower_gemm(struct call *call) {
    double alpha = attribute_float(call, "alpha", 1), beta = attribute_float(call, "beta", 1);
    bool has_bias = call_input(call, 2) && beta != 0;
    const struct tensor *a = check_types(call) ? matrix(call, 0, "transA") : NULL;
    const struct tensor *y = multiply(call, a, matrix(call, 1, "transB"), !has_bias && alpha == 1);
    if (y && has_bias) {
        const struct tensor *bias = input_tensor(call, 2);
        if (bias && bias->elements > 1)
            bias = tensor_broadcast(bias, 2, y->shape);
        y = add_bias(call, scaled(y, alpha), scaled(bias, beta), a->type);
    } else if (y && alpha != 1) {
        y = op_evaluate(call->steps, expr_cast(scaled(y, alpha), a->type), "scale");
    }
    call_result(call, y);
}

static bool check_weights(struct call *call, int64_t groups) {
    const struct onnx_value *x = call->inputs[0], *w = call->inputs[1], *bias = call_input(call, 2);
    if (x->shape.rank < 3 || w->shape.rank != x->shape.rank || groups < 1 || groups > INT32_MAX ||
        w->shape.sizes[1] * (uint64_t)groups != x->shape.sizes[1] ||
        w->shape.sizes[0] % (uint64_t)groups)
        return call_fail(
            call,
            "'%s' of shape %s and the weights '%s' of shape %s are not [N, C, ...] and "
            "[M, C / group, ...] for the group %" PRId64,
            x->name, shape_text(call->graph, &x->shape), w->name,
            shape_text(call->graph, &w->shape), groups);
    if (bias && (bias->shape.rank != 1 || bias->shape.sizes[0] != w->shape.sizes[0]))
        return call_fail(call, "the bias '%s' of shape %s does not match %" PRIu64 " channels",
                         bias->name, shape_text(call->graph, &bias->shape), w->shape.sizes[0]);
    return graph_ok(call->graph);
}

/* [group][taps * channels of a group][filters of a group]. A constant is stored in that order of
 * taps and channels, so that it is fetched in long runs. */
static const struct tensor *filter_matrices(struct call *call, uint64_t groups) {
    struct onnx_value *weights = call->inputs[1];
    unsigned rank = weights->shape.rank, order[TENSOR_MAX_RANK] = {0};
    for (unsigned axis = 1; axis < rank; axis++)
        order[axis] = axis + 1 < rank ? axis + 1 : 1;
    uint64_t sizes[] = {groups, weights->shape.sizes[0] / groups,
                        shape_product(&weights->shape, 1, rank)};
    const struct tensor *arranged =
        tensor_shuffle(value_tensor(call->lowering, weights, order), order);
    return tensor_transpose(tensor_reshape(arranged, 3, sizes));
}

/* [positions][taps][channels] as [group][positions][taps * channels of a group]. */
static const struct tensor *patch_matrices(const struct tensor *patches, uint64_t groups) {
    if (!patches)
        return NULL;
    uint64_t positions = patches->shape[0], taps = patches->shape[1];
    uint64_t channels = patches->shape[2] / groups;
    patches = tensor_reshape(patches, 4, (uint64_t[]){positions, taps, groups, channels});
    return tensor_reshape(tensor_shuffle(patches, (unsigned[]){2, 0, 1, 3}), 3,
                          (uint64_t[]){groups, positions, taps * channels});
}

void lower_conv(struct call *call) {
    int64_t groups = attribute_integer(call, "group", 1);
    const struct shape *weights = &call->inputs[1]->shape;
    const struct tensor *x =
        check_types(call) && check_weights(call, groups) ? input_tensor(call, 0) : NULL;
    struct window window;
    if (!x || !window_read(call, x, weights->sizes + 2, &window))
        return;
    const struct tensor *patches = window_patches(&window, channels_last(call->steps, x), 0);
    const struct tensor *filters = filter_matrices(call, (uint64_t)groups);
    const struct tensor *y =
        multiply(call, patch_matrices(patches, (uint64_t)groups), filters, !call_input(call, 2));
    if (!y)
        return;
    y = tensor_reshape(tensor_shuffle(y, (unsigned[]){1, 0, 2}), 2,
                       (uint64_t[]){y->shape[1], weights->sizes[0]});
    if (call_input(call, 2))
        y = add_bias(call, expr_tensor(y), scaled(input_tensor(call, 2), 1), x->type);
    call_result(call, window_result(&window, y, x->shape[0], weights->sizes[0]));
}
