/* Saying what a file is (docs/sdk.md). */
#ifndef IPUSIM_INSPECT_H
#define IPUSIM_INSPECT_H

#include "ipusim/run.h"

enum {
    IPUSIM_INSPECT_JSON = 1, /* a document of the format "ipusim-inspect/1", in place of text */
    IPUSIM_INSPECT_TILE = 2  /* list the symbols of `tile`, not those of the first tile */
};

typedef struct ipusim_inspect_options {
    uint32_t size;
    uint32_t flags; /* IPUSIM_INSPECT_* */
    uint32_t tile;
    uint32_t reserved;               /* 0 */
    const ipusim_load_options *load; /* the target, defines and so on; may be null */
} ipusim_inspect_options;

/* Describes a .gp file, an object, assembly, or anything that ipusim_executable_load takes: its
 * architecture, vertices and fields, streams, symbols and memory by tile. */
IPUSIM_API ipusim_status ipusim_inspect(const char *path, const ipusim_inspect_options *options,
                                        ipusim_text **text, ipusim_error **error);

#endif
