/* The rules for bundles and rpt bodies, and the directives that relax them. */
#include "src/toolchain/asm/state.h"

enum { FNOP_REGISTER = 13 };

static bool is_aux(const struct instruction *instruction) {
    return instruction->form->action == ISA_DO_AUX;
}

static bool is_fnop(const struct instruction *instruction) {
    return instruction->form->op == ISA_OP_SETZI && is_aux(instruction) &&
           instruction->operands[0].first == FNOP_REGISTER;
}

static bool note_repeat(struct assembler *as, const struct instruction *instruction) {
    if (instruction->form->op != ISA_OP_RPT)
        return true;
    struct object_section *section = asm_section(as);
    struct repeat_check *check = ARRAY_PUSH(as->repeats);
    if (!check)
        return fail_memory(as->error);
    *check = (struct repeat_check){instruction->place, instruction->section, instruction->offset,
                                   section->size};
    section->alignment = (uint32_t)max_u64(section->alignment, 8);
    return true;
}

/* `bytes` is the size of the instruction, or of its bundle. */
static bool align_repeat(struct assembler *as, const struct instruction *instruction,
                         uint32_t bytes) {
    bool needs_nop = as->modes.align_repeats && instruction->form->op == ISA_OP_RPT &&
                     (asm_section(as)->size + bytes) % 8;
    return !needs_nop || asm_emit_nop(as);
}

bool asm_issue(struct assembler *as, struct instruction *instruction) {
    if (!asm_choose_form(as, instruction))
        return false;
    if (!as->bundle_start.statement)
        return align_repeat(as, instruction, 4) && asm_emit_instruction(as, instruction) &&
               note_repeat(as, instruction);
    if (as->bundle_count == 2)
        return asm_fail(as, instruction->place, "a bundle holds two instructions; is '}' missing?");
    as->bundle[as->bundle_count++] = *instruction;
    return true;
}

bool asm_open_bundle(struct assembler *as) {
    struct place place = asm_place(as, as->statement->text);
    if (as->bundle_start.statement)
        return asm_fail(as, place, "the bundle before this one has no '}'");
    as->bundle_start = place;
    return true;
}

static unsigned written_a_registers(const struct instruction *instruction) {
    unsigned registers = 0;
    for (unsigned index = 0; index < instruction->operand_count; index++) {
        const struct operand *operand = &instruction->operands[index];
        char letter = instruction->form->operands[index].letter;
        if (operand->file == 'a' && (letter == 'd' || letter == 'g'))
            registers |= ((1U << operand->count) - 1) << operand->first;
    }
    return registers & ((1U << ISA_A_WRITABLE) - 1);
}

static bool check_bundle(struct assembler *as, const struct instruction *first,
                         const struct instruction *second) {
    void (*complain)(struct assembler *, struct place, const char *, ...) =
        as->modes.warn_on_invalid_bundles ? asm_warn : asm_error;
    unsigned clash = written_a_registers(first) & written_a_registers(second);
    if (is_aux(first))
        complain(as, first->place,
                 "a bundle starts with its main instruction, but this %s is on the aux pipe",
                 first->form->mnemonic);
    else if (!is_aux(second))
        complain(as, second->place,
                 "a bundle ends with its aux instruction, but this %s is on the main pipe",
                 second->form->mnemonic);
    else if (!first->form->coissue)
        complain(as, first->place, "%s cannot be part of a bundle", first->form->mnemonic);
    else if (clash)
        complain(as, second->place, "both instructions of the bundle write $a%d",
                 __builtin_ctz(clash));
    else
        return true;
    return as->modes.warn_on_invalid_bundles;
}

bool asm_close_bundle(struct assembler *as) {
    if (!as->bundle_start.statement)
        return asm_fail(as, asm_place(as, as->statement->text),
                        "there is no '{' for this to close");
    if (as->bundle_count != 2)
        return asm_fail(as, as->bundle_start, "a bundle holds two instructions, main and aux");
    as->bundle_start.statement = NULL;
    as->bundle_count = 0;
    bool swap = as->modes.optimize && is_aux(&as->bundle[0]) && !is_aux(&as->bundle[1]);
    struct instruction *first = &as->bundle[swap], *second = &as->bundle[!swap];
    if (!check_bundle(as, first, second))
        return false;
    if (as->modes.optimize && first->form->op == ISA_OP_RPT && is_fnop(second) &&
        asm_section(as)->size % 8 == 4)
        return asm_emit_instruction(as, first) && note_repeat(as, first);
    first->coissue = second->coissue = true;
    return align_repeat(as, first, 8) && asm_emit_instruction(as, first) &&
           asm_emit_instruction(as, second) && note_repeat(as, first);
}

static uint32_t word_at(const struct object_section *section, uint32_t offset) {
    uint32_t word;
    memcpy(&word, section->contents.data + offset, sizeof word);
    return word;
}

static uint32_t line_of(const struct object_section *section, uint32_t offset) {
    uint32_t line = 0;
    for (size_t at = 0; at < section->lines.count && section->lines.items[at].offset <= offset;
         at++)
        line = section->lines.items[at].line;
    return line;
}

static bool check_repeat(struct assembler *as, const struct repeat_check *check) {
    const struct object_section *section = &as->object->sections.items[check->section];
    unsigned bundles = (word_at(section, check->offset) & 0xff) + 1;
    if (check->body % 8)
        return asm_fail(as, check->place,
                        "the body of rpt must start at a multiple of 8 bytes; put a nop before "
                        "the rpt");
    if (check->body + 8 * bundles > section->size)
        return asm_fail(as, check->place, "rpt repeats %u bundle%s, but the section ends sooner",
                        bundles, bundles == 1 ? "" : "s");
    for (uint32_t offset = check->body; offset < check->body + 8 * bundles; offset += 4) {
        struct isa_insn insn;
        if (!isa_decode(word_at(section, offset), &insn) || !insn.coissue)
            return asm_fail(as, check->place,
                            "the body of rpt must be %u bundle%s, but line %u is not a bundle",
                            bundles, bundles == 1 ? "" : "s", line_of(section, offset));
        if (insn.form->classes & (ISA_CLASS_CONTROL | ISA_CLASS_SYSTEM))
            return asm_fail(as, check->place, "the body of rpt cannot hold the %s of line %u",
                            insn.form->mnemonic, line_of(section, offset));
    }
    return true;
}

bool asm_check_repeats(struct assembler *as) {
    for (size_t index = 0; index < as->repeats.count && !as->modes.allow_invalid_repeat; index++)
        if (!check_repeat(as, &as->repeats.items[index]))
            return false;
    return true;
}

static bool set_context(struct assembler *as, int context) {
    as->modes.context = context;
    return true;
}

static bool switch_on(struct assembler *as, int offset) {
    *((bool *)&as->modes + offset) = true;
    return true;
}

static bool switch_off(struct assembler *as, int offset) {
    *((bool *)&as->modes + offset) = false;
    return true;
}

const struct directive asm_mode_directives[] = {
    {".worker", set_context, ISA_WORKER},
    {".supervisor", set_context, ISA_SUPERVISOR},
    {".allow_optimizations", switch_on, offsetof(struct modes, optimize)},
    {".align_repeats", switch_on, offsetof(struct modes, align_repeats)},
    {".allow_invalid_repeat", switch_on, offsetof(struct modes, allow_invalid_repeat)},
    {".allow_invalid_operands", switch_on, offsetof(struct modes, allow_invalid_operands)},
    {".error_on_invalid_operands", switch_off, offsetof(struct modes, allow_invalid_operands)},
    {".allow_invalid_execution_mode", switch_on, offsetof(struct modes, allow_invalid_context)},
    {".error_on_invalid_execution_mode", switch_off, offsetof(struct modes, allow_invalid_context)},
    {".warn_on_invalid_bundles", switch_on, offsetof(struct modes, warn_on_invalid_bundles)},
    {".error_on_invalid_bundles", switch_off, offsetof(struct modes, warn_on_invalid_bundles)},
    {".prefer_unsigned", switch_on, offsetof(struct modes, prefer_unsigned)},
    {".prefer_signed", switch_off, offsetof(struct modes, prefer_unsigned)},
    {0}};
