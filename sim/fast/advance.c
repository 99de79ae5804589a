/* Picks the quickest exact way to advance a tile from the state that it is in. */
#include <stdlib.h>

#include "sim/fast/back_end.h"
#include "sim/fast/fast.h"
#include "sim/fast/rows.h"
#include "sim/fast/window.h"

enum { FIRST_PENALTY = 24 };

struct fast_thread {
    struct sim_stepper stepper;
    const struct sim_target *target;
    enum sim_host_isa host_isa;
    const struct back_end *back_end; /* null if workers are stepped turn by turn */
    struct fast_window *window;      /* made when workers first run */
    struct sim_engine_statistics statistics;
};

static const struct back_end *choose_back_end(enum sim_host_isa host_isa) {
#ifdef __x86_64__
    if (host_isa != SIM_HOST_PORTABLE)
        return &x86_back_end;
#endif
    (void)host_isa;
    return NULL;
}

struct fast_thread *fast_thread_create(const struct sim_target *target,
                                       enum sim_host_isa host_isa) {
    struct fast_thread *thread = calloc(1, sizeof *thread);
    if (thread) {
        thread->target = target;
        thread->host_isa = sim_host_isa_available(host_isa);
        thread->back_end = choose_back_end(thread->host_isa);
    }
    return thread;
}

void fast_thread_destroy(struct fast_thread *thread) {
    fast_window_destroy(thread->window);
    free(thread);
}

struct sim_stepper *fast_stepper(struct fast_thread *thread) {
    return &thread->stepper;
}

const struct sim_engine_statistics *fast_statistics(const struct fast_thread *thread) {
    return &thread->statistics;
}

static bool has_window(struct fast_thread *thread) {
    if (!thread->window && thread->back_end) {
        thread->window = fast_window_create(thread->back_end, thread->target, thread->host_isa,
                                            &thread->stepper, &thread->statistics);
        if (!thread->window)
            thread->back_end = NULL;
    }
    return thread->window;
}

static bool step_workers(struct fast_thread *thread, struct sim_tile *tile, uint64_t end) {
    enum { CYCLES_BETWEEN_LOOKS = 16 * SIM_REAL_WORKERS };
    while (tile->workers_running && sim_tile_is_live(tile) && tile->now < min_u64(end, tile->limit))
        if (!sim_step_until(tile, &thread->stepper, min_u64(end, tile->now + CYCLES_BETWEEN_LOOKS)))
            return false;
    return true;
}

/* `penalty` grows while the supervisor keeps interfering with its workers, since each time costs a
 * wasted run. */
static bool advance_workers(struct fast_thread *thread, struct sim_tile *tile, uint64_t *penalty) {
    uint64_t interference = 0;
    uint64_t end = min_u64(tile->limit, tile->now + SIM_EPOCH_CYCLES);
    enum fast_outcome outcome = has_window(thread)
                                    ? fast_window_run(thread->window, tile, end, &interference)
                                    : FAST_UNDONE;
    if (outcome == FAST_INTERFERED) {
        if (interference > tile->now + FIRST_PENALTY)
            fast_window_run(thread->window, tile, interference, &interference);
        *penalty *= 2;
        return step_workers(thread, tile, interference + *penalty);
    }
    return outcome == FAST_DONE || step_workers(thread, tile, SIM_NEVER);
}

void fast_advance(struct fast_thread *thread, struct sim_tile *tile) {
    uint64_t penalty = FIRST_PENALTY;
    for (bool goes_on = true; goes_on;) {
        if (tile->port_busy && !tile->workers_running)
            goes_on = fast_advance_row(tile, &thread->stepper);
        else if (tile->port_busy)
            goes_on = tile->now < tile->limit &&
                      sim_step_until(tile, &thread->stepper, tile->now + FIRST_PENALTY);
        else if (tile->now >= tile->limit || !sim_tile_is_live(tile))
            goes_on = false;
        else if (tile->workers_running)
            goes_on = advance_workers(thread, tile, &penalty);
        else if (max_u64(tile->now, tile->supervisor.ready) < tile->slots_free)
            goes_on = sim_step_until(tile, &thread->stepper, tile->slots_free);
        else
            sim_supervisor_run_alone(tile, &thread->stepper);
    }
}
