/* The member "network" of a target file: a list of links in place of the grid (docs/pods.md). */
#pragma once

#include <jansson.h>

#include "sim/target.h"
#include "src/support/error.h"

bool target_read_network(struct sim_target *target, json_t *network, struct error *error);
bool target_check_network(const struct sim_target *target, struct error *error);

/* For a target that has a list. Null without memory. */
json_t *target_network_json(const struct sim_target *target);
