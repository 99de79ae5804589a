/* Picks the form that an instruction's operands fit. */
#include "src/toolchain/builder/encode.h"

#include <inttypes.h>

#include "src/toolchain/relocation.h"

static enum code_operand_kind kind_wanted(const struct isa_operand *operand) {
    switch (operand->kind) {
    case ISA_KIND_M: return CODE_M;
    case ISA_KIND_M2: return CODE_M_PAIR;
    case ISA_KIND_A: return CODE_A;
    case ISA_KIND_A2: return CODE_A_PAIR;
    case ISA_KIND_A4: return CODE_A_QUAD;
    default: return CODE_IMMEDIATE;
    }
}

static bool take_address(const struct isa_operand *wanted, const struct code_operand *given,
                         struct encoded *encoded) {
    if (encoded->relocation != RELOCATION_NONE || (given->kind == CODE_SYMBOL && !given->symbol))
        return false;
    encoded->relocation = relocation_for_operand(encoded->form, wanted, RELOCATION_NONE);
    encoded->target = *given;
    return encoded->relocation != RELOCATION_NONE;
}

static bool take_operand(const struct isa_operand *wanted, const struct code_operand *given,
                         struct encoded *encoded, int64_t *field) {
    *field = 0;
    if (given->kind == CODE_LABEL || given->kind == CODE_SYMBOL)
        return take_address(wanted, given, encoded);
    uint8_t broadcast = wanted->letter == 's' ? encoded->form->broadcast : ISA_BROADCAST_NONE;
    if (given->kind != kind_wanted(wanted) || given->broadcast != broadcast)
        return false;
    *field = given->value;
    /* Registers have 32 bits, so -1 and 0xffffffff are the same number. */
    if (wanted->kind == ISA_KIND_HIGH && *field < 0 && *field >= INT32_MIN)
        *field = (uint32_t)*field;
    if (wanted->kind == ISA_KIND_SIGNED && *field > INT32_MAX && *field <= UINT32_MAX)
        *field = (int32_t)*field;
    if (!isa_operand_fits(wanted, *field))
        return false;
    if (given->kind == CODE_A || given->kind == CODE_A_PAIR || given->kind == CODE_A_QUAD) {
        uint8_t registers = (uint8_t)(((1U << isa_operand_registers(wanted)) - 1) << *field);
        if (wanted->letter == 'd' || wanted->letter == 'g')
            encoded->a_writes |= registers;
        else
            encoded->a_reads |= registers;
    }
    return true;
}

static unsigned operand_count(const struct code_instruction *instruction) {
    unsigned count = ISA_MAX_OPERANDS;
    while (count && instruction->operands[count - 1].kind == CODE_ABSENT)
        count--;
    return count;
}

static bool try_form(const struct isa_form *form, const struct code_instruction *instruction,
                     struct encoded *encoded) {
    int64_t fields[ISA_MAX_OPERANDS];
    *encoded = (struct encoded){.form = form};
    for (unsigned i = 0; i < form->operand_count; i++)
        if (!take_operand(&form->operands[i], &instruction->operands[i], encoded, &fields[i]))
            return false;
    encoded->word = isa_encode(form, fields);
    return true;
}

static void describe_operand(const struct code_operand *operand, struct buffer *text) {
    static const char *const broadcasts[] = {"", ":B", ":BL", ":BU"};
    int64_t value = operand->value;
    switch (operand->kind) {
    case CODE_M: buffer_printf(text, "$m%" PRId64, value); break;
    case CODE_M_PAIR: buffer_printf(text, "$m%" PRId64 ":%" PRId64, value, value + 1); break;
    case CODE_A:
        buffer_printf(text, "$a%" PRId64 "%s", value, broadcasts[operand->broadcast & 3]);
        break;
    case CODE_A_PAIR: buffer_printf(text, "$a%" PRId64 ":%" PRId64, value, value + 1); break;
    case CODE_A_QUAD: buffer_printf(text, "$a%" PRId64 ":%" PRId64, value, value + 3); break;
    case CODE_IMMEDIATE: buffer_printf(text, "%" PRId64, value); break;
    case CODE_LABEL: buffer_printf(text, "label %u", operand->label.number); break;
    default: buffer_puts(text, operand->symbol ? operand->symbol : "nothing"); break;
    }
}

static bool fail_operands(const struct isa_form *first, const struct code_instruction *instruction,
                          struct error *error) {
    struct buffer text = {0};
    for (unsigned i = 0; i < operand_count(instruction); i++) {
        buffer_puts(&text, i ? ", " : "");
        describe_operand(&instruction->operands[i], &text);
    }
    (void)fail_code(error, "no form of %s takes '%s'", first->mnemonic, buffer_text(&text));
    buffer_free(&text);
    return false;
}

bool encode_instruction(const struct code_instruction *instruction, struct encoded *encoded,
                        struct error *error) {
    const struct isa_form *first = isa_first_form(instruction->op);
    const struct isa_form *end = isa_forms + ISA_FORM_COUNT;
    if (first == end || first->op != instruction->op)
        return fail_code(error, "there is no operation %d", (int)instruction->op);
    unsigned count = operand_count(instruction);
    for (const struct isa_form *form = first; form < end && form->op == first->op; form++)
        if (form->operand_count == count && try_form(form, instruction, encoded))
            return true;
    return fail_operands(first, instruction, error);
}
