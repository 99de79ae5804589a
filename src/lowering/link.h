/* The pass that links the code that vertices use. */
#pragma once

#include "src/lowering/compile.h"
#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

bool link_codelets(struct layout *layout, struct lowered_programs *lowered,
                   ipusim_executable *executable, const struct compile_options *settings);
