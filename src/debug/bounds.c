/* Finds stores outside the symbol or the operand that their pointer came from, and stores of a
 * vertex to memory that is not its own. */
#include <stdlib.h>

#include "src/debug/watched.h"

enum { SPILLS = 128 };

enum origin_kind {
    ORIGIN_NONE,  /* a plain number */
    ORIGIN_BLOCK, /* a pointer into the block */
    ORIGIN_MIXED  /* made from pointers in some other way, so it may lead anywhere */
};

struct origin {
    enum origin_kind kind;
    uint32_t start, bytes;
    uint32_t taken_at; /* the pc that first had the pointer */
    const char *field; /* null for a symbol */
};

/* A pointer that was stored. Those that are forgotten become plain numbers. */
struct spill {
    uint32_t address, value;
    struct origin origin;
};

struct bounds {
    struct origin registers[SIM_CONTEXTS][FLOW_A];
    struct spill spills[SPILLS];
};

static const struct origin plain = {.kind = ORIGIN_NONE}, mixed = {.kind = ORIGIN_MIXED};

struct bounds *bounds_create(void) {
    return calloc(1, sizeof(struct bounds));
}

void bounds_reset(struct bounds *bounds) { *bounds = (struct bounds){0}; }

static struct origin sum(struct origin a, struct origin b) {
    if (a.kind == ORIGIN_NONE)
        return b;
    return b.kind == ORIGIN_NONE ? a : mixed;
}

static struct origin difference(struct origin a, struct origin b) {
    if (b.kind == ORIGIN_NONE)
        return a;
    return a.kind == ORIGIN_BLOCK && b.kind == ORIGIN_BLOCK && a.start == b.start ? plain : mixed;
}

static struct origin origin_of_symbol(const struct image_reference *reference, uint32_t pc) {
    if (!reference)
        return plain;
    return (struct origin){ORIGIN_BLOCK, reference->symbol, reference->size, pc, NULL};
}

static struct origin integer_result(const struct watched *watched, const struct sim_issue *issue,
                                    const struct origin *registers) {
    const struct isa_insn *insn = issue->main;
    const uint32_t *m = m_registers(watched->tile, issue->context);
    struct origin s = registers[insn->s], t = registers[insn->t];
    switch (insn->form->op) {
    case ISA_OP_SETZI:
        return origin_of_symbol(image_reference_at(watched->program->image, issue->pc), issue->pc);
    case ISA_OP_ADD:
    case ISA_OP_OR: return sum(s, t);
    case ISA_OP_SUB: return insn->form->has_immediate ? difference(plain, s) : difference(s, t);
    case ISA_OP_ANDC: return difference(s, t);
    case ISA_OP_AND: return m[insn->d] < SIM_MEMORY_BASE ? plain : sum(s, t);
    case ISA_OP_MOVZ: return m[insn->d] == m[insn->t] ? t : registers[insn->d];
    case ISA_OP_CMPEQ:
    case ISA_OP_CMPNE:
    case ISA_OP_CMPSLT:
    case ISA_OP_CMPULT: return plain;
    default: return s.kind == ORIGIN_NONE && t.kind == ORIGIN_NONE ? plain : mixed;
    }
}

static struct origin loaded_origin(const struct watched *watched, const struct sim_issue *issue,
                                   uint32_t address, uint32_t value) {
    const struct spill *spill = &watched->bounds->spills[address / 4 % SPILLS];
    if (spill->address == address && spill->value == value)
        return spill->origin;
    if (value - SIM_MEMORY_BASE > watched->tile->target->memory_bytes)
        return plain;
    size_t count;
    const struct vertex_block *blocks = watched_vertex(watched, issue->context, &count);
    for (size_t at = 0; at < count; at++)
        if (blocks[at].reference == address && blocks[at].is_plain && blocks[at].address == value)
            return (struct origin){ORIGIN_BLOCK, value, blocks[at].bytes, issue->pc,
                                   blocks[at].name};
    const struct image_reference *reference = image_reference_at(watched->program->image, address);
    uint32_t linked = 0;
    if (reference)
        image_read(watched->program->image, address, &linked, sizeof linked);
    return linked == value ? origin_of_symbol(reference, issue->pc) : plain;
}

/* Bytes and halves are stored by rewriting their word. */
static bool is_within(struct sim_access store, uint32_t start, uint32_t bytes) {
    return store.address >= (start & ~3U) &&
           store.address + store.bytes <= round_up((uint64_t)start + bytes, 4);
}

static void report(struct watched *watched, const struct sim_issue *issue, const char *cause,
                   const char *name, uint32_t pointer_pc) {
    findings_add(&watched->findings,
                 &(struct finding){.kind = FINDING_BOUNDS,
                                   .cause = cause,
                                   .name = name,
                                   .cycle = issue->cycle,
                                   .culprit = culprit_of(watched, issue),
                                   .other = {watched->program->tile, pointer_pc, issue->context},
                                   .other_role = "its pointer comes from",
                                   .address = issue->accesses[issue->access_count - 1].address});
}

static void report_overrun(struct watched *watched, const struct sim_issue *issue,
                           struct origin origin, bool is_before) {
    const struct image_symbol *symbol = image_symbol_at(watched->program->image, origin.start);
    if (origin.field)
        report(watched, issue,
               is_before ? "a store goes before the start of the vertex's field"
                         : "a store goes past the end of the vertex's field",
               origin.field, origin.taken_at);
    else
        report(watched, issue,
               is_before ? "a store goes before the start of" : "a store goes past the end of",
               symbol ? symbol->name : NULL, origin.taken_at);
}

/* This covers the layouts whose pointers cannot be followed. */
static void check_vertex_store(struct watched *watched, const struct sim_issue *issue,
                               struct sim_access store) {
    size_t count;
    const struct vertex_block *blocks = watched_vertex(watched, issue->context, &count);
    const char *input = NULL;
    for (size_t at = 0; at < count; at++) {
        if (!is_within(store, blocks[at].address, blocks[at].bytes))
            continue;
        if (blocks[at].is_writable)
            return;
        input = blocks[at].name;
    }
    if (input)
        report(watched, issue, "a vertex stores to its input", input, 0);
    else if (count && !image_section_at(watched->program->image, store.address))
        report(watched, issue, "a store goes outside the operands of the vertex", blocks->name, 0);
}

static void follow_store(struct watched *watched, const struct sim_issue *issue,
                         const struct flow *flow, const struct origin *registers) {
    const struct move *move = &flow->moves[flow->count - 1];
    struct origin origin = plain;
    for (unsigned left = flow->address_registers; left; left &= left - 1)
        origin = sum(origin, registers[__builtin_ctz(left)]);
    if (origin.kind == ORIGIN_BLOCK && !is_within(move->access, origin.start, origin.bytes))
        report_overrun(watched, issue, origin, move->access.address < origin.start);
    else if (watched->program->vertex_blocks.count)
        check_vertex_store(watched, issue, move->access);
    struct spill *spill = &watched->bounds->spills[move->access.address / 4 % SPILLS];
    if (move->reg < FLOW_A && registers[move->reg].kind != ORIGIN_NONE) {
        *spill = (struct spill){.address = move->access.address, .origin = registers[move->reg]};
        memcpy(&spill->value, sim_tile_peek(watched->tile, spill->address, 4), 4);
    } else if (spill->address == move->access.address) {
        spill->address = 0;
    }
}

void bounds_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow) {
    const struct isa_insn *insn = issue->main;
    if (!insn ||
        (!watched->program->image->references.count && !watched->program->vertex_blocks.count))
        return;
    struct origin *registers = watched->bounds->registers[issue->context];
    if (insn->form->classes & ISA_CLASS_STORE)
        follow_store(watched, issue, flow, registers);
    if (insn->form->action == ISA_DO_PACE)
        return;
    if (insn->form->action == ISA_DO_TAPACK && insn->d < ISA_M_WRITABLE) {
        registers[insn->d] = registers[insn->u]; /* the pointer that stores */
        registers[insn->d + 1] = plain;
        return;
    }
    for (unsigned left = issue->m_written; left; left &= left - 1) {
        unsigned reg = (unsigned)__builtin_ctz(left);
        if (insn->form->action == ISA_DO_INTEGER)
            registers[reg] = integer_result(watched, issue, registers);
        else if (flow->count && reg == flow->moves[0].reg && flow->moves[0].access.bytes == 4 &&
                 !flow->moves[0].access.is_store)
            registers[reg] = loaded_origin(watched, issue, flow->moves[0].access.address,
                                           m_registers(watched->tile, issue->context)[reg]);
        else if (!flow->count || reg != insn->p)
            registers[reg] = plain;
    }
}
