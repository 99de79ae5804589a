#include <stdlib.h>

#include "sim/fast/fast.h"

struct fast_thread {
    struct sim_stepper stepper;
};

struct fast_thread *fast_thread_create(const struct sim_target *target,
                                       enum sim_host_isa host_isa) {
    (void)target, (void)host_isa;
    return calloc(1, sizeof(struct fast_thread));
}
void fast_thread_destroy(struct fast_thread *thread) { free(thread); }
struct sim_stepper *fast_stepper(struct fast_thread *thread) {
    return &thread->stepper;
}
void fast_advance(struct fast_thread *thread, struct sim_tile *tile) {
    sim_step_until(tile, &thread->stepper, SIM_NEVER);
}
bool fast_store_deferred(struct sim_tile *tile) { return tile != NULL; }
