/* Straight-line worker code, packed into bundles as it is written: the body of a loop. */
#pragma once

#include "src/toolchain/builder/encode.h"

enum pipe { PIPE_MAIN, PIPE_AUX, PIPE_COUNT };

struct block_bundle {
    struct encoded halves[PIPE_COUNT];
};

/* Starts as zeros. A mistake passes to the code that the block goes into. */
struct block {
    ARRAY(struct block_bundle) bundles;
    size_t next[PIPE_COUNT];
    /* The first bundle in which each $a register is so. The pipes share no other registers. */
    size_t readable[ISA_A_WRITABLE], writable[ISA_A_WRITABLE];
    struct error error;
};

void block_free(struct block *block);

/* Puts an instruction in the earliest bundle that keeps the order of its pipe and its registers,
 * so the block behaves as its instructions would one by one. */
void block_add(struct block *block, const struct code_instruction *instruction);
#define PACK(block, op, ...) block_add(block, INSTRUCTION(op, __VA_ARGS__))

/* Appends a bundle as it is given, for a loop that is scheduled by hand. */
void block_bundle(struct block *block, const struct code_instruction *on_main,
                  const struct code_instruction *on_aux);

/* Appends the block once. */
void code_block(struct code *code, const struct block *block);

/* Appends the block as the aligned body of an rpt. `count` is an $m register or an immediate. */
void code_repeat(struct code *code, struct code_operand count, const struct block *block);

/* The same, but a block that is too long for rpt gets a branch, which uses up `counter`. */
void code_loop(struct code *code, struct code_operand counter, const struct block *block);
