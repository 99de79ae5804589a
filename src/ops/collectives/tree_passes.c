/* Carries out a plan of tree_plan.h. All replicas run the same vertices, so each looks up in a
 * table which pieces have arrived in its inbox. */
#include "src/ops/collectives/ring_passes.h"

#include "isa/csr.h"
#include "src/ops/common.h"
#include "src/toolchain/builder/block.h"

static const struct combiner {
    ipusim_operator op;
    enum isa_op of_floats, of_halves;
} combiners[] = {{IPUSIM_OP_ADD, ISA_OP_F32V2ADD, ISA_OP_F16V4ADD},
                 {IPUSIM_OP_MUL, ISA_OP_F32V2MUL, ISA_OP_F16V4MUL},
                 {IPUSIM_OP_MIN, ISA_OP_F32V2MIN, ISA_OP_F16V4MIN},
                 {IPUSIM_OP_MAX, ISA_OP_F32V2MAX, ISA_OP_F16V4MAX}};

static const struct combiner *combiner_of(const struct passes *passes) {
    for (size_t at = 0; at < COUNT_OF(combiners); at++)
        if (combiners[at].op == passes->op)
            return &combiners[at];
    return NULL;
}

bool passes_suit_trees(const struct passes *passes) {
    return (passes->type == IPUSIM_FLOAT || passes->type == IPUSIM_HALF) && combiner_of(passes);
}

enum { NO_PIECE = -1 };

/* The table follows: for each replica, the piece in each slot of its inbox, as an int16_t. */
struct combine_state {
    uint32_t sums, inbox, replica;
    uint32_t slots, piece_units, units;
};

static void load_field(struct code *code, struct code_operand to, size_t offset) {
    EMIT(code, ISA_OP_LD32, to, REG_VERTEX_BASE, REG_MZERO, imm((int64_t)offset / 4));
}

/* The workers take the slots in turn. */
static const struct codelet *combine_codelet(const struct passes *passes) {
    const struct code_operand slot = m_reg(0), table = m_reg(1), piece_units = m_reg(2),
                              sums = m_reg(3), inbox = m_reg(4), units = m_reg(5), own = m_reg(6),
                              arrived = m_reg(7), count = m_reg(8), result = m_reg(9);
    const struct combiner *combiner = combiner_of(passes);
    struct code code = kernel_code(passes->graph, ISA_WORKER);
    struct code_label done = code_label(&code);
    EMIT(&code, ISA_OP_GET, slot, imm(CSR_WSR));
    EMIT(&code, ISA_OP_AND, slot, slot, imm(7));
    load_field(&code, table, offsetof(struct combine_state, replica));
    EMIT(&code, ISA_OP_LD32, table, table, REG_MZERO, imm(0));
    load_field(&code, count, offsetof(struct combine_state, slots));
    EMIT(&code, ISA_OP_MUL, table, table, count);
    EMIT(&code, ISA_OP_ADD, table, table, imm(sizeof(struct combine_state) / sizeof(int16_t)));
    load_field(&code, piece_units, offsetof(struct combine_state, piece_units));
    load_field(&code, units, offsetof(struct combine_state, units));
    load_field(&code, sums, offsetof(struct combine_state, sums));
    load_field(&code, inbox, offsetof(struct combine_state, inbox));

    struct code_label next_slot = code_here(&code);
    EMIT(&code, ISA_OP_ADD, own, table, slot);
    EMIT(&code, ISA_OP_LDS16, own, REG_VERTEX_BASE, REG_MZERO, own);
    EMIT(&code, ISA_OP_BRNEG, own, to_label(done));
    EMIT(&code, ISA_OP_MUL, own, own, piece_units);
    EMIT(&code, ISA_OP_SUB, count, units, own);
    EMIT(&code, ISA_OP_MIN, count, count, piece_units);
    EMIT(&code, ISA_OP_SHL, own, own, imm(3));
    EMIT(&code, ISA_OP_OR, result, own, imm(0));
    EMIT(&code, ISA_OP_MUL, arrived, slot, piece_units);
    EMIT(&code, ISA_OP_SHL, arrived, arrived, imm(3));
    struct block body = {0};
    PACK(&body, ISA_OP_LD64STEP, a_pair(0), sums, own, imm(1));
    PACK(&body, ISA_OP_LD64STEP, a_pair(2), inbox, arrived, imm(1));
    PACK(&body, passes->type == IPUSIM_FLOAT ? combiner->of_floats : combiner->of_halves, a_pair(0),
         a_pair(0), a_pair(2));
    PACK(&body, ISA_OP_ST64STEP, a_pair(0), sums, result, imm(1));
    code_repeat(&code, count, &body);
    block_free(&body);
    EMIT(&code, ISA_OP_ADD, slot, slot, imm(graph_workers(passes->graph)));
    EMIT(&code, ISA_OP_BRI, to_label(next_slot));
    code_bind(&code, done);
    EMIT(&code, ISA_OP_EXITZ, REG_MZERO);
    return kernel_from_code(passes->graph, "combine", IPUSIM_MULTI_VERTEX, &code);
}

struct trees {
    struct passes *passes;
    const struct tensor *sums, *replica;
    const struct codelet *codelet;
    uint64_t piece_length;
    struct combine_state state; /* but for its slots */
};

static void combine(const struct trees *trees, const struct tensor *inbox, const int16_t *table,
                    uint32_t slots) {
    struct passes *passes = trees->passes;
    struct compute_set *set = graph_add_compute_set(passes->graph, "reduce");
    struct combine_state state = trees->state;
    state.slots = slots;
    size_t table_bytes = (size_t)graph_replicas(passes->graph) * slots * sizeof *table;
    for (uint64_t tile = 0; tile < passes->tiles && graph_ok(passes->graph); tile++) {
        struct vertex *vertex =
            graph_add_vertex(set, trees->codelet, (unsigned)tile, sizeof state + table_bytes);
        uint64_t length = trees->sums->shape[1], inbox_length = inbox->shape[1];
        vertex_set(vertex, 0, &state, sizeof state);
        vertex_set(vertex, sizeof state, table, table_bytes);
        vertex_connect_range(vertex,
                             &(struct edge){.offset = offsetof(struct combine_state, sums),
                                            .direction = EDGE_IN_OUT,
                                            .alignment = UNIT_BYTES},
                             trees->sums, tile * length, (tile + 1) * length);
        vertex_connect_range(vertex, KERNEL_INPUT(offsetof(struct combine_state, inbox)), inbox,
                             tile * inbox_length, (tile + 1) * inbox_length);
        vertex_connect_range(
            vertex,
            &(struct edge){.offset = offsetof(struct combine_state, replica), .direction = EDGE_IN},
            trees->replica, tile, tile + 1);
    }
    program_execute(passes->program, set);
}

static uint32_t most_arrivals(const struct tree_move *moves, size_t count) {
    uint32_t arrivals[TREES_MOST_CHIPS] = {0}, most = 0;
    for (size_t at = 0; at < count; at++)
        most = (uint32_t)max_u64(most, arrivals[moves[at].to] += moves[at].reduces);
    return most;
}

static void run_step(const struct trees *trees, const struct tree_move *moves, size_t count) {
    struct passes *passes = trees->passes;
    struct graph *graph = passes->graph;
    uint32_t arrivals[TREES_MOST_CHIPS] = {0}, used = most_arrivals(moves, count);
    /* Each worker finds an empty slot after its last. */
    uint32_t slots = (uint32_t)round_up(used + graph_workers(graph), 2);
    size_t entries = (size_t)graph_replicas(graph) * slots;
    int16_t *table = graph_allocate(graph, entries, sizeof *table);
    struct replica_copy *copies = graph_allocate(graph, count, sizeof *copies);
    const struct tensor *inbox = used ? passes_add_rows(passes, used * trees->piece_length) : NULL;
    if (!graph_ok(graph))
        return;
    for (size_t at = 0; at < entries; at++)
        table[at] = NO_PIECE;
    for (size_t at = 0; at < count; at++) {
        struct tree_move move = moves[at];
        uint64_t first = move.piece * trees->piece_length;
        uint64_t length = min_u64(trees->piece_length, trees->sums->shape[1] - first);
        const struct tensor *from = tensor_slice(trees->sums, 1, first, first + length), *to = from;
        if (move.reduces) {
            uint32_t slot = arrivals[move.to]++;
            table[move.to * slots + slot] = (int16_t)move.piece;
            to = tensor_slice(inbox, 1, slot * trees->piece_length,
                              slot * trees->piece_length + length);
        }
        const uint32_t *everyone = passes->rings.everyone;
        copies[at] = (struct replica_copy){
            from, to, graph_pair_replicas(graph, everyone + move.from, everyone + move.to, 1)};
    }
    program_copy_between_replicas(passes->program, copies, count,
                                  passes_step_name(passes, "pass on"));
    if (used)
        combine(trees, inbox, table, slots);
}

const struct tensor *passes_reduce_over_trees(struct passes *passes, const struct tensor *rows,
                                              const struct tree_plan *plan) {
    if (!rows)
        return NULL;
    uint64_t unit = UNIT_BYTES / type_size(passes->type);
    struct trees trees = {.passes = passes,
                          .sums = passes_add_rows(passes, rows->shape[1]),
                          .replica = graph_add_replica_values(passes->graph, passes->rings.everyone,
                                                              passes->tiles, "replica"),
                          .codelet = combine_codelet(passes),
                          .piece_length = plan->piece_units * unit,
                          .state = {.piece_units = (uint32_t)plan->piece_units,
                                    .units = (uint32_t)(rows->shape[1] / unit)}};
    program_copy(passes->program, rows, trees.sums);
    const struct tree_move *moves = plan->moves.items;
    for (size_t first = 0, end = 0; first < plan->moves.count && graph_ok(passes->graph);
         first = end) {
        while (end < plan->moves.count && moves[end].step == moves[first].step)
            end++;
        run_step(&trees, moves + first, end - first);
    }
    return trees.sums;
}
