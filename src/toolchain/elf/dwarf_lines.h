/* Source lines from a compiler's debugging information. */
#pragma once

#include "src/toolchain/object.h"

enum { DWARF_MAX_LINE_BYTES = 2 << 20, DWARF_MAX_FILES = 4096 };

/* Fills the line tables of the code sections from the object's own .debug_line. One that is damaged
 * or too large is passed over, as the code is good without it. False when memory runs out. */
bool object_read_dwarf_lines(struct object *object);
