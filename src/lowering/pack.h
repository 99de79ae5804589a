/* The pass that fills in the executable. */
#pragma once

#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

/* Adds the addresses to a tile's vertex state, or to a copy of it. */
void apply_fixups(const struct layout *layout, const struct tile_plan *plan, char *state);
bool pack_executable(struct layout *layout, const struct lowered_programs *lowered,
                     ipusim_executable *executable);
