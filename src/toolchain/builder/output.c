/* Turns finished code into words at an address, or into an object for the linker. */
#include <string.h>

#include "src/toolchain/builder/encode.h"
#include "src/toolchain/relocation.h"

static uint32_t label_position(const struct code *code, struct code_label label) {
    bool exists = label.number && label.number <= code->labels.count;
    return exists ? code->labels.items[label.number - 1] : CODE_UNBOUND;
}

static bool check_complete(const struct code *code, struct error *error) {
    if (!code_check(code, error))
        return false;
    for (size_t i = 0; i < code->fixups.count; i++) {
        const struct code_operand *target = &code->fixups.items[i].target;
        if (target->kind == CODE_LABEL && label_position(code, target->label) > code->words.count)
            return fail_code(error, "label %u is used but not bound", target->label.number);
    }
    return true;
}

/* In bytes from the start of the code. */
static int64_t label_offset(const struct code *code, const struct code_operand *target) {
    return 4 * (int64_t)label_position(code, target->label) + target->value;
}

bool code_locate(struct code *code, uint32_t address, struct error *error) {
    if (!check_complete(code, error))
        return false;
    if (address % 8)
        return fail_code(error, "0x%x is not a multiple of 8", address);
    for (size_t i = 0; i < code->fixups.count; i++) {
        const struct code_fixup *fixup = &code->fixups.items[i];
        if (fixup->target.kind == CODE_SYMBOL)
            return fail_code(error, "only the linker can find '%s'", fixup->target.symbol);
        if (!relocation_apply(fixup->type, address + label_offset(code, &fixup->target),
                              &code->words.items[fixup->position]))
            return fail_code(error, "label %u is out of the reach of word %u",
                             fixup->target.label.number, fixup->position);
    }
    return true;
}

/* The object's first section is the code. Its symbols are that section's, then the functions. */
enum { TEXT = 0, TEXT_SYMBOL = 0, FIRST_FUNCTION_SYMBOL = 1 };

static bool add_text(const struct code *code, struct object *object) {
    struct buffer name = {0};
    buffer_printf(&name, ".text.%s", object->name);
    struct object_symbol symbol = {.section = TEXT, .type = SYMBOL_SECTION};
    bool ok = !name.failed &&
              object_add_section(object, buffer_text(&name), SECTION_ALLOC | SECTION_CODE, 8) >= 0;
    buffer_free(&name);
    return ok && object_add_symbol(object, &symbol) >= 0 &&
           section_append(&object->sections.items[TEXT], code->words.items, 4 * code->words.count);
}

static bool add_functions(const struct code *code, struct object *object) {
    for (size_t i = 0; i < code->functions.count; i++) {
        const struct code_function *function = &code->functions.items[i];
        struct object_symbol symbol = {.name = function->name,
                                       .section = TEXT,
                                       .value = 4 * function->start,
                                       .size = 4 * (function->end - function->start),
                                       .binding = (uint8_t)function->binding,
                                       .type = SYMBOL_FUNCTION};
        if (object_add_symbol(object, &symbol) < 0)
            return false;
    }
    return true;
}

static int32_t find_or_import(struct object *object, const char *name) {
    int32_t index = object_find_symbol(object, name);
    struct object_symbol symbol = {
        .name = name, .section = OBJECT_UNDEFINED, .binding = SYMBOL_GLOBAL};
    return index >= 0 ? index : object_add_symbol(object, &symbol);
}

static bool add_relocations(const struct code *code, struct object *object) {
    for (size_t i = 0; i < code->fixups.count; i++) {
        const struct code_fixup *fixup = &code->fixups.items[i];
        bool is_label = fixup->target.kind == CODE_LABEL;
        int32_t symbol = is_label ? TEXT_SYMBOL : find_or_import(object, fixup->target.symbol);
        int64_t addend = is_label ? label_offset(code, &fixup->target) : fixup->target.value;
        struct object_relocation relocation = {4 * fixup->position, (uint32_t)symbol,
                                               (int32_t)addend, (uint8_t)fixup->type};
        if (symbol < 0 || !section_add_relocation(&object->sections.items[TEXT], relocation))
            return false;
    }
    return true;
}

/* A record is the function's address, then its bytes of stack in unsigned LEB128. */
static bool add_stack_record(struct object_section *records, uint32_t symbol, uint32_t bytes) {
    struct object_relocation address = {records->size, symbol, 0, RELOCATION_32};
    bool ok = section_add_relocation(records, address) && section_append(records, NULL, 4);
    do {
        uint8_t byte = (uint8_t)((bytes & 0x7f) | (bytes > 0x7f ? 0x80 : 0));
        ok = ok && section_append(records, &byte, 1);
        bytes >>= 7;
    } while (bytes);
    return ok;
}

static bool add_stack_records(const struct code *code, struct object *object) {
    int32_t section = -1;
    for (uint32_t i = 0; i < code->functions.count; i++) {
        if (!code->functions.items[i].has_stack_record)
            continue;
        if (section < 0)
            section = object_add_section(object, ".stack_sizes", 0, 1);
        if (section < 0 ||
            !add_stack_record(&object->sections.items[section], FIRST_FUNCTION_SYMBOL + i,
                              code->functions.items[i].stack_bytes))
            return false;
    }
    return true;
}

bool code_to_object(const struct code *code, const char *name, struct object **object,
                    struct error *error) {
    *object = NULL;
    if (!check_complete(code, error))
        return false;
    struct object *made = object_create(name, code->arch ? code->arch : ISA_IPU2);
    if (!made || !add_text(code, made) || !add_functions(code, made) ||
        !add_relocations(code, made) || !add_stack_records(code, made)) {
        object_free(made);
        return fail_memory(error);
    }
    *object = made;
    return true;
}

void code_identity(const struct code *code, struct buffer *identity) {
    size_t counts[] = {code->words.count, code->fixups.count};
    buffer_append(identity, counts, sizeof counts);
    if (code->words.count)
        buffer_append(identity, code->words.items, 4 * code->words.count);
    for (size_t i = 0; i < code->fixups.count; i++) {
        const struct code_operand *target = &code->fixups.items[i].target;
        bool is_label = target->kind == CODE_LABEL;
        int64_t facts[] = {code->fixups.items[i].position, is_label,
                           is_label ? label_offset(code, target) : target->value};
        buffer_append(identity, facts, sizeof facts);
        if (!is_label)
            buffer_append(identity, target->symbol, strlen(target->symbol) + 1);
    }
    for (size_t i = 0; i < code->functions.count; i++) {
        const struct code_function *function = &code->functions.items[i];
        buffer_printf(identity, "%s %u %u %u;", function->name, function->start, function->end,
                      function->stack_bytes);
    }
}
