/* What a debugger needs of the run that it is attached to. */
#pragma once

#include "ipusim/debug.h"
#include "src/runtime/simulation.h"

struct debuggee {
    void *owner;
    struct simulation *simulation; /* at cycle 0 when the debugger is made */
    /* As simulation_advance. */
    bool (*advance)(void *owner, uint64_t cycle, bool one_superstep, struct error *error);
    /* Back to cycle 0, with all as it was then. Pointers to chips and tiles become stale. */
    bool (*restart)(void *owner, struct error *error);
    void (*detach)(void *owner); /* when the debugger is released */
};

bool debugger_create(const struct debuggee *debuggee, ipusim_debugger **debugger,
                     struct error *error);
