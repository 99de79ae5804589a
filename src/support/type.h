/* The element types: one table for graphs, executables, files and front ends. The numbers are the
 * public ipusim_type's. Saved files hold both numbers and names, so neither may change. */
#pragma once

#include "ipusim/graph.h"
#include "src/support/error.h"

enum {
    TYPE_NONE = -1, /* stands for a foreign type that has no equal here */
    TYPE_COUNT = IPUSIM_DOUBLE + 1
};

/* NumPy's name, such as "float32", and the bytes of an element; "" and 0 for what is no type. */
const char *type_name(ipusim_type type);
unsigned type_size(ipusim_type type);

bool type_is_floating(ipusim_type type);
bool type_is_signed(ipusim_type type); /* a signed integer */
bool type_is_fp8(ipusim_type type);
/* Whether a graph's variables can hold it. */
bool type_is_on_tiles(ipusim_type type);

/* The type under which files and hosts see the elements. NumPy has no FP8, so those are uint8. */
ipusim_type type_in_numpy(ipusim_type type);
/* NumPy's letter for its kind: b, i, u or f. */
char type_numpy_kind(ipusim_type type);

/* The type with this name, or TYPE_NONE. */
ipusim_type type_named(const char *name);
/* Takes the name of one of NumPy's types from a user, and suggests one if it is wrong. */
bool type_parse(const char *name, ipusim_type *type, struct error *error);

/* Any byte but 0 is true, and the tiles' code takes true to be 1. Other types stay as they are. */
static inline void normalise_bools(ipusim_type type, void *data, uint64_t bytes) {
    uint8_t *elements = data;
    for (uint64_t i = 0; type == IPUSIM_BOOL && i < bytes; i++)
        elements[i] = elements[i] != 0;
}
