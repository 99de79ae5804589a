/* The linker's second stage: the sections that an image's entry and roots lead to. */
#include <stdlib.h>

#include "src/support/suggest.h"
#include "src/toolchain/library/runtime_library.h"
#include "src/toolchain/link/link_state.h"

static bool mark(struct linker *linker, struct link_section *section) {
    if (!section || section->live || section->discarded ||
        !(section->section->flags & SECTION_ALLOC))
        return true;
    section->live = link_push(linker, &linker->live, (size_t)(section - linker->sections.items));
    return section->live;
}

static bool mark_all(struct linker *linker, const index_list *sections) {
    for (size_t at = 0; at < sections->count; at++)
        if (!mark(linker, &linker->sections.items[sections->items[at]]))
            return false;
    return true;
}

/* A table is linked whole, once something refers to either end of it. */
static bool mark_definition(struct linker *linker, struct definition definition) {
    if (!definition.table)
        return mark(linker, link_section_of(linker, definition));
    linker->has_table[definition.table] = true;
    return mark_all(linker, &linker->tables[definition.table]);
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
    if (!link_find_name(linker, name, &linker->entry)) {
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

static bool mark_roots(struct linker *linker) {
    const struct link_options *options = &linker->options;
    bool ok = !options->entry || mark_entry(linker);
    for (size_t at = 0; ok && at < options->root_count; at++) {
        struct definition root;
        ok = !link_find_name(linker, options->roots[at], &root) || mark_definition(linker, root);
    }
    return ok && mark_all(linker, &linker->kept);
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
    if (defined && !mark_definition(linker, definition))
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

/* Marks all that the live sections lead to, starting with the one at index `first`. */
static bool follow_from(struct linker *linker, size_t first) {
    for (size_t next = first; next < linker->live.count; next++) {
        const struct link_section *section = link_live_section(linker, next);
        for (size_t at = 0; at < section->section->relocations.count; at++)
            if (!follow(linker, section, &section->section->relocations.items[at]))
                return false;
    }
    return true;
}

static bool is_object_used(const struct linker *linker, uint32_t object) {
    for (size_t at = 0; at < linker->live.count; at++)
        if (link_live_section(linker, at)->object == object)
            return true;
    return false;
}

/* A program that refers to a table of constructors calls them itself. */
static bool needs_constructors(const struct linker *linker, enum link_table table) {
    const index_list *parts = &linker->tables[table];
    for (size_t at = 0; !linker->has_table[table] && at < parts->count; at++)
        if (!linker->options.omit_unused_objects ||
            is_object_used(linker, linker->sections.items[parts->items[at]].object))
            return true;
    return false;
}

static bool mark_constructors(struct linker *linker) {
    struct definition routine;
    size_t first = linker->live.count;
    if (linker->has_table[TABLE_INIT] ||
        !(needs_constructors(linker, TABLE_PREINIT) || needs_constructors(linker, TABLE_INIT)) ||
        !link_find_name(linker, RUNTIME_CONSTRUCTORS, &routine))
        return true;
    return mark_definition(linker, routine) && follow_from(linker, first);
}

static int by_index(const void *a, const void *b) {
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

bool link_mark(struct linker *linker) {
    for (size_t at = 0; at < linker->live.count; at++)
        link_live_section(linker, at)->live = false;
    linker->live.count = 0;
    memset(linker->has_table, 0, sizeof linker->has_table);
    if (!mark_roots(linker) || !follow_from(linker, 0) || !mark_constructors(linker))
        return false;
    if (linker->live.count)
        qsort(linker->live.items, linker->live.count, sizeof *linker->live.items, by_index);
    return true;
}
