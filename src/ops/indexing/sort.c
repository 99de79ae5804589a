/* Sort and top-k. sort.h describes the method, and asm/sort.s the items that it works on. */
#include "src/ops/indexing/sort.h"
#include "src/ops/indexing/gradients.h"

#include "src/ops/indexing/indexing.h"
#include "src/ops/layout.h"

enum { MOST_KEYS = 1 << 30 }; /* a tag has 30 bits for the position */

/* As asm/sort.s has them. */
struct runs_state {
    uint32_t out, keys, flip;
    uint32_t pieces, piece_shift, piece_keys, row_keys, run_bytes, first_position;
};

struct merge_state {
    uint32_t out, first, second;
    uint32_t run, begin, end; /* in bytes */
};

struct merge_share {
    uint32_t pair, begin, out; /* in bytes */
    uint32_t count;
};

struct split_state {
    uint32_t keys, positions, items, count, flip;
};

/* The part of some rows that one tile has. */
struct block {
    const struct tensor *items; /* in words */
    uint64_t rows;
    unsigned tile;
};

struct sorter {
    struct graph *graph;
    struct program *steps;
    struct sort_plan plan;
    ipusim_type type;
    uint32_t flip;
    struct block *blocks; /* [groups of rows][blocks] */
    uint64_t count;
    uint64_t run; /* the items of each run so far */
};

/* A compute set, and the variable for what its vertices give. */
struct stage {
    struct compute_set *set;
    const struct tensor *items;
    uint64_t slot_words;
};

static const struct codelet *key_codelet(const struct sorter *sorter, const char *macro) {
    ipusim_type type = sorter->type;
    const char *kind = type == IPUSIM_UINT32 || type == IPUSIM_UINT64 ? "unsigned" : "signed";
    if (type_is_floating(type))
        kind = type == IPUSIM_HALF ? "half" : "float";
    enum isa_op load = type_integer_load(type == IPUSIM_HALF ? IPUSIM_INT16 : type);
    return kernel_macro(sorter->graph, "sort", "%s %s, %u, %s", macro, kind, type_size(type),
                        isa_first_form(load)->mnemonic);
}

static uint64_t words_of(const struct sorter *sorter, uint64_t items) {
    return items * sorter->plan.item_bytes / sizeof(uint32_t);
}

static struct stage begin_stage(struct sorter *sorter, const char *name, uint64_t block_items) {
    uint64_t words = words_of(sorter, block_items);
    return (struct stage){graph_add_compute_set(sorter->graph, name),
                          VARIABLE(sorter->graph, IPUSIM_UINT32, "items", sorter->count * words),
                          words};
}

/* Gives a block its place in the stage's variable, and makes that the vertex's output. */
static void renew_block(struct sorter *sorter, const struct stage *stage, struct vertex *vertex,
                        struct block *block, uint64_t items) {
    uint64_t begin = (uint64_t)(block - sorter->blocks) * stage->slot_words;
    block->items = tensor_slice(stage->items, 0, begin, begin + words_of(sorter, items));
    tensor_map(block->items, block->tile);
    vertex_connect(vertex, KERNEL_OUTPUT(0), block->items);
}

static void make_runs(struct sorter *sorter, const struct tensor *keys) {
    const struct sort_plan *plan = &sorter->plan;
    sorter->run = min_u64(plan->piece_keys, plan->wanted);
    struct stage stage =
        begin_stage(sorter, "runs", (plan->tile_rows << plan->piece_shift) * sorter->run);
    const struct codelet *codelet = key_codelet(sorter, "make_runs");
    for (uint64_t i = 0; i < sorter->count && graph_ok(sorter->graph); i++) {
        uint64_t row = i / plan->blocks * plan->tile_rows,
                 first = i % plan->blocks * plan->block_keys;
        struct block *block = &sorter->blocks[i];
        block->rows = part_length(plan->rows, row, plan->tile_rows);
        block->tile = tile_for_job(sorter->graph, i, sorter->count);
        struct runs_state state = {.flip = sorter->flip,
                                   .pieces = (uint32_t)(block->rows << plan->piece_shift),
                                   .piece_shift = plan->piece_shift,
                                   .piece_keys = (uint32_t)plan->piece_keys,
                                   .row_keys =
                                       (uint32_t)part_length(plan->length, first, plan->block_keys),
                                   .run_bytes = (uint32_t)(sorter->run * plan->item_bytes),
                                   .first_position = (uint32_t)first};
        struct vertex *vertex =
            kernel_vertex(stage.set, codelet, block->tile, &state, sizeof state);
        vertex_connect(vertex, KERNEL_ELEMENTS(offsetof(struct runs_state, keys)),
                       tensor_block(keys, row, block->rows, first, state.row_keys));
        renew_block(sorter, &stage, vertex, block, state.pieces * sorter->run);
    }
    program_execute(sorter->steps, stage.set);
}

struct merge {
    const struct tensor *first, *second; /* no second: the pairs lie in the first */
    uint64_t pairs;
    uint64_t begin, kept; /* the items of each merged pair that stay */
};

static void add_merge(struct sorter *sorter, const struct stage *stage, struct block *block,
                      struct merge merge) {
    uint64_t size = sorter->plan.item_bytes, workers = graph_workers(sorter->graph);
    struct merge_state state = {.run = (uint32_t)(sorter->run * size),
                                .begin = (uint32_t)(merge.begin * size),
                                .end = (uint32_t)((merge.begin + merge.kept) * size)};
    const struct codelet *codelet =
        kernel_macro(sorter->graph, "sort", "merge_runs %u", (unsigned)size / 2);
    struct vertex *vertex = graph_add_vertex(stage->set, codelet, block->tile,
                                             sizeof state + workers * sizeof(struct merge_share));
    vertex_set(vertex, 0, &state, sizeof state);
    uint64_t items = merge.pairs * merge.kept, step = divide_up(items, workers);
    for (uint64_t worker = 0; worker < workers; worker++) {
        uint64_t at = worker * step;
        struct merge_share share = {(uint32_t)(at / merge.kept * 2 * state.run),
                                    (uint32_t)(state.begin + at % merge.kept * size),
                                    (uint32_t)(at * size), (uint32_t)part_length(items, at, step)};
        vertex_set(vertex, sizeof state + worker * sizeof share, &share, sizeof share);
    }
    vertex_connect(vertex, KERNEL_INPUT(offsetof(struct merge_state, first)), merge.first);
    if (merge.second)
        vertex_connect(vertex, KERNEL_INPUT(offsetof(struct merge_state, second)), merge.second);
    renew_block(sorter, stage, vertex, block, items);
}

static void merge_pieces(struct sorter *sorter) {
    for (unsigned shift = sorter->plan.piece_shift; shift--;) {
        uint64_t kept = merged_length(&sorter->plan, sorter->run);
        struct stage stage = begin_stage(sorter, "merge", (sorter->plan.tile_rows << shift) * kept);
        for (struct block *block = sorter->blocks; block < sorter->blocks + sorter->count; block++)
            add_merge(sorter, &stage, block,
                      (struct merge){block->items, NULL, block->rows << shift, 0, kept});
        program_execute(sorter->steps, stage.set);
        sorter->run = kept;
    }
}

static const struct tensor *padding_run(const struct sorter *sorter) {
    static const uint32_t largest = INT32_MAX;
    return graph_add_constant(sorter->graph, IPUSIM_UINT32, 1,
                              (uint64_t[]){words_of(sorter, sorter->run)}, &largest, true,
                              "padding");
}

/* Leaves the result in the first block of each row. */
static void hold_tournament(struct sorter *sorter) {
    uint64_t blocks = sorter->plan.blocks;
    for (uint64_t span = 1; span < blocks; span *= 2) {
        uint64_t kept = merged_length(&sorter->plan, sorter->run);
        struct stage stage = begin_stage(sorter, "tournament", kept);
        for (uint64_t i = 0; i < sorter->count; i++) {
            struct block *block = &sorter->blocks[i];
            bool has_rival = i % blocks + span < blocks;
            if (i % blocks % (2 * span) || (!has_rival && kept == sorter->run))
                continue;
            const struct tensor *rival = has_rival ? block[span].items : padding_run(sorter);
            add_merge(sorter, &stage, block, (struct merge){block->items, rival, 1, 0, kept});
        }
        program_execute(sorter->steps, stage.set);
        sorter->run = kept;
    }
}

/* Whether a block meets the one `distance` after it, while sorted spans are being doubled. */
static bool is_lower_partner(uint64_t block, uint64_t span, uint64_t distance) {
    uint64_t first = distance % span;
    return block >= first && (block - first) % (2 * distance) < distance &&
           block / (2 * span) == (block + distance) / (2 * span);
}

static void pass_network(struct sorter *sorter) {
    uint64_t blocks = sorter->plan.blocks, run = sorter->run;
    for (uint64_t span = 1; span < blocks; span *= 2)
        for (uint64_t distance = span; distance && graph_ok(sorter->graph); distance /= 2) {
            struct stage stage = begin_stage(sorter, "network", run);
            for (uint64_t i = 0; i < sorter->count; i++) {
                if (i % blocks + distance >= blocks ||
                    !is_lower_partner(i % blocks, span, distance))
                    continue;
                struct block *lower = &sorter->blocks[i], *upper = lower + distance;
                struct merge merge = {lower->items, upper->items, 1, 0, run};
                add_merge(sorter, &stage, lower, merge);
                merge.begin = run;
                add_merge(sorter, &stage, upper, merge);
            }
            program_execute(sorter->steps, stage.set);
        }
}

/* Gives [rows][wanted], with each key in a word of its own or two. */
static struct sorted split_items(struct sorter *sorter) {
    const struct sort_plan *plan = &sorter->plan;
    struct graph *graph = sorter->graph;
    ipusim_type type = type_size(sorter->type) < 4 ? IPUSIM_UINT32 : sorter->type;
    struct sorted result = {VARIABLE(graph, type, "sorted", plan->rows, plan->wanted),
                            VARIABLE(graph, IPUSIM_INT32, "positions", plan->rows, plan->wanted)};
    struct compute_set *set = graph_add_compute_set(graph, "split");
    const struct codelet *codelet = key_codelet(sorter, "split_items");
    for (uint64_t i = 0; i < sorter->count && graph_ok(graph); i++) {
        const struct block *block = &sorter->blocks[i];
        uint64_t first = i % plan->blocks * sorter->run;
        uint64_t begin = i / plan->blocks * plan->tile_rows * plan->wanted + first;
        uint64_t count = block->rows * part_length(plan->wanted, first, sorter->run);
        if (!count)
            continue;
        struct split_state state = {.count = (uint32_t)count, .flip = sorter->flip};
        struct vertex *vertex = kernel_vertex(set, codelet, block->tile, &state, sizeof state);
        tensor_map_range(result.keys, begin, begin + count, block->tile);
        tensor_map_range(result.positions, begin, begin + count, block->tile);
        vertex_connect_range(vertex, KERNEL_OUTPUT(offsetof(struct split_state, keys)), result.keys,
                             begin, begin + count);
        vertex_connect_range(vertex, KERNEL_OUTPUT(offsetof(struct split_state, positions)),
                             result.positions, begin, begin + count);
        vertex_connect(vertex, KERNEL_INPUT(offsetof(struct split_state, items)), block->items);
    }
    program_execute(sorter->steps, set);
    return result;
}

static struct sorted sort_rows(struct program *steps, const struct tensor *rows, uint64_t wanted,
                               bool descending) {
    if (!rows)
        return (struct sorted){0};
    struct sorter sorter = {rows->graph, steps,
                            .plan = {rows->shape[0], rows->shape[1], wanted,
                                     .item_bytes = type_size(rows->type) == 8 ? 16 : 8},
                            .type = rows->type, .flip = descending ? UINT32_MAX : 0};
    struct costs costs = costs_of(rows->graph);
    sort_choose_plan(&sorter.plan, &costs);
    sorter.count = divide_up(sorter.plan.rows, sorter.plan.tile_rows) * sorter.plan.blocks;
    if (!(sorter.blocks = graph_allocate(sorter.graph, sorter.count, sizeof *sorter.blocks)))
        return (struct sorted){0};
    make_runs(&sorter, rows);
    merge_pieces(&sorter);
    if (sorter.plan.is_tournament)
        hold_tournament(&sorter);
    else
        pass_network(&sorter);
    struct sorted result = split_items(&sorter);
    if (type_size(rows->type) < 4)
        result.keys = tensor_reinterpret(
            op_cast(steps, result.keys, type_of_bits(rows->type), "narrow"), rows->type);
    return result;
}

struct sorted op_sort(struct program *program, const struct tensor *keys, unsigned axis,
                      uint64_t count, bool descending, const char *name) {
    if (!operand_map(keys) || !operand_is_number(keys, "sort") ||
        !operand_has_axis(keys, axis, "sort"))
        return (struct sorted){0};
    struct graph *graph = keys->graph;
    uint64_t length = keys->shape[axis];
    if (count > length)
        graph_fail(graph, "shape_error", "top_k: axis %u of %s has fewer than %llu elements", axis,
                   graph_shape_text(keys), (unsigned long long)count);
    else if (length >= MOST_KEYS)
        graph_fail(graph, "shape_error", "sort: axis %u of %s is too long", axis,
                   graph_shape_text(keys));
    const struct tensor *rows = tensor_move_axis(keys, axis, keys->rank - 1);
    if (!operand_fits(keys, "sort") || !rows)
        return (struct sorted){0};
    struct shape shape = shape_of(rows, rows->rank);
    shape.sizes[shape.rank - 1] = count;

    struct program *steps = graph_add_program(graph);
    struct sorted result;
    if (keys->elements && count) {
        rows = operand_in_order(steps, RESHAPE(rows, keys->elements / length, length));
        result = sort_rows(steps, rows, count, descending);
    } else {
        result.keys = VARIABLE(graph, keys->type, "sorted", 0);
        result.positions = VARIABLE(graph, IPUSIM_INT32, "positions", 0);
    }
    result.keys = tensor_move_axis(tensor_reshape(result.keys, shape.rank, shape.sizes),
                                   shape.rank - 1, axis);
    result.positions = tensor_move_axis(tensor_reshape(result.positions, shape.rank, shape.sizes),
                                        shape.rank - 1, axis);
    name = name ? name : count < length ? "top_k" : "sort";
    struct finish finish = {program, steps, name, result.keys, axis};
    return finish_gather_elements(finish, keys, result.positions) ? result : (struct sorted){0};
}
