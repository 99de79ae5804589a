/* Finds stores that leave a context's stack through a pointer into it. Kernels use $sp as they do
 * any register, so what counts is where a pointer came from, not which register holds it. */
#include <stdlib.h>
#include <string.h>

#include "src/debug/watched.h"
#include "src/toolchain/link/linker.h"

/* How many times a value has the stack's address added in: 1 for a pointer into it. */
struct pointer {
    int weight;
    uint32_t moved_at; /* the pc that last gave it its value */
};

struct stacks {
    struct pointer registers[SIM_CONTEXTS][FLOW_A];
};

struct stack_range {
    uint32_t low, top, high;
};

void stacks_reset(struct stacks *stacks) {
    *stacks = (struct stacks){0};
    stacks->registers[SIM_SUPERVISOR][ISA_M_SP].weight = 1;
}

struct stacks *stacks_create(void) {
    struct stacks *stacks = calloc(1, sizeof *stacks);
    if (stacks)
        stacks_reset(stacks);
    return stacks;
}

static struct stack_range bounds_of(const struct image *image, unsigned context) {
    if (context == SIM_SUPERVISOR)
        return (struct stack_range){image->stack_pointer - image->supervisor_stack_bytes,
                                    image->stack_pointer, image->stack_pointer};
    uint32_t base = image->worker_bases[context];
    return (struct stack_range){base - image->worker_stack_bytes, base,
                                base + LINK_WORKER_SCRATCH_BYTES};
}

static void check_store(struct watched *watched, const struct sim_issue *issue,
                        const struct flow *flow, struct stack_range bounds) {
    const struct pointer *registers = watched->stacks->registers[issue->context];
    struct sim_access store = flow->moves[flow->count - 1].access;
    struct pointer address = {0};
    for (unsigned left = flow->address_registers; left; left &= left - 1) {
        struct pointer part = registers[__builtin_ctz(left)];
        address.weight += part.weight;
        address.moved_at = part.weight == 1 ? part.moved_at : address.moved_at;
    }
    bool is_below = store.address < bounds.low;
    if (address.weight != 1 || (!is_below && store.address + store.bytes <= bounds.high))
        return;
    findings_add(
        &watched->findings,
        &(struct finding){.kind = FINDING_STACK,
                          .cause = is_below ? "a store goes below the bottom of the stack"
                                            : "a store goes above the top of the stack",
                          .cycle = issue->cycle,
                          .culprit = culprit_of(watched, issue),
                          .other = {watched->program->tile, address.moved_at, issue->context},
                          .other_role = "its pointer was set by",
                          .address = store.address});
}

static int weight_of_result(const struct isa_insn *insn, const struct pointer *registers) {
    int s = registers[insn->s].weight;
    int t = registers[insn->t].weight;
    switch (insn->form->op) {
    case ISA_OP_ADD: return abs(s + t) <= 1 ? s + t : 0;
    case ISA_OP_SUB: return insn->form->has_immediate ? -s : abs(s - t) <= 1 ? s - t : 0;
    case ISA_OP_OR: return s ? s : t; /* mov */
    case ISA_OP_ANDC: return s;       /* rounding down */
    default: return 0;
    }
}

void stacks_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow) {
    const struct isa_insn *insn = issue->main;
    struct stack_range bounds = bounds_of(watched->program->image, issue->context);
    if (!insn || bounds.low == bounds.top)
        return;
    struct pointer *registers = watched->stacks->registers[issue->context];
    const uint32_t *m = m_registers(watched->tile, issue->context);
    registers[ISA_M_WORKER_BASE].weight = m[ISA_M_WORKER_BASE] == bounds.top;
    if (insn->form->classes & ISA_CLASS_STORE)
        check_store(watched, issue, flow, bounds);
    int result = insn->form->action == ISA_DO_INTEGER ? weight_of_result(insn, registers) : 0;
    for (unsigned left = issue->m_written; left; left &= left - 1) {
        unsigned reg = (unsigned)__builtin_ctz(left);
        bool is_stepped = flow->count && reg == insn->p;
        bool is_restored = reg == ISA_M_SP && m[reg] >= bounds.low && m[reg] <= bounds.top;
        if (reg < ISA_M_WRITABLE)
            registers[reg] = (struct pointer){is_restored  ? 1
                                              : is_stepped ? registers[reg].weight
                                                           : result,
                                              issue->pc};
    }
}

void stacks_check_fault(struct watched *watched) {
    const struct sim_fault *fault = &watched->tile->fault;
    const uint8_t *code = sim_tile_peek(watched->tile, fault->pc, sizeof(uint32_t));
    uint32_t word;
    struct isa_insn insn;
    if (watched->tile->state != SIM_TILE_FAULTED || !fault->has_address || !code)
        return;
    memcpy(&word, code, sizeof word);
    if (!isa_decode(word, &insn) || insn.form->classes != ISA_CLASS_STORE)
        return;
    struct sim_issue issue = {.context = fault->context,
                              .cycle = fault->cycle,
                              .pc = fault->pc,
                              .main = &insn,
                              .accesses = {{fault->address, insn.form->access_bytes, true}},
                              .access_count = 1};
    struct flow flow = flow_of(&issue);
    stacks_issue(watched, &issue, &flow);
}
