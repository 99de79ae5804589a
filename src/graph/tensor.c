/* The operations that make one tensor from another, and their checks. */
#include <inttypes.h>

#include "src/graph/view.h"

/* A shape with the stride of each dimension in its tensor's flat index. */
struct window {
    uint64_t shape[TENSOR_MAX_RANK];
    int64_t strides[TENSOR_MAX_RANK];
};

static struct window window_of(const struct tensor *tensor) {
    struct window window = {{0}, {0}};
    int64_t stride = 1;
    for (unsigned i = tensor->rank; i-- > 0;) {
        window.shape[i] = tensor->shape[i];
        window.strides[i] = stride;
        stride *= (int64_t)tensor->shape[i];
    }
    return window;
}

static bool has_dimension(const struct tensor *tensor, unsigned dimension) {
    if (tensor_ok(tensor) && dimension >= tensor->rank)
        graph_fail(tensor->graph, "index_error", "'%s' of shape %s has no dimension %u",
                   tensor_name(tensor), graph_shape_text(tensor), dimension);
    return tensor_ok(tensor);
}

/* Widens [*low, *high] by `count` steps; false if that leaves [0, size). */
static bool reaches_inside(int64_t *low, int64_t *high, uint64_t count, int64_t step,
                           uint64_t size) {
    int64_t reach;
    if (count > GRAPH_MAX_ELEMENTS || __builtin_mul_overflow((int64_t)count - 1, step, &reach) ||
        reach < -*low || reach >= (int64_t)size - *high)
        return false;
    *(reach < 0 ? low : high) += reach;
    return true;
}

const struct tensor *tensor_strided(const struct tensor *tensor, uint64_t offset, unsigned rank,
                                    const uint64_t *shape, const int64_t *strides) {
    uint64_t elements = 0;
    if (!tensor || !graph_check_shape(tensor->graph, rank, shape, &elements))
        return NULL;
    struct view_dimension dimensions[TENSOR_MAX_RANK];
    int64_t low = (int64_t)offset, high = low;
    bool inside = offset < tensor->elements;
    for (unsigned i = 0; i < rank; i++) {
        dimensions[i] = (struct view_dimension){shape[i], strides[i]};
        inside = inside && reaches_inside(&low, &high, shape[i], strides[i], tensor->elements);
    }
    if (elements && !inside)
        return graph_fail(tensor->graph, "index_error", "a view reaches outside '%s' of shape %s",
                          tensor_name(tensor), graph_shape_text(tensor));
    return tensor_create(tensor->graph, tensor->type, rank, shape,
                         view_strided(tensor->graph, tensor->view, offset, rank, dimensions));
}

static const char *shape_text(struct graph *graph, unsigned rank, const uint64_t *shape) {
    return graph_shape_text(&(struct tensor){.graph = graph, .rank = rank, .shape = shape});
}

const struct tensor *tensor_reshape(const struct tensor *tensor, unsigned rank,
                                    const uint64_t *shape) {
    uint64_t elements = 0;
    if (!tensor || !graph_check_shape(tensor->graph, rank, shape, &elements))
        return NULL;
    if (elements != tensor->elements)
        return graph_fail(tensor->graph, "tensor_creation_error",
                          "'%s' of shape %s cannot be reshaped to %s", tensor_name(tensor),
                          graph_shape_text(tensor), shape_text(tensor->graph, rank, shape));
    return tensor_create(tensor->graph, tensor->type, rank, shape, tensor->view);
}

const struct tensor *tensor_flatten(const struct tensor *tensor) {
    return tensor ? tensor_reshape(tensor, 1, &tensor->elements) : NULL;
}

const struct tensor *tensor_stride(const struct tensor *tensor, unsigned dimension, uint64_t first,
                                   uint64_t count, int64_t step) {
    if (!has_dimension(tensor, dimension))
        return NULL;
    struct window window = window_of(tensor);
    uint64_t size = tensor->shape[dimension];
    int64_t low = (int64_t)first, high = low;
    if (count && (first >= size || !reaches_inside(&low, &high, count, step, size)))
        return graph_fail(tensor->graph, "index_error",
                          "%" PRIu64 " entries from %" PRIu64 " in steps of %" PRId64
                          " leave dimension %u of '%s', whose shape is %s",
                          count, first, step, dimension, tensor_name(tensor),
                          graph_shape_text(tensor));
    uint64_t offset = first * (uint64_t)window.strides[dimension];
    window.shape[dimension] = count;
    window.strides[dimension] *= count > 1 ? step : 1;
    return tensor_strided(tensor, offset, tensor->rank, window.shape, window.strides);
}

const struct tensor *tensor_slice(const struct tensor *tensor, unsigned dimension, uint64_t begin,
                                  uint64_t end) {
    if (!has_dimension(tensor, dimension))
        return NULL;
    if (begin > end || end > tensor->shape[dimension])
        return graph_fail(tensor->graph, "index_error",
                          "the slice [%" PRIu64 ", %" PRIu64
                          ") is not within dimension %u of '%s', whose shape is %s",
                          begin, end, dimension, tensor_name(tensor), graph_shape_text(tensor));
    return tensor_stride(tensor, dimension, begin, end - begin, 1);
}

const struct tensor *tensor_index(const struct tensor *tensor, unsigned dimension, uint64_t index) {
    if (has_dimension(tensor, dimension) && index >= tensor->shape[dimension])
        return graph_fail(tensor->graph, "index_error",
                          "dimension %u of '%s', whose shape is %s, has no entry %" PRIu64,
                          dimension, tensor_name(tensor), graph_shape_text(tensor), index);
    const struct tensor *slice = tensor_stride(tensor, dimension, index, 1, 1);
    if (!slice)
        return NULL;
    uint64_t shape[TENSOR_MAX_RANK] = {0};
    for (unsigned i = 0; i + 1 < slice->rank; i++)
        shape[i] = slice->shape[i + (i >= dimension)];
    return tensor_reshape(slice, slice->rank - 1, shape);
}

const struct tensor *tensor_shuffle(const struct tensor *tensor, const unsigned *order) {
    if (!tensor_ok(tensor))
        return NULL;
    struct window before = window_of(tensor), after = before;
    unsigned seen = 0;
    for (unsigned i = 0; i < tensor->rank; i++) {
        if (order[i] >= tensor->rank || seen >> order[i] & 1)
            return graph_fail(tensor->graph, "index_error",
                              "the order must name each of the %u dimensions of '%s' once",
                              tensor->rank, tensor_name(tensor));
        seen |= 1U << order[i];
        after.shape[i] = before.shape[order[i]];
        after.strides[i] = before.strides[order[i]];
    }
    return tensor_strided(tensor, 0, tensor->rank, after.shape, after.strides);
}

const struct tensor *tensor_transpose(const struct tensor *tensor) {
    if (!has_dimension(tensor, 1))
        return NULL;
    unsigned order[TENSOR_MAX_RANK];
    for (unsigned i = 0; i < TENSOR_MAX_RANK; i++)
        order[i] = i;
    order[tensor->rank - 2] = tensor->rank - 1;
    order[tensor->rank - 1] = tensor->rank - 2;
    return tensor_shuffle(tensor, order);
}

const struct tensor *tensor_broadcast(const struct tensor *tensor, unsigned rank,
                                      const uint64_t *shape) {
    uint64_t elements;
    if (!tensor || !graph_check_shape(tensor->graph, rank, shape, &elements))
        return NULL;
    struct window window = window_of(tensor);
    int64_t strides[TENSOR_MAX_RANK] = {0};
    bool fits = rank >= tensor->rank;
    for (unsigned i = 0; fits && i < tensor->rank; i++) {
        unsigned place = i + rank - tensor->rank;
        if (tensor->shape[i] == shape[place])
            strides[place] = window.strides[i];
        else
            fits = tensor->shape[i] == 1;
    }
    if (!fits)
        return graph_fail(tensor->graph, "tensor_creation_error",
                          "'%s' of shape %s cannot be broadcast to %s", tensor_name(tensor),
                          graph_shape_text(tensor), shape_text(tensor->graph, rank, shape));
    return tensor_strided(tensor, 0, rank, shape, strides);
}

static bool can_join(const struct tensor *first, const struct tensor *part, unsigned dimension) {
    if (part->type != first->type)
        return graph_fail(first->graph, "type_error", "cannot join '%s' (%s) and '%s' (%s)",
                          tensor_name(first), type_name(first->type), tensor_name(part),
                          type_name(part->type));
    bool fits = part->rank == first->rank;
    for (unsigned i = 0; fits && i < first->rank; i++)
        fits = i == dimension || part->shape[i] == first->shape[i];
    if (!fits)
        graph_fail(first->graph, "tensor_creation_error",
                   "cannot join shapes %s and %s along dimension %u", graph_shape_text(first),
                   graph_shape_text(part), dimension);
    return fits;
}

const struct tensor *tensor_concat(const struct tensor *const *parts, size_t count,
                                   unsigned dimension) {
    if (!parts || !count || !has_dimension(parts[0], dimension))
        return NULL;
    const struct tensor *first = parts[0];
    struct window window = window_of(first);
    uint64_t elements, rows = 1;
    for (size_t i = 1; i < count; i++) {
        if (!parts[i] || !can_join(first, parts[i], dimension))
            return NULL;
        window.shape[dimension] += parts[i]->shape[dimension];
        if (!graph_check_shape(first->graph, first->rank, window.shape, &elements))
            return NULL;
    }
    for (unsigned i = 0; i < dimension; i++)
        rows *= first->shape[i];
    return tensor_create(first->graph, first->type, first->rank, window.shape,
                         view_concat(first->graph, parts, count, rows));
}

const struct tensor *tensor_reinterpret(const struct tensor *tensor, ipusim_type type) {
    if (!tensor || !graph_check_type(tensor->graph, type))
        return NULL;
    if (type_size(type) != type_size(tensor->type))
        return graph_fail(tensor->graph, "type_error",
                          "'%s' (%s) cannot be seen as %s, which has another size",
                          tensor_name(tensor), type_name(tensor->type), type_name(type));
    return tensor_create(tensor->graph, type, tensor->rank, tensor->shape, tensor->view);
}
