/* Labels, variables and their attributes, and how they reach the object. */
#include <stdio.h>

#include "src/toolchain/asm/state.h"

static bool starts_with_digit(struct span name) {
    return name.text[0] >= '0' && name.text[0] <= '9';
}

bool asm_symbol(struct assembler *as, struct span name, int32_t *index) {
    *index = names_find(&as->symbol_names, name);
    if (*index >= 0)
        return true;
    if (as->symbols.count >= OBJECT_MAX_SYMBOLS - OBJECT_MAX_SECTIONS)
        return asm_fail(as, asm_here(as), "too many symbols");
    const char *copy = asm_copy(as, name);
    struct asm_symbol *symbol = copy ? ARRAY_PUSH(as->symbols) : NULL;
    *index = (int32_t)as->symbols.count - 1;
    if (!symbol || !names_set(&as->symbol_names, (struct span){copy, name.length}, *index))
        return fail_memory(as->error);
    *symbol =
        (struct asm_symbol){.name = copy,
                            .section = ASM_NONE,
                            .size = asm_constant(0),
                            .place = asm_here(as),
                            .is_private = starts_with_digit(name) || strncmp(copy, ".L", 2) == 0,
                            .exported = ASM_NONE};
    return true;
}

/* The nth definition of the label `7` is the symbol "7:n". */
bool asm_numeric_label(struct assembler *as, struct span digits, bool forward, int32_t *index) {
    char name[48];
    if (digits.length > 20)
        return asm_fail(as, asm_place(as, digits.text), "the label's number is too long");
    if (!asm_symbol(as, digits, index))
        return false;
    uint32_t instance = as->symbols.items[*index].instances + forward;
    if (instance == 0)
        return asm_fail(as, asm_place(as, digits.text), "there is no label '%.*s:' before this",
                        SPAN_ARGUMENTS(digits));
    snprintf(name, sizeof name, "%.*s:%u", (int)digits.length, digits.text, instance);
    return asm_symbol(as, span_of(name), index);
}

static bool fail_defined(struct assembler *as, const struct asm_symbol *symbol) {
    const struct statement *first = symbol->place.statement;
    struct place place = asm_place(as, as->statement->text);
    if (!first)
        return asm_fail(as, place, "'%s' is predefined", symbol->name);
    return asm_fail(as, place, "'%s' is already defined, at %s:%u", symbol->name,
                    as->object->files.items[first->file], first->line);
}

bool asm_define_label(struct assembler *as, struct span name) {
    int32_t index;
    struct place place = asm_place(as, as->statement->text);
    if (as->bundle_count)
        return asm_fail(as, place, "a label cannot stand in the middle of a bundle");
    if (starts_with_digit(name)) {
        if (name.text != place.at || strspn(name.text, "0123456789") != name.length)
            return asm_fail(as, place, "a name cannot start with a digit");
        if (!asm_numeric_label(as, name, true, &index))
            return false;
        as->symbols.items[names_find(&as->symbol_names, name)].instances++;
    } else if (!asm_symbol(as, name, &index)) {
        return false;
    }
    struct asm_symbol *symbol = &as->symbols.items[index];
    if (symbol->definition != DEFINED_NOT)
        return fail_defined(as, symbol);
    symbol->definition = DEFINED_LABEL;
    symbol->section = as->section.current;
    symbol->offset = asm_section(as)->size;
    symbol->place = place;
    return true;
}

bool asm_assign(struct assembler *as, struct span name) {
    int32_t index;
    struct expression value;
    asm_peek(as);
    struct place place = asm_here(as);
    if (span_is(name, ".") || starts_with_digit(name))
        return asm_fail(as, asm_place(as, as->statement->text), "'%.*s' cannot be set",
                        SPAN_ARGUMENTS(name));
    if (!asm_parse_expression(as, &value) || !asm_symbol(as, name, &index))
        return false;
    struct asm_symbol *symbol = &as->symbols.items[index];
    if (symbol->definition == DEFINED_LABEL)
        return fail_defined(as, symbol);
    symbol->definition = DEFINED_VARIABLE;
    symbol->variable = value;
    symbol->place = place;
    return true;
}

bool asm_predefine(struct assembler *as, const char *name, int64_t value) {
    int32_t index;
    if (!asm_symbol(as, span_of(name), &index))
        return false;
    struct asm_symbol *symbol = &as->symbols.items[index];
    symbol->definition = DEFINED_VARIABLE;
    symbol->variable = asm_constant(value);
    symbol->is_private = true;
    return true;
}

static struct asm_symbol *scan_symbol(struct assembler *as) {
    struct span name;
    int32_t index;
    return asm_scan_name(as, &name) && asm_symbol(as, name, &index) ? &as->symbols.items[index]
                                                                    : NULL;
}

static bool set(struct assembler *as, int only_once) {
    const struct asm_symbol *symbol = scan_symbol(as);
    if (!symbol || !asm_expect(as, ","))
        return false;
    if (only_once && symbol->definition != DEFINED_NOT)
        return fail_defined(as, symbol);
    return asm_assign(as, span_of(symbol->name));
}

static bool bind(struct assembler *as, int binding) {
    do {
        /* Graphcore's assembler takes this for a name, and real sources write it. */
        if (asm_accept(as, "@function"))
            continue;
        struct asm_symbol *symbol = scan_symbol(as);
        if (!symbol)
            return false;
        if (binding != SYMBOL_GLOBAL || symbol->binding != SYMBOL_WEAK)
            symbol->binding = (uint8_t)binding;
        symbol->declared_local = binding == SYMBOL_LOCAL;
    } while (asm_accept(as, ","));
    return true;
}

static bool set_type(struct assembler *as, int unused) {
    (void)unused;
    struct asm_symbol *symbol = scan_symbol(as);
    struct span type;
    if (!symbol)
        return false;
    asm_accept(as, ",");
    (void)(asm_accept(as, "@") || asm_accept(as, "%"));
    struct place place = asm_here(as);
    if (!asm_scan_name(as, &type))
        return false;
    if (span_is(type, "function") || span_is(type, "STT_FUNC"))
        symbol->type = SYMBOL_FUNCTION;
    else if (span_is(type, "object") || span_is(type, "STT_OBJECT"))
        symbol->type = SYMBOL_DATA;
    else if (!span_is(type, "notype") && !span_is(type, "STT_NOTYPE"))
        return asm_fail(as, place, "expected @function, @object or @notype");
    return true;
}

static bool set_size(struct assembler *as, int unused) {
    (void)unused;
    const struct asm_symbol *symbol = scan_symbol(as);
    if (!symbol || !asm_expect(as, ","))
        return false;
    size_t index = (size_t)(symbol - as->symbols.items);
    asm_peek(as);
    struct place place = asm_here(as);
    struct expression size;
    if (!asm_parse_expression(as, &size))
        return false;
    as->symbols.items[index].size = size;
    as->symbols.items[index].size_place = place;
    return true;
}

/* Each gets a section of its own. Weak binding lets several files declare the same one. */
static bool common(struct assembler *as, int is_local) {
    struct span name;
    int64_t size, alignment = 8;
    if (!asm_scan_name(as, &name) || !asm_expect(as, ",") ||
        !asm_parse_number(as, 0, OBJECT_MAX_SECTION_BYTES, &size) ||
        (asm_accept(as, ",") && !asm_parse_number(as, 1, ASM_MAX_ALIGNMENT, &alignment)))
        return false;
    char *section = asm_allocate(as, name.length + sizeof ".bss.");
    if (!section)
        return false;
    memcpy(stpcpy(section, ".bss."), name.text, name.length);
    struct section_choice resume = as->section;
    if (!asm_select_section(as, section) || !asm_align(as, (uint32_t)alignment) ||
        !asm_define_label(as, name) || !asm_emit(as, NULL, (size_t)size))
        return false;
    as->section = resume;
    struct asm_symbol *symbol = &as->symbols.items[names_find(&as->symbol_names, name)];
    symbol->type = SYMBOL_DATA;
    symbol->size = asm_constant(size);
    if (!is_local && !symbol->declared_local)
        symbol->binding = SYMBOL_WEAK;
    return true;
}

static bool add_symbol(struct assembler *as, struct object_symbol symbol, int32_t *index) {
    *index = object_add_symbol(as->object, &symbol);
    return *index >= 0 || fail_memory(as->error);
}

static bool evaluate_size(struct assembler *as, const struct asm_symbol *symbol, uint32_t *size) {
    struct value value;
    if (!asm_evaluate(as, symbol->size, symbol->size_place, &value))
        return false;
    if (!asm_is_constant(value))
        return asm_fail_not_constant(as, symbol->size_place, value);
    if (value.number < 0 || value.number > UINT32_MAX)
        return asm_fail(as, symbol->size_place, "the size is negative, or too large");
    *size = (uint32_t)value.number;
    return true;
}

static bool export_symbol(struct assembler *as, struct asm_symbol *symbol) {
    struct value value = {symbol->offset, symbol->section, ASM_NONE};
    if (symbol->definition == DEFINED_VARIABLE) {
        if (symbol->binding == SYMBOL_LOCAL && !asm_fold(as, &symbol->variable))
            return false;
        if (!asm_evaluate(as, symbol->variable, symbol->place, &value))
            return false;
        if (value.section == ASM_NONE && value.symbol != ASM_NONE)
            return symbol->binding == SYMBOL_LOCAL ||
                   asm_fail_not_constant(as, symbol->place, value);
    }
    struct object_symbol exported = {.name = symbol->name,
                                     .section = value.section == ASM_NONE ? OBJECT_ABSOLUTE
                                                                          : value.section,
                                     .value = (uint32_t)value.number,
                                     .binding = symbol->binding,
                                     .type = symbol->type};
    return evaluate_size(as, symbol, &exported.size) && add_symbol(as, exported, &symbol->exported);
}

bool asm_export_symbols(struct assembler *as) {
    for (size_t index = 0; index < as->symbols.count; index++) {
        struct asm_symbol *symbol = &as->symbols.items[index];
        if (symbol->definition == DEFINED_NOT ||
            (symbol->is_private && symbol->binding == SYMBOL_LOCAL))
            continue;
        if (!export_symbol(as, symbol))
            return false;
    }
    return true;
}

/* Finds the object's symbol to relocate against, and makes `value` the offset from it. */
static bool find_anchor(struct assembler *as, struct place place, struct value *value,
                        int32_t *anchor) {
    struct asm_symbol *symbol =
        value->symbol == ASM_NONE ? NULL : &as->symbols.items[value->symbol];
    if (symbol && symbol->definition == DEFINED_NOT && symbol->exported == ASM_NONE) {
        if (symbol->is_private)
            return asm_fail_not_constant(as, place, *value);
        struct object_symbol external = {.name = symbol->name,
                                         .section = OBJECT_UNDEFINED,
                                         .binding = symbol->binding == SYMBOL_WEAK ? SYMBOL_WEAK
                                                                                   : SYMBOL_GLOBAL};
        if (!add_symbol(as, external, &symbol->exported))
            return false;
    }
    if (symbol && symbol->exported != ASM_NONE) {
        value->number = (int64_t)((uint64_t)value->number - symbol->offset);
        *anchor = symbol->exported;
        return true;
    }
    int32_t *start = &as->section_states.items[value->section].symbol;
    struct object_symbol section = {.section = value->section, .type = SYMBOL_SECTION};
    if (*start == ASM_NONE && !add_symbol(as, section, start))
        return false;
    *anchor = *start;
    return true;
}

bool asm_relocate(struct assembler *as, struct place place, int32_t section, uint32_t offset,
                  enum relocation_type type, struct value value) {
    int32_t anchor = 0;
    if (!find_anchor(as, place, &value, &anchor))
        return false;
    if (value.number < INT32_MIN || value.number > UINT32_MAX)
        return asm_fail(as, place, "the offset from the symbol does not fit in 32 bits");
    struct object_relocation relocation = {offset, (uint32_t)anchor, (int32_t)value.number, type};
    return section_add_relocation(&as->object->sections.items[section], relocation) ||
           fail_memory(as->error);
}

const struct directive asm_symbol_directives[] = {{".set", set, false},
                                                  {".equ", set, false},
                                                  {".equiv", set, true},
                                                  {".eqv", set, true},
                                                  {".globl", bind, SYMBOL_GLOBAL},
                                                  {".global", bind, SYMBOL_GLOBAL},
                                                  {".weak", bind, SYMBOL_WEAK},
                                                  {".local", bind, SYMBOL_LOCAL},
                                                  {".type", set_type, 0},
                                                  {".size", set_size, 0},
                                                  {".comm", common, false},
                                                  {".lcomm", common, true},
                                                  {0}};
