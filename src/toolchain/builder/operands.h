/* The operands of generated instructions. They stand in the order that assembly gives them. */
#pragma once

#include "isa/isa.h"

enum code_operand_kind {
    CODE_ABSENT,
    CODE_M,
    CODE_M_PAIR,
    CODE_A,
    CODE_A_PAIR,
    CODE_A_QUAD,
    CODE_IMMEDIATE,
    CODE_LABEL,
    CODE_SYMBOL
};

/* A place in the code, from code_label. Its number is never 0. */
struct code_label {
    uint32_t number;
};

struct code_operand {
    uint8_t kind;      /* enum code_operand_kind */
    uint8_t broadcast; /* enum isa_broadcast */
    struct code_label label;
    int64_t value; /* the first register, the immediate, or what is added to an address */
    const char *symbol;
};

struct code_instruction {
    enum isa_op op;
    struct code_operand operands[ISA_MAX_OPERANDS];
};

#define INSTRUCTION(op, ...) (&(struct code_instruction){(op), {__VA_ARGS__}})

static inline struct code_operand m_reg(int number) {
    return (struct code_operand){.kind = CODE_M, .value = number};
}

static inline struct code_operand m_pair(int first) {
    return (struct code_operand){.kind = CODE_M_PAIR, .value = first};
}

static inline struct code_operand a_reg(int number) {
    return (struct code_operand){.kind = CODE_A, .value = number};
}

static inline struct code_operand a_pair(int first) {
    return (struct code_operand){.kind = CODE_A_PAIR, .value = first};
}

static inline struct code_operand a_quad(int first) {
    return (struct code_operand){.kind = CODE_A_QUAD, .value = first};
}

/* $aN:B, $aN:BL or $aN:BU. */
static inline struct code_operand a_broadcast(int number, enum isa_broadcast part) {
    return (struct code_operand){.kind = CODE_A, .broadcast = (uint8_t)part, .value = number};
}

/* Offsets and strides count items of the access's size, as they do in assembly. */
static inline struct code_operand imm(int64_t value) {
    return (struct code_operand){.kind = CODE_IMMEDIATE, .value = value};
}

static inline struct code_operand to_label(struct code_label label) {
    return (struct code_operand){.kind = CODE_LABEL, .label = label};
}

/* An address that the linker fills in. The name must outlive the code. */
static inline struct code_operand to_symbol(const char *name, int32_t addend) {
    return (struct code_operand){.kind = CODE_SYMBOL, .value = addend, .symbol = name};
}

#define REG_LR m_reg(ISA_M_LR)
#define REG_SP m_reg(ISA_M_SP)
#define REG_WORKER_BASE m_reg(ISA_M_WORKER_BASE)
#define REG_VERTEX_BASE m_reg(ISA_M_VERTEX_BASE)
#define REG_MZERO m_reg(ISA_M_ZERO)
#define REG_AZERO a_reg(15)
#define REG_AZEROS a_pair(14)

/* The instructions that do nothing, on the main pipe and on the aux pipe. */
#define CODE_NOP INSTRUCTION(ISA_OP_SETZI, m_reg(14), imm(0))
#define CODE_FNOP INSTRUCTION(ISA_OP_SETZI, a_reg(13), imm(0))
