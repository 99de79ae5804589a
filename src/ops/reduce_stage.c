/* Cuts a reduction into boxes, one for each vertex. Where that cuts the reduced axis, a further
 * stage reduces the partial results. */
#include <stdio.h>
#include <stdlib.h>

#include "src/ops/costs.h"
#include "src/ops/reduce.h"

enum {
    LEAST_BOX_ELEMENTS = 256,
    LEAST_SPLIT_LENGTH = 96, /* below this, sharing a result between workers costs more */
    MOST_UNROLLED_LENGTH = 32,
    LEAST_UNROLLED_INNER = 24,
    MOST_FEW_LENGTH = 64 /* of a sum that one worker does sooner than all */
};

/* As asm/reduce.s has it. */
struct reduce_state {
    uint32_t result, x, y;
    uint32_t outer, length, inner;
    uint32_t share; /* each worker's stretch of an axis; 0 if they take the results by turns */
    uint32_t y_row_bytes;
    uint64_t identity;
};

/* The work of one vertex. */
struct reduce_job {
    enum fold fold;
    unsigned tile;
    struct extent extent;
    const struct tensor *x;
    const struct tensor *y;
    const struct tensor *result;
    bool is_fetched; /* so it may as well arrive in interleaved memory */
    bool split;      /* each worker reduces a stretch of the length, into [workers][outer][inner] */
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
    struct costs costs;
    bool moves; /* the boxes are not where x lies */
    uint64_t parts;
    ARRAY(struct box) boxes;
};

ipusim_type fold_result_type(ipusim_type type) {
    if (type_is_floating(type))
        return IPUSIM_FLOAT;
    if (type_size(type) == 8)
        return type;
    return type_is_signed(type) || type == IPUSIM_BOOL ? IPUSIM_INT32 : IPUSIM_UINT32;
}

static uint64_t wide_identity(enum fold fold, ipusim_type type) {
    uint64_t least = type == IPUSIM_INT64 ? (uint64_t)1 << 63 : 0;
    if (fold == FOLD_MIN || fold == FOLD_MAX)
        return fold == FOLD_MIN ? ~least : least;
    return fold == FOLD_MUL;
}

uint64_t fold_identity(enum fold fold, ipusim_type type) {
    if (type_size(type) == 8)
        return wide_identity(fold, type);
    double least, most, value = fold == FOLD_MUL;
    type_range(type, &least, &most);
    if (fold == FOLD_MIN || fold == FOLD_MAX)
        value = fold == FOLD_MIN ? most : least;
    uint64_t word = (uint32_t)type_encode(type, value) * (type == IPUSIM_HALF ? 0x10001U : 1);
    return word << 32 | word;
}

const char *fold_name(enum fold fold, ipusim_type type) {
    static const char *const names[] = {"add", "min", "max", "mul", "or"};
    if ((type == IPUSIM_UINT32 || type == IPUSIM_UINT64) && (fold == FOLD_MIN || fold == FOLD_MAX))
        return fold == FOLD_MIN ? "unsigned_min" : "unsigned_max";
    return names[fold];
}

static enum fold fold_of_partials(enum fold fold) {
    return fold >= FOLD_PRODUCTS ? FOLD_ADD : fold;
}

/* The kernel sees the bits that it ORs as floats. */
static ipusim_type kernel_type(enum fold fold, ipusim_type type) {
    return fold == FOLD_OR ? IPUSIM_FLOAT : type;
}

static struct extent kernel_extent(enum fold fold, ipusim_type type, struct extent extent) {
    if (fold == FOLD_OR)
        extent.inner = extent.inner * type_size(type) / sizeof(uint32_t);
    return extent;
}

/* Whole 64-bit words are loaded where every row starts on one. */
static unsigned lane_shift(enum fold fold, ipusim_type type, struct extent extent) {
    bool rows = extent.inner == 1;
    bool counts_bits = type == IPUSIM_BOOL && fold == FOLD_ADD && rows;
    unsigned shift = type == IPUSIM_FLOAT ? 1 : type == IPUSIM_HALF || counts_bits ? 2 : 0;
    return (rows ? extent.length : extent.inner) % (1U << shift) ? 0 : shift;
}

static bool is_short(enum fold fold, ipusim_type type, struct extent extent) {
    return extent.length > 1 && extent.length <= MOST_UNROLLED_LENGTH &&
           extent.inner >= LEAST_UNROLLED_INNER && lane_shift(fold, type, extent);
}

static bool is_few(enum fold fold, ipusim_type type, struct extent extent) {
    return fold == FOLD_ADD && type == IPUSIM_FLOAT && extent.outer * extent.inner == 1 &&
           extent.length >= 4 && extent.length <= MOST_FEW_LENGTH;
}

/* Whether a short sum can take 128 bits at a time. */
static bool takes_quads(const struct reduce_job *job) {
    enum { MOST_BYTES = 160 * 1024 };
    ipusim_type type = job->x->type;
    return job->is_fetched && job->fold == FOLD_ADD && is_short(job->fold, type, job->extent) &&
           job->extent.outer == 1 && job->extent.inner * type_size(type) % 16 == 0 &&
           job->extent.length > 2 && job->x->elements * type_size(type) <= MOST_BYTES;
}

static const struct codelet *reduce_codelet(struct graph *graph, enum fold fold, ipusim_type type,
                                            struct extent extent) {
    unsigned shift = lane_shift(fold, type, extent), length = (unsigned)extent.length;
    if (is_few(fold, type, extent)) {
        char body[64];
        snprintf(body, sizeof body, ".include \"reduce.s\"\nsum_few %u", length);
        return kernel_codelet(graph, "reduce", IPUSIM_WORKER_VERTEX, body);
    }
    if (is_short(fold, type, extent))
        return kernel_macro(graph, "reduce", "reduce_short %u, %u, %s", type_size(type), length,
                            fold_name(fold, type));
    const char *format = type == IPUSIM_HALF ? "half" : "float";
    char macro[64];
    if (fold >= FOLD_PRODUCTS)
        snprintf(macro, sizeof macro, "fold_%s_products %d", format, fold != FOLD_PRODUCTS);
    else if (type_size(type) == 8)
        snprintf(macro, sizeof macro, "fold_wide %s", fold_name(fold, type));
    else if (type_is_floating(type))
        snprintf(macro, sizeof macro, "fold_%s %s", format, fold_name(fold, type));
    else
        snprintf(macro, sizeof macro, "fold_integer %s, %s, %d", fold_name(fold, IPUSIM_INT32),
                 isa_first_form(shift ? ISA_OP_LD32 : type_integer_load(type))->mnemonic,
                 type == IPUSIM_UINT32 && (fold == FOLD_MIN || fold == FOLD_MAX));
    return kernel_macro(graph, "reduce", "reduce_%s %u, %u, %s",
                        extent.inner == 1 ? "rows" : "columns", type_size(type), shift, macro);
}

static void add_vertex(struct compute_set *set, const struct reduce_job *job) {
    if (!job->x || !graph_ok(job->x->graph))
        return;
    struct graph *graph = job->x->graph;
    ipusim_type type = kernel_type(job->fold, job->x->type);
    struct extent extent = kernel_extent(job->fold, job->x->type, job->extent);
    struct reduce_state state = {.outer = (uint32_t)extent.outer,
                                 .length = (uint32_t)extent.length,
                                 .inner = (uint32_t)extent.inner,
                                 .identity = fold_identity(job->fold, type)};
    if (job->split)
        state.share = (uint32_t)round_up(divide_up(extent.length, graph_workers(graph)), 4);
    else if (is_short(job->fold, type, extent))
        state.share = (uint32_t)divide_up(extent.inner * type_size(type) / 8, graph_workers(graph));
    if (job->y && job->y->elements != extent.length)
        state.y_row_bytes = state.length * type_size(type);

    struct edge x_edge = *KERNEL_INPUT(offsetof(struct reduce_state, x));
    const struct codelet *codelet;
    if (takes_quads(job)) {
        state.share =
            (uint32_t)divide_up(extent.inner * type_size(type) / 16, graph_workers(graph));
        codelet = kernel_macro(graph, "reduce", "sum_quads %u, %u", type_size(type), state.length);
    } else {
        codelet = reduce_codelet(graph, job->fold, type, extent);
    }
    if (takes_quads(job) || is_few(job->fold, type, extent)) {
        x_edge.alignment = 16;
        x_edge.interleaved = true;
    }
    struct vertex *vertex = kernel_vertex(set, codelet, job->tile, &state, sizeof state);
    vertex_connect(vertex, KERNEL_OUTPUT(offsetof(struct reduce_state, result)), job->result);
    vertex_connect(vertex, &x_edge, job->x);
    if (job->y)
        vertex_connect(vertex, KERNEL_INPUT(offsetof(struct reduce_state, y)), job->y);
}

/* Whether a box has too few results to keep the workers busy. */
static bool needs_split(const struct stage *stage, struct extent size) {
    ipusim_type type = kernel_type(stage->fold, stage->x->type);
    size = kernel_extent(stage->fold, stage->x->type, size);
    if (is_short(stage->fold, type, size) || is_few(stage->fold, type, size))
        return false;
    uint64_t jobs = size.inner == 1
                        ? size.outer
                        : size.outer * size.inner >> lane_shift(stage->fold, type, size);
    return jobs <= stage->costs.workers / 2 && size.length >= LEAST_SPLIT_LENGTH;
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

/* To fetch a box whose rows come in `pieces` messages, and to reduce it. */
static uint64_t box_cycles(const struct stage *stage, struct extent box, uint64_t pieces) {
    enum { JOB_TURNS = 10, WIDE_TURNS = 7 };
    const struct costs *costs = &stage->costs;
    ipusim_type type = kernel_type(stage->fold, stage->x->type);
    uint64_t fetch =
        exchange_cycles(costs, box.length * box.inner * type_size(stage->x->type), pieces);
    struct extent seen = kernel_extent(stage->fold, stage->x->type, box);
    if (is_few(stage->fold, type, seen))
        return fetch + vertex_cycles(costs, 1, divide_up(seen.length, 4) + seen.length % 4 * 2) -
               JOB_TURNS * costs->workers;
    unsigned shift = lane_shift(stage->fold, type, seen);
    uint64_t jobs = seen.inner == 1 ? 1 : seen.inner >> shift;
    uint64_t turns = seen.inner == 1 ? seen.length >> shift : seen.length;
    turns *= type_size(type) == 8 ? WIDE_TURNS : type_is_floating(type) ? 1 : 2;
    if (needs_split(stage, box))
        return fetch +
               vertex_cycles(costs, costs->workers, jobs * (turns / costs->workers + JOB_TURNS)) +
               vertex_cycles(costs, jobs, costs->workers + JOB_TURNS);
    return fetch +
           vertex_cycles(costs, jobs, turns + (is_short(stage->fold, type, seen) ? 2 : JOB_TURNS));
}

/* With the stages that are left, which are taken to be one or two of equal length. */
static uint64_t plan_cycles(const struct stage *stage, struct extent box) {
    enum { MESSAGES_PER_CYCLE_SAVED = 512 }; /* they take memory, and time to compile */
    struct extent whole = stage->extent;
    uint64_t tiles = stage->costs.tiles, parts = divide_up(whole.length, box.length);
    uint64_t boxes = whole.outer * parts * divide_up(whole.inner, box.inner);
    uint64_t pieces = box.inner < whole.inner ? box.length : 1;
    uint64_t cycles = divide_up(boxes, tiles) * box_cycles(stage, box, pieces) +
                      boxes * pieces / MESSAGES_PER_CYCLE_SAVED + boxes / stage->costs.workers / 8;
    if (parts == 1)
        return cycles;
    uint64_t root = 1, results = whole.outer * whole.inner;
    while (root * root < parts)
        root++;
    uint64_t width = min_u64(whole.inner, round_up(divide_up(results, tiles), 4));
    uint64_t waves = divide_up(results, tiles * width);
    uint64_t one = box_cycles(stage, (struct extent){1, parts, width}, parts);
    uint64_t two = box_cycles(stage, (struct extent){1, root, width}, root);
    two *= 1 + divide_up(root * results, tiles * width * waves);
    return cycles + waves * min_u64(one, two);
}

/* A step that cuts `total` in about `parts`, and keeps the pieces on word boundaries. */
static uint64_t step_for(uint64_t total, uint64_t parts) {
    uint64_t step = divide_up(total, parts);
    return min_u64(total, round_up(step, step > MOST_FEW_LENGTH ? 8 : 4));
}

static struct extent choose_box(const struct stage *stage) {
    struct extent whole = stage->extent, best = whole;
    uint64_t tiles = stage->costs.tiles, budget = divide_up(tiles, whole.outer);
    uint64_t least_parts = divide_up(whole.length, MAX_REPEAT_COUNT - 3), best_cycles = UINT64_MAX;
    for (uint64_t columns = 1; columns <= budget; columns = next_trial(columns)) {
        uint64_t most_parts = max_u64(tiles / whole.outer / columns, 1);
        for (uint64_t parts = most_parts; parts; parts -= divide_up(parts, 8)) {
            struct extent box = {1, step_for(whole.length, max_u64(parts, least_parts)),
                                 step_for(whole.inner, columns)};
            uint64_t cycles = plan_cycles(stage, box);
            if (cycles < best_cycles) {
                best = box;
                best_cycles = cycles;
            }
        }
    }
    uint64_t slab = whole.length * whole.inner;
    if (best.length * best.inner == slab)
        best.outer = max_u64(divide_up(whole.outer, tiles), LEAST_BOX_ELEMENTS / slab);
    return best;
}

static bool has_tile(const tile_ranges *ranges, unsigned tile) {
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].tile == tile)
            return true;
    return false;
}

/* A tile that holds some of a small box would spend longer on copying that than on the sum, so the
 * box goes to the nearest tile that holds none of it. */
static void move_off_sources(const struct stage *stage, struct box *box) {
    tile_ranges ranges = {0};
    uint64_t begin = box->first.length, tiles = stage->costs.tiles;
    tensor_mapping(tensor_slice(tensor_flatten(stage->x), 0, begin, begin + box->size.length),
                   &ranges);
    for (unsigned distance = 1; ranges.count > 1 && distance <= ranges.count; distance++) {
        unsigned middle = ranges.items[ranges.count / 2].tile;
        unsigned tile = (uint64_t)middle + distance < tiles ? middle + distance : middle - distance;
        if (tile < tiles && !has_tile(&ranges, tile)) {
            box->tile = tile;
            break;
        }
    }
    free(ranges.items);
}

static void plan_evenly(struct stage *stage) {
    struct extent whole = stage->extent, step = choose_box(stage);
    stage->parts = divide_up(whole.length, step.length);
    stage->moves = true;
    struct extent at;
    for (at.outer = 0; at.outer < whole.outer && graph_ok(stage->graph); at.outer += step.outer)
        for (at.length = 0; at.length < whole.length; at.length += step.length)
            for (at.inner = 0; at.inner < whole.inner; at.inner += step.inner) {
                struct extent size = {part_length(whole.outer, at.outer, step.outer),
                                      part_length(whole.length, at.length, step.length),
                                      part_length(whole.inner, at.inner, step.inner)};
                add_box(stage, (struct box){at, size, at.length / step.length, 0});
            }
    for (size_t i = 0; i < stage->boxes.count; i++) {
        stage->boxes.items[i].tile = tile_for_job(stage->graph, i, stage->boxes.count);
        if (whole.outer * whole.inner == 1 && step.length <= MOST_FEW_LENGTH)
            move_off_sources(stage, &stage->boxes.items[i]);
    }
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

static void add_box_vertices(const struct stage *stage, const struct box *box,
                             const struct tensor *result, struct compute_set *const sets[2]) {
    struct reduce_job job = {stage->fold,
                             box->tile,
                             box->size,
                             box_of(stage->x, stage->extent, box),
                             stage->y ? box_of(stage->y, stage->extent, box) : NULL,
                             result,
                             stage->moves,
                             needs_split(stage, box->size)};
    if (job.split && result) {
        uint64_t count = result->elements;
        job.result =
            graph_add_variable(stage->graph, result->type, 1,
                               (uint64_t[]){stage->costs.workers * count}, "worker_partials");
        tensor_map(job.result, box->tile);
        add_vertex(sets[1], &(struct reduce_job){fold_of_partials(stage->fold),
                                                 box->tile,
                                                 {1, stage->costs.workers, count},
                                                 job.result,
                                                 .result = result});
    }
    add_vertex(sets[0], &job);
}

/* Gives [outer][parts][inner]. */
static const struct tensor *build_stage(struct program *steps, const struct stage *stage) {
    struct extent whole = stage->extent;
    uint64_t count = whole.outer * stage->parts * whole.inner;
    ipusim_type type = stage->fold == FOLD_OR ? stage->x->type : fold_result_type(stage->x->type);
    const struct tensor *results = graph_add_variable(stage->graph, type, 1, &count, "reduced");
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
        struct stage stage = {x->graph, fold, extent, .x = x, .y = y, .costs = costs_of(x->graph)};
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
