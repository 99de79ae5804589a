/* What each relocation computes and where it writes. */
#pragma once

#include "src/toolchain/object.h"

struct relocation_rule {
    const char *name;
    const char *modifier; /* how assembly asks for it by name; may be null */
    uint8_t bytes;        /* of the place */
    uint8_t width, shift;
    bool relative; /* to the bottom of memory */
};

/* Null for an unknown type. */
const struct relocation_rule *relocation_rule(uint32_t type);

/* The type whose modifier the text starts with, or RELOCATION_NONE. */
enum relocation_type relocation_by_modifier(const char *text);

/* False if the value does not fit, or is not aligned. */
bool relocation_field(enum relocation_type type, int64_t value, int64_t *field);
bool relocation_apply(enum relocation_type type, int64_t value, void *place);

/* The type that fills an instruction's field, given the modifier written after the symbol (or
 * RELOCATION_NONE); RELOCATION_NONE if there is none. */
enum relocation_type relocation_for_operand(const struct isa_form *form,
                                            const struct isa_operand *operand,
                                            enum relocation_type modifier);
