/* The superstep in which each cell multiplies its panels. */
#include "src/ops/product/plan.h"

/* As asm/amp.s has it. Steps are in bytes. */
struct amp_state {
    uint32_t x, weights, partials, bias;
    uint32_t last_block, last_group; /* of columns, and of depth */
    uint32_t steady_rows;            /* of a worker, less those that fill and drain the pipeline */
    /* Words from a row's last to the next row: of x, and of the partials or the bias. */
    uint32_t strides, bias_strides;
    uint32_t x_share, partials_share; /* from one worker's rows to the next's */
    uint32_t x_group, weights_group;
    uint32_t fp8_format, fp8_scale, saved[2];
    uint32_t partials_row;
};

static struct amp_state amp_state_for(const struct matmul_plan *plan, unsigned workers,
                                      bool left_depth_major) {
    enum { STRIDE_BITS = 10, STRIDE_MASK = (1 << STRIDE_BITS) - 1 };
    const struct amp_mode *mode = plan->mode;
    uint32_t worker_rows = (uint32_t)(plan->padded_rows / workers);
    uint32_t groups = (uint32_t)(plan->cell.depth / amp_unit_elements(mode));
    uint32_t blocks = (uint32_t)(plan->cell.columns / mode->columns);
    uint32_t x_row = AMP_UNIT_BYTES * (left_depth_major ? 1 : groups);
    uint32_t x_stride = (x_row - AMP_UNIT_BYTES) / 8 + 1;
    uint32_t block_bytes = mode->columns * type_size(mode->partials);
    uint32_t partials_row = blocks * block_bytes;
    return (struct amp_state){
        .last_block = blocks - 1,
        .last_group = groups - 1,
        .steady_rows = worker_rows - AMP_LEAST_WORKER_ROWS,
        .strides = x_stride | ((partials_row - block_bytes) / 8 + 1) << STRIDE_BITS,
        .bias_strides = x_stride | ((1 - block_bytes / 8) & STRIDE_MASK) << STRIDE_BITS,
        .partials_row = partials_row,
        .x_share = worker_rows * x_row,
        .partials_share = worker_rows * partials_row,
        .x_group = AMP_UNIT_BYTES * (left_depth_major ? (uint32_t)plan->padded_rows : 1),
        .weights_group = AMP_UNIT_BYTES * (uint32_t)plan->cell.columns};
}

/* One instruction loads x and loads and stores partials, so they need three banks. */
static const struct edge x_edge = {offsetof(struct amp_state, x), EDGE_IN, .alignment = 8,
                                   .apart = 3};
static const struct edge weights_edge = {offsetof(struct amp_state, weights), EDGE_IN,
                                         .alignment = 16, .interleaved = true};
static const struct edge partials_edge = {offsetof(struct amp_state, partials), EDGE_OUT,
                                          .alignment = 16, .interleaved = true, .apart = 1};
static const struct edge bias_edge = {offsetof(struct amp_state, bias), EDGE_IN, .alignment = 16,
                                      .interleaved = true, .apart = 2};

static void pack_operands(struct program *steps, struct compute_set *late,
                          const struct matmul_plan *plan, const struct cell_operands *operands,
                          struct packed_operand packed[SIDE_COUNT]) {
    struct compute_set *early = graph_add_compute_set(operands->matrices[0]->graph, "pack");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct tensor *matrices = operands->matrices[side];
        enum route route = plan->routes[side];
        if (route == ROUTE_PLACED)
            packed[side] = (struct packed_operand){operands->placed[side]->panels, false};
        else if (route == ROUTE_DIRECT)
            packed[side] = (struct packed_operand){matrices, false};
        else
            packed[side] = matmul_pack(route == ROUTE_LOCAL ? late : early, plan, matrices, side);
    }
    program_execute(steps, early);
}

const struct tensor *multiply_cells(struct program *steps, const struct matmul_plan *plan,
                                    const struct cell_operands *operands) {
    const struct tensor *a = operands->matrices[SIDE_LEFT], *b = operands->matrices[SIDE_RIGHT];
    struct graph *graph = a->graph;
    const struct amp_mode *mode = plan->mode;
    struct compute_set *set = graph_add_compute_set(graph, "multiply");
    struct packed_operand packed[SIDE_COUNT];
    pack_operands(steps, set, plan, operands, packed);

    const struct codelet *codelet = kernel_codelet(
        graph, "amp", IPUSIM_SUPERVISOR_VERTEX,
        graph_format(graph, ".include \"amp.s\"\namp_product %s, %u, %u, %d, %d, %d\n",
                     mode->instruction, mode->phases, mode->columns, packed[SIDE_RIGHT].depth_major,
                     operands->bias != NULL, type_is_fp8(a->type)));
    struct amp_state state =
        amp_state_for(plan, graph_workers(graph), packed[SIDE_LEFT].depth_major);
    state.fp8_format = (a->type == IPUSIM_FP8_143) << 1 | (b->type == IPUSIM_FP8_143);
    state.fp8_scale = (uint32_t)operands->fp8_scale;

    struct product_size parts = plan->parts;
    uint64_t width = plan->cell.columns;
    uint64_t cells = plan_cell_count(plan), size = plan->padded_rows * width;
    const struct tensor *bias = tensor_padded(operands->bias, 1, parts.columns * width);
    const struct tensor *partials = VARIABLE(graph, mode->partials, "partials", cells * size);
    for (uint64_t cell = 0; cell < cells && graph_ok(graph); cell++) {
        struct product_size at = {cell / parts.depth / parts.columns % parts.rows,
                                  cell / parts.depth % parts.columns, cell % parts.depth};
        uint64_t batch = cell / parts.depth / parts.columns / parts.rows;
        unsigned tile = tile_for_job(graph, cell, cells);
        tensor_map_range(partials, cell * size, (cell + 1) * size, tile);
        struct vertex *vertex = kernel_vertex(set, codelet, tile, &state, sizeof state);
        vertex_connect(vertex, &x_edge,
                       matmul_panel(plan, &packed[SIDE_LEFT], SIDE_LEFT, batch, at));
        vertex_connect(vertex, &weights_edge,
                       matmul_panel(plan, &packed[SIDE_RIGHT], SIDE_RIGHT, batch, at));
        vertex_connect_range(vertex, &partials_edge, partials, cell * size, (cell + 1) * size);
        uint64_t first = (batch * parts.columns + at.columns) * width;
        if (bias && !at.depth)
            vertex_connect_range(vertex, &bias_edge, bias, first, first + width);
    }
    program_execute(steps, set);
    return partials;
}
