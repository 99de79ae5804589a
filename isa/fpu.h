/* A worker's aux pipe: its state besides the $a registers, and the contract of its handlers.
 *
 * A handler (isa_MNEMONIC, declared by the table) maps operand values to the value of d:
 * - s and t hold their registers, lowest first, zero-extended. A quad s arrives as s (low half) and
 *   t (high half). A broadcast is already applied, across all 64 bits. Where a form has an
 * immediate in place of t, t holds it too.
 * - It updates accumulators, $TAS and the PRNG in place, and ORs the flags that it raises into
 *   `raised`. The caller makes them sticky, and undoes all but a PRNG draw if they trap.
 * - It runs with the host rounding to nearest, and gives the same bits whether or not the host
 *   treats denormal inputs as zero.
 * - uget and uput are only called with a CSR that exists. */
#pragma once

#include "isa/isa.h"

enum isa_fp_flag { ISA_FP_INV = 1, ISA_FP_DIV0 = 2, ISA_FP_OFLO = 4, ISA_FP_FLAGS = 7 };

enum {
    ISA_FP_CTL_ESR = 1 << 19,
    ISA_FP_CTL_NANOO = 1 << 20,
    ISA_FP_CTL_MASK = 0x180007, /* the rounding field only reads as nearest even */
    ISA_AMP_UNITS = 16,
    ISA_WEIGHT_WORDS = 64
};

struct isa_fpu {
    /* $AACC[2u] and $AACC[2u+1] as raw bits, kept apart so that each is one host vector. */
    uint32_t even[ISA_AMP_UNITS], odd[ISA_AMP_UNITS];
    uint64_t prng[2];
    const uint64_t *weights; /* the tile's: $CWEI_u_k is weights[4 * u + k] */
    uint32_t tas, ctl, sts, nfmt, scl;
    uint32_t raised;
    /* Written by each multi-turn handler: every lane was a special case, so it takes one turn. */
    bool shortcut;
};
