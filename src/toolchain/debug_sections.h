/* The DWARF of a set of objects, with the sections of each name joined. All images that are linked
 * from the set share it, and each has patches that fill in its own addresses. */
#pragma once

#include "src/toolchain/object.h"

/* What stands for an address in code that was not linked. Offsets from it stay below memory. */
enum { DEBUG_NO_ADDRESS = 1 };

struct debug_section {
    char *name;
    struct buffer contents;
};

struct debug_sections {
    ARRAY(struct debug_section) list;
    size_t users;
};

struct debug_patch {
    uint32_t section, offset, address;
};

/* Has one user. Null when memory runs out. */
struct debug_sections *debug_sections_create(void);
/* Both take null. */
struct debug_sections *debug_sections_share(struct debug_sections *sections);
void debug_sections_release(struct debug_sections *sections);

bool section_is_dwarf(const struct object_section *section);
/* Appends a section to the others of its name, and says where it is. False without memory. */
bool debug_sections_add(struct debug_sections *sections, const struct object_section *section,
                        uint32_t *index, uint32_t *offset);
