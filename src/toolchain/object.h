/* A relocatable object in memory: what the assembler makes and the linker takes. */
#pragma once

#include "isa/isa.h"
#include "sim/array.h"
#include "src/support/buffer.h"
#include "src/support/error.h"

enum {
    OBJECT_MAX_SECTIONS = 60000,
    OBJECT_MAX_SYMBOLS = 1000000,
    OBJECT_MAX_SECTION_BYTES = 16 << 20,
    OBJECT_MAX_FILE_BYTES = 64 << 20,
    /* In place of a symbol's section. */
    OBJECT_UNDEFINED = -1,
    OBJECT_ABSOLUTE = -2
};

enum section_flags {
    SECTION_ALLOC = 1, /* takes up tile memory */
    SECTION_WRITE = 2,
    SECTION_CODE = 4,
    SECTION_ZERO = 8,  /* has a size but no contents */
    SECTION_KEEP = 16, /* linked even when nothing refers to it */
    /* A name with the part ".interleaved" or ".element" sets these, and only that is saved. */
    SECTION_INTERLEAVED = 32,
    SECTION_OWN_ELEMENT = 64
};

/* R_COLOSSUS_*. The value is symbol + addend. */
enum relocation_type {
    RELOCATION_NONE = 0,
    RELOCATION_8 = 1,
    RELOCATION_16 = 2,
    RELOCATION_20 = 3, /* setzi */
    RELOCATION_32 = 4,
    RELOCATION_64 = 5,
    RELOCATION_RELATIVE_16_S2 = 6,
    RELOCATION_18_S2 = 7,
    RELOCATION_19_S2 = 8, /* branches and call */
    RELOCATION_RUN = 9,
    RELOCATION_16_S3 = 14,
    RELOCATION_16_S4 = 15,
    RELOCATION_16_S5 = 16,
    RELOCATION_21 = 17
};

struct object_relocation {
    uint32_t offset, symbol;
    int32_t addend;
    uint8_t type; /* enum relocation_type */
};

/* Holds from `offset` until the next entry. Line 0 says that the source is unknown. */
struct object_line {
    uint32_t offset, file, line;
};

/* The code that one invocation of an assembler macro made, and the line that invoked it. */
struct object_expansion {
    uint32_t offset, size, file, line;
    uint32_t depth; /* how many other invocations it lies in */
};

struct object_section {
    char *name;
    char *group; /* the signature of its COMDAT group, or null */
    uint32_t flags, alignment, size;
    struct buffer contents; /* `size` bytes, or none with SECTION_ZERO */
    ARRAY(struct object_relocation) relocations;
    ARRAY(struct object_line) lines; /* by rising offset */
    ARRAY(struct object_expansion) expansions;
};

enum symbol_binding { SYMBOL_LOCAL, SYMBOL_GLOBAL, SYMBOL_WEAK };
enum symbol_type { SYMBOL_NO_TYPE, SYMBOL_DATA, SYMBOL_FUNCTION, SYMBOL_SECTION };

struct object_symbol {
    const char *name; /* owned by the object */
    int32_t section;  /* an index, OBJECT_UNDEFINED or OBJECT_ABSOLUTE */
    uint32_t value, size;
    uint8_t binding; /* enum symbol_binding */
    uint8_t type;    /* enum symbol_type */
};

struct object {
    char *name; /* for messages */
    enum isa_arch arch;
    bool library;     /* linked only if it defines a symbol that is otherwise undefined */
    bool is_fallback; /* a library object that is tried only after all others */
    ARRAY(struct object_section) sections;
    ARRAY(struct object_symbol) symbols;
    ARRAY(char *) files; /* source files, which the line tables index */
};

/* Null when memory runs out. */
struct object *object_create(const char *name, enum isa_arch arch);
void object_free(struct object *object);

/* These copy the strings, and give the new item's index, or -1 when memory runs out. */
int32_t object_add_section(struct object *object, const char *name, uint32_t flags,
                           uint32_t alignment);
int32_t object_add_symbol(struct object *object, const struct object_symbol *symbol);
int32_t object_add_file(struct object *object, const char *path); /* or finds it */

/* These give false when memory runs out. Null `data` appends zeros. */
bool section_append(struct object_section *section, const void *data, size_t size);
bool section_add_relocation(struct object_section *section, struct object_relocation relocation);
bool section_add_line(struct object_section *section, struct object_line line);
bool section_add_expansion(struct object_section *section, struct object_expansion expansion);

/* A search through all symbols; -1 if there is none. */
int32_t object_find_symbol(const struct object *object, const char *name);

/* Owns its objects. Starts as {0}. */
struct object_list {
    struct object **items;
    size_t count, capacity;
};

/* Takes the object, even on failure. */
bool object_list_add(struct object_list *list, struct object *object, struct error *error);
void object_list_free(struct object_list *list);

enum elf_kind { ELF_KIND_NONE, ELF_KIND_OBJECT, ELF_KIND_EXECUTABLE };

/* Judges by the header alone. Any ELF file that is not an executable counts as an object. */
enum elf_kind elf_kind_of(const void *bytes, size_t size);

bool object_to_elf(const struct object *object, struct buffer *bytes, struct error *error);
bool object_from_elf(const char *name, const void *bytes, size_t size, struct object **object,
                     struct error *error);
