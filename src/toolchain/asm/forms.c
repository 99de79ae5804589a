/* Picks the form that an instruction's operands fit, and encodes it. */
#include <inttypes.h>

#include "src/toolchain/asm/state.h"
#include "src/toolchain/relocation.h"

const struct isa_form *asm_find_mnemonic(struct span mnemonic) {
    size_t low = 0;
    for (size_t high = ISA_FORM_COUNT; low < high;) {
        size_t middle = (low + high) / 2;
        if (strncmp(isa_forms[middle].mnemonic, mnemonic.text, mnemonic.length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < ISA_FORM_COUNT && span_is(mnemonic, isa_forms[low].mnemonic) ? &isa_forms[low]
                                                                              : NULL;
}

static const struct isa_form *next_form(const struct isa_form *form) {
    return form + 1 < isa_forms + ISA_FORM_COUNT && form[1].op == form->op ? form + 1 : NULL;
}

static char file_of(const struct isa_operand *operand) {
    if (!isa_operand_registers(operand))
        return 0;
    return operand->kind == ISA_KIND_M || operand->kind == ISA_KIND_M2 ? 'm' : 'a';
}

static const char *plain_suffix(const char *suffix) {
    return strcmp(suffix, ":B") == 0 ? ":BL" : suffix;
}

static bool operand_matches(const struct instruction *instruction, const struct operand *given,
                            const struct isa_operand *wanted) {
    if (given->file != file_of(wanted) || given->count != isa_operand_registers(wanted))
        return false;
    if (!given->file)
        return wanted->kind == ISA_KIND_SIGNED ? !instruction->only_unsigned
                                               : !instruction->only_signed;
    return strcmp(plain_suffix(given->suffix), plain_suffix(wanted->suffix)) == 0;
}

static unsigned matching_operands(const struct instruction *instruction,
                                  const struct isa_form *form) {
    unsigned count = 0;
    while (count < instruction->operand_count && count < form->operand_count &&
           operand_matches(instruction, &instruction->operands[count], &form->operands[count]))
        count++;
    return count;
}

static bool has_shape(const struct instruction *instruction, const struct isa_form *form) {
    return form->operand_count == instruction->operand_count &&
           matching_operands(instruction, form) == form->operand_count;
}

static void describe_shape(const struct isa_form *form, struct buffer *text) {
    buffer_puts(text, form->mnemonic);
    for (unsigned index = 0; index < form->operand_count; index++) {
        const struct isa_operand *operand = &form->operands[index];
        unsigned registers = isa_operand_registers(operand);
        buffer_puts(text, index ? ", " : " ");
        if (!registers)
            buffer_puts(text, operand->kind == ISA_KIND_ADDRESS ? "label" : "number");
        else
            buffer_printf(text, "$%c%s%s", file_of(operand),
                          registers == 1   ? "N"
                          : registers == 2 ? "N:N+1"
                                           : "N:N+3",
                          operand->suffix);
    }
}

static bool fail_shape(struct assembler *as, const struct instruction *instruction) {
    struct buffer shapes = {0};
    unsigned best = 0;
    for (const struct isa_form *form = instruction->first_form; form; form = next_form(form)) {
        struct buffer shape = {0};
        buffer_puts(&shape, "'");
        describe_shape(form, &shape);
        buffer_puts(&shape, "'");
        if (!strstr(buffer_text(&shapes), buffer_text(&shape)))
            buffer_printf(&shapes, "%s%s", shapes.size ? " or " : "", buffer_text(&shape));
        buffer_free(&shape);
        best = (unsigned)max_u64(best, matching_operands(instruction, form));
    }
    struct place place = instruction->place;
    if (best < instruction->operand_count)
        place.at = instruction->operands[best].at;
    asm_error(as, place, "%s; expected %s",
              best < instruction->operand_count ? "invalid operand" : "too few operands",
              buffer_text(&shapes));
    buffer_free(&shapes);
    return false;
}

bool asm_choose_form(struct assembler *as, struct instruction *instruction) {
    const struct isa_form *form = instruction->first_form;
    while (form && !has_shape(instruction, form))
        form = next_form(form);
    if (!form)
        return fail_shape(as, instruction);
    instruction->form = form;
    if (!(form->contexts & instruction->modes.context) && !instruction->modes.allow_invalid_context)
        return asm_fail(as, instruction->place, "only %s can execute this %s; is %s missing above?",
                        form->contexts == ISA_WORKER ? "a worker" : "the supervisor",
                        form->mnemonic, form->contexts == ISA_WORKER ? ".worker" : ".supervisor");
    if (form->arch > as->options.arch)
        return asm_fail(as, instruction->place, "this %s needs an IPU21 target, such as c600",
                        form->mnemonic);
    return true;
}

/* The number to encode for an immediate; false if it does not suit the field. */
static bool field_value(const struct instruction *instruction, const struct isa_form *form,
                        unsigned index, struct value value, int64_t *field) {
    const struct isa_operand *operand = &form->operands[index];
    enum relocation_type modifier = instruction->operands[index].immediate.modifier;
    *field = 0;
    if (!asm_is_constant(value))
        return relocation_for_operand(form, operand, modifier) != RELOCATION_NONE;
    *field = value.number;
    if (operand->kind == ISA_KIND_ADDRESS)
        return instruction->modes.allow_invalid_operands || isa_operand_fits(operand, *field);
    if (modifier && !relocation_field(modifier, value.number, field))
        return false;
    /* Registers have 32 bits, so -1 and 0xffffffff are the same number. */
    if (operand->kind == ISA_KIND_HIGH && *field < 0 && *field >= INT32_MIN)
        *field = (uint32_t)*field;
    if (operand->kind == ISA_KIND_SIGNED && *field > INT32_MAX && *field <= UINT32_MAX)
        *field = (int32_t)*field;
    return isa_operand_fits(operand, *field);
}

static void describe_range(const struct isa_operand *operand, struct buffer *text) {
    int64_t range = INT64_C(1) << operand->width;
    if (operand->kind == ISA_KIND_SIGNED)
        buffer_printf(text, "%" PRId64 " to %" PRId64, -range / 2, range / 2 - 1);
    else if (operand->shift)
        buffer_printf(text, "multiples of %#x up to %#" PRIx64, 1U << operand->shift,
                      (range - 1) << operand->shift);
    else
        buffer_printf(text, "0 to %" PRId64, range - 1);
}

static bool fail_value(struct assembler *as, const struct instruction *instruction, unsigned index,
                       struct value value) {
    struct place place = {instruction->place.statement, instruction->operands[index].at};
    if (!asm_is_constant(value))
        return asm_fail_not_constant(as, place, value);
    struct buffer ranges = {0};
    for (const struct isa_form *form = instruction->form; form; form = next_form(form)) {
        if (has_shape(instruction, form)) {
            buffer_puts(&ranges, ranges.size ? ", or " : "");
            describe_range(&form->operands[index], &ranges);
        }
    }
    asm_error(as, place, "%" PRId64 " is out of range: %s takes %s", value.number,
              instruction->form->mnemonic, buffer_text(&ranges));
    buffer_free(&ranges);
    return false;
}

/* The first operand that the form cannot hold, or the number of operands. */
static unsigned fill_fields(const struct instruction *instruction, const struct isa_form *form,
                            const struct value *values, int64_t *fields) {
    unsigned index = 0;
    for (; index < form->operand_count; index++) {
        fields[index] = instruction->operands[index].first;
        if (!instruction->operands[index].file &&
            !field_value(instruction, form, index, values[index], &fields[index]))
            break;
    }
    return index;
}

static bool add_relocations(struct assembler *as, const struct instruction *instruction,
                            const struct isa_form *form, const struct value *values) {
    for (unsigned index = 0; index < form->operand_count; index++) {
        const struct operand *operand = &instruction->operands[index];
        if (asm_is_constant(values[index]))
            continue;
        enum relocation_type type =
            relocation_for_operand(form, &form->operands[index], operand->immediate.modifier);
        if (!asm_relocate(as, (struct place){instruction->place.statement, operand->at},
                          instruction->section, instruction->offset, type, values[index]))
            return false;
    }
    return true;
}

/* Under .prefer_unsigned, the signed form gives way to the unsigned one after it if that fits. */
static bool gives_way(const struct instruction *instruction, const struct isa_form *form,
                      const struct value *values) {
    int64_t fields[ISA_MAX_OPERANDS];
    const struct isa_form *next = next_form(form);
    bool is_signed = false;
    for (unsigned index = 0; index < form->operand_count; index++)
        is_signed |= form->operands[index].kind == ISA_KIND_SIGNED;
    return instruction->modes.prefer_unsigned && is_signed && next &&
           has_shape(instruction, next) &&
           fill_fields(instruction, next, values, fields) == next->operand_count;
}

static bool encode(struct assembler *as, const struct instruction *instruction) {
    struct value values[ISA_MAX_OPERANDS];
    int64_t fields[ISA_MAX_OPERANDS];
    for (unsigned index = 0; index < instruction->operand_count; index++) {
        const struct operand *operand = &instruction->operands[index];
        struct place place = {instruction->place.statement, operand->at};
        if (!asm_evaluate(as, operand->immediate, place, &values[index]))
            return false;
    }
    unsigned refused = 0;
    for (const struct isa_form *form = instruction->form; form; form = next_form(form)) {
        if (!has_shape(instruction, form) || gives_way(instruction, form, values))
            continue;
        refused = fill_fields(instruction, form, values, fields);
        if (refused < form->operand_count)
            continue;
        uint32_t word = isa_encode(form, fields) | (instruction->coissue ? ISA_COISSUE_BIT : 0);
        memcpy(as->object->sections.items[instruction->section].contents.data + instruction->offset,
               &word, sizeof word);
        return add_relocations(as, instruction, form, values);
    }
    return fail_value(as, instruction, refused, values[refused]);
}

bool asm_emit_instruction(struct assembler *as, struct instruction *instruction) {
    struct object_section *section = asm_section(as);
    if (section->size % 4)
        return asm_fail(as, instruction->place,
                        "an instruction must be at a multiple of 4 bytes; put .align 4 before it");
    if (as->section_states.items[as->section.current].flags_guessed)
        section->flags |= SECTION_CODE;
    section->alignment =
        (uint32_t)max_u64(section->alignment, instruction->form->op == ISA_OP_SENDPICP ? 8 : 4);
    instruction->section = as->section.current;
    instruction->offset = section->size;

    /* The line that counts is the instruction's own, not that of its bundle's closing brace. */
    const struct statement *current = as->statement;
    const uint32_t unfinished = UINT32_MAX;
    as->statement = instruction->place.statement;
    bool ok = asm_emit(as, &unfinished, sizeof unfinished);
    as->statement = current;
    if (!ok)
        return false;

    bool known = true;
    for (unsigned index = 0; index < instruction->operand_count; index++)
        known &= instruction->operands[index].immediate.node == ASM_NONE;
    if (known)
        return encode(as, instruction);
    struct instruction *later = ARRAY_PUSH(as->unresolved);
    if (!later)
        return fail_memory(as->error);
    *later = *instruction;
    return true;
}

bool asm_resolve_instructions(struct assembler *as) {
    for (size_t index = 0; index < as->unresolved.count; index++)
        if (!encode(as, &as->unresolved.items[index]))
            return false;
    return true;
}
