/* The routines that compiled code calls without defining them: memcpy, division and the like. */
#pragma once

#include "src/toolchain/object.h"

/* What a fault in this routine means, if it is one of the library's that only trap; or null. */
const char *runtime_library_trap_cause(const char *symbol);

/* Appends the library, once, if an object leaves one of its symbols undefined. */
bool runtime_library_add(struct object_list *objects, struct error *error);

bool runtime_library_is(const struct object *object);
/* Null if the list does not have it. */
const struct object *runtime_library_in(const struct object_list *objects);

bool runtime_library_defines(const struct object *library, const char *symbol);
bool runtime_library_is_needed_by(const struct object *library, const struct object *object);
