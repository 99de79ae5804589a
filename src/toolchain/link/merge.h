/* Joins objects into one relocatable object. Sections stay apart, and global symbols meet. */
#pragma once

#include "src/toolchain/object.h"

bool objects_merge(const struct object_list *objects, struct object **merged, struct error *error);
