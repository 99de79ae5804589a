/* Three addresses packed into a register pair, and the pace instructions that step through them. */
#pragma once

#include "isa/integer.h"

static inline uint64_t isa_pack_pointers(uint32_t p0, uint32_t p1, uint32_t p2) {
    uint32_t low = (p0 & ISA_ADDRESS_MASK) | p2 << ISA_ADDRESS_BITS;
    uint32_t high = (p1 & ISA_ADDRESS_MASK) | ((p2 & ISA_ADDRESS_MASK) >> 11) << ISA_ADDRESS_BITS;
    return (uint64_t)high << 32 | low;
}

static inline void isa_unpack_pointers(uint32_t low, uint32_t high, uint32_t pointers[3]) {
    pointers[0] = low & ISA_ADDRESS_MASK;
    pointers[1] = high & ISA_ADDRESS_MASK;
    pointers[2] = (low >> ISA_ADDRESS_BITS | (high >> ISA_ADDRESS_BITS) << 11) & ISA_ADDRESS_MASK;
}

/* One access of a pace instruction. */
struct isa_pace_access {
    uint8_t pointer; /* 0 and 1 load, 2 stores */
    uint8_t bytes;
    uint8_t reg;      /* the first $a register */
    uint8_t selector; /* 0 steps by one; 1 to 3 pick a field of the stride register */
};

enum { ISA_STORE_POINTER = 2, ISA_STRIDE_BITS = 10 };

static inline unsigned isa_pace_accesses(const struct isa_insn *insn,
                                         struct isa_pace_access accesses[3]) {
    enum isa_op op = insn->form->op;
    unsigned count = 0;
    if (op != ISA_OP_ST64PACE)
        accesses[count++] = (struct isa_pace_access){0, 8, insn->d, 0};
    if (op == ISA_OP_LD2XST64PACE)
        accesses[count++] = (struct isa_pace_access){1, 8, (uint8_t)(insn->d + 2), 0};
    if (op == ISA_OP_LD2X64PACE || op == ISA_OP_LD64A32PACE || op == ISA_OP_LD64B16PACE) {
        uint8_t bytes = op == ISA_OP_LD2X64PACE ? 8 : op == ISA_OP_LD64A32PACE ? 4 : 2;
        accesses[count++] = (struct isa_pace_access){1, bytes, insn->g, 0};
    }
    if (insn->form->classes & ISA_CLASS_STORE)
        accesses[count++] = (struct isa_pace_access){ISA_STORE_POINTER, 8, insn->v, 0};
    for (unsigned index = 0; index < count; index++)
        accesses[index].selector = (insn->i >> 2 * index) & 3;
    return count;
}

/* The second load of ld2xst64pace cannot read executable memory. */
static inline bool isa_pace_needs_interleaved(const struct isa_insn *insn,
                                              struct isa_pace_access access) {
    return insn->form->op == ISA_OP_LD2XST64PACE && access.pointer == 1;
}

/* Whether a two-load instruction names one real register as both destinations. */
static inline bool isa_pace_destinations_overlap(const struct isa_insn *insn) {
    return insn->g < ISA_A_WRITABLE && (insn->g & ~1U) == insn->d;
}

/* In items, signed. */
static inline int32_t isa_pace_step(uint32_t strides, unsigned selector) {
    return selector
               ? (int32_t)(strides << (32 - ISA_STRIDE_BITS * selector)) >> (32 - ISA_STRIDE_BITS)
               : 1;
}
