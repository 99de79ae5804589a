/* A tile's state: plain data that its owner may read and change while the chip is stopped. */
#pragma once

#include "isa/fpu.h"
#include "sim/array.h"
#include "sim/events.h"
#include "sim/memory.h"
#include "sim/target.h"

struct sim_worker {
    struct isa_fpu fpu;
    uint32_t m[16], a[16];
    uint32_t pc;
    uint32_t repeat_count, repeat_first, repeat_end;
    uint32_t entry;
    bool running;
    uint64_t ready;     /* while running: the cycle of its next issue */
    uint64_t started;   /* its first issue after the launch */
    uint64_t slot_free; /* once it has exited: when the supervisor can use its slot */
};

struct sim_supervisor {
    uint32_t m[16];
    uint32_t pc;
    uint32_t hazard_stall; /* already suffered by the instruction at pc */
    uint64_t ready;        /* the earliest cycle of its next issue */
    uint64_t all_readable;
    uint64_t readable[16]; /* when each register can be read without a hazard */
};

enum sim_tile_state {
    SIM_TILE_HALTED,
    SIM_TILE_RUNNING,
    SIM_TILE_AWAITS_WORKERS, /* sync 2 */
    SIM_TILE_AWAITS_BARRIER, /* sync 3 or an external zone: see `zone` */
    SIM_TILE_AWAITS_SANS,    /* sync 1 */
    SIM_TILE_AWAITS_RECEIVE, /* sync 0 */
    SIM_TILE_FAULTED
};

struct sim_hold {
    uint64_t until, bytes_sent, bytes_received;
};

struct sim_port;

struct sim_tile {
    uint64_t now;   /* everything before this cycle has happened */
    uint64_t limit; /* how far it may advance in this round */
    enum sim_tile_state state;
    uint32_t sans_credits;
    uint64_t answered_at; /* when it arrived at, or promised to sit out, the next barrier */
    uint64_t wait_start;  /* when the present wait or halt began */
    uint64_t exchange_until;
    unsigned workers_running; /* after a halt: those that it cut short */
    bool port_busy;           /* it is sending or listening, or has just been */
    bool has_news;            /* for the fabric to publish */
    bool is_held;
    bool traps_non_finite; /* arithmetic whose result is a NaN or an infinity faults */
    bool records_spans, records_messages;
    unsigned zone;
    uint32_t sync_pc; /* the latest sync or sans of a chip-wide zone, or the halting branch */

    uint8_t *sram; /* the byte at SIM_MEMORY_BASE */
    const struct sim_target *target;
    const struct sim_observer *observer; /* the owner may set it */
    struct sim_port *port;               /* its end of the exchange fabric */
    unsigned logical, physical;
    uint64_t slots_free; /* the latest of the workers' slot_free */
    sim_parameter_set rules_used;
    struct sim_counters counters;
    struct sim_supervisor supervisor;

    bool local_consensus; /* $SSR.LC */
    uint32_t worker_base[SIM_MAX_WORKERS];
    uint64_t weights[ISA_WEIGHT_WORDS];
    struct sim_worker workers[SIM_MAX_WORKERS];
    uint32_t plain_csrs[256]; /* the supervisor's that only hold a value */
    struct sim_hold hold;
    struct sim_fault fault;
    ARRAY(struct sim_span) spans;
    ARRAY(struct sim_message) messages;
    ARRAY(struct sim_note) notes[SIM_NOTE_KINDS]; /* of regions only if it records spans */
    bool out_of_memory;
};

/* Null unless the whole range is in the tile's SRAM. For the owner, between runs: the tile assumes
 * that the bytes change, so to only read them use sim_tile_peek. */
uint8_t *sim_tile_bytes(struct sim_tile *tile, uint32_t address, size_t size);
const uint8_t *sim_tile_peek(const struct sim_tile *tile, uint32_t address, size_t size);
/* As sim_tile_peek, for bytes that go to the host as a result. */
const uint8_t *sim_tile_export(const struct sim_tile *tile, uint32_t address, size_t size);

/* The supervisor starts at `entry` in cycle 0, with SIM_HALT_ADDRESS in $lr. */
void sim_tile_start(struct sim_tile *tile, uint32_t entry, uint32_t stack_pointer,
                    const uint32_t worker_base[SIM_MAX_WORKERS]);

/* For a tile in an external barrier: it stays after the release until `cycle`, which counts as
 * exchange time, and the bytes count as its traffic. */
void sim_tile_hold(struct sim_tile *tile, uint64_t cycle, uint64_t bytes_sent,
                   uint64_t bytes_received);

/* Its totals up to `cycle`, which it has not passed. */
struct sim_counters sim_tile_counters(const struct sim_tile *tile, uint64_t cycle);

/* Reads or writes a CSR of the lower space as get and put would. False if there is no such CSR. */
bool sim_tile_get_csr(const struct sim_tile *tile, unsigned context, unsigned csr, uint32_t *value);
bool sim_tile_put_csr(struct sim_tile *tile, unsigned context, unsigned csr, uint32_t value);

/* Stops the tile with a fault at its present cycle, as if the hardware had raised it. */
void sim_tile_inject_fault(struct sim_tile *tile, enum sim_fault_kind kind, const char *cause);
