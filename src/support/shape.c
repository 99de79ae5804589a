#include "src/support/shape.h"

#include <inttypes.h>
#include <string.h>

struct shape shape_from(unsigned rank, const uint64_t *sizes) {
    struct shape shape = {.rank = rank};
    for (unsigned axis = 0; axis < rank; axis++)
        shape.sizes[axis] = sizes[axis];
    return shape;
}

bool shape_equals(const struct shape *a, const struct shape *b) {
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes) == 0;
}

uint64_t shape_product(const struct shape *shape, unsigned begin, unsigned end) {
    uint64_t product = 1;
    for (unsigned axis = begin; axis < end; axis++)
        if (__builtin_mul_overflow(product, shape->sizes[axis], &product))
            product = UINT64_MAX;
    return product;
}

uint64_t shape_elements(const struct shape *shape) { return shape_product(shape, 0, shape->rank); }

bool shape_broadcast(struct shape *shape, const struct shape *other) {
    struct shape both = {.rank = shape->rank > other->rank ? shape->rank : other->rank};
    for (unsigned back = 1; back <= both.rank; back++) {
        uint64_t ours = back <= shape->rank ? shape->sizes[shape->rank - back] : 1;
        uint64_t theirs = back <= other->rank ? other->sizes[other->rank - back] : 1;
        if (ours != theirs && ours != 1 && theirs != 1)
            return false;
        both.sizes[both.rank - back] = ours == 1 ? theirs : ours;
    }
    *shape = both;
    return true;
}

void shape_print(const struct shape *shape, struct buffer *text) {
    for (unsigned axis = 0; axis < shape->rank; axis++)
        buffer_printf(text, "%s%" PRIu64, axis ? ", " : "", shape->sizes[axis]);
}
