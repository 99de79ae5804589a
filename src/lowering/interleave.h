/* The pass that makes a pipeline's stages run at once. */
#pragma once

#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

/* Once the code has been written, reorders the ticks' steps; it must then be written again. */
bool interleave_stages(struct layout *layout, struct lowered_programs *lowered,
                       ipusim_executable *executable);
bool sits_out(const struct lowered_step *step, uint32_t tile);
/* The other stages' barriers on the tile's chip, between this barrier and the tile's next. */
uint32_t barriers_to_sit_out(const struct layout *layout, const struct lowered_programs *lowered,
                             const struct lowered_step *after, uint32_t tile);
bool time_stages(struct layout *layout, struct lowered_programs *lowered,
                 ipusim_executable *executable);
