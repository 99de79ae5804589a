/* Paths between chips, around whatever has failed. */
#pragma once

#include "sim/array.h"
#include "sim/pod/topology.h"

typedef ARRAY(uint32_t) sim_link_list;

/* Free it even if sim_router_init fails, which it does when memory runs out. */
struct sim_router {
    const struct sim_target *target;
    bool *link_is_down;
    bool any_is_down;
    uint32_t *exits,
        *first_exits; /* the links in order of their senders, and where each node's start */
    uint32_t *reached_by, *queue; /* of a search: for each node, the link into it */
    uint32_t *distances;          /* to the chip `measured`, if no link were down */
    unsigned measured;
};

bool sim_router_init(struct sim_router *router, const struct sim_target *target);
void sim_router_free(struct sim_router *router);
void sim_router_repair_all(struct sim_router *router);
/* Takes down a cable, or all those of a chip or a cube. */
void sim_router_break(struct sim_router *router, const struct sim_failure *failure);
bool sim_failure_hits_chip(const struct sim_target *target, const struct sim_failure *failure,
                           unsigned chip);

/* Each appends a route's links, and gives false when memory runs out. The direct route takes a
 * grid's axes in order, each the shorter way round; over listed links it is a shortest path. The
 * detour is a shortest path over working links; the chips must be connected. */
bool sim_route_direct(struct sim_router *router, unsigned from, unsigned to, sim_link_list *route);
bool sim_route_detour(struct sim_router *router, unsigned from, unsigned to, sim_link_list *route);

/* Hops from the middle of a group of consecutive chips to the farthest. Listed links have no
 * middle, so there it is half of the way from the first chip. */
unsigned sim_router_radius(struct sim_router *router, unsigned chips);

/* A chip among those marked that `from` cannot reach, or SIM_NO_CHIP. */
unsigned sim_router_find_unreachable(struct sim_router *router, unsigned from, const bool *marked);
