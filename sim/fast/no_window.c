/* Hosts without a translator interleave their workers turn by turn. */
#include "sim/fast/window.h"

/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct fast_window *fast_window_create(const struct sim_target *target, enum sim_host_isa host_isa,
                                       struct sim_stepper *stepper,
                                       struct sim_engine_statistics *statistics) {
    return NULL;
}

void fast_window_destroy(struct fast_window *window) {}

enum fast_outcome fast_window_run(struct fast_window *window, struct sim_tile *tile, uint64_t end,
                                  uint64_t *interference) {
    return FAST_UNDONE;
}
/* NOLINTEND(misc-unused-parameters) */
