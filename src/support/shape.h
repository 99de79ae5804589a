/* The sizes of an array's axes, outermost first. */
#pragma once

#include <stdint.h>

#include "src/support/buffer.h"

/* NumPy's limit. A graph's tensors have at most IPUSIM_MAX_RANK axes. */
enum { SHAPE_MAX_RANK = 32 };

struct shape {
    unsigned rank;
    uint64_t sizes[SHAPE_MAX_RANK];
};

/* `rank` must not exceed SHAPE_MAX_RANK. */
struct shape shape_from(unsigned rank, const uint64_t *sizes);
bool shape_equals(const struct shape *a, const struct shape *b);
/* The product of the sizes of axes `begin` to `end` - 1; UINT64_MAX if that overflows. */
uint64_t shape_product(const struct shape *shape, unsigned begin, unsigned end);
uint64_t shape_elements(const struct shape *shape);
/* Widens `shape` to hold `other` by NumPy's rules, or gives false. */
bool shape_broadcast(struct shape *shape, const struct shape *other);
/* Appends the sizes with no brackets, as in "2, 3". */
void shape_print(const struct shape *shape, struct buffer *text);
