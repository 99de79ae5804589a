/* The inside of a binding. */
#pragma once

#include "src/toolchain/vertex/binding.h"

/* What one reference has been given: an operand, values, or a slot for each index. */
struct slot {
    uint32_t count;
    bool has_size; /* it was set, so the count does not change by itself */
    bool is_given;
    const void *source;
    uint64_t begin;
    void *items; /* `count` values or slots, unless there is a source */
    size_t capacity;
};

struct binding {
    const struct vertex_class *class;
    bool has_replaced;
    uint8_t *state;      /* with the values that lie in it */
    struct slot slots[]; /* by field */
};

static inline bool holds_slots(const struct field_type *type) {
    return field_type_refers(type->element);
}

static inline struct slot *slot_at(const struct slot *slot, uint64_t index) {
    return (struct slot *)slot->items + index;
}

/* Such as "x[2]". */
void field_path_print(struct field_path path, struct buffer *text);
