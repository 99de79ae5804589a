/* Steps that every rank takes together once a run has ended. */
#pragma once

#include "src/runtime/simulation.h"

/* All take the outcome, and its cause, of the lowest rank that ended of its own accord. */
bool ranks_agree_on_outcome(struct ranks *ranks, enum outcome *outcome, struct error *cause,
                            struct error *error);
/* The first rank's values become the sums over all ranks. */
bool ranks_add_up(struct ranks *ranks, uint64_t *values, size_t count, struct error *error);
/* The first rank's `contents` become the tensor as the tiles hold it. */
bool ranks_collect_tensor(struct ranks *ranks, const struct machine *machine, uint32_t chip_tiles,
                          const struct host_tensor *tensor, struct buffer *contents,
                          struct error *error);
