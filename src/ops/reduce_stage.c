/* Cuts a reduction into boxes, one for each vertex. Where that cuts the reduced axis, a further
 * stage reduces the partial results. */
#include <stdio.h>
#include <stdlib.h>

#include "src/ops/reduce.h"

enum {
    LEAST_BOX_ELEMENTS = 256,
    LEAST_SPLIT_LENGTH = 96, /* below this, sharing a result between workers costs more */
    MOST_UNROLLED_LENGTH = 32,
    LEAST_UNROLLED_INNER = 24,
    /* Rough cycles, for choosing between plans. */
    MESSAGE_CYCLES = 12,
    STAGE_CYCLES = 600
};

/* As asm/reduce.s has it. */
struct reduce_state {
    uint32_t result, x, y;
    uint32_t outer, length, inner;
    uint32_t share; /* each worker's stretch of an axis; 0 if they take the results by turns */
    uint32_t y_row_bytes;
    uint32_t identity[2];
};

/* The work of one vertex. */
struct reduce_job {
    enum fold fold;
    unsigned tile;
    struct extent extent;
    const struct tensor *x;
    const struct tensor *y;
    const struct tensor *result;
    bool split; /* each worker reduces a share of the length, into [workers][outer][inner] */
};

struct box {
    struct extent first, size;
    uint64_t part; /* of the reduced axis */
    unsigned tile;
};

struct stage {
    struct graph *graph;
    enum fold fold;
    struct extent extent;
    const struct tensor *x, *y;
    uint64_t parts;
    ARRAY(struct box) boxes;
};

ipusim_type fold_result_type(ipusim_type type) {
    if (type_is_floating(type))
        return IPUSIM_FLOAT;
    return type_is_signed(type) || type == IPUSIM_BOOL ? IPUSIM_INT32 : IPUSIM_UINT32;
}

double fold_identity(enum fold fold, ipusim_type type) {
    double least, most;
    type_range(type, &least, &most);
    return fold == FOLD_MIN ? most : fold == FOLD_MAX ? least : 0;
}

static enum fold fold_of_partials(enum fold fold) {
    return fold == FOLD_MIN || fold == FOLD_MAX ? fold : FOLD_ADD;
}

/* Whole 64-bit words are loaded where every row starts on one. */
static unsigned lane_shift(enum fold fold, ipusim_type type, struct extent extent) {
    bool rows = extent.inner == 1;
    bool counts_bits = type == IPUSIM_BOOL && fold == FOLD_ADD && rows;
    unsigned shift = type == IPUSIM_FLOAT ? 1 : type == IPUSIM_HALF || counts_bits ? 2 : 0;
    return (rows ? extent.length : extent.inner) % (1U << shift) ? 0 : shift;
}

static bool is_short(const struct reduce_job *job) {
    struct extent extent = job->extent;
    return extent.length > 1 && extent.length <= MOST_UNROLLED_LENGTH &&
           extent.inner >= LEAST_UNROLLED_INNER && lane_shift(job->fold, job->x->type, extent);
}

static const struct codelet *reduce_codelet(const struct reduce_job *job) {
    static const char *const operations[] = {"add", "min", "max"};
    struct graph *graph = job->x->graph;
    ipusim_type type = job->x->type;
    unsigned shift = lane_shift(job->fold, type, job->extent);
    const char *format = type == IPUSIM_HALF ? "half" : "float";
    char fold[64], body[160];
    if (job->y)
        snprintf(fold, sizeof fold, "fold_%s_products %d", format, job->fold != FOLD_PRODUCTS);
    else if (type_is_floating(type))
        snprintf(fold, sizeof fold, "fold_%s %s", format, operations[job->fold]);
    else
        snprintf(fold, sizeof fold, "fold_integer %s, %s, %d", operations[job->fold],
                 isa_first_form(shift ? ISA_OP_LD32 : type_integer_load(type))->mnemonic,
                 type == IPUSIM_UINT32 && job->fold != FOLD_ADD);
    if (is_short(job))
        snprintf(body, sizeof body, ".include \"reduce.s\"\nreduce_short %u, %u, %s\n",
                 type_size(type), (unsigned)job->extent.length, operations[job->fold]);
    else
        snprintf(body, sizeof body, ".include \"reduce.s\"\nreduce_%s %u, %u, %s\n",
                 job->extent.inner == 1 ? "rows" : "columns", type_size(type), shift, fold);
    return kernel_codelet(graph, "reduce", IPUSIM_MULTI_VERTEX, body);
}

static void add_vertex(struct compute_set *set, const struct reduce_job *job) {
    if (!job->x || !graph_ok(job->x->graph))
        return;
    ipusim_type type = job->x->type;
    struct extent extent = job->extent;
    uint32_t identity = type_encode(type, fold_identity(job->fold, type));
    identity *= type == IPUSIM_HALF ? 0x10001 : 1;
    struct reduce_state state = {.outer = (uint32_t)extent.outer,
                                 .length = (uint32_t)extent.length,
                                 .inner = (uint32_t)extent.inner,
                                 .identity = {identity, identity}};
    if (job->split)
        state.share = (uint32_t)round_up(divide_up(extent.length, graph_workers(job->x->graph)), 4);
    else if (is_short(job))
        state.share =
            (uint32_t)divide_up(extent.inner * type_size(type) / 8, graph_workers(job->x->graph));
    if (job->y && job->y->elements != extent.length)
        state.y_row_bytes = state.length * type_size(type);

    struct vertex *vertex =
        kernel_vertex(set, reduce_codelet(job), job->tile, &state, sizeof state);
    vertex_connect(vertex, KERNEL_OUTPUT(offsetof(struct reduce_state, result)), job->result);
    vertex_connect(vertex, KERNEL_INPUT(offsetof(struct reduce_state, x)), job->x);
    if (job->y)
        vertex_connect(vertex, KERNEL_INPUT(offsetof(struct reduce_state, y)), job->y);
}

/* ---- Planning ---- */

static void add_box(struct stage *stage, struct box box) {
    struct box *added = ARRAY_PUSH(stage->boxes);
    if (added)
        *added = box;
    else
        (void)fail_memory(graph_error(stage->graph));
}

/* Whether the operand's own stretches make good boxes, so that nothing has to move. */
static bool stretches_suit(const struct stage *stage, const tile_ranges *ranges) {
    struct extent extent = stage->extent;
    uint64_t tiles = graph_tile_count(stage->graph), slab = extent.length * extent.inner;
    uint64_t most = max_u64(2 * divide_up(stage->x->elements, tiles), 4 * LEAST_BOX_ELEMENTS);
    bool whole = extent.outer * extent.inner == 1;
    if (ranges->count > tiles || (whole && ranges->count > 1 && ranges->count > extent.length / 8))
        return false;
    for (size_t i = 0; i < ranges->count; i++) {
        uint64_t size = ranges->items[i].end - ranges->items[i].begin;
        if (ranges->items[i].tile == IPUSIM_UNMAPPED || size > min_u64(most, MAX_REPEAT_COUNT) ||
            (!whole && size % slab))
            return false;
    }
    return true;
}

static bool plan_in_place(struct stage *stage) {
    struct extent extent = stage->extent;
    tile_ranges ranges = {0};
    bool suits = tensor_is_contiguous(stage->x) && tensor_mapping(stage->x, &ranges) &&
                 stretches_suit(stage, &ranges);
    bool whole = extent.outer * extent.inner == 1;
    uint64_t slab = extent.length * extent.inner;
    for (size_t i = 0; suits && i < ranges.count; i++) {
        struct tile_range range = ranges.items[i];
        uint64_t size = range.end - range.begin;
        add_box(stage, whole ? (struct box){{0, range.begin, 0}, {1, size, 1}, i, range.tile}
                             : (struct box){{range.begin / slab, 0, 0},
                                            {size / slab, extent.length, extent.inner},
                                            0,
                                            range.tile});
    }
    stage->parts = whole ? ranges.count : 1;
    free(ranges.items);
    return suits;
}

static uint64_t box_cycles(struct extent whole, struct extent box, uint64_t tiles) {
    uint64_t parts = divide_up(whole.length, box.length);
    uint64_t boxes = whole.outer * parts * divide_up(whole.inner, box.inner);
    uint64_t cycles = box.length * (box.inner + (box.inner < whole.inner ? MESSAGE_CYCLES : 0));
    cycles = divide_up(boxes, tiles) * max_u64(cycles, LEAST_BOX_ELEMENTS);
    if (parts > 1)
        cycles += STAGE_CYCLES + min_u64(parts, 128) * MESSAGE_CYCLES +
                  2 * parts * whole.outer * whole.inner / tiles;
    return cycles;
}

/* A step that cuts `total` in about `parts`, and keeps the pieces on word boundaries. */
static uint64_t step_for(uint64_t total, uint64_t parts) {
    return min_u64(total, round_up(divide_up(total, parts), 4));
}

static struct extent choose_box(struct extent whole, uint64_t tiles) {
    uint64_t slab = whole.length * whole.inner, budget = divide_up(tiles, whole.outer);
    uint64_t least_parts = divide_up(whole.length, MAX_REPEAT_COUNT - 3), best_cycles = UINT64_MAX;
    struct extent best = whole;
    for (uint64_t columns = 1; columns <= budget; columns += divide_up(columns, 8))
        for (uint64_t parts = max_u64(tiles / whole.outer / columns, 1); parts; parts /= 2) {
            struct extent box = {1, step_for(whole.length, max_u64(parts, least_parts)),
                                 step_for(whole.inner, columns)};
            uint64_t cycles = box_cycles(whole, box, tiles);
            if (cycles <= best_cycles) {
                best = box;
                best_cycles = cycles;
            }
        }
    if (best.length * best.inner == slab)
        best.outer = max_u64(divide_up(whole.outer, tiles), LEAST_BOX_ELEMENTS / slab);
    return best;
}

static void plan_evenly(struct stage *stage) {
    struct extent whole = stage->extent, step = choose_box(whole, graph_tile_count(stage->graph));
    stage->parts = divide_up(whole.length, step.length);
    struct extent at;
    for (at.outer = 0; at.outer < whole.outer && graph_ok(stage->graph); at.outer += step.outer)
        for (at.length = 0; at.length < whole.length; at.length += step.length)
            for (at.inner = 0; at.inner < whole.inner; at.inner += step.inner) {
                struct extent size = {part_length(whole.outer, at.outer, step.outer),
                                      part_length(whole.length, at.length, step.length),
                                      part_length(whole.inner, at.inner, step.inner)};
                add_box(stage, (struct box){at, size, at.length / step.length, 0});
            }
    for (size_t i = 0; i < stage->boxes.count; i++)
        stage->boxes.items[i].tile = tile_for_job(stage->graph, i, stage->boxes.count);
}

/* ---- Building ---- */

static const struct tensor *box_of(const struct tensor *tensor, struct extent whole,
                                   const struct box *box) {
    uint64_t slab = whole.length * whole.inner;
    bool one_row = tensor->elements == slab;
    uint64_t sizes[] = {one_row ? 1 : box->size.outer, box->size.length, box->size.inner};
    uint64_t offset = (one_row ? 0 : box->first.outer * slab) + box->first.length * whole.inner +
                      box->first.inner;
    return tensor_strided(tensor, offset, 3, sizes, (int64_t[]){slab, whole.inner, 1});
}

/* Whether a box has too few results to keep the workers busy. */
static bool needs_split(const struct stage *stage, struct extent size) {
    uint64_t jobs = size.inner == 1
                        ? size.outer
                        : size.outer * size.inner >> lane_shift(stage->fold, stage->x->type, size);
    return jobs <= graph_workers(stage->graph) / 2 && size.length >= LEAST_SPLIT_LENGTH;
}

static void add_box_vertices(const struct stage *stage, const struct box *box,
                             const struct tensor *result, struct compute_set *const sets[2]) {
    struct reduce_job job = {stage->fold,
                             box->tile,
                             box->size,
                             box_of(stage->x, stage->extent, box),
                             stage->y ? box_of(stage->y, stage->extent, box) : NULL,
                             result,
                             needs_split(stage, box->size)};
    if (job.split && result) {
        uint64_t count = result->elements;
        job.result = graph_add_variable(stage->graph, result->type, 1,
                                        (uint64_t[]){graph_workers(stage->graph) * count},
                                        "worker_partials");
        tensor_map(job.result, box->tile);
        add_vertex(sets[1], &(struct reduce_job){fold_of_partials(stage->fold),
                                                 box->tile,
                                                 {1, graph_workers(stage->graph), count},
                                                 job.result,
                                                 .result = result});
    }
    add_vertex(sets[0], &job);
}

/* Gives [outer][parts][inner]. */
static const struct tensor *build_stage(struct program *steps, const struct stage *stage) {
    struct extent whole = stage->extent;
    uint64_t count = whole.outer * stage->parts * whole.inner;
    const struct tensor *results =
        graph_add_variable(stage->graph, fold_result_type(stage->x->type), 1, &count, "reduced");
    struct compute_set *sets[] = {graph_add_compute_set(stage->graph, "tiles"),
                                  graph_add_compute_set(stage->graph, "workers")};
    bool any_split = false;
    for (size_t i = 0; i < stage->boxes.count && graph_ok(stage->graph); i++) {
        const struct box *box = &stage->boxes.items[i];
        uint64_t begin =
            (box->first.outer * stage->parts + box->part) * whole.inner + box->first.inner;
        const struct tensor *result =
            tensor_slice(results, 0, begin, begin + box->size.outer * box->size.inner);
        tensor_map(result, box->tile);
        add_box_vertices(stage, box, result, sets);
        any_split |= needs_split(stage, box->size);
    }
    program_execute(steps, sets[0]);
    if (any_split)
        program_execute(steps, sets[1]);
    return results;
}

const struct tensor *reduce_middle(struct program *steps, enum fold fold, struct extent extent,
                                   const struct tensor *x, const struct tensor *y) {
    while (x && graph_ok(x->graph)) {
        struct stage stage = {x->graph, fold, extent, .x = x, .y = y};
        if (!plan_in_place(&stage))
            plan_evenly(&stage);
        x = build_stage(steps, &stage);
        free(stage.boxes.items);
        if (stage.parts == 1)
            return x;
        extent.length = stage.parts;
        fold = fold_of_partials(fold);
        y = NULL;
    }
    return NULL;
}
