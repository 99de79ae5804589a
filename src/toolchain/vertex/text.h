/* Vertex classes as text. docs/vertices.md has the grammar. */
#pragma once

#include "src/toolchain/object.h"
#include "src/toolchain/vertex/class.h"

#define VERTEX_TEXT_FORMAT "ipusim-vertices/1"
/* An object declares its classes in sections of this name. */
#define VERTEX_TEXT_SECTION ".ipusim.vertices"

/* Fills in and finishes a class that has its name, from what stands between the braces. */
bool vertex_class_parse(struct vertex_class *class, const char *text, struct error *error);

/* Appends the classes of a whole text, or of several joined ones. `name` is for messages. */
bool vertex_classes_parse(const char *name, const char *text, struct vertex_classes *classes,
                          struct error *error);

/* Appends the classes that the objects from `first` on declare. Equal declarations count once. */
bool vertex_classes_from_objects(const struct object_list *objects, size_t first,
                                 struct vertex_classes *classes, struct error *error);

/* Without the format's line, which must come before the first class. */
void vertex_class_print(const struct vertex_class *class, struct buffer *text);
