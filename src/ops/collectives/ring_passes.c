#include "src/ops/collectives/ring_passes.h"

#include "src/ops/common.h"

#include "isa/csr.h"
#include "src/toolchain/builder/block.h"

static unsigned axis_of(const struct passes *passes, unsigned part, unsigned phase) {
    return (part / 2 + phase) % passes->rings.axes;
}

static const struct ring *ring_of(const struct passes *passes, unsigned part, unsigned phase) {
    return &passes->rings.along[axis_of(passes, part, phase)][part % 2];
}

uint64_t passes_chunk_of(const struct passes *passes, unsigned part, unsigned replica) {
    uint64_t chunk = 0;
    for (unsigned phase = 0; phase < passes->rings.axes; phase++)
        chunk = chunk * ring_of(passes, part, phase)->length +
                ring_of(passes, part, phase)->places[replica];
    return chunk;
}

const struct tensor *passes_add_rows(const struct passes *passes, uint64_t length) {
    const struct tensor *rows = graph_add_variable(
        passes->graph, passes->type, 2, (uint64_t[]){passes->tiles, length}, passes->name);
    for (unsigned tile = 0; rows && tile < passes->tiles; tile++)
        tensor_map_range(rows, tile * length, (tile + 1) * length, tile);
    return rows;
}

static uint64_t length_of(const struct tensor *rows) { return rows ? rows->shape[1] : 0; }

static const struct tensor *chunk_of(const struct tensor *rows, uint64_t index, uint64_t length) {
    return tensor_slice(rows, 1, index * length, (index + 1) * length);
}

struct reflect_state {
    uint32_t from, to, place;
    uint32_t chunks, chunk_bytes;
    uint32_t units[SIM_MAX_WORKERS]; /* of a chunk, for each worker */
};

/* A worker copies the units of each chunk in turn with the others. */
static const struct codelet *reflect_codelet(struct graph *graph) {
    const struct code_operand worker = m_reg(0), units = m_reg(1), rows = m_reg(2),
                              result = m_reg(3), chunk = m_reg(4), chunks = m_reg(5),
                              chunk_bytes = m_reg(6), left = m_reg(7), from = m_reg(8),
                              to = m_reg(9);
    struct code code = kernel_code(graph, ISA_WORKER);
    EMIT(&code, ISA_OP_GET, worker, imm(CSR_WSR));
    EMIT(&code, ISA_OP_AND, worker, worker, imm(7));
    EMIT(&code, ISA_OP_ADD, units, worker, imm(offsetof(struct reflect_state, units) / 4));
    EMIT(&code, ISA_OP_LD32, units, REG_VERTEX_BASE, REG_MZERO, units);
    EMIT(&code, ISA_OP_SHL, worker, worker, imm(3));
    EMIT(&code, ISA_OP_LD32, rows, REG_VERTEX_BASE, REG_MZERO, imm(0));
    EMIT(&code, ISA_OP_LD32, result, REG_VERTEX_BASE, REG_MZERO, imm(1));
    EMIT(&code, ISA_OP_LD32, chunk, REG_VERTEX_BASE, REG_MZERO, imm(2));
    EMIT(&code, ISA_OP_LD32, chunk, chunk, REG_MZERO, imm(0));
    EMIT(&code, ISA_OP_LD32, chunks, REG_VERTEX_BASE, REG_MZERO, imm(3));
    EMIT(&code, ISA_OP_LD32, chunk_bytes, REG_VERTEX_BASE, REG_MZERO, imm(4));
    EMIT(&code, ISA_OP_ADD, left, chunks, imm(-1));

    struct code_label next_chunk = code_here(&code), stepped = code_label(&code);
    EMIT(&code, ISA_OP_MUL, from, chunk, chunk_bytes);
    EMIT(&code, ISA_OP_ADD, from, from, rows);
    EMIT(&code, ISA_OP_OR, to, result, imm(0));
    struct block copy = {0};
    PACK(&copy, ISA_OP_LD64STEP, a_pair(0), worker, from, imm(graph_workers(graph)));
    PACK(&copy, ISA_OP_ST64STEP, a_pair(0), worker, to, imm(graph_workers(graph)));
    code_repeat(&code, units, &copy);
    block_free(&copy);
    EMIT(&code, ISA_OP_ADD, result, result, chunk_bytes);
    EMIT(&code, ISA_OP_BRNZDEC, chunk, to_label(stepped));
    EMIT(&code, ISA_OP_ADD, chunk, chunks, imm(-1));
    code_bind(&code, stepped);
    EMIT(&code, ISA_OP_BRNZDEC, left, to_label(next_chunk));
    EMIT(&code, ISA_OP_EXITZ, REG_MZERO);
    return kernel_from_code(graph, "reflect", IPUSIM_MULTI_VERTEX, &code);
}

/* Chunk j of the result is chunk (place - j) of the rows: the one of the replica j places back.
 * Doing it twice restores the order. It lets all replicas run the same steps in between. */
static const struct tensor *reflect(struct passes *passes, const struct tensor *rows, unsigned axis,
                                    unsigned direction) {
    const struct ring *ring = &passes->rings.along[axis][direction];
    const struct tensor **places = &passes->places[axis][direction];
    if (!*places)
        *places =
            graph_add_replica_values(passes->graph, ring->places, passes->tiles, "ring place");
    uint64_t length = length_of(rows);
    const struct tensor *result = passes_add_rows(passes, length);
    const struct codelet *codelet = reflect_codelet(passes->graph);
    struct compute_set *set = graph_add_compute_set(passes->graph, "turn");
    struct reflect_state state = {.chunks = ring->length,
                                  .chunk_bytes =
                                      (uint32_t)(length / ring->length * type_size(passes->type))};
    unsigned workers = graph_workers(passes->graph);
    size_t state_bytes = offsetof(struct reflect_state, units) + workers * sizeof *state.units;
    for (unsigned worker = 0; worker < workers; worker++)
        state.units[worker] = (state.chunk_bytes / UNIT_BYTES + workers - 1 - worker) / workers;
    for (unsigned tile = 0; tile < passes->tiles && graph_ok(passes->graph); tile++) {
        struct vertex *vertex = graph_add_vertex(set, codelet, tile, state_bytes);
        vertex_set(vertex, 0, &state, state_bytes);
        vertex_connect_range(vertex, KERNEL_INPUT(offsetof(struct reflect_state, from)), rows,
                             tile * length, (tile + 1) * length);
        vertex_connect_range(vertex, KERNEL_OUTPUT(offsetof(struct reflect_state, to)), result,
                             tile * length, (tile + 1) * length);
        vertex_connect_range(
            vertex,
            &(struct edge){.offset = offsetof(struct reflect_state, place), .direction = EDGE_IN},
            *places, tile, tile + 1);
    }
    program_execute(passes->program, set);
    return result;
}

/* One part's way round one ring. It takes length - 1 steps, in each of which a chunk moves on. */
struct lap {
    const struct ring *ring;
    const struct tensor *rows; /* reflected */
    uint64_t chunk_length;
    unsigned step;
    uint64_t sent;                       /* of the present chunk */
    const struct tensor *outbox, *inbox; /* of the present step */
};

static void begin_step(struct passes *passes, struct lap *lap, bool reduces) {
    lap->sent = 0;
    if (lap->step + 1 == lap->ring->length)
        return;
    lap->inbox = reduces ? passes_add_rows(passes, lap->chunk_length)
                         : chunk_of(lap->rows, lap->step + 1, lap->chunk_length);
}

static void end_step(struct passes *passes, struct lap *lap, bool reduces) {
    lap->step++;
    lap->outbox = lap->inbox;
    if (reduces)
        lap->outbox = op_binary(
            passes->program, passes->op, lap->inbox,
            chunk_of(lap->rows, (lap->step + 1) % lap->ring->length, lap->chunk_length), "reduce");
    begin_step(passes, lap, reduces);
}

/* A fraction of the way round. */
struct progress {
    uint64_t steps, of;
};

static struct replica_copy next_piece(const struct passes *passes, struct lap *lap,
                                      struct progress until) {
    uint64_t unit = UNIT_BYTES / type_size(passes->type);
    uint64_t within = until.steps * (lap->ring->length - 1) - lap->step * until.of;
    uint64_t begin = lap->sent;
    lap->sent = lap->chunk_length / unit * within / until.of * unit;
    return (struct replica_copy){tensor_slice(lap->outbox, 1, begin, lap->sent),
                                 tensor_slice(lap->inbox, 1, begin, lap->sent), lap->ring->onward};
}

/* Laps of different lengths keep abreast, so that all links stay busy: at each barrier all advance
 * to the next point at which one of them ends a step. */
static void run_laps(struct passes *passes, struct lap *laps, bool reduces) {
    for (unsigned part = 0; part < passes->parts; part++)
        begin_step(passes, &laps[part], reduces);
    while (laps[0].step + 1 < laps[0].ring->length && graph_ok(passes->graph)) {
        struct progress until = {1, 1};
        for (unsigned part = 0; part < passes->parts; part++) {
            struct progress own = {laps[part].step + 1, laps[part].ring->length - 1};
            until = own.steps * until.of < until.steps * own.of ? own : until;
        }
        struct replica_copy copies[MOST_PARTS];
        for (unsigned part = 0; part < passes->parts; part++)
            copies[part] = next_piece(passes, &laps[part], until);
        program_copy_between_replicas(passes->program, copies, passes->parts,
                                      passes_step_name(passes, "pass on"));
        for (unsigned part = 0; part < passes->parts; part++)
            if (laps[part].sent == laps[part].chunk_length)
                end_step(passes, &laps[part], reduces);
    }
}

/* A chunk sets out from the replica after its owner, and gathers everyone's share on its way home.
 */
void passes_reduce_scatter(struct passes *passes, const struct tensor **parts) {
    for (unsigned phase = 0; phase < passes->rings.axes; phase++) {
        struct lap laps[MOST_PARTS] = {0};
        for (unsigned part = 0; part < passes->parts; part++) {
            struct lap *lap = &laps[part];
            lap->ring = ring_of(passes, part, phase);
            lap->rows = reflect(passes, parts[part], axis_of(passes, part, phase), part % 2);
            lap->chunk_length = length_of(lap->rows) / lap->ring->length;
            lap->outbox = chunk_of(lap->rows, 1, lap->chunk_length);
        }
        run_laps(passes, laps, true);
        for (unsigned part = 0; part < passes->parts; part++)
            parts[part] = laps[part].outbox;
    }
}

void passes_all_gather(struct passes *passes, const struct tensor **parts) {
    for (unsigned phase = passes->rings.axes; phase-- > 0;) {
        struct lap laps[MOST_PARTS] = {0};
        const struct tensor *own[MOST_PARTS];
        for (unsigned part = 0; part < passes->parts; part++) {
            struct lap *lap = &laps[part];
            lap->ring = ring_of(passes, part, phase);
            lap->chunk_length = length_of(parts[part]);
            lap->rows = passes_add_rows(passes, lap->chunk_length * lap->ring->length);
            own[part] = lap->outbox = chunk_of(lap->rows, 0, lap->chunk_length);
        }
        program_copy_many(passes->program, parts, own, passes->parts, "own share");
        run_laps(passes, laps, false);
        for (unsigned part = 0; part < passes->parts; part++)
            parts[part] = reflect(passes, laps[part].rows, axis_of(passes, part, phase), part % 2);
    }
}

static const struct tensor *gather_directly(struct passes *passes, const struct tensor *rows,
                                            unsigned axis) {
    struct graph *graph = passes->graph;
    const struct ring *ring = &passes->rings.along[axis][0];
    uint64_t length = length_of(rows);
    unsigned replicas = graph_replicas(graph);
    const struct tensor *all = passes_add_rows(passes, length * ring->length);
    const struct tensor *own = chunk_of(all, 0, length);
    program_copy(passes->program, rows, own);
    struct replica_copy *copies = graph_allocate(graph, ring->length, sizeof *copies);
    const uint32_t *nearer = passes->rings.everyone;
    for (unsigned distance = 1; distance < ring->length; distance++) {
        uint32_t *receivers = graph_allocate(graph, replicas, sizeof *receivers);
        if (!receivers)
            return NULL;
        for (unsigned replica = 0; replica < replicas; replica++)
            receivers[replica] = ring->successors[nearer[replica]];
        copies[distance - 1] = (struct replica_copy){
            own, chunk_of(all, distance, length),
            graph_pair_replicas(graph, passes->rings.everyone, receivers, replicas)};
        nearer = receivers;
    }
    program_copy_between_replicas(passes->program, copies, ring->length - 1,
                                  passes_step_name(passes, "share"));
    return reflect(passes, all, axis, 0);
}

/* Folds the chunks in half again and again, so every replica combines them in the same order. */
static const struct tensor *fold(struct passes *passes, const struct tensor *rows,
                                 uint64_t length) {
    const struct tensor *odd = NULL;
    for (uint64_t chunks = length_of(rows) / length; chunks > 1; chunks /= 2) {
        const struct tensor *last = chunk_of(rows, chunks - 1, length);
        if (chunks % 2)
            odd = odd ? op_binary(passes->program, passes->op, odd, last, "reduce") : last;
        uint64_t half = chunks / 2 * length;
        rows = op_binary(passes->program, passes->op, chunk_of(rows, 0, half),
                         chunk_of(rows, 1, half), "reduce");
    }
    return odd ? op_binary(passes->program, passes->op, rows, odd, "reduce") : rows;
}

const struct tensor *passes_reduce_directly(struct passes *passes, const struct tensor *rows) {
    for (unsigned axis = 0; rows && axis < passes->rings.axes; axis++)
        rows = fold(passes, gather_directly(passes, rows, axis), length_of(rows));
    return rows;
}
