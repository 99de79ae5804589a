/* Runs statements: decides what each one is and hands it on. */
#include "src/support/suggest.h"
#include "src/toolchain/asm/state.h"

bool asm_register_directives(struct assembler *as) {
    const struct directive *const lists[] = {asm_condition_directives, asm_macro_directives,
                                             asm_symbol_directives,    asm_section_directives,
                                             asm_data_directives,      asm_mode_directives,
                                             asm_source_directives};
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        for (const struct directive *directive = lists[index]; directive->name; directive++) {
            const struct directive **added = ARRAY_PUSH(as->directives);
            if (!added || !names_set(&as->directive_names, span_of(directive->name),
                                     (int32_t)as->directives.count - 1))
                return fail_memory(as->error);
            *added = directive;
        }
    }
    return true;
}

static bool fail_unknown_directive(struct assembler *as, struct span name) {
    struct suggestion suggestion = {.word = asm_copy(as, name)};
    if (!suggestion.word)
        return false;
    for (size_t index = 0; index < as->directives.count; index++)
        suggestion_offer(&suggestion, as->directives.items[index]->name);
    return asm_fail(as, asm_place(as, as->statement->text), "unknown directive '%.*s'%s",
                    SPAN_ARGUMENTS(name), suggestion_hint(&suggestion));
}

static bool run_directive(struct assembler *as, struct span name) {
    int32_t index = names_find(&as->directive_names, name);
    if (index < 0)
        return strncmp(name.text, ".cfi_", 5) == 0 || fail_unknown_directive(as, name);
    const struct directive *directive = as->directives.items[index];
    return directive->run(as, directive->argument) && asm_expect_end(as);
}

static bool run_statement(struct assembler *as) {
    struct span name = {as->at, asm_name_length(as->at)};
    if (asm_is_skipping(as)) {
        as->at += name.length;
        return !asm_is_condition(name) || *as->at == ':' || run_directive(as, name);
    }
    if (asm_accept(as, "{"))
        return asm_open_bundle(as);
    if (asm_accept(as, "}"))
        return asm_close_bundle(as);
    as->at += name.length;
    if (name.length == 0 && !asm_scan_name(as, &name))
        return false;
    if (asm_accept(as, ":"))
        return asm_define_label(as, name) && asm_expect_end(as);
    if (asm_accept(as, "="))
        return asm_assign(as, name) && asm_expect_end(as);
    int32_t macro = names_find(&as->macro_names, name);
    if (macro >= 0)
        return asm_call_macro(as, macro);
    return name.text[0] == '.' ? run_directive(as, name) : asm_instruction(as, name);
}

static bool run_rest(struct assembler *as) {
    while (as->rest.count && !as->leaving_macro && !as->ended) {
        as->statement = as->rest.statements++;
        as->rest.count--;
        as->at = as->statement->text;
        if (++as->statements_run > ASM_MAX_STATEMENTS)
            return asm_fail(as, asm_here(as), "more than the limit of %d statements",
                            ASM_MAX_STATEMENTS);
        if (!asm_spend(as, strlen(as->at)) || !run_statement(as))
            return false;
    }
    if (as->conditions.count > as->condition_floor && !as->leaving_macro && !as->ended)
        return asm_fail(as, as->conditions.items[as->conditions.count - 1].place,
                        "this condition has no .endif");
    as->conditions.count = as->condition_floor;
    return true;
}

bool asm_run_block(struct assembler *as, struct block block) {
    if (as->nesting >= ASM_MAX_NESTING)
        return asm_fail(as, asm_place(as, as->statement->text),
                        "macros, repeats and includes nest deeper than the limit of %d",
                        ASM_MAX_NESTING);
    struct block outer = as->rest;
    struct place resume = asm_here(as);
    size_t outer_floor = as->condition_floor;
    as->rest = block;
    as->condition_floor = as->conditions.count;
    as->nesting++;
    bool ok = run_rest(as);
    as->nesting--;
    as->condition_floor = outer_floor;
    as->rest = outer;
    as->statement = resume.statement;
    as->at = resume.at;
    return ok;
}
