/* Runs each worker of a tile on its own for many turns, then checks that no other context could
 * have noticed, and undoes it all if one could. */
#pragma once

#include "sim/chip.h"
#include "sim/fast/timeline.h"

struct back_end;
struct fast_window;

enum fast_outcome {
    FAST_DONE,      /* the tile has reached `end`, or its last worker has exited */
    FAST_SHARED,    /* undone, since workers shared a few words */
    FAST_UNDONE,    /* they shared many, or something faulted */
    FAST_INTERFERED /* undone, since the supervisor acts on its workers in cycle *interference */
};

/* Null without memory, or if the back end cannot start. */
struct fast_window *fast_window_create(const struct back_end *back_end,
                                       const struct sim_target *target, enum sim_host_isa host_isa,
                                       struct sim_stepper *stepper,
                                       struct sim_engine_statistics *statistics);
void fast_window_destroy(struct fast_window *window);

enum { MOST_WINDOW_BREAKPOINTS = 16 };

/* Whether a tile with this selective observer, or none, can have windows. Reaching an instruction
 * of interest undoes them. */
bool fast_window_suits(const struct sim_observer *observer);

/* A window is at most an epoch long. */
enum fast_outcome fast_window_run(struct fast_window *window, struct sim_tile *tile, uint64_t end,
                                  uint64_t *interference);

/* Follows FAST_SHARED. False if the window cannot tell when that happened. */
bool fast_window_find_crowding(struct fast_window *window, struct crowding *crowding);
