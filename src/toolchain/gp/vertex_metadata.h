/* Decodes the vertex classes of one variant of a .gp file. */
#pragma once

#include "src/toolchain/gp/capnp.h"
#include "src/toolchain/gp/gp.h"
#include "src/toolchain/gp/sdk_types.h"

/* Metadata that cannot be understood becomes its class's `problem`, so that the code stays usable.
 * The caller checks the message afterwards. */
bool vertex_metadata_read(struct capnp_struct metadata, enum sdk_era era,
                          struct vertex_classes *classes, struct error *error);
