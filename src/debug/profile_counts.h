/* What the profile's counting and its report share. */
#pragma once

#include "src/debug/profile.h"

enum {
    PROFILE_WORDS = SIM_REGION0_BYTES / 4,
    PROFILE_PAGE_WORDS = 128,
    PROFILE_WAITING = SIM_STALL_COUNT
};

struct line_counts {
    uint64_t executions, cycles;
    uint64_t slots; /* cycles of the tile: one for each turn of a worker, and no waiting */
    uint64_t stalls[PROFILE_WAITING + 1]; /* in cycles */
};

struct tile_profile {
    struct sim_observer observer;
    struct line_counts *pages[PROFILE_WORDS / PROFILE_PAGE_WORDS]; /* null until code there runs */
    struct line_counts lost; /* takes the counts when memory has run out */
    uint64_t turn_cycles;
    struct sim_summary previous; /* the supervisor's latest issue */
    bool has_previous;
};

struct profile {
    const ipusim_executable *executable;
    struct tile_profile *tiles; /* one for each of the executable's */
};
