/* Turns an instruction as it is written into the real ones that it stands for. */
#include "src/support/suggest.h"
#include "src/toolchain/asm/state.h"

/* Rewrites the operands and sets the mnemonic. */
typedef bool alias_rule(struct assembler *as, struct instruction *instruction);

static struct operand register_operand(const struct instruction *instruction, char file,
                                       uint8_t first, uint8_t count) {
    return (struct operand){.at = instruction->place.at,
                            .file = file,
                            .first = first,
                            .count = count,
                            .immediate = asm_constant(0)};
}

static struct operand number_operand(const struct instruction *instruction, int64_t number) {
    return (struct operand){.at = instruction->place.at, .immediate = asm_constant(number)};
}

static struct operand zeros_like(const struct instruction *instruction, struct operand model) {
    return register_operand(instruction, model.file == 'a' ? 'a' : 'm', model.count > 1 ? 14 : 15,
                            model.count > 1 ? 2 : 1);
}

static void append(struct instruction *instruction, struct operand operand) {
    instruction->operands[instruction->operand_count++] = operand;
}

static bool become(struct instruction *instruction, const char *mnemonic) {
    instruction->first_form = asm_find_mnemonic(span_of(mnemonic));
    return true;
}

static bool main_nop(struct assembler *as, struct instruction *instruction) {
    (void)as;
    append(instruction, register_operand(instruction, 'm', 14, 1));
    append(instruction, number_operand(instruction, 0));
    return become(instruction, "setzi");
}

static bool aux_nop(struct assembler *as, struct instruction *instruction) {
    (void)as;
    append(instruction, register_operand(instruction, 'a', 13, 1));
    append(instruction, number_operand(instruction, 0));
    return become(instruction, "setzi");
}

static bool move(struct assembler *as, struct instruction *instruction) {
    struct operand to = instruction->operands[0], from = instruction->operands[1];
    struct place place = asm_place(as, from.at);
    if (!from.file)
        return asm_fail(as, place, "mov copies a register; setzi and ldconst load a number");
    if (to.file == 'a' && from.file == 'm')
        return asm_fail(as, place, "there is no move from $m to $a; go through memory");
    if (to.file == 'm' && from.file == 'a')
        return become(instruction, "atom");
    append(instruction,
           to.count > 1 ? zeros_like(instruction, to) : number_operand(instruction, 0));
    return become(instruction, to.count > 1 ? "or64" : "or");
}

static bool zero(struct assembler *as, struct instruction *instruction) {
    (void)as;
    struct operand to = instruction->operands[0];
    append(instruction, zeros_like(instruction, to));
    append(instruction, zeros_like(instruction, to));
    return become(instruction, to.count > 1 ? "or64" : "or");
}

static bool swap_halves(struct assembler *as, struct instruction *instruction) {
    (void)as;
    append(instruction, instruction->operands[1]);
    return become(instruction, "roll16");
}

static bool supervisor_trap(struct assembler *as, struct instruction *instruction) {
    (void)as;
    append(instruction, number_operand(instruction, 255));
    append(instruction, register_operand(instruction, 'm', ISA_M_ZERO, 1));
    return become(instruction, "put");
}

/* A value that is not yet known gets one instruction, which holds any address. */
static bool load_constant(struct assembler *as, struct instruction *instruction) {
    struct operand *value = &instruction->operands[1];
    int64_t number = value->immediate.number;
    if (as->bundle_start.statement)
        return asm_fail(as, instruction->place, "ldconst cannot be part of a bundle");
    become(instruction, "setzi");
    if (value->file || value->immediate.node != ASM_NONE || value->immediate.modifier ||
        (number >= 0 && number <= 0xfffff))
        return true;
    if (number < INT32_MIN || number > UINT32_MAX)
        return asm_fail(as, asm_place(as, value->at), "the value does not fit in 32 bits");
    value->immediate.number = number & 0xfffff;
    struct instruction low = *instruction;
    if (!asm_issue(as, &low))
        return false;
    *value = instruction->operands[0];
    append(instruction, number_operand(instruction, number & 0xfff00000));
    return become(instruction, "or");
}

static const struct {
    const char *name;
    uint8_t operand_count;
    alias_rule *rewrite;
} pseudo_instructions[] = {{"nop", 0, main_nop},
                           {"fnop", 0, aux_nop},
                           {"mov", 2, move},
                           {"zero", 1, zero},
                           {"swap16", 2, swap_halves},
                           {"strap", 0, supervisor_trap},
                           {"ldconst", 2, load_constant}};

static const struct {
    const char *name, *mnemonic;
    char immediate; /* 's' or 'z' where the name picks the signed or the unsigned form */
} other_names[] = {{"movnz", "movz", 0},
                   {"f16v4sisov2amp", "f16v4sisoamp", 0},
                   {"f16v4sisov2slic", "f16v4sisoslic", 0},
                   {"adds", "add", 's'},
                   {"addz", "add", 'z'},
                   {"cmpeqs", "cmpeq", 's'},
                   {"cmpeqz", "cmpeq", 'z'},
                   {"maxs", "max", 's'},
                   {"maxz", "max", 'z'},
                   {"mins", "min", 's'},
                   {"minz", "min", 'z'},
                   {"subs", "sub", 's'},
                   {"subz", "sub", 'z'}};

static void find_other_name(struct span name, struct instruction *instruction) {
    for (size_t index = 0; index < COUNT_OF(other_names); index++) {
        if (span_is(name, other_names[index].name)) {
            become(instruction, other_names[index].mnemonic);
            instruction->only_signed = other_names[index].immediate == 's';
            instruction->only_unsigned = other_names[index].immediate == 'z';
        }
    }
}

/* Spellings that real mnemonics allow beside their own. */
static bool expand_shorthand(struct assembler *as, struct instruction *instruction) {
    const struct isa_form *form = instruction->first_form;
    struct operand *operands = instruction->operands;
    unsigned count = instruction->operand_count;
    if (form->op == ISA_OP_GET && count == 2 && operands[0].file == 'a')
        return become(instruction, "uget");
    if (form->op == ISA_OP_PUT && count == 2 && operands[1].file == 'a')
        return become(instruction, "uput");
    if (form->op == ISA_OP_SUB && count == 3 && operands[1].file && !operands[2].file)
        return become(instruction, "add") && asm_negate(as, &operands[2].immediate);
    if (form->operand_count != 4 || form->operands[2].letter != 'e' ||
        form->operands[1].letter != 'b')
        return true;
    if (count == 3)
        append(instruction, operands[2]);
    /* Graphcore's assembler lets $azero stand for $mzero here, and real sources do it. */
    if (count == 3 || (operands[2].file == 'a' && operands[2].first == ISA_M_ZERO))
        operands[2] = register_operand(instruction, 'm', ISA_M_ZERO, 1);
    return true;
}

static bool fail_unknown(struct assembler *as, struct span name) {
    struct suggestion suggestion = {.word = asm_copy(as, name)};
    if (!suggestion.word)
        return false;
    for (size_t index = 0; index < ISA_FORM_COUNT; index++)
        suggestion_offer(&suggestion, isa_forms[index].mnemonic);
    for (size_t index = 0; index < COUNT_OF(pseudo_instructions); index++)
        suggestion_offer(&suggestion, pseudo_instructions[index].name);
    for (size_t index = 0; index < min_u64(as->macros.count, 20000); index++)
        if (as->macros.items[index].name)
            suggestion_offer(&suggestion, as->macros.items[index].name);
    return asm_fail(as, asm_place(as, as->statement->text), "unknown instruction '%.*s'%s",
                    SPAN_ARGUMENTS(name), suggestion_hint(&suggestion));
}

static bool pseudo_instruction(struct assembler *as, struct span name,
                               struct instruction *instruction) {
    for (size_t index = 0; index < COUNT_OF(pseudo_instructions); index++) {
        if (!span_is(name, pseudo_instructions[index].name))
            continue;
        unsigned wanted = pseudo_instructions[index].operand_count;
        if (!asm_parse_operands(as, instruction))
            return false;
        if (instruction->operand_count != wanted)
            return asm_fail(as, instruction->place, "%.*s takes %u operand%s", SPAN_ARGUMENTS(name),
                            wanted, wanted == 1 ? "" : "s");
        return pseudo_instructions[index].rewrite(as, instruction);
    }
    return fail_unknown(as, name);
}

bool asm_instruction(struct assembler *as, struct span mnemonic) {
    struct instruction instruction = {.place = asm_place(as, as->statement->text),
                                      .modes = as->modes,
                                      .first_form = asm_find_mnemonic(mnemonic)};
    if (!instruction.first_form)
        find_other_name(mnemonic, &instruction);
    bool ok = instruction.first_form
                  ? asm_parse_operands(as, &instruction) && expand_shorthand(as, &instruction)
                  : pseudo_instruction(as, mnemonic, &instruction);
    return ok && asm_issue(as, &instruction);
}
