#include "src/executable/tile_image.h"

#include <stdlib.h>
#include <string.h>

#include "sim/memory.h"

static bool copy_memory(const struct tile_program *program, uint32_t size, struct image *image) {
    uint8_t *memory = malloc(size);
    if (!memory)
        return false;
    image_read(program->image, SIM_MEMORY_BASE, memory, size);
    for (size_t at = 0; at < program->segments.count; at++) {
        const struct tile_segment *segment = &program->segments.items[at];
        if (segment->size)
            memcpy(memory + (segment->address - SIM_MEMORY_BASE), segment->bytes, segment->size);
    }
    bool ok = image_add_segment(image, SIM_MEMORY_BASE, memory, size, false);
    free(memory);
    return ok;
}

static bool holds_code(const struct tile_program *program, const struct tile_segment *segment) {
    for (size_t at = 0; at < program->symbols.count; at++) {
        const struct tile_symbol *symbol = &program->symbols.items[at];
        if (symbol->is_code && symbol->address - segment->address < segment->size)
            return true;
    }
    return program->entry - segment->address < segment->size;
}

static bool overlaps_segment(const struct tile_program *program,
                             const struct image_section *section) {
    for (size_t at = 0; at < program->segments.count; at++)
        if (program->segments.items[at].address - section->address < section->size)
            return true;
    return false;
}

static bool copy_sections(const struct tile_program *program, struct image *image) {
    const struct image *shared = program->image;
    bool ok = true;
    for (size_t at = 0; ok && at < shared->sections.count; at++) {
        struct image_section section = shared->sections.items[at];
        if (overlaps_segment(program, &section))
            section.flags &= ~(uint32_t)SECTION_ZERO;
        ok = image_add_section(image, section.name, section.address, section.size, section.flags);
    }
    for (size_t at = 0; ok && !shared->sections.count && at < shared->segments.count; at++) {
        struct image_segment segment = shared->segments.items[at];
        ok = image_add_section(image, segment.is_code ? ".text" : ".data", segment.address,
                               segment.size,
                               SECTION_ALLOC | (segment.is_code ? SECTION_CODE : SECTION_WRITE));
    }
    for (size_t at = 0; ok && at < program->segments.count; at++) {
        const struct tile_segment *segment = &program->segments.items[at];
        bool is_code = holds_code(program, segment);
        if (segment->size && !image_section_at(shared, segment->address))
            ok = image_add_section(image, is_code ? ".text.tile" : ".data.tile", segment->address,
                                   segment->size,
                                   SECTION_ALLOC | (is_code ? SECTION_CODE : SECTION_WRITE));
    }
    return ok;
}

static bool copy_symbols(const struct tile_program *program, struct image *image) {
    const struct image *shared = program->image;
    bool ok = true;
    for (size_t at = 0; ok && at < shared->symbols.count; at++)
        ok = image_add_symbol(image, shared->symbols.items[at]);
    for (size_t at = 0; ok && at < program->symbols.count; at++) {
        struct tile_symbol own = program->symbols.items[at];
        const struct image_symbol *same = image_symbol_at(shared, own.address);
        if (!same || same->address != own.address || strcmp(same->name, own.name) != 0)
            ok = image_add_symbol(image, (struct image_symbol){.name = (char *)own.name,
                                                               .address = own.address,
                                                               .size = own.size,
                                                               .is_code = own.is_code});
    }
    return ok;
}

static bool copy_lines(const struct image *shared, struct image *image) {
    struct object files = {.files = {shared->files.items, shared->files.count, 0}};
    if (!image_add_files(image, &files) || !ARRAY_RESERVE(image->lines, shared->lines.count + 1))
        return false;
    for (size_t at = 0; at < shared->lines.count; at++)
        image->lines.items[image->lines.count++] = shared->lines.items[at];
    return true;
}

bool tile_image(const ipusim_executable *executable, const struct tile_program *program,
                struct image *image) {
    *image =
        (struct image){.arch = (enum isa_arch)executable->target.arch, .entry = program->entry};
    bool ok = copy_memory(program, (uint32_t)executable->target.memory_bytes, image) &&
              copy_sections(program, image) && copy_symbols(program, image) &&
              copy_lines(program->image, image);
    image_sort(image);
    return ok;
}
