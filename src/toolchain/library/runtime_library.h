/* The routines that compiled code calls without defining them. The built-in library has memcpy,
 * division and the like. The C library is a file that comes with the compiler. */
#pragma once

#include "src/support/names.h"
#include "src/toolchain/object.h"

/* Symbols of the built-in library (start.s). */
#define RUNTIME_MAIN_ENTRY "__start_main"
#define RUNTIME_CONSTRUCTORS "__run_constructors"
#define RUNTIME_CONSTRUCTORS_DONE "__constructors_done"

/* Loaded when a program first needs them. Starts as {0}. */
struct runtime_libraries {
    struct object_list objects; /* the built-in library, and then the C library's members */
    struct name_table definers; /* for each symbol, its object */
    bool has_sought_c_library;
};

/* Gives how many of the libraries' objects, from the first, to link with these. */
bool runtime_libraries_choose(struct runtime_libraries *libraries, struct object *const *objects,
                              size_t count, size_t *chosen, struct error *error);
void runtime_libraries_free(struct runtime_libraries *libraries);

/* Appends each library, once, if the objects need it. Their objects have `is_fallback`. */
bool runtime_library_add(struct object_list *objects, struct error *error);

/* Whether one of the libraries in the list defines the symbol. */
bool runtime_library_defines(const struct object_list *objects, const char *symbol);
