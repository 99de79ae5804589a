/* The engine as a chip uses it: threads that each advance some of the tiles. */
#pragma once

#include "sim/chip.h"

const struct sim_target *sim_engine_target(const struct sim_engine *engine);

/* Advances each tile until its limit, a wait, or the need for a lane that is not published yet.
 * Tiles that are left when `cancel` is set stay where they are. */
void sim_engine_advance(struct sim_engine *engine, struct sim_tile *const *tiles, size_t count,
                        const atomic_bool *cancel);
