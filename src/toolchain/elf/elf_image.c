/* Reads a linked ELF file as an image. */
#include <stdlib.h>

#include "sim/memory.h"
#include "src/toolchain/elf/elf_format.h"
#include "src/toolchain/link/link_state.h"

enum { MAX_SEGMENTS = 256 };

static bool check_range(const struct elf_reader *reader, const struct link_options *options,
                        uint32_t address, uint32_t size) {
    uint32_t end = SIM_MEMORY_BASE + options->memory_bytes;
    if (address >= SIM_MEMORY_BASE && (uint64_t)address + size <= end)
        return true;
    return fail_input(reader->error, "%s: %u bytes at 0x%x lie outside tile memory (0x%x to 0x%x)",
                      reader->name, size, address, SIM_MEMORY_BASE, end - 1);
}

static bool add_sections(const struct elf_reader *reader, const struct link_options *options,
                         uint32_t *addresses, struct image *image) {
    for (size_t index = 1; index < reader->section_count; index++) {
        if (reader->sections[index] < 0)
            continue;
        const struct object_section *section =
            &reader->object->sections.items[reader->sections[index]];
        uint32_t address = elf_reader_section(reader, index)->sh_addr;
        addresses[reader->sections[index]] = address;
        if (!(section->flags & SECTION_ALLOC) || section->size == 0)
            continue;
        if (!check_range(reader, options, address, section->size))
            return false;
        if (!image_add_section(image, section->name, address, section->size, section->flags) ||
            !image_add_lines(image, section, address, 0))
            return fail_memory(reader->error);
    }
    return true;
}

static bool add_symbols(const struct object *object, const uint32_t *addresses,
                        struct image *image) {
    for (size_t at = 0; at < object->symbols.count; at++) {
        const struct object_symbol *symbol = &object->symbols.items[at];
        bool placed = symbol->section >= 0;
        uint32_t flags = placed ? object->sections.items[symbol->section].flags : SECTION_ALLOC;
        if (!*symbol->name || symbol->section == OBJECT_UNDEFINED || !(flags & SECTION_ALLOC))
            continue;
        struct image_symbol added = {.name = (char *)symbol->name,
                                     .address =
                                         symbol->value + (placed ? addresses[symbol->section] : 0),
                                     .size = symbol->size,
                                     .is_code = flags & SECTION_CODE,
                                     .is_global = symbol->binding != SYMBOL_LOCAL,
                                     .is_absolute = !placed};
        if (!image_add_symbol(image, added))
            return false;
    }
    return true;
}

static bool add_dwarf(const struct object *object, struct image *image) {
    for (size_t at = 0; at < object->sections.count; at++) {
        uint32_t index, offset;
        if (section_is_dwarf(&object->sections.items[at]) &&
            ((!image->debug && !(image->debug = debug_sections_create())) ||
             !debug_sections_add(image->debug, &object->sections.items[at], &index, &offset)))
            return false;
    }
    return true;
}

/* In a file that has been stripped of its sections, the segments stand in for them. */
static bool add_segment(const struct elf_reader *reader, const struct link_options *options,
                        Elf32_Phdr segment, bool as_section, struct image *image) {
    bool is_code = segment.p_flags & PF_X;
    if (segment.p_filesz > segment.p_memsz ||
        (uint64_t)segment.p_offset + segment.p_filesz > reader->size)
        return fail_input(reader->error, "%s: the segment at 0x%x is cut short or damaged",
                          reader->name, segment.p_vaddr);
    if (!check_range(reader, options, segment.p_vaddr, segment.p_memsz))
        return false;
    if (segment.p_filesz &&
        !image_add_segment(image, segment.p_vaddr, reader->bytes + segment.p_offset,
                           segment.p_filesz, is_code))
        return fail_memory(reader->error);
    return !as_section ||
           image_add_section(image, is_code ? ".text" : ".data", segment.p_vaddr, segment.p_memsz,
                             SECTION_ALLOC | (is_code ? SECTION_CODE : SECTION_WRITE)) ||
           fail_memory(reader->error);
}

static bool add_segments(const struct elf_reader *reader, const struct link_options *options,
                         struct image *image) {
    size_t count = reader->header->e_phnum;
    bool stripped = image->sections.count == 0;
    if (count == 0 || count > MAX_SEGMENTS ||
        reader->header->e_phoff + count * sizeof(Elf32_Phdr) > reader->size)
        return fail_input(reader->error, "%s: needs 1 to %d whole program headers", reader->name,
                          MAX_SEGMENTS);
    for (size_t index = 0; index < count; index++) {
        Elf32_Phdr segment;
        memcpy(&segment, reader->bytes + reader->header->e_phoff + index * sizeof segment,
               sizeof segment);
        if (segment.p_type == PT_LOAD && segment.p_memsz &&
            !add_segment(reader, options, segment, stripped, image))
            return false;
    }
    return true;
}

static bool build(const struct elf_reader *reader, const struct link_options *options,
                  struct image *image) {
    if (reader->header->e_type != ET_EXEC)
        return fail_input(reader->error, "%s: is an object, not an executable", reader->name);
    image->arch = reader->object->arch;
    image->entry = reader->header->e_entry;
    uint32_t *addresses = calloc(reader->object->sections.count + 1, sizeof *addresses);
    bool ok = addresses && image_add_files(image, reader->object) &&
              add_sections(reader, options, addresses, image) &&
              add_symbols(reader->object, addresses, image) && add_dwarf(reader->object, image);
    free(addresses);
    if (!ok)
        return fail_memory(reader->error); /* unless another cause came first */
    if (!add_segments(reader, options, image))
        return false;
    if (!link_place_stacks(options, image, reader->error)) {
        error_prefix(reader->error, "%s: ", reader->name);
        return false;
    }
    image_sort(image);
    return true;
}

bool image_from_elf(const char *name, const void *bytes, size_t size,
                    const struct link_options *options, struct image *image, struct error *error) {
    struct link_options complete;
    struct elf_reader reader;
    *image = (struct image){0};
    bool ok = elf_reader_open(&reader, name, bytes, size, error) &&
              link_complete_options(options, &complete, error) && build(&reader, &complete, image);
    elf_reader_close(&reader);
    if (!ok)
        image_free(image);
    return ok;
}
