/* What an instruction will do. Everything is read and checked before anything is written, so the
 * halves of a bundle see the old registers and a fault leaves them alone. */
#pragma once

#include "sim/stepper.h"

struct sim_effect {
    uint32_t m[16], a[16]; /* new values of the registers in issue.m_written and a_written */
    uint64_t store_value;
    struct sim_issue issue;
};

static inline void sim_effect_begin(struct sim_effect *effect, unsigned context, uint64_t cycle,
                                    uint32_t pc) {
    /* Field by field: gcc clears the whole with a string instruction, which is slow to start. */
    struct sim_issue *issue = &effect->issue;
    issue->context = context;
    issue->cycle = cycle;
    issue->pc = pc;
    issue->main = issue->aux = NULL;
    issue->m_written = issue->a_written = 0;
    issue->access_count = issue->hazard_stall = issue->stall_length = 0;
    issue->stall = 0;
}

static inline void sim_effect_set_m(struct sim_effect *effect, unsigned reg, uint32_t value) {
    if (reg < ISA_M_WRITABLE) {
        effect->m[reg] = value;
        effect->issue.m_written |= 1U << reg;
    }
}

static inline void sim_effect_set_a(struct sim_effect *effect, unsigned reg, unsigned words,
                                    uint64_t value) {
    for (; words && reg < ISA_A_WRITABLE; words--, reg++, value >>= 32) {
        effect->a[reg] = (uint32_t)value;
        effect->issue.a_written |= 1U << reg;
    }
}

/* The region-0 elements that a context is fetching from. */
struct sim_fetch_range {
    uint32_t first, last;
};

static inline bool sim_fetch_clashes(struct sim_fetch_range fetch, uint32_t address) {
    uint32_t element = address / SIM_ELEMENT_BYTES;
    return address < SIM_REGION1_BASE && element >= fetch.first / SIM_ELEMENT_BYTES &&
           element <= fetch.last / SIM_ELEMENT_BYTES;
}

/* Works out a load, store, pace or delta instruction from the registers `m` and `a`, and performs
 * its store, which even a faulting instruction does. False after raising a fault. */
bool sim_access_memory(struct sim_tile *tile, struct sim_stepper *stepper,
                       const struct isa_insn *insn, const uint32_t *m, const uint32_t *a,
                       struct sim_fetch_range fetch, struct sim_effect *effect);
