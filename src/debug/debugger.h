/* The inside of ipusim_debugger. */
#pragma once

#include "src/debug/debuggee.h"
#include "src/support/tile_list.h"

/* A breakpoint or watchpoint as the user gave it; it has no location once it is removed. */
struct point {
    int32_t kind;
    char *location;
    tile_list tiles;
};

/* A point on one tile. */
struct trigger {
    uint32_t number, address, bytes;
    int32_t kind;
};

/* A reason to stop at `cycle`. Point 0 is the end of an instruction step. */
struct hit {
    bool is_set;
    uint64_t cycle;
    uint32_t point, tile, context, pc, address;
    bool is_store, by_exchange;
};

struct debugged_tile {
    struct sim_observer observer;
    ipusim_debugger *debugger;
    uint32_t tile;
    ARRAY(struct trigger) triggers;
    struct sim_interest interests[16]; /* of the triggers, unless there are more */
    struct hit hit;                    /* the best that the present stretch of the run has had */
};

/* A change by the user, which a replay makes again. */
struct edit {
    uint64_t cycle;
    uint32_t tile, context, address;
    char *name; /* of a register; null for memory */
    struct buffer bytes;
};

struct ipusim_debugger {
    struct handle handle;
    struct debuggee debuggee;
    const ipusim_executable *executable;
    struct debugged_tile *tiles; /* one for each of the executable's */
    ARRAY(struct point) points;
    ARRAY(struct edit) edits; /* by cycle */
    size_t edits_made;        /* in this replay */
    atomic_bool interrupted;

    /* What the observers look for. */
    bool looks_back; /* for the latest hit before `cycle_limit`, not the earliest */
    uint64_t cycle_limit;
    uint64_t passed_breakpoints; /* a cycle whose breakpoints have been reported already */
    const struct debugged_tile *stepping;
    unsigned stepping_context;

    /* Supersteps are those of the first chip that has a program. */
    uint64_t barriers;
    bool awaits_barrier;
    struct hit barrier;

    int32_t reason;
    struct hit stop;
};

extern const struct handle_type debugger_type;

/* A context of a tile. */
/* The ABI numbers the supervisor 6, and any workers beyond the real chip's after it. */
static inline uint32_t context_published(uint32_t context) {
    if (context == SIM_SUPERVISOR)
        return IPUSIM_SUPERVISOR;
    return context < SIM_SUPERVISOR ? IPUSIM_WORKER(context) : context;
}

static inline uint32_t context_received(uint32_t published) {
    if (published == IPUSIM_SUPERVISOR)
        return SIM_SUPERVISOR;
    return published - (published > IPUSIM_SUPERVISOR && published < SIM_CONTEXTS);
}

struct focus {
    const struct tile_program *program;
    struct sim_tile *tile;
    unsigned context;
};

static inline struct machine *debugger_machine(const ipusim_debugger *debugger) {
    return simulation_machine(debugger->debuggee.simulation);
}

static inline uint64_t debugger_cycle(const ipusim_debugger *debugger) {
    return machine_cycle(debugger_machine(debugger));
}

/* The chips of a pod pass their barriers at different times, and line up only at a cycle. */
static inline bool debugger_is_pod(const ipusim_debugger *debugger) {
    return machine_chip_count(debugger_machine(debugger)) > 1;
}

/* ---- What ipusim/debug.h describes. Each checks the handle. ---- */

bool debugger_resolve(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                      const char *location, uint32_t *address, struct error *error);
bool debugger_add_point(ipusim_debugger *debugger, int32_t kind, const char *tiles,
                        const char *location, uint32_t bytes, uint32_t *number,
                        struct error *error);
bool debugger_remove_point(ipusim_debugger *debugger, uint32_t number, struct error *error);
bool debugger_step_cycles(ipusim_debugger *debugger, uint64_t cycles, struct error *error);
bool debugger_step_superstep(ipusim_debugger *debugger, struct error *error);
bool debugger_step_instruction(ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                               struct error *error);
bool debugger_reverse(ipusim_debugger *debugger, struct error *error);
bool debugger_go_to(ipusim_debugger *debugger, uint64_t cycle, struct error *error);
bool debugger_stop(const ipusim_debugger *debugger, ipusim_stop *stop, struct error *error);
bool debugger_read_register(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                            const char *name, uint64_t *value, struct error *error);
bool debugger_write_register(ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                             const char *name, uint64_t value, struct error *error);
bool debugger_read_memory(const ipusim_debugger *debugger, uint32_t tile, uint32_t address,
                          void *data, uint32_t bytes, struct error *error);
bool debugger_write_memory(ipusim_debugger *debugger, uint32_t tile, uint32_t address,
                           const void *data, uint32_t bytes, struct error *error);
bool debugger_parse_value(const char *dtype, const char *text, uint64_t *bits, uint32_t *bytes,
                          struct error *error);
bool debugger_describe(const ipusim_debugger *debugger, int32_t subject, uint32_t tile,
                       uint32_t context, ipusim_text **text, struct error *error);
bool debugger_show_register(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                            const char *name, ipusim_text **text, struct error *error);
bool debugger_show_memory(const ipusim_debugger *debugger, uint32_t tile, uint32_t address,
                          const char *dtype, uint32_t count, ipusim_text **text,
                          struct error *error);
bool debugger_disassemble(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                          uint32_t address, uint32_t count, ipusim_text **text,
                          struct error *error);
void debugger_interrupt(ipusim_debugger *debugger);

/* ---- The parts that those share. ---- */

/* debugger.c. It checks the handle too. */
bool debugger_focus(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                    struct focus *focus, struct error *error);
bool debugger_make_edit(const ipusim_debugger *debugger, const struct edit *edit,
                        struct error *error);
/* Null with the error set unless the range is in the tile's memory. */
const uint8_t *debugger_peek(struct focus focus, uint32_t address, uint64_t bytes,
                             struct error *error);

/* points.c */
void points_observe(ipusim_debugger *debugger, bool enabled);
/* The best hit of all tiles, which it then forgets. */
struct hit points_take_hit(ipusim_debugger *debugger);
/* A breakpoint whose instruction issues in the present cycle, as far as that can be foreseen. */
struct hit points_foresee(const ipusim_debugger *debugger);

/* locations.c. `bytes` becomes the extent of a bare symbol, or 0. */
bool location_resolve(struct focus focus, const char *location, uint32_t *address, uint32_t *bytes,
                      struct error *error);

/* registers.c */
bool register_read(struct focus focus, const char *name, uint64_t *value, unsigned *bytes,
                   struct error *error);
bool register_write(struct focus focus, const char *name, uint64_t value, struct error *error);
