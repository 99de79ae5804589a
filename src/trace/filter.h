/* A choice of tiles and cycles, as the options of run and export give it. */
#pragma once

#include "src/support/error.h"

struct trace_filter {
    bool *tiles; /* by tile number; null means all */
    uint32_t tile_count;
    uint64_t first_cycle, last_cycle;
};

/* Either text may be null. Free the filter even after a failure. */
bool trace_filter_parse(struct trace_filter *filter, const char *tiles, const char *cycles,
                        uint32_t tile_count, struct error *error);
void trace_filter_free(struct trace_filter *filter);

bool trace_filter_has_tile(const struct trace_filter *filter, uint64_t tile);

/* Whether any cycle from `start` up to but not including `end` is chosen. */
static inline bool trace_filter_overlaps(const struct trace_filter *filter, uint64_t start,
                                         uint64_t end) {
    return start <= filter->last_cycle && end > filter->first_cycle;
}
