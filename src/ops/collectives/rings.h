/* The rings of replicas that collectives pass their data round. */
#pragma once

#include "sim/pod/topology.h"
#include "src/graph/pod.h"

/* Divides the replicas into cycles of equal length. */
struct ring {
    unsigned length;
    const uint32_t *places;             /* of each replica in its cycle */
    const uint32_t *successors;         /* of each replica */
    const struct replica_pairs *onward; /* from each replica to its successor */
};

/* A replica's places on the axes identify it. Each axis can be travelled either way. */
struct rings {
    unsigned axes;
    struct ring along[SIM_AXES][2];
    const uint32_t *everyone; /* 0, 1, 2, ... */
};

/* Whether the replicas are the chips of a torus, of which a ring is one. */
bool rings_have_torus(const struct graph *graph);

/* The axes of the torus, or else one tour of all replicas. There must be at least two replicas. */
bool rings_find(struct graph *graph, bool uses_torus, struct rings *rings);
