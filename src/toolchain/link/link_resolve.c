/* The linker's first stage: which objects and sections are needed, and what each name means. */
#include "src/support/suggest.h"
#include "src/toolchain/link/link_state.h"

struct link_section *link_section_of(const struct linker *linker, struct definition definition) {
    if (!definition.symbol || definition.symbol->section < 0)
        return NULL;
    uint32_t first = linker->objects.items[definition.object].first_section;
    return &linker->sections.items[first + (uint32_t)definition.symbol->section];
}

static bool find_global(const struct linker *linker, const char *name,
                        struct definition *definition) {
    int32_t index = names_find(&linker->global_names, span_of(name));
    if (index >= 0)
        *definition = linker->globals.items[index];
    return index >= 0;
}

bool link_find_definition(const struct linker *linker, uint32_t object, uint32_t symbol,
                          struct definition *definition) {
    const struct object_symbol *own = &linker->objects.items[object].object->symbols.items[symbol];
    if (own->binding == SYMBOL_LOCAL && own->section != OBJECT_UNDEFINED) {
        *definition = (struct definition){own, object, own->value};
        return true;
    }
    *definition = (struct definition){0};
    return find_global(linker, own->name, definition) || own->binding == SYMBOL_WEAK || !*own->name;
}

static bool define(struct linker *linker, const char *name, struct definition definition) {
    int32_t index = names_find(&linker->global_names, span_of(name));
    if (index < 0) {
        struct definition *added = ARRAY_PUSH(linker->globals);
        if (!added ||
            !names_set(&linker->global_names, span_of(name), (int32_t)linker->globals.count - 1))
            return fail_memory(linker->error);
        *added = definition;
        return true;
    }
    struct definition *earlier = &linker->globals.items[index];
    if (!definition.symbol || definition.symbol->binding == SYMBOL_WEAK)
        return true;
    const struct object *object = linker->objects.items[definition.object].object;
    if (object->library)
        return true;
    if (!earlier->symbol)
        return fail_input(linker->error, "%s: defines '%s', which the linker is given as a number",
                          object->name, name);
    if (earlier->symbol->binding != SYMBOL_WEAK)
        return fail_input(linker->error, "'%s' is defined twice: in %s and in %s", name,
                          linker->objects.items[earlier->object].object->name, object->name);
    *earlier = definition;
    return true;
}

static bool is_global_definition(const struct object_symbol *symbol) {
    return symbol->binding != SYMBOL_LOCAL && symbol->section != OBJECT_UNDEFINED;
}

static bool push(struct linker *linker, uint32_t item) {
    uint32_t *added = ARRAY_PUSH(linker->worklist);
    if (!added)
        return fail_memory(linker->error);
    *added = item;
    return true;
}

static bool include_object(struct linker *linker, uint32_t index) {
    struct link_object *included = &linker->objects.items[index];
    const struct object *object = included->object;
    included->included = true;
    for (size_t at = 0; at < object->sections.count; at++) {
        const char *group = object->sections.items[at].group;
        int32_t owner = group ? names_find(&linker->group_names, span_of(group)) : (int32_t)index;
        if (owner < 0 && !names_set(&linker->group_names, span_of(group), (int32_t)index))
            return fail_memory(linker->error);
        linker->sections.items[included->first_section + at].discarded =
            owner >= 0 && owner != (int32_t)index;
    }
    for (size_t at = 0; at < object->symbols.count; at++) {
        const struct object_symbol *symbol = &object->symbols.items[at];
        struct definition definition = {symbol, index, symbol->value};
        const struct link_section *section = link_section_of(linker, definition);
        if (is_global_definition(symbol) && !(section && section->discarded) &&
            !define(linker, symbol->name, definition))
            return false;
    }
    return push(linker, index);
}

static bool index_library(struct linker *linker, uint32_t index) {
    const struct object *object = linker->objects.items[index].object;
    for (size_t at = 0; at < object->symbols.count; at++) {
        struct span name = span_of(object->symbols.items[at].name);
        if (is_global_definition(&object->symbols.items[at]) &&
            names_find(&linker->library_names, name) < 0 &&
            !names_set(&linker->library_names, name, (int32_t)index))
            return fail_memory(linker->error);
    }
    return true;
}

static bool pull_from_library(struct linker *linker, const char *name) {
    if (!name || names_find(&linker->global_names, span_of(name)) >= 0)
        return true;
    int32_t index = names_find(&linker->library_names, span_of(name));
    return index < 0 || linker->objects.items[index].included ||
           include_object(linker, (uint32_t)index);
}

/* Code from Graphcore's compiler checks its stack against these. They give way to any other
 * definition. */
static bool provide_symbols(struct linker *linker) {
    const struct named_value provided[] = {
        {"__worker_stack_max_growth_plus_one", linker->options.worker_stack_bytes + 1},
        {"__supervisor_stack_max_growth_plus_one", linker->options.supervisor_stack_bytes + 1},
        {"__supervisor_base", 0}};
    size_t before = 0;
    for (size_t at = 0; at < COUNT_OF(provided); at++) {
        before = linker->globals.count;
        if (!define(linker, provided[at].name,
                    (struct definition){.value = (uint32_t)provided[at].value}))
            return false;
    }
    linker->supervisor_base =
        linker->globals.count > before ? &linker->globals.items[before] : NULL;
    return true;
}

static bool include_objects(struct linker *linker) {
    const struct link_options *options = &linker->options;
    bool ok = true;
    for (size_t at = 0; ok && at < options->symbol_count; at++)
        ok = define(linker, options->symbols[at].name,
                    (struct definition){.value = (uint32_t)options->symbols[at].value});
    for (uint32_t at = 0; ok && at < linker->objects.count; at++)
        ok = linker->objects.items[at].object->library ? index_library(linker, at)
                                                       : include_object(linker, at);
    ok = ok && pull_from_library(linker, options->entry);
    for (size_t at = 0; ok && at < options->root_count; at++)
        ok = pull_from_library(linker, options->roots[at]);
    for (size_t next = 0; ok && next < linker->worklist.count; next++) {
        const struct object *object = linker->objects.items[linker->worklist.items[next]].object;
        for (size_t at = 0; ok && at < object->symbols.count; at++) {
            const struct object_symbol *symbol = &object->symbols.items[at];
            if (symbol->section == OBJECT_UNDEFINED && symbol->binding == SYMBOL_GLOBAL)
                ok = pull_from_library(linker, symbol->name);
        }
    }
    linker->worklist.count = 0;
    return ok && provide_symbols(linker);
}

static bool mark(struct linker *linker, struct link_section *section) {
    if (!section || section->live || section->discarded ||
        !(section->section->flags & SECTION_ALLOC))
        return true;
    section->live = true;
    return push(linker, (uint32_t)(section - linker->sections.items));
}

static bool find_root(const struct linker *linker, const char *name, struct definition *root) {
    if (find_global(linker, name, root))
        return true;
    for (uint32_t index = 0; index < linker->objects.count; index++) {
        const struct link_object *each = &linker->objects.items[index];
        int32_t symbol = each->included ? object_find_symbol(each->object, name) : -1;
        if (symbol >= 0 && each->object->symbols.items[symbol].binding == SYMBOL_LOCAL &&
            link_find_definition(linker, index, (uint32_t)symbol, root))
            return true;
    }
    return false;
}

/* Says what the user may have meant by a name that nothing defines. */
static void append_hint(const struct linker *linker, const char *name, struct buffer *text) {
    enum { MAX_CANDIDATES = 20000 };
    struct suggestion suggestion = {.word = name};
    size_t offered = 0;
    for (size_t index = 0; index < linker->objects.count; index++) {
        const struct object *object = linker->objects.items[index].object;
        for (size_t at = 0; at < object->symbols.count; at++) {
            const struct object_symbol *symbol = &object->symbols.items[at];
            if (symbol->section == OBJECT_UNDEFINED || !*symbol->name)
                continue;
            if (strcmp(symbol->name, name) == 0) {
                buffer_printf(text, "; %s defines it, but without .globl", object->name);
                return;
            }
            if (offered++ < MAX_CANDIDATES)
                suggestion_offer(&suggestion, symbol->name);
        }
    }
    buffer_puts(text, suggestion_hint(&suggestion));
}

static bool fail_with_hint(struct linker *linker, struct buffer *text, const char *name) {
    append_hint(linker, name, text);
    error_set(linker->error, IPUSIM_INVALID_INPUT, "%s", buffer_text(text));
    buffer_free(text);
    return false;
}

static bool mark_entry(struct linker *linker) {
    const char *name = linker->options.entry;
    if (!find_root(linker, name, &linker->entry)) {
        struct buffer text = {0};
        if (linker->objects.count)
            buffer_printf(&text, "%s: ", linker->objects.items[0].object->name);
        buffer_printf(&text, "the entry symbol '%s' is not defined", name);
        return fail_with_hint(linker, &text, name);
    }
    struct link_section *section = link_section_of(linker, linker->entry);
    if (section &&
        (section->discarded || ~section->section->flags & (SECTION_CODE | SECTION_ALLOC)))
        return fail_input(linker->error, "%s: the entry symbol '%s' is in %s, which is not code",
                          linker->objects.items[section->object].object->name, name,
                          section->section->name);
    return mark(linker, section);
}

enum { ROOT_WANTED, ROOT_FOUND };

static bool mark_local_roots(struct linker *linker, uint32_t index, struct name_table *roots) {
    const struct object *object = linker->objects.items[index].object;
    for (uint32_t at = 0; at < object->symbols.count; at++) {
        struct span name = span_of(object->symbols.items[at].name);
        struct definition root;
        if (object->symbols.items[at].binding != SYMBOL_LOCAL ||
            names_find(roots, name) != ROOT_WANTED ||
            !link_find_definition(linker, index, at, &root))
            continue;
        if (!names_set(roots, name, ROOT_FOUND))
            return fail_memory(linker->error);
        if (!mark(linker, link_section_of(linker, root)))
            return false;
    }
    return true;
}

/* Finds what find_root would for each name, in one pass over the local symbols. */
static bool mark_named_roots(struct linker *linker) {
    struct name_table locals = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < linker->options.root_count; at++) {
        const char *name = linker->options.roots[at];
        struct definition root;
        if (find_global(linker, name, &root))
            ok = mark(linker, link_section_of(linker, root));
        else
            ok = names_set(&locals, span_of(name), ROOT_WANTED) || fail_memory(linker->error);
    }
    for (uint32_t index = 0; ok && locals.count && index < linker->objects.count; index++)
        ok = !linker->objects.items[index].included || mark_local_roots(linker, index, &locals);
    names_free(&locals);
    return ok;
}

static bool mark_roots(struct linker *linker) {
    const struct link_options *options = &linker->options;
    bool ok = (!options->entry || mark_entry(linker)) && mark_named_roots(linker);
    for (size_t at = 0; ok && at < linker->sections.count; at++) {
        struct link_section *section = &linker->sections.items[at];
        if (linker->objects.items[section->object].included &&
            (options->keep_all || section->section->flags & SECTION_KEEP))
            ok = mark(linker, section);
    }
    return ok;
}

void link_name_place(const struct linker *linker, const struct link_section *section,
                     uint32_t offset, struct buffer *text) {
    const struct object *object = linker->objects.items[section->object].object;
    const struct object_line *line = NULL;
    for (size_t at = 0; at < section->section->lines.count; at++)
        if (section->section->lines.items[at].offset <= offset)
            line = &section->section->lines.items[at];
    if (line && line->line)
        buffer_printf(text, "%s:%u", object->files.items[line->file], line->line);
    else
        buffer_printf(text, "%s (%s+%u)", object->name, section->section->name, offset);
}

static bool follow(struct linker *linker, const struct link_section *section,
                   const struct object_relocation *relocation) {
    const struct object *object = linker->objects.items[section->object].object;
    const char *name = object->symbols.items[relocation->symbol].name;
    struct definition definition;
    bool defined = link_find_definition(linker, section->object, relocation->symbol, &definition);
    struct link_section *target = link_section_of(linker, definition);
    if (defined && !mark(linker, target))
        return false;
    if (defined && (!target || target->live))
        return true;
    struct buffer text = {0};
    link_name_place(linker, section, relocation->offset, &text);
    if (!defined) {
        buffer_printf(&text, ": undefined symbol '%s'", name);
        return fail_with_hint(linker, &text, name);
    }
    error_set(linker->error, IPUSIM_INVALID_INPUT, "%s: refers to the section %s, which %s",
              buffer_text(&text), target->section->name,
              target->discarded ? "another object's group replaces" : "lacks the flag \"a\"");
    buffer_free(&text);
    return false;
}

bool link_resolve(struct linker *linker) {
    if (!include_objects(linker) || !mark_roots(linker))
        return false;
    for (size_t next = 0; next < linker->worklist.count; next++) {
        const struct link_section *section = &linker->sections.items[linker->worklist.items[next]];
        for (size_t at = 0; at < section->section->relocations.count; at++)
            if (!follow(linker, section, &section->section->relocations.items[at]))
                return false;
    }
    return true;
}
