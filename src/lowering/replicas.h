/* Extends the first replica's results to the others. */
#pragma once

#include "src/lowering/layout.h"
#include "src/lowering/steps.h"

/* Repeats the first replica's messages for the others, and adds the step's between replicas. */
bool add_replica_messages(struct layout *layout, const struct lowered_step *step,
                          sim_link_messages *messages);
/* Copies the first replica's tiles, and extends the host's tensors and transfers to the copies. */
bool replicate(struct layout *layout, ipusim_executable *executable);
