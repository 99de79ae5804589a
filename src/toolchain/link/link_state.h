/* What the linker's stages share: resolving symbols, placing sections, building the image. */
#pragma once

#include "src/support/names.h"
#include "src/toolchain/link/linker.h"

struct link_section {
    const struct object_section *section;
    uint32_t object;
    uint32_t address;
    bool discarded; /* another object brought the same COMDAT group */
    bool live;
};

struct link_object {
    const struct object *object;
    uint32_t first_section; /* in linker.sections */
    bool included;
};

/* With a null symbol, a number from the options. */
struct definition {
    const struct object_symbol *symbol;
    uint32_t object;
    uint32_t value;
};

struct linker {
    struct link_options options;
    struct error *error;
    ARRAY(struct link_object) objects;
    ARRAY(struct link_section) sections;
    ARRAY(struct definition) globals;
    struct name_table global_names, group_names, library_names;
    ARRAY(uint32_t) worklist;
    struct definition entry;
    struct definition *supervisor_base; /* gets its value once the stacks are placed; may be null */
};

/* Fills in the defaults. */
bool link_complete_options(const struct link_options *given, struct link_options *options,
                           struct error *error);

/* Includes objects, binds names and marks the live sections. */
bool link_resolve(struct linker *linker);

/* What an object's symbol stands for; false if nothing defines it. */
bool link_find_definition(const struct linker *linker, uint32_t object, uint32_t symbol,
                          struct definition *definition);
/* Null for an absolute symbol. */
struct link_section *link_section_of(const struct linker *linker, struct definition definition);

/* Appends "file:line", or failing that "object (section+offset)". */
void link_name_place(const struct linker *linker, const struct link_section *section,
                     uint32_t offset, struct buffer *text);

/* Gives each live section its address, and the image its stacks and extents. */
bool link_place(struct linker *linker, struct image *image);

/* Finds room for the stacks of an image whose sections are in place. */
bool link_place_stacks(const struct link_options *options, struct image *image,
                       struct error *error);

/* Adds the live sections and their symbols to the image. */
bool link_describe(const struct linker *linker, struct image *image);
