/* Hands an aux instruction its operands from the $a registers. */
#pragma once

#include "isa/fpu.h"

static inline uint64_t isa_read_a(const uint32_t *a, unsigned reg, unsigned words) {
    return words == 0 ? 0 : words == 1 ? a[reg] : a[reg] | (uint64_t)a[reg + 1] << 32;
}

static inline uint64_t isa_broadcast(const struct isa_form *form, uint64_t s) {
    if (form->broadcast == ISA_BROADCAST_NONE)
        return s;
    if (form->broadcast == ISA_BROADCAST_WORD)
        return s * 0x100000001;
    return (form->broadcast == ISA_BROADCAST_LOW_HALF ? s & 0xffff : s >> 16) * 0x1000100010001;
}

static inline uint64_t isa_call_handler(struct isa_fpu *fpu, const uint32_t *a,
                                        const struct isa_insn *insn) {
    const struct isa_form *form = insn->form;
    uint64_t s = isa_read_a(a, insn->s, form->s_words);
    uint64_t t = form->t_words ? isa_read_a(a, insn->t, form->t_words) : insn->i;
    if (form->s_words == 4)
        t = isa_read_a(a, insn->s + 2U, 2);
    return form->handler(fpu, isa_broadcast(form, s), t, insn->i);
}
