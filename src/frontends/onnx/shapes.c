/* Operators that give the same elements another shape. They are views, and take no cycles. */
#include <inttypes.h>

#include "src/frontends/onnx/lowering.h"

static void give_reshaped(struct onnx_node *node, const struct shape *shape) {
    node_result(node, tensor_reshape(input_tensor(node, 0), shape->rank, shape->sizes));
}

/* Exporters join equal weights with Identity, so a known value stays known. */
void lower_identity(struct onnx_node *node) {
    node_result(node, input_tensor(node, 0));
    if (node_wants(node, 0))
        node->outputs[0]->data = node->inputs[0]->data;
}

void lower_dropout(struct onnx_node *node) {
    struct integers training = node_integers(node, 2, NULL);
    if (training.count && training.items[0])
        node_fail(node, "training_mode is not supported");
    lower_identity(node);
    ipusim_type mask = node->opset < 10 ? node->inputs[0]->dtype : IPUSIM_BOOL;
    if (node_wants(node, 1) && graph_ok(node->graph))
        node_give(node, 1,
                  filled(node->graph, node_tile_type(node, mask), &node->inputs[0]->shape, 1),
                  mask);
}

static const char *integers_text(struct graph *graph, struct integers list) {
    struct buffer text = {0};
    for (size_t i = 0; i < min_u64(list.count, 2 * TENSOR_MAX_RANK); i++)
        buffer_printf(&text, "%s%" PRId64, i ? ", " : "", list.items[i]);
    const char *kept = graph_format(graph, "[%s]", buffer_text(&text));
    buffer_free(&text);
    return kept;
}

static bool resolve_shape(const struct onnx_value *x, struct integers sizes, bool allow_zero,
                          struct shape *shape) {
    uint64_t *inferred = NULL;
    if (sizes.count > TENSOR_MAX_RANK)
        return false;
    for (; shape->rank < sizes.count; shape->rank++) {
        int64_t size = sizes.items[shape->rank];
        bool copies = size == 0 && !allow_zero;
        if (size < -1 || (size == -1 && inferred) || (copies && shape->rank >= x->shape.rank))
            return false;
        inferred = size == -1 ? &shape->sizes[shape->rank] : inferred;
        shape->sizes[shape->rank] = copies       ? x->shape.sizes[shape->rank]
                                    : size == -1 ? 1
                                                 : (uint64_t)size;
    }
    uint64_t known = shape_product(shape, 0, shape->rank);
    if (inferred && known)
        *inferred = value_elements(x) / known;
    return shape_product(shape, 0, shape->rank) == value_elements(x);
}

void lower_reshape(struct onnx_node *node) {
    const struct onnx_value *x = node->inputs[0];
    struct integers sizes = node_integers(node, 1, NULL);
    struct shape shape = {0};
    if (!resolve_shape(x, sizes, attribute_integer(node, "allowzero", 0), &shape))
        node_fail(node, "'%s' of shape %s cannot be reshaped to %s", x->name,
                  shape_text(node->graph, &x->shape), integers_text(node->graph, sizes));
    give_reshaped(node, &shape);
}

void lower_flatten(struct onnx_node *node) {
    const struct shape *own = &node->inputs[0]->shape;
    int64_t given = attribute_integer(node, "axis", 1);
    unsigned axis = own->rank;
    if (given == own->rank || node_axis(node, given, own->rank, &axis))
        give_reshaped(
            node,
            &(struct shape){2, {shape_product(own, 0, axis), shape_product(own, axis, own->rank)}});
}

void lower_squeeze(struct onnx_node *node) {
    const struct onnx_value *x = node->inputs[0];
    struct integers axes = node_integers(node, 1, "axes");
    struct shape shape = {0};
    uint32_t mask;
    if (!node_axes(node, axes, x->shape.rank, &mask))
        return;
    for (unsigned axis = 0; axis < x->shape.rank; axis++) {
        uint64_t size = x->shape.sizes[axis];
        if (mask >> axis & 1 && size != 1)
            node_fail(node, "axis %u of '%s' has the size %" PRIu64 ", not 1", axis, x->name, size);
        if (axes.count ? !(mask >> axis & 1) : size != 1)
            shape.sizes[shape.rank++] = size;
    }
    give_reshaped(node, &shape);
}

void lower_unsqueeze(struct onnx_node *node) {
    const struct shape *own = &node->inputs[0]->shape;
    struct integers axes = node_integers(node, 1, "axes");
    if (!axes.items || own->rank + axes.count > TENSOR_MAX_RANK) {
        node_fail(node, "it needs axes that give a result of at most %d", TENSOR_MAX_RANK);
        return;
    }
    struct shape shape = {.rank = own->rank + (unsigned)axes.count};
    uint32_t mask;
    if (!node_axes(node, axes, shape.rank, &mask))
        return;
    for (unsigned axis = 0, next = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = mask >> axis & 1 ? 1 : own->sizes[next++];
    give_reshaped(node, &shape);
}

void lower_transpose(struct onnx_node *node) {
    unsigned rank = node->inputs[0]->shape.rank, order[TENSOR_MAX_RANK] = {0};
    struct integers given = attribute_integers(node, "perm");
    uint32_t mask;
    if (given.items && given.count != rank)
        node_fail(node, "perm has %zu entries for a tensor of rank %u", given.count, rank);
    if (!node_axes(node, given, rank, &mask))
        return;
    for (unsigned i = 0; i < rank; i++)
        node_axis(node, given.items ? given.items[i] : rank - 1 - i, rank, &order[i]);
    node_result(node, tensor_shuffle(input_tensor(node, 0), order));
}

void lower_expand(struct onnx_node *node) {
    const struct onnx_value *x = node->inputs[0];
    struct shape shape = {0};
    if (node_shape(node, 1, &shape) && !shape_broadcast(&shape, &x->shape))
        node_fail(node, "'%s' of shape %s cannot be expanded to %s", x->name,
                  shape_text(node->graph, &x->shape), shape_text(node->graph, &shape));
    node_result(node, tensor_broadcast(input_tensor(node, 0), shape.rank, shape.sizes));
}

void lower_tile(struct onnx_node *node) {
    struct shape shape = node->inputs[0]->shape, repeats = {0};
    if (node_shape(node, 1, &repeats) && repeats.rank != shape.rank)
        node_fail(node, "it has %u repeats for a tensor of rank %u", repeats.rank, shape.rank);
    const struct tensor *x = input_tensor(node, 0);
    for (unsigned axis = 0; x && axis < shape.rank; axis++) {
        uint64_t blocks[] = {shape_product(&shape, 0, axis), 1,
                             shape_product(&shape, axis, shape.rank)};
        x = tensor_reshape(x, 3, blocks);
        blocks[1] = repeats.sizes[axis];
        shape.sizes[axis] *= blocks[1];
        x = tensor_reshape(tensor_broadcast(x, 3, blocks), shape.rank, shape.sizes);
    }
    node_result(node, x);
}

void lower_constant_of_shape(struct onnx_node *node) {
    static const float zero;
    const Onnx__AttributeProto *given = attribute_find(node, "value");
    struct onnx_array array = {NULL, {IPUSIM_FLOAT, {0, {0}}}, &zero};
    if (given && given->t)
        array = tensor_proto_array(given->t);
    if (array.type.dtype == TYPE_NONE || npy_bytes(&array.type) != type_size(array.type.dtype))
        node_fail(node, "its value is not one element of a supported type");
    struct shape shape = {0};
    if (!node_shape(node, 0, &shape) || !node_wants(node, 0))
        return;
    struct onnx_value element = {node->outputs[0]->name, array.type.dtype, .data = array.data};
    element.precision = node->precision;
    if (node->steps) {
        value_tensor(node->lowering, &element, NULL);
    } else {
        /* The shape has been read, so the element takes its place as the source of the view. */
        element.tensor = tensor_strided(node->inputs[0]->tensor, 0, 0, NULL, NULL);
        *node->inputs[0] = element;
    }
    node_give(node, 0, tensor_broadcast(element.tensor, shape.rank, shape.sizes), element.dtype);
}
