/* Inside the builder: the steps between an instruction and its place in the code. */
#pragma once

#include "src/toolchain/builder/code.h"

struct encoded {
    const struct isa_form *form; /* null for no instruction */
    uint32_t word;
    uint8_t a_reads, a_writes; /* a bit for each writable $a register */
    enum relocation_type relocation;
    struct code_operand target; /* of the relocation */
};

/* Takes the first form that the operands fit. */
bool encode_instruction(const struct code_instruction *instruction, struct encoded *encoded,
                        struct error *error);

static inline bool encoded_is_aux(const struct encoded *encoded) {
    return encoded->form->action == ISA_DO_AUX;
}

void code_put(struct code *code, const struct encoded *encoded);
void code_put_bundle(struct code *code, const struct encoded *on_main,
                     const struct encoded *on_aux);

/* A mistake in generated code is the library's fault, not the user's. */
#define fail_code(error, ...) fail(error, IPUSIM_INTERNAL_ERROR, "generated code: " __VA_ARGS__)
