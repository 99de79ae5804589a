/* Running totals. A worker runs along a whole line. If the lines are too few for the workers, each
 * is cut into stretches, which start from the running totals of the stretches' sums. */
#include "src/ops/costs.h"
#include "src/ops/indexing/gradients.h"
#include "src/ops/indexing/indexing.h"
#include "src/ops/layout.h"
#include "src/ops/reduce.h"

enum { LEAST_STRETCH = 32, LEAST_CUT_LENGTH = 128 };

/* As asm/prefix_sum.s has it. */
struct prefix_state {
    uint32_t result, x, starts;
    uint32_t slabs, length, inner;
    uint32_t first;
    int32_t step;
};

struct direction {
    bool exclusive, reversed;
};

static const struct tensor *box_of(const struct tensor *x, struct extent at, struct extent size) {
    return tensor_slice(tensor_slice(x, 0, at.outer, at.outer + size.outer), x ? x->rank - 1 : 0,
                        at.inner, at.inner + size.inner);
}

/* x is [slabs][length][inner], and `starts` [slabs][inner] or null. */
static const struct tensor *run_along(struct program *steps, const struct tensor *x,
                                      const struct tensor *starts, struct direction direction) {
    if (!x)
        return NULL;
    struct graph *graph = x->graph;
    struct costs costs = costs_of(graph);
    struct extent whole = {x->shape[0], x->shape[1], x->shape[2]}, step = whole, at = {0};
    uint64_t lines = max_u64(divide_up(whole.outer * whole.inner, costs.tiles), costs.workers);
    step.inner = min_u64(whole.inner, lines);
    step.outer = step.inner < whole.inner ? 1 : divide_up(lines, whole.inner);

    unsigned bytes = type_size(x->type);
    const char *kind = x->type == IPUSIM_FLOAT ? "float" : bytes == 8 ? "wide" : "integer";
    const struct codelet *codelet = kernel_macro(graph, "prefix_sum", "prefix_sum %s, %u, %d", kind,
                                                 bytes, direction.exclusive);
    struct compute_set *set = graph_add_compute_set(graph, "totals");
    const struct tensor *result = graph_add_variable(graph, x->type, 3, x->shape, "totals");
    uint64_t job = 0,
             jobs = divide_up(whole.outer, step.outer) * divide_up(whole.inner, step.inner);
    for (; at.outer < whole.outer && graph_ok(graph); at.outer += step.outer)
        for (at.inner = 0; at.inner < whole.inner; at.inner += step.inner) {
            struct extent size = {part_length(whole.outer, at.outer, step.outer), whole.length,
                                  part_length(whole.inner, at.inner, step.inner)};
            int32_t words = (int32_t)(size.inner * bytes / 4);
            struct prefix_state state = {
                .slabs = (uint32_t)size.outer,
                .length = (uint32_t)size.length,
                .inner = (uint32_t)size.inner,
                .first =
                    direction.reversed ? (uint32_t)((size.length - 1) * size.inner * bytes) : 0,
                .step = direction.reversed ? -words : words};
            unsigned tile = tile_for_job(graph, job++, jobs);
            struct vertex *vertex = kernel_vertex(set, codelet, tile, &state, sizeof state);
            const struct tensor *totals = box_of(result, at, size);
            tensor_map(totals, tile);
            vertex_connect(vertex, KERNEL_OUTPUT(offsetof(struct prefix_state, result)), totals);
            vertex_connect(vertex, KERNEL_ELEMENTS(offsetof(struct prefix_state, x)),
                           box_of(x, at, size));
            if (starts)
                vertex_connect(vertex, KERNEL_ELEMENTS(offsetof(struct prefix_state, starts)),
                               box_of(starts, at, size));
        }
    program_execute(steps, set);
    return result;
}

static const struct tensor *totals_of(struct program *steps, const struct tensor *x,
                                      struct direction direction) {
    if (!x)
        return NULL;
    struct costs costs = costs_of(x->graph);
    uint64_t outer = x->shape[0], length = x->shape[1], inner = x->shape[2];
    uint64_t stretch = divide_up(length, max_u64(costs.tiles * costs.workers / (outer * inner), 1));
    stretch = min_u64(max_u64(stretch, LEAST_STRETCH), MAX_REPEAT_COUNT);
    if (length < LEAST_CUT_LENGTH || stretch >= length)
        return run_along(steps, x, NULL, direction);

    uint64_t count = divide_up(length, stretch);
    x = RESHAPE(tensor_padded(x, 1, count * stretch), outer * count, stretch, inner);
    const struct tensor *sums =
        reduce_middle(steps, FOLD_ADD, (struct extent){outer * count, stretch, inner}, x, NULL);
    const struct tensor *starts = totals_of(steps, RESHAPE(sums, outer, count, inner),
                                            (struct direction){true, direction.reversed});
    x = run_along(steps, x, RESHAPE(starts, outer * count, inner), direction);
    return tensor_slice(RESHAPE(x, outer, count * stretch, inner), 1, 0, length);
}

const struct tensor *op_prefix_sum(struct program *program, const struct tensor *x, unsigned axis,
                                   bool exclusive, bool reversed, const char *name) {
    if (!operand_map(x) || !operand_is_number(x, "prefix_sum") ||
        !operand_has_axis(x, axis, "prefix_sum") || !operand_fits(x, "prefix_sum"))
        return NULL;
    struct program *steps = graph_add_program(x->graph);
    struct shape shape = shape_of(x, x->rank);
    ipusim_type type = fold_result_type(x->type);
    const struct tensor *totals =
        x->type == type && x->elements ? operand_in_order(steps, x) : op_cast(steps, x, type, NULL);
    if (x->elements)
        totals = totals_of(steps,
                           RESHAPE(totals, shape_product(&shape, 0, axis), shape.sizes[axis],
                                   shape_product(&shape, axis + 1, shape.rank)),
                           (struct direction){exclusive, reversed});
    if (x->type == IPUSIM_HALF)
        totals = op_cast(steps, totals, IPUSIM_HALF, NULL);
    struct finish finish = {program, steps, name ? name : "prefix_sum",
                            tensor_reshape(totals, shape.rank, shape.sizes), axis};
    return finish_prefix_sum(finish, x, exclusive, reversed);
}
