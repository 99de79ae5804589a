#include "src/ops/matmul.h"

#include "sim/memory.h"
#include "src/ops/reduce.h"

enum {
    DEFAULT_MEMORY_PERCENT = 50,
    STACK_ALLOWANCE = 9216, /* bytes at the top of interleaved memory */
    LEAST_HALVED_SIDE = 32,
    MOST_HALVINGS = 6 /* of a product whose temporaries are too large */
};

static const struct amp_mode float_mode = {"f32sisov2amp", IPUSIM_FLOAT, IPUSIM_FLOAT, 8, 16};
static const struct amp_mode half_mode = {"f16v4hihov4amp", IPUSIM_HALF, IPUSIM_HALF, 4, 16};
static const struct amp_mode mixed_mode = {"f16v4sisoamp", IPUSIM_HALF, IPUSIM_FLOAT, 4, 8};

/* As asm/amp.s has it. Steps are in bytes. */
struct amp_state {
    uint32_t x, weights, partials;
    uint32_t passes;
    uint32_t steady_rows; /* of a worker, less those that fill and drain the pipeline */
    uint32_t strides;     /* words from a row's last to the next row, of x and of the partials */
    uint32_t x_share, partials_share; /* from one worker's rows to the next's */
    /* The passes follow the weights' order, in two nested loops. */
    uint32_t inner_last;
    uint32_t x_inner, partials_inner; /* after every pass */
    uint32_t x_outer, partials_outer; /* further, after the last of an inner loop */
};

struct product {
    struct program *steps;
    const struct amp_mode *mode;
    ipusim_type result_type;
    struct matmul_room room;
    uint64_t temporary_bytes; /* the most of its parts so far */
};

static struct amp_state amp_state_for(const struct matmul_plan *plan, bool left_depth_major,
                                      bool right_depth_major) {
    const struct amp_mode *mode = plan->mode;
    uint32_t worker_rows = (uint32_t)(plan->padded_rows / plan->target->workers);
    uint32_t groups = (uint32_t)(plan->cell.depth / amp_unit_elements(mode));
    uint32_t blocks = (uint32_t)(plan->cell.columns / mode->columns);
    uint32_t x_row = AMP_UNIT_BYTES * (left_depth_major ? 1 : groups);
    uint32_t x_group = AMP_UNIT_BYTES * (left_depth_major ? (uint32_t)plan->padded_rows : 1);
    uint32_t block_bytes = mode->columns * type_size(mode->partials);
    uint32_t partials_row = blocks * block_bytes;
    struct amp_state state = {.passes = groups * blocks,
                              .steady_rows = worker_rows - AMP_LEAST_WORKER_ROWS,
                              .strides = ((x_row - AMP_UNIT_BYTES) / 8 + 1) |
                                         ((partials_row - block_bytes) / 8 + 1) << 10,
                              .x_share = worker_rows * x_row,
                              .partials_share = worker_rows * partials_row};
    if (right_depth_major) {
        state.inner_last = blocks - 1;
        state.partials_inner = block_bytes;
        state.x_outer = x_group;
        state.partials_outer = -partials_row;
    } else {
        state.inner_last = groups - 1;
        state.x_inner = x_group;
        state.x_outer = -(groups * x_group);
        state.partials_outer = block_bytes;
    }
    return state;
}

static void connect_panel(struct vertex *vertex, const struct edge *edge,
                          const struct packed_operand *operand, uint64_t panel) {
    vertex_connect_range(vertex, edge, operand->panels, panel * operand->panel_elements,
                         (panel + 1) * operand->panel_elements);
}

/* Gives [cells][padded rows][columns], flat. */
static const struct tensor *multiply_cells(struct program *steps, const struct matmul_plan *plan,
                                           const struct tensor *a, const struct tensor *b) {
    /* One instruction loads x and loads and stores partials, so they need three banks. */
    static const struct edge x_edge = {offsetof(struct amp_state, x), EDGE_IN, .alignment = 8,
                                       .apart = 1};
    static const struct edge weights_edge = {offsetof(struct amp_state, weights), EDGE_IN,
                                             .alignment = 16, .interleaved = true};
    static const struct edge partials_edge = {offsetof(struct amp_state, partials), EDGE_OUT,
                                              .alignment = 8, .interleaved = true, .apart = 1};
    struct graph *graph = a->graph;
    const struct amp_mode *mode = plan->mode;
    struct compute_set *packing = graph_add_compute_set(graph, "pack");
    struct packed_operand left = matmul_pack(packing, plan, a, false);
    struct packed_operand right = matmul_pack(packing, plan, b, true);
    program_execute(steps, packing);

    struct compute_set *set = graph_add_compute_set(graph, "multiply");
    const struct codelet *codelet =
        kernel_codelet(graph, "amp", IPUSIM_SUPERVISOR_VERTEX,
                       graph_format(graph, ".include \"amp.s\"\namp_product %s, %u, %u\n",
                                    mode->instruction, mode->phases, mode->columns));
    struct amp_state state = amp_state_for(plan, left.depth_major, right.depth_major);
    struct product_size parts = plan->parts;
    uint64_t cells = plan_cell_count(plan), size = plan->padded_rows * plan->cell.columns;
    const struct tensor *partials =
        graph_add_variable(graph, mode->partials, 1, (uint64_t[]){cells * size}, "partials");
    for (uint64_t cell = 0; cell < cells && graph_ok(graph); cell++) {
        uint64_t depth = cell % parts.depth, column = cell / parts.depth % parts.columns;
        uint64_t batch_row = cell / parts.depth / parts.columns, batch = batch_row / parts.rows;
        unsigned tile = tile_for_job(graph, cell, cells);
        tensor_map_range(partials, cell * size, (cell + 1) * size, tile);
        struct vertex *vertex = kernel_vertex(set, codelet, tile, &state, sizeof state);
        connect_panel(vertex, &x_edge, &left, batch_row * parts.depth + depth);
        connect_panel(vertex, &weights_edge, &right,
                      (batch * parts.columns + column) * parts.depth + depth);
        vertex_connect_range(vertex, &partials_edge, partials, cell * size, (cell + 1) * size);
    }
    program_execute(steps, set);
    return partials;
}

/* Gives [blocks][rows][columns] in float, flat and without the rows of padding. */
static const struct tensor *sum_partials(struct program *steps, const struct matmul_plan *plan,
                                         const struct tensor *partials) {
    struct extent extent = {plan_cell_count(plan) / plan->parts.depth, plan->parts.depth,
                            plan->cell.rows * plan->cell.columns};
    uint64_t padded[] = {plan_cell_count(plan), plan->padded_rows * plan->cell.columns};
    const struct tensor *layers =
        tensor_slice(tensor_reshape(partials, 2, padded), 1, 0, extent.inner);
    struct program *own = graph_add_program(partials->graph);
    return operation_finish(steps, own, "sum", reduce_middle(own, FOLD_ADD, extent, layers, NULL));
}

/* Views [batch][row parts][column parts][rows or more][columns] as the product. */
static const struct tensor *unblock(const struct matmul_plan *plan, const struct tensor *blocks,
                                    uint64_t block_rows) {
    struct product_size cell = plan->cell, parts = plan->parts;
    int64_t block = (int64_t)(block_rows * cell.columns), band = block * (int64_t)parts.columns;
    uint64_t sizes[] = {plan->batch, parts.rows, cell.rows, parts.columns, cell.columns};
    int64_t strides[] = {band * (int64_t)parts.rows, band, (int64_t)cell.columns, block, 1};
    uint64_t padded[] = {plan->batch, parts.rows * cell.rows, parts.columns * cell.columns};
    return tensor_block(tensor_reshape(tensor_strided(blocks, 0, 5, sizes, strides), 3, padded), 0,
                        plan->whole.rows, 0, plan->whole.columns);
}

static const struct tensor *multiply(struct product *product, const struct tensor *a,
                                     const struct tensor *b, unsigned halvings);

enum cut { CUT_BATCH, CUT_ROWS, CUT_COLUMNS, CUT_DEPTH, CUT_NOTHING };

/* Halving the depth costs an addition, so it is for when the other sides are at their least. */
static enum cut choose_cut(const struct matmul_plan *plan) {
    struct product_size whole = plan->whole;
    if (plan->batch > 1)
        return CUT_BATCH;
    if (max_u64(whole.rows, whole.columns) > LEAST_HALVED_SIDE)
        return whole.rows >= whole.columns ? CUT_ROWS : CUT_COLUMNS;
    return whole.depth > LEAST_HALVED_SIDE ? CUT_DEPTH : CUT_NOTHING;
}

/* The whole tensor where `axis` is negative. */
static const struct tensor *half_of(const struct tensor *tensor, int axis, bool second) {
    if (axis < 0)
        return tensor;
    uint64_t length = tensor->shape[axis];
    return tensor_slice(tensor, axis, second ? length / 2 : 0, second ? length : length / 2);
}

/* Two products, one after the other, which share the memory of their temporaries. */
static const struct tensor *multiply_halves(struct product *product, const struct tensor *a,
                                            const struct tensor *b, enum cut cut,
                                            unsigned halvings) {
    static const int left_axes[] = {0, 1, -1, 2}, right_axes[] = {0, -1, 2, 1};
    const struct tensor *halves[2];
    for (int i = 0; i < 2; i++) {
        const struct tensor *left = half_of(a, left_axes[cut], i);
        halves[i] = multiply(product, left, half_of(b, right_axes[cut], i), halvings + 1);
    }
    return cut == CUT_DEPTH ? op_binary(product->steps, IPUSIM_OP_ADD, halves[0], halves[1], NULL)
                            : tensor_concat(halves, 2, cut);
}

/* [batch][rows][depth] by [batch][depth][columns], none of them 0. */
static const struct tensor *multiply(struct product *product, const struct tensor *a,
                                     const struct tensor *b, unsigned halvings) {
    if (!a || !b)
        return NULL;
    struct matmul_plan plan = {product->mode, a->shape[0], graph_target(a->graph),
                               .whole = {a->shape[1], b->shape[2], a->shape[2]}};
    bool fits = matmul_choose_plan(&plan, product->room);
    if (!fits && choose_cut(&plan) != CUT_NOTHING && halvings < MOST_HALVINGS)
        return multiply_halves(product, a, b, choose_cut(&plan), halvings);

    product->temporary_bytes = max_u64(product->temporary_bytes, plan.temporary_bytes);
    const struct tensor *blocks = multiply_cells(product->steps, &plan, a, b);
    if (blocks && plan.parts.depth > 1)
        blocks = sum_partials(product->steps, &plan, blocks);
    if (blocks && blocks->type != product->result_type)
        blocks = op_cast(product->steps, blocks, product->result_type, NULL);
    return unblock(&plan, blocks, plan.parts.depth > 1 ? plan.cell.rows : plan.padded_rows);
}

/* An operand of any rank as [batch][rows][columns]. */
static const struct tensor *as_batch(const struct tensor *operand, struct shape batch,
                                     uint64_t rows, uint64_t columns) {
    uint64_t sizes[] = {shape_product(&batch, 0, batch.rank), rows, columns};
    if (operand->rank < 2)
        return tensor_broadcast(tensor_reshape(operand, 2, sizes + 1), 3, sizes);
    batch.sizes[batch.rank++] = rows;
    batch.sizes[batch.rank++] = columns;
    return tensor_reshape(tensor_broadcast(operand, batch.rank, batch.sizes), 3, sizes);
}

static const struct tensor *multiply_shapes(struct product *product, const struct tensor *a,
                                            const struct tensor *b) {
    struct shape batch = shape_of(a, a->rank > 2 ? a->rank - 2 : 0);
    struct shape right_batch = shape_of(b, b->rank > 2 ? b->rank - 2 : 0);
    if (!a->rank || !b->rank || a->shape[a->rank - 1] != b->shape[right_batch.rank] ||
        !shape_broadcast(&batch, &right_batch))
        return graph_fail(a->graph, "shape_error",
                          "matmul: %s by %s is not [..., M, K] by [..., K, N] with leading axes "
                          "that broadcast",
                          graph_shape_text(a), graph_shape_text(b));
    struct product_size size = {a->rank > 1 ? a->shape[a->rank - 2] : 1,
                                b->rank > 1 ? b->shape[b->rank - 1] : 1, a->shape[a->rank - 1]};
    struct shape shape = batch;
    if (a->rank > 1)
        shape.sizes[shape.rank++] = size.rows;
    if (b->rank > 1)
        shape.sizes[shape.rank++] = size.columns;
    if (!a->elements || !b->elements)
        return operation_fill(product->steps, a->graph, product->result_type, shape.rank,
                              shape.sizes, 0);

    const struct tensor *left, *right;
    if (b->elements == size.depth * size.columns) { /* one right operand serves every row */
        left = tensor_reshape(a, 3, (uint64_t[]){1, a->elements / size.depth, size.depth});
        right = tensor_reshape(b, 3, (uint64_t[]){1, size.depth, size.columns});
    } else {
        left = as_batch(a, batch, size.rows, size.depth);
        right = as_batch(b, batch, size.depth, size.columns);
    }
    return tensor_reshape(multiply(product, left, right, 0), shape.rank, shape.sizes);
}

static struct product start_product(struct program *steps, const struct tensor *a, bool float_sums,
                                    ipusim_type result_type, uint64_t budget) {
    uint64_t memory = graph_target(a->graph)->memory_bytes;
    struct product product = {
        .steps = steps,
        .mode = float_sums ? &mixed_mode : &half_mode,
        .result_type = result_type,
        .room = {.tiles = graph_tile_count(a->graph),
                 .budget = budget,
                 .interleaved = memory - min_u64(memory, SIM_REGION0_BYTES + STACK_ALLOWANCE)}};
    if (a->type == IPUSIM_FLOAT)
        product.mode = &float_mode;
    return product;
}

static const struct tensor *multiply_within(struct program *steps,
                                            const struct operation *operation, uint64_t budget) {
    struct product product = start_product(steps, operation->operands[0], operation->variant,
                                           operation->result->type, budget);
    return multiply_shapes(&product, operation->operands[0], operation->operands[1]);
}

const struct tensor *op_matmul(struct program *program, const struct tensor *a,
                               const struct tensor *b, const ipusim_matmul_options *options,
                               const char *name) {
    if (!operand_prepare(a) || !operand_prepare(b))
        return NULL;
    struct graph *graph = a->graph;
    ipusim_matmul_options chosen = options ? *options : (ipusim_matmul_options){0};
    if (a->type != b->type || !type_is_floating(a->type))
        return graph_fail(graph, "type_error",
                          "matmul takes two float32 or two float16 operands, not %s and %s",
                          type_name(a->type), type_name(b->type));
    if (chosen.memory_percent > 100)
        return graph_fail(graph, "invalid_option", "matmul: memory_percent is %u; at most 100",
                          chosen.memory_percent);
    uint64_t percent = chosen.memory_percent ? chosen.memory_percent : DEFAULT_MEMORY_PERCENT;
    bool float_sums = chosen.float_partials || chosen.float_result;
    struct product product = start_product(graph_add_program(graph), a, float_sums,
                                           chosen.float_result ? IPUSIM_FLOAT : a->type,
                                           graph_target(graph)->memory_bytes * percent / 100);
    struct operation operation = {OPERATION_MATMUL,
                                  multiply_shapes(&product, a, b),
                                  {a, b},
                                  .variant = float_sums,
                                  .memory_percent = chosen.memory_percent,
                                  .build_within = multiply_within};
    operation.temporary_bytes = product.temporary_bytes;
    return operation_record(program, product.steps, name ? name : "matmul", operation);
}
