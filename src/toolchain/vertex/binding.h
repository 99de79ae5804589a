/* What one vertex's fields are given, index by index, and the state that follows from that.
 * Graphs and `ipusim call` differ only in what an operand is, and in how they find addresses. */
#pragma once

#include "src/toolchain/vertex/class.h"

struct binding;

/* Such as x[2]. */
struct field_path {
    const struct vertex_field *field;
    const uint64_t *indices;
    unsigned count;
};

/* Elements that lie somewhere else: a tensor, or a buffer. */
struct bound_operand {
    const void *source; /* the caller's; not null */
    unsigned rank;
    const uint64_t *shape;
};

/* The class must outlive the binding, and have no problem. Null if memory runs out. */
struct binding *binding_create(const struct vertex_class *class);
void binding_free(struct binding *binding);

/* The type that the path's indices lead to, or null after a failure. */
const struct field_type *binding_type_at(const struct binding *binding, struct field_path path,
                                         struct error *error);

/* Each of these replaces what the path had, and changes nothing if it is refused. A vector whose
 * size has not been set grows to take an index. */

/* Each vector of vectors takes one leading dimension, and an innermost vector all the rest. The
 * caller checks the type of the elements. */
bool binding_connect(struct binding *binding, struct field_path path, struct bound_operand operand,
                     struct error *error);
bool binding_set_size(struct binding *binding, struct field_path path, uint64_t size,
                      struct error *error);
/* Sets a value, or a whole innermost vector of values. What is never set is zero, or empty. */
bool binding_set_value(struct binding *binding, struct field_path path, const void *data,
                       uint64_t bytes, struct error *error);

/* Whether the latest change took an operand's place. */
bool binding_has_replaced(const struct binding *binding);
typedef void operand_visitor(void *context, const struct vertex_field *field, const void *source,
                             uint64_t begin, uint64_t count);
void binding_visit_operands(const struct binding *binding, operand_visitor *visit, void *context);

/* A stretch of memory that a vertex reaches: its state, a table, values, or part of an operand. */
struct state_block {
    const struct vertex_field *field; /* null for the state */
    const struct field_type *type;    /* of the reference to it; null for the state */
    uint32_t holder, at;              /* the block and the offset at which that reference lies */
    uint32_t count;                   /* of its elements */
    const void *source;               /* an operand's, or null */
    uint64_t begin;                   /* its first element in the operand */
    uint32_t start, bytes;            /* without a source: its contents in state_layout.contents */
};

/* Block 0 is the state, and each block follows its holder. References are left as zeros, since they
 * wait for addresses (reference.h). Starts as {0}. */
struct state_layout {
    ARRAY(struct state_block) blocks;
    struct buffer contents;
};

/* Replaces what the layout held. Fails if something is not connected, with a message that names the
 * field and then `owner`, such as "a 'Sum' vertex on tile 3". */
bool binding_lay_out(const struct binding *binding, const char *owner, struct state_layout *layout,
                     struct error *error);
void state_layout_free(struct state_layout *layout);
