/* Products with a bias, and convolution as the product of a view of its windows. */
#include "src/ops/common.h"
#include "src/ops/nn/nn.h"
#include "src/ops/nn/tensors.h"

/* The size of a product, were its leading axes to broadcast. */
static uint64_t product_elements(const struct tensor *a, const struct tensor *b) {
    struct shape left = shape_of(a, a->rank), right = shape_of(b, b->rank);
    if (left.rank < 2 || right.rank < 2)
        return 0;
    left.sizes[left.rank - 1] = right.sizes[right.rank - 2] = 1;
    return shape_broadcast(&left, &right) ? shape_elements(&left) : 0;
}

const struct tensor *nn_product(struct program *steps, const struct tensor *a,
                                const struct tensor *b, bool float_result, const char *label) {
    if (!a || !b)
        return NULL;
    uint64_t bytes = min_u64(product_elements(a, b), INT64_MAX / 4) * type_size(a->type);
    if (!check_room(a->graph, "the product", label, bytes))
        return NULL;
    ipusim_matmul_options options = {sizeof options, .float_partials = 1,
                                     .float_result = float_result};
    return op_matmul(steps, a, b, &options, NULL);
}

const struct tensor *nn_add_bias(struct program *steps, const struct expr *product,
                                 const struct expr *bias, ipusim_type type, bool may_be_infinite) {
    const struct expr *sum = expr_binary(IPUSIM_OP_ADD, product, bias);
    bool is_mask = type == IPUSIM_HALF && may_be_infinite;
    return op_evaluate(steps, is_mask ? expr_convert(sum, type) : expr_cast(sum, type), "bias");
}

const struct tensor *filter_matrices(const struct tensor *weights, uint64_t groups) {
    struct shape shape = shape_of(weights, weights->rank);
    uint64_t sizes[] = {groups, shape.sizes[0] / groups, shape_product(&shape, 1, shape.rank)};
    const struct tensor *arranged = tensor_shuffle(weights, channels_last_order(shape.rank).axes);
    return tensor_transpose(tensor_reshape(arranged, 3, sizes));
}

const struct tensor *patch_matrices(const struct tensor *patches, uint64_t groups) {
    if (!patches)
        return NULL;
    uint64_t positions = patches->shape[0], taps = patches->shape[1];
    uint64_t channels = patches->shape[2] / groups;
    patches = tensor_reshape(patches, 4, (uint64_t[]){positions, taps, groups, channels});
    return tensor_reshape(tensor_shuffle(patches, (unsigned[]){2, 0, 1, 3}), 3,
                          (uint64_t[]){groups, positions, taps * channels});
}

void nn_convolution_gather(struct program *steps, struct convolution *convolution) {
    convolution->patches = window_patches(steps, convolution->window, convolution->x, 0);
}

void nn_convolution_filter(struct program *steps, struct convolution *convolution,
                           const struct tensor *weights) {
    if (!weights)
        return;
    const struct tensor *filters = filter_matrices(weights, convolution->groups);
    const struct tensor *patches = patch_matrices(convolution->patches, convolution->groups);
    const struct tensor *y =
        nn_product(steps, patches, filters, convolution->has_bias, convolution->label);
    if (y)
        convolution->rows = tensor_reshape(tensor_shuffle(y, (unsigned[]){1, 0, 2}), 2,
                                           (uint64_t[]){y->shape[1], weights->shape[0]});
}

const struct tensor *nn_convolution_finish(struct program *steps,
                                           const struct convolution *convolution,
                                           const struct tensor *bias, bool bias_may_be_infinite) {
    const struct tensor *x = convolution->x, *y = convolution->rows;
    if (!y)
        return NULL;
    if (convolution->has_bias)
        y = nn_add_bias(steps, expr_tensor(y), expr_cast(expr_tensor(bias), IPUSIM_FLOAT), x->type,
                        bias_may_be_infinite);
    return window_result(convolution->window, y, x->shape[0], convolution->rows->shape[1]);
}
