/* A linked program for one tile, with what is needed to name its addresses. */
#pragma once

#include "sim/events.h"
#include "src/toolchain/debug_sections.h"
#include "src/toolchain/object.h"

/* Memory outside the segments starts as zeros. */
struct image_segment {
    uint32_t address, size;
    uint8_t *data;
    bool is_code;
};

struct image_section {
    char *name;
    uint32_t address, size;
    uint32_t flags; /* enum section_flags */
};

struct image_symbol {
    char *name;
    uint32_t address;
    uint32_t size;   /* from `.size`; 0 if the source gave none */
    uint32_t extent; /* the size, or else the bytes up to the next symbol or the section's end */
    bool is_code, is_global;
    bool is_absolute; /* a number, not a place in a section */
};

/* Holds from `address` until the next entry. Line 0 says that the source is unknown. */
struct image_line {
    uint32_t address, file, line;
};

/* The code of one invocation of a macro, as in struct object_expansion. */
struct image_expansion {
    uint32_t address, size, file, line, depth;
};

/* The instruction or word at `address` holds an address that counts from a symbol of data with a
 * size. The symbol cannot be told from that address, which may lie outside it. */
struct image_reference {
    uint32_t address;
    uint32_t symbol, size;
};

/* Starts as {0}. Every array but `files` and `debug_patches` is sorted by address. */
struct image {
    enum isa_arch arch;
    uint32_t entry, stack_pointer, worker_bases[SIM_MAX_WORKERS];
    uint32_t supervisor_stack_bytes, worker_stack_bytes; /* below those pointers */
    uint32_t code_end;
    uint32_t data_start, data_end; /* of all data and stacks; without slack for overreading */
    ARRAY(struct image_segment) segments;
    ARRAY(struct image_section) sections; /* the stacks are the section ".stacks" */
    ARRAY(struct image_symbol) symbols;
    ARRAY(struct image_line) lines;
    ARRAY(struct image_expansion) expansions;
    ARRAY(struct image_reference) references;
    ARRAY(char *) files;
    struct debug_sections *debug; /* null unless a compiler described some of the code */
    ARRAY(struct debug_patch) debug_patches;
};

void image_free(struct image *image);

/* For building an image. These copy what they are given, and are false when memory runs out. */
bool image_add_segment(struct image *image, uint32_t address, const void *data, uint32_t size,
                       bool is_code);
bool image_add_section(struct image *image, const char *name, uint32_t address, uint32_t size,
                       uint32_t flags);
bool image_add_symbol(struct image *image, struct image_symbol symbol);
bool image_add_files(struct image *image, const struct object *object);
/* `first_file` is where image_add_files put the files of the section's object. */
bool image_add_lines(struct image *image, const struct object_section *section, uint32_t address,
                     uint32_t first_file);
/* Ends the building: sorts the arrays and works out the symbols' extents. */
void image_sort(struct image *image);

/* A global symbol if there is one, else a local one, else null. */
const struct image_symbol *image_find_symbol(const struct image *image, const char *name);

/* The symbol that best names an address, as symbol + offset; null outside every section. */
const struct image_symbol *image_symbol_at(const struct image *image, uint32_t address);
const struct image_section *image_section_at(const struct image *image, uint32_t address);
bool image_line_at(const struct image *image, uint32_t address, const char **file, uint32_t *line);
/* The invocation that made the code at the address: the innermost, or else the one around `inner`.
 * Null if there is none. */
const struct image_expansion *image_expansion_at(const struct image *image, uint32_t address,
                                                 const struct image_expansion *inner);
const struct image_reference *image_reference_at(const struct image *image, uint32_t address);

/* Appends "symbol", "symbol+12" or, failing those, the address in hex. */
void image_name_address(const struct image *image, uint32_t address, struct buffer *text);

/* Copies the initial contents of any range of memory. */
void image_read(const struct image *image, uint32_t address, void *bytes, uint32_t size);
/* Appends the string at the address, up to 1,024 bytes of it. Control characters become '?'. */
void image_read_text(const struct image *image, uint32_t address, struct buffer *text);

struct link_options;

/* Reads an ET_EXEC file and finds room for the stacks. Of the options, which may be null, only
 * the reserved ranges, the stack sizes and the memory size count. */
bool image_from_elf(const char *name, const void *bytes, size_t size,
                    const struct link_options *options, struct image *image, struct error *error);
