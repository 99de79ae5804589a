/* How the chips of a pod are joined: a grid of up to three axes, whose ends may meet. */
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
/* SIM_PORTS if the chips are not neighbours. */
unsigned sim_port_between(const struct sim_target *target, unsigned from, unsigned to);

unsigned sim_cable_count(const struct sim_target *target);

/* Cubes are numbered as chips are, along the first axis first. */
unsigned sim_cube_of(const struct sim_target *target, unsigned chip);
unsigned sim_cube_count(const struct sim_target *target);
/* Whether the link leaves a face of its cube, and so passes a switch. */
bool sim_link_is_optical(const struct sim_target *target, uint32_t link);

/* "ring", "ladder", "3-D torus" and so on. */
const char *sim_topology_name(const struct sim_target *target);

uint64_t sim_cycles_of_ns(const struct sim_target *target, uint64_t ns);
uint64_t sim_cycles_on_link(const struct sim_target *target, uint64_t bytes);
/* What an external barrier of this many consecutive chips takes, beyond that of one chip. */
uint64_t sim_group_sync_cycles(const struct sim_target *target, unsigned chips);
