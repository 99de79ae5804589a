/* Writes an object as a relocatable ELF32 file.
 *
 * The sections are: null, COMDAT groups, the object's own, their relocations, lines, macros,
 * symbols and one table of all names. */
#include <stdlib.h>

#include "src/support/names.h"
#include "src/toolchain/elf/elf_format.h"

struct group {
    const char *name;
    uint32_t signature;
    struct buffer members;
};

struct writer {
    const struct object *object;
    struct buffer *file;
    struct buffer headers, names, symbols;
    ARRAY(struct group) groups;
    struct name_table group_names;
    uint32_t *symbol_indices;
    uint32_t first_section, first_global, symbol_table;
    bool has_macros;
};

static void append_word(struct buffer *buffer, uint32_t word) {
    buffer_append(buffer, &word, sizeof word);
}

static uint32_t add_name(struct writer *writer, const char *prefix, const char *name) {
    uint32_t offset = (uint32_t)writer->names.size;
    buffer_puts(&writer->names, prefix);
    buffer_append(&writer->names, name, strlen(name) + 1);
    return offset;
}

static void add_section(struct writer *writer, Elf32_Shdr header, const struct buffer *contents) {
    struct buffer *file = writer->file;
    buffer_extend(file, round_up(file->size, 8) - file->size);
    header.sh_offset = (uint32_t)file->size;
    if (header.sh_type != SHT_NOBITS) {
        header.sh_size = (uint32_t)contents->size;
        buffer_append(file, buffer_text(contents), contents->size);
    }
    file->failed |= contents->failed;
    buffer_append(&writer->headers, &header, sizeof header);
}

static bool collect_groups(struct writer *writer) {
    const struct object *object = writer->object;
    for (size_t at = 0; at < object->sections.count; at++) {
        const char *name = object->sections.items[at].group;
        if (!name || names_find(&writer->group_names, span_of(name)) >= 0)
            continue;
        struct group *group = ARRAY_PUSH(writer->groups);
        if (!group ||
            !names_set(&writer->group_names, span_of(name), (int32_t)writer->groups.count - 1))
            return false;
        group->name = name;
        append_word(&group->members, GRP_COMDAT);
    }
    writer->first_section = 1 + (uint32_t)writer->groups.count;
    uint32_t next = writer->first_section + (uint32_t)object->sections.count;
    for (uint32_t at = 0; at < object->sections.count; at++) {
        const struct object_section *section = &object->sections.items[at];
        if (section->group) {
            int32_t group = names_find(&writer->group_names, span_of(section->group));
            append_word(&writer->groups.items[group].members, writer->first_section + at);
            if (section->relocations.count)
                append_word(&writer->groups.items[group].members, next);
        }
        next += section->relocations.count > 0;
        writer->has_macros |= section->expansions.count > 0;
    }
    writer->symbol_table = next + 1 + writer->has_macros;
    return true;
}

static uint32_t add_symbol(struct writer *writer, const struct object_symbol *symbol) {
    static const uint8_t bindings[] = {STB_LOCAL, STB_GLOBAL, STB_WEAK};
    static const uint8_t types[] = {STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION};
    Elf32_Sym entry = {.st_name = *symbol->name ? add_name(writer, "", symbol->name) : 0,
                       .st_value = symbol->value,
                       .st_size = symbol->size,
                       .st_info = ELF32_ST_INFO(bindings[symbol->binding], types[symbol->type]),
                       .st_shndx = symbol->section == OBJECT_ABSOLUTE ? SHN_ABS : SHN_UNDEF};
    if (symbol->section >= 0)
        entry.st_shndx = (uint16_t)(writer->first_section + (uint32_t)symbol->section);
    buffer_append(&writer->symbols, &entry, sizeof entry);
    return (uint32_t)(writer->symbols.size / sizeof entry) - 1;
}

/* Local symbols come first. Each group is named by a local symbol of its own. */
static void collect_symbols(struct writer *writer) {
    const struct object *object = writer->object;
    buffer_extend(&writer->symbols, sizeof(Elf32_Sym));
    for (size_t at = 0; at < writer->groups.count; at++) {
        Elf32_Sym entry = {.st_name = add_name(writer, "", writer->groups.items[at].name),
                           .st_shndx = (uint16_t)(1 + at)};
        writer->groups.items[at].signature = (uint32_t)(writer->symbols.size / sizeof entry);
        buffer_append(&writer->symbols, &entry, sizeof entry);
    }
    for (int local = 1; local >= 0; local--) {
        writer->first_global = (uint32_t)(writer->symbols.size / sizeof(Elf32_Sym));
        for (size_t at = 0; at < object->symbols.count; at++)
            if ((object->symbols.items[at].binding == SYMBOL_LOCAL) == local)
                writer->symbol_indices[at] = add_symbol(writer, &object->symbols.items[at]);
    }
}

static void write_groups(struct writer *writer) {
    for (size_t at = 0; at < writer->groups.count; at++) {
        Elf32_Shdr header = {.sh_name = add_name(writer, "", ".group"),
                             .sh_type = SHT_GROUP,
                             .sh_link = writer->symbol_table,
                             .sh_info = writer->groups.items[at].signature,
                             .sh_addralign = 4,
                             .sh_entsize = 4};
        add_section(writer, header, &writer->groups.items[at].members);
    }
}

static void write_section(struct writer *writer, const struct object_section *section) {
    uint32_t flags = section->flags;
    Elf32_Shdr header = {.sh_name = add_name(writer, "", section->name),
                         .sh_type = flags & SECTION_ZERO ? SHT_NOBITS : SHT_PROGBITS,
                         .sh_flags = (flags & SECTION_ALLOC ? SHF_ALLOC : 0) |
                                     (flags & SECTION_WRITE ? SHF_WRITE : 0) |
                                     (flags & SECTION_CODE ? SHF_EXECINSTR : 0) |
                                     (flags & SECTION_KEEP ? ELF_FLAG_KEEP : 0) |
                                     (section->group ? SHF_GROUP : 0),
                         .sh_size = section->size,
                         .sh_addralign = section->alignment};
    add_section(writer, header, &section->contents);
}

static void write_relocations(struct writer *writer, uint32_t index) {
    const struct object_section *section = &writer->object->sections.items[index];
    struct buffer entries = {0};
    for (size_t at = 0; at < section->relocations.count; at++) {
        struct object_relocation each = section->relocations.items[at];
        Elf32_Rela entry = {
            each.offset, ELF32_R_INFO(writer->symbol_indices[each.symbol], each.type), each.addend};
        buffer_append(&entries, &entry, sizeof entry);
    }
    Elf32_Shdr header = {.sh_name = add_name(writer, ".rela", section->name),
                         .sh_type = SHT_RELA,
                         .sh_flags = SHF_INFO_LINK | (section->group ? SHF_GROUP : 0),
                         .sh_link = writer->symbol_table,
                         .sh_info = writer->first_section + index,
                         .sh_addralign = 4,
                         .sh_entsize = sizeof(Elf32_Rela)};
    add_section(writer, header, &entries);
    buffer_free(&entries);
}

static void write_lines(struct writer *writer) {
    const struct object *object = writer->object;
    struct buffer table = {0};
    struct elf_lines_header start = {ELF_LINES_VERSION, (uint32_t)object->files.count};
    buffer_append(&table, &start, sizeof start);
    for (size_t at = 0; at < object->files.count; at++)
        buffer_append(&table, object->files.items[at], strlen(object->files.items[at]) + 1);
    for (uint32_t index = 0; index < object->sections.count; index++) {
        const struct object_section *section = &object->sections.items[index];
        for (size_t at = 0; at < section->lines.count; at++) {
            struct elf_line line = {writer->first_section + index, section->lines.items[at]};
            buffer_append(&table, &line, sizeof line);
        }
    }
    Elf32_Shdr header = {.sh_name = add_name(writer, "", ELF_LINES_SECTION),
                         .sh_type = SHT_PROGBITS,
                         .sh_flags = SHF_EXCLUDE,
                         .sh_addralign = 1};
    add_section(writer, header, &table);
    buffer_free(&table);
}

static void write_macros(struct writer *writer) {
    struct buffer table = {0};
    for (uint32_t index = 0; index < writer->object->sections.count; index++) {
        const struct object_section *section = &writer->object->sections.items[index];
        for (size_t at = 0; at < section->expansions.count; at++) {
            struct elf_expansion entry = {writer->first_section + index,
                                          section->expansions.items[at]};
            buffer_append(&table, &entry, sizeof entry);
        }
    }
    Elf32_Shdr header = {.sh_name = add_name(writer, "", ELF_MACROS_SECTION),
                         .sh_type = SHT_PROGBITS,
                         .sh_flags = SHF_EXCLUDE,
                         .sh_addralign = 1};
    add_section(writer, header, &table);
    buffer_free(&table);
}

static void write_tables(struct writer *writer) {
    Elf32_Shdr symbols = {.sh_name = add_name(writer, "", ".symtab"),
                          .sh_type = SHT_SYMTAB,
                          .sh_link = writer->symbol_table + 1,
                          .sh_info = writer->first_global,
                          .sh_addralign = 4,
                          .sh_entsize = sizeof(Elf32_Sym)};
    add_section(writer, symbols, &writer->symbols);
    Elf32_Shdr names = {
        .sh_name = add_name(writer, "", ".strtab"), .sh_type = SHT_STRTAB, .sh_addralign = 1};
    add_section(writer, names, &writer->names);
}

static void write_headers(struct writer *writer) {
    struct buffer *file = writer->file;
    buffer_extend(file, round_up(file->size, 4) - file->size);
    Elf32_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
                                     EV_CURRENT, ELF_OS_ABI_IPU},
                         .e_type = ET_REL,
                         .e_machine = ELF_MACHINE_IPU,
                         .e_version = EV_CURRENT,
                         .e_shoff = (uint32_t)file->size,
                         .e_flags = writer->object->arch == ISA_IPU21 ? 0x21 : writer->object->arch,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof(Elf32_Shdr),
                         .e_shnum = (uint16_t)(writer->symbol_table + 2),
                         .e_shstrndx = (uint16_t)(writer->symbol_table + 1)};
    buffer_append(file, buffer_text(&writer->headers), writer->headers.size);
    file->failed |= writer->headers.failed;
    if (!file->failed)
        memcpy(file->data, &header, sizeof header);
}

static bool write_object(struct writer *writer, struct error *error) {
    const struct object *object = writer->object;
    if (!writer->symbol_indices || !collect_groups(writer))
        return fail_memory(error);
    if (writer->symbol_table + 2 >= SHN_LORESERVE)
        return fail_input(error, "%s: has too many sections for an ELF file", object->name);
    buffer_extend(writer->file, sizeof(Elf32_Ehdr));
    buffer_extend(&writer->headers, sizeof(Elf32_Shdr));
    buffer_extend(&writer->names, 1);
    collect_symbols(writer);
    write_groups(writer);
    for (size_t at = 0; at < object->sections.count; at++)
        write_section(writer, &object->sections.items[at]);
    for (uint32_t at = 0; at < object->sections.count; at++)
        if (object->sections.items[at].relocations.count)
            write_relocations(writer, at);
    write_lines(writer);
    if (writer->has_macros)
        write_macros(writer);
    write_tables(writer);
    write_headers(writer);
    return !writer->file->failed || fail_memory(error);
}

bool object_to_elf(const struct object *object, struct buffer *bytes, struct error *error) {
    struct buffer file = {0};
    struct writer writer = {.object = object,
                            .file = &file,
                            .symbol_indices = calloc(object->symbols.count + 1, sizeof(uint32_t))};
    bool ok = write_object(&writer, error);
    if (ok)
        buffer_append(bytes, file.data, file.size);
    for (size_t at = 0; at < writer.groups.count; at++)
        buffer_free(&writer.groups.items[at].members);
    free(writer.groups.items);
    free(writer.symbol_indices);
    names_free(&writer.group_names);
    buffer_free(&writer.headers);
    buffer_free(&writer.names);
    buffer_free(&writer.symbols);
    buffer_free(&file);
    return ok && (!bytes->failed || fail_memory(error));
}
