/* Predecoded instructions: one op for each word of executable memory. */
#pragma once

#include "isa/pace.h"
#include "sim/fast/quick.h"

/* Integer operations that are common enough for a kind of their own. */
// clang-format off
#define COMMON_INTEGER_OPS(OP)                                                                     \
    OP(ADD) OP(SUB) OP(AND) OP(ANDC) OP(OR) OP(XOR) OP(SHL) OP(SHR) OP(SHRS) OP(MUL) OP(SETZI)     \
    OP(CMPEQ) OP(CMPNE) OP(CMPSLT) OP(CMPULT) OP(MOVZ) OP(MIN) OP(MAX)

/* All other kinds. The first must be 0. */
#define PRIVATE_KINDS(KIND)                                                                        \
    KIND(UNCHECKED) /* its word has yet to be compared with the tile's */                          \
    KIND(TROUBLE)   /* only the stepper can issue it, outside a stretch */                         \
    KIND(BUNDLE) KIND(AUX) KIND(NOTHING) KIND(OTHER_INTEGER) KIND(ATOM) KIND(TAPACK)               \
    KIND(JUMP) KIND(CALL) KIND(BRZ) KIND(BRNZ) KIND(BRNEG) KIND(BRPOS) KIND(BRNZDEC)               \
    KIND(BR) KIND(RPT)                                                                             \
    KIND(GET)       /* a worker's is of $WSR */

/* For these a worker waits for its place in time. */
#define ORDERED_KINDS(KIND)                                                                        \
    KIND(STEPPED)   /* the stepper issues it, within the stretch */                                \
    KIND(EXIT)                                                                                     \
    KIND(LOAD_M32) KIND(LOAD_M32_STEP) KIND(STORE_M32) KIND(STORE_M32_STEP) KIND(LOAD_M_NARROW)    \
    KIND(LOAD_A32) KIND(LOAD_A32_STEP) KIND(STORE_A32) KIND(STORE_A32_STEP)                        \
    KIND(LOAD_A64) KIND(LOAD_A64_STEP) KIND(STORE_A64) KIND(STORE_A64_STEP) KIND(LOAD_A_OTHER)     \
    KIND(PACE_LOADS) KIND(PACE_STORE) KIND(PACE_LOAD_STORE) KIND(PACE_ALL)

/* Expands the macro EACH_KIND, which its user defines, for every kind. */
#define WITH_AND_WITHOUT_IMMEDIATE(name) EACH_KIND(name) EACH_KIND(name##_IMMEDIATE)
#define ALL_KINDS                                                                                  \
    PRIVATE_KINDS(EACH_KIND) COMMON_INTEGER_OPS(WITH_AND_WITHOUT_IMMEDIATE) ORDERED_KINDS(EACH_KIND)

#define EACH_KIND(name) OP_##name,
enum op_kind { ALL_KINDS OP_FIRST_ORDERED = OP_STEPPED };
#undef EACH_KIND
// clang-format on

struct op {
    /* These two are OP_UNCHECKED, and `is_read` is false, whenever the interpreter is not running.
     */
    _Alignas(64) uint8_t worker_kind;
    uint8_t supervisor_kind;
    bool is_read; /* a context has relied on the word, so that a store to it is trouble */

    uint8_t kind; /* of the word on its own */
    uint32_t word;
    struct isa_insn insn;
    union {
        struct {
            struct op *target;
            bool is_split; /* the target is a bundle that costs a worker extra turns */
        } branch;
        struct isa_pace_access pace[3];
        struct {
            quick_handler *quick;
            uint16_t flop;
            uint8_t rule;       /* of its turns, or SIM_PARAMETER_COUNT */
            uint8_t sources[4]; /* the registers of s and then t, low word first */
            bool is_amp : 1;
            bool is_plain : 1; /* those say all: there is no broadcast, and t is no immediate */
        } aux;
        bool body_is_checked; /* of an rpt */
    };
    uint8_t m_reads[3];  /* the first, with $mzero to spare */
    uint32_t executions; /* by workers, since they were last summarised */
};

_Static_assert(sizeof(struct op) == 64, "an op fills one line of the host's cache");

/* Fills all that depends on the word alone. `ops` is the op of SIM_MEMORY_BASE. */
void op_decode(struct op *op, const struct isa_insn *insn, uint32_t word, struct op *ops,
               const struct sim_target *target, enum sim_host_isa host_isa);

/* `second` is the next word's op if this one has the co-issue bit, or null if there is none. */
enum op_kind op_worker_kind(const struct op *op, const struct op *second,
                            const struct sim_target *target);
enum op_kind op_supervisor_kind(const struct op *op);

/* Whether a checked op is a bundle that can be in the body of an rpt. */
static inline bool op_suits_body(const struct op *op) {
    return op->worker_kind != OP_TROUBLE && op->insn.coissue &&
           !((op[0].insn.form->classes | op[1].insn.form->classes) &
             (ISA_CLASS_CONTROL | ISA_CLASS_SYSTEM));
}
