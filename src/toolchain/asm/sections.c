/* Choosing a section, and adding bytes and padding to it. */
#include <stdlib.h>

#include "src/toolchain/asm/state.h"

enum { NOP_WORD = 0x19e00000, DATA_FLAGS = SECTION_ALLOC | SECTION_WRITE };

static const struct {
    const char *prefix;
    uint32_t flags;
} usual_sections[] = {{".text", SECTION_ALLOC | SECTION_CODE},
                      {".data", DATA_FLAGS},
                      {".bss", DATA_FLAGS | SECTION_ZERO},
                      {".rodata", SECTION_ALLOC},
                      {".note", 0},
                      {".comment", 0},
                      {".stack_sizes", 0}};

struct section_request {
    struct span name, group, unique;
    uint32_t flags;
    bool has_flags;
};

struct object_section *asm_section(struct assembler *as) {
    return &as->object->sections.items[as->section.current];
}

/* Adds the flags that go with the name; false if the name is not a usual one. */
static bool add_usual_flags(const char *name, uint32_t *flags) {
    for (size_t index = 0; index < COUNT_OF(usual_sections); index++) {
        size_t length = strlen(usual_sections[index].prefix);
        if (strncmp(name, usual_sections[index].prefix, length) == 0 &&
            (name[length] == '\0' || name[length] == '.')) {
            *flags |= usual_sections[index].flags;
            return true;
        }
    }
    return strncmp(name, ".debug", 6) == 0;
}

static bool create_section(struct assembler *as, struct section_request request, struct span key,
                           int32_t *index) {
    if (as->object->sections.count >= OBJECT_MAX_SECTIONS / 3)
        return asm_fail(as, asm_here(as), "more than the limit of %d sections",
                        OBJECT_MAX_SECTIONS / 3);
    const char *name = asm_copy(as, request.name);
    key.text = asm_copy(as, key);
    struct section_state *state = name && key.text ? ARRAY_PUSH(as->section_states) : NULL;
    if (!state)
        return fail_memory(as->error);
    state->symbol = ASM_NONE;
    state->flags_guessed = !add_usual_flags(name, &request.flags) && !request.has_flags;
    if (state->flags_guessed)
        request.flags = DATA_FLAGS;
    *index =
        object_add_section(as->object, name, request.flags, request.flags & SECTION_CODE ? 4 : 1);
    if (*index < 0 || !names_set(&as->section_names, key, *index))
        return fail_memory(as->error);
    if (request.group.length == 0)
        return true;
    char *group = strndup(request.group.text, request.group.length);
    as->object->sections.items[*index].group = group;
    return group || fail_memory(as->error);
}

static bool enter_section(struct assembler *as, struct section_request request) {
    if (as->bundle_start.statement)
        return asm_fail(as, asm_place(as, as->statement->text),
                        "the section cannot change inside a bundle");
    struct buffer key = {0};
    const struct span parts[] = {request.name, request.group, request.unique};
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        buffer_printf(&key, "%.*s\n", (int)parts[part].length,
                      parts[part].length ? parts[part].text : "");
    struct span key_text = {buffer_text(&key), key.size};
    int32_t index = names_find(&as->section_names, key_text);
    bool is_new = index < 0;
    bool ok = key.failed ? fail_memory(as->error)
                         : index >= 0 || create_section(as, request, key_text, &index);
    buffer_free(&key);
    if (ok)
        as->section = (struct section_choice){index, as->section.current};
    /* A compiler refers to the start of this section by the section's name. */
    if (ok && is_new && span_is(request.name, ".debug_abbrev") && !request.group.length)
        return asm_define_label(as, span_of(".debug_abbrev"));
    return ok;
}

bool asm_select_section(struct assembler *as, const char *name) {
    return enter_section(as, (struct section_request){.name = span_of(name)});
}

static struct span scan_unquoted_field(struct assembler *as) {
    struct span field = asm_scan_field(as);
    if (field.length >= 2 && field.text[0] == '"' && field.text[field.length - 1] == '"')
        return (struct span){field.text + 1, field.length - 2};
    return field;
}

static bool scan_flags(struct assembler *as, struct section_request *request) {
    struct span letters;
    asm_peek(as);
    struct place place = asm_here(as);
    if (!asm_scan_string(as, &letters))
        return false;
    request->has_flags = true;
    for (size_t at = 0; at < letters.length; at++) {
        switch (letters.text[at]) {
        case 'a': request->flags |= SECTION_ALLOC; break;
        case 'w': request->flags |= SECTION_WRITE; break;
        case 'x': request->flags |= SECTION_CODE; break;
        case 'R': request->flags |= SECTION_KEEP; break;
        default:
            if (!strchr("MSGoe?", letters.text[at]))
                return asm_fail(as, place, "unknown section flag '%c'", letters.text[at]);
        }
    }
    return true;
}

/* After the flags: a type, then an entry size, a linked section, `NAME, comdat` and `unique, N`. */
static void scan_attributes(struct assembler *as, struct section_request *request) {
    struct span previous = {0};
    while (asm_accept(as, ",")) {
        struct span field = scan_unquoted_field(as);
        if (span_is(field, "@nobits") || span_is(field, "%nobits"))
            request->flags |= SECTION_ZERO;
        else if (span_is(field, "comdat"))
            request->group = previous;
        else if (span_is(previous, "unique"))
            request->unique = field;
        previous = field;
    }
}

static bool section(struct assembler *as, int push) {
    if (push) {
        struct section_choice *saved = ARRAY_PUSH(as->section_stack);
        if (!saved)
            return fail_memory(as->error);
        *saved = as->section;
    }
    struct section_request request = {.name = scan_unquoted_field(as)};
    if (request.name.length == 0)
        return asm_fail(as, asm_here(as), "expected the name of a section");
    if (asm_accept(as, ",") && !scan_flags(as, &request))
        return false;
    scan_attributes(as, &request);
    return enter_section(as, request);
}

static bool usual_section(struct assembler *as, int index) {
    return asm_select_section(as, usual_sections[index].prefix);
}

static bool go_back(struct assembler *as, int pop) {
    if (as->bundle_start.statement ||
        (pop ? as->section_stack.count == 0 : as->section.previous < 0))
        return asm_fail(as, asm_place(as, as->statement->text),
                        "there is no section to go back to");
    as->section = pop ? as->section_stack.items[--as->section_stack.count]
                      : (struct section_choice){as->section.previous, as->section.current};
    return true;
}

static bool is_zero(const uint8_t *data, size_t size) {
    for (size_t at = 0; data && at < size; at++)
        if (data[at])
            return false;
    return true;
}

bool asm_emit(struct assembler *as, const void *data, size_t size) {
    struct object_section *current = asm_section(as);
    struct place place = asm_place(as, as->statement->text);
    if (as->bundle_start.statement)
        return asm_fail(as, place, "a bundle can hold only instructions");
    if (current->flags & SECTION_ZERO && !is_zero(data, size))
        return asm_fail(as, place, "the section %s can hold only zeros", current->name);
    as->output_bytes += size;
    if (current->size + size > OBJECT_MAX_SECTION_BYTES || as->output_bytes > ASM_MAX_OUTPUT_BYTES)
        return asm_fail(as, place, "more than the limit of %d MiB in a section, or %d MiB in all",
                        OBJECT_MAX_SECTION_BYTES >> 20, ASM_MAX_OUTPUT_BYTES >> 20);
    if (size && current->flags & SECTION_CODE && !asm_note_source(as, (uint32_t)size))
        return false;
    return section_append(current, data, size) || fail_memory(as->error);
}

/* Code is padded with nop, unless `fill` gives a byte. */
static bool pad(struct assembler *as, size_t size, const int64_t *fill) {
    struct object_section *current = asm_section(as);
    uint32_t start = current->size;
    uint8_t byte = fill ? (uint8_t)*fill : 0;
    if (current->flags & SECTION_ZERO)
        return asm_emit(as, NULL, size) && (!byte || asm_emit(as, &byte, 1));
    if (size == 0 || !asm_emit(as, NULL, size))
        return size == 0;
    memset(current->contents.data + start, byte, size);
    const uint32_t nop = NOP_WORD;
    if (!fill && current->flags & SECTION_CODE)
        for (uint64_t at = round_up(start, 4); at + 4 <= current->size; at += 4)
            memcpy(current->contents.data + at, &nop, sizeof nop);
    return true;
}

bool asm_emit_nop(struct assembler *as) { return pad(as, sizeof(uint32_t), NULL); }

static bool align_to(struct assembler *as, uint32_t alignment, const int64_t *fill, int64_t most) {
    if (alignment & (alignment - 1))
        return asm_fail(as, asm_place(as, as->statement->text),
                        "the alignment %u is not a power of two", alignment);
    struct object_section *current = asm_section(as);
    if (alignment > current->alignment)
        current->alignment = alignment;
    uint64_t size = alignment ? round_up(current->size, alignment) - current->size : 0;
    return size > (uint64_t)most || pad(as, size, fill);
}

bool asm_align(struct assembler *as, uint32_t alignment) {
    return align_to(as, alignment, NULL, INT64_MAX);
}

static bool align(struct assembler *as, int is_exponent) {
    int64_t amount, fill = 0, most = INT64_MAX;
    if (!asm_parse_number(as, 0, is_exponent ? 20 : ASM_MAX_ALIGNMENT, &amount))
        return false;
    bool has_fill = asm_accept(as, ",") && asm_peek(as) != ',';
    if ((has_fill && !asm_parse_number(as, INT8_MIN, UINT8_MAX, &fill)) ||
        (asm_accept(as, ",") && !asm_parse_number(as, 0, INT64_MAX, &most)))
        return false;
    return align_to(as, is_exponent ? 1U << amount : (uint32_t)amount, has_fill ? &fill : NULL,
                    most);
}

static bool origin(struct assembler *as, int unused) {
    (void)unused;
    asm_peek(as);
    struct place place = asm_here(as);
    struct expression expression;
    struct value value;
    int64_t fill = 0;
    if (!asm_parse_expression(as, &expression) || !asm_evaluate(as, expression, place, &value) ||
        (asm_accept(as, ",") && !asm_parse_number(as, INT8_MIN, UINT8_MAX, &fill)))
        return false;
    if (!asm_is_constant(value) && value.section != as->section.current)
        return asm_fail_not_constant(as, place, value);
    if (value.number < asm_section(as)->size || value.number > OBJECT_MAX_SECTION_BYTES)
        return asm_fail(as, place, ".org takes an offset in the section, and cannot move back");
    return pad(as, (size_t)value.number - asm_section(as)->size, &fill);
}

const struct directive asm_section_directives[] = {{".text", usual_section, 0},
                                                   {".data", usual_section, 1},
                                                   {".bss", usual_section, 2},
                                                   {".rodata", usual_section, 3},
                                                   {".section", section, false},
                                                   {".pushsection", section, true},
                                                   {".popsection", go_back, true},
                                                   {".previous", go_back, false},
                                                   {".align", align, false},
                                                   {".balign", align, false},
                                                   {".p2align", align, true},
                                                   {".org", origin, 0},
                                                   {0}};
