#include "src/executable/saved_debug.h"

static void archive_buffer(struct archive *archive, struct buffer *buffer) {
    uint32_t size = (uint32_t)buffer->size;
    archive_u32(archive, &size);
    if (!archive->output && (!archive_check(archive, size <= (size_t)(archive->end - archive->next),
                                            "it is cut short") ||
                             !archive_check_memory(archive, buffer_extend(buffer, size))))
        return;
    if (size)
        archive_bytes(archive, buffer->data, size);
}

static void archive_sources(struct archive *archive, struct image *image) {
    ARCHIVE_ARRAY(archive, image->expansions);
    for (size_t i = 0; i < image->expansions.count; i++) {
        struct image_expansion *expansion = &image->expansions.items[i];
        archive_bytes(archive, expansion, sizeof *expansion);
        archive_check(archive, expansion->file < image->files.count, "a macro has no file");
    }
    ARCHIVE_ARRAY(archive, image->references);
    for (size_t i = 0; i < image->references.count; i++)
        archive_bytes(archive, &image->references.items[i], sizeof(struct image_reference));
}

enum { DWARF_NONE, DWARF_AS_BEFORE, DWARF_OWN };

/* `latest` is the DWARF of the last image that had any. */
static void archive_dwarf(struct archive *archive, struct image *image,
                          struct debug_sections **latest) {
    uint32_t kind = image->debug == *latest ? DWARF_AS_BEFORE : DWARF_OWN;
    kind = archive_choice(archive, image->debug ? kind : DWARF_NONE, DWARF_OWN);
    if (kind == DWARF_NONE || !archive_check(archive, kind == DWARF_OWN || *latest,
                                             "an image's debugging information is missing"))
        return;
    if (!archive->output)
        image->debug = kind == DWARF_OWN ? debug_sections_create() : debug_sections_share(*latest);
    struct debug_sections *debug = *latest = image->debug;
    if (!archive_check_memory(archive, debug) || !debug)
        return;
    if (kind == DWARF_OWN) {
        ARCHIVE_ARRAY(archive, debug->list);
        for (size_t i = 0; i < debug->list.count; i++) {
            archive_string(archive, &debug->list.items[i].name);
            archive_buffer(archive, &debug->list.items[i].contents);
        }
    }
    ARCHIVE_ARRAY(archive, image->debug_patches);
    for (size_t i = 0; i < image->debug_patches.count; i++) {
        struct debug_patch *patch = &image->debug_patches.items[i];
        archive_bytes(archive, patch, sizeof *patch);
        archive_check(archive,
                      patch->section < debug->list.count &&
                          patch->offset + sizeof patch->address <=
                              debug->list.items[patch->section].contents.size,
                      "an address lies outside the debugging information");
    }
}

static void archive_vertices(struct archive *archive, struct tile_program *program) {
    ARCHIVE_ARRAY(archive, program->vertex_blocks);
    for (size_t i = 0; i < program->vertex_blocks.count; i++) {
        struct vertex_block *block = &program->vertex_blocks.items[i];
        archive_name(archive, &block->name);
        archive_u32(archive, &block->state);
        archive_u32(archive, &block->reference);
        archive_u32(archive, &block->address);
        archive_u32(archive, &block->bytes);
        archive_u32(archive, &block->count);
        archive_bool(archive, &block->is_writable);
        archive_bool(archive, &block->is_plain);
        archive_bool(archive, &block->is_constrained);
    }
}

void archive_debug_information(struct archive *archive) {
    ipusim_executable *executable = archive->executable;
    struct debug_sections *latest = NULL;
    for (size_t i = 0; i < executable->images.count; i++) {
        archive_sources(archive, executable->images.items[i]);
        archive_dwarf(archive, executable->images.items[i], &latest);
    }
    archive_buffer(archive, &executable->vertex_classes);
    for (size_t i = 0; i < executable->tiles.count; i++)
        archive_vertices(archive, &executable->tiles.items[i]);
}
