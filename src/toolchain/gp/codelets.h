/* The .gp files of Graphcore's compiler: objects for several targets, and their vertex classes. */
#pragma once

#include "src/support/npy.h"
#include "src/toolchain/object.h"

enum field_access { FIELD_VALUE, FIELD_INPUT, FIELD_OUTPUT, FIELD_IN_OUT };

/* How a vertex state refers to a vector. */
enum field_layout {
    FIELD_POINTER,    /* a 32-bit address */
    FIELD_SPAN,       /* that, then a 32-bit count of elements */
    FIELD_SHORT_SPAN, /* the count in bits 31:20 of the address */
    FIELD_SCALED_128  /* 16 bits: the address divided by 16 */
};

struct codelet_field {
    char *name;
    char *type_name; /* as C++ writes it */
    uint32_t offset; /* in the vertex state */
    enum field_access access;
    ipusim_type dtype;
    /* 0 is a scalar: in the state if FIELD_VALUE, else behind a pointer. 1 is a vector. 2 is a
     * vector of rows: the state refers to a table, whose entries each refer to a row. */
    unsigned depth;
    enum field_layout layout;     /* of what the state holds */
    enum field_layout row_layout; /* of a table's entries */
    uint32_t alignment;           /* of the elements, or of each row */
    bool interleaved;             /* the elements must be in region 1 */
};

enum codelet_kind { CODELET_WORKER, CODELET_MULTI, CODELET_SUPERVISOR };

struct codelet_class {
    char *name;
    char *entry; /* "__runCodelet_" and the name */
    enum codelet_kind kind;
    uint32_t size, alignment; /* of the state */
    ARRAY(struct codelet_field) fields;
    char *problem; /* why the fields cannot be bound, or null */
};

/* Starts as {0}. */
struct codelet_classes {
    struct codelet_class *items;
    size_t count, capacity;
};

/* By the name's ending, or else by the first bytes: the format has no magic number. */
bool gp_recognises(const char *name, const void *bytes, size_t size);

/* Appends the objects and the classes of the variant that suits `arch`; either list may be null.
 * An `arch` of 0 takes the newest variant. */
bool gp_load(const char *name, const void *bytes, size_t size, enum isa_arch arch,
             struct object_list *objects, struct codelet_classes *classes, struct error *error);

/* Appends the classes of a file, and does nothing if it is no .gp file. */
bool gp_load_classes(const char *path, enum isa_arch arch, struct codelet_classes *classes,
                     struct error *error);

/* Appends the names of the file's variants, such as "cpu, ipu1, ipu2". */
bool gp_list_variants(const char *name, const void *bytes, size_t size, struct buffer *text,
                      struct error *error);

void codelet_classes_free(struct codelet_classes *classes);

/* By the name of the class or of its entry; null if there is none. */
const struct codelet_class *codelet_find_class(const struct codelet_classes *classes,
                                               const char *name);

/* Fails with the nearest name, or with the class's problem. */
const struct codelet_field *codelet_find_field(const struct codelet_class *vertex, const char *name,
                                               struct error *error);

/* Bytes that the field takes up in the state, and that one reference of a layout does. */
uint32_t codelet_field_size(const struct codelet_field *field);
uint32_t field_layout_size(enum field_layout layout);
