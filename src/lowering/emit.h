/* The pass that writes each tile's supervisor code. */
#pragma once

#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

bool emit_code(struct layout *layout, struct lowered_programs *lowered,
               ipusim_executable *executable);
