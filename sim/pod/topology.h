/* How the chips of a pod are joined: a grid of up to three axes, whose ends may meet, or else the
 * links and switches that the target lists. */
#pragma once

#include "sim/target.h"

/* Port 2 * axis leads up that axis and the next port down. A link is one direction of a cable,
 * numbered chip * SIM_PORTS + port by the chip that sends on it. */
enum { SIM_AXES = 3, SIM_PORTS = 2 * SIM_AXES, SIM_NO_CHIP = SIM_MAX_CHIPS };

unsigned sim_axis_length(const struct sim_target *target, unsigned axis);
unsigned sim_axis_stride(const struct sim_target *target, unsigned axis); /* in chip numbers */
unsigned sim_coordinate(const struct sim_target *target, unsigned chip, unsigned axis);
/* Two chips have one cable between them even if the axis wraps. */
bool sim_axis_is_ring(const struct sim_target *target, unsigned axis);

unsigned sim_neighbour(const struct sim_target *target, unsigned chip, unsigned port);

static inline bool sim_is_grid(const struct sim_target *target) {
    return !target->wiring.cable_count;
}

/* The nodes are the chips and then the switches. */
static inline unsigned sim_node_count(const struct sim_target *target) {
    return sim_pod_chips(target) + target->wiring.switches;
}

#define SIM_NO_LINK UINT32_MAX

/* At the edge of a grid `to` is SIM_NO_CHIP. Listed cable n is links 2n and 2n + 1. */
struct sim_link {
    unsigned from, to;
};

uint32_t sim_link_count(const struct sim_target *target);
struct sim_link sim_link_of(const struct sim_target *target, uint32_t link);
/* The other direction of its cable. */
uint32_t sim_link_back(const struct sim_target *target, uint32_t link);
/* SIM_NO_LINK if the nodes are not neighbours. */
uint32_t sim_link_between(const struct sim_target *target, unsigned from, unsigned to);

/* The reason is null for a good list. Otherwise it may be about one cable, or end in one node. */
struct sim_wiring_fault {
    const char *reason;
    uint32_t cable;
    unsigned node;
};

struct sim_wiring_fault sim_wiring_check(const struct sim_target *target);

unsigned sim_cable_count(const struct sim_target *target);

/* Cubes are numbered as chips are, along the first axis first. */
unsigned sim_cube_of(const struct sim_target *target, unsigned chip);
unsigned sim_cube_count(const struct sim_target *target);
/* Whether the link leaves a face of its cube, and so passes a switch. */
bool sim_link_is_optical(const struct sim_target *target, uint32_t link);

/* "ring", "ladder", "3-D torus" and so on. */
const char *sim_topology_name(const struct sim_target *target);

uint64_t sim_cycles_of_ns(const struct sim_target *target, uint64_t ns);
uint64_t sim_cycles_on_link(const struct sim_target *target, uint32_t link, uint64_t bytes);
/* Hops from the middle of this many consecutive chips of a grid to the farthest. */
unsigned sim_grid_radius(const struct sim_target *target, unsigned chips);
