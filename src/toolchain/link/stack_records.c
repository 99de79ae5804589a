/* Reads what objects say about their use of the stack.
 *
 * A compiler's `.stack_sizes` has, for each function, a relocated address and the frame's size in
 * ULEB128. The macros of poplar/StackSizeDefs.hpp write `.stack_sizes.declared`, whose records are
 * a 32-bit kind, a 32-bit size and two strings: a function or section, and a callee. */
#include "src/toolchain/link/call_graph.h"

enum declared_kind { DECLARED_TOTAL = 1, DECLARED_OWN = 2, DECLARED_CALL = 3 };

static const char declared_section[] = ".stack_sizes.declared";

bool is_stack_record_section(const struct object_section *section) {
    return strcmp(section->name, ".stack_sizes") == 0 ||
           strcmp(section->name, declared_section) == 0;
}

/* A record describes the object's own copy of a function, whichever copy is linked. */
static const struct link_section *own_code(const struct linker *linker, uint32_t object,
                                           int32_t index) {
    if (index < 0)
        return NULL;
    const struct link_section *section =
        &linker->sections.items[linker->objects.items[object].first_section + (uint32_t)index];
    return section->section->flags & SECTION_CODE ? section : NULL;
}

const struct link_section *stack_record_place(const struct linker *linker, uint32_t object,
                                              const struct object_relocation *relocation,
                                              uint32_t *offset) {
    const struct object_symbol *symbol =
        &linker->objects.items[object].object->symbols.items[relocation->symbol];
    *offset = symbol->value + (uint32_t)relocation->addend;
    return own_code(linker, object, symbol->section);
}

static void set_frame(struct linker *linker, int32_t index, uint32_t bytes, bool covers_callees) {
    if (index == NO_FUNCTION)
        return;
    struct link_function *function = &linker->calls->functions.items[index];
    function->frame_covers_callees =
        covers_callees && (!function->has_record || function->frame_covers_callees);
    function->frame = (uint32_t)max_u64(function->frame, bytes);
    function->has_record = true;
}

static bool fail_damaged(struct linker *linker, const struct link_section *records, size_t offset) {
    return fail_input(linker->error, "%s: the stack record at %s+%zu is damaged",
                      linker->objects.items[records->object].object->name, records->section->name,
                      offset);
}

static bool read_uleb128(const struct buffer *bytes, size_t at, uint32_t *value) {
    uint64_t sum = 0;
    for (unsigned shift = 0; at < bytes->size && shift < 64; at++, shift += 7) {
        uint8_t byte = (uint8_t)bytes->data[at];
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            *value = (uint32_t)min_u64(sum, UINT32_MAX);
            return true;
        }
    }
    return false;
}

static bool read_compiled(struct linker *linker, const struct link_section *records) {
    for (size_t at = 0; at < records->section->relocations.count; at++) {
        const struct object_relocation *relocation = &records->section->relocations.items[at];
        size_t address_bytes = relocation->type == RELOCATION_64 ? 8 : 4;
        uint32_t offset, bytes;
        if (!read_uleb128(&records->section->contents, relocation->offset + address_bytes, &bytes))
            return fail_damaged(linker, records, relocation->offset);
        const struct link_section *code =
            stack_record_place(linker, records->object, relocation, &offset);
        set_frame(linker, call_graph_find(linker, code, offset), bytes, false);
    }
    return true;
}

struct declarations {
    struct linker *linker;
    uint32_t object;
    struct name_table symbols, sections; /* the object's own */
};

static bool index_names(struct declarations *names) {
    const struct object *object = names->linker->objects.items[names->object].object;
    bool ok = true;
    for (size_t at = 0; ok && at < object->symbols.count; at++)
        ok = object->symbols.items[at].section < 0 ||
             names_set(&names->symbols, span_of(object->symbols.items[at].name), (int32_t)at);
    for (size_t at = 0; ok && at < object->sections.count; at++)
        ok = names_set(&names->sections, span_of(object->sections.items[at].name), (int32_t)at);
    return ok || fail_memory(names->linker->error);
}

/* The functions [first, end) that a name stands for: one for a symbol, all those of a section. */
struct function_range {
    int32_t first, end;
};

static struct function_range functions_named(const struct declarations *names, const char *name) {
    const struct linker *linker = names->linker;
    const struct object *object = linker->objects.items[names->object].object;
    int32_t symbol = names_find(&names->symbols, span_of(name));
    const struct link_section *section =
        own_code(linker, names->object, names_find(&names->sections, span_of(name)));
    uint32_t first = 0, last = UINT32_MAX;
    struct definition global;
    if (symbol >= 0 && object->symbols.items[symbol].type != SYMBOL_SECTION) {
        section = own_code(linker, names->object, object->symbols.items[symbol].section);
        first = last = object->symbols.items[symbol].value;
    } else if (!section && link_find_name(linker, name, &global)) {
        section = link_section_of(linker, global);
        first = last = global.value;
    }
    int32_t found = call_graph_find(linker, section, first);
    if (found == NO_FUNCTION)
        return (struct function_range){0};
    return (struct function_range){found, call_graph_find(linker, section, last) + 1};
}

static bool declare(const struct declarations *names, uint32_t kind, uint32_t bytes,
                    const char *name, const char *callee) {
    struct function_range functions = functions_named(names, name);
    struct function_range callees = functions_named(names, callee);
    for (int32_t at = functions.first; at < functions.end; at++) {
        if (kind == DECLARED_TOTAL || kind == DECLARED_OWN)
            set_frame(names->linker, at, bytes, kind == DECLARED_TOTAL);
        for (int32_t to = callees.first; kind == DECLARED_CALL && to < callees.end; to++)
            if (!call_graph_add_call(names->linker, at, to, true))
                return false;
    }
    return true;
}

/* Null if the string has no end. */
static const char *take_string(const struct buffer *bytes, size_t *at) {
    if (*at >= bytes->size || !memchr(bytes->data + *at, '\0', bytes->size - *at))
        return NULL;
    const char *text = bytes->data + *at;
    *at += strlen(text) + 1;
    return text;
}

static bool read_declared(struct linker *linker, const struct link_section *records) {
    const struct buffer *bytes = &records->section->contents;
    struct declarations names = {.linker = linker, .object = records->object};
    bool ok = index_names(&names);
    for (size_t at = 0; ok && at < bytes->size;) {
        uint32_t kind_and_size[2];
        size_t start = at;
        at += sizeof kind_and_size;
        const char *name = take_string(bytes, &at);
        const char *callee = take_string(bytes, &at);
        if (!name || !callee) {
            ok = fail_damaged(linker, records, start);
            break;
        }
        memcpy(kind_and_size, bytes->data + start, sizeof kind_and_size);
        ok = declare(&names, kind_and_size[0], kind_and_size[1], name, callee);
    }
    names_free(&names.symbols);
    names_free(&names.sections);
    return ok;
}

bool stack_records_read(struct linker *linker, const struct link_section *records) {
    if (strcmp(records->section->name, declared_section) == 0)
        return read_declared(linker, records);
    return read_compiled(linker, records);
}
