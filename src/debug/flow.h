/* Which registers an issued load or store moves data to and from. */
#pragma once

#include "sim/events.h"

/* Registers are numbered through both files: $m first, then $a. */
enum { FLOW_A = 16, FLOW_REGISTERS = 32, FLOW_WEIGHTS = FLOW_REGISTERS };

struct move {
    struct sim_access access;
    uint8_t reg;      /* the first; or FLOW_WEIGHTS */
    uint8_t widening; /* enum isa_widening, for less than a word */
};

struct flow {
    struct move moves[3]; /* the loads, then the store */
    unsigned count;
    uint16_t address_registers; /* the $m registers that the addresses come from */
};

struct flow flow_of(const struct sim_issue *issue);

static inline unsigned move_words(struct move move) { return (move.access.bytes + 3U) / 4; }

static inline bool flow_is_writable(unsigned reg) {
    return reg < ISA_M_WRITABLE || (reg >= FLOW_A && reg < FLOW_A + ISA_A_WRITABLE);
}

/* The $m registers that decide where an instruction goes, or where it starts workers. */
static inline unsigned flow_steering_registers(const struct isa_insn *insn) {
    unsigned action = insn->form->action;
    return action == ISA_DO_BRANCH || action == ISA_DO_RPT || action == ISA_DO_LAUNCH
               ? insn->m_reads
               : 0;
}
