#include "src/debug/flow.h"

#include "isa/pace.h"

static void find_pace_registers(const struct isa_insn *insn, struct flow *flow) {
    struct isa_pace_access accesses[3];
    unsigned count = isa_pace_accesses(insn, accesses);
    for (unsigned index = 0; index < count; index++)
        flow->moves[index].reg = FLOW_A + accesses[index].reg;
    flow->address_registers = (uint16_t)(3U << insn->p);
}

static void find_delta_registers(const struct isa_insn *insn, struct flow *flow) {
    uint8_t first = FLOW_A + insn->d;
    enum isa_op op = insn->form->op;
    flow->moves[0].reg = op == ISA_OP_LD64A32 ? first + 2 : first;
    flow->moves[1].reg = op == ISA_OP_LD64A32 || op == ISA_OP_LDB16B16 ? first + 1 : insn->e;
    if (flow->moves[1].reg < FLOW_A)
        flow->moves[1].widening = ISA_WIDEN_ZERO;
}

struct flow flow_of(const struct sim_issue *issue) {
    struct flow flow = {.count = issue->access_count};
    const struct isa_insn *insn = issue->main;
    if (flow.count == 0)
        return flow;
    for (unsigned index = 0; index < flow.count; index++)
        flow.moves[index] = (struct move){issue->accesses[index], 0, ISA_WIDEN_BROADCAST};
    flow.address_registers =
        (uint16_t)(1U << insn->b | 1U << insn->e | 1U << insn->o | 1U << insn->p) & insn->m_reads;
    if (insn->form->action == ISA_DO_PACE) {
        find_pace_registers(insn, &flow);
    } else if (insn->form->action == ISA_DO_LOAD_DELTA) {
        find_delta_registers(insn, &flow);
    } else if (insn->form->action == ISA_DO_LOAD_WEIGHTS) {
        flow.moves[0].reg = FLOW_WEIGHTS;
    } else {
        uint8_t reg = flow.moves[0].access.is_store ? insn->v : insn->d;
        flow.moves[0].reg = insn->form->data_words ? FLOW_A + reg : reg;
        flow.moves[0].widening = insn->form->widening;
    }
    return flow;
}
