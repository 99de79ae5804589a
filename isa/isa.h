/* The Colossus instruction forms, and how words and instructions convert into each other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct isa_fpu;

/* The effect of an aux-pipe instruction; isa/fpu.h has the contract. */
typedef uint64_t isa_aux_handler(struct isa_fpu *fpu, uint64_t s, uint64_t t, uint32_t immediate);

#include "isa/forms.h"

/* Values are those of __IPU_ARCH_VERSION__; a later architecture only adds forms. */
enum isa_arch { ISA_IPU1 = 1, ISA_IPU2 = 2, ISA_IPU21 = 21 };
enum isa_context { ISA_WORKER = 1, ISA_SUPERVISOR = 2, ISA_ANY_CONTEXT = 3 };

enum isa_class {
    ISA_CLASS_CONTROL = 1,
    ISA_CLASS_SYSTEM = 2,
    ISA_CLASS_LOAD = 4,
    ISA_CLASS_STORE = 8,
    ISA_CLASS_EXCHANGE = 16
};

enum isa_action {
    ISA_DO_INTEGER,
    ISA_DO_ATOM,
    ISA_DO_TAPACK,
    ISA_DO_BRANCH,
    ISA_DO_LOAD,
    ISA_DO_LOAD_STEP,
    ISA_DO_STORE,
    ISA_DO_STORE_STEP,
    ISA_DO_PACE,
    ISA_DO_LOAD_DELTA,
    ISA_DO_LOAD_WEIGHTS,
    ISA_DO_GET,
    ISA_DO_PUT,
    ISA_DO_RPT,
    ISA_DO_EXIT,
    ISA_DO_TRAP,
    ISA_DO_LAUNCH,
    ISA_DO_SYNC,
    ISA_DO_SANS,
    ISA_DO_DELAY,
    ISA_DO_SEND,
    ISA_DO_AUX /* every form of the aux pipe; all others are on the main pipe */
};

enum isa_kind {
    ISA_KIND_M,
    ISA_KIND_M2,
    ISA_KIND_A,
    ISA_KIND_A2,
    ISA_KIND_A4,
    ISA_KIND_UNSIGNED,
    ISA_KIND_SIGNED,
    ISA_KIND_HIGH,
    ISA_KIND_ADDRESS,
    ISA_KIND_CSR,
    ISA_KIND_UPPER_CSR
};

enum isa_widening { ISA_WIDEN_ZERO, ISA_WIDEN_SIGNED, ISA_WIDEN_BROADCAST };

enum isa_broadcast {
    ISA_BROADCAST_NONE,
    ISA_BROADCAST_WORD,
    ISA_BROADCAST_LOW_HALF,
    ISA_BROADCAST_HIGH_HALF
};

enum {
    ISA_MAX_OPERANDS = 5,
    ISA_MAX_PIECES = 3,
    ISA_M_WRITABLE = 12, /* writes to higher registers are dropped */
    ISA_A_WRITABLE = 8,
    ISA_M_LR = 10,
    ISA_M_SP = 11,
    ISA_M_WORKER_BASE = 12,
    ISA_M_VERTEX_BASE = 13,
    ISA_M_ZERO = 15
};

#define ISA_COISSUE_BIT 0x80000000U

struct isa_operand {
    char letter;
    uint8_t kind; /* enum isa_kind */
    uint8_t width;
    uint8_t shift; /* value = field << shift */
    uint8_t unit;  /* bytes that one count of the operand stands for */
    struct {
        uint8_t low, width;
    } pieces[ISA_MAX_PIECES]; /* most significant first */
    char suffix[4];
};

struct isa_form {
    isa_aux_handler *handler;
    uint16_t op; /* enum isa_op: one for each mnemonic */
    uint16_t flop;
    uint8_t action;   /* enum isa_action */
    uint8_t contexts; /* enum isa_context */
    uint8_t arch;     /* enum isa_arch */
    uint8_t classes;  /* enum isa_class */
    bool coissue;
    bool has_immediate;
    uint8_t access_bytes;
    uint8_t widening;  /* enum isa_widening */
    uint8_t broadcast; /* enum isa_broadcast, of operand s */
    /* $a registers in operands d or v, s and t; 0 when the operand is absent or an $m register. */
    uint8_t data_words, s_words, t_words;
    const char *mnemonic;
    uint32_t mask, match;
    uint8_t compared_bits; /* of a lane, if the result depends on how operands compare; or 0 */
    uint8_t result_bits;   /* of each floating-point number that it computes; or 0 */
    bool t_is_bounds;      /* t holds the two limits for all lanes */
    uint8_t operand_count;
    struct isa_operand operands[ISA_MAX_OPERANDS];
};

/* Sorted by mnemonic; the forms of one mnemonic are in order of preference. */
extern const struct isa_form isa_forms[ISA_FORM_COUNT];

/* Operands by the letters of the table. An absent register is 15, which reads as zero. */
struct isa_insn {
    const struct isa_form *form;
    uint32_t i; /* sign-extended and shifted */
    uint16_t n;
    uint16_t m_reads; /* a bit for each $m register that is read */
    uint8_t a_writes; /* and for each writable $a register that is written */
    uint8_t d, g, s, t, u, v, b, e, o, p, k, j, q;
    bool coissue;
    bool misaligned_group; /* hardware rounds such a register down, and so has the decoder */
};

/* False when the word matches no form. Context and architecture are the caller's to check. */
bool isa_decode(uint32_t word, struct isa_insn *insn);

/* The operand as it is written: a register's number, or the immediate's value. */
int64_t isa_operand_value(const struct isa_operand *operand, uint32_t word);
bool isa_operand_fits(const struct isa_operand *operand, int64_t value);

/* Registers that the operand spans; 0 for an immediate. */
unsigned isa_operand_registers(const struct isa_operand *operand);

/* Values are in assembly order and must fit. The co-issue bit is left clear. */
uint32_t isa_encode(const struct isa_form *form, const int64_t *values);

/* The first form of a mnemonic that is on the main pipe if any is. */
const struct isa_form *isa_first_form(enum isa_op op);
