/* What each instruction should do, worked out apart from the simulator. */
#pragma once

#include "tests/isa/real.h"
#include "tests/isa/rig.h"

/* An instruction as written: each operand's register number or value, under its letter. */
struct written {
    const struct isa_form *form;
    int64_t operands['z' + 1];
};

/* Random operands. Registers of one file do not overlap when `distinct` is set. */
struct written written_at_random(const struct isa_form *form, bool distinct, uint64_t *seed);
uint32_t written_word(const struct written *insn);
const struct isa_operand *written_operand(const struct written *insn, char letter); /* or null */

/* A mnemonic such as f16v4add, in its parts. The format is null if it starts with none. */
struct mnemonic {
    const struct real_format *format;
    unsigned lanes;
    const char *operation;
};

struct mnemonic mnemonic_parts(const char *mnemonic, uint32_t nfmt);

/* Each gives false if it does not know the instruction. A trapping aux instruction changes only
 * $FP_STS, and sets *trapped. */
bool model_aux(const struct written *insn, const uint64_t *weights, struct rig_context *context,
               bool *trapped);
bool model_permute(const char *mnemonic, uint64_t x, uint64_t y, uint64_t *result);

/* Each runs checked cases of one form, or none if it does not know the form. */
void check_aux_form(struct rig *rig, const struct isa_form *form);
void check_main_form(struct rig *rig, const struct isa_form *form);
void check_control_form(struct rig *rig, const struct isa_form *form);
