/* What the files that make up a simulation share. */
#pragma once

#include "src/runtime/printing.h"
#include "src/runtime/simulation.h"
#include "src/runtime/simulation_ranks.h"

/* A chip's present superstep. */
struct chip_superstep {
    uint64_t start;
    struct trace_step record;
    size_t first_namer, namer_count; /* its tiles among `namers` */
};

struct simulation {
    ipusim_executable *executable;
    struct machine *machine;
    struct ranks ranks;
    bool *collected; /* for each tensor */
    uint64_t remote_supersteps;
    struct sim_engine_options engine;
    uint64_t max_cycles;
    bool traps_non_finite;
    ipusim_progress_callback progress;
    void *progress_user;
    void (*print)(void *user, const char *text);
    void *print_user;
    struct printer printer;
    bool tiles_may_print;
    atomic_bool cancelled;

    struct simulation_host host;
    bool host_served;
    void (*barrier_watcher)(void *user, unsigned ipu);
    void *barrier_watcher_user;
    struct buffer *streams; /* one for each tensor */

    enum outcome outcome;
    uint64_t barriers;
    struct chip_superstep *steps;              /* one for each chip */
    ARRAY(const struct tile_program *) namers; /* the tiles that have names for steps */

    struct trace_writer *trace;
    const struct sim_observer *
        *observers; /* each tile's, from before the trace put its own there */
    bool recording, trace_attached;
};

static inline sim_parameter_set simulation_rules_used(const struct simulation *simulation) {
    return machine_rules_used(simulation->machine) |
           (simulation->host_served ? simulation->host.rules : 0);
}

/* Makes a new machine, with the executable's programs and inputs in its memory. */
bool simulation_load(struct simulation *simulation, struct error *error);
/* Starts this rank's tiles: at their entry, or at the static constructors that have yet to run. */
void simulation_start_tiles(struct simulation *simulation);

bool simulation_attach_trace(struct simulation *simulation, struct error *error);
bool simulation_trace_barrier(struct simulation *simulation, unsigned ipu,
                              uint64_t previous_release, struct error *error);
bool simulation_finish_trace(struct simulation *simulation, struct error *error);
void simulation_close_trace(struct simulation *simulation);
