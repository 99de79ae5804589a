/* Lays tensors out for the passes round rings, and puts the results back in order. */
#include "src/ops/collectives/collectives.h"

#include <stdlib.h>

#include "src/ops/collectives/ring_passes.h"
#include "src/ops/common.h"

enum {
    DIRECT_BYTES = 32768,       /* up to here, the latency of a ring's steps outweighs its thrift */
    DIRECT_TILE_BYTES = 131072, /* of everyone's copies */
    LEAST_CHUNK_BYTES = 32
};

/* A replica's share of the data: a chunk of each part on each tile, padded at the end. */
struct layout {
    struct passes passes;
    uint64_t replicas, share, chunk;
};

static uint64_t padded_share(const struct layout *layout) {
    return layout->chunk * layout->passes.parts * layout->passes.tiles;
}

static void divide(struct layout *layout, uint64_t share, bool in_parts) {
    struct passes *passes = &layout->passes;
    uint64_t size = type_size(passes->type), most_parts = 2 * (uint64_t)passes->rings.axes;
    passes->parts =
        in_parts && share * size >= most_parts * LEAST_CHUNK_BYTES ? (unsigned)most_parts : 1;
    uint64_t even = divide_up(share, (uint64_t)graph_tile_count(passes->graph) * passes->parts);
    layout->share = share;
    layout->chunk =
        round_up(max_u64(even, min_u64(share, LEAST_CHUNK_BYTES / size)), UNIT_BYTES / size);
    passes->tiles = (unsigned)divide_up(share, layout->chunk * passes->parts);
}

/* False if there is nothing to pass round. */
static bool begin(struct layout *layout, const struct tensor *x, ipusim_operator op,
                  const char *name) {
    struct graph *graph = x->graph;
    *layout = (struct layout){{graph, graph_add_program(graph), name, .type = x->type, .op = op},
                              .replicas = graph_replicas(graph)};
    if (layout->replicas == 1 || !x->elements)
        return false;
    enum collective_algorithm wanted = graph_collective_algorithm(graph);
    bool uses_torus = wanted != COLLECTIVE_RING && rings_have_torus(graph);
    if (wanted == COLLECTIVE_TORUS && !uses_torus)
        return graph_fail(
            graph, "invalid_option",
            "the algorithm 'torus' needs a replica on each chip of a ring or a torus, "
            "but there are %u replicas on a %s",
            graph_replicas(graph), sim_topology_name(graph_target(graph)));
    bool ok = rings_find(graph, uses_torus, &layout->passes.rings);
    layout->passes.algorithm = layout->passes.rings.axes > 1 ? COLLECTIVE_TORUS : COLLECTIVE_RING;
    return ok;
}

static const struct tensor *finish(struct program *program, const struct layout *layout,
                                   const struct tensor *values, const struct tensor *result) {
    program_copy_many(layout->passes.program, &values, &result, 1, "result");
    program_sequence(program, layout->passes.program, layout->passes.name);
    return graph_ok(layout->passes.graph) ? result : NULL;
}

static const struct tensor *add_result(const struct tensor *x, unsigned rank, const uint64_t *shape,
                                       const char *name) {
    const struct tensor *result = graph_add_variable(x->graph, x->type, rank, shape, name);
    tensor_map_linearly(result, 0, 0, 0, 0);
    return result;
}

static const struct tensor *add_result_like(const struct tensor *x, const char *name) {
    bool is_model = tensor_is_mapped(x) && tensor_is_writable(x);
    return is_model ? tensor_clone(x, x->type, name) : add_result(x, x->rank, x->shape, name);
}

/* As `rows` rows, each made up to `length` with zeros. */
static const struct tensor *pad(const struct tensor *x, uint64_t rows, uint64_t length) {
    const struct tensor *sides[] = {tensor_reshape(x, 2, (uint64_t[]){rows, x->elements / rows}),
                                    NULL};
    if (x->elements == rows * length)
        return sides[0];
    sides[1] =
        graph_add_constant(x->graph, x->type, 2, (uint64_t[]){rows, length - x->elements / rows},
                           &(uint64_t){0}, true, "padding");
    return tensor_concat(sides, 2, 1);
}

static const struct tensor *as_parts(const struct layout *layout, const struct tensor *x,
                                     uint64_t length) {
    return tensor_reshape(x, 3, (uint64_t[]){layout->passes.tiles, layout->passes.parts, length});
}

static void split(const struct layout *layout, const struct tensor *x, uint64_t length,
                  const struct tensor **parts) {
    x = as_parts(layout, pad(x, 1, length * layout->passes.parts * layout->passes.tiles), length);
    for (unsigned part = 0; part < layout->passes.parts; part++)
        parts[part] = tensor_index(x, 1, part);
}

static const struct tensor *join(const struct layout *layout, const struct tensor **parts,
                                 uint64_t elements) {
    return tensor_slice(tensor_flatten(tensor_concat(parts, layout->passes.parts, 1)), 0, 0,
                        elements);
}

static bool check_operator(struct graph *graph, ipusim_operator op) {
    static const ipusim_operator allowed[] = {IPUSIM_OP_ADD, IPUSIM_OP_MUL, IPUSIM_OP_MIN,
                                              IPUSIM_OP_MAX, IPUSIM_OP_AND, IPUSIM_OP_OR,
                                              IPUSIM_OP_XOR};
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        if (op == allowed[i])
            return true;
    return graph_fail(
        graph, "invalid_option",
        "a collective reduces with ADD, MUL, MIN, MAX, AND, OR or XOR, not operator %d", op);
}

static bool goes_directly(const struct layout *layout, const struct tensor *x) {
    if (graph_collective_algorithm(x->graph) != COLLECTIVE_AUTO)
        return graph_collective_algorithm(x->graph) == COLLECTIVE_DIRECT;
    uint64_t bytes = x->elements * type_size(x->type), longest = 0;
    for (unsigned axis = 0; axis < layout->passes.rings.axes; axis++)
        longest = max_u64(longest, layout->passes.rings.along[axis][0].length);
    return bytes <= DIRECT_BYTES &&
           longest * divide_up(bytes, graph_tile_count(x->graph)) <= DIRECT_TILE_BYTES;
}

/* Plans them if they are asked for, or if a tour would leave links idle and be slower. */
static bool goes_over_trees(struct layout *layout, const struct tensor *x, struct tree_plan *plan) {
    struct graph *graph = x->graph;
    const struct sim_target *target = graph_target(graph);
    enum collective_algorithm wanted = graph_collective_algorithm(graph);
    bool is_possible = layout->replicas == sim_pod_chips(target) && trees_suit(target) &&
                       passes_suit_trees(&layout->passes);
    if (wanted == COLLECTIVE_TREES && !is_possible)
        return graph_fail(graph, "invalid_option",
                          "the algorithm 'trees' takes ADD, MUL, MIN or MAX of floats or halves, "
                          "with a replica on each of at most %d chips and no switches",
                          TREES_MOST_CHIPS);
    if (wanted != COLLECTIVE_TREES && (wanted != COLLECTIVE_AUTO || !is_possible ||
                                       layout->replicas == 2 || rings_have_torus(graph)))
        return false;
    divide(layout, x->elements, false);
    struct tree_load load = {layout->passes.tiles, layout->chunk * type_size(x->type) / UNIT_BYTES};
    if (!trees_plan(target, load, plan))
        return fail_memory(graph_error(graph));
    return wanted == COLLECTIVE_TREES || plan->cycles < tour_cycles(target, load);
}

const struct tensor *op_all_reduce(struct program *program, ipusim_operator op,
                                   const struct tensor *x, const char *name) {
    if (!operand_prepare(x) || !check_operator(x->graph, op))
        return NULL;
    struct layout layout;
    const struct tensor *values = x, *parts[MOST_PARTS];
    struct tree_plan plan = {0};
    bool has_work = begin(&layout, x, op, name ? name : "all-reduce");
    if (has_work && goes_directly(&layout, x)) {
        divide(&layout, x->elements, false);
        layout.passes.algorithm = COLLECTIVE_DIRECT;
        split(&layout, x, layout.chunk, parts);
        parts[0] = passes_reduce_directly(&layout.passes, parts[0]);
    } else if (has_work && goes_over_trees(&layout, x, &plan)) {
        layout.passes.algorithm = COLLECTIVE_TREES;
        split(&layout, x, layout.chunk, parts);
        parts[0] = passes_reduce_over_trees(&layout.passes, parts[0], &plan);
    } else if (has_work) {
        /* It does not matter who reduces what, so the data stays about where it is. */
        divide(&layout, divide_up(x->elements, layout.replicas), true);
        split(&layout, x, layout.replicas * layout.chunk, parts);
        passes_reduce_scatter(&layout.passes, parts);
        passes_all_gather(&layout.passes, parts);
    }
    free(plan.moves.items);
    if (has_work)
        values = join(&layout, parts, x->elements);
    return finish(program, &layout, values, add_result_like(x, layout.passes.name));
}

/* Rows with every replica's chunk of a part, from a tensor of padded shares. */
static const struct tensor *deal(const struct layout *layout, const struct tensor *shares,
                                 unsigned part) {
    const struct tensor **chunks =
        graph_allocate(layout->passes.graph, layout->replicas, sizeof *chunks);
    for (unsigned replica = 0; chunks && replica < layout->replicas; replica++)
        chunks[passes_chunk_of(&layout->passes, part, replica)] = tensor_index(
            as_parts(layout, tensor_index(shares, 0, replica), layout->chunk), 1, part);
    return chunks ? tensor_concat(chunks, layout->replicas, 1) : NULL;
}

const struct tensor *op_reduce_scatter(struct program *program, ipusim_operator op,
                                       const struct tensor *x, const char *name) {
    if (!operand_prepare(x) || !check_operator(x->graph, op))
        return NULL;
    if (!x->rank || x->shape[0] != graph_replicas(x->graph))
        return graph_fail(x->graph, "invalid_option",
                          "a reduce-scatter needs a first dimension of %u, one for each replica, "
                          "not the shape %s",
                          graph_replicas(x->graph), graph_shape_text(x));
    struct layout layout;
    const struct tensor *values = x, *parts[MOST_PARTS];
    if (begin(&layout, x, op, name ? name : "reduce-scatter")) {
        divide(&layout, x->elements / layout.replicas, true);
        const struct tensor *shares = pad(x, layout.replicas, padded_share(&layout));
        for (unsigned part = 0; part < layout.passes.parts; part++)
            parts[part] = deal(&layout, shares, part);
        passes_reduce_scatter(&layout.passes, parts);
        values = join(&layout, parts, layout.share);
    }
    return finish(program, &layout, values,
                  add_result(x, x->rank - 1, x->shape + 1, layout.passes.name));
}

/* Passes everyone's share round, and gives all of them in order of replica, without padding. */
static const struct tensor *gather_shares(struct layout *layout, const struct tensor **parts) {
    passes_all_gather(&layout->passes, parts);
    const struct tensor **shares =
        graph_allocate(layout->passes.graph, layout->replicas, sizeof *shares);
    for (unsigned replica = 0; shares && replica < layout->replicas; replica++) {
        const struct tensor *chunks[MOST_PARTS];
        for (unsigned part = 0; part < layout->passes.parts; part++) {
            uint64_t start = passes_chunk_of(&layout->passes, part, replica) * layout->chunk;
            chunks[part] = tensor_slice(parts[part], 1, start, start + layout->chunk);
        }
        shares[replica] = join(layout, chunks, layout->share);
    }
    return shares ? tensor_concat(shares, layout->replicas, 0) : NULL;
}

const struct tensor *op_all_gather(struct program *program, const struct tensor *x,
                                   const char *name) {
    if (!operand_prepare(x))
        return NULL;
    struct layout layout;
    const struct tensor *values = x, *parts[MOST_PARTS];
    if (begin(&layout, x, 0, name ? name : "all-gather")) {
        divide(&layout, x->elements, true);
        split(&layout, x, layout.chunk, parts);
        values = gather_shares(&layout, parts);
    }
    uint64_t shape[TENSOR_MAX_RANK + 1] = {layout.replicas};
    for (unsigned i = 0; i < x->rank; i++)
        shape[i + 1] = x->shape[i];
    return finish(program, &layout, values, add_result(x, x->rank + 1, shape, layout.passes.name));
}

/* The root gives each replica one of `shares` shares: the same to all, or each its own. */
static const struct tensor *scatter(struct layout *layout, const struct tensor *x, unsigned root,
                                    uint64_t shares) {
    struct passes *passes = &layout->passes;
    uint64_t length = layout->chunk * passes->parts;
    const struct tensor *all = passes_add_rows(passes, shares * length),
                        *own = passes_add_rows(passes, length);
    const struct tensor *padded =
        pad(pad(x, 1, shares * layout->share), shares, padded_share(layout));
    padded = tensor_reshape(padded, 3, (uint64_t[]){shares, passes->tiles, length});
    program_copy(passes->program, tensor_shuffle(padded, (unsigned[]){1, 0, 2}), all);
    program_copy(passes->program,
                 tensor_slice(all, 1, root % shares * length, (root % shares + 1) * length), own);
    struct replica_copy *copies = graph_allocate(passes->graph, layout->replicas, sizeof *copies);
    const uint32_t *everyone = passes->rings.everyone;
    size_t count = 0;
    for (unsigned replica = 0; copies && replica < layout->replicas; replica++)
        if (replica != root)
            copies[count++] = (struct replica_copy){
                tensor_slice(all, 1, replica % shares * length, (replica % shares + 1) * length),
                own, graph_pair_replicas(passes->graph, everyone + root, everyone + replica, 1)};
    program_copy_between_replicas(passes->program, copies, count,
                                  passes_step_name(passes, "scatter"));
    return own;
}

const struct tensor *op_broadcast(struct program *program, const struct tensor *x, unsigned root,
                                  const char *name) {
    if (!operand_prepare(x))
        return NULL;
    if (root >= graph_replicas(x->graph))
        return graph_fail(x->graph, "index_error", "there is no replica %u: the graph has %u", root,
                          graph_replicas(x->graph));
    struct layout layout;
    const struct tensor *values = x, *parts[MOST_PARTS];
    bool has_work = begin(&layout, x, 0, name ? name : "broadcast");
    if (has_work && goes_directly(&layout, x)) {
        divide(&layout, x->elements, false);
        layout.passes.algorithm = COLLECTIVE_DIRECT;
        values = scatter(&layout, x, root, 1);
    } else if (has_work) {
        divide(&layout, divide_up(x->elements, layout.replicas), true);
        const struct tensor *own =
            as_parts(&layout, scatter(&layout, x, root, layout.replicas), layout.chunk);
        for (unsigned part = 0; part < layout.passes.parts; part++)
            parts[part] = tensor_index(own, 1, part);
        values = gather_shares(&layout, parts);
    }
    values = tensor_slice(tensor_flatten(values), 0, 0, x->elements);
    return finish(program, &layout, values, add_result_like(x, layout.passes.name));
}
