/* What the vertices of a compute set write. */
#pragma once

#include "src/lowering/layout.h"

/* Elements of an output, where their variable keeps them. */
struct vertex_write {
    const struct vertex *vertex;
    const struct tensor *tensor;
    uint32_t field; /* its offset in the state */
    uint64_t begin; /* the first one's index in the tensor */
    struct extent extent;
    bool is_copy; /* the vertex works on a buffer, which is scattered afterwards */
};

/* Fails the graph if a write would be lost. Reorders the writes. */
bool check_writers(struct layout *layout, struct vertex_write *writes, size_t count);
