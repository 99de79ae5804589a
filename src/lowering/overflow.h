/* Refusals of graphs that do not fit. */
#pragma once

#include "src/lowering/compile.h"
#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

/* These fail the graph, once every tile has been allocated. */
bool refuse_data(struct layout *layout, const struct lowered_programs *lowered,
                 const struct compile_options *settings, uint32_t tile);
bool refuse_code(struct layout *layout, uint32_t tile);
