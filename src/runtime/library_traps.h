/* What a fault means when it is in one of the built-in library's routines that only trap. */
#pragma once

#include "sim/tile.h"
#include "src/executable/executable.h"

/* Appends a phrase such as "the program exited with status 3". False for any other fault. */
bool describe_library_trap(const struct tile_program *program, const struct sim_tile *tile,
                           struct buffer *text);
