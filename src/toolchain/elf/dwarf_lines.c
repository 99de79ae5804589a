/* libdw cannot relocate Colossus objects. So we give each code section an address, relocate a copy
 * of the line table, and hand it that as an ELF file of its own. */
#include "src/toolchain/elf/dwarf_lines.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/toolchain/elf/dwarf_scopes.h"

struct line_reader {
    struct object *object;
    Dwarf *dwarf;
    uint64_t *starts; /* rising; a gap follows each section, so that its end is no other's start */
    bool out_of_memory;
};

static bool is_line_data(const struct object_section *section) {
    return (!strcmp(section->name, ".debug_line") || !strcmp(section->name, ".debug_line_str") ||
            !strcmp(section->name, ".debug_str")) &&
           section->contents.size && section->size <= DWARF_MAX_LINE_BYTES;
}

static void relocate(const struct line_reader *reader, const struct object_section *section,
                     char *copy) {
    const struct object *object = reader->object;
    for (size_t i = 0; i < section->relocations.count; i++) {
        const struct object_relocation *relocation = &section->relocations.items[i];
        const struct object_symbol *symbol = &object->symbols.items[relocation->symbol];
        if (relocation->type != RELOCATION_32 || symbol->section < 0)
            continue;
        uint32_t value = symbol->value + (uint32_t)relocation->addend;
        if (object->sections.items[symbol->section].flags & SECTION_ALLOC)
            value += (uint32_t)reader->starts[symbol->section];
        memcpy(copy + relocation->offset, &value, sizeof value);
    }
}

static bool write_line_file(const struct line_reader *reader, struct buffer *file) {
    struct object *copy = object_create("", ISA_IPU2);
    bool ok = copy;
    for (size_t i = 0; ok && i < reader->object->sections.count; i++) {
        const struct object_section *section = &reader->object->sections.items[i];
        if (!is_line_data(section))
            continue;
        int32_t added = object_add_section(copy, section->name, 0, 1);
        ok = added >= 0 &&
             section_append(&copy->sections.items[added], section->contents.data, section->size);
        if (ok)
            relocate(reader, section, copy->sections.items[added].contents.data);
    }
    struct error error = {0};
    ok = ok && object_to_elf(copy, file, &error);
    error_clear(&error);
    object_free(copy);
    return ok;
}

static size_t section_at(const struct line_reader *reader, uint64_t address) {
    size_t low = 0, high = reader->object->sections.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(reader->starts[middle] <= address ? &low : &high) = middle;
    }
    return low;
}

/* `files` maps the unit's file numbers to the object's, plus one. */
static void add_line(struct line_reader *reader, Dwarf_Line *row, int32_t *files) {
    Dwarf_Addr address;
    Dwarf_Files *table;
    size_t file;
    int number;
    bool ends;
    const char *path = dwarf_linesrc(row, NULL, NULL);
    if (!path || dwarf_lineaddr(row, &address) || dwarf_lineno(row, &number) ||
        dwarf_lineendsequence(row, &ends) || dwarf_line_file(row, &table, &file) ||
        file >= DWARF_MAX_FILES || (!files[file] && reader->object->files.count >= DWARF_MAX_FILES))
        return;
    size_t index = section_at(reader, address);
    struct object_section *section = &reader->object->sections.items[index];
    uint64_t offset = address - reader->starts[index];
    size_t count = section->lines.count;
    if (!(section->flags & SECTION_CODE) || offset >= section->size ||
        (count && offset < section->lines.items[count - 1].offset))
        return;
    if (!files[file])
        files[file] = object_add_file(reader->object, path) + 1;
    struct object_line line = {(uint32_t)offset, (uint32_t)files[file] - 1,
                               ends ? 0 : (uint32_t)number};
    if (!files[file] || !section_add_line(section, line))
        reader->out_of_memory = true;
}

static void read_units(void *user) {
    struct line_reader *reader = user;
    Dwarf *dwarf = reader->dwarf;
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *rows;
    size_t count;
    Dwarf_Off next;
    for (Dwarf_Off at = 0; !dwarf_next_lines(dwarf, at, &next, &unit, NULL, NULL, &rows, &count);
         at = next) {
        int32_t files[DWARF_MAX_FILES] = {0};
        for (size_t i = 0; i < count && !reader->out_of_memory; i++)
            add_line(reader, dwarf_onesrcline(rows, i), files);
    }
}

bool object_read_dwarf_lines(struct object *object) {
    size_t count = object->sections.count, tables = 0;
    for (size_t i = 0; i < count; i++)
        tables += !strcmp(object->sections.items[i].name, ".debug_line");
    if (tables != 1 || object->files.count)
        return true;
    struct line_reader reader = {.object = object, .starts = calloc(count + 1, sizeof(uint64_t))};
    if (!reader.starts)
        return false;
    for (size_t i = 0; i < count; i++)
        reader.starts[i + 1] = reader.starts[i] + object->sections.items[i].size + 4;
    struct buffer file = {0};
    reader.out_of_memory = !write_line_file(&reader, &file);
    errno = 0;
    Elf *elf = reader.out_of_memory ? NULL : elf_memory(file.data, file.size);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    reader.dwarf = dwarf;
    if (dwarf && !dwarf_guarded(dwarf, read_units, &reader))
        reader.out_of_memory = true;
    reader.out_of_memory |= errno == ENOMEM && !object->files.count;
    dwarf_end(dwarf);
    elf_end(elf);
    buffer_free(&file);
    free(reader.starts);
    return !reader.out_of_memory;
}
