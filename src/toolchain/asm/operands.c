/* Reads an instruction's operands: registers with their suffixes, CSR names and expressions. */
#include <stdlib.h>

#include "isa/csr.h"
#include "src/support/suggest.h"
#include "src/toolchain/asm/state.h"

static const struct {
    const char *name;
    char file;
    uint8_t first, count;
} register_aliases[] = {{"bp", 'm', 8, 1},
                        {"fp", 'm', 9, 1},
                        {"lr", 'm', ISA_M_LR, 1},
                        {"sp", 'm', ISA_M_SP, 1},
                        {"mworker_base", 'm', ISA_M_WORKER_BASE, 1},
                        {"mvertex_base", 'm', ISA_M_VERTEX_BASE, 1},
                        {"mzero", 'm', ISA_M_ZERO, 1},
                        {"azero", 'a', 15, 1},
                        {"azeros", 'a', 14, 2},
                        {"apzero", 'a', 14, 2},
                        {"aqzero", 'a', 12, 4}};

/* The name after a '$'. The preprocessor may have put a blank between the two. */
static struct span name_after_dollar(const char *dollar) {
    struct span name = {asm_skip_blanks(dollar + 1), 0};
    while (asm_is_word_character(name.text[name.length]))
        name.length++;
    return name;
}

/* The register number that fills the rest of the name, or -1. */
static int number_from(struct span name, size_t start) {
    if (name.length <= start || name.length > start + 2 ||
        strspn(name.text + start, "0123456789") != name.length - start)
        return -1;
    long number = strtol(name.text + start, NULL, 10);
    return number < 16 ? (int)number : -1;
}

static bool find_register(struct span name, struct operand *operand) {
    if (name.length >= 2 && (name.text[0] == 'm' || name.text[0] == 'a')) {
        uint8_t count = name.text[1] == 'p' ? 2 : name.text[1] == 'q' ? 4 : 1;
        int number = number_from(name, count > 1 ? 2 : 1);
        if (number >= 0) {
            operand->file = name.text[0];
            operand->first = (uint8_t)min_u64((uint64_t)number * count, 16U - count);
            operand->count = count;
            return true;
        }
    }
    for (size_t index = 0; index < COUNT_OF(register_aliases); index++) {
        if (span_is(name, register_aliases[index].name)) {
            operand->file = register_aliases[index].file;
            operand->first = register_aliases[index].first;
            operand->count = register_aliases[index].count;
            return true;
        }
    }
    return false;
}

static bool fail_unknown_register(struct assembler *as, struct span name) {
    struct operand operand;
    if (find_register(name, &operand))
        return asm_fail(as, asm_here(as), "a register cannot be part of an expression");
    struct suggestion suggestion = {.word = asm_copy(as, name)};
    if (!suggestion.word)
        return false;
    for (size_t index = 0; index < COUNT_OF(register_aliases); index++)
        suggestion_offer(&suggestion, register_aliases[index].name);
    for (const struct isa_csr *csr = isa_csrs; csr->name; csr++)
        suggestion_offer(&suggestion, csr->name);
    return asm_fail(as, asm_here(as), "unknown register '$%.*s'%s", SPAN_ARGUMENTS(name),
                    suggestion_hint(&suggestion));
}

bool asm_parse_csr(struct assembler *as, int64_t *number) {
    struct span name = name_after_dollar(as->at);
    const struct isa_csr *csr = isa_csrs;
    while (csr->name && (csr->name[0] != name.text[0] || !span_is(name, csr->name)))
        csr++;
    if (!csr->name)
        return fail_unknown_register(as, name);
    if (!(csr->contexts & as->modes.context) && !as->modes.allow_invalid_context)
        return asm_fail(as, asm_here(as), "$%s belongs to the %s; is %s missing above?", csr->name,
                        csr->contexts == ISA_WORKER ? "workers" : "supervisor",
                        csr->contexts == ISA_WORKER ? ".worker" : ".supervisor");
    if (csr->arch > as->options.arch)
        return asm_fail(as, asm_here(as), "$%s needs an IPU21 target, such as c600", csr->name);
    as->at = name.text + name.length;
    *number = csr->operand;
    return true;
}

/* What follows the colon of `$a0:1`, `$a0:a1` or `$a0:$a1`. */
static bool parse_group_end(struct assembler *as, struct operand *operand) {
    struct place place = asm_place(as, operand->at);
    asm_accept(as, "$");
    struct span name = {as->at, asm_name_length(as->at)};
    int count = number_from(name, *as->at == operand->file) + 1 - operand->first;
    as->at += name.length;
    if (operand->count != 1 || (count != 2 && count != 4))
        return asm_fail(as, place, "a register group is a pair or a quad, as in $a0:1 or $a4:7");
    if (operand->first % count && !as->modes.allow_invalid_operands)
        return asm_fail(as, place, "a group of %d registers must start at a multiple of %d", count,
                        count);
    operand->first -= operand->first % count;
    operand->count = (uint8_t)count;
    return true;
}

static bool parse_register_suffix(struct assembler *as, struct operand *operand) {
    static const char broadcasts[][4] = {":BL", ":BU", ":B"};
    static const char updates[][4] = {"+=", "++", ">>", "@"};
    if (asm_accept(as, ":")) {
        for (size_t index = 0; index < COUNT_OF(broadcasts); index++) {
            if (asm_accept(as, broadcasts[index] + 1)) {
                memcpy(operand->suffix, broadcasts[index], sizeof operand->suffix);
                return true;
            }
        }
        if (!parse_group_end(as, operand))
            return false;
    }
    for (size_t index = 0; index < COUNT_OF(updates) && !operand->suffix[0]; index++)
        if (asm_accept(as, updates[index]))
            memcpy(operand->suffix, updates[index], sizeof operand->suffix);
    return true;
}

static bool parse_operand(struct assembler *as, struct operand *operand) {
    char first = asm_peek(as);
    *operand = (struct operand){.at = as->at, .immediate = asm_constant(0)};
    if (first == '$') {
        struct span name = name_after_dollar(as->at);
        if (find_register(name, operand)) {
            as->at = name.text + name.length;
            return parse_register_suffix(as, operand);
        }
    }
    return asm_parse_expression(as, &operand->immediate);
}

bool asm_parse_operands(struct assembler *as, struct instruction *instruction) {
    if (!asm_peek(as))
        return true;
    do {
        if (instruction->operand_count == ISA_MAX_OPERANDS)
            return asm_fail(as, asm_here(as), "too many operands");
        if (!parse_operand(as, &instruction->operands[instruction->operand_count++]))
            return false;
    } while (asm_accept(as, ","));
    return !asm_peek(as) || asm_fail(as, asm_here(as), "expected ',' or the end of the line");
}
