/* Finds the code that a worker can reach, and translates it block by block. */
#pragma once

#include "sim/fast/back_end.h"
#include "sim/fast/x86/loop.h"

/* Whether the group at the worker's PC, or the body that it is in, has a translation. */
bool can_translate(const struct sim_tile *tile, struct sim_stepper *stepper,
                   const struct sim_worker *worker);

/* Fills the unit with the code reachable from there. False if memory ran out. */
bool translate_unit(struct emitter *emitter, const struct sim_tile *tile,
                    struct sim_stepper *stepper, const struct sim_worker *worker,
                    struct unit *unit);
