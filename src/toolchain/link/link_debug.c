/* Gives images the DWARF of their objects, and the symbols that their addresses count from. */
#include <stdlib.h>

#include "src/toolchain/link/link_state.h"

/* Where a section of an object went in the joined ones. */
struct joined_place {
    bool is_joined;
    uint32_t section, offset;
};

static bool join_sections(struct linker *linker, struct joined_place *places) {
    for (size_t at = 0; at < linker->sections.count; at++) {
        const struct link_section *each = &linker->sections.items[at];
        if (each->discarded || !linker->objects.items[each->object].included ||
            !section_is_dwarf(each->section))
            continue;
        places[at].is_joined = true;
        if ((!linker->debug && !(linker->debug = debug_sections_create())) ||
            !debug_sections_add(linker->debug, each->section, &places[at].section,
                                &places[at].offset))
            return false;
    }
    return true;
}

/* Offsets into other DWARF sections are settled now, and addresses for each image. */
static bool relocate(struct linker *linker, const struct joined_place *places, size_t from,
                     struct object_relocation relocation) {
    struct definition definition = {0};
    uint32_t object = linker->sections.items[from].object;
    const struct link_section *target =
        link_find_definition(linker, object, relocation.symbol, &definition)
            ? link_section_of(linker, definition)
            : NULL;
    struct debug_patch patch = {places[from].section, places[from].offset + relocation.offset,
                                definition.value + (uint32_t)relocation.addend};
    uint32_t value = DEBUG_NO_ADDRESS;
    if (target && places[target - linker->sections.items].is_joined) {
        value = patch.address + places[target - linker->sections.items].offset;
    } else if (target) {
        struct debug_address *added = ARRAY_PUSH(linker->debug_addresses);
        if (!added)
            return false;
        *added = (struct debug_address){patch, (uint32_t)(target - linker->sections.items)};
    }
    memcpy(linker->debug->list.items[patch.section].contents.data + patch.offset, &value,
           sizeof value);
    return true;
}

bool link_join_debug(struct linker *linker) {
    struct joined_place *places = calloc(linker->sections.count + 1, sizeof *places);
    bool ok = places && join_sections(linker, places);
    for (size_t at = 0; ok && at < linker->sections.count; at++) {
        const struct object_section *section = linker->sections.items[at].section;
        for (size_t each = 0; ok && places[at].is_joined && each < section->relocations.count;
             each++)
            ok = section->relocations.items[each].type != RELOCATION_32 ||
                 relocate(linker, places, at, section->relocations.items[each]);
    }
    free(places);
    return ok || fail_memory(linker->error);
}

static bool add_references(const struct linker *linker, const struct link_section *each,
                           struct image *image) {
    for (size_t at = 0; at < each->section->relocations.count; at++) {
        struct object_relocation relocation = each->section->relocations.items[at];
        struct definition definition;
        if ((relocation.type != RELOCATION_20 && relocation.type != RELOCATION_32) ||
            !link_find_definition(linker, each->object, relocation.symbol, &definition))
            continue;
        const struct link_section *target = link_section_of(linker, definition);
        if (!target || target->section->flags & SECTION_CODE || !definition.symbol->size)
            continue;
        struct image_reference *added = ARRAY_PUSH(image->references);
        if (!added)
            return false;
        *added =
            (struct image_reference){each->address + relocation.offset,
                                     target->address + definition.value, definition.symbol->size};
    }
    return true;
}

bool link_describe_debug(const struct linker *linker, struct image *image) {
    for (size_t at = 0; at < linker->live.count; at++)
        if (!add_references(linker, link_live_section(linker, at), image))
            return false;
    for (size_t at = 0; at < linker->debug_addresses.count; at++) {
        struct debug_address each = linker->debug_addresses.items[at];
        const struct link_section *target = &linker->sections.items[each.target];
        if (!target->live)
            continue;
        struct debug_patch *patch = ARRAY_PUSH(image->debug_patches);
        if (!patch)
            return false;
        *patch = each.patch;
        patch->address += target->address;
    }
    if (image->debug_patches.count)
        image->debug = debug_sections_share(linker->debug);
    return true;
}
