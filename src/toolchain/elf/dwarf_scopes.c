#include "src/toolchain/elf/dwarf_scopes.h"

#include <dwarf.h>
#include <setjmp.h>
#include <string.h>

#include "sim/memory.h"

static bool write_file(const struct image *image, struct buffer *file) {
    struct object *object = object_create("", ISA_IPU2);
    bool ok = object;
    for (size_t at = 0; ok && at < image->debug->list.count; at++) {
        const struct debug_section *from = &image->debug->list.items[at];
        ok = object_add_section(object, from->name, 0, 1) >= 0 &&
             section_append(&object->sections.items[at], from->contents.data, from->contents.size);
    }
    for (size_t at = 0; ok && at < image->debug_patches.count; at++) {
        struct debug_patch patch = image->debug_patches.items[at];
        memcpy(object->sections.items[patch.section].contents.data + patch.offset, &patch.address,
               sizeof patch.address);
    }
    struct error error = {0};
    ok = ok && object_to_elf(object, file, &error);
    error_clear(&error);
    object_free(object);
    return ok;
}

void dwarf_reader_open(struct dwarf_reader *reader, const struct image *image) {
    *reader = (struct dwarf_reader){0};
    if (!image->debug || !write_file(image, &reader->file))
        return;
    elf_version(EV_CURRENT);
    reader->elf = elf_memory(reader->file.data, reader->file.size);
    reader->dwarf = reader->elf ? dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL) : NULL;
}

void dwarf_reader_close(struct dwarf_reader *reader) {
    dwarf_end(reader->dwarf);
    elf_end(reader->elf);
    buffer_free(&reader->file);
    *reader = (struct dwarf_reader){0};
}

/* libdw gives its handler no argument. */
static _Thread_local jmp_buf *escape;

__attribute__((noreturn)) static void abandon(void) { longjmp(*escape, 1); }

bool dwarf_guarded(Dwarf *dwarf, void (*work)(void *user), void *user) {
    jmp_buf here;
    Dwarf_OOM former = dwarf ? dwarf_new_oom_handler(dwarf, abandon) : NULL;
    volatile bool is_done = false;
    escape = &here;
    if (setjmp(here) == 0) {
        work(user);
        is_done = true;
    }
    escape = NULL;
    if (dwarf)
        dwarf_new_oom_handler(dwarf, former);
    return is_done;
}

static bool is_function(Dwarf_Die *entry) {
    return dwarf_tag(entry) == DW_TAG_subprogram || dwarf_tag(entry) == DW_TAG_inlined_subroutine;
}

static bool holds_code(Dwarf_Die *entry) {
    return is_function(entry) || dwarf_tag(entry) == DW_TAG_lexical_block;
}

/* Gives whether a child of the entry has the address. */
static bool descend(Dwarf_Die *parent, uint32_t address, unsigned depth,
                    struct dwarf_scopes *scopes) {
    Dwarf_Die child;
    if (depth == DWARF_MAX_SCOPES || dwarf_child(parent, &child) != 0)
        return false;
    do {
        if (holds_code(&child) && dwarf_haspc(&child, address) == 1) {
            scopes->items[scopes->count++] = child;
            descend(&child, address, depth + 1, scopes);
            return true;
        }
        if (dwarf_tag(&child) == DW_TAG_namespace && descend(&child, address, depth + 1, scopes))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

void dwarf_scopes_at(const struct dwarf_reader *reader, uint32_t address,
                     struct dwarf_scopes *scopes) {
    Dwarf_Die *top = &scopes->items[0];
    scopes->count = 1;
    for (Dwarf_CU *unit = NULL;
         reader->dwarf && !dwarf_get_units(reader->dwarf, unit, &unit, NULL, NULL, top, NULL);)
        if (dwarf_haspc(top, address) == 1 && descend(top, address, 1, scopes))
            return;
    scopes->count = 0;
}

unsigned dwarf_innermost_function(struct dwarf_scopes *scopes, unsigned count) {
    while (count > 1)
        if (is_function(&scopes->items[--count]))
            return count;
    return 0;
}

static void visit_children(Dwarf_Die *parent, unsigned depth, dwarf_function_visitor *visit,
                           void *user) {
    Dwarf_Die child;
    if (depth == DWARF_MAX_SCOPES || dwarf_child(parent, &child) != 0)
        return;
    do {
        Dwarf_Addr base, start, end;
        if (is_function(&child) && dwarf_ranges(&child, 0, &base, &start, &end) > 0 &&
            sim_is_executable((uint32_t)start))
            visit(user, &child, (uint32_t)start);
        if (holds_code(&child) || dwarf_tag(&child) == DW_TAG_namespace)
            visit_children(&child, depth + 1, visit, user);
    } while (dwarf_siblingof(&child, &child) == 0);
}

void dwarf_visit_functions(const struct dwarf_reader *reader, dwarf_function_visitor *visit,
                           void *user) {
    Dwarf_Die top;
    for (Dwarf_CU *unit = NULL;
         reader->dwarf && !dwarf_get_units(reader->dwarf, unit, &unit, NULL, NULL, &top, NULL);)
        visit_children(&top, 0, visit, user);
}

uint64_t dwarf_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise) {
    Dwarf_Attribute found;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &value) ? otherwise
                                                                                   : value;
}

bool dwarf_call_site(Dwarf_Die *inlined, const char **file, uint32_t *line) {
    Dwarf_Die top;
    Dwarf_Files *files;
    size_t count;
    if (dwarf_tag(inlined) != DW_TAG_inlined_subroutine ||
        !dwarf_diecu(inlined, &top, NULL, NULL) || dwarf_getsrcfiles(&top, &files, &count) != 0)
        return false;
    *file = dwarf_filesrc(files, dwarf_number(inlined, DW_AT_call_file, count), NULL, NULL);
    *line = (uint32_t)dwarf_number(inlined, DW_AT_call_line, 0);
    if (*file && strncmp(*file, "./", 2) == 0)
        *file += 2;
    return *file && *line;
}
