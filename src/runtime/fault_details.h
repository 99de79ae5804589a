/* What a report adds to a tile's fault: the other side of a conflict and its remedy, the operands
 * of arithmetic, and the callers. */
#pragma once

#include <jansson.h>

#include "sim/tile.h"
#include "src/executable/executable.h"

/* Indented lines. */
void describe_fault_details(const struct tile_program *program, const struct sim_tile *tile,
                            struct buffer *text);
/* Takes the fault's entry and gives it back; null without memory. */
json_t *with_fault_details(json_t *entry, const struct tile_program *program,
                           const struct sim_tile *tile, bool with_backtrace);
