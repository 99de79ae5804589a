/* The main pipe's integer operations and branch conditions. */
#pragma once

#include "isa/isa.h"

static inline uint32_t isa_pick_bytes(uint32_t s, uint32_t t, unsigned b0, unsigned b1, unsigned b2,
                                      unsigned b3) {
    uint64_t bytes = (uint64_t)t << 32 | s;
    return (uint32_t)((bytes >> 8 * b0 & 255) | (bytes >> 8 * b1 & 255) << 8 |
                      (bytes >> 8 * b2 & 255) << 16 | (bytes >> 8 * b3 & 255) << 24);
}

static inline uint32_t isa_leading_zeros(uint32_t value) {
    return value ? (uint32_t)__builtin_clz(value) : 32;
}

static inline uint32_t isa_reverse_each_byte(uint32_t value) {
    value = (value & 0x55555555) << 1 | (value >> 1 & 0x55555555);
    value = (value & 0x33333333) << 2 | (value >> 2 & 0x33333333);
    return (value & 0x0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f);
}

/* An operation of the table that has no case below breaks the build, whatever the flags. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"

/* `t` is register t or the immediate; `d` is the destination's old value. */
static inline __attribute__((always_inline)) uint32_t
isa_integer(const struct isa_form *form, uint32_t s, uint32_t t, uint32_t d) {
    switch ((enum isa_integer_op)form->op) {
    case ISA_INTEGER_ABS: return (s >> 31 ? -s : s) & INT32_MAX; /* INT32_MIN gives 0 */
    case ISA_INTEGER_ADD: return s + t;
    case ISA_INTEGER_AND: return s & t;
    case ISA_INTEGER_ANDC: return s & ~t;
    case ISA_INTEGER_BITREV8: return isa_reverse_each_byte(s);
    case ISA_INTEGER_CLZ: return isa_leading_zeros(s);
    case ISA_INTEGER_CMPEQ: return s == t;
    case ISA_INTEGER_CMPNE: return s != t;
    case ISA_INTEGER_CMPSLT: return (int32_t)s < (int32_t)t;
    case ISA_INTEGER_CMPULT: return s < t;
    case ISA_INTEGER_CMS: return isa_leading_zeros(s >> 31 ? ~s : s) - 1;
    case ISA_INTEGER_MAX: return (int32_t)s > (int32_t)t ? s : t;
    case ISA_INTEGER_MIN: return (int32_t)s < (int32_t)t ? s : t;
    case ISA_INTEGER_MOVZ: return s ? t : d;
    case ISA_INTEGER_MUL: return s * t;
    case ISA_INTEGER_OR: return s | t;
    case ISA_INTEGER_POPC: return (uint32_t)__builtin_popcount(s);
    case ISA_INTEGER_ROLL16: return isa_pick_bytes(s, t, 2, 3, 4, 5);
    case ISA_INTEGER_ROLL8L: return isa_pick_bytes(s, t, 3, 4, 5, 6);
    case ISA_INTEGER_ROLL8R: return isa_pick_bytes(s, t, 1, 2, 3, 4);
    case ISA_INTEGER_SETZI: return t;
    case ISA_INTEGER_SHL: return s << (t & 31);
    case ISA_INTEGER_SHR: return s >> (t & 31);
    case ISA_INTEGER_SHRS: return (uint32_t)((int32_t)s >> (t & 31));
    case ISA_INTEGER_SHUF8X8HI: return isa_pick_bytes(s, t, 2, 6, 3, 7);
    case ISA_INTEGER_SHUF8X8LO: return isa_pick_bytes(s, t, 0, 4, 1, 5);
    case ISA_INTEGER_SORT4X16HI: return isa_pick_bytes(s, t, 2, 3, 6, 7);
    case ISA_INTEGER_SORT4X16LO: return isa_pick_bytes(s, t, 0, 1, 4, 5);
    case ISA_INTEGER_SORT8: return isa_pick_bytes(s, t, 0, 2, 1, 3);
    case ISA_INTEGER_SORT8X8HI: return isa_pick_bytes(s, t, 1, 3, 5, 7);
    case ISA_INTEGER_SORT8X8LO: return isa_pick_bytes(s, t, 0, 2, 4, 6);
    case ISA_INTEGER_SUB: return form->has_immediate ? t - s : s - t;
    case ISA_INTEGER_SWAP8: return isa_pick_bytes(s, t, 1, 0, 3, 2);
    case ISA_INTEGER_XNOR: return ~(s ^ t);
    case ISA_INTEGER_XOR: return s ^ t;
    }
    __builtin_unreachable();
}

static inline uint32_t isa_integer_result(const struct isa_insn *insn, const uint32_t *m) {
    return isa_integer(insn->form, m[insn->s], insn->form->has_immediate ? insn->i : m[insn->t],
                       m[insn->d]);
}

/* Whether a branch is taken, or the status of an exit. */
static inline bool isa_condition(enum isa_op op, uint32_t s) {
    switch ((enum isa_control_op)op) {
    case ISA_CONTROL_BRZ:
    case ISA_CONTROL_EXITZ: return s == 0;
    case ISA_CONTROL_BRNZ:
    case ISA_CONTROL_BRNZDEC:
    case ISA_CONTROL_EXITNZ: return s != 0;
    case ISA_CONTROL_BRPOS:
    case ISA_CONTROL_EXITPOS: return s >> 31 == 0;
    case ISA_CONTROL_BRNEG:
    case ISA_CONTROL_EXITNEG: return s >> 31 != 0;
    case ISA_CONTROL_BR:
    case ISA_CONTROL_BRI:
    case ISA_CONTROL_CALL: break;
    }
    return true;
}

#pragma GCC diagnostic pop

enum { ISA_ADDRESS_BITS = 21, ISA_ADDRESS_MASK = (1 << ISA_ADDRESS_BITS) - 1 };

static inline uint32_t isa_branch_target(const struct isa_insn *insn, uint32_t s) {
    return insn->form->has_immediate ? insn->i & ISA_ADDRESS_MASK : s;
}
