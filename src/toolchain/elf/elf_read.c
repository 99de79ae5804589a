/* Reads an ELF32 file into an object, trusting nothing in it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/toolchain/elf/dwarf_lines.h"
#include "src/toolchain/elf/elf_format.h"
#include "src/toolchain/relocation.h"

enum { LARGEST_ALIGNMENT = 1 << 20, MOST_BYTES_COPIED = 2 * OBJECT_MAX_FILE_BYTES };

struct table {
    const char *data;
    size_t size;
};

enum elf_kind elf_kind_of(const void *bytes, size_t size) {
    const uint8_t *header = bytes;
    if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return ELF_KIND_NONE;
    return size > EI_NIDENT && header[EI_NIDENT] == ET_EXEC ? ELF_KIND_EXECUTABLE : ELF_KIND_OBJECT;
}

static bool fail_damaged(struct elf_reader *reader, const char *what, size_t index) {
    return fail_input(reader->error, "%s: the ELF file is damaged: %s %zu is invalid", reader->name,
                      what, index);
}

static bool spend(struct elf_reader *reader, size_t bytes) {
    reader->copied += bytes;
    return reader->copied <= MOST_BYTES_COPIED ||
           fail_input(reader->error, "%s: holds more than the limit of %d MiB", reader->name,
                      MOST_BYTES_COPIED >> 20);
}

const Elf32_Shdr *elf_reader_section(const struct elf_reader *reader, size_t index) {
    return index < reader->section_count ? elf32_getshdr(elf_getscn(reader->elf, index)) : NULL;
}

static bool contents_of(struct elf_reader *reader, size_t index, struct table *table) {
    const Elf32_Shdr *header = elf_reader_section(reader, index);
    if (!header || (uint64_t)header->sh_offset + header->sh_size > reader->size)
        return fail_damaged(reader, "the extent of section", index);
    *table = (struct table){reader->bytes + header->sh_offset, header->sh_size};
    return true;
}

static bool name_at(struct elf_reader *reader, size_t section, uint32_t offset, const char **name) {
    struct table names;
    if (!contents_of(reader, section, &names))
        return false;
    if (offset >= names.size || !memchr(names.data + offset, '\0', names.size - offset))
        return fail_damaged(reader, "a name in section", section);
    *name = names.data + offset;
    return spend(reader, strlen(*name));
}

static int32_t object_section_of(const struct elf_reader *reader, size_t index) {
    return index < reader->section_count ? reader->sections[index] : -1;
}

static bool is_alignment(uint32_t alignment) {
    return alignment <= LARGEST_ALIGNMENT && !(alignment & (alignment - 1));
}

static bool read_section(struct elf_reader *reader, size_t index, const Elf32_Shdr *header) {
    const char *name;
    bool is_zero = header->sh_type == SHT_NOBITS;
    if (header->sh_type != SHT_PROGBITS && !is_zero && !(header->sh_flags & SHF_ALLOC))
        return true;
    if (!name_at(reader, reader->header->e_shstrndx, header->sh_name, &name))
        return false;
    if (strcmp(name, ELF_LINES_SECTION) == 0 || strcmp(name, ELF_MACROS_SECTION) == 0)
        return true;
    if (header->sh_size > OBJECT_MAX_SECTION_BYTES || !is_alignment(header->sh_addralign))
        return fail_damaged(reader, "the size or alignment of section", index);
    struct table contents = {0};
    if (!is_zero && (!contents_of(reader, index, &contents) || !spend(reader, contents.size)))
        return false;
    uint32_t flags = (header->sh_flags & SHF_ALLOC ? SECTION_ALLOC : 0) |
                     (header->sh_flags & SHF_WRITE ? SECTION_WRITE : 0) |
                     (header->sh_flags & SHF_EXECINSTR ? SECTION_CODE : 0) |
                     (header->sh_flags & ELF_FLAG_KEEP ? SECTION_KEEP : 0) |
                     (is_zero ? SECTION_ZERO : 0);
    int32_t added = object_add_section(reader->object, name, flags, header->sh_addralign);
    reader->sections[index] = added;
    return (added >= 0 && section_append(&reader->object->sections.items[added], contents.data,
                                         header->sh_size)) ||
           fail_memory(reader->error);
}

/* A common symbol gets a section of its own, and gives way to any other definition. */
static bool place_common(struct elf_reader *reader, size_t index, struct object_symbol *symbol) {
    if (symbol->size > OBJECT_MAX_SECTION_BYTES || !is_alignment(symbol->value) ||
        reader->object->sections.count >= OBJECT_MAX_SECTIONS)
        return fail_damaged(reader, "common symbol", index);
    symbol->section = object_add_section(
        reader->object, ".bss", SECTION_ALLOC | SECTION_WRITE | SECTION_ZERO, symbol->value);
    if (symbol->section < 0)
        return fail_memory(reader->error);
    symbol->value = 0;
    symbol->binding = SYMBOL_WEAK;
    return section_append(&reader->object->sections.items[symbol->section], NULL, symbol->size);
}

static bool read_symbol(struct elf_reader *reader, size_t index, Elf32_Sym entry, uint32_t names) {
    unsigned binding = ELF32_ST_BIND(entry.st_info), type = ELF32_ST_TYPE(entry.st_info);
    struct object_symbol symbol = {.section = object_section_of(reader, entry.st_shndx),
                                   .value = entry.st_value,
                                   .size = entry.st_size,
                                   .binding = binding == STB_LOCAL  ? SYMBOL_LOCAL
                                              : binding == STB_WEAK ? SYMBOL_WEAK
                                                                    : SYMBOL_GLOBAL,
                                   .type = type <= STT_SECTION ? (uint8_t)type : SYMBOL_NO_TYPE};
    if (!name_at(reader, names, entry.st_name, &symbol.name))
        return false;
    if (entry.st_shndx == SHN_COMMON) {
        if (!place_common(reader, index, &symbol))
            return false;
    } else if (symbol.section >= 0) {
        if (reader->header->e_type == ET_EXEC)
            symbol.value -= elf_reader_section(reader, entry.st_shndx)->sh_addr;
    } else if (entry.st_shndx == SHN_ABS && type != STT_FILE) {
        symbol.section = OBJECT_ABSOLUTE;
    } else if (entry.st_shndx >= reader->section_count && entry.st_shndx != SHN_ABS) {
        return fail_damaged(reader, "the section of symbol", index);
    } else if (entry.st_shndx != SHN_UNDEF) {
        /* It names a file or a group. Its place is kept, so that indices stay as they are. */
        symbol = (struct object_symbol){.section = OBJECT_UNDEFINED};
    }
    return object_add_symbol(reader->object, &symbol) >= 0 || fail_memory(reader->error);
}

static bool read_symbols(struct elf_reader *reader, size_t index, const Elf32_Shdr *header) {
    struct table table;
    if (header->sh_type != SHT_SYMTAB)
        return true;
    if (!contents_of(reader, index, &table))
        return false;
    if (reader->object->symbols.count || table.size / sizeof(Elf32_Sym) > OBJECT_MAX_SYMBOLS)
        return fail_damaged(reader, "the symbol table in section", index);
    for (size_t at = 0; at < table.size / sizeof(Elf32_Sym); at++) {
        Elf32_Sym entry;
        memcpy(&entry, table.data + at * sizeof entry, sizeof entry);
        if (!read_symbol(reader, at, entry, header->sh_link))
            return false;
    }
    return true;
}

static bool read_relocations(struct elf_reader *reader, size_t index, const Elf32_Shdr *header) {
    struct table table;
    int32_t target = object_section_of(reader, header->sh_info);
    if (header->sh_type == SHT_REL || target < 0)
        return fail_damaged(reader, "relocation section", index);
    if (!contents_of(reader, index, &table) || !spend(reader, table.size))
        return false;
    struct object_section *section = &reader->object->sections.items[target];
    for (size_t at = 0; at < table.size / sizeof(Elf32_Rela); at++) {
        Elf32_Rela entry;
        memcpy(&entry, table.data + at * sizeof entry, sizeof entry);
        struct object_relocation relocation = {entry.r_offset, ELF32_R_SYM(entry.r_info),
                                               entry.r_addend, ELF32_R_TYPE(entry.r_info)};
        const struct relocation_rule *rule = relocation_rule(relocation.type);
        if (!rule)
            return fail_input(reader->error, "%s: %s+%u has a relocation of unknown type %u",
                              reader->name, section->name, relocation.offset, relocation.type);
        if (relocation.symbol >= reader->object->symbols.count ||
            (uint64_t)relocation.offset + rule->bytes > section->contents.size)
            return fail_damaged(reader, "a relocation in section", index);
        if (relocation.type != RELOCATION_NONE && !section_add_relocation(section, relocation))
            return fail_memory(reader->error);
    }
    return true;
}

static bool read_signature(struct elf_reader *reader, const Elf32_Shdr *group, const char **name) {
    struct table symbols;
    Elf32_Sym entry;
    if (!contents_of(reader, group->sh_link, &symbols))
        return false;
    if (group->sh_info >= symbols.size / sizeof entry)
        return fail_damaged(reader, "the group signature", group->sh_info);
    memcpy(&entry, symbols.data + group->sh_info * sizeof entry, sizeof entry);
    const Elf32_Shdr *section = elf_reader_section(reader, entry.st_shndx);
    if (ELF32_ST_TYPE(entry.st_info) == STT_SECTION && section)
        return name_at(reader, reader->header->e_shstrndx, section->sh_name, name);
    return name_at(reader, elf_reader_section(reader, group->sh_link)->sh_link, entry.st_name,
                   name);
}

static bool read_group(struct elf_reader *reader, size_t index, const Elf32_Shdr *header) {
    struct table table;
    const char *signature;
    if (!contents_of(reader, index, &table) || !spend(reader, table.size) ||
        !read_signature(reader, header, &signature))
        return false;
    for (size_t at = 4; at + 4 <= table.size && table.data[0] & GRP_COMDAT; at += 4) {
        uint32_t member;
        memcpy(&member, table.data + at, sizeof member);
        int32_t found = object_section_of(reader, member);
        struct object_section *section = found < 0 ? NULL : &reader->object->sections.items[found];
        if (!section || section->group)
            continue;
        if (!spend(reader, strlen(signature)))
            return false;
        section->group = strdup(signature);
        if (!section->group)
            return fail_memory(reader->error);
    }
    return true;
}

static bool read_source_files(struct elf_reader *reader, size_t index, struct table *table) {
    struct elf_lines_header header;
    if (table->size < sizeof header)
        return fail_damaged(reader, "the line table in section", index);
    memcpy(&header, table->data, sizeof header);
    size_t at = sizeof header;
    /* The lines of a later version are passed over: the code is good without them. */
    if (header.version != ELF_LINES_VERSION) {
        table->size = 0;
        return true;
    }
    for (uint32_t file = 0; file < header.file_count; file++) {
        size_t length = strnlen(table->data + at, table->size - at);
        if (file >= ELF_MAX_SOURCE_FILES || at + length == table->size)
            return fail_damaged(reader, "the line table in section", index);
        char **added = ARRAY_PUSH(reader->object->files);
        if (added)
            *added = strdup(table->data + at);
        if (!added || !*added)
            return fail_memory(reader->error);
        at += length + 1;
    }
    *table = (struct table){table->data + at, table->size - at};
    return true;
}

static bool read_lines(struct elf_reader *reader, size_t index) {
    struct table table;
    if (!contents_of(reader, index, &table) || !spend(reader, table.size) ||
        !read_source_files(reader, index, &table))
        return false;
    for (size_t at = 0; at < table.size / sizeof(struct elf_line); at++) {
        struct elf_line entry;
        memcpy(&entry, table.data + at * sizeof entry, sizeof entry);
        int32_t found = object_section_of(reader, entry.section);
        if (found < 0 || entry.line.file >= reader->object->files.count)
            return fail_damaged(reader, "the line table in section", index);
        struct object_section *section = &reader->object->sections.items[found];
        size_t count = section->lines.count;
        if (count && entry.line.offset < section->lines.items[count - 1].offset)
            return fail_damaged(reader, "the line table in section", index);
        if (!section_add_line(section, entry.line))
            return fail_memory(reader->error);
    }
    return true;
}

static bool read_macros(struct elf_reader *reader, size_t index) {
    struct table table;
    if (!contents_of(reader, index, &table) || !spend(reader, table.size))
        return false;
    /* There are no files if the lines were passed over. */
    size_t count = reader->object->files.count ? table.size / sizeof(struct elf_expansion) : 0;
    for (size_t at = 0; at < count; at++) {
        struct elf_expansion entry;
        memcpy(&entry, table.data + at * sizeof entry, sizeof entry);
        int32_t found = object_section_of(reader, entry.section);
        if (found < 0 || entry.expansion.file >= reader->object->files.count)
            return fail_damaged(reader, "the table of macros in section", index);
        if (!section_add_expansion(&reader->object->sections.items[found], entry.expansion))
            return fail_memory(reader->error);
    }
    return true;
}

static bool read_source_table(struct elf_reader *reader, size_t index, const Elf32_Shdr *header) {
    const char *name;
    if (!name_at(reader, reader->header->e_shstrndx, header->sh_name, &name))
        return false;
    return strcmp(name, ELF_LINES_SECTION) == 0 ? read_lines(reader, index)
                                                : read_macros(reader, index);
}

/* The sections that describe others. */
static bool read_annex(struct elf_reader *reader, size_t index, const Elf32_Shdr *header) {
    switch (header->sh_type) {
    case SHT_REL:
    case SHT_RELA:
        return reader->header->e_type == ET_EXEC || read_relocations(reader, index, header);
    case SHT_GROUP: return read_group(reader, index, header);
    case SHT_PROGBITS:
        return reader->sections[index] >= 0 || read_source_table(reader, index, header);
    default: return true;
    }
}

static bool read_each(struct elf_reader *reader,
                      bool (*read)(struct elf_reader *, size_t, const Elf32_Shdr *)) {
    for (size_t index = 1; index < reader->section_count; index++) {
        const Elf32_Shdr *header = elf_reader_section(reader, index);
        if (!header)
            return fail_damaged(reader, "the header of section", index);
        if (!read(reader, index, header))
            return false;
    }
    return true;
}

static bool read_header(struct elf_reader *reader) {
    const char *name = reader->name;
    elf_version(EV_CURRENT);
    errno = 0;
    reader->elf = elf_memory(reader->bytes, reader->size);
    if (!reader->elf && errno == ENOMEM)
        return fail_memory(reader->error);
    reader->header = reader->elf ? elf32_getehdr(reader->elf) : NULL;
    const Elf32_Ehdr *header = reader->header;
    if (!header || header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_machine != ELF_MACHINE_IPU)
        return fail_input(reader->error,
                          "%s: is not an ELF file for the IPU (32-bit, little-endian, machine %d)",
                          name, ELF_MACHINE_IPU);
    if (header->e_type != ET_REL && header->e_type != ET_EXEC)
        return fail_input(reader->error, "%s: is neither an object nor an executable", name);
    if ((header->e_flags & 0xff) == ISA_IPU1)
        return fail_input(reader->error, "%s: is built for the Mk1 IPU, not for Mk2", name);
    if (elf_getshdrnum(reader->elf, &reader->section_count) != 0 ||
        reader->section_count != header->e_shnum || header->e_shoff % 4)
        return fail_input(reader->error, "%s: the ELF file is cut short or damaged", name);
    return true;
}

bool elf_reader_open(struct elf_reader *reader, const char *name, const void *bytes, size_t size,
                     struct error *error) {
    *reader = (struct elf_reader){.name = name, .error = error, .size = size};
    if (size > OBJECT_MAX_FILE_BYTES || elf_kind_of(bytes, size) == ELF_KIND_NONE)
        return fail_input(error, "%s: is not an ELF file of at most %d MiB", name,
                          OBJECT_MAX_FILE_BYTES >> 20);
    reader->bytes = malloc(size);
    if (!reader->bytes)
        return fail_memory(error);
    memcpy(reader->bytes, bytes, size);
    if (!read_header(reader))
        return false;
    size_t table_bytes = (reader->section_count + 1) * sizeof *reader->sections;
    reader->sections = malloc(table_bytes);
    reader->object =
        object_create(name, (reader->header->e_flags & 0xff) == 0x21 ? ISA_IPU21 : ISA_IPU2);
    if (!reader->sections || !reader->object)
        return fail_memory(error);
    memset(reader->sections, -1, table_bytes);
    return read_each(reader, read_section) && read_each(reader, read_symbols) &&
           read_each(reader, read_annex);
}

void elf_reader_close(struct elf_reader *reader) {
    elf_end(reader->elf);
    free(reader->bytes);
    free(reader->sections);
    object_free(reader->object);
}

bool object_from_elf(const char *name, const void *bytes, size_t size, struct object **object,
                     struct error *error) {
    struct elf_reader reader;
    bool ok = elf_reader_open(&reader, name, bytes, size, error);
    if (ok && reader.header->e_type != ET_REL)
        ok = fail_input(error, "%s: is already linked, so it cannot be linked again", name);
    ok = ok && (object_read_dwarf_lines(reader.object) || fail_memory(error));
    *object = ok ? reader.object : NULL;
    if (ok)
        reader.object = NULL;
    elf_reader_close(&reader);
    return ok;
}
