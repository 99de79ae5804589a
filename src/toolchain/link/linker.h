/* Lays objects out in a tile's SRAM.
 *
 * Code comes first, from the bottom of memory. Stacks and data follow, from the first element
 * that holds no code and that no context fetches ahead into. */
#pragma once

#include "src/toolchain/assembler.h"
#include "src/toolchain/image.h"

enum {
    LINK_DEFAULT_STACK_BYTES = 1024,
    LINK_DEFAULT_MEMORY_BYTES = 624 * 1024,
    /* A worker's stack grows down from $mworker_base; this much scratch space lies above it. */
    LINK_WORKER_SCRATCH_BYTES = 256,
    /* Kernels may read this far past the end of their data. */
    LINK_OVERREAD_BYTES = 24
};

struct address_range {
    uint32_t address, size;
};

/* Zero gives each default. */
struct link_options {
    const char *entry; /* null for an image with no entry; may be a local symbol, as roots may */
    /* Sections that neither the entry nor a root leads to are dropped. A root that no object
     * defines is passed over, so that the caller can say who asked for it. */
    const char *const *roots;
    size_t root_count;
    /* Whose stack the code uses. The entry is the supervisor's, and roots in code are workers'. */
    bool entry_is_worker;
    size_t supervisor_root_count;      /* the first so many roots are the supervisor's instead */
    bool keep_all;                     /* drops nothing but unused library objects */
    const struct named_value *symbols; /* absolute */
    size_t symbol_count;
    /* Nothing is placed here, and no code in the same elements. */
    const struct address_range *reserved;
    size_t reserved_count;
    /* The least: a stack grows to what the code's stack records ask for. */
    uint32_t supervisor_stack_bytes, worker_stack_bytes;
    uint32_t supervisor_stack_in_use; /* by the caller's own code, when it calls a root */
    bool has_one_worker;              /* so all six get the same stack */
    bool data_at_top;                 /* leaves the middle of memory free, where it can */
    bool omit_unused_objects;         /* from the image's constants and source files */
    uint32_t memory_bytes, workers;
    uint32_t code_room; /* bytes after image.code_end that stay free for the caller's own code */
};

/* The objects are not changed, and the image does not refer to them. Overflow is
 * IPUSIM_DOES_NOT_FIT with the fields bytes_needed and bytes_available. */
bool link_objects(struct object *const *objects, size_t count, const struct link_options *options,
                  struct image *image, struct error *error);

/* Whether the linker defines this symbol where no object does. */
bool link_provides(const char *name);

/* For many images from the same objects. Names are bound once, and an image then takes time in
 * proportion to what it holds. The linker borrows the objects, the options' arrays and the error.
 */
struct linker;

/* The options' roots are all that any image may ask for. Null on failure. */
struct linker *link_open(struct object *const *objects, size_t count,
                         const struct link_options *options, struct error *error);
void link_close(struct linker *linker);

/* Chooses the next image's sections and sizes its stacks. */
bool link_select(struct linker *linker, const char *const *roots, size_t root_count,
                 size_t supervisor_root_count);
/* Appends bytes that are equal for two selections only if their images are. */
void link_identify_selection(const struct linker *linker, struct buffer *key);
/* Appends a sentence for each stack that had to grow, naming the function that needs it. */
void link_explain_stacks(const struct linker *linker, struct buffer *text);
bool link_build(struct linker *linker, struct image *image);
