/* The type of a vertex's field: a chain that leads from what the state holds to the elements. */
#pragma once

#include "src/support/buffer.h"
#include "src/support/type.h"
#include "src/toolchain/vertex/reference.h"

enum { FIELD_MAX_RANK = 4, FIELD_MAX_ALIGNMENT = 32768 };

/* The values are those of ipusim_field_access. */
enum field_access { FIELD_VALUE = 0, FIELD_INPUT = 1, FIELD_OUTPUT = 2, FIELD_IN_OUT = 3 };

enum field_kind {
    FIELD_SCALAR,
    FIELD_STRUCT,  /* bytes that only the vertex understands */
    FIELD_ARRAY,   /* a fixed number of values, in place */
    FIELD_POINTER, /* refers to one element, as Input<float> does */
    FIELD_VECTOR   /* refers to any number; a VectorList is two of these */
};

struct scalar_type {
    const char *name; /* as C++ writes it */
    ipusim_type type;
};

/* Where something must lie. All zeros is anywhere. */
struct memory_demands {
    uint32_t alignment;
    uint32_t below; /* an address by which it must end, or 0 */
    bool interleaved;
    /* It shares no memory element with what has a bit of `apart` among its `groups`. */
    uint64_t groups, apart;
};

struct field_type {
    enum field_kind kind;
    enum field_access access;         /* of the Input, Output or InOut that starts here */
    const struct scalar_type *scalar; /* FIELD_SCALAR */
    uint32_t bytes;                   /* FIELD_STRUCT */
    uint32_t length;                  /* FIELD_ARRAY */
    uint32_t alignment;               /* of a struct, or as declared for a vector's elements */
    bool interleaved;                 /* as declared for a vector's elements */
    enum vector_layout layout;
    struct field_type *element;   /* owned; null at the end of the chain */
    struct memory_demands target; /* of what it refers to; vertex_class_finish works these out */
};

/* Null if C++ has no such type. */
const struct scalar_type *scalar_type_named(const char *name);

/* A quarter takes either kind of FP8, or bytes. */
bool scalar_type_takes(const struct scalar_type *scalar, ipusim_type type);

/* Puts a link in front of *end, a field's type or a type's element. Null if memory runs out. */
struct field_type *field_type_insert(struct field_type **end, enum field_kind kind);
/* Turns a vector of scalars, with a list's layout, into the list's two links. */
bool field_type_add_rows(struct field_type *list);
/* Puts an Input, Output or InOut around *type. */
bool field_type_give_access(struct field_type **type, enum field_access access);
void field_type_free(struct field_type *type);

static inline bool field_type_refers(const struct field_type *type) {
    return type->kind == FIELD_POINTER || type->kind == FIELD_VECTOR;
}

/* What it takes up in the state or a table. */
uint64_t field_type_bytes(const struct field_type *type);
uint32_t field_type_alignment(const struct field_type *type);
/* The number of indices that lead to one element. */
unsigned field_type_rank(const struct field_type *type);
const struct field_type *field_type_leaf(const struct field_type *type);
enum field_access field_type_access(const struct field_type *type);
struct reference_form field_type_form(const struct field_type *type);
/* The greatest size that Poplar promises for a dimension below the rank. */
uint32_t field_type_max_size(const struct field_type *type, unsigned dimension);

bool field_type_check(const struct field_type *type, struct error *error);
/* As C++ writes it; "?" for null. */
void field_type_print(const struct field_type *type, struct buffer *text);
