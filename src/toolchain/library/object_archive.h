/* A library of ELF objects in the format of `ar`. */
#pragma once

#include "src/toolchain/object.h"

bool object_archive_recognises(const void *bytes, size_t size);

/* Appends each member as a library object named "name(member)". The linker indexes the members'
 * own symbol tables, so the archive need not have an index, and a stale one does no harm. */
bool object_archive_read(const char *name, const void *bytes, size_t size,
                         struct object_list *objects, struct error *error);

/* Appends an archive with no index, in GNU's form, whose members have the objects' names. */
bool object_archive_write(const struct object_list *objects, struct buffer *file,
                          struct error *error);
