/* Gradients through views. Undoing a view is mostly another view, padded with zeros; only where it
 * takes an element more than once is there a sum to compute. */
#include <stdlib.h>

#include "src/frontends/training/backward.h"

enum { MOST_FUSED_TERMS = 8 };

static const struct tensor *zeros(struct graph *graph, ipusim_type type, uint64_t rows,
                                  uint64_t columns) {
    return graph_add_constant(graph, type, 2, (uint64_t[]){rows, columns}, &(uint32_t){0}, true,
                              "zero");
}

const struct tensor *sum_terms(struct program *steps, tensor_list *terms) {
    while (terms->count > 1) {
        size_t first = terms->count - min_u64(terms->count, MOST_FUSED_TERMS);
        const struct expr *sum = expr_tensor(terms->items[first]);
        for (size_t i = first + 1; i < terms->count; i++)
            sum = expr_binary(IPUSIM_OP_ADD, sum, expr_tensor(terms->items[i]));
        terms->items[first] = op_evaluate(steps, sum, "add");
        terms->count = first + 1;
    }
    return terms->count ? terms->items[0] : NULL;
}

/* ---- Strided views ---- */

/* Entry (i, j, ...) of `values` belongs at offset + i * strides[0] + j * strides[1] + ... */
struct placement {
    const struct tensor *values;
    uint64_t offset, strides[TENSOR_MAX_RANK];
};

/* Sums the dimensions that repeat an element, and puts the rest in order of falling stride. */
static struct placement place(struct program *steps, const struct view *view,
                              const struct tensor *gradient) {
    struct placement placed = {.offset = view->offset};
    uint64_t shape[TENSOR_MAX_RANK] = {0};
    unsigned rank = (unsigned)view->count, order[TENSOR_MAX_RANK] = {0};
    uint32_t repeats = 0;
    for (unsigned i = 0; i < rank; i++)
        shape[i] = view->dimensions[i].count;
    gradient = tensor_reshape(gradient, rank, shape);
    for (unsigned i = 0; i < rank; i++) {
        int64_t stride = view->dimensions[i].stride;
        repeats |= (uint32_t)(stride == 0) << i;
        if (stride < 0) {
            gradient = tensor_stride(gradient, i, shape[i] - 1, shape[i], -1);
            placed.offset += (uint64_t)stride * (shape[i] - 1);
        }
        unsigned at = i;
        for (; at > 0 && placed.strides[at - 1] < (uint64_t)llabs(stride); at--) {
            placed.strides[at] = placed.strides[at - 1];
            order[at] = order[at - 1];
        }
        placed.strides[at] = (uint64_t)llabs(stride);
        order[at] = i;
    }
    if (repeats)
        gradient = op_reduce(steps, IPUSIM_REDUCE_SUM, gradient, repeats, true, NULL);
    placed.values = tensor_shuffle(gradient, order);
    return placed;
}

/* A dimension whose entries must be placed one by one because they overlap; or the rank. */
static unsigned overlapping_dimension(const struct placement *placed) {
    const uint64_t *shape = placed->values->shape;
    uint64_t reach = 0, longest = 0;
    unsigned widest = 0;
    for (unsigned i = placed->values->rank; i-- > 0;) {
        uint64_t span = placed->strides[i] * (shape[i] - 1);
        if (span && placed->strides[i] <= reach)
            return shape[i] < shape[widest] ? i : widest;
        if (span > longest) {
            longest = span;
            widest = i;
        }
        reach += span;
    }
    return placed->values->rank;
}

/* Cuts a tensor into rows of `length`, and puts zeros around each. */
static const struct tensor *pad_rows(const struct tensor *x, uint64_t length, uint64_t before,
                                     uint64_t after) {
    if (!x)
        return NULL;
    uint64_t rows = x->elements / length;
    const struct tensor *parts[3];
    size_t count = 0;
    if (before)
        parts[count++] = zeros(x->graph, x->type, rows, before);
    parts[count++] = tensor_reshape(x, 2, (uint64_t[]){rows, length});
    if (after)
        parts[count++] = zeros(x->graph, x->type, rows, after);
    return tensor_concat(parts, count, 1);
}

/* A view of `size` elements with the values, none of which overlap, in their places. */
static const struct tensor *spread(const struct placement *placed, uint64_t size) {
    const struct tensor *x = placed->values;
    uint64_t length = 1;
    for (unsigned i = x->rank; x && i-- > 0;) {
        uint64_t count = placed->values->shape[i], stride = placed->strides[i];
        if (count == 1)
            continue;
        if (!(x = pad_rows(x, length, 0, stride - length)))
            return NULL;
        length += (count - 1) * stride;
        x = tensor_reshape(x, 2, (uint64_t[]){x->elements / (count * stride), count * stride});
        x = tensor_slice(x, 1, 0, length);
    }
    return tensor_flatten(pad_rows(x, length, placed->offset, size - placed->offset - length));
}

static const struct tensor *undo_placement(struct program *steps, const struct placement *placed,
                                           uint64_t size) {
    if (!tensor_ok(placed->values))
        return NULL;
    unsigned dimension = overlapping_dimension(placed);
    if (dimension == placed->values->rank)
        return spread(placed, size);
    tensor_list terms = {0};
    for (uint64_t i = 0; i < placed->values->shape[dimension] && tensor_ok(placed->values); i++) {
        struct placement part = *placed;
        part.values = tensor_slice(placed->values, dimension, i, i + 1);
        part.offset += i * placed->strides[dimension];
        tensor_list_add(&terms, undo_placement(steps, &part, size));
    }
    const struct tensor *sum = sum_terms(steps, &terms);
    free(terms.items);
    return sum;
}

/* ---- From a view to its variables, and back ---- */

/* The operation whose result is just this view, unless its variable's gradient is asked for. */
static struct entry *producer_of(struct tape *tape, const struct view *view) {
    uint32_t id = view_run(view, 0, 1).variable->id;
    if (id >= tape->variable_count || !tape->variables[id].last_writer)
        return NULL;
    struct entry *entry = &tape->entries.items[tape->variables[id].last_writer - 1];
    if (!entry->operation || entry->operation->result->view != view)
        return NULL;
    for (size_t i = 0; i < entry->written_variables.count; i++)
        if (tape->variables[entry->written_variables.items[i]].is_requested)
            return NULL;
    return entry;
}

static void add_to_view(struct backward *backward, const struct view *view,
                        const struct tensor *gradient) {
    /* A constant here is all padding. */
    if (!gradient || !tape_view_is_active(&backward->tape, view) || tensor_is_constant(gradient))
        return;
    struct entry *producer = producer_of(&backward->tape, view);
    if (producer) {
        tensor_list_add(&producer->gradients, tensor_flatten(gradient));
    } else if (view->kind == VIEW_VARIABLE) {
        tensor_list_add(&backward->tape.variables[view->variable->id].gradients,
                        tensor_flatten(gradient));
    } else if (view->kind == VIEW_STRIDED) {
        struct placement placed = place(backward->steps, view, gradient);
        add_to_view(backward, view->source,
                    undo_placement(backward->steps, &placed, view->source->elements));
    } else {
        gradient = tensor_reshape(gradient, 2, (uint64_t[]){view->elements / view->row, view->row});
        for (const struct view_part *part = view->parts; part < view->parts + view->count; part++)
            add_to_view(backward, part->view,
                        tensor_slice(gradient, 1, part->start, part->start + part->length));
    }
}

void gradient_add(struct backward *backward, const struct tensor *tensor,
                  const struct tensor *gradient) {
    if (tensor_ok(tensor) && type_is_floating(tensor->type))
        add_to_view(backward, tensor->view, gradient);
}

static const struct tensor *of_view(struct backward *backward, const struct view *view,
                                    ipusim_type type) {
    if (view->kind == VIEW_VARIABLE) {
        tensor_list *terms = &backward->tape.variables[view->variable->id].gradients;
        return terms->count ? sum_terms(backward->steps, terms)
                            : zeros(backward->graph, type, 1, view->elements);
    }
    if (view->kind == VIEW_STRIDED) {
        uint64_t shape[TENSOR_MAX_RANK] = {0};
        int64_t strides[TENSOR_MAX_RANK] = {0};
        for (size_t i = 0; i < view->count; i++) {
            shape[i] = view->dimensions[i].count;
            strides[i] = view->dimensions[i].stride;
        }
        return tensor_strided(of_view(backward, view->source, type), view->offset,
                              (unsigned)view->count, shape, strides);
    }
    const struct tensor **parts = graph_allocate(backward->graph, view->count, sizeof *parts);
    for (size_t i = 0; parts && i < view->count; i++)
        parts[i] = tensor_reshape(of_view(backward, view->parts[i].view, type), 2,
                                  (uint64_t[]){view->elements / view->row, view->parts[i].length});
    return tensor_concat(parts, view->count, 1);
}

const struct tensor *gradient_of(struct backward *backward, const struct tensor *tensor) {
    const struct tensor *gradient = tensor->elements ? of_view(backward, tensor->view, tensor->type)
                                                     : zeros(backward->graph, tensor->type, 0, 0);
    return tensor_reshape(gradient, tensor->rank, tensor->shape);
}
