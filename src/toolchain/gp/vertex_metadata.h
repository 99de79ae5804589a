/* Decodes the vertex classes of one variant of a .gp file. */
#pragma once

#include "src/toolchain/gp/capnp.h"
#include "src/toolchain/gp/codelets.h"
#include "src/toolchain/gp/sdk_types.h"

enum {
    CODELET_MAX_CLASSES = 100000,
    CODELET_MAX_FIELDS = 1000, /* of one class */
    CODELET_MAX_NAME = 4096,
    CODELET_MAX_TOTAL_FIELDS = 100000,
    CODELET_MAX_STATE_BYTES = 1 << 20
};

/* Metadata that cannot be understood becomes its class's `problem`, so that the code stays usable.
 * The caller checks the message afterwards. */
bool vertex_metadata_read(struct capnp_struct metadata, enum sdk_era era,
                          struct codelet_classes *classes, struct error *error);
