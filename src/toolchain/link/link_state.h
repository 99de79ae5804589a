/* What the linker's stages share: binding names, selecting sections, sizing the stacks, placing
 * and building the image. */
#pragma once

#include "src/support/names.h"
#include "src/toolchain/link/linker.h"

/* The tables of functions that a C library runs before and after main. */
enum link_table { TABLE_NONE, TABLE_PREINIT, TABLE_INIT, TABLE_FINI, TABLE_COUNT };

struct link_section {
    const struct object_section *section;
    uint32_t object;
    uint32_t address, alignment;
    uint32_t symbols; /* the first of its list in linker.symbols, or 0 */
    enum link_table table;
    bool discarded; /* another object brought the same COMDAT group */
    bool live;
};

struct link_object {
    const struct object *object;
    uint32_t first_section; /* in linker.sections */
    uint32_t constants;     /* the first of its absolute symbols in linker.symbols, or 0 */
    bool included;
};

/* A symbol that images list. */
struct link_symbol {
    const struct object_symbol *symbol;
    uint32_t next;
};

/* With a null symbol, a number from the options or one that the linker provides. */
struct definition {
    const struct object_symbol *symbol;
    uint32_t object;
    uint32_t value;
    enum link_table table; /* that it is the start or the end of */
    bool is_provided;
};

struct stack_need {
    uint64_t bytes;
    const char *function;  /* where the deepest chain of calls starts */
    const char *hungriest; /* the function with the largest frame in that chain */
};

/* The patch's address counts from the start of the section `target`. */
struct debug_address {
    struct debug_patch patch;
    uint32_t target;
};

typedef ARRAY(uint32_t) index_list;

struct linker {
    struct link_options options; /* with the selection's roots and stacks */
    uint32_t least_supervisor_stack, least_worker_stack;
    struct error *error;
    ARRAY(struct link_object) objects;
    ARRAY(struct link_section) sections;
    ARRAY(struct link_symbol) symbols;
    ARRAY(struct definition) definitions;
    struct name_table global_names, local_names; /* index the definitions */
    struct name_table group_names, library_names;
    index_list included;            /* objects, in the order that they were needed */
    index_list kept;                /* sections that every image has */
    index_list tables[TABLE_COUNT]; /* their sections, in the order that they run */
    struct call_graph *calls;       /* null if no object has stack records */
    struct debug_sections *debug;   /* null if no object has DWARF */
    ARRAY(struct debug_address) debug_addresses;

    /* The selection. */
    index_list live; /* sections, in rising order */
    bool has_table[TABLE_COUNT];
    struct definition entry;
    struct address_range heap;
    struct stack_need supervisor_need, worker_need;
};

static inline struct link_section *link_live_section(const struct linker *linker, size_t index) {
    return &linker->sections.items[linker->live.items[index]];
}

static inline bool link_push(struct linker *linker, index_list *list, size_t item) {
    uint32_t *added = ARRAY_PUSH(*list);
    if (added)
        *added = (uint32_t)item;
    return added || fail_memory(linker->error);
}

/* Fills in the defaults. */
bool link_complete_options(const struct link_options *given, struct link_options *options,
                           struct error *error);

/* Includes objects and binds names. */
bool link_resolve(struct linker *linker);
/* Finds the sections that the entry and the roots lead to. */
bool link_mark(struct linker *linker);

/* A global symbol if there is one, else the first local one. */
bool link_find_name(const struct linker *linker, const char *name, struct definition *definition);

bool link_define(struct linker *linker, const char *name, struct definition definition);

/* link_provided.c: the symbols that the linker defines where no object does. */
bool link_provide_symbols(struct linker *linker);
bool link_collect_tables(struct linker *linker);
/* Gives them their values, once everything has its place. */
void link_settle_provided(struct linker *linker, const struct image *image);

/* link_debug.c: the first once names are bound, and the second for each image. */
bool link_join_debug(struct linker *linker);
bool link_describe_debug(const struct linker *linker, struct image *image);

/* link_stacks.c: grows the options' stacks to what the selection needs. */
void link_size_stacks(struct linker *linker);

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
