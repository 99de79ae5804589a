/* Gather. The exchange is scheduled before the indices are known, so each tile takes a block of the
 * table and looks every index up in it. Blocks of different rows give zeros for each other's
 * indices, and their results are summed. */
#include "src/ops/layout.h"
#include "src/ops/reduce.h"

enum { MESSAGE_CYCLES = 12, INDEX_CYCLES = 14, STAGE_CYCLES = 600, CYCLES_PER_JOB_SAVED = 1 };

/* As asm/gather.s has it. */
struct gather_state {
    uint32_t result, table, indices;
    uint32_t index_count, columns;
    uint32_t first_row, rows, table_rows;
};

struct lookup {
    uint64_t rows, columns, indices;
};

static uint64_t job_count(struct lookup whole, struct lookup step) {
    return divide_up(whole.rows, step.rows) * divide_up(whole.columns, step.columns) *
           divide_up(whole.indices, step.indices);
}

/* Memory and exchange both grow with this figure. */
static uint64_t step_cycles(struct lookup whole, struct lookup step, uint64_t tiles) {
    uint64_t cycles = step.rows * step.columns + step.indices * (2 * step.columns + INDEX_CYCLES);
    if (step.columns < whole.columns)
        cycles += (step.rows + step.indices) * MESSAGE_CYCLES;
    if (step.rows < whole.rows)
        cycles += STAGE_CYCLES + 3 * step.indices * step.columns;
    uint64_t jobs = job_count(whole, step);
    return divide_up(jobs, tiles) * cycles + jobs * CYCLES_PER_JOB_SAVED;
}

static struct lookup choose_step(struct lookup whole, uint64_t tiles) {
    struct lookup best = whole;
    uint64_t best_cycles = UINT64_MAX,
             least_columns = divide_up(whole.columns, MAX_REPEAT_COUNT - 3);
    for (uint64_t rows = 1; rows <= tiles; rows += divide_up(rows, 4))
        for (uint64_t columns = 1; rows * columns <= tiles; columns += divide_up(columns, 4))
            for (uint64_t indices = tiles / rows / columns; indices; indices /= 2) {
                uint64_t width = divide_up(whole.columns, max_u64(columns, least_columns));
                struct lookup step = {divide_up(whole.rows, rows),
                                      min_u64(whole.columns, round_up(width, 4)),
                                      divide_up(whole.indices, indices)};
                uint64_t cycles = step_cycles(whole, step, tiles);
                if (cycles < best_cycles) {
                    best = step;
                    best_cycles = cycles;
                }
            }
    return best;
}

struct gathering {
    struct lookup whole, step;
    const struct tensor *table, *indices;
    const struct tensor *found; /* [row blocks][indices][columns] */
    const struct codelet *codelet;
    struct compute_set *set;
};

static void add_vertex(const struct gathering *work, struct lookup at, unsigned tile) {
    struct lookup size = {part_length(work->whole.rows, at.rows, work->step.rows),
                          part_length(work->whole.columns, at.columns, work->step.columns),
                          part_length(work->whole.indices, at.indices, work->step.indices)};
    struct gather_state state = {.index_count = (uint32_t)size.indices,
                                 .columns = (uint32_t)size.columns,
                                 .first_row = (uint32_t)at.rows,
                                 .rows = (uint32_t)size.rows,
                                 .table_rows = (uint32_t)work->whole.rows};
    const struct tensor *found =
        tensor_block(tensor_index(work->found, 0, at.rows / work->step.rows), at.indices,
                     size.indices, at.columns, size.columns);
    tensor_map(found, tile);
    struct vertex *vertex = kernel_vertex(work->set, work->codelet, tile, &state, sizeof state);
    vertex_connect(vertex, KERNEL_OUTPUT(offsetof(struct gather_state, result)), found);
    vertex_connect(vertex, KERNEL_INPUT(offsetof(struct gather_state, table)),
                   tensor_block(work->table, at.rows, size.rows, at.columns, size.columns));
    vertex_connect_range(vertex, KERNEL_INPUT(offsetof(struct gather_state, indices)),
                         work->indices, at.indices, at.indices + size.indices);
}

/* Gives the bits of [indices][columns] elements, each in a 32-bit word. */
static const struct tensor *look_up(struct program *steps, const struct tensor *table,
                                    const struct tensor *indices) {
    struct graph *graph = table->graph;
    struct gathering work = {{table->shape[0], table->shape[1], indices->elements},
                             .table = table,
                             .indices = indices,
                             .set = graph_add_compute_set(graph, "look_up")};
    struct lookup whole = work.whole,
                  step = work.step = choose_step(whole, graph_tile_count(graph));
    uint64_t shape[] = {divide_up(whole.rows, step.rows), whole.indices, whole.columns};
    work.found = graph_add_variable(graph, IPUSIM_UINT32, 3, shape, "found");
    work.codelet = kernel_codelet(
        graph, "gather", IPUSIM_MULTI_VERTEX,
        graph_format(graph, ".include \"gather.s\"\ngather %u, %s\n", type_size(table->type),
                     isa_first_form(type_integer_load(table->type))->mnemonic));
    uint64_t job = 0, jobs = job_count(whole, step);
    struct lookup at;
    for (at.rows = 0; at.rows < whole.rows && graph_ok(graph); at.rows += step.rows)
        for (at.indices = 0; at.indices < whole.indices; at.indices += step.indices)
            for (at.columns = 0; at.columns < whole.columns; at.columns += step.columns)
                add_vertex(&work, at, tile_for_job(graph, job++, jobs));
    program_execute(steps, work.set);
    if (shape[0] == 1)
        return work.found;
    return reduce_middle(steps, FOLD_ADD, (struct extent){1, shape[0], shape[1] * shape[2]},
                         work.found, NULL);
}

static const struct tensor *as_int32(struct program *steps, const struct tensor *indices) {
    if (indices->type == IPUSIM_INT32)
        return indices;
    /* A huge unsigned index must not turn into a negative one, which is in range. */
    return op_map(steps, indices->type == IPUSIM_UINT32 ? "int32(min(a, 2147483647))" : "int32(a)",
                  &indices, 1, "indices");
}

/* `shape` is the result's. */
static const struct tensor *gather_axis(struct program *steps, const struct tensor *table,
                                        const struct tensor *indices, unsigned axis,
                                        const struct shape *shape) {
    static const unsigned swap_first_two[] = {1, 0, 2};
    static const ipusim_type bits_of_size[] = {
        [1] = IPUSIM_UINT8, [2] = IPUSIM_UINT16, [4] = IPUSIM_UINT32};
    struct shape own = shape_of(table, table->rank);
    uint64_t outer = shape_product(&own, 0, axis), inner = shape_product(&own, axis + 1, own.rank);
    const struct tensor *rows =
        tensor_reshape(table, 3, (uint64_t[]){outer, own.sizes[axis], inner});
    rows = tensor_reshape(tensor_shuffle(rows, swap_first_two), 2,
                          (uint64_t[]){own.sizes[axis], outer * inner});
    rows = operand_in_order(steps, rows);
    if (!(indices = as_int32(steps, indices)) || !rows)
        return NULL;

    const struct tensor *found = look_up(steps, rows, indices);
    if (type_size(table->type) < 4)
        found = op_cast(steps, found, bits_of_size[type_size(table->type)], "narrow");
    found = tensor_reshape(tensor_reinterpret(found, table->type), 3,
                           (uint64_t[]){indices->elements, outer, inner});
    return tensor_reshape(tensor_shuffle(found, swap_first_two), shape->rank, shape->sizes);
}

const struct tensor *op_gather(struct program *program, const struct tensor *table,
                               const struct tensor *indices, unsigned axis, const char *name) {
    if (!operand_prepare(table) || !operand_prepare(indices))
        return NULL;
    struct graph *graph = table->graph;
    if (type_is_floating(indices->type) || indices->type == IPUSIM_BOOL)
        return graph_fail(graph, "type_error", "gather: the indices are %s, not integers",
                          type_name(indices->type));
    if (axis >= table->rank)
        return graph_fail(graph, "shape_error", "gather: a tensor of shape %s has no axis %u",
                          graph_shape_text(table), axis);
    if (table->rank - 1 + indices->rank > TENSOR_MAX_RANK)
        return graph_fail(graph, "shape_error", "gather: the result would have more than %d axes",
                          TENSOR_MAX_RANK);

    struct shape shape = shape_of(table, axis);
    for (unsigned i = 0; i < indices->rank; i++)
        shape.sizes[shape.rank++] = indices->shape[i];
    for (unsigned i = axis + 1; i < table->rank; i++)
        shape.sizes[shape.rank++] = table->shape[i];
    struct program *steps = graph_add_program(graph);
    const struct tensor *result =
        table->elements && indices->elements
            ? gather_axis(steps, table, indices, axis, &shape)
            : operation_fill(steps, graph, table->type, shape.rank, shape.sizes, 0);
    return operation_record(
        program, steps, name ? name : "gather",
        (struct operation){OPERATION_GATHER, result, {table, indices}, .axis = axis});
}
