/* The pass that settles each tile's code and data together. */
#pragma once

#include "src/lowering/compile.h"
#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

/* Allocates and emits until the two agree. */
bool lay_out_tiles(struct layout *layout, struct lowered_programs *lowered,
                   ipusim_executable *executable, const struct compile_options *settings);
/* Whether some tile overflows, though none would with only the data that is always live. */
bool temporaries_overflow(const struct layout *layout);
