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
    bool keep_all;                     /* drops nothing but unused library objects */
    const struct named_value *symbols; /* absolute */
    size_t symbol_count;
    /* Nothing is placed here, and no code in the same elements. */
    const struct address_range *reserved;
    size_t reserved_count;
    uint32_t supervisor_stack_bytes, worker_stack_bytes;
    uint32_t memory_bytes;
    uint32_t code_room; /* bytes after image.code_end that stay free for the caller's own code */
};

/* The objects are not changed, and the image does not refer to them. Overflow is
 * IPUSIM_DOES_NOT_FIT with the fields bytes_needed and bytes_available. */
bool link_objects(struct object *const *objects, size_t count, const struct link_options *options,
                  struct image *image, struct error *error);
