/* What a pod does about each of its target's failures. */
#pragma once

#include "sim/pod/routing.h"

enum sim_remedy {
    SIM_REROUTE,
    SIM_SWAP_CUBE,
    SIM_CHIP_LOST, /* `chip` has a program, and there is no spare */
    SIM_POD_CUT    /* `chip` and `other_chip` have programs, and no path between them */
};

struct sim_incident {
    struct sim_failure failure; /* one that is known has cycle 0 */
    unsigned index;             /* among the target's failures */
    enum sim_remedy remedy;
    unsigned chip, other_chip;
    uint64_t resumes; /* links and external barriers pause from the failure until this cycle */
};

/* In order of time. None follows one that the pod does not survive. */
struct sim_incidents {
    struct sim_incident items[SIM_MAX_FAILURES];
    size_t count;
};

/* Null if the pod has the part that fails; otherwise the reason. */
const char *sim_failure_check(const struct sim_target *target, const struct sim_failure *failure);

/* `in_use` marks the chips that have programs. Leaves the router repaired. */
void sim_incidents_foresee(struct sim_router *router, const bool *in_use,
                           struct sim_incidents *incidents);

static inline bool sim_incident_is_fatal(const struct sim_incident *incident) {
    return incident->remedy >= SIM_CHIP_LOST;
}
