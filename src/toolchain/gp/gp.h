/* The .gp files of Graphcore's compiler: objects for several targets, and their vertex classes. */
#pragma once

#include "src/support/file.h"
#include "src/toolchain/object.h"
#include "src/toolchain/vertex/class.h"

/* By the name's ending, or else by the first bytes: the format has no magic number. */
bool gp_recognises(const char *name, const void *bytes, size_t size);

/* Appends the objects and the classes of the variant that suits `arch`; either list may be null.
 * An `arch` of 0 takes the newest variant. */
bool gp_load(const char *name, const void *bytes, size_t size, enum isa_arch arch,
             struct object_list *objects, struct vertex_classes *classes, struct error *error);

/* Appends the classes of a file whose objects are those from `first` on: what their sections
 * declare, or if they have none, what a .gp file's metadata does. */
bool load_vertex_classes(const char *path, enum isa_arch arch, const struct object_list *objects,
                         size_t first, struct vertex_classes *classes, struct error *error);

/* Appends the names of the file's variants, such as "cpu, ipu1, ipu2". */
bool gp_list_variants(const char *name, const void *bytes, size_t size, struct buffer *text,
                      struct error *error);

bool gp_has_variant(const char *name, const void *bytes, size_t size, enum isa_arch arch,
                    bool *has_it, struct error *error);

struct gp_variant {
    enum isa_arch arch;
    struct object_list objects;
};

/* Into an empty buffer (gp_write.c). */
bool gp_write(const struct gp_variant *variants, size_t count, struct buffer *file,
              struct error *error);
