/* The pass that turns programs into steps. */
#pragma once

#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

/* Adds the steps to `lowered`, their buffers and vertex state to the layout, and what the host does
 * to the manifest. */
bool lower_programs(const struct program *const *programs, size_t count, bool merges_stream_copies,
                    struct layout *layout, ipusim_executable *executable,
                    struct lowered_programs *lowered);
/* Turns the chunks in the manifest's actions into addresses. */
void resolve_actions(struct layout *layout, ipusim_executable *executable);
